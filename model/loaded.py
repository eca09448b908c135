"""A trained model in process: values in, results out."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import torch

from unnoise import bundled
from unnoise.model import checkpoint
from unnoise.model.describe import describe
from unnoise.model.devices import resolve_device
from unnoise.model.forward import Forward
from unnoise.model.work import Work
from unnoise.schemas.fields import validate
from unnoise.schemas.models import ModelInfo, Signature
from unnoise.schemas.requests import LikelihoodOptions, Method, Order, SampleOptions
from unnoise.schemas.results import Frame, LikelihoodResult, SampleResult
from unnoise.settings import Loading, Precision, read_settings
from unnoise.specs import resolve_likelihood, resolve_sample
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
