"""Scoring as a resumable run. Inputs are taken up as the denoiser has room for them."""

import hashlib
import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from torch import Tensor

from unnoise.model.chain import Chain
from unnoise.model.lengths import Lengths
from unnoise.model.run import Floats, Rows, Run, time_grid
from unnoise.model.scoring import general, masked
from unnoise.model.scoring.probe import Estimator, Ledger, Probe, Replicates, Task
from unnoise.model.scoring.statistics import Estimate, average, average_weights
from unnoise.schemas.results import Delta, Score, Terms
from unnoise.specs import LikelihoodSpec

MASKED_METHODS = {"elbo": masked.elbo, "importance": masked.importance, "ordered": masked.ordered}
GENERAL_METHODS = {"elbo": general.elbo, "importance": general.importance}
GROUP_SIZE = 32
"""The most inputs that share rows with one evaluation of the reference."""
TASKS_A_TURN = 64
"""Inputs that need few rows or none must not hold up the other runs."""


@dataclass
class _Active:
    estimator: Estimator
    finish: Callable[[Replicates], None]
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
        self._lone_reference: Estimate | None = None

    @property
    def scores(self) -> list[Score]:
        return [self._scores[index] for index in range(len(self._spec.inputs))]

    @property
    def finished(self) -> bool:
        return len(self._scores) == len(self._spec.inputs)

    @property
    def progress(self) -> int:
        return len(self._scores)

    @property
    def demand(self) -> int:
        return (len(self._spec.inputs) - len(self._scores)) * self._spec.draws

    def _offer(self, limit: int) -> Rows | None:
        parts = []
        for _ in range(TASKS_A_TURN):
            if not limit:
                break
            if not self._active:
                if (task := next(self._waiting, None)) is None:
                    break
                self._resume(task, None)
                continue
            task = self._active.popleft()
            assert task.probe
            parts.append(rows := task.probe.offer(limit, self._spec.label))
            self._asked.append((task, len(rows.row)))
            limit -= len(rows)
        return Rows.join(parts) if parts else None

    def _accept(self, logits: Tensor) -> None:
        asked, self._asked = self._asked, []
        for (task, _), part in zip(asked, logits.split([places for _, places in asked]), strict=True):
            assert task.probe
            task.probe.accept(part)
            if task.probe.waiting:
                self._active.append(task)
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
            yield self._task([reference], positions(reference), self._keep_reference)
            while self._lone_reference is None:
                yield None
        for index in alone:
            tokens = self._spec.inputs[index].tokens
            yield self._task([tokens], positions(tokens), partial(self._record, [index], positions(tokens)))
        for scored, indices in groups.items():
            assert reference
            for start in range(0, len(indices), GROUP_SIZE):
                some = indices[start : start + GROUP_SIZE]
                members = [reference, *(self._spec.inputs[index].tokens for index in some)]
                yield self._task(members, scored, partial(self._record, some, scored))

    def _task(self, members: list[list[int]], scored: Sequence[int], finish: Callable[[Replicates], None]) -> _Active:
        chain, spec, tokens = self._chain, self._spec, np.array(members)
        key = int.from_bytes(hashlib.blake2b(tokens[0].astype("<i4").tobytes(), digest_size=16).digest())
        rng = np.random.Generator(np.random.PCG64([spec.seed, key]))
        task = Task(chain.process, chain.uses_time, self._grid, spec.draws, tokens, np.array(scored, np.int64), rng)
        return _Active((self._method if scored else _nothing_to_score)(task), finish)

    def _keep_reference(self, replicates: Replicates) -> None:
        self._lone_reference = self._estimate(replicates, 0)

    def _record(self, indices: list[int], scored: Sequence[int], replicates: Replicates) -> None:
        paired = len(replicates.costs) > len(indices)
        reference = self._estimate(replicates, 0) if paired else self._lone_reference
        for member, index in enumerate(indices, int(paired)):
            item, estimate = self._spec.inputs[index], self._estimate(replicates, member)
            length = self._length_term(item.tokens)
            delta = None
            if reference:
                change = length - self._length_term(self._spec.reference or []) + estimate.nll - reference.nll
                delta = Delta(nll=change, stderr=estimate.stderr_of_difference(reference, paired))
            self._scores[index] = Score(
                nll=length + estimate.nll,
                stderr=estimate.stderr,
                bits_per_token=(length + estimate.nll) / (max(len(scored), 1) * math.log(2)),
                bound=self._spec.method != "ordered",
                terms=_terms(replicates, member, length) if self._spec.method == "elbo" else None,
                per_token=_placed(estimate.per_position, scored, len(item.tokens)) if self._spec.per_token else None,
                delta=delta,
                warnings=item.warnings + _warnings(estimate, reference, self._spec.draws),
            )

    def _estimate(self, replicates: Replicates, member: int) -> Estimate:
        summarise = average_weights if self._spec.method == "importance" else average
        return summarise(replicates.costs[member], replicates.exact)

    def _length_term(self, tokens: list[int]) -> float:
        return self._lengths.nll(len(tokens), self._spec.label) if self._spec.only is None else 0.0


def _nothing_to_score(task: Task) -> Estimator:
    yield from ()
    return Ledger(task, replicates=1).close(exact=True)


def _terms(replicates: Replicates, member: int, length: float) -> Terms:
    return Terms(length=length, **{name: float(values[member]) for name, values in replicates.terms.items()})


def _placed(values: Floats, scored: Sequence[int], length: int) -> list[float]:
    placed = np.zeros(length)
    placed[list(scored)] = values
    return placed.tolist()


def _warnings(estimate: Estimate, reference: Estimate | None, paths: int) -> list[str]:
    warnings = []
    for whose, each in (("", estimate), ("reference: ", reference)):
        if each and each.effective_paths and each.effective_paths < min(10, (paths + 2) / 3):
            warnings.append(
                f"{whose}a few paths carry nearly all the weight (effectively {each.effective_paths:.1f} of {paths}), "
                "so the bound may be loose and stderr too small; raise draws"
            )
    if math.isinf(estimate.nll):
        warnings.append("the bound is infinite: the chain does not mix, or the denoiser rules this input out")
    return warnings
