"""One safetensors file holds a whole model: weights, process, lengths, and a JSON header. Nothing is pickled."""

import hashlib
import json
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from safetensors import SafetensorError
from torch import Tensor

from unnoise.codecs import WHOLE, AnyCodec, ImageCodec
from unnoise.errors import CheckpointError, UnnoiseError
from unnoise.files import write_atomically
from unnoise.model.chain import Chain
from unnoise.model.denoisers import DenoiserConfig, OwnConfig
from unnoise.model.denoisers.base import NetworkConfig, Shape
from unnoise.model.lengths import Lengths
from unnoise.model.processes import PROCESSES, Process, Schedule
from unnoise.schemas.models import HeldOut

FORMAT = 1
MOST_LENGTH, MOST_SYMBOLS = 2**20, 2**21


class Description(BaseModel):
    """What a checkpoint says of its model, apart from the process."""

    model_config = ConfigDict(extra="forbid")

    codec: AnyCodec
    labels: list[str]
    denoiser: DenoiserConfig
    needs_length: bool = False
    held_out: HeldOut | None = None
    credit: str | None = None
    training: dict[str, int | float | str] = Field(default_factory=dict, description="For the record only.")


class ProcessHeader(BaseModel):
    name: str
    schedule: str
    options: dict[str, int | None]


class Header(BaseModel):
    format: int
    process: ProcessHeader
    model: Description


@dataclass(frozen=True)
class Checkpoint:
    description: Description
    chain: Chain
    lengths: Lengths
    revision: str = ""
    """The start of the file's SHA-256, once there is a file."""


def build_chain(description: Description, process: Process) -> Chain:
    """A chain with a new, untrained denoiser."""
    codec, labels = description.codec, len(description.labels)
    image = (codec.height, codec.width, codec.channels) if isinstance(codec, ImageCodec) else None
    shape = Shape(process.symbols, process.states, codec.length, process.timesteps, labels, codec.sizes, image)
    denoiser = description.denoiser.build(shape)
    return Chain(process, denoiser, codec.length, denoiser.uses_time, labels=labels, predicts=denoiser.predicts)


def save(checkpoint: Checkpoint, path: Path) -> None:
    process, denoiser = checkpoint.chain.process, checkpoint.chain.denoiser
    assert isinstance(denoiser, torch.nn.Module)
    options = {key: getattr(process, key) for key in process.options}
    arrays = {key: options.pop(key) for key in process.options if isinstance(options[key], Tensor)}
    # The betas are stored, not their recipe, so that no later change to a schedule can alter this model.
    tensors = {f"process.{key}": value for key, value in {**arrays, "betas": process.betas}.items()}
    weights = denoiser.state_dict()
    tensors |= {f"denoiser.{key}": _compact(weights[key]) for key in set(_first_names(denoiser).values())}
    if checkpoint.lengths.probabilities is not None:
        tensors["lengths"] = checkpoint.lengths.probabilities
    stored = ProcessHeader(name=process.name, schedule=process.schedule.name, options=options)
    header = Header(format=FORMAT, process=stored, model=checkpoint.description)
    tensors = {key: value.detach().cpu().contiguous() for key, value in tensors.items()}
    write_atomically(path, safetensors.torch.save(tensors, {"unnoise": header.model_dump_json(context=WHOLE)}))


def _first_names(denoiser: torch.nn.Module) -> dict[str, str]:
    """For each name of a weight, the one that it is stored under: tied weights have several."""
    first: dict[int, str] = {}
    return {name: first.setdefault(id(weight), name) for name, weight in denoiser.state_dict(keep_vars=True).items()}


def _compact(weights: Tensor) -> Tensor:
    """In half precision, where that loses nothing."""
    return weights.half() if weights.is_floating_point() and weights.half().float().equal(weights) else weights


def read(path: Path, allowed: Collection[str] = ()) -> Checkpoint:
    """`allowed` names the denoiser factories that may be imported."""
    try:
        content = path.read_bytes()  # once, so that the revision is that of the weights even if the file is replaced
        tensors = safetensors.torch.load(content)
    except OSError as error:
        raise CheckpointError(f"{path}: {error.strerror}") from None
    except SafetensorError as error:
        raise CheckpointError(f"{path}: not a whole safetensors file; it may be cut short ({error})") from None
    try:
        header = _header(content)
        revision = hashlib.sha256(content).hexdigest()[:12]
        del content
        if isinstance(own := header.model.denoiser, OwnConfig) and own.factory not in allowed:
            raise CheckpointError(
                f"its denoiser is made by {own.factory}, which is not imported unless you trust it: pass "
                f"--allow-denoiser {own.factory}, or list it in UNNOISE_ALLOW_DENOISERS"
            )
        chain = _chain(header, tensors)
        lengths = Lengths(tensors.get("lengths"))
        if lengths.probabilities is not None and lengths.probabilities.shape != (chain.labels + 1, chain.length):
            raise CheckpointError("the checkpoint is damaged: its lengths do not fit its codec")
    except UnnoiseError as error:
        raise CheckpointError(f"{path}: {error.detail}") from None
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        raise CheckpointError(
            f"{path}: its header is damaged or from a newer unnoise: {place}: {fault['msg']}"
        ) from None
    except (LookupError, ValueError, TypeError, RuntimeError, ArithmeticError, AssertionError, AttributeError) as error:
        raise CheckpointError(f"{path}: the checkpoint is damaged: {' '.join(str(error).split())[:160]}") from None
    return Checkpoint(header.model, chain, lengths, revision)


def metadata_of(content: bytes) -> dict[str, str]:
    """safetensors reads the metadata of a file, but not of bytes."""
    return json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")]).get("__metadata__") or {}


def _header(content: bytes) -> Header:
    if "unnoise" not in (metadata := metadata_of(content)):
        raise CheckpointError("a safetensors file, but not an unnoise checkpoint")
    fields = json.loads(metadata["unnoise"])
    if fields["format"] > FORMAT:
        raise CheckpointError(
            f"checkpoint format {fields['format']} is newer than this release's {FORMAT}; upgrade unnoise"
        )
    return Header.model_validate(fields)


def _chain(header: Header, tensors: dict[str, Tensor]) -> Chain:
    def group(prefix: str) -> dict[str, Tensor]:
        return {key.removeprefix(prefix): value for key, value in tensors.items() if key.startswith(prefix)}

    if header.process.name not in PROCESSES:
        raise CheckpointError(f"its process, {header.process.name!r}, is not in this release; upgrade unnoise")
    network = header.model.denoiser
    # A header must not get more memory than the file's own size accounts for.
    if isinstance(network, NetworkConfig) and network.width**2 * network.depth > sum(
        map(Tensor.numel, tensors.values())
    ):
        raise CheckpointError("the checkpoint is damaged: its header describes a larger network than it holds")
    if header.model.codec.length > MOST_LENGTH or header.model.codec.symbols > MOST_SYMBOLS:
        raise CheckpointError("the checkpoint is damaged: its codec is larger than any model's")
    arrays = group("process.")
    if (betas := arrays.pop("betas")).dim() != 1 or not len(betas) or not (betas >= 0).all():
        raise CheckpointError("the checkpoint is damaged: its betas are not a schedule")
    options: dict[str, Any] = {**header.process.options, **arrays}
    process = PROCESSES[header.process.name](header.model.codec.symbols, len(betas), **options)
    process.schedule = Schedule(header.process.schedule, betas)
    with torch.random.fork_rng(devices=[]):  # loading must not disturb the caller's random numbers
        chain = build_chain(header.model, process)
    assert isinstance(chain.denoiser, torch.nn.Module)
    weights = group("denoiser.")
    chain.denoiser.load_state_dict(
        {name: weights[first] for name, first in _first_names(chain.denoiser).items()} | weights
    )
    chain.denoiser.eval()
    return chain
