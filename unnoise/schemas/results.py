"""What a model answers. Likelihoods are in nats unless named otherwise."""

from typing import Any, Literal

from PIL import Image
from pydantic import BaseModel, ConfigDict, Field

from unnoise.codecs import Value
from unnoise.codecs.pixels import opened
from unnoise.errors import InvalidRequest, extra
from unnoise.schemas.display import MOST_ROWS, html_table


class Reply(BaseModel):
    # JSON has no infinity, and null would read as "not computed".
    model_config = ConfigDict(ser_json_inf_nan="strings")


class Sample(Reply):
    value: Value
    tokens: list[int]

    def _row(self) -> dict[str, Any]:
        return self.value if isinstance(self.value, dict) else {"value": self.value}


class SampleResult(Reply):
    samples: list[Sample]
    seed: int
    revision: str
    warnings: list[str]

    def to_images(self) -> list[Image.Image]:
        """The samples of an image model."""
        images = []
        for sample in self.samples:
            if not isinstance(sample.value, str):
                raise InvalidRequest("these samples are not images")
            with opened(sample.value) as image:
                images.append(image.copy())
        return images

    def to_dataframe(self) -> Any:
        """A row a sample, with a table's own columns. Needs pandas."""
        return extra("pandas", "pandas").DataFrame([sample._row() for sample in self.samples])

    def _repr_html_(self) -> str:
        rows = [sample._row() for sample in self.samples[:MOST_ROWS]]
        return html_table(rows, len(self.samples), [f"seed {self.seed}", *self.warnings])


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
    pieces: list[str] | None = Field(
        None, exclude_if=lambda pieces: pieces is None, description="With `per_token`, how a tokenizer cut the input."
    )

    def _row(self) -> dict[str, Any]:
        row: dict[str, Any] = {"nll": self.nll, "stderr": self.stderr, "bits_per_token": self.bits_per_token}
        if self.delta:
            row |= {"delta": self.delta.nll, "delta_stderr": self.delta.stderr}
        return row | ({"per_token": self.per_token} if self.per_token else {}) | {"warnings": "; ".join(self.warnings)}


class LikelihoodResult(Reply):
    scores: list[Score]
    seed: int
    revision: str
    warnings: list[str]

    def to_dataframe(self) -> Any:
        """A row an input, in order. Needs pandas."""
        return extra("pandas", "pandas").DataFrame([score._row() for score in self.scores])

    def _repr_html_(self) -> str:
        rows = [score._row() for score in self.scores[:MOST_ROWS]]
        rows = [{name: cell for name, cell in row.items() if name != "per_token"} for row in rows]
        return html_table(rows, len(self.scores), [f"seed {self.seed}", *self.warnings])
