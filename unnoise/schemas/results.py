"""What a model answers. Likelihoods are in nats unless named otherwise."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from unnoise.codecs import Value


class Reply(BaseModel):
    # JSON has no infinity, and null would read as "not computed".
    model_config = ConfigDict(ser_json_inf_nan="strings")


class Sample(Reply):
    value: Value
    tokens: list[int]


class SampleResult(Reply):
    samples: list[Sample]
    seed: int
    revision: str
    warnings: list[str]


class FrameSample(Sample):
    guess: Value | None = Field(description="The denoiser's latest x_0, or null before it has run.")


class Frame(Reply):
    """The true x_t of the first 16 samples."""

    type: Literal["frame"] = "frame"
    t: int
    direction: Literal["forward", "reverse"]
    samples: list[FrameSample]


class Terms(Reply):
    length: float
    prior: float
    diffusion: float
    reconstruction: float


class Delta(Reply):
    nll: float = Field(description="This input less the reference. Positive means less likely.")
    stderr: float | None


class Score(Reply):
    nll: float = Field(description="Negative log-likelihood, or an estimate of an upper bound on it.")
    stderr: float | None = Field(description="Monte Carlo standard error; null with fewer than 8 draws.")
    bits_per_token: float
    bound: bool = Field(description="True where nll estimates an upper bound, false where it is exact.")
    terms: Terms | None = Field(description="For elbo. They add up to nll.")
    per_token: list[float] | None = Field(description="Adds up to nll less the length term.")
    delta: Delta | None
    warnings: list[str]


class LikelihoodResult(Reply):
    scores: list[Score]
    seed: int
    revision: str
    warnings: list[str]
