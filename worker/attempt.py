"""One attempt at one job. It runs on a Celery thread, and does the I/O and JSON that the engine must not."""

import json
import logging
import time
from collections.abc import Callable

from pydantic import TypeAdapter
from redis import RedisError

from unnoise import metrics
from unnoise.errors import Unavailable, UnnoiseError
from unnoise.model.loaded import Model
from unnoise.model.work import Work
from unnoise.schemas.jobs import Problem
from unnoise.specs import AnySpec
from unnoise.store.back import Action, BackStore, Claim
from unnoise.store.keys import JOB_FORMAT, milliseconds
from unnoise.worker.engine import Engine, Ticket

log = logging.getLogger(__name__)

REPORT_SECONDS = 0.25
"""The gap between writes, and so the longest that a canceled job keeps its rows."""
REPORTS_A_SECOND = 64
"""Of all jobs together. Each takes the GIL from the engine, so in a crowd the gap is longer."""
_SPEC: TypeAdapter[AnySpec] = TypeAdapter(AnySpec)


class Attempt:
    def __init__(self, store: BackStore, claim: Claim, model: Model, lease_seconds: float) -> None:
        self._store, self._claim, self._model, self._lease = store, claim, model, lease_seconds
        self._submitted_at = time.monotonic() - claim.waited
        self._events: list[tuple[str, str]] = []
        self._events_written = self._done = self._rows = self._percent = 0
        self._kind, self._framed = "unknown", False

    def run(self, engine: Engine, must_leave: Callable[[], bool]) -> None:
        """Returns once the job has ended, been handed back, or passed to someone else."""
        self._must_leave = must_leave
        try:
            self._attend(engine)
        except UnnoiseError as error:
            log.warning("the job failed: %s", type(error).__name__)
            self._end("failed", Problem.of(error).model_dump_json())
        except Exception as error:
            log.exception("the job failed")
            hidden = UnnoiseError(f"the worker met a {type(error).__name__}; its log has the details")
            self._end("failed", Problem.of(hidden).model_dump_json())

    def _attend(self, engine: Engine) -> None:
        if self._claim.format > JOB_FORMAT:
            raise Unavailable(
                f"the job has format {self._claim.format}, newer than its worker's; upgrade workers first"
            )
        spec = _SPEC.validate_json(self._claim.spec)
        self._kind = spec.kind
        if self._claim.attempt == 1:
            metrics.QUEUE_WAIT_SECONDS.labels(self._model.name, spec.kind).observe(self._claim.waited)
        work, total = Work(self._model, spec), spec.progress_total
        ticket, steps_seen = engine.submit(self._model.name, work.forward, work.run), engine.steps
        try:
            while True:
                ticket.changed.wait(min(max(REPORT_SECONDS, engine.jobs / REPORTS_A_SECOND), self._lease / 4))
                ticket.changed.clear()
                ended = ticket.ended  # read first: whatever the run made before it ended is then collected
                self._collect(work, ticket, total)
                if ticket.error:
                    raise ticket.error
                if ended:
                    return self._end("succeeded", work.result().model_dump_json())
                if self._must_leave():
                    self._write("release")
                    return None
                # A stuck engine must lose its leases, so that its jobs run elsewhere.
                action: Action = "renew" if engine.steps > steps_seen else "none"
                steps_seen = engine.steps
                if not self._write(action, milliseconds(self._lease)):
                    return None
        finally:
            ticket.dropped = True

    def _collect(self, work: Work, ticket: Ticket, total: int) -> None:
        self._events += [("frame", frame.model_dump_json()) for frame in work.take_frames()]
        self._done, self._rows = ticket.progress, work.run.rows_used
        if (percent := 100 * self._done // total) > self._percent:
            self._percent = percent
            self._events.append(("progress", json.dumps({"type": "progress", "done": self._done, "total": total})))

    def _end(self, outcome: Action, body: str) -> None:
        if self._write(outcome, body):
            metrics.JOBS.labels(self._model.name, self._kind, outcome).inc()
            fields = {"model": self._model.name, "kind": self._kind, "attempt": self._claim.attempt, "rows": self._rows}
            log.info("job %s", outcome, extra={"fields": fields})

    def _write(self, action: Action, argument: str | int = "") -> bool:
        """Tries until Redis is back, as the fence makes a late write safe. False once the job is not this attempt's."""
        while True:
            try:
                held = self._store.report(
                    self._claim,
                    action,
                    argument,
                    done=self._done,
                    rows=self._rows,
                    events=self._events,
                    first_event=self._events_written,
                )
                break
            except RedisError as error:
                if self._must_leave():
                    log.warning("the job is left to its lease: %s", error)
                    return False
                time.sleep(REPORT_SECONDS)
        if held and not self._framed and any(kind == "frame" for kind, _ in self._events):
            self._framed = True
            metrics.FIRST_FRAME_SECONDS.labels(self._model.name).observe(time.monotonic() - self._submitted_at)
        self._events_written += len(self._events)
        self._events = []
        return held
