"""A process with its denoiser: the one place where the denoiser is called."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain as concatenate

import torch
from torch import Tensor, nn

from unnoise.errors import DenoiserError, InvalidRequest
from unnoise.model.arguments import whole_number
from unnoise.model.denoisers.base import Network
from unnoise.model.processes import Process
from unnoise.model.run import NO_LABEL, Rows, Run

Denoiser = Callable[..., Tensor]

BATCH_TOKENS = {"cpu": 4096, "cuda": 131_072}
BATCH_LOGITS = {"cpu": 2**21, "cuda": 2**24}


class Chain:
    def __init__(
        self, process: Process, denoiser: Denoiser, length: int, uses_time: bool = True, *, labels: int = 0
    ) -> None:
        if not isinstance(process, Process):
            raise InvalidRequest("process must come from make_process")
        if not callable(denoiser):
            raise InvalidRequest("denoiser must be callable, as denoiser(x_t, t)")
        self.process = process
        self.denoiser = denoiser
        self.length = whole_number("length", length)
        self.uses_time = uses_time
        self.labels = whole_number("labels", labels, least=0)

    @property
    def device(self) -> torch.device:
        if isinstance(self.denoiser, nn.Module):
            for tensor in concatenate(self.denoiser.parameters(), self.denoiser.buffers()):
                return tensor.device
        return torch.device("cpu")

    def _logits(self, xt: Tensor, t: Tensor, label: Tensor, row: Tensor, position: Tensor) -> Tensor:
        """Logits [places, symbols] at the places (row[i], position[i])."""
        extra = {"label": label.where(label != NO_LABEL, self.labels)} if self.labels else {}
        if isinstance(self.denoiser, Network):
            return self.denoiser.logits_at(xt, t, row, position, **extra)
        logits, expected = self.denoiser(xt, t, **extra), (*xt.shape, self.process.symbols)
        if not isinstance(logits, Tensor) or logits.shape != expected:
            found = list(logits.shape) if isinstance(logits, Tensor) else f"a {type(logits).__name__}"
            raise DenoiserError(
                f"the denoiser must return logits [batch, length, symbols] = {list(expected)}, not {found}"
            )
        return logits[row, position]


def rows_per_pass(chain: Chain, batch_tokens: int | None = None) -> int:
    """How many rows a forward pass takes, under a budget of tokens and one of logits."""
    kind = "cpu" if chain.device.type == "cpu" else "cuda"
    tokens = min(batch_tokens or BATCH_TOKENS[kind], BATCH_LOGITS[kind] // chain.process.symbols)
    return max(1, tokens // chain.length)


def predict(chain: Chain, rows: Rows) -> Tensor:
    """One forward pass. The logits come back to the CPU, where the chain's arithmetic is done."""
    device = chain.device
    parts = (rows.tokens, rows.t, rows.label, rows.row, rows.position)
    with torch.no_grad():
        return chain._logits(*(torch.from_numpy(part).to(device) for part in parts)).cpu()


def drive(chain: Chain, run: Run, after_step: Callable[[], None] = lambda: None) -> None:
    """Take one run to its end."""
    limit = rows_per_pass(chain)
    with evaluating(chain.denoiser):
        while not run.finished:
            if rows := run.offer(limit):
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
