"""Prometheus metrics of the API and the worker. No label takes its value from a request."""

import os
from collections.abc import Iterator, Sequence
from itertools import groupby

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    disable_created_metrics,
    multiprocess,
    start_http_server,
)
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from unnoise.errors import InvalidRequest

disable_created_metrics()
_OWN = CollectorRegistry()
_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)
_SIZES = tuple(2**power for power in range(13))


def _histogram(name: str, meaning: str, labels: list[str], buckets: tuple[float, ...] = _SECONDS) -> Histogram:
    return Histogram(f"unnoise_{name}", meaning, labels, buckets=buckets, registry=_OWN)


REQUEST_SECONDS = _histogram("request_seconds", "Time to answer an HTTP request.", ["route", "method", "status"])
QUEUE_WAIT_SECONDS = _histogram("queue_wait_seconds", "Time from submission to the first claim.", ["model", "kind"])
FIRST_FRAME_SECONDS = _histogram("first_frame_seconds", "Time from submission to the first frame.", ["model"])
FORWARD_SECONDS = _histogram("forward_seconds", "Time of one forward pass.", ["model"])
BATCH_ROWS = _histogram("batch_rows", "Rows in one forward pass.", ["model"], _SIZES)
BATCH_JOBS = _histogram("batch_jobs", "Jobs that share one forward pass.", ["model"], _SIZES)
JOBS = Counter(
    "unnoise_jobs", "Jobs ended, counted by the process that ended them.", ["model", "kind", "outcome"], registry=_OWN
)


class _Fleet(Collector):
    """What the API last saw in Redis."""

    redis_answers: bool | None = None
    models: Sequence[tuple[str, int, int]] = ()
    """Name, workers and waiting jobs, for each revision."""

    def collect(self) -> Iterator[GaugeMetricFamily]:
        if self.redis_answers is None:
            return
        yield GaugeMetricFamily("unnoise_redis_up", "Whether Redis answers.", self.redis_answers)
        workers = GaugeMetricFamily("unnoise_workers", "Workers that offer a model.", labels=["model"])
        depth = GaugeMetricFamily("unnoise_queue_depth", "Jobs that wait for a worker.", labels=["model"])
        for name, revisions in groupby(sorted(self.models if self.redis_answers else ()), lambda each: each[0]):
            _, offering, waiting = zip(*revisions, strict=True)
            workers.add_metric([name], sum(offering))
            depth.add_metric([name], sum(waiting))
        yield from (workers, depth)


_OWN.register(FLEET := _Fleet())


def registry() -> CollectorRegistry:
    """This process's metrics, or those of every process that shares PROMETHEUS_MULTIPROC_DIR."""
    if "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
        return _OWN
    merged = CollectorRegistry()
    multiprocess.MultiProcessCollector(merged)
    merged.register(FLEET)
    return merged


def serve(host: str, port: int) -> None:
    """On a port of their own, which asks for no key."""
    try:
        start_http_server(port, host, registry())
    except OSError as error:
        raise InvalidRequest(f"cannot serve metrics on port {port}: {error.strerror}") from None
