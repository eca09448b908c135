"""Jobs and problem documents."""

from datetime import datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, Field

from unnoise.errors import Fault, UnnoiseError, error_for
from unnoise.schemas.results import LikelihoodResult, SampleResult

Status = Literal["queued", "running", "succeeded", "failed", "canceled"]
MOST_FAULTS = 100
UNKNOWN_JOB, BAD_CURSOR = 4404, 4422
"""Codes with which a websocket closes."""


class FieldProblem(BaseModel):
    pointer: str = Field(description="A JSON pointer into the request, such as /inputs/0.")
    detail: str


class Problem(BaseModel):
    """An error, as RFC 9457 has it."""

    title: str
    status: int
    code: str
    detail: str
    errors: list[FieldProblem] = Field(default_factory=list)

    @classmethod
    def of(cls, error: UnnoiseError) -> Self:
        errors = [FieldProblem(pointer=pointer, detail=detail) for pointer, detail in error.errors[:MOST_FAULTS]]
        return cls(title=error.title, status=error.status, code=error.code, detail=error.detail, errors=errors)

    def as_error(self) -> UnnoiseError:
        return error_for(self.code)(self.detail, [Fault(each.pointer, each.detail) for each in self.errors])


class Progress(BaseModel):
    done: int
    total: int = Field(description="Steps times samples, or inputs (windows, for long text).")


class Usage(BaseModel):
    denoiser_rows: int


class Job(BaseModel):
    id: str
    kind: Literal["sample", "likelihood"]
    model: str
    revision: str
    status: Status
    attempt: int = Field(description="0 until a worker claims the job.")
    params: dict[str, Any] = Field(description="The resolved options, without the inputs.")
    progress: Progress
    usage: Usage
    result: SampleResult | LikelihoodResult | None = None
    error: Problem | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
