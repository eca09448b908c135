"""The state of an unfinished run, kept beside the output so that `resume` can go on from it."""

import hashlib
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.torch
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError
from torch import Tensor

from unnoise.errors import CheckpointError, InvalidRequest
from unnoise.files import write_atomically
from unnoise.model.checkpoint import metadata_of
from unnoise.model.processes import Process
from unnoise.model.training.data import Data
from unnoise.model.training.design import Design
from unnoise.model.training.team import Team
from unnoise.schemas.training import TrainOptions

STATE_FORMAT = 1
WORTH_KEEPING_SECONDS = 300
"""An unfinished run that took longer than this is not replaced unless the user removes it."""
_MUST_MATCH = {
    *("denoiser", "width", "depth", "dropout", "head", "batch_size", "learning_rate", "weight_decay"),
    *("hybrid", "damping", "label_dropout", "ema", "seed"),
}


class Check(NamedTuple):
    """The bound in bits a token, less its length and prior terms."""

    update: int
    training: float
    validation: float


class Progress(BaseModel):
    format: int = STATE_FORMAT
    made_with: dict[str, str]
    design: Design
    update: int = 0
    seconds: float = 0
    checks: list[Check] = []
    checked_share: float = 0
    kept: int = 0
    """Which of the checks has the weights to keep."""


def state_path(out: Path) -> Path:
    return out.with_name(f"{out.name}.resume")


def identify(data: Data, process: Process, options: TrainOptions) -> dict[str, str]:
    """What a resumed run must have in common with the one that it continues."""
    digest = hashlib.sha256(json.dumps([data.labels, len(data.train), len(data.valid)]).encode())
    for split in (data.train, data.valid):
        some = split.sample(2**20)
        digest.update(np.concatenate([some.padded().flatten(), some.labels()]).astype("<i4").tobytes())
    chain = f"{process.name} {process.symbols} {process.timesteps} {process.schedule.name} {process.betas.mean():.3g}"
    flags = {f"--{name.replace('_', '-')}": str(getattr(options, name)) for name in sorted(_MUST_MATCH)}
    return {**flags, "data": digest.hexdigest(), "process": chain}


def save_state(path: Path, progress: Progress, tensors: dict[str, Tensor]) -> None:
    tensors = {key: value.detach().to("cpu", copy=True).contiguous() for key, value in tensors.items()}  # some are tied
    write_atomically(path, safetensors.torch.save(tensors, {"unnoise-training": progress.model_dump_json()}))


def earlier_state(
    path: Path, made_with: dict[str, str], resume: bool, team: Team
) -> tuple[Progress, dict[str, Tensor]] | None:
    """What to go on from, or None to start afresh."""
    if not (content := team.share(path.read_bytes() if team.leads and path.is_file() else b"")):
        return None
    try:
        tensors = safetensors.torch.load(content)
        fields = json.loads(metadata_of(content)["unnoise-training"])
        if fields["format"] > STATE_FORMAT:
            raise CheckpointError(f"{path}: training state format {fields['format']} is newer than this release's")
        progress = Progress.model_validate(fields)
    except (SafetensorError, KeyError, ValidationError):
        raise CheckpointError(f"{path}: not a whole training state; delete it to start afresh") from None
    if not resume:
        if progress.seconds > WORTH_KEEPING_SECONDS:
            raise InvalidRequest(
                f"{path} holds {progress.seconds / 60:.0f} minutes of an unfinished run; "
                "pass --resume to go on with it, or delete it"
            )
        return None
    if changed := [name for name, value in progress.made_with.items() if made_with.get(name, value) != value]:
        raise InvalidRequest(
            f"{path} was made with a different {changed[0]}; repeat the first command, or delete that file"
        )
    return progress, tensors
