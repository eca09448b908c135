"""The training loop. It ends with the averaged weights that did best on the validation split."""

import copy
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from unnoise.errors import InvalidRequest
from unnoise.model.chain import Chain
from unnoise.model.loss import batch_loss
from unnoise.model.run import NO_LABEL
from unnoise.model.training.data import Data, Split
from unnoise.model.training.optimiser import Optimiser
from unnoise.schemas.training import TrainOptions

DEFAULT_MINUTES = 5.0
BATCH_TOKENS = 1536
LABEL_DROPOUT = 0.15
WARM_UP_UPDATES = 30
CHECKS = 25
"""Validations over the run, besides those at each doubling of the updates, which catch early overfitting."""
CHECK_BATCHES = 32


@dataclass(frozen=True)
class Outcome:
    updates: int
    kept_update: int
    seconds: float
    overfitted: bool


def fit(
    chain: Chain, data: Data, options: TrainOptions, generator: torch.Generator, show: Callable[[float, str], None]
) -> Outcome:
    network, averaged_chain = chain.denoiser, copy.copy(chain)
    assert isinstance(network, nn.Module)
    averaged = averaged_chain.denoiser = copy.deepcopy(network).eval().requires_grad_(False)
    optimiser, best = Optimiser(network), _Best(averaged)
    batch_size = options.batch_size or min(256, max(8, round(BATCH_TOKENS / float(data.train.lengths.double().mean()))))
    hybrid = chain.process.hybrid if options.hybrid is None else options.hybrid
    began, checked_share, checked_update = time.monotonic(), 0.0, 0
    best.consider(_validation_bits(averaged_chain, data.valid, batch_size), 0)

    update, share = 0, 0.0
    for update, batch in enumerate(_batches(data.train, batch_size, generator), 1):
        dropped = torch.rand(len(batch), generator=generator) < LABEL_DROPOUT
        loss = _loss(chain, batch, batch.label.masked_fill(dropped, NO_LABEL), hybrid, generator) / batch.lengths.sum()
        network.zero_grad()
        loss.backward()
        if not nn.utils.clip_grad_norm_(network.parameters(), 1.0).isfinite():
            raise InvalidRequest(f"training diverged at update {update}; lower the learning rate")
        optimiser.step(options.learning_rate * min(1, update / WARM_UP_UPDATES) * min(1, (1 - share) / 0.8))
        with torch.no_grad():
            # The average reaches back over about a twentieth of the run so far.
            torch._foreach_lerp_(list(averaged.parameters()), list(network.parameters()), 20 / (update + 19))

        seconds = time.monotonic() - began
        share = update / options.updates if options.updates else seconds / 60 / (options.minutes or DEFAULT_MINUTES)
        due = share - checked_share >= 1 / CHECKS or update >= 2 * checked_update
        if share >= 1 or (due and update - checked_update >= min(WARM_UP_UPDATES + checked_update, 100)):
            best.consider(_validation_bits(averaged_chain, data.valid, batch_size), update)
            checked_share, checked_update = share, update
        show(min(share, 1), f"update {update}, held out {best.bits:.3f} bits a token")
        if share >= 1 or best.overfitted:
            break
    network.load_state_dict(best.weights)
    return Outcome(update, best.update, time.monotonic() - began, best.overfitted)


class _Best:
    def __init__(self, network: nn.Module) -> None:
        self._network, self._clearly_worse = network, 0
        self.bits, self.update = math.inf, 0
        self.weights = copy.deepcopy(network.state_dict())

    def consider(self, bits: float, update: int) -> None:
        self._clearly_worse = self._clearly_worse + 1 if bits > 1.05 * self.bits + 0.01 else 0
        if bits < self.bits:
            self.bits, self.update, self.weights = bits, update, copy.deepcopy(self._network.state_dict())

    @property
    def overfitted(self) -> bool:
        return self._clearly_worse >= 4


def _batches(split: Split, size: int, generator: torch.Generator) -> Iterator[Split]:
    """Endless passes in random order. A split smaller than a batch is repeated, under fresh noise each time."""
    queue = torch.empty(0, dtype=torch.long)
    while True:
        while len(queue) < size:
            queue = torch.cat([queue, torch.randperm(len(split), generator=generator)])
        yield split[queue[:size]]
        queue = queue[size:]


def _loss(chain: Chain, batch: Split, label: Tensor, hybrid: float, generator: torch.Generator) -> Tensor:
    return batch_loss(chain, batch.padded().to(chain.device), label.to(chain.device), hybrid, generator)


@torch.no_grad()
def _validation_bits(chain: Chain, valid: Split, batch_size: int) -> float:
    """The bound less its length and prior terms, under the same noise at every check."""
    generator = torch.Generator().manual_seed(0)
    nats = tokens = 0.0
    for _, batch in zip(range(CHECK_BATCHES), _batches(valid, batch_size, generator), strict=False):
        nats += float(_loss(chain, batch, batch.label, 0, generator))
        tokens += float(batch.lengths.sum())
    return nats / tokens / math.log(2)
