"""Resolving a request for likelihoods."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from unnoise.errors import InvalidRequest, blame
from unnoise.schemas.models import Signature
from unnoise.schemas.requests import LikelihoodOptions, Method
from unnoise.specs.common import Spec, each_input, require_mask, resolve_common

DEFAULT_DRAWS = {"elbo": 128, "importance": 8, "ordered": 1}
GIVEN_LENGTH = "this model knows no lengths, so each score is conditional on its input's length"


class Input(BaseModel):
    tokens: list[int]
    warnings: list[str]


class LikelihoodSpec(Spec):
    kind: Literal["likelihood"] = "likelihood"
    inputs: list[Input]
    method: Method
    draws: int
    per_token: bool
    only: list[int] | Literal["changes"] | None
    reference: list[int] | None
    window: int
    """The model's length. A longer input is scored in consecutive windows of it."""

    @property
    def progress_total(self) -> int:
        return sum(-(-len(item.tokens) // self.window) for item in self.inputs)

    def scored_positions(self, tokens: list[int]) -> Sequence[int]:
        if self.only == "changes" and self.reference:
            return tuple(index for index, token in enumerate(tokens) if token != self.reference[index])
        return tuple(self.only) if isinstance(self.only, list) else range(len(tokens))


def resolve_likelihood(options: LikelihoodOptions, model: Signature) -> LikelihoodSpec:
    common = resolve_common(options, model)
    if options.method == "ordered":
        require_mask(model, "/method", "ordered")
        for field in ("draws", "steps"):
            if getattr(options, field) is not None:
                raise InvalidRequest.at(
                    f"/{field}", "does not apply to ordered, which is exact and takes a step a symbol"
                )

    warnings: list[str] = []
    only: list[int] | Literal["changes"] | None = None
    if isinstance(options.only, list):
        with blame("/only"):
            only = sorted({model.codec.position(key) for key in options.only})
    elif options.only:
        if options.reference is None:
            raise InvalidRequest.at("/only", '"changes" needs a reference')
        only = "changes"

    def encode(value: object, warnings: list[str]) -> list[int]:
        tokens = model.codec.encode_scored(value, warnings)
        if isinstance(only, list) and only[-1] >= len(tokens):
            raise InvalidRequest(f"has {len(tokens)} symbols, so it has no position {only[-1]} for `only` to score")
        return tokens

    with blame("/reference"):
        reference = None if options.reference is None else encode(options.reference, warnings)

    def encode_input(value: object) -> Input:
        notes: list[str] = []
        tokens = encode(value, notes)
        if only == "changes" and reference and len(tokens) != len(reference):
            raise InvalidRequest(f'has {len(tokens)} symbols; "changes" needs the reference\'s {len(reference)}')
        return Input(tokens=tokens, warnings=notes)

    return LikelihoodSpec(
        **common,
        inputs=each_input(options.inputs, encode_input),
        method=options.method,
        draws=options.draws or DEFAULT_DRAWS[options.method],
        per_token=options.per_token,
        only=only,
        reference=reference,
        window=model.codec.length,
        warnings=[f"reference: {warning}" for warning in warnings] + [GIVEN_LENGTH] * (model.needs_length and not only),
    )
