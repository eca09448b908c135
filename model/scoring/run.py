"""Scoring as a resumable run. Inputs are taken up as the denoiser has room for them."""

import hashlib
import math
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from unnoise.model.chain import Chain
from unnoise.model.lengths import Lengths
from unnoise.model.probability import refuse_damaged
from unnoise.model.run import Floats, Ints, Room, Rows, Run, time_grid
from unnoise.model.scoring import general, masked
from unnoise.model.scoring.probe import Probe, Task
from unnoise.model.scoring.statistics import Total, average, average_weights
from unnoise.schemas.results import Delta, Score, Terms
from unnoise.specs import LikelihoodSpec

MASKED_METHODS = {"elbo": masked.elbo, "importance": masked.importance, "ordered": masked.ordered}
GENERAL_METHODS = {"elbo": general.elbo, "importance": general.importance}
GROUP_SIZE = 32
"""The most inputs that share rows with one evaluation of the reference."""
TASKS_A_TURN = 64
"""Inputs that need few rows or none must not hold up the other runs."""

Finish = Callable[[list[Total]], None]


@dataclass
class _Active:
    estimator: Generator[Probe, Floats, list[Total]]
    finish: Finish
    probe: Probe | None = None


class ScoreRun(Run):
    def __init__(self, chain: Chain, lengths: Lengths, spec: LikelihoodSpec) -> None:
        self._chain, self._lengths, self._spec = chain, lengths, spec
        self._method = (MASKED_METHODS if chain.process.masks else GENERAL_METHODS)[spec.method]
        self._grid = time_grid(chain.process.timesteps, spec.steps)
        self._scores: dict[int, Score] = {}
        self._waiting = self._tasks()
        self._active: deque[_Active] = deque()
        self._asked: list[tuple[_Active, int]] = []
        self._lone_reference: Total | None = None
        self._windows, self._windows_done = spec.progress_total, 0
        self.width = min(spec.window, max(len(spec.reference or ()), *(len(item.tokens) for item in spec.inputs)))

    @property
    def scores(self) -> list[Score]:
        return [self._scores[index] for index in range(len(self._spec.inputs))]

    @property
    def finished(self) -> bool:
        return len(self._scores) == len(self._spec.inputs)

    @property
    def progress(self) -> int:
        return self._windows_done

    @property
    def demand(self) -> int:
        return (self._windows - self._windows_done) * self._spec.draws * self.width

    def look_ahead(self, room: Room) -> None:
        for _ in range(TASKS_A_TURN):
            if sum(task.probe.waiting for task in self._active if task.probe) * self.width >= room.tokens:
                return
            if (task := next(self._waiting, None)) is None:
                return
            self._resume(task, None)

    def _offer(self, room: Room) -> Rows | None:
        parts: list[Rows] = []
        for _ in range(TASKS_A_TURN):
            if parts and (room.tokens < self.width or room.places < len(parts[-1].row) / len(parts[-1])):
                break
            if not self._active:
                if (task := next(self._waiting, None)) is None:
                    break
                self._resume(task, None)
                continue
            task = self._active.popleft()
            assert task.probe
            parts.append(rows := task.probe.offer(room, self._spec.label))
            self._asked.append((task, len(rows.row)))
            room = room.less(rows)
        self._rows = Rows.join(parts) if parts else None
        return self._rows

    def accept(self, answer: Tensor) -> None:
        refuse_damaged(logits := self._chain._prediction(answer)[:])
        if self._chain.predicts == "posterior" and (rows := self._rows):
            xt, t = rows.tokens[rows.row, rows.position], rows.t[rows.row]
            logits = self._chain.process.from_posterior(logits, torch.from_numpy(xt), torch.from_numpy(t))
        asked, self._asked = self._asked, []
        for (task, _), part in zip(asked, logits.split([places for _, places in asked]), strict=True):
            assert task.probe
            task.probe.accept(part)
            if task.probe.waiting:
                self._active.appendleft(task)
            else:
                self._resume(task, task.probe.costs)

    def _resume(self, task: _Active, costs: Floats | None) -> None:
        try:
            task.probe = next(task.estimator) if costs is None else task.estimator.send(costs)
            while not task.probe.waiting:
                task.probe = task.estimator.send(task.probe.costs)
        except StopIteration as stop:
            task.finish(stop.value)
        else:
            self._active.append(task)

    def _tasks(self) -> Iterator[_Active | None]:
        """Noise is keyed on the seed and an input's own tokens, or the reference's where the two can be paired."""
        reference, positions = self._spec.reference, self._spec.scored_positions
        groups, alone = defaultdict(list), []
        for index, item in enumerate(self._spec.inputs):
            if reference and len(item.tokens) == len(reference):
                groups[positions(item.tokens)].append(index)
            else:
                alone.append(index)
        if reference and alone:
            yield self._task([reference], positions(reference), 0, self._keep_reference)
            while self._lone_reference is None:
                yield None
        for index in alone:
            tokens = self._spec.inputs[index].tokens
            yield self._task([tokens], positions(tokens), 1, partial(self._record, [index], positions(tokens)))
        for scored, indices in groups.items():
            assert reference
            for start in range(0, len(indices), GROUP_SIZE):
                some = indices[start : start + GROUP_SIZE]
                members = [reference, *(self._spec.inputs[index].tokens for index in some)]
                yield self._task(members, scored, len(some), partial(self._record, some, scored))

    def _task(self, members: list[list[int]], scored: Sequence[int], inputs: int, finish: Finish) -> _Active:
        return _Active(self._by_window(np.array(members), np.array(scored, np.int64), inputs), finish)

    def _by_window(self, tokens: Ints, scored: Ints, inputs: int) -> Generator[Probe, Floats, list[Total]]:
        """Each member's total. Only a text has more than one window."""
        chain, spec = self._chain, self._spec
        key = int.from_bytes(hashlib.blake2b(tokens[0].astype("<i4").tobytes(), digest_size=16).digest())
        rng = np.random.Generator(np.random.PCG64([spec.seed, key]))
        summarise = average_weights if spec.method == "importance" else average
        totals = [Total() for _ in tokens]
        for start in range(0, tokens.shape[1], spec.window):
            inside = scored[slice(*np.searchsorted(scored, [start, start + spec.window]))] - start
            if len(inside):
                window = tokens[:, start : start + spec.window]
                task = Task(chain.process, chain.depends_on_time, self._grid, spec.draws, window, inside, rng)
                replicates = yield from self._method(task)
                for member, total in enumerate(totals):
                    total.windows.append(summarise(replicates.costs[member], replicates.exact))
                    for name, costs in replicates.terms.items():
                        total.terms[name] += float(costs[member])
            self._windows_done += inputs
        return totals

    def _keep_reference(self, totals: list[Total]) -> None:
        self._lone_reference = totals[0]

    def _record(self, indices: list[int], scored: Sequence[int], totals: list[Total]) -> None:
        paired = len(totals) > len(indices)
        reference = totals[0] if paired else self._lone_reference
        for index, total in zip(indices, totals[paired:], strict=True):
            item = self._spec.inputs[index]
            length, delta = self._length_term(item.tokens), None
            if reference:
                change = length - self._length_term(self._spec.reference or []) + total.nll - reference.nll
                delta = Delta(nll=change, stderr=total.stderr_of_difference(reference, paired))
            terms = {name: total.terms[name] for name in Terms.model_fields} | {"length": length}
            self._scores[index] = Score(
                nll=length + total.nll,
                stderr=total.stderr,
                bits_per_token=(length + total.nll) / (max(len(scored), 1) * math.log(2)),
                bound=self._spec.method != "ordered",
                terms=Terms(**terms) if self._spec.method == "elbo" else None,
                per_token=_placed(total, scored, len(item.tokens)) if self._spec.per_token else None,
                delta=delta,
                warnings=item.warnings + _warnings(total, reference, self._spec.draws),
            )

    def _length_term(self, tokens: list[int]) -> float:
        return self._lengths.nll(len(tokens), self._spec.label) if self._spec.only is None else 0.0


def _placed(total: Total, scored: Sequence[int], length: int) -> list[float]:
    placed = np.zeros(length)
    placed[list(scored)] = np.concatenate([[], *(window.per_position for window in total.windows)])
    return placed.tolist()


def _warnings(total: Total, reference: Total | None, paths: int) -> list[str]:
    warnings = []
    for whose, each in (("", total), ("reference: ", reference)):
        if each and each.effective_paths < min(10, (paths + 2) / 3):
            warnings.append(
                f"{whose}a few paths carry nearly all the weight (effectively {each.effective_paths:.1f} of {paths}), "
                "so the bound may be loose and stderr too small; raise draws"
            )
    if math.isinf(total.nll):
        warnings.append("the bound is infinite: the chain does not mix, or the denoiser rules this input out")
    return warnings
