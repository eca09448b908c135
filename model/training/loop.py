"""The training loop. It ends with the averaged weights that did best on the validation split."""

import copy
import math
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from unnoise.errors import InvalidRequest
from unnoise.model.chain import Chain
from unnoise.model.denoisers.own import Own
from unnoise.model.devices import keep_freed_memory
from unnoise.model.loss import batch_loss
from unnoise.model.run import NO_LABEL
from unnoise.model.training.data import Data
from unnoise.model.training.design import DEFAULT_MINUTES
from unnoise.model.training.optimiser import Optimiser
from unnoise.model.training.split import Split
from unnoise.model.training.state import Check, Progress, save_state
from unnoise.model.training.team import Team
from unnoise.schemas.training import TrainOptions

WARM_UP_UPDATES = 30
DECAY_SHARE = 0.8
"""The learning rate falls to zero over this last share of the run."""
CHECKS = 25
"""Validations over the run, besides those at each doubling of the updates, which catch early overfitting."""
SAVE_SECONDS = 10
EVIDENCE_NATS = 4
"""On pure noise, a model gains this much on held-out items over the untrained one with chance at most e^-4."""


class Trainer:
    """An update's batch, noise and dropout depend on (seed, update, rank) alone, so a run resumes exactly."""

    def __init__(self, chain: Chain, data: Data, options: TrainOptions, progress: Progress, team: Team) -> None:
        assert isinstance(chain.denoiser, nn.Module)
        self._chain, self._data, self._options, self._team = chain, data, options, team
        self.progress, self._design, self._network = progress, progress.design, chain.denoiser
        self._averaged_chain = copy.copy(chain)
        self._averaged = self._averaged_chain.denoiser = copy.deepcopy(self._network).eval().requires_grad_(False)
        self._kept = copy.deepcopy(self._network.state_dict())
        dtype = getattr(torch, self._design.precision)
        self._optimiser = Optimiser(self._network, self._design.weight_decay, self._design.muon, dtype)

    @property
    def overfitted(self) -> bool:
        best, recent = self.progress.checks[self.progress.kept], self.progress.checks[self.progress.kept + 1 :][-4:]
        return len(recent) == 4 and all(check.validation > 1.05 * best.validation + 0.01 for check in recent)

    def restore(self, tensors: dict[str, Tensor]) -> None:
        for name, tensor in self._tensors().items():
            tensor.copy_(tensors[name])

    def fit(self, state: Path, show: Callable[[float, str], None]) -> None:
        keep_freed_memory()
        progress = self.progress
        began = time.monotonic() - progress.seconds
        if not progress.checks:
            self._check()
        save_at = progress.seconds + 1
        while self._share() < 1 and not self.overfitted:
            self._update()
            progress.seconds = self._team.agree(time.monotonic() - began)
            if self._is_check_due():
                self._check()
            if progress.seconds >= save_at and self._team.leads:
                save_state(state, progress, self._tensors())
                # Often at first, and never so often that saving takes more than a fiftieth of the time.
                took = time.monotonic() - began - progress.seconds
                save_at = progress.seconds + max(min(progress.seconds, SAVE_SECONDS), min(50 * took, 60))
            bits = progress.checks[-1].validation
            show(min(self._share(), 1), f"update {progress.update:,}, held out {bits:.3f} bits a token")
        self._network.load_state_dict(self._kept)

    def _tensors(self) -> dict[str, Tensor]:
        groups = {
            "network": self._network.state_dict(),
            "averaged": self._averaged.state_dict(),
            "kept": self._kept,
            "optimiser": self._optimiser.state,
        }
        return {f"{group}.{name}": tensor for group, tensors in groups.items() for name, tensor in tensors.items()}

    def _share(self) -> float:
        if self._options.updates:
            return self.progress.update / self._options.updates
        return self.progress.seconds / 60 / (self._options.minutes or DEFAULT_MINUTES)

    def _update(self) -> None:
        design, network, update = self._design, self._network, self.progress.update + 1
        rng = np.random.default_rng([self._options.seed, update, self._team.rank])
        generator = torch.manual_seed(int(rng.integers(2**63)))
        batch = self._data.train.draw(-(-design.batch_size // self._team.size), rng)
        tuning = design.model_dump(include={"hybrid", "damping"})
        loss = self._loss(self._chain, batch, generator, **tuning) / (len(batch) * self._data.train.mean_length)
        network.zero_grad()
        loss.backward()
        self._team.average_gradients(network)
        if not nn.utils.clip_grad_norm_(network.parameters(), 1.0).isfinite():
            raise InvalidRequest(f"training diverged at update {update}; lower --learning-rate")
        slope = min(1, update / WARM_UP_UPDATES) * min(1, (1 - self._share()) / DECAY_SHARE)
        self._optimiser.step(design.learning_rate * slope)
        with torch.no_grad():  # the average reaches back over the last `ema` share of the run so far
            newest = 1 / (1 + self._options.ema * (update - 1))
            torch._foreach_lerp_(list(self._averaged.parameters()), list(network.parameters()), newest)
            if isinstance(network, Own):  # which may keep running statistics
                for averaged, buffer in zip(self._averaged.buffers(), network.buffers(), strict=True):
                    averaged.copy_(buffer)
        self.progress.update = update

    def _loss(self, chain: Chain, batch: Split, generator: torch.Generator, **tuning: float) -> Tensor:
        dropped = torch.rand(len(batch), generator=generator) < self._options.label_dropout
        tokens, label = batch.padded().to(chain.device), batch.labels().masked_fill(dropped, NO_LABEL).to(chain.device)
        with torch.autocast(chain.device.type, torch.bfloat16, enabled=self._design.precision == "bfloat16"):
            return batch_loss(chain, tokens, label, generator, position_share=self._design.position_share, **tuning)

    def _is_check_due(self) -> bool:
        progress, checked = self.progress, self.progress.checks[-1].update
        due = self._share() - progress.checked_share >= 1 / CHECKS or progress.update >= 2 * checked
        return self._share() >= 1 or (due and progress.update - checked >= min(WARM_UP_UPDATES + checked, 100))

    def _check(self) -> None:
        progress, data, batches = self.progress, self._data, self._design.check_batches
        validation = self._team.agree(self._bits(data.valid, batches))
        progress.checks.append(Check(progress.update, self._bits(data.train, batches // 4), validation))
        progress.checked_share = self._share()
        gain = (progress.checks[0].validation - validation) * math.log(2) * data.valid.tokens
        if validation < progress.checks[progress.kept].validation and gain >= EVIDENCE_NATS:
            progress.kept, self._kept = len(progress.checks) - 1, copy.deepcopy(self._averaged.state_dict())

    @torch.no_grad()
    def _bits(self, split: Split, batches: int) -> float:
        """Under the same noise at every check, so that checks differ by the weights alone."""
        generator, items = torch.Generator().manual_seed(0), split.evenly(batches * self._design.batch_size)
        nats = sum(float(self._loss(self._averaged_chain, items[at::batches], generator)) for at in range(batches))
        return nats / items.tokens / math.log(2)
