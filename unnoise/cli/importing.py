"""`unnoise import`."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def import_model(
    source: Annotated[str, Argument(metavar="HUB_ID_OR_FOLDER", help="Such as facebook/esm2_t6_8M_UR50D.")],
    out: Annotated[Path, Option(help="The checkpoint to write, such as esm2.safetensors.")],
    length: Annotated[int | None, Option(help="The most tokens an input. Default: the model's, up to 1024.")] = None,
) -> None:
    """Make a checkpoint of a pretrained masked language model. Needs the transformers extra."""
    if not os.isatty(2):
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    import unnoise
    from unnoise import terminal

    about = unnoise.import_model(source, out, length=length, device="cpu").info()
    terminal.note(
        f"Wrote {out} (revision {about.revision}): {about.parameters:,} parameters, {about.symbols:,} symbols, "
        f"inputs of up to {about.length:,} tokens."
    )
