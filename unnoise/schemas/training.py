"""The options of `unnoise train` and `unnoise.train`. Whatever is None is chosen from the data."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from unnoise.schemas.fields import NUMERIC
from unnoise.schemas.requests import Count, Seed

Positive = Annotated[float, Field(gt=0), NUMERIC]


class TrainOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    valid: Any = None
    test: Any = None
    kind: Literal["sequence"] | None = None
    labels: Any = None
    valid_labels: Any = None

    process: str | None = None
    timesteps: Annotated[int, Field(ge=1, le=100_000), NUMERIC] = 1000
    schedule: str | None = None
    start: Positive | None = None
    stop: Positive | None = None
    band: Count | None = None
    matrix: Any = None
    embeddings: Any = None
    k: Count | None = None

    width: Annotated[int, Field(ge=8, le=8192, multiple_of=4), NUMERIC] | None = None
    depth: Annotated[int, Field(ge=1, le=128), NUMERIC] | None = None
    dropout: Annotated[float, Field(ge=0, lt=1), NUMERIC] | None = None
    head: Literal["plain", "logistic"] = "plain"

    minutes: Positive | None = None
    updates: Count | None = None
    batch_size: Count | None = None
    learning_rate: Positive = 0.004
    hybrid: Annotated[float, Field(ge=0), NUMERIC] | None = None
    seed: Seed = 0
    device: str = "auto"
    credit: str | None = None
    quiet: bool = False
