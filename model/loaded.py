"""A trained model in process: values in, results out."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch

from unnoise import bundled
from unnoise.codecs import SubwordCodec, TableCodec, Value
from unnoise.model import checkpoint
from unnoise.model.describe import describe
from unnoise.model.devices import resolve_device
from unnoise.model.forward import Forward, drive
from unnoise.model.run import Run
from unnoise.model.sampling.noise import Use, sample_keys, uniforms
from unnoise.model.sampling.run import SampleRun, unpad
from unnoise.model.scoring.run import ScoreRun
from unnoise.schemas.fields import validate
from unnoise.schemas.models import ModelInfo, Signature
from unnoise.schemas.requests import LikelihoodOptions, Method, Order, SampleOptions
from unnoise.schemas.results import Frame, FrameSample, LikelihoodResult, Sample, SampleResult
from unnoise.settings import Loading, Precision, read_settings
from unnoise.specs import LikelihoodSpec, SampleSpec, resolve_likelihood, resolve_sample
from unnoise.specs.sample import DEFAULT_FRAMES


class Model:
    """Made by `unnoise.load` or `unnoise.train`. The arguments are the fields of the HTTP requests."""

    def __init__(self, name: str, stored: checkpoint.Checkpoint, settings: Loading | None = None) -> None:
        self.name, self.revision = name, stored.revision
        self._stored = stored
        self._forward = Forward(stored.chain, *((settings.precision, settings.batch_tokens) if settings else ()))
        self._signature = Signature(
            revision=stored.revision,
            process=stored.chain.process.name,
            timesteps=stored.chain.process.timesteps,
            labels=stored.description.labels,
            codec=stored.description.codec,
            needs_length=stored.description.needs_length,
        )

    def __repr__(self) -> str:
        return f"<unnoise model {self.name!r} at revision {self.revision}>"

    @property
    def device(self) -> str:
        return str(self._stored.chain.device)

    def info(self) -> ModelInfo:
        return describe(self.name, self._signature, self._stored)

    def sample(
        self,
        n: int = 1,
        *,
        seed: int | None = None,
        offset: int = 0,
        steps: int | None = None,
        temperature: float = 1.0,
        top_p: float = 1.0,
        length: int | None = None,
        given: Any = None,
        hole: str = "_",
        inputs: Sequence[Any] | None = None,
        allow: Mapping[Any, Sequence[str | int]] | None = None,
        forbid: Sequence[str | int] | None = None,
        label: str | int | None = None,
        guidance: float = 1.0,
        start: Any = None,
        strength: float | None = None,
        order: Order = "chain",
        frames: int | None = None,
        revision: str | None = None,
        on_frame: Callable[[Frame], None] | None = None,
    ) -> SampleResult:
        """Draw samples. `on_frame` is given each x_t frame as it happens: 32 of them, or `frames`."""
        fields = {key: value for key, value in locals().items() if key in SampleOptions.model_fields}
        return self._complete(validate(SampleOptions, fields), on_frame)  # type: ignore[return-value]

    def likelihood(
        self,
        inputs: Sequence[Any],
        *,
        method: Method = "elbo",
        draws: int | None = None,
        seed: int | None = None,
        steps: int | None = None,
        label: str | int | None = None,
        per_token: bool = False,
        only: Sequence[int | str] | Literal["changes"] | None = None,
        reference: Any = None,
        revision: str | None = None,
    ) -> LikelihoodResult:
        """Score each of a list of values."""
        fields = {key: value for key, value in locals().items() if key in LikelihoodOptions.model_fields}
        return self._complete(validate(LikelihoodOptions, fields))  # type: ignore[return-value]

    def _complete(
        self,
        options: SampleOptions | LikelihoodOptions,
        on_frame: Callable[[Frame], None] | None = None,
        on_progress: Callable[[float], None] | None = None,
    ) -> SampleResult | LikelihoodResult:
        if isinstance(options, LikelihoodOptions):
            return Work(self, resolve_likelihood(options, self._signature)).complete(None, on_progress)
        spec = resolve_sample(options, self._signature, DEFAULT_FRAMES if on_frame else 0)
        return Work(self, spec).complete(on_frame, on_progress)


class Work:
    """One spec on one model: its run, and the decoding of what the run produces."""

    def __init__(self, model: Model, spec: SampleSpec | LikelihoodSpec) -> None:
        stored = model._stored
        self.forward, self._codec = model._forward, model._signature.codec
        self._revision, self._spec = model.revision, spec
        self.run: Run = (
            SampleRun(stored.chain, stored.lengths, spec)
            if isinstance(spec, SampleSpec)
            else ScoreRun(stored.chain, stored.lengths, spec)
        )

    def complete(
        self, on_frame: Callable[[Frame], None] | None = None, on_progress: Callable[[float], None] | None = None
    ) -> SampleResult | LikelihoodResult:
        total = self._spec.progress_total

        def publish() -> None:
            if on_progress:
                on_progress(self.run.progress / total)
            for frame in self.take_frames():
                if on_frame:
                    on_frame(frame)

        drive(self.forward, self.run, publish)
        return self.result()

    def take_frames(self) -> Iterator[Frame]:
        """The frames made since the last call. Safe while another thread advances the run."""
        while isinstance(self.run, SampleRun) and isinstance(self._spec, SampleSpec) and self.run.frames:
            frame = self.run.frames.popleft()
            samples = [
                FrameSample(
                    value=self._value(index, tokens), tokens=tokens, guess=self._value(index, guess) if guess else None
                )
                for index, (tokens, guess) in enumerate(zip(unpad(frame.tokens), unpad(frame.guesses), strict=True))
            ]
            yield Frame(t=frame.t, direction=frame.direction, samples=samples)

    def result(self) -> SampleResult | LikelihoodResult:
        common: dict[str, Any] = {"seed": self._spec.seed, "revision": self._revision, "warnings": self._spec.warnings}
        if isinstance(self.run, ScoreRun):
            assert isinstance(self._spec, LikelihoodSpec)
            if isinstance(self._codec, SubwordCodec) and self._spec.per_token:
                for score, item in zip(self.run.scores, self._spec.inputs, strict=True):
                    score.pieces = self._codec.pieces(item.tokens)
            return LikelihoodResult(scores=self.run.scores, **common)
        assert isinstance(self.run, SampleRun)
        samples = [Sample(value=self._value(*numbered), tokens=numbered[1]) for numbered in enumerate(self.run.samples)]
        return SampleResult(samples=samples, **common)

    def _value(self, index: int, tokens: list[int]) -> Value:
        spec = self._spec
        assert isinstance(spec, SampleSpec)
        if not isinstance(self._codec, TableCodec):
            return self._codec.decode(tokens, spec.hole)
        within = uniforms(
            sample_keys(spec.seed, np.array([spec.offset + index])), Use.WITHIN_BIN, 0, np.arange(len(tokens))
        )
        return self._codec.decode(tokens, within=within.tolist()) | spec.prompts[index // spec.n].cells


def load(
    model: str | os.PathLike[str],
    device: str = "auto",
    *,
    precision: Precision | None = None,
    allow_denoisers: Sequence[str] | None = None,
) -> Model:
    """Open a checkpoint file, or a bundled model by name. `device` is auto, cpu, cuda or cuda:N.

    `precision` is the network's: float32, bfloat16, or by default auto, which is bfloat16 on a GPU that has it.

    A checkpoint with a denoiser of its author's own opens only if `allow_denoisers` (or else the variable
    UNNOISE_ALLOW_DENOISERS) names its factory, since importing that runs code.
    """
    path = bundled.locate(model if isinstance(model, str) else Path(model))
    settings = read_settings(Loading, precision=precision, allow_denoisers=allow_denoisers)
    return open_model(path, resolve_device(device), settings)


def open_model(path: Path, device: torch.device, settings: Loading) -> Model:
    stored = checkpoint.read(path, settings.allow_denoisers)
    assert isinstance(stored.chain.denoiser, torch.nn.Module)
    stored.chain.denoiser.to(device)
    return Model(path.stem, stored, settings)
