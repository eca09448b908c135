"""Forward passes for inference: how much one holds, in what precision, and driving a run through them."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from unnoise.model.chain import Chain, Denoiser
from unnoise.model.denoisers.base import Network, Selective
from unnoise.model.devices import has_bfloat16, keep_freed_memory
from unnoise.model.graphs import MOST_OUTPUTS, Graphs
from unnoise.model.run import Room, Rows, Run, label_column
from unnoise.settings import Precision

log = logging.getLogger(__name__)

BATCH_TOKENS = {"cpu": 1024, "cuda": 131_072}
"""On a CPU, for each thread up to `MOST_THREADS`. More gains no speed, and a job that arrives waits out a pass."""
MOST_THREADS = 8
CHEAP_TOKEN_FACTOR = 16
BATCH_LOGITS = {"cpu": 2**22, "cuda": 2**24}
FREE_MEMORY_SHARE = 0.4
"""The most of a GPU's free memory that a pass is planned to take. Other models may share it."""


class Forward:
    """The answers come back to the CPU, where the chain's arithmetic is done. So a GPU is waited for once a pass."""

    def __init__(self, chain: Chain, precision: Precision = "float32", batch_tokens: int | None = None) -> None:
        keep_freed_memory()
        self.chain, self.device, denoiser = chain, chain.device, chain.denoiser
        self.is_asynchronous = self.device.type == "cuda"
        automatic = precision == "auto" and self.is_asynchronous and has_bfloat16(self.device)
        self.precision = "bfloat16" if automatic or precision == "bfloat16" else "float32"

        kind = "cuda" if self.is_asynchronous else "cpu"
        tokens = batch_tokens or BATCH_TOKENS[kind] * (1 if self.is_asynchronous else _cpu_factor(denoiser))
        places = BATCH_LOGITS[kind] // chain.process.symbols
        is_selective = isinstance(denoiser, Selective) and denoiser.spares_other_places
        self.room = Room(tokens if is_selective else min(tokens, places), places)
        self._graphs = None
        if self.is_asynchronous and isinstance(denoiser, Network) and denoiser.outputs <= MOST_OUTPUTS:
            self._graphs = Graphs(denoiser, self.device)

    def start(self, rows: Rows) -> Callable[[], Tensor]:
        """Begin a pass. What it returns waits for the denoiser's answer, a row for each place."""
        try:
            with torch.no_grad(), self._precision():
                return self._answer(rows).cpu
        except torch.OutOfMemoryError:
            if len(rows) == 1:
                raise
        # Outside the handler, whose traceback keeps the failed pass's memory.
        self.room = Room(min(self.room.tokens, rows.tokens.size // 2), self.room.places)
        log.warning("out of memory; a pass now takes %d tokens", self.room.tokens)
        return partial(torch.cat, [self.start(half)() for half in rows.halves()])

    def warm_up(self) -> None:
        """Build the tables, kernels and graphs that the first job would wait for, and fit the room to the memory."""
        self.chain.process.information_left  # noqa: B018 (it is cached, and so is the table that it needs)
        self.start(self._blank(1))()
        if not self.is_asynchronous:
            return
        torch.cuda.reset_peak_memory_stats(self.device)
        before, trial = torch.cuda.memory_allocated(self.device), self._blank(3)
        self.start(trial)()
        each = max(1, torch.cuda.max_memory_allocated(self.device) - before) / trial.tokens.size
        affordable = int(FREE_MEMORY_SHARE * torch.cuda.mem_get_info(self.device)[0] / each)
        self.room = Room(min(self.room.tokens, affordable), self.room.places)
        if self._graphs:
            with torch.no_grad(), self._precision():
                self._graphs.capture(self.room.tokens)

    def _blank(self, count: int) -> Rows:
        tokens, each = np.zeros((count, self.chain.length), np.int64), np.arange(count)
        return Rows(tokens, np.ones_like(each), label_column(None, count), each, np.zeros_like(each))

    def _precision(self) -> "torch.autocast | nullcontext[None]":
        if self.precision == "float32":
            return nullcontext()
        return torch.autocast(self.device.type, torch.bfloat16, cache_enabled=False)  # a graph cannot use the cache

    def _answer(self, rows: Rows) -> Tensor:
        if self._graphs:
            return self._graphs.answer(rows)
        parts = map(torch.from_numpy, (rows.tokens, rows.t, rows.label, rows.row, rows.position))
        return self.chain._answer(*(part.to(self.device) for part in parts))


def _cpu_factor(denoiser: Denoiser) -> int:
    has_cheap_tokens = getattr(denoiser, "has_cheap_tokens", not isinstance(denoiser, nn.Module))
    return min(torch.get_num_threads(), MOST_THREADS) * (CHEAP_TOKEN_FACTOR if has_cheap_tokens else 1)


def drive(forward: Forward, run: Run, after_step: Callable[[], None] = lambda: None) -> None:
    """Take one run to its end."""
    with evaluating(forward.chain.denoiser):
        while not run.finished:
            if rows := run.offer(forward.room):
                answer = forward.start(rows)
                if forward.is_asynchronous:
                    run.look_ahead(forward.room)
                run.accept(answer())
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
