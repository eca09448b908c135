"""Processes that either keep a token or redraw it from the stationary distribution pi:

    Q_{s,t} = a I + (1 - a) 1 pi^T,    a = abar_t / abar_s,    abar_t = (1 - beta_1) ... (1 - beta_t)

All of it is in closed form, with no K x K table.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.special import entr

from unnoise.model.logistic import Prediction
from unnoise.model.probability import by_pieces, draw, entropy, pieces
from unnoise.model.processes.base import Process, Time, Tokens
from unnoise.model.run import Floats, Ints


class RedrawProcess(Process):
    """pi is uniform over the states in `targets`."""

    def __init__(self, symbols: int, timesteps: int, targets: range) -> None:
        super().__init__(symbols, timesteps, max(symbols, targets.stop))
        self._targets = targets
        self.stationary = torch.zeros(self.states, dtype=torch.float64)
        self.stationary[targets.start : targets.stop] = 1 / len(targets)

    @property
    def default_schedule(self) -> str:
        return "inverse"

    def redrawn(self, s: Time, t: Time) -> Tensor:
        """The chance that a token is redrawn between s and t."""
        return -self._log_kept(s, t).expm1()

    def leaving(self, x: Tensor, s: Time, t: Time) -> Tensor:
        return self._keep_or(self.stationary.to(x.device), x, s, t)

    def arriving(self, x: Tensor, s: Time, t: Time) -> Tensor:
        return self._keep_or(self.stationary.to(x.device)[x, None], x, s, t)

    def spread(self, w: Tensor, t: Time) -> Tensor:
        log_kept = self._log_kept(0, t).to(w.device)[..., None]
        return log_kept.exp() * w - log_kept.expm1() * self.stationary.to(w.device)

    def change_chance(self, x: Tensor, t: Time) -> Tensor:
        return self._change_chance(x, 0, t)

    def corrupt(self, x: Tensor, s: Time, t: Time, u: Tensor) -> Tensor:
        chance, is_target = self._change_chance(x, s, t), self.can_move(x)
        changes = u < chance
        others = len(self._targets) - is_target.long()
        target = self._targets.start + (u / chance * others).where(changes, 0).long().minimum(others - 1)
        return torch.where(changes, target + (is_target & (target >= x)), x)

    def move_bound(self, s: Tensor, t: Tensor) -> Tensor:
        # Reached when the denoiser gives x_t itself no probability.
        kept, share = self._log_kept(0, s).exp(), 1 / len(self._targets)
        return (self.redrawn(s, t) * (1 - share + kept * share) / self.redrawn(0, t)).clamp(max=1)

    def step_back(self, logits: Prediction, xt: Ints, s: Ints, t: Ints, bound: Floats, u: Floats) -> Ints:
        # In NumPy, whose calls cost less: there are few candidates, and a step is mostly calls.
        log_abar, pi, pi_here = self._log_abar.numpy(), self.stationary.numpy(), 1 / len(self._targets)
        log_s, log_t = log_abar[s], log_abar[t]
        kept_s, kept_t, redrawn_s, redrawn_t = np.exp(log_s), np.exp(log_t), -np.expm1(log_s), -np.expm1(log_t)
        reach = u[0] * bound / (-np.expm1(log_t - log_s) * pi_here)
        xs = np.empty_like(xt)
        for some, piece in pieces(logits[:]):
            earlier, here = piece.softmax(-1).numpy(), (np.arange(len(piece)), xt[some])
            point = reach[some] * (kept_t[some] * earlier[here] + redrawn_t[some] * pi_here)
            earlier *= kept_s[some, None]
            earlier += redrawn_s[some, None] * pi
            earlier[here] = 0
            passed = torch.searchsorted(
                torch.from_numpy(earlier).cumsum(1), torch.from_numpy(point[:, None]), right=True
            )
            xs[some] = passed.numpy()[:, 0]
        return np.where(xs < self.states, xs, xt)

    def can_move(self, xt: Tokens) -> Any:
        return (xt >= self._targets.start) & (xt < self._targets.stop)

    @cached_property
    def prior_term(self) -> Tensor:
        pi, redrawn = self.stationary[: self.symbols], self.redrawn(0, self.timesteps)
        kept = self._log_kept(0, self.timesteps).exp()
        if kept == 0:
            return torch.zeros_like(pi)
        stays = kept + redrawn * pi
        return (stays * (stays / pi).log() + (1 - pi) * torch.xlogy(redrawn, redrawn)).clamp(min=0)

    def information(self, frequencies: Tensor) -> Tensor:
        return self._information(frequencies, self._log_abar.exp())

    def even_information_betas(self, frequencies: Tensor) -> Tensor:
        wanted = torch.linspace(1, 0, self.timesteps + 1, dtype=torch.float64) * entropy(frequencies)
        low, width = torch.zeros_like(wanted), 1.0
        for _ in range(44):
            width /= 2
            low = low + width * (self._information(frequencies, low + width) < wanted)
        low[0], low[-1] = 1, 0
        return 1 - low[1:] / low[:-1]

    def _information(self, frequencies: Tensor, abar: Tensor) -> Tensor:
        """H(x_t) - H(x_t | x_0) at each `abar`, summed over the distinct pairs of frequency and pi."""
        pairs = torch.stack([self.over_states(frequencies), self.stationary])
        (frequency, pi), repeats = pairs.unique(dim=1, return_counts=True)
        parts = []
        for kept in abar[:, None].split(max(1, 2**18 // len(pi))):
            noise = (1 - kept) * pi
            by_state = entr(kept * frequency + noise) - frequency * entr(kept + noise) - (1 - frequency) * entr(noise)
            parts.append(by_state @ repeats.double())
        return torch.cat(parts)

    @cached_property
    def _log_abar(self) -> Tensor:
        # exp(-800) is exactly 0, and unlike -inf it leaves differences across beta = 1 defined.
        return torch.cat([self.betas.new_zeros(1), (-self.betas).log1p().clamp(min=-800).cumsum(0)])

    def _log_kept(self, s: Time, t: Time) -> Tensor:
        log_abar = self._log_abar.to(t.device) if isinstance(t, Tensor) else self._log_abar
        return log_abar[t] - log_abar[s]

    def _change_chance(self, x: Tensor, s: Time, t: Time) -> Tensor:
        return self.redrawn(s, t) * (1 - self.stationary.to(x.device)[x])

    def _keep_or(self, noise: Tensor, x: Tensor, s: Time, t: Time) -> Tensor:
        log_kept = self._log_kept(s, t).to(x.device).expand(x.shape)[..., None]
        redrawn = (0 - log_kept.expm1() * noise).expand(*x.shape, self.states)
        return redrawn.scatter_add(-1, x[..., None], log_kept.exp())


class Uniform(RedrawProcess):
    """A redraw gives any symbol, the same one included."""

    name = "uniform"

    def __init__(self, symbols: int, timesteps: int) -> None:
        super().__init__(symbols, timesteps, range(symbols))

    @property
    def default_schedule(self) -> str:
        # The cosine's cap of 0.999 on beta leaves a very short chain short of mixing.
        return "cosine" if self.timesteps >= math.log2(self.symbols) else "inverse"


class Grey(RedrawProcess):
    """Tokens fall into the middle level, which is also a legal symbol."""

    name = "grey"
    hybrid = 0.001

    def __init__(self, symbols: int, timesteps: int) -> None:
        super().__init__(symbols, timesteps, range(symbols // 2, symbols // 2 + 1))


class Absorbing(RedrawProcess):
    """Tokens fall into a mask: one more state, numbered `symbols`, which gets no logit."""

    name = "absorbing"
    masks = True

    def __init__(self, symbols: int, timesteps: int) -> None:
        super().__init__(symbols, timesteps, range(symbols, symbols + 1))

    def time_of_share(self, share: Tensor) -> Tensor:
        """The t in 1..T at which the expected share of masked positions is nearest to `share`."""
        masked = self.redrawn(0, torch.arange(1, self.timesteps + 1))
        return torch.searchsorted((masked[:-1] + masked[1:]) / 2 - 1e-12, share) + 1

    def term(self, logits: Tensor, x0: Tensor, xt: Tensor, s: Time, t: Time) -> Tensor:
        surprise = -logits.double().log_softmax(-1).gather(-1, x0[..., None])[..., 0]
        return self.move_bound(torch.as_tensor(s), torch.as_tensor(t)) * surprise.where(xt == self.symbols, 0)

    def step_back(self, logits: Prediction, xt: Ints, s: Ints, t: Ints, bound: Floats, u: Floats) -> Ints:
        # The bound is tight, so every candidate is revealed.
        return by_pieces(lambda logits, u: draw(logits.softmax(-1), u), logits[:], torch.from_numpy(u[0])).numpy()
