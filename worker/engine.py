"""Continuous batching: rows of different jobs, at different t, sampling or scoring, share a forward pass.

A job joins at the next step and leaves when it is done. The engine does no I/O, and `step` needs no thread.
"""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import accumulate

from torch import Tensor

from unnoise import metrics
from unnoise.model.forward import Forward
from unnoise.model.run import Rows, Run


@dataclass(eq=False)
class Ticket:
    """A run in the engine. Its owner waits on `changed`, which is set when it has frames or has ended."""

    model: str
    forward: Forward
    run: Run
    progress: int = 0
    ended: bool = False
    error: Exception | None = None
    dropped: bool = False
    changed: threading.Event = field(default_factory=threading.Event)


LEAST_SHARE = 16
Batch = list[tuple[Ticket, Rows]]


class Engine:
    def __init__(self) -> None:
        self.steps = 0
        self._arrivals: deque[Ticket] = deque()
        self._rotation: list[Ticket] = []
        self._wake = threading.Event()

    @property
    def jobs(self) -> int:
        return len(self._rotation)

    def submit(self, model: str, forward: Forward, run: Run) -> Ticket:
        """Safe from any thread, as is setting the ticket's `dropped`."""
        self._arrivals.append(ticket := Ticket(model, forward, run))
        self._wake.set()
        return ticket

    def run_forever(self) -> None:
        while True:
            self._wake.wait()
            self._wake.clear()
            while self.step():
                pass

    def step(self) -> bool:
        """Schedule, forward, advance. False if there was nothing to do."""
        while self._arrivals:
            self._rotation.append(self._arrivals.popleft())
        self._rotation = [ticket for ticket in self._rotation if not (ticket.ended or ticket.dropped)]
        if not self._rotation:
            return False
        if batch := self._schedule():
            for ticket, answer in self._forward(batch):
                with _turn(ticket):
                    ticket.run.accept(answer)
        self.steps += 1
        return True

    def _schedule(self) -> Batch:
        """Serve the model of the job that has waited longest, with even shares of rows for its jobs."""
        forward = self._rotation[0].forward
        room, chosen = forward.room, [ticket for ticket in self._rotation if ticket.forward is forward]
        del chosen[max(1, sum(used <= room.tokens for used in accumulate(each.run.width for each in chosen))) :]
        served = set(chosen)
        self._rotation = [ticket for ticket in self._rotation if ticket not in served] + chosen
        batch = []
        # Small demands go first, so that what they leave of their share passes to the large ones.
        chosen.sort(key=lambda ticket: ticket.run.demand)
        small = sum(ticket.run.demand for ticket in chosen if ticket.run.demand <= room.tokens)
        if small:  # a small job waits for each of its passes, so large ones add to them only as much again
            room = room._replace(tokens=min(room.tokens, small + max(small, room.tokens // LEAST_SHARE)))
        for index, ticket in enumerate(chosen):
            with _turn(ticket):
                if rows := ticket.run.offer(room.share(len(chosen) - index)):
                    batch.append((ticket, rows))
                    room = room.less(rows)
        return batch

    def _forward(self, batch: Batch) -> list[tuple[Ticket, Tensor]]:
        tickets, parts = zip(*batch, strict=True)
        first, rows, began = tickets[0], Rows.join(parts), time.perf_counter()
        try:
            pending = first.forward.start(rows)
            if first.forward.is_asynchronous:
                for ticket in tickets:
                    with _turn(ticket):
                        ticket.run.look_ahead(first.forward.room.share(len(tickets)))
            answers = pending()
        except Exception as error:
            if len(batch) > 1:  # find the job at fault, so that it fails alone
                return [answer for alone in batch for answer in self._forward([alone])]
            _end(first, error)
            return []
        metrics.FORWARD_SECONDS.labels(first.model).observe(time.perf_counter() - began)
        metrics.BATCH_ROWS.labels(first.model).observe(len(rows))
        metrics.BATCH_JOBS.labels(first.model).observe(len(batch))
        return list(zip(tickets, answers.split([len(part.row) for part in parts]), strict=True))


@contextmanager
def _turn(ticket: Ticket) -> Iterator[None]:
    """A call into a run, after which its owner hears of any news. An exception fails that job alone."""
    try:
        yield
    except Exception as error:
        _end(ticket, error)
        return
    ticket.progress = ticket.run.progress
    if ticket.run.finished:
        _end(ticket, None)
    elif ticket.run.has_frames:
        ticket.changed.set()


def _end(ticket: Ticket, error: Exception | None) -> None:
    ticket.error, ticket.ended = error, True
    ticket.changed.set()
