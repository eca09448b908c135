"""Choosing the network and how to train it, from the data and the time allowed. An option overrides each choice."""

import math
import re
from typing import Any, Literal

import torch
from pydantic import BaseModel, TypeAdapter

from unnoise.errors import InvalidRequest, quote
from unnoise.model.denoisers import DenoiserConfig
from unnoise.model.denoisers.own import FACTORY
from unnoise.model.devices import has_bfloat16
from unnoise.model.processes import Process
from unnoise.model.training.corruption import has_many_levels
from unnoise.model.training.data import Data
from unnoise.schemas.training import TrainOptions

DEFAULT_MINUTES = 5.0
UPDATES_A_MINUTE = 400
"""About what one CPU core manages, for sizing a network under `updates`."""
CORES_IN_A_GPU = 200
LOSS_LOGITS = 2**15
"""For each row, the loss looks at about this many logits at most, where a term needs all of a position's."""


class Design(BaseModel):
    """Kept in the training state, so that a resumed run goes on as it began."""

    denoiser: DenoiserConfig
    batch_size: int
    learning_rate: float
    weight_decay: float
    muon: bool
    hybrid: float
    damping: float
    position_share: float
    precision: Literal["float32", "bfloat16"]
    check_batches: int


def choose_design(data: Data, process: Process, options: TrainOptions, device: torch.device, members: int) -> Design:
    kind = options.denoiser or _usual_denoiser(data)
    if kind == "unet" and data.codec.kind != "image":
        raise InvalidRequest(f"the unet denoiser is for images, and this data is of kind {data.codec.kind}")
    # In minutes of one CPU core.
    effort = options.updates / UPDATES_A_MINUTE if options.updates else (options.minutes or DEFAULT_MINUTES) * members
    effort *= CORES_IN_A_GPU if device.type == "cuda" and not options.updates else 1
    if kind in BUILT_IN:
        network, training = BUILT_IN[kind](data, options, effort)
        network |= {
            "kind": kind,
            "head": "logistic" if has_many_levels(data) else "plain",
            "uses_time": not process.masks,  # the masks themselves say how far along the chain is
        }
    else:
        network, training = _own(data, options, kind)
    training |= {
        "hybrid": process.hybrid,
        "damping": 0.3 * process.masks,
        "position_share": 1.0
        if process.masks
        else min(1, max(1 / 8, LOSS_LOGITS / process.states / data.codec.length)),
        "precision": "bfloat16" if training.pop("mixed") and has_bfloat16(device) else "float32",
    }
    if options.damping and not process.masks:
        raise InvalidRequest(f"--damping is for the absorbing process, not {process.name}")
    chosen = {name: value for name, value in options if value is not None and not isinstance(value, list)}
    chosen = {name: chosen[name] for name in chosen.keys() & {*network, *training} - {"kind"} if chosen[name] != "auto"}
    network |= {name: chosen.pop(name) for name in chosen.keys() & network.keys()}
    return Design(denoiser=TypeAdapter(DenoiserConfig).validate_python(network), **training | chosen)


def _usual_denoiser(data: Data) -> str:
    if data.codec.kind == "table" or data.aligned:
        return "mlp"
    return "unet" if data.codec.kind == "image" else "transformer"


Choices = tuple[dict[str, Any], dict[str, Any]]


def _transformer(data: Data, options: TrainOptions, effort: float) -> Choices:
    tokens, is_long = data.train.tokens, data.train.mean_length > 48
    # Passes over the data that the time allows; more than a few dozen call for dropout.
    passes = effort * 600_000 / tokens
    if is_long:
        size = _tier(min(effort, tokens / 5000), 2, 20, 300, 3000)
        width, depth = (96, 128, 128, 256, 512)[size], (4, 6, 10, 12, 14)[size]
    else:
        size = _tier(min(effort, tokens / 5000), 4, 200, 2000)
        width, depth = (64, 96, 192, 384)[size], (3, 4, 6, 8)[size]
    width = options.width or width
    network = {
        "width": width,
        "depth": depth,
        "heads": width // 64 if width % 64 == 0 and (is_long or width >= 256) else 2 if is_long else 4,
        "dropout": 0.1 if passes > 80 else 0.0,
        "neighbours": 2 if data.codec.symbols <= 1024 else 0,
        "anchored": data.codec.kind != "text",
        "convolve": is_long,
    }
    batch_tokens = (1536, 2048, 4096, 16_384, 32_768)[size] if is_long else (1536, 1536, 8192, 32_768)[size]
    return network, {
        "batch_size": max(4, min(round(batch_tokens / data.train.mean_length), batch_tokens // 6)),
        "learning_rate": 0.004 if width <= 128 else 0.002,
        "weight_decay": 0.1,
        "muon": True,
        "mixed": is_long or width > 96,
        "check_batches": 32,
    }


def _mlp(data: Data, options: TrainOptions, effort: float) -> Choices:
    rows = len(data.train) if data.train.weight is None else float(data.train.weight.sum())
    size = _tier(min(effort, rows / 5000), 20, 200)
    batch_size = (256, 512, 2048)[size] if data.codec.length <= 200 else 128
    network = {"width": (256, 512, 1024)[size], "depth": (2, 3, 4)[size], "dropout": 0.1}
    return network, {
        "batch_size": batch_size,
        "learning_rate": 0.002,
        # Weights are forgotten over a fixed number of passes, so a small table is held back the more.
        "weight_decay": min(10.0, 10 * batch_size / rows),
        "muon": False,
        "mixed": True,
        "check_batches": 32,
    }


def _unet(data: Data, options: TrainOptions, effort: float) -> Choices:
    size = _tier(min(effort * 784 / data.codec.length, len(data.train) / 100), 2, 100, 1000)
    network = {"width": (16, 32, 48, 96)[size], "depth": (1, 1, 2, 2)[size]}
    network["dropout"] = 0.1 if effort * 1e7 / data.train.tokens > 50 else 0.0  # type: ignore[assignment]
    return network, {
        "batch_size": max(4, min(128, math.ceil((12_500, 25_000, 50_000, 100_000)[size] / data.codec.length))),
        "learning_rate": 0.003,
        "weight_decay": 0.05,
        "muon": True,
        "mixed": True,
        "check_batches": 16,
    }


BUILT_IN = {"transformer": _transformer, "mlp": _mlp, "unet": _unet}


def _own(data: Data, options: TrainOptions, factory: str) -> Choices:
    if not re.fullmatch(FACTORY, factory):
        raise InvalidRequest(f"--denoiser takes {', '.join(BUILT_IN)} or package.module:factory, not {quote(factory)}")
    given = options.model_dump(include={"width", "depth", "dropout", "head"}, exclude_none=True)
    return {"kind": "own", "factory": factory, "options": given}, {
        "batch_size": max(8, min(256, round(4096 / data.train.mean_length))),
        "learning_rate": 0.002,
        "weight_decay": 0.01,
        "muon": False,
        "mixed": False,
        "check_batches": 32,
    }


def _tier(value: float, *thresholds: float) -> int:
    return sum(value >= threshold for threshold in thresholds)
