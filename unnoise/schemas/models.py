"""Descriptions of a model, which are all that the front end knows of it."""

from typing import Literal

from pydantic import BaseModel, Field

from unnoise.codecs import AnyCodec


class HeldOut(BaseModel):
    """The mean `elbo` on items that the model was not trained on."""

    split: Literal["validation", "test"] = Field(description="A validation split also chose the checkpoint.")
    items: int
    nll: float = Field(description="Nats an item.")
    stderr: float | None = Field(description="Standard error of that mean, over items.")
    bits_per_token: float
    baseline_nll: float | None = Field(None, description="What independent symbols at their frequencies score there.")

    def summary(self) -> str:
        error = "" if self.stderr is None else f" +/- {self.stderr:.3f}"
        items = f"{self.items:,} {self.split} items"
        return f"{self.nll:.3f}{error} nats an item, {self.bits_per_token:.3f} bits a token ({items})"


class Limits(BaseModel):
    """The most that one request may ask of the service."""

    samples: int
    inputs: int
    draws: int
    frames: int
    frame_bytes: int = Field(description="Of all a job's frames, by an estimate.")
    tokens: int = Field(description="In all the samples, or all the inputs.")
    pixels: int = Field(description="In one image.")
    nesting: int
    work: int = Field(description="Denoiser rows times their length, counted as the worst case.")
    body_bytes: int


class Signature(BaseModel):
    """What a request is checked against."""

    revision: str
    process: str
    timesteps: int
    labels: list[str]
    codec: AnyCodec
    needs_length: bool = Field(False, description="It knows no lengths: a sample needs one, and a score assumes it.")


class ModelSummary(Signature):
    name: str
    ready: bool = Field(True, description="False while no worker has it; its jobs then queue.")
    kind: str
    length: int
    symbols: int
    parameters: int
    uses_time: bool = Field(True, description="Whether its denoiser looks at t.")
    device: str
    held_out: HeldOut | None
    credit: str | None = Field(description="Whose data it was trained on.")
    limits: Limits | None = Field(None, description="Null in process, where none apply.")


class ScheduleInfo(BaseModel):
    name: str
    betas: list[float] = Field(description="beta_t for t = 1..T.")


class Transition(BaseModel):
    t: int
    matrix: list[list[float]] = Field(description="Qbar_t, rows from and columns to, pooled to at most 64 x 64.")


class ModelInfo(ModelSummary):
    schedule: ScheduleInfo
    transitions: list[Transition]


class ModelList(BaseModel):
    models: list[ModelSummary]
