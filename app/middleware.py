"""What wraps every HTTP request."""

import time
from http import HTTPMethod

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from unnoise import metrics
from unnoise.errors import TooLarge


class Timing:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, status = time.perf_counter(), 500

        async def send_noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            return await self._app(scope, receive, send_noting_status)
        finally:
            route = getattr(scope.get("route"), "path", "other")
            method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
            metrics.REQUEST_SECONDS.labels(route, method, status).observe(time.perf_counter() - began)


class BodyLimit:
    """Starlette's own limit answers in plain text, in place of whatever the application sends."""

    def __init__(self, app: ASGIApp, most: int) -> None:
        self._app, self._most = app, most

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        declared, received = int(Headers(scope=scope).get("content-length", 0)), 0

        async def receive_within_limit() -> Message:
            nonlocal received
            if declared <= self._most:
                message = await receive()
                if (received := received + len(message.get("body", b""))) <= self._most:
                    return message
            raise HTTPException(TooLarge.status, f"the body is over the limit of {self._most:,} bytes")

        return await self._app(scope, receive_within_limit, send)
