"""Every error that unnoise raises on purpose. Each has a stable code and an HTTP status."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any, ClassVar, NamedTuple


class Fault(NamedTuple):
    """What is wrong with one field of a request; `pointer` is a JSON pointer such as `/inputs/0`."""

    pointer: str
    detail: str


class UnnoiseError(Exception):
    code: ClassVar[str] = "internal"
    status: ClassVar[int] = 500
    title: ClassVar[str] = "Internal error"

    def __init__(self, detail: str, errors: Sequence[Fault] = ()) -> None:
        super().__init__(detail)
        self.detail = detail
        self.errors = list(errors)


class InvalidRequest(UnnoiseError, ValueError):
    """An argument, field or input that cannot be used."""

    code, status, title = "invalid_request", 422, "Invalid request"

    @classmethod
    def of(cls, faults: Sequence[Fault]) -> "InvalidRequest":
        pointer, detail = faults[0]
        more = f" (and {len(faults) - 1} more)" if len(faults) > 1 else ""
        return cls(f"{pointer.lstrip('/') or 'request'}: {detail}{more}", faults)

    @classmethod
    def at(cls, pointer: str, detail: str) -> "InvalidRequest":
        return cls.of([Fault(pointer, detail)])


class DataError(InvalidRequest):
    """A data file that cannot be read or written."""


class CheckpointError(UnnoiseError):
    """A model file that cannot be opened."""


class DenoiserError(UnnoiseError):
    """A denoiser whose output is not a distribution over the symbols."""


class Unauthorized(UnnoiseError):
    code, status, title = "unauthorized", 401, "Unauthorized"


class Forbidden(UnnoiseError):
    code, status, title = "forbidden", 403, "Forbidden"


class ModelNotFound(UnnoiseError):
    code, status, title = "model_not_found", 404, "Model not found"


class JobNotFound(UnnoiseError):
    code, status, title = "job_not_found", 404, "Job not found"


class Canceled(UnnoiseError):
    code, status, title = "canceled", 409, "Job canceled"


class IdempotencyConflict(UnnoiseError):
    code, status, title = "idempotency_conflict", 409, "Idempotency conflict"


class RevisionMismatch(UnnoiseError):
    code, status, title = "revision_mismatch", 409, "Revision mismatch"


class TooLarge(UnnoiseError):
    code, status, title = "too_large", 413, "Request too large"


class Overloaded(UnnoiseError):
    code, status, title = "overloaded", 429, "Overloaded"


class Unavailable(UnnoiseError):
    code, status, title = "unavailable", 503, "Unavailable"


class WorkerLost(UnnoiseError):
    code, status, title = "worker_lost", 503, "Worker lost"


class Timeout(UnnoiseError):
    code, status, title = "timeout", 504, "Timeout"


def error_for(code: str) -> type[UnnoiseError]:
    return next((kind for kind in UnnoiseError.__subclasses__() if vars(kind).get("code") == code), UnnoiseError)


def bad_inputs(error: UnnoiseError) -> dict[int, str]:
    """What a refusal says of each input that it names, by index."""
    named = ((pointer.removeprefix("/inputs/"), detail) for pointer, detail in error.errors)
    return {int(index): detail for index, detail in named if index.isdecimal()}


@contextmanager
def blame(pointer: str) -> Iterator[None]:
    """Attribute an `InvalidRequest` raised in the block to the field at `pointer`."""
    try:
        yield
    except InvalidRequest as error:
        raise InvalidRequest.at(pointer, error.detail) from None


def extra(module: str, name: str) -> Any:
    """A module that comes with the extra of that name."""
    try:
        return import_module(module)
    except ImportError:
        raise Unavailable(f"this needs the {name} extra: pip install 'unnoise[{name}]'") from None


def first_line(error: BaseException, limit: int = 200) -> str:
    """What a library said, as it may stand in a one-line message."""
    return str(error).strip().partition("\n")[0][:limit]


def quote(value: object, limit: int = 40) -> str:
    """A user's value as it may stand in a one-line message: escaped and short."""
    text = repr(value)
    return text if len(text) <= limit else f"{text[:limit]}..."


def listing(values: Sequence[object], limit: int = 12) -> str:
    more = f" and {len(values) - limit} more" if len(values) > limit else ""
    return ", ".join(map(quote, values[:limit])) + more
