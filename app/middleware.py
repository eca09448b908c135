"""What wraps every HTTP request."""

import logging
import re
import secrets
import time
from http import HTTPMethod

import numpy as np
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from unnoise import logs, metrics
from unnoise.errors import InvalidRequest, TooLarge

log = logging.getLogger("unnoise.app.requests")

_REQUEST_ID = re.compile(r"[A-Za-z0-9._-]{1,64}")
_UNLOGGED = ("/health", "/ready", "/metrics")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_DEPTH_CHANGE = np.zeros(256, np.int8)
_DEPTH_CHANGE[list(b"[{]}")] = 1, 1, -1, -1


class Observed:
    """Gives each request an id, a line in the log and a time in the metrics. None has the path as it was typed."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, status, given = time.perf_counter(), 500, Headers(scope=scope).get("x-request-id", "")
        request_id = given if _REQUEST_ID.fullmatch(given) else secrets.token_hex(8)
        logs.ids.set({"request_id": request_id})

        async def send_noting_status(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", request_id.encode())]
            await send(message)

        try:
            return await self._app(scope, receive, send_noting_status)
        finally:
            route, seconds = getattr(scope.get("route"), "path", "other"), time.perf_counter() - began
            method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
            metrics.REQUEST_SECONDS.labels(route, method, status).observe(seconds)
            if route not in _UNLOGGED and (method == "POST" or status >= 400):
                log.info("%s %s", method, route, extra={"fields": {"status": status, "seconds": round(seconds, 4)}})


class BodyLimits:
    """Checked before the body is parsed. Starlette's own limit would answer in plain text."""

    def __init__(self, app: ASGIApp, most_bytes: int, most_nesting: int) -> None:
        self._app, self._most_bytes, self._most_nesting = app, most_bytes, most_nesting

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        declared, body = int(Headers(scope=scope).get("content-length", 0)), bytearray()

        async def receive_within_limits() -> Message:
            if declared <= self._most_bytes:
                message = await receive()
                body.extend(message.get("body", b""))
            if max(declared, len(body)) > self._most_bytes:
                raise HTTPException(TooLarge.status, f"the body is over the limit of {self._most_bytes:,} bytes")
            if body and not message.get("more_body"):
                self._check_structure(bytes(body))
                body.clear()
            return message

        return await self._app(scope, receive_within_limits, send)

    def _check_structure(self, body: bytes) -> None:
        marks = body.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_STRUCTURE)
        if len(marks) <= 2 * self._most_nesting and marks.count(b"[") + marks.count(b"{") <= self._most_nesting:
            return
        codes = np.frombuffer(marks, np.uint8)
        changes = _DEPTH_CHANGE[codes] * ~np.logical_xor.accumulate(codes == ord('"'))
        if changes.cumsum(dtype=np.int32).max() > self._most_nesting:
            raise HTTPException(InvalidRequest.status, f"the body nests deeper than the limit of {self._most_nesting}")
        # Parsed, an empty list takes twenty times its bytes.
        if np.count_nonzero(changes > 0) > (most := self._most_bytes // 64 + 64):
            raise HTTPException(TooLarge.status, f"the body has over the limit of {most:,} lists and objects")
