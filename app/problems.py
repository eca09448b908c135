"""Every error, the framework's own included, as an RFC 9457 problem document."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from redis import OutOfMemoryError, RedisError
from starlette.exceptions import HTTPException

from unnoise.errors import InvalidRequest, TooLarge, Unavailable, UnnoiseError
from unnoise.schemas.fields import faults
from unnoise.schemas.jobs import MOST_FAULTS, Problem
from unnoise.schemas.requests import LikelihoodRequest, SampleRequest

MEDIA_TYPE = "application/problem+json"


def respond(problem: Problem | UnnoiseError, headers: Mapping[str, str] | None = None) -> Response:
    problem = Problem.of(problem) if isinstance(problem, UnnoiseError) else problem
    retry = {"Retry-After": "1"} if problem.status in (429, 503) else {}
    return Response(problem.model_dump_json(), problem.status, {**retry, **(headers or {})}, MEDIA_TYPE)


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"description": HTTPStatus(status).phrase, "content": content} for status in statuses}


def guarded(*statuses: int, also: Mapping[int | str, dict[str, Any]] | None = None) -> dict[str, Any]:
    """For the OpenAPI description of a route that needs a key where there are any. `Access` does the guarding."""
    return {
        "responses": {**(also or {}), **documented(401, *statuses)},
        "openapi_extra": {"security": [{"key": []}, {}]},
    }


def install(app: FastAPI) -> None:
    @app.exception_handler(UnnoiseError)
    async def ours(request: Request, error: UnnoiseError) -> Response:
        return respond(error)

    @app.exception_handler(RedisError)
    async def redis_down(request: Request, error: RedisError) -> Response:
        return respond(
            Unavailable(f"the job store {'is full' if isinstance(error, OutOfMemoryError) else 'does not answer'}")
        )

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        return respond(_invalid(request, error))

    @app.exception_handler(HTTPException)
    async def framework(request: Request, error: HTTPException) -> Response:
        if error.status_code == TooLarge.status:
            return respond(TooLarge(error.detail))
        if error.status_code == InvalidRequest.status:
            return respond(InvalidRequest.at("", error.detail))
        if error.status_code == 400:
            return respond(InvalidRequest.at("", "the body cannot be read as JSON"))
        status = HTTPStatus(error.status_code)
        detail = f"{error.detail}; /docs lists the routes"
        return respond(
            Problem(title=status.phrase, status=status, code=status.name.lower(), detail=detail), error.headers
        )

    @app.exception_handler(Exception)
    async def unexpected(request: Request, error: Exception) -> Response:
        return respond(UnnoiseError("the service met an error; its log has the details"))


def _invalid(request: Request, error: RequestValidationError) -> InvalidRequest:
    first = error.errors()[0]
    if first["type"] == "json_invalid":
        return InvalidRequest.at("", f"the body is not JSON: {first['ctx']['error']} at character {first['loc'][-1]}")
    if first["loc"] == ("body",):
        return InvalidRequest.at("", "the body must be a JSON object, sent with Content-Type: application/json")
    schema = SampleRequest if request.url.path.endswith("/sample") else LikelihoodRequest
    return InvalidRequest.of(
        faults(({**each, "loc": each["loc"][1:]} for each in error.errors()[:MOST_FAULTS]), schema.model_fields)
    )
