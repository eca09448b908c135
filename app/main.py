"""The application, and the server that runs it."""

import asyncio
import ipaddress
import logging
import os
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import uvicorn
from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware

import unnoise
from unnoise import metrics
from unnoise.app import jobs, pages, problems, status, stream
from unnoise.app.access import Access
from unnoise.app.admission import limits_of
from unnoise.app.catalog import Catalog
from unnoise.app.dispatch import Dispatcher
from unnoise.app.middleware import BodyLimits, Observed
from unnoise.app.service import Service
from unnoise.errors import InvalidRequest
from unnoise.settings import Settings
from unnoise.store.front import FrontStore

DESCRIPTION = """Samples and likelihoods from discrete denoising diffusion models.

The websocket `/jobs/{id}/ws` replays a job's `frame`, `progress`, `restarted` and `done` events from the start
(or from `?after=<event id>`), follows them live, and closes with 1000."""


def create_app(settings: Settings) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        store = FrontStore(settings)
        dispatcher = Dispatcher(store, settings.redis)
        app.state.service = Service(settings, store, Catalog(store, limits_of(settings)), dispatcher)
        sweeper = asyncio.create_task(dispatcher.sweep_forever())
        yield
        sweeper.cancel()
        dispatcher.close()
        await store.close()

    app = FastAPI(
        title="unnoise",
        version=unnoise.__version__,
        description=DESCRIPTION,
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    problems.install(app)
    app.add_middleware(BodyLimits, most_bytes=settings.max_body_bytes, most_nesting=settings.max_nesting)
    app.add_middleware(Access, settings=settings)
    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization", "Idempotency-Key", "Prefer", "X-Request-ID"],
            expose_headers=["Location", "Retry-After", "X-Request-ID"],
        )
    app.add_middleware(Observed)
    for routes in (jobs, stream, status, pages):
        app.include_router(routes.router)
    pages.mount(app)
    app.openapi()["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    return app


def listen(settings: Settings) -> tuple[socket.socket, str]:
    """The bound socket and its URL. Binding first makes a busy port a plain error, before anything else starts."""
    host, is_v6 = settings.host, ":" in settings.host
    try:
        listener = socket.create_server((host, settings.port), family=socket.AF_INET6 if is_v6 else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
        raise InvalidRequest(
            f"cannot listen on {host}:{settings.port}: {cause}; choose another with --port or --host"
        ) from None
    # Accepted sockets inherit this. Without it a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if not (settings.api_keys or ipaddress.ip_address(listener.getsockname()[0]).is_loopback):
        logging.getLogger(__name__).warning("anyone who can reach %s may use the service; set UNNOISE_API_KEYS", host)
    shown = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return listener, f"http://{f'[{shown}]' if is_v6 else shown}:{listener.getsockname()[1]}"


def make_server(settings: Settings) -> uvicorn.Server:
    if settings.metrics_port:
        metrics.serve(settings.host, settings.metrics_port)
    if sys.platform != "win32":  # each waiting client takes two descriptors, and the usual allowance is 1,024
        import resource

        allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, min(most, 16_384) if most > 0 else 16_384), most))
    config = uvicorn.Config(
        create_app(settings),
        log_config=None,
        access_log=False,
        ws_max_size=4096,  # clients have nothing to say on a websocket
        ws_per_message_deflate=False,  # it would cost the event loop more than it saves the network
        timeout_graceful_shutdown=3,
    )
    return uvicorn.Server(config)
