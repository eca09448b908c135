"""A process with its denoiser: the one place where the denoiser is called."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain as concatenate
from typing import get_args

import torch
from torch import Tensor, nn

from unnoise.errors import InvalidRequest, quote
from unnoise.model.arguments import whole_number
from unnoise.model.denoisers.base import Predicts, Selective, logits_of
from unnoise.model.processes import Process
from unnoise.model.run import NO_LABEL, Room, Rows, Run

Denoiser = Callable[..., Tensor]

BATCH_TOKENS = {"cpu": 4096, "cuda": 131_072}
BATCH_LOGITS = {"cpu": 2**22, "cuda": 2**24}


class Chain:
    def __init__(
        self,
        process: Process,
        denoiser: Denoiser,
        length: int,
        uses_time: bool = True,
        *,
        labels: int = 0,
        predicts: Predicts = "weights",
    ) -> None:
        if not isinstance(process, Process):
            raise InvalidRequest("process must come from make_process")
        if not callable(denoiser):
            raise InvalidRequest("denoiser must be callable, as denoiser(x_t, t)")
        if predicts not in get_args(Predicts):
            raise InvalidRequest(f"predicts must be 'weights' or 'posterior', not {quote(predicts)}")
        self.process = process
        self.predicts = predicts
        self.denoiser = denoiser
        self.length = whole_number("length", length)
        self.uses_time = uses_time
        self.labels = whole_number("labels", labels, least=0)

    @property
    def depends_on_time(self) -> bool:
        """Whether w does: turning a posterior into w takes t, even where the denoiser ignores it."""
        return self.uses_time or (self.predicts == "posterior" and not self.process.masks)

    @property
    def device(self) -> torch.device:
        if isinstance(self.denoiser, nn.Module):
            for tensor in concatenate(self.denoiser.parameters(), self.denoiser.buffers()):
                return tensor.device
        return torch.device("cpu")

    def _logits(self, xt: Tensor, t: Tensor, label: Tensor, row: Tensor, position: Tensor) -> Tensor:
        """Logits [places, symbols] at the places (row[i], position[i])."""
        extra = {"label": label.where(label != NO_LABEL, self.labels)} if self.labels else {}
        if isinstance(self.denoiser, Selective):
            return self.denoiser.logits_at(xt, t, row, position, **extra)
        return logits_of(self.denoiser(xt, t, **extra), (*xt.shape, self.process.symbols), row, position)


def room_of(chain: Chain, batch_tokens: int | None = None) -> Room:
    """What one forward pass may hold."""
    kind = "cpu" if chain.device.type == "cpu" else "cuda"
    tokens, places = batch_tokens or BATCH_TOKENS[kind], BATCH_LOGITS[kind] // chain.process.symbols
    is_selective = isinstance(chain.denoiser, Selective) and chain.denoiser.spares_other_places
    return Room(tokens if is_selective else min(tokens, places), places)


def predict(chain: Chain, rows: Rows) -> Tensor:
    """One forward pass. The logits come back to the CPU, where the chain's arithmetic is done."""
    device = chain.device
    parts = (rows.tokens, rows.t, rows.label, rows.row, rows.position)
    with torch.no_grad():
        return chain._logits(*(torch.from_numpy(part).to(device) for part in parts)).cpu()


def drive(chain: Chain, run: Run, after_step: Callable[[], None] = lambda: None) -> None:
    """Take one run to its end."""
    room = room_of(chain)
    with evaluating(chain.denoiser):
        while not run.finished:
            if rows := run.offer(room):
                run.accept(predict(chain, rows))
            after_step()


@contextmanager
def evaluating(denoiser: Denoiser) -> Iterator[None]:
    """Turn dropout off for the block, then leave every module as it was."""
    training = [module for module in denoiser.modules() if module.training] if isinstance(denoiser, nn.Module) else []
    for module in training:
        module.training = False
    try:
        yield
    finally:
        for module in training:
            module.training = True
