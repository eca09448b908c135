"""The routes that describe the service: its models, its health and its metrics."""

from collections import Counter
from contextlib import suppress

from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from redis import RedisError

from unnoise import metrics
from unnoise.app.problems import documented
from unnoise.app.service import TheService
from unnoise.errors import Unavailable
from unnoise.schemas.models import ModelInfo, ModelList

router = APIRouter()


@router.get("/", include_in_schema=False)
async def home() -> Response:
    return RedirectResponse("docs")


@router.get("/models", tags=["models"], responses=documented(503))
async def list_models(service: TheService) -> ModelList:
    return ModelList(models=list(await service.catalog.all()))


@router.get("/models/{name}", tags=["models"], responses=documented(404, 422, 503))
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


@router.get("/metrics", tags=["operations"], response_class=Response)
async def scrape(service: TheService) -> Response:
    """Prometheus metrics."""
    depths = _QueueDepths()
    with suppress(RedisError):  # the other metrics matter most when Redis is down
        for entry in await service.store.listings():
            depths.by_model[entry.queue.model] += entry.depth
    live = CollectorRegistry()
    live.register(depths)
    text = await run_in_threadpool(generate_latest, metrics.registry())
    return Response(text + generate_latest(live), media_type=CONTENT_TYPE_LATEST)


class _QueueDepths(Collector):
    def __init__(self) -> None:
        self.by_model: Counter[str] = Counter()

    def collect(self) -> list[GaugeMetricFamily]:
        gauge = GaugeMetricFamily("unnoise_queue_depth", "Jobs that wait for a worker.", labels=["model"])
        for model, depth in self.by_model.items():
            gauge.add_metric([model], depth)
        return [gauge]
