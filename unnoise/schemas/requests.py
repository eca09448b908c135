"""What can be asked of a model. Checks that need the model are in `unnoise.specs`."""

from itertools import islice
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from unnoise.schemas.fields import ARRAY, NUMERIC, Name, PartialValue, WholeValue

MOST_FIELDS = 100
Order = Literal["chain", "left_to_right", "confidence"]
Method = Literal["elbo", "importance", "ordered"]
Count = Annotated[int, Field(ge=1), NUMERIC]
Names = Annotated[list[Name], Field(fail_fast=True)]
Seed = Annotated[int, Field(ge=0, lt=2**32), NUMERIC]


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _few_fields(cls, fields: Any) -> Any:
        """Each unknown field would be an error of its own."""
        if isinstance(fields, dict) and len(fields) > MOST_FIELDS:
            return dict(islice(fields.items(), MOST_FIELDS))
        return fields

    seed: Seed | None = Field(None, description="Fixes the noise. Drawn and echoed when absent.")
    steps: Count | None = Field(None, description="Reverse steps, evenly skipping. Default: the model's T.")
    label: Name | None = Field(None, description="The class, for a model trained with labels.")
    revision: str | None = Field(None, description="Refuse unless the model is at this revision.")


class SampleOptions(Options):
    n: Count = Field(1, description="How many samples. Sample i depends on the seed and i alone.")
    offset: Annotated[int, Field(ge=0, lt=2**48), NUMERIC] = Field(
        0, description="The i of the first sample, to go on where a request with the same seed stopped."
    )
    temperature: Annotated[float, Field(gt=0, le=100), NUMERIC] = Field(
        1.0, description="Divides the denoiser's logits. Below 1 is more typical, above 1 more varied."
    )
    top_p: Annotated[float, Field(gt=0, le=1), NUMERIC] = Field(
        1.0, description="Keep the likeliest symbols that hold this share of the denoiser's prediction."
    )
    length: Count | None = Field(None, description="Fixes the length of a string.")
    given: PartialValue | None = Field(
        None, description="A partial value to complete. Holes fix the length; without holes it is a prefix."
    )
    hole: str = Field("_", min_length=1, max_length=1, description="The character that marks a hole.")
    inputs: Annotated[list[PartialValue], Field(min_length=1), ARRAY] | None = Field(
        None, description="Many partial values in place of `given`: n completions of each, in input order."
    )
    allow: Annotated[dict[Name, Names], Field(fail_fast=True)] | None = Field(
        None, description="Limits single positions to these symbols."
    )
    forbid: Names | None = Field(None, description="Bans these symbols wherever one is drawn.")
    guidance: Annotated[float, Field(ge=0, le=100), NUMERIC] = Field(
        1.0, description="Classifier-free guidance towards `label`. 1 is none."
    )
    start: WholeValue | None = Field(None, description="Corrupt this value, then denoise it: variations of an input.")
    strength: Annotated[float, Field(ge=0, le=1), NUMERIC] | None = Field(
        None, description="Corrupt `start` to t = strength * T. Default: 0.5."
    )
    order: Order = Field("chain", description="`chain` is the true reverse chain. The others need `absorbing`.")
    frames: Annotated[int, Field(ge=0), NUMERIC] | None = Field(
        None, description="How many x_t frames to publish, both ends included. Default: 32 if asynchronous, else 0."
    )


class LikelihoodOptions(Options):
    inputs: Annotated[list[WholeValue], Field(min_length=1), ARRAY] = Field(description="The values to score.")
    method: Method = Field(
        "elbo",
        description="`elbo`: the variational bound. `importance`: a bound that tightens as draws grow. "
        "`ordered`: the exact likelihood of the left_to_right sampler.",
    )
    draws: Count | None = Field(None, description="Noisy copies an input for elbo (128), paths for importance (8).")
    per_token: bool = Field(False, strict=True, description="Also return each position's share.")
    only: Literal["changes"] | Annotated[Names, Field(min_length=1), ARRAY] | None = Field(
        None, description="Score just these positions, given the rest; or `changes` from the reference."
    )
    reference: WholeValue | None = Field(None, description="A value to compare each input with, under the same noise.")

    @field_validator("only", mode="wrap")
    @classmethod
    def _one_message(cls, value: Any, check: ValidatorFunctionWrapHandler) -> Any:
        try:
            return check(value)
        except ValidationError:
            raise ValueError('must be "changes" or a list of at least one position') from None


class SampleRequest(SampleOptions):
    model: str = Field(description="A name from GET /models.")


class LikelihoodRequest(LikelihoodOptions):
    model: str = Field(description="A name from GET /models.")
