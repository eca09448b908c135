"""Requests and websockets that outlast a busy or restarting service."""

import json
import math
import random
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import httpx
from pydantic import TypeAdapter, ValidationError
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.sync.client import connect

from unnoise.errors import InvalidRequest, JobNotFound, Timeout, Unavailable, UnnoiseError, first_line, quote
from unnoise.schemas.events import Event
from unnoise.schemas.jobs import UNKNOWN_JOB, Problem

REQUEST_SECONDS = 60
FIRST_RETRIES = 2
"""A service that has never answered is more likely a wrong address than a restart."""
RETRIED = (429, 502, 503, 504)
_EVENT: TypeAdapter[Event] = TypeAdapter(Event)


class Patience:
    """One call's allowance of time, and of failures in a row."""

    def __init__(self, retries: int, timeout: float | None) -> None:
        self.failures, self._retries, self._timeout = 0, retries, timeout
        self._deadline = time.monotonic() + (math.inf if timeout is None else timeout)

    def left(self) -> float:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise Timeout(f"no result within the client's timeout of {self._timeout:g} s")
        return min(left, REQUEST_SECONDS)

    def wait_or_raise(self, error: UnnoiseError, at_least: float = 0) -> None:
        self.failures += 1
        pause = at_least + min(0.1 * 2**self.failures, 5) * random.SystemRandom().uniform(0.5, 1)
        if self.failures > self._retries or time.monotonic() + pause > self._deadline:
            raise error from None
        time.sleep(pause)


class Connection:
    def __init__(self, url: str, api_key: str | None) -> None:
        if api_key and not (api_key.isascii() and api_key.isprintable()):
            raise InvalidRequest("an API key has only printable ASCII characters")
        self._headers, self._has_answered = {"Authorization": f"Bearer {api_key.strip()}"} if api_key else {}, False
        try:
            self._http = httpx.Client(base_url=url if "://" in url else f"http://{url}", headers=self._headers)
        except httpx.InvalidURL as error:
            raise InvalidRequest(f"{quote(url)} is not a URL: {error}") from None
        self.url = str(self._http.base_url.copy_with(userinfo=b"")).rstrip("/")

    def close(self) -> None:
        self._http.close()

    def request(self, patience: Patience, method: str, path: str, body: Any = None, **headers: str) -> bytes:
        """Only for requests that are safe to repeat."""
        content = None if body is None else json.dumps(body)
        headers = {"Content-Type": "application/json"} | {key.replace("_", "-"): text for key, text in headers.items()}
        while True:
            try:
                reply = self._http.request(method, path, content=content, headers=headers, timeout=patience.left())
            except httpx.TransportError as cause:
                error = Unavailable(f"{self.url} does not answer: {first_line(cause) or type(cause).__name__}")
                if not self._has_answered and patience.failures >= FIRST_RETRIES:
                    raise error from None
                patience.wait_or_raise(error)
                continue
            self._has_answered = True
            if reply.is_success:
                return reply.content
            if reply.status_code not in RETRIED:
                raise self._error(reply.status_code, reply.content)
            asked = reply.headers.get("Retry-After", "")
            patience.wait_or_raise(
                self._error(reply.status_code, reply.content), int(asked) if asked.isdecimal() else 0
            )

    def events(self, patience: Patience, job_id: str) -> Iterator[Event]:
        """Each of a job's events once, up to `done`, over as many sockets as that takes."""
        after = "0"
        while True:
            address = f"ws{self.url.removeprefix('http')}/jobs/{job_id}/ws?after={after}"
            try:
                with connect(
                    address, additional_headers=self._headers, max_size=None, open_timeout=patience.left()
                ) as ws:
                    while True:
                        try:
                            event = _EVENT.validate_json(ws.recv(patience.left()))
                        except TimeoutError:  # the socket's own pings find out if the service is dead
                            continue
                        after, patience.failures = event.id, 0
                        yield event
                        if event.type == "done":
                            return
            except (OSError, WebSocketException) as cause:
                if isinstance(cause, ConnectionClosed) and cause.rcvd and cause.rcvd.code == UNKNOWN_JOB:
                    raise JobNotFound(f"the service has no job {job_id}") from None
                if isinstance(cause, InvalidStatus) and cause.response.status_code not in RETRIED:
                    raise self._error(cause.response.status_code, bytes(cause.response.body or b"")) from None
                patience.wait_or_raise(Unavailable(f"the stream from {self.url} broke: {first_line(cause)}"))

    def _error(self, status: int, content: bytes) -> UnnoiseError:
        with suppress(ValidationError):
            return Problem.model_validate_json(content).as_error()
        return Unavailable(f"{self.url} answered {status}, and not as unnoise does")
