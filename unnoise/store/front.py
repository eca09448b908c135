"""The API's side of the store."""

import hashlib
import json
import secrets
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

from redis.asyncio import BlockingConnectionPool, Redis

from unnoise.errors import (
    Canceled,
    IdempotencyConflict,
    JobNotFound,
    Overloaded,
    Timeout,
    Unavailable,
    UnnoiseError,
    WorkerLost,
    quote,
)
from unnoise.schemas.jobs import Job, Problem, Progress, Usage
from unnoise.settings import Settings
from unnoise.store import keys
from unnoise.store.keys import Queue, milliseconds

BLOCK_SECONDS = 1
CONNECTIONS = 4096
"""Each websocket and synchronous request holds one while it waits. None should queue behind a frozen Redis."""
_SHOWN = "owner kind queue status attempt params done total rows result error created_at started_at finished_at".split()  # noqa: SIM905


@dataclass(frozen=True)
class Submission:
    queue: Queue
    kind: str
    spec: str
    params: dict[str, Any]
    total: int
    is_watched: bool
    """Whether only the request that waits for it can come for its result."""
    idempotency_key: str | None = None
    fingerprint: str = ""


@dataclass(frozen=True)
class StoredJob:
    job: Job
    result: str | None
    """Kept as the worker's JSON: a large result need not be parsed just to be sent on."""

    def json(self) -> str:
        return f'{self.job.model_dump_json(exclude={"result"})[:-1]},"result":{self.result or "null"}}}'


class Event(NamedTuple):
    id: str
    type: str
    body: str


class Listing(NamedTuple):
    queue: Queue
    workers: int
    since: float
    depth: int

    @property
    def ready(self) -> bool:
        return self.workers > 0


class Ended(NamedTuple):
    model: str
    kind: str
    outcome: str


class Retired(Unavailable):
    """The revision that a request was checked against has just been replaced."""


class FrontStore:
    def __init__(self, settings: Settings) -> None:
        def connect(**options: Any) -> Redis:
            options = {**keys.CONNECTION, "max_connections": CONNECTIONS, "timeout": 1, **options}
            return Redis.from_pool(BlockingConnectionPool.from_url(settings.redis, **options))

        self._settings = settings
        self._redis, self._waiters = connect(), connect(socket_timeout=BLOCK_SECONDS + 2)
        self._submit, self._abort, self._sweep, self._models = (
            self._redis.register_script(keys.script(name)) for name in ("submit", "abort", "sweep", "models")
        )

    async def close(self) -> None:
        await self._redis.aclose()
        await self._waiters.aclose()

    async def listings(self) -> list[Listing]:
        return [
            Listing(Queue.parse(queue), workers, float(since), depth)
            for queue, workers, since, depth in await self._models(args=[milliseconds(keys.READY_SECONDS)])
        ]

    async def description(self, queue: Queue) -> str | None:
        reply: Any = await self._redis.hget(keys.model_key(queue), "description")
        return reply

    async def submit(self, job: Submission, owner: str, request_id: str) -> tuple[str, bool]:
        """The job's id, and whether it is new rather than the earlier job with the same idempotency key."""
        settings, key = self._settings, job.idempotency_key
        record = {"format": keys.JOB_FORMAT, "kind": job.kind, "spec": job.spec, "total": job.total}
        record |= {"params": json.dumps(job.params), "request": request_id}
        outcome, job_id = await self._submit(
            args=[
                secrets.token_hex(16),
                str(job.queue),
                owner,
                milliseconds(settings.job_timeout),
                milliseconds(settings.result_ttl),
                settings.max_jobs,
                settings.jobs_a_key,
                milliseconds(keys.WATCH_SECONDS) * job.is_watched,
                f"unnoise:key:{owner}{hashlib.sha256(key.encode()).hexdigest()}" if key else "",
                job.fingerprint,
                *(part for field in record.items() for part in field),  # type: ignore[list-item]
            ]
        )
        if outcome == "conflict":
            raise IdempotencyConflict("this Idempotency-Key was already used with a different request")
        if outcome == "full":
            raise Overloaded(f"the service already has its limit of {settings.max_jobs} unfinished jobs; try again")
        if outcome == "over_share":
            raise Overloaded(f"this API key already has its limit of {settings.jobs_a_key} unfinished jobs; try again")
        if outcome == "out_of_memory":
            raise Overloaded("the job store is nearly out of memory; try again")
        if outcome == "retired":
            raise Retired(f"the model {quote(job.queue.model)} has just changed; try again")
        return job_id, outcome == "created"

    async def get(self, job_id: str, owner: str) -> StoredJob:
        fields: dict[str, Any] = dict(zip(_SHOWN, await self._redis.hmget(keys.job_key(job_id), _SHOWN), strict=True))
        if fields["status"] is None or (fields["owner"] or "") != owner:
            raise self._not_found(job_id)
        job = Job(
            id=job_id,
            **Queue.parse(fields["queue"])._asdict(),
            **{name: fields[name] for name in ("kind", "status", "attempt")},
            **{name: _moment(fields[name]) for name in ("created_at", "started_at", "finished_at")},
            params=json.loads(fields["params"]),
            progress=Progress(done=fields["done"], total=fields["total"]),
            usage=Usage(denoiser_rows=fields["rows"]),
            error=fields["error"] and Problem.model_validate_json(fields["error"]),
        )
        return StoredJob(job, fields["result"])

    async def abort(self, job_id: str, owner: str, reason: UnnoiseError) -> Ended | None:
        """End a job that has not ended. Its worker finds out at its next write."""
        outcome = "canceled" if isinstance(reason, Canceled) else "failed"
        reply = await self._abort(args=[job_id, owner, outcome, _problem(reason)])
        return Ended(Queue.parse(reply[0]).model, reply[1], outcome) if reply else None

    async def follow(self, job_id: str, owner: str, after: str = "0", is_new: bool = False) -> AsyncIterator[Event]:
        """The job's events, past and then live, up to and including `done`."""
        ended = not is_new and await self._has_ended(job_id, owner)
        while True:
            block = None if ended else milliseconds(BLOCK_SECONDS)
            reply: Any = await self._waiters.xread({keys.events_key(job_id): after}, count=64, block=block)
            for after, fields in reply[0][1] if reply else ():
                yield Event(after, fields["type"], fields["body"])
                if fields["type"] == "done":
                    return
            if not reply:
                if ended:
                    return
                ended = await self._has_ended(job_id, owner)

    async def sweep(self, interval: float, watched: Iterable[str]) -> tuple[list[Ended], dict[Queue, int]]:
        """Requeue or end what is overdue. Returns the jobs ended, and how many tasks each queue is short of."""
        settings = self._settings
        reasons = (
            WorkerLost(f"the job lost its worker {settings.max_attempts} times"),
            Timeout(f"the job did not end within the service's limit of {settings.job_timeout:g} s"),
            Unavailable(f"no worker has had this model for {keys.LISTED_SECONDS // 60} minutes"),
            Canceled("the API process at which its request waited has gone"),
        )
        times = map(milliseconds, (interval, keys.GRACE_SECONDS, keys.WATCH_SECONDS))
        limits = *times, settings.max_attempts, milliseconds(keys.LISTED_SECONDS)
        failed, short = await self._sweep(args=[*limits, *map(_problem, reasons), *watched])
        ended = [Ended(Queue.parse(queue).model, *rest) for queue, *rest in failed]
        return ended, {Queue.parse(queue): count for queue, count in short}

    async def _has_ended(self, job_id: str, owner: str) -> bool:
        status, own = await self._redis.hmget(keys.job_key(job_id), ["status", "owner"])
        if status is None or (own or "") != owner:
            raise self._not_found(job_id)
        return status not in ("queued", "running")

    def _not_found(self, job_id: str) -> JobNotFound:
        return JobNotFound(
            f"there is no job {quote(job_id)}; jobs are kept for {self._settings.result_ttl:g} s once ended"
        )


def _problem(error: UnnoiseError) -> str:
    return Problem.of(error).model_dump_json()


def _moment(stamp: str | None) -> datetime | None:
    return None if stamp is None else datetime.fromtimestamp(float(stamp) / 1000, UTC)
