"""The worker process: its models, its engine thread, its heartbeat, and the Celery consumer."""

import logging
import math
import threading
import time
import warnings
from collections.abc import Sequence
from typing import Any

import torch
from celery import signals
from prometheus_client import start_http_server
from redis import RedisError

from unnoise import bundled, metrics
from unnoise.codecs import WHOLE
from unnoise.errors import CheckpointError, InvalidRequest, ModelNotFound
from unnoise.model.devices import resolve_device
from unnoise.model.forward import Forward
from unnoise.model.loaded import Model, load
from unnoise.settings import Settings
from unnoise.store.back import BackStore
from unnoise.store.broker import TASK, make_celery
from unnoise.store.keys import HEARTBEAT_SECONDS, Queue
from unnoise.worker.attempt import Attempt
from unnoise.worker.engine import Engine

log = logging.getLogger(__name__)


def load_models(settings: Settings) -> list[Model]:
    """A checkpoint that does not open is reported, and the others are served."""
    device = str(resolve_device(settings.device))
    models = []
    for path in bundled.checkpoints(settings.models).values():
        try:
            models.append(load(path, device, allow_denoisers=settings.allow_denoisers))
        except (CheckpointError, ModelNotFound) as error:
            log.error("not serving %s", error.detail)
    if not models:
        raise ModelNotFound(f"{settings.models}: none of its checkpoints can be served")
    return models


class Worker:
    def __init__(self, models: Sequence[Model], settings: Settings) -> None:
        self._settings = settings
        self._models = {Queue(model.name, model.revision): model for model in models}
        self._descriptions = {
            queue: model.info().model_dump_json(context=WHOLE) for queue, model in self._models.items()
        }
        self._store = BackStore(settings.redis, connections=settings.concurrency + 1)
        self._engine = Engine()
        self._leave_at = math.inf
        for model in models:
            model._forward = Forward(model._stored.chain, settings.precision, settings.batch_tokens)
            model._forward.warm_up()

    def run(self) -> None:
        """Serve until SIGTERM or SIGINT. Jobs then get `drain_seconds` to finish, and the rest are handed back."""
        settings = self._settings
        # One core is left for the threads that talk to Redis.
        torch.set_num_threads(settings.threads or max(1, torch.get_num_threads() - 1))
        if settings.metrics_port:
            try:
                start_http_server(settings.metrics_port, settings.host, metrics.registry())
            except OSError as error:
                raise InvalidRequest(
                    f"cannot serve metrics on port {settings.metrics_port}: {error.strerror}"
                ) from None
        threading.Thread(target=self._engine.run_forever, name="engine", daemon=True).start()

        def claim(queue: str) -> None:
            self._claim(Queue.parse(queue))

        celery = make_celery(settings.redis)
        celery.task(name=TASK, shared=False)(claim)
        signals.worker_ready.connect(self._on_ready)
        signals.worker_shutting_down.connect(self._on_shutdown)
        signals.setup_logging.connect(lambda **_: None, weak=False)  # or Celery replaces the process's logging
        warnings.filterwarnings("ignore", "You're running the worker with superuser")  # a risk only with pickle
        celery.Worker(
            queues=[queue.tasks for queue in self._models],
            pool_cls="threads",  # prefork would put jobs in separate processes, where they could not share a batch
            concurrency=settings.concurrency,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
            quiet=True,
        ).start()

    def _claim(self, queue: Queue) -> None:
        if self._leave_at < math.inf:
            return
        try:
            claim = self._store.claim(queue, self._settings.lease_seconds)
        except RedisError as error:
            log.warning("could not claim a job: %s", error)  # the API's sweep sends another task
            return
        if claim:
            attempt = Attempt(self._store, claim, self._models[queue], self._settings.lease_seconds)
            attempt.run(self._engine, must_leave=lambda: time.monotonic() >= self._leave_at)

    def _on_ready(self, **_: Any) -> None:
        threading.Thread(target=self._advertise, name="heartbeat", daemon=True).start()
        for queue, model in self._models.items():
            log.info("serving %s on %s", queue, model.device)

    def _on_shutdown(self, **_: Any) -> None:
        self._leave_at = min(self._leave_at, time.monotonic() + self._settings.drain_seconds)

    def _advertise(self) -> None:
        while self._leave_at == math.inf:
            try:
                for queue, description in self._descriptions.items():
                    self._store.advertise(queue, description)
            except RedisError as error:
                log.warning("could not advertise: %s", error)
            time.sleep(HEARTBEAT_SECONDS)
