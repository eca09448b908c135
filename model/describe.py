"""The description of a model that `unnoise info` prints and workers publish."""

import torch
from torch import Tensor, nn

from unnoise.model.checkpoint import Checkpoint
from unnoise.model.processes import Process
from unnoise.schemas.models import ModelInfo, ScheduleInfo, Signature, Transition

DRAWN_TIMES = 16
DRAWN_STATES = 64


def describe(name: str, signature: Signature, stored: Checkpoint) -> ModelInfo:
    process, denoiser = stored.chain.process, stored.chain.denoiser
    times = torch.linspace(0, process.timesteps, DRAWN_TIMES).round().long().unique().tolist()
    return ModelInfo(
        **dict(signature),
        name=name,
        kind=signature.codec.kind,
        length=signature.codec.length,
        symbols=process.symbols,
        parameters=sum(weight.numel() for weight in denoiser.parameters()) if isinstance(denoiser, nn.Module) else 0,
        uses_time=stored.chain.uses_time,
        device=str(stored.chain.device),
        held_out=stored.description.held_out,
        credit=stored.description.credit,
        schedule=ScheduleInfo(name=process.schedule.name, betas=process.betas.tolist()),
        transitions=[Transition(t=t, matrix=_pooled_qbar(process, t).round(decimals=6).tolist()) for t in times],
    )


def _pooled_qbar(process: Process, t: int) -> Tensor:
    """The chance of going from one run of neighbouring states to another."""
    size = min(DRAWN_STATES, process.states)
    pools = (torch.arange(process.states)[:, None] * size // process.states == torch.arange(size)).double()
    return process.spread((pools / pools.sum(0)).T, t) @ pools
