"""Field types that requests share, and validation errors in this project's form."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, PlainValidator, ValidationError, WithJsonSchema

from unnoise.errors import Fault, InvalidRequest, quote

ModelT = TypeVar("ModelT", bound=BaseModel)


def _not_flag_or_text(value: object) -> object:
    if isinstance(value, bool | str):
        raise ValueError(f"must be a number, not {quote(value)}")
    return value


def _name_or_index(value: Any) -> int | str:
    if isinstance(value, str):
        return value
    if hasattr(value, "__index__") and not isinstance(value, bool):
        return int(value)
    raise ValueError(f"must be a string or an integer, not {quote(value)}")


def listed(value: Any) -> Any:
    """A DataFrame as its rows, a stack of images as its arrays, any other array as a list."""
    if hasattr(value, "columns") and hasattr(value, "notna"):
        return value.astype(object).where(value.notna(), float("nan")).to_dict("records")
    if getattr(value, "ndim", 0) > 2:
        return list(value)
    return value.tolist() if hasattr(value, "tolist") else value


def _any_value(*also: str) -> WithJsonSchema:
    row = {"type": "object", "additionalProperties": {"type": ["string", "number", *also]}}
    return WithJsonSchema(
        {"anyOf": [{"type": "string"}, row, {"type": "array", "items": {"type": ["integer", *also]}}]}
    )


NUMERIC = BeforeValidator(_not_flag_or_text)
ARRAY = BeforeValidator(listed)
Name = Annotated[int | str, PlainValidator(_name_or_index, json_schema_input_type=int | str)]
# Only the model's codec knows what a value may be, so it does the checking.
WholeValue = Annotated[Any, _any_value()]
PartialValue = Annotated[Any, _any_value("null")]


def pointer(*path: object) -> str:
    parts = (str(part).encode(errors="backslashreplace").decode()[:80] for part in path)
    return "".join("/" + part.replace("~", "~0").replace("/", "~1") for part in parts)


def faults(errors: Iterable[Mapping[str, Any]], known: Iterable[str]) -> list[Fault]:
    """Pydantic's errors as faults. `known` lists the fields that the request does have."""
    unknown = f"unknown field; the fields are {', '.join(known)}"
    return [
        Fault(
            pointer(*error["loc"]),
            unknown if error["type"] == "extra_forbidden" else error["msg"].removeprefix("Value error, "),
        )
        for error in errors
    ]


def validate(schema: type[ModelT], fields: object) -> ModelT:
    try:
        return schema.model_validate(fields)
    except ValidationError as error:
        raise InvalidRequest.of(faults(error.errors(), schema.model_fields)) from None
