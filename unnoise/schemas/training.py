"""The options of `unnoise train` and `unnoise.train`. Whatever is None is chosen from the data."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from unnoise.schemas.fields import NUMERIC
from unnoise.schemas.requests import Count, Seed

Kind = Literal["sequence", "text", "table", "image", "tokens"]
Positive = Annotated[float, Field(gt=0), NUMERIC]
NotNegative = Annotated[float, Field(ge=0), NUMERIC]
Share = Annotated[float, Field(ge=0, lt=1), NUMERIC]
Texts = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]

ONLY_FOR: dict[str, tuple[Kind, ...]] = {
    **dict.fromkeys(("missing", "drop", "numeric", "categorical", "bins", "decimal"), ("table",)),
    "header": ("table", "sequence"),
    "column": ("sequence",),
    "identity": ("sequence",),
    "length": ("text",),
    "levels": ("image", "tokens"),
    "labels": ("sequence", "table", "image", "tokens"),
}


class TrainOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    kind: Kind | None = None
    valid: Any = None
    test: Any = None
    labels: Any = None
    levels: Annotated[int, Field(ge=2), NUMERIC] | None = None
    length: Annotated[int, Field(ge=2, le=4096), NUMERIC] | None = None
    identity: Annotated[float, Field(ge=0, le=1), NUMERIC] | None = None
    header: bool | None = None
    column: str | None = None
    missing: Texts = []
    drop: Texts = []
    numeric: Texts = []
    categorical: Texts = []
    bins: Annotated[int, Field(ge=2, le=256), NUMERIC] | None = None
    decimal: Literal[".", ","] | None = None

    process: str | None = None
    timesteps: Annotated[int, Field(ge=1, le=100_000), NUMERIC] = 1000
    schedule: str | None = None
    start: Positive | None = None
    stop: Positive | None = None
    band: Count | None = None
    matrix: Any = None
    embeddings: Any = None
    k: Count | None = None

    denoiser: str | None = None
    width: Annotated[int, Field(ge=8, le=8192, multiple_of=4), NUMERIC] | None = None
    depth: Annotated[int, Field(ge=1, le=128), NUMERIC] | None = None
    dropout: Share | None = None
    head: Literal["plain", "logistic"] | None = None

    minutes: Positive | None = None
    updates: Count | None = None
    batch_size: Count | None = None
    learning_rate: Positive | None = None
    weight_decay: NotNegative | None = None
    hybrid: NotNegative | None = None
    damping: NotNegative | None = None
    label_dropout: Share = 0.2
    ema: Share = 0.05
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    seed: Seed = 0
    resume: bool = False
    device: str = "auto"
    credit: str | None = None
    quiet: bool = False
