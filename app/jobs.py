"""The routes that make, show and cancel jobs."""

import asyncio
import re
from typing import Annotated, Any

from fastapi import APIRouter, Body, Header, Request, Response
from fastapi.concurrency import run_in_threadpool

from unnoise.app import examples, problems
from unnoise.app.admission import admit
from unnoise.app.service import Service, TheService, unless_client_leaves
from unnoise.errors import Canceled, Timeout
from unnoise.schemas.jobs import Job
from unnoise.schemas.requests import LikelihoodRequest, SampleRequest
from unnoise.store.front import Retired, StoredJob

router = APIRouter(tags=["jobs"])

Prefer = Annotated[str | None, Header(description="`respond-async` answers 202 at once, with the job's Location.")]
Key = Annotated[str | None, Header(max_length=256, description="A retry with the same key returns the first job.")]

INLINE_BYTES = 2048
"""A larger request is encoded off the event loop."""
CLIENT_CLOSED = 499
_SUBMITS: dict[str, Any] = {"response_model": Job} | problems.guarded(
    404, 409, 413, 422, 429, 500, 503, 504, also={202: {"model": Job, "description": "Accepted"}}
)
_SHOWS: dict[str, Any] = {"response_model": Job} | problems.guarded(404, 422, 503)


@router.post("/sample", **_SUBMITS)
async def sample(
    body: Annotated[SampleRequest, Body(openapi_examples=examples.SAMPLE)],
    request: Request,
    service: TheService,
    prefer: Prefer = None,
    idempotency_key: Key = None,
) -> Response:
    """Draw samples from a model. To watch them form, ask asynchronously and open `/jobs/{id}/ws`."""
    return await _submit(body, request, service, prefer, idempotency_key)


@router.post("/likelihood", **_SUBMITS)
async def likelihood(
    body: Annotated[LikelihoodRequest, Body(openapi_examples=examples.LIKELIHOOD)],
    request: Request,
    service: TheService,
    prefer: Prefer = None,
    idempotency_key: Key = None,
) -> Response:
    """Score inputs: a negative log-likelihood in nats for each, with its standard error. Lower is likelier."""
    return await _submit(body, request, service, prefer, idempotency_key)


@router.get("/jobs/{id}", **_SHOWS)
async def get_job(id: str, request: Request, service: TheService) -> Response:
    """A job as it stands, with its result once it has succeeded."""
    return _show(await service.store.get(id, request["owner"]))


@router.post("/jobs/{id}/cancel", **_SHOWS)
async def cancel_job(id: str, request: Request, service: TheService) -> Response:
    """Stop a job. One that has already ended stays as it is."""
    await service.dispatcher.abort(id, request["owner"], Canceled("the job was canceled"))
    return _show(await service.store.get(id, request["owner"]))


async def _submit(
    body: SampleRequest | LikelihoodRequest, request: Request, service: Service, prefer: str | None, key: str | None
) -> Response:
    asynchronous, owner = "respond-async" in re.split(r"[\s,;]+", (prefer or "").lower()), request["owner"]
    is_bulky = len(await request.body()) > INLINE_BYTES

    async def queue() -> str:
        arguments = body, await service.catalog.get(body.model), asynchronous, key
        submission = await run_in_threadpool(admit, *arguments) if is_bulky else admit(*arguments)
        return await service.dispatcher.submit(submission, owner)

    try:
        job_id = await queue()
    except Retired:
        job_id = await queue()
    location = {"Location": f"{request.scope.get('root_path', '')}/jobs/{job_id}"}
    if asynchronous:
        return _show(await service.store.get(job_id, owner), 202, {**location, "Preference-Applied": "respond-async"})

    # Without a key nobody can come back for the job, so it must not outlive the request.
    service.dispatcher.watched.add(job_id)
    try:
        async with asyncio.timeout(service.settings.sync_timeout):
            stayed = await unless_client_leaves(request, _until_done(service, job_id, owner))
    except TimeoutError:
        error = Timeout(
            f"no result within {service.settings.sync_timeout:g} s; send long jobs with Prefer: respond-async"
        )
        if not key:
            await service.dispatcher.abort(job_id, owner, error)
        return problems.respond(error, location)
    finally:
        service.dispatcher.watched.discard(job_id)
    if not stayed:
        if not key:
            await service.dispatcher.abort(job_id, owner, Canceled("the client hung up"))
        return Response(status_code=CLIENT_CLOSED)
    stored = await service.store.get(job_id, owner)
    return problems.respond(stored.job.error, location) if stored.job.error else _show(stored)


async def _until_done(service: Service, job_id: str, owner: str) -> None:
    async for _ in service.store.follow(job_id, owner, is_new=True):
        pass


def _show(stored: StoredJob, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(stored.json(), status, headers, "application/json")
