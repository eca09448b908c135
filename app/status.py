"""The routes that describe the service: its models, its health and its metrics."""

from contextlib import suppress

from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from redis import RedisError

from unnoise import metrics
from unnoise.app.problems import documented, guarded
from unnoise.app.service import TheService
from unnoise.errors import Unavailable
from unnoise.schemas.models import ModelInfo, ModelList

router = APIRouter()


@router.get("/models", tags=["models"], **guarded(503))
async def list_models(service: TheService) -> ModelList:
    return ModelList(models=list(await service.catalog.all()))


@router.get("/models/{name}", tags=["models"], **guarded(404, 422, 503))
async def get_model(name: str, service: TheService) -> ModelInfo:
    """One model, with its schedule and its transition matrices."""
    return await service.catalog.get(name)


@router.get("/health", tags=["operations"])
async def health() -> dict[str, str]:
    """This process is alive."""
    return {"status": "ok"}


@router.get("/ready", tags=["operations"], responses=documented(503))
async def ready(service: TheService) -> dict[str, str]:
    """Redis answers, and some model has a worker."""
    if not any(entry.ready for entry in await service.store.listings()):
        raise Unavailable("no model has a worker")
    return {"status": "ready"}


@router.get("/metrics", tags=["operations"], response_class=PlainTextResponse, **guarded())
async def scrape(service: TheService) -> Response:
    """Prometheus metrics."""
    with suppress(RedisError):  # the other metrics matter most when Redis is down
        await service.dispatcher.observe()
    return Response(await run_in_threadpool(generate_latest, metrics.registry()), media_type=CONTENT_TYPE_LATEST)
