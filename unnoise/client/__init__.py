"""A service from Python, with the results that `unnoise.load` gives, and no torch."""

import os
import secrets
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, suppress
from typing import Any, Self, TypeVar, Unpack
from urllib.parse import quote

from pydantic import BaseModel, ValidationError

from unnoise.client.connection import Connection, Patience
from unnoise.client.fields import LikelihoodFields, SampleFields
from unnoise.client.parts import Part, split
from unnoise.errors import (
    Fault,
    InvalidRequest,
    JobNotFound,
    RevisionMismatch,
    Unavailable,
    UnnoiseError,
    WorkerLost,
    bad_inputs,
)
from unnoise.schemas.events import Event
from unnoise.schemas.fields import validate
from unnoise.schemas.jobs import Job
from unnoise.schemas.models import ModelInfo, ModelList, ModelSummary
from unnoise.schemas.requests import LikelihoodOptions, SampleOptions
from unnoise.schemas.results import Frame, LikelihoodResult, SampleResult

Reply = TypeVar("Reply", bound=BaseModel)
CANCEL_SECONDS = 2


class Client:
    """`api_key` defaults to UNNOISE_API_KEY. `timeout` is in seconds, for a whole call.

    A call gives up after `retries` failures in a row. One that is interrupted or runs out of time cancels its job.
    """

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        api_key: str | None = None,
        *,
        timeout: float | None = None,
        retries: int = 12,
    ) -> None:
        self._connection = Connection(url, api_key or os.environ.get("UNNOISE_API_KEY"))
        self._timeout, self._retries = timeout, retries

    def __repr__(self) -> str:
        return f"<unnoise client of {self._connection.url}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def models(self) -> list[ModelSummary]:
        return self._ask(ModelList, self._patience(), "GET", "models").models

    def info(self, model: str) -> ModelInfo:
        return self._info(model, self._patience())

    def sample(
        self, model: str, n: int = 1, *, on_frame: Callable[[Frame], None] | None = None, **fields: Unpack[SampleFields]
    ) -> SampleResult:
        """As `Model.sample`. What is too large for one request goes in several, on one revision."""
        return self._complete(model, validate(SampleOptions, {"n": n, **fields}), on_frame)  # type: ignore[return-value]

    def likelihood(self, model: str, inputs: Sequence[Any], **fields: Unpack[LikelihoodFields]) -> LikelihoodResult:
        """As `Model.likelihood`, and split likewise."""
        return self._complete(model, validate(LikelihoodOptions, {"inputs": inputs, **fields}))  # type: ignore[return-value]

    def stream(self, model: str, n: int = 1, **fields: Unpack[SampleFields]) -> Iterator[Event]:
        """The events of one sampling job, the last of which is `done`. Leaving the loop early cancels the job."""
        patience = self._patience()
        first, *others = split(validate(SampleOptions, {"n": n, **fields}), self._info(model, patience))
        if others:
            raise InvalidRequest(f"a stream is one job, which here takes {first.items:,} samples; use sample for more")
        return self._events("sample", first.body, patience)

    def job(self, id: str) -> Job:
        return self._ask(Job, self._patience(), "GET", f"jobs/{quote(id, '')}")

    def cancel(self, id: str) -> Job:
        return self._ask(Job, self._patience(), "POST", f"jobs/{quote(id, '')}/cancel")

    def _complete(
        self,
        model: str,
        options: SampleOptions | LikelihoodOptions,
        on_frame: Callable[[Frame], None] | None = None,
        on_progress: Callable[[float], None] = lambda share: None,
    ) -> SampleResult | LikelihoodResult:
        patience, kind = self._patience(), "sample" if isinstance(options, SampleOptions) else "likelihood"
        if isinstance(options, SampleOptions) and not on_frame:
            options = options.model_copy(update={"frames": 0})
        parts, results, done = split(options, self._info(model, patience)), list[Any](), 0
        total = sum(part.items for part in parts)

        def hear(event: Event) -> None:
            if event.type == "frame" and on_frame:
                on_frame(Frame(t=event.t, direction=event.direction, samples=event.samples))
            elif event.type == "progress":
                on_progress((done + parts[len(results)].items * event.done / event.total) / total)

        for part in parts:
            try:
                results.append(self._result(kind, part, patience, hear))
            except RevisionMismatch:
                if results or options.revision:
                    raise
                return self._complete(model, options, on_frame, on_progress)  # it changed before any work was done
            done += part.items
        field = "samples" if kind == "sample" else "scores"
        whole = {field: [item for result in results for item in getattr(result, field)]}
        whole["warnings"] = list(dict.fromkeys(warning for result in results for warning in result.warnings))
        return results[0].model_copy(update=whole)

    def _result(self, kind: str, part: Part, patience: Patience, hear: Callable[[Event], None]) -> Any:
        resubmitted = False
        while True:
            try:
                with closing(self._events(kind, part.body, patience)) as events:
                    for event in events:
                        hear(event)
                assert event.type == "done"
                if not event.job.error:
                    return event.job.result
                if not isinstance(error := event.job.error.as_error(), WorkerLost) or resubmitted:
                    raise error
            except JobNotFound:  # as when `serve`, whose Redis keeps nothing, was restarted
                if resubmitted:
                    raise
            except InvalidRequest as error:
                raise _renumbered(error, part.first_input) from None
            resubmitted = True

    def _events(self, kind: str, body: dict[str, Any], patience: Patience) -> Generator[Event, None, None]:
        headers = {"Prefer": "respond-async", "Idempotency_Key": secrets.token_hex(16)}
        job, has_ended = self._ask(Job, patience, "POST", kind, body, **headers), False
        try:
            for event in self._connection.events(patience, job.id):
                has_ended = event.type == "done"
                yield event
        finally:
            if not has_ended:
                with suppress(UnnoiseError, RuntimeError):  # the latter, if the client is closed
                    self._ask(Job, Patience(0, CANCEL_SECONDS), "POST", f"jobs/{job.id}/cancel")

    def _info(self, model: str, patience: Patience) -> ModelInfo:
        return self._ask(ModelInfo, patience, "GET", f"models/{quote(model, '')}")

    def _ask(
        self, schema: type[Reply], patience: Patience, method: str, path: str, body: Any = None, **headers: str
    ) -> Reply:
        try:
            return schema.model_validate_json(self._connection.request(patience, method, path, body, **headers))
        except ValidationError:
            raise Unavailable(f"{self._connection.url} answers, but not as this release of unnoise does") from None

    def _patience(self) -> Patience:
        return Patience(self._retries, self._timeout)


def _renumbered(error: InvalidRequest, first: int) -> InvalidRequest:
    """With inputs counted from the start of the call, not of the part."""
    faults = [Fault(f"/inputs/{first + index}", detail) for index, detail in bad_inputs(error).items()]
    return InvalidRequest.of(faults) if faults else error
