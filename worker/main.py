"""The worker process: its engine thread, its heartbeat, and the Celery consumer."""

import logging
import math
import threading
import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

import torch
from celery import signals
from redis import RedisError

from unnoise import logs, metrics
from unnoise.model.loaded import Model
from unnoise.settings import Settings
from unnoise.store.back import BackStore
from unnoise.store.broker import TASK, make_celery
from unnoise.store.keys import Queue
from unnoise.worker.attempt import Attempt
from unnoise.worker.engine import Engine
from unnoise.worker.offers import Offers

log = logging.getLogger(__name__)


class Worker:
    def __init__(self, scan: Callable[[], Sequence[Model]], settings: Settings) -> None:
        """`scan` gives the models that should be served now."""
        self._scan, self._settings = scan, settings
        self._store = BackStore(settings.redis, connections=settings.concurrency + 2)
        self._offers, self._engine = Offers(self._store), Engine()
        self._room_for_suspect = threading.Lock()
        self._leave_at = math.inf

    def run(self) -> None:
        """Serve until SIGTERM or SIGINT. Jobs then get `drain_seconds` to finish, and the rest are handed back."""
        settings = self._settings
        # One core is left for the threads that talk to Redis.
        torch.set_num_threads(settings.threads or max(1, torch.get_num_threads() - 1))
        if settings.metrics_port:
            metrics.serve(settings.host, settings.metrics_port)
        if not (models := self._scan()):
            log.warning("%s has no model that can be served; waiting for one", settings.models)
        while not models:
            time.sleep(settings.rescan_seconds)
            models = self._scan()
        self._offers.update(models, consume=lambda queue: None)
        _in_background(self._engine.run_forever)

        def claim(queue: str) -> None:
            self._claim(Queue.parse(queue))

        celery = make_celery(settings.redis)
        celery.task(name=TASK, shared=False)(claim)
        signals.worker_ready.connect(self._on_ready)
        signals.worker_shutting_down.connect(self._on_shutdown)
        signals.setup_logging.connect(lambda **_: None, weak=False)  # or Celery replaces the process's logging
        warnings.filterwarnings("ignore", "You're running the worker with superuser")  # a risk only with pickle
        celery.Worker(
            queues=[queue.tasks for queue in self._offers.held],
            pool_cls="threads",  # prefork would put jobs in separate processes, where they could not share a batch
            concurrency=settings.concurrency,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
            quiet=True,
        ).start()
        self._offers.withdraw_all()

    def _claim(self, queue: Queue) -> None:
        """A suspect has lost so many workers that it may be their killer. Two together would hide which."""
        if self._leave_at < math.inf or (model := self._offers.held.get(queue)) is None:
            return
        with ExitStack() as room:
            if takes_suspect := self._room_for_suspect.acquire(blocking=False):
                room.callback(self._room_for_suspect.release)
            try:
                claim = self._store.claim(queue, self._settings.lease_seconds, takes_suspect)
            except RedisError as error:
                log.warning("could not claim a job: %s", error)  # the API's sweep sends another task
                return
            if not (claim and claim.is_suspect):
                room.close()
            if claim:
                room.callback(logs.ids.reset, logs.ids.set({"request_id": claim.request_id, "job_id": claim.id}))
                attempt = Attempt(self._store, claim, model, self._settings.lease_seconds)
                attempt.run(self._engine, must_leave=lambda: time.monotonic() >= self._leave_at)

    def _on_ready(self, sender: Any, **_: Any) -> None:
        def rescan_forever() -> None:
            while True:
                time.sleep(self._settings.rescan_seconds)
                self._offers.update(self._scan(), lambda queue: sender.call_soon(sender.add_task_queue, queue.tasks))

        def release(queue: Queue) -> None:
            sender.call_soon(sender.cancel_task_queue, queue.tasks)

        _in_background(self._offers.beat_until_stopped, release)
        _in_background(rescan_forever)

    def _on_shutdown(self, **_: Any) -> None:
        self._leave_at = min(self._leave_at, time.monotonic() + self._settings.drain_seconds)
        self._offers.stop()


def _in_background(work: Callable[..., None], *arguments: Any) -> None:
    threading.Thread(target=work, args=arguments, name=work.__name__, daemon=True).start()
