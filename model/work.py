"""One spec on one model: its run, and the decoding of what the run produces."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from unnoise.codecs import SubwordCodec, TableCodec, Value
from unnoise.model.forward import drive
from unnoise.model.run import Run
from unnoise.model.sampling.noise import Use, sample_keys, uniforms
from unnoise.model.sampling.run import SampleRun, unpad
from unnoise.model.scoring.run import ScoreRun
from unnoise.schemas.results import Frame, FrameSample, LikelihoodResult, Sample, SampleResult
from unnoise.specs import LikelihoodSpec, SampleSpec

if TYPE_CHECKING:
    from unnoise.model.loaded import Model


class Work:
    def __init__(self, model: "Model", spec: SampleSpec | LikelihoodSpec) -> None:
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
        make = Sample.model_construct  # which, unlike validation, does not copy the tokens
        samples = [make(value=self._value(index, row), tokens=row) for index, row in enumerate(self.run.samples)]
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
