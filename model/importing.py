"""Making a checkpoint of a pretrained masked language model."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import torch

from unnoise.codecs import SequenceCodec, SubwordCodec
from unnoise.errors import InvalidRequest, ModelNotFound, extra, first_line
from unnoise.files import check_writable
from unnoise.model import checkpoint
from unnoise.model.arguments import whole_number
from unnoise.model.chain import Chain
from unnoise.model.denoisers.base import Shape
from unnoise.model.denoisers.masked_lm import MaskedLm, MaskedLmConfig, is_plain_setting
from unnoise.model.lengths import Lengths
from unnoise.model.loaded import Model, load
from unnoise.model.processes import make_process

USUAL_LENGTH = 1024
"""One row's logits may all be wanted at once, so the length bounds a job's memory."""
_PLACEHOLDER = re.compile(r"<.+>|\[.+\]")


def import_model(
    source: str | os.PathLike[str], out: str | os.PathLike[str], *, length: int | None = None, device: str = "auto"
) -> Model:
    """Write a checkpoint of the masked language model at a hub id or in a folder, and return it.

    It takes inputs of up to `length` tokens: by default as many as the model does, up to 1,024.
    """
    source, path = os.fspath(source), Path(out)
    check_writable(path, [Path(source, "model.safetensors")])
    network, tokenizer = _pretrained(source)
    framed = tokenizer(tokenizer.mask_token)["input_ids"]
    at = framed.index(tokenizer.mask_token_id)
    before, after = framed[:at], framed[at + 1 :]
    most = _most_tokens(network, tokenizer) - len(before) - len(after)
    length = min(most, USUAL_LENGTH) if length is None else whole_number("length", length, most=most)
    codec, ids = _codec(source, tokenizer, length, network.config.vocab_size)

    output = network.get_output_embeddings()
    is_tied = getattr(output, "weight", None) is getattr(network.get_input_embeddings(), "weight", network)
    settings = json.loads(network.config.to_json_string(use_diff=False)) | {"tie_word_embeddings": is_tied}
    config = MaskedLmConfig(
        config={key: value for key, value in settings.items() if is_plain_setting(key, value)},
        ids=ids,
        banned=codec.special if isinstance(codec, SubwordCodec) else [],
        mask=tokenizer.mask_token_id,
        before=before,
        after=after,
        selective=False,
    )
    process = make_process("absorbing", codec.symbols)
    denoiser = MaskedLm(config, Shape(process.symbols, process.states, length, process.timesteps, 0), network)
    config = config.model_copy(update={"selective": _head_works_by_position(denoiser)})
    credit = f"Imported from {Path(source).resolve().name if Path(source).is_dir() else source}, under its own terms."
    description = checkpoint.Description(codec=codec, labels=[], denoiser=config, needs_length=True, credit=credit)
    checkpoint.save(checkpoint.Checkpoint(description, Chain(process, denoiser, length, False), Lengths()), path)
    del network, denoiser, output
    return load(path, device)


def _pretrained(source: str) -> tuple[Any, Any]:
    transformers = extra("transformers", "transformers")
    with _quietly(transformers):
        try:
            settings, _ = transformers.PreTrainedConfig.get_config_dict(source)
        except (OSError, ValueError) as error:
            raise ModelNotFound(f"{source}: no such folder or model: {first_line(error)}") from None
        if not settings:
            raise ModelNotFound(f"{source}: has no config.json")
        family = settings.get("model_type")
        if family not in transformers.CONFIG_MAPPING:
            raise InvalidRequest(
                f"{source}: transformers has no {family!r} models, and a model's own code is never run"
            )
        if transformers.CONFIG_MAPPING[family] not in transformers.MODEL_FOR_MASKED_LM_MAPPING:
            raise InvalidRequest(f"{source}: is a {family} model, not a masked language model")
        try:
            plain = {key: value for key, value in settings.items() if is_plain_setting(key, value)}
            network, report = transformers.AutoModelForMaskedLM.from_pretrained(
                source,
                config=transformers.AutoConfig.for_model(**plain),
                use_safetensors=True,
                trust_remote_code=False,
                dtype=torch.float32,
                output_loading_info=True,
            )
            tokenizer = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
        except Exception as error:  # the hub, the tokenizers and safetensors each have errors of their own
            raise InvalidRequest(f"{source}: cannot be loaded from safetensors: {first_line(error)}") from None
    if missing := sorted(report["missing_keys"]):
        raise InvalidRequest(f"{source}: was not saved as a masked language model; it has no weights for {missing[0]}")
    if tokenizer.mask_token_id is None or len(tokenizer) < len(tokenizer.all_special_ids) + 2:
        raise InvalidRequest(f"{source}: has no tokenizer with a mask token")
    return network.eval(), tokenizer


@contextmanager
def _quietly(transformers: Any) -> Iterator[None]:
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        yield
    finally:
        transformers.logging.set_verbosity(verbosity)


def _most_tokens(network: Any, tokenizer: Any) -> int:
    positions = getattr(network.config, "max_position_embeddings", None) or USUAL_LENGTH
    # RoBERTa and its kin number positions from after the padding id.
    padding = getattr(getattr(network.base_model, "embeddings", None), "padding_idx", None)
    return min(tokenizer.model_max_length, positions - (0 if padding is None else padding + 1))


def _codec(
    source: str, tokenizer: Any, length: int, outputs: int
) -> tuple[SequenceCodec | SubwordCodec, list[int] | None]:
    """With each symbol's id, where symbols are numbered afresh."""
    special = {*tokenizer.all_special_ids, *(at for at, each in tokenizer.added_tokens_decoder.items() if each.special)}
    vocabulary = {at: piece for piece, at in tokenizer.get_vocab().items() if at < outputs}
    pieces = {at: vocabulary[at] for at in sorted(vocabulary.keys() - special)}
    letters = {at: piece for at, piece in pieces.items() if not _PLACEHOLDER.fullmatch(piece)}
    if all(len(piece) == 1 and piece.isascii() for piece in letters.values()):
        return SequenceCodec(alphabet="".join(letters.values()), length=length), list(letters)
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise InvalidRequest(f"{source}: its tokenizer is Python code, which a checkpoint cannot hold")
    symbols = max(vocabulary) + 1
    unused = {at for at, piece in pieces.items() if re.fullmatch(r"\[unused[0-9]+\]", piece)}
    return SubwordCodec(
        length=length,
        symbols=symbols,
        special=sorted(set(range(symbols)) - pieces.keys() | unused),
        mask=tokenizer.mask_token,
        tokenizer=tokenizer.backend_tokenizer.to_str(),
    ), None


@torch.no_grad()
def _head_works_by_position(denoiser: MaskedLm) -> bool:
    """Tried, since a head may look at other positions, or take something else from its encoder."""
    xt = torch.arange(2 * (width := min(6, denoiser.shape.length))).view(2, width) % denoiser.shape.states
    arguments = xt, torch.ones(2), torch.tensor([0, 1]), torch.tensor([width - 1, 0])
    whole, denoiser.spares_other_places = denoiser.logits_at(*arguments), True
    with suppress(Exception):
        return torch.allclose(denoiser.logits_at(*arguments), whole, atol=1e-3)
    return False
