"""The mathematics that holds for every corruption process (Austin et al. 2021, arXiv 2107.03006).

Rows are "from": Q_{s,t}[i, j] = q(x_t = j | x_s = i), and Qbar_t = Q_{0,t}. With w = softmax(logits):

    posterior   q(x_s = j | x_t, x_0)  proportional to  Q_{s,t}[j, x_t] Qbar_s[x_0, j]
    reverse     p(x_s = j | x_t)       proportional to  Q_{s,t}[j, x_t] (w Qbar_s)[j]

Training, sampling and scoring all use this one reverse step, the last step included. Everything is float64, and an
impossible move has probability exactly zero. Times are integers, or tensors that broadcast against the tokens.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot, pad

from unnoise.errors import InvalidRequest
from unnoise.model.logistic import Prediction
from unnoise.model.probability import safe_log
from unnoise.model.run import Floats, Ints

Time = int | Tensor
Tokens = Tensor | Ints
PROCESSES: dict[str, type["Process"]] = {}


@dataclass(frozen=True)
class Schedule:
    name: str
    betas: Tensor
    """beta_t for t = 1..T."""


class Process(ABC):
    """A Markov chain that corrupts each position on its own. Made by `make_process`.

    States 0..symbols-1 are data; any further states are only noise.
    """

    name: ClassVar[str]
    options: ClassVar[tuple[str, ...]] = ()
    """Constructor arguments, each kept in an attribute of its name, which is how a checkpoint stores them."""
    masks: ClassVar[bool] = False
    """Whether corruption only hides a token, behind a state of its own."""
    noises_context: ClassVar[bool] = False
    """Whether given tokens are shown to the denoiser corrupted like the rest, or else clean."""
    hybrid: ClassVar[float] = 0.0
    """The default weight of the cross-entropy in the training loss."""
    linear_range: ClassVar[tuple[float, float]] = (0.02, 1.0)
    beta_limit: ClassVar[float] = 1.0

    schedule: Schedule
    stationary: Tensor

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            PROCESSES[cls.name] = cls

    def __init__(self, symbols: int, timesteps: int, states: int | None = None) -> None:
        self.symbols = symbols
        self.timesteps = timesteps
        self.states = states or symbols

    def __repr__(self) -> str:
        return f"<{self.name} process: {self.symbols} symbols, {self.timesteps} steps, {self.schedule.name} schedule>"

    @property
    def betas(self) -> Tensor:
        return self.schedule.betas

    def transition(self, s: int, t: int) -> Tensor:
        """Q_{s,t}: [states, states]."""
        self._check_times(s, t)
        return self.leaving(torch.arange(self.states), s, t)

    def posterior(self, x0: Any, xt: Any, s: int, t: int) -> Tensor:
        """q(x_s | x_t, x_0): [..., states]. Where x_0 cannot lead to x_t, the token stays put."""
        self._check_times(s, t)
        x0, xt = torch.broadcast_tensors(_tokens("x0", x0, self.states), _tokens("xt", xt, self.states))
        return self.bridge(x0, xt, s, t)

    def reverse(self, logits: Any, xt: Any, s: int, t: int) -> Tensor:
        """p(x_s | x_t): [..., states], from logits [..., symbols]. Where none can lead to x_t, the token stays put."""
        self._check_times(s, t)
        logits, xt = torch.as_tensor(logits), _tokens("xt", xt, self.states)
        if logits.shape[-1:] != (self.symbols,):
            raise InvalidRequest(f"logits must be [..., {self.symbols}], one for each symbol, not {list(logits.shape)}")
        xt = xt.expand(np.broadcast_shapes(xt.shape, logits.shape[:-1]))
        probabilities = self._reverse(self.rule_out(logits.double(), xt, t), xt, s, t)
        return probabilities.to(torch.promote_types(logits.dtype, torch.float32))

    # What a family of processes supplies.

    @property
    @abstractmethod
    def default_schedule(self) -> str:
        """A schedule under which this chain mixes."""

    @abstractmethod
    def leaving(self, x: Tensor, s: Time, t: Time) -> Tensor:
        """Q_{s,t}[x, :]: [..., states]."""

    @abstractmethod
    def arriving(self, x: Tensor, s: Time, t: Time) -> Tensor:
        """Q_{s,t}[:, x]: [..., states]."""

    @abstractmethod
    def spread(self, w: Tensor, t: Time) -> Tensor:
        """w Qbar_t: [..., states], for w [..., states]."""

    @abstractmethod
    def change_chance(self, x: Tensor, t: Time) -> Tensor:
        """1 - Qbar_t[x, x], accurate where it is tiny."""

    @abstractmethod
    def corrupt(self, x: Tensor, s: Time, t: Time, u: Tensor) -> Tensor:
        """x_t given x_s = x, from uniforms u. A token changes just where u is below its chance of changing."""

    @abstractmethod
    def move_bound(self, s: Tensor, t: Tensor) -> Tensor:
        """The most that the chance of a token moving from t to s can be, whatever the denoiser says."""

    @abstractmethod
    def step_back(self, logits: Prediction, xt: Ints, s: Ints, t: Ints, bound: Floats, u: Floats) -> Ints:
        """Draw x_s by `reverse`, for tokens that became candidates with chance `bound`, from uniforms [2, tokens]."""

    @abstractmethod
    def can_move(self, xt: Tokens) -> Any:
        """False where no reverse step can change the token."""

    @property
    @abstractmethod
    def prior_term(self) -> Tensor:
        """KL(Qbar_T[x_0, :] || pi) for each symbol, in nats."""

    @abstractmethod
    def information(self, frequencies: Tensor) -> Tensor:
        """I(x_t; x_0) for t = 0..T, with x_0 drawn from `frequencies` [symbols]."""

    @abstractmethod
    def even_information_betas(self, frequencies: Tensor) -> Tensor:
        """The betas at which I(x_t; x_0) falls by the same amount at every step."""

    # What follows from those.

    @cached_property
    def information_left(self) -> Tensor:
        """`information` for equally frequent symbols."""
        return self.information(torch.full((self.symbols,), 1 / self.symbols, dtype=torch.float64))

    def bridge(self, x0: Tensor, xt: Tensor, s: Time, t: Time) -> Tensor:
        """`posterior`, unchecked."""
        return self._normalise(self.arriving(xt, s, t) * self.leaving(x0, 0, s), xt)

    def rule_out(self, logits: Tensor, xt: Tensor, t: Time) -> Tensor:
        """Drop the symbols that cannot have led to x_t. The reverse step is the same, and safe from underflow."""
        possible = self.arriving(xt, 0, t)[..., : self.symbols] > 0
        return torch.where(possible | ~possible.any(-1, keepdim=True), logits, -torch.inf)

    def origin_logits(self, logits: Tensor, xt: Tensor, t: Time) -> Tensor:
        """log(w_a Qbar_t[a, x_t]): what the denoiser believes of x_0, once x_t itself is counted."""
        return logits + self.arriving(xt, 0, t)[..., : self.symbols].log()

    def from_posterior(self, logits: Tensor, xt: Tensor, t: Time) -> Tensor:
        """The inverse of `origin_logits`, for a denoiser whose prediction has already counted x_t."""
        if self.masks:  # every symbol is as likely to be masked
            return logits
        # Without the floor, a far-off symbol would outweigh the likely ones until they underflow.
        evidence = self.arriving(xt, 0, t)[..., : self.symbols].clamp(min=1e-100)
        return self.rule_out(logits - evidence.log(), xt, t)

    def log_marginal(self, log_w: Tensor, xt: Tensor, t: Time) -> Tensor:
        """log (w Qbar_t)[x_t], which normalises the reverse step."""
        return self.origin_logits(log_w, xt, t).logsumexp(-1)

    def term(self, logits: Tensor, x0: Tensor, xt: Tensor, s: Time, t: Time) -> Tensor:
        """KL(posterior || reverse) in nats, for an x_t that x_0 can lead to. Q_{s,t} cancels inside the logarithm."""
        log_w = logits.double().log_softmax(-1)
        exact, guessed = self.leaving(x0, 0, s), self.spread(self.over_states(log_w.exp()), s)
        joint = self.arriving(xt, s, t) * exact
        evidence = joint.sum(-1)
        # Where the mixture underflows, x_0's own share of it, w[x_0] Qbar_s[x_0, :], is still known in logs.
        resolved = guessed > 1e-290
        ratio = torch.where(resolved, safe_log(exact) - safe_log(guessed, resolved), -log_w.gather(-1, x0[..., None]))
        expected = (joint * ratio.masked_fill(joint == 0, 0)).sum(-1) / evidence
        return expected + self.log_marginal(log_w, xt, t) - evidence.log()

    def over_states(self, w: Tensor) -> Tensor:
        return pad(w, (0, self.states - self.symbols))

    def _reverse(self, logits: Tensor, xt: Tensor, s: Time, t: Time) -> Tensor:
        return self._normalise(self.arriving(xt, s, t) * self.spread(self.over_states(logits.softmax(-1)), s), xt)

    def _normalise(self, weights: Tensor, xt: Tensor) -> Tensor:
        total = weights.sum(-1, keepdim=True)
        possible = total > 0
        if possible.all():
            return weights / total
        return torch.where(possible, weights / total.where(possible, 1), one_hot(xt, self.states))

    def _check_times(self, s: int, t: int) -> None:
        if not 0 <= s <= t <= self.timesteps:
            raise InvalidRequest(f"times must satisfy 0 <= s <= t <= {self.timesteps}, not s = {s}, t = {t}")


def _tokens(name: str, value: Any, states: int) -> Tensor:
    tokens = torch.as_tensor(value)
    if tokens.is_floating_point() or ((tokens < 0) | (tokens >= states)).any():
        raise InvalidRequest(f"{name} must hold integers from 0 to {states - 1}")
    return tokens.long()
