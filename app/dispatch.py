"""Getting jobs to workers: the Celery task for each new job, and the sweep that makes up for whatever is lost."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor

from redis import RedisError

from unnoise import logs, metrics
from unnoise.errors import UnnoiseError
from unnoise.store.broker import TASK, make_celery
from unnoise.store.front import FrontStore, Submission
from unnoise.store.keys import Queue

log = logging.getLogger(__name__)

SWEEP_SECONDS = 1.0


class Dispatcher:
    def __init__(self, store: FrontStore, redis_url: str) -> None:
        self.watched: set[str] = set()
        """The jobs for which requests are waiting here."""
        self._store = store
        self._celery = make_celery(redis_url, socket_timeout=1)
        # Publishing blocks, so it stays off the event loop.
        self._publisher = ThreadPoolExecutor(1, "publish")

    def close(self) -> None:
        self._publisher.shutdown(wait=False, cancel_futures=True)

    async def submit(self, submission: Submission, owner: str) -> str:
        job_id, is_new = await self._store.submit(submission, owner, logs.ids.get()["request_id"])
        logs.ids.get()["job_id"] = job_id
        if is_new:
            self._publisher.submit(self._publish, submission.queue, 1)
        return job_id

    async def abort(self, job_id: str, owner: str, reason: UnnoiseError) -> None:
        if ended := await self._store.abort(job_id, owner, reason):
            metrics.JOBS.labels(*ended).inc()

    async def observe(self) -> None:
        listings = await self._store.listings()
        metrics.FLEET.models = [(entry.queue.model, entry.workers, entry.depth) for entry in listings]
        metrics.FLEET.redis_answers = True

    async def sweep_forever(self) -> None:
        failing = False
        while True:
            try:
                failed, short = await self._store.sweep(0.9 * SWEEP_SECONDS, self.watched)
                await self.observe()
            except RedisError as error:
                if not failing:
                    log.warning("Redis does not answer: %s", error)
                failing = True
                metrics.FLEET.redis_answers = False
            else:
                failing = False
                for ended in failed:
                    metrics.JOBS.labels(*ended).inc()
                for queue, count in short.items():
                    await asyncio.wrap_future(self._publisher.submit(self._publish, queue, count))
            await asyncio.sleep(SWEEP_SECONDS)

    def _publish(self, queue: Queue, count: int) -> None:
        try:
            for _ in range(count):
                self._celery.send_task(TASK, [str(queue)], queue=queue.tasks, ignore_result=True)
        except Exception as error:  # the job is safe in Redis, and the next sweep tries again
            log.warning("could not publish a task: %s", error)
