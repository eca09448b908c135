"""What a worker tells the service that it can run, by a heartbeat."""

import logging
import secrets
import threading
from collections.abc import Callable, Sequence

from redis import RedisError

from unnoise.codecs import WHOLE
from unnoise.model.loaded import Model
from unnoise.store.back import BackStore
from unnoise.store.keys import HEARTBEAT_SECONDS, Queue

log = logging.getLogger(__name__)


class Offers:
    """A model that leaves the folder is no longer offered, but is held until no job waits for it."""

    def __init__(self, store: BackStore) -> None:
        self.held: dict[Queue, Model] = {}
        self._store, self._worker = store, secrets.token_hex(8)
        self._offered: dict[Queue, str] = {}
        self._lock, self._changed, self._stopped = threading.Lock(), threading.Event(), False

    def update(self, models: Sequence[Model], consume: Callable[[Queue], None]) -> None:
        current = {Queue(model.name, model.revision): model for model in models}
        if current.keys() == self._offered.keys():
            return
        offered = {
            queue: self._offered.get(queue) or model.info().model_dump_json(context=WHOLE)
            for queue, model in current.items()
        }
        with self._lock:
            for queue in current.keys() - self._offered.keys():
                log.info("serving %s on %s", queue, current[queue].device)
                consume(queue)
            self.held, self._offered = self.held | current, offered
        self._changed.set()

    def stop(self) -> None:
        """Safe in a signal handler."""
        self._stopped = True

    def beat_until_stopped(self, release: Callable[[Queue], None]) -> None:
        while not self._stopped:
            self._changed.clear()
            try:
                with self._lock:
                    self._beat(release)
            except RedisError as error:
                log.warning("could not advertise: %s", error)
            self._changed.wait(HEARTBEAT_SECONDS)

    def withdraw_all(self) -> None:
        """The models stay listed, since another worker may come."""
        try:
            with self._lock:
                for queue in self._offered:
                    self._store.withdraw(queue, self._worker, for_good=False)
        except RedisError as error:
            log.warning("could not withdraw: %s", error)

    def _beat(self, release: Callable[[Queue], None]) -> None:
        # A new revision is offered before the old one is withdrawn, so that its name never lacks one.
        self._store.advertise(self._offered, self._worker)
        for queue in self.held.keys() - self._offered.keys():
            if not self._store.withdraw(queue, self._worker, for_good=True):
                log.info("no longer serving %s", queue)
                release(queue)
                del self.held[queue]
