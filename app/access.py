"""Who may come in: API keys, and the origins from which a browser may open a websocket."""

import base64
import hashlib
import hmac

from starlette.datastructures import Headers
from starlette.routing import get_route_path  # type: ignore[attr-defined]
from starlette.types import ASGIApp, Receive, Scope, Send

from unnoise.app import problems
from unnoise.errors import Forbidden, Unauthorized
from unnoise.settings import Settings

OPEN_PATHS = ("/", "/health", "/ready", "/docs", "/openapi.json")
STATIC = "/static/"
SUBPROTOCOL, KEY_SUBPROTOCOL = "unnoise", "bearer."
"""A browser can set no header on a websocket, and a URL ends up in logs. So it offers its key as a subprotocol."""


class Access:
    """Refuses by default, so that a new route is guarded. Leaves the key's digest in the scope as `owner`."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._origins = app, settings.cors_origins
        self._digests = [_digest(key.get_secret_value().encode()) for key in settings.api_keys]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        headers, path, scope["owner"] = Headers(scope=scope), get_route_path(scope), ""
        if scope["type"] == "websocket" and not self._is_welcome(headers):
            refusal = Forbidden("this page's origin may not open a websocket; list it in UNNOISE_CORS_ORIGINS")
            return await problems.respond(refusal)(scope, receive, send)
        if self._digests and not (path in OPEN_PATHS or path.startswith(STATIC)):
            offered = _digest(_key(scope, headers))
            if not sum(hmac.compare_digest(offered, known) for known in self._digests):
                error = Unauthorized("this service needs a valid API key, sent as Authorization: Bearer KEY")
                return await problems.respond(error, {"WWW-Authenticate": "Bearer"})(scope, receive, send)
            scope["owner"] = offered[:32]
        return await self._app(scope, receive, send)

    def _is_welcome(self, headers: Headers) -> bool:
        origin = headers.get("origin")
        if origin is None or origin in self._origins or "*" in self._origins:
            return True
        return origin.partition("://")[2].lower() == headers.get("host", "").lower()


def _key(scope: Scope, headers: Headers) -> bytes:
    scheme, _, key = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return key.strip().encode("latin-1")
    offered = next((each for each in scope.get("subprotocols", ()) if each.startswith(KEY_SUBPROTOCOL)), "")
    try:
        return base64.urlsafe_b64decode(offered.removeprefix(KEY_SUBPROTOCOL) + "==")
    except ValueError:
        return b""


def _digest(key: bytes) -> str:
    """Of one length whatever the key's, so that comparing takes one time."""
    return hashlib.sha256(key).hexdigest()
