"""The tensor-level interface: the same runs that serve requests, for rows of integers."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import torch
from torch import Tensor

from unnoise.codecs import HOLE, SequenceCodec, TokensCodec
from unnoise.errors import InvalidRequest
from unnoise.model import checkpoint
from unnoise.model.chain import Chain
from unnoise.model.denoisers.own import OwnConfig
from unnoise.model.forward import Forward, drive
from unnoise.model.lengths import Lengths
from unnoise.model.loss import batch_loss
from unnoise.model.run import NO_LABEL
from unnoise.model.sampling.run import SampleRun
from unnoise.model.scoring.run import ScoreRun
from unnoise.schemas.fields import validate
from unnoise.schemas.models import Signature
from unnoise.schemas.requests import LikelihoodOptions, Method, Order, SampleOptions
from unnoise.schemas.results import Terms
from unnoise.specs import resolve_likelihood, resolve_sample


@dataclass(frozen=True)
class Scores:
    """Float64 tensors with a row for each input, in nats. A standard error that cannot be estimated is NaN."""

    nll: Tensor
    stderr: Tensor
    bits_per_token: Tensor
    bound: bool
    terms: dict[str, Tensor] | None
    per_token: Tensor | None
    delta: Tensor | None
    delta_stderr: Tensor | None
    warnings: list[list[str]]


class D3PM(Chain):
    """A process and a denoiser, for rows of `length` tokens.

    The denoiser is any callable `denoiser(x_t [B, L], t [B]) -> logits [B, L, symbols]`, with t in 1..T. Say
    `uses_time=False` if it ignores t: scoring then needs fewer rows. With `labels=N` it also gets `label=` [B], from
    0 to N - 1, or N for no label. Say `predicts="posterior"` if it was trained by cross-entropy alone, and so
    predicts x_0 with x_t already counted.
    """

    def sample(
        self,
        n: int = 1,
        seed: int | None = None,
        steps: int | None = None,
        *,
        temperature: float = 1.0,
        top_p: float = 1.0,
        given: Any = None,
        inputs: Any = None,
        allow: Mapping[int, Iterable[int]] | None = None,
        forbid: Iterable[int] | None = None,
        label: int | None = None,
        guidance: float = 1.0,
        start: Any = None,
        strength: float | None = None,
        order: Order = "chain",
    ) -> Tensor:
        """Integers [n, length]; with `inputs`, n rows for each. In `given` and `inputs`, a hole is -1 or None."""
        fields = {key: value for key, value in locals().items() if key != "self"}
        fields |= {"given": _with_holes(given), "inputs": _with_holes(inputs)}
        run = SampleRun(self, Lengths(), resolve_sample(validate(SampleOptions, fields), self._signature()))
        drive(Forward(self), run)
        return torch.tensor(run.samples)

    def likelihood(
        self,
        tokens: Any,
        method: Method = "elbo",
        draws: int | None = None,
        seed: int | None = None,
        *,
        steps: int | None = None,
        label: int | None = None,
        per_token: bool = False,
        only: Iterable[int] | Literal["changes"] | None = None,
        reference: Any = None,
    ) -> Scores:
        """Score each row of `tokens` [B, length]."""
        fields = {"inputs" if key == "tokens" else key: value for key, value in locals().items() if key != "self"}
        spec = resolve_likelihood(validate(LikelihoodOptions, fields), self._signature())
        run = ScoreRun(self, Lengths(), spec)
        drive(Forward(self), run)
        scores = run.scores
        terms = {name: _column(getattr(score.terms, name, None) for score in scores) for name in Terms.model_fields}
        deltas = [score.delta for score in scores if score.delta]
        return Scores(
            nll=_column(score.nll for score in scores),
            stderr=_column(score.stderr for score in scores),
            bits_per_token=_column(score.bits_per_token for score in scores),
            bound=scores[0].bound,
            terms=terms if scores[0].terms else None,
            per_token=_column(score.per_token for score in scores) if per_token else None,
            delta=_column(delta.nll for delta in deltas) if deltas else None,
            delta_stderr=_column(delta.stderr for delta in deltas) if deltas else None,
            warnings=[score.warnings for score in scores],
        )

    def loss(
        self, tokens: Any, label: Any = None, *, hybrid: float | None = None, generator: torch.Generator | None = None
    ) -> Tensor:
        """A scalar to minimise, in nats a token, for `tokens` [B, length] and their `label` [B].

        With `hybrid=0` its mean is the elbo less the prior term. `hybrid` weighs the paper's cross-entropy; the
        default is the process's. A label of -1 is none: give that to some rows, so that guidance works.
        """
        tokens = torch.as_tensor(tokens, device=self.device)
        if tokens.dim() != 2 or tokens.shape[1] != self.length or not len(tokens):
            raise InvalidRequest(f"tokens must be [batch, {self.length}], not {list(tokens.shape)}")
        if tokens.is_floating_point() or tokens.min() < 0 or int(tokens.max()) >= self.process.symbols:
            raise InvalidRequest(f"tokens must be integers from 0 to {self.process.symbols - 1}")
        label = torch.as_tensor(NO_LABEL if label is None else label, device=self.device).long()
        if label.shape not in ((), tokens.shape[:1]) or label.min() < NO_LABEL or label.max() >= self.labels:
            raise InvalidRequest(f"label must be one for each row, from -1 (none) to labels - 1 = {self.labels - 1}")
        hybrid = self.process.hybrid if hybrid is None else hybrid
        if not hybrid >= 0:
            raise InvalidRequest("hybrid must not be negative")
        return batch_loss(self, tokens.long(), label.expand(len(tokens)), generator, hybrid=hybrid) / tokens.numel()

    def save(
        self,
        path: str | os.PathLike[str],
        factory: str,
        *,
        options: Mapping[str, Any] | None = None,
        alphabet: str | None = None,
        labels: Sequence[str] | None = None,
    ) -> None:
        """Write a checkpoint that can be loaded and served.

        `factory` is the "package.module:name" that makes the denoiser, an `nn.Module`, and `options` are its own
        arguments. With `alphabet`, values are strings, in which character i is token i. `labels` names the classes.
        """
        names, symbols = list(labels or self._signature().labels), self.process.symbols
        if len(set(names)) != len(names) or len(names) != self.labels:
            raise InvalidRequest(f"labels must be {self.labels} different names")
        if alphabet is not None and not len(alphabet) == len(set(alphabet)) == symbols:
            raise InvalidRequest(f"alphabet must be {symbols} different characters")
        if not isinstance(self.denoiser, torch.nn.Module):
            raise InvalidRequest("only a denoiser that is a torch.nn.Module can be saved")
        own = {"factory": factory, "options": options or {}, "uses_time": self.uses_time, "predicts": self.predicts}
        codec = SequenceCodec(alphabet=alphabet, length=self.length) if alphabet else self._signature().codec
        description = checkpoint.Description(codec=codec, labels=names, denoiser=validate(OwnConfig, own))
        # Made anew, so that a factory which does not fit the weights is found out now.
        with torch.random.fork_rng(devices=[]):
            chain = checkpoint.build_chain(description, self.process)
        chain.denoiser.adopt(self.denoiser)  # type: ignore[attr-defined]
        checkpoint.save(checkpoint.Checkpoint(description, chain, Lengths()), Path(path))

    def _signature(self) -> Signature:
        return Signature(
            revision="",
            process=self.process.name,
            timesteps=self.process.timesteps,
            labels=[str(label) for label in range(self.labels)],
            codec=TokensCodec(symbols=self.process.symbols, length=self.length),
        )


def _with_holes(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple):
        return [_with_holes(item) for item in value]
    return None if value == HOLE else value


def _column(values: Iterable[Any]) -> Tensor:
    return torch.tensor([torch.nan if value is None else value for value in values], dtype=torch.float64)
