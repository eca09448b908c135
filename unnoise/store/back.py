"""The worker's side of the store."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from redis import Redis

from unnoise.store.keys import CONNECTION, LISTED_SECONDS, READY_SECONDS, Queue, milliseconds, script

Action = Literal["none", "renew", "release", "succeeded", "failed"]
_LISTING = milliseconds(LISTED_SECONDS), milliseconds(READY_SECONDS)


@dataclass(frozen=True)
class Claim:
    id: str
    attempt: int
    format: int
    spec: str
    waited: float
    """Seconds from submission to this claim."""
    is_suspect: bool
    request_id: str


class BackStore:
    def __init__(self, url: str, connections: int = 100) -> None:
        redis = Redis.from_url(url, max_connections=connections, **CONNECTION)
        self._claim, self._report, self._advertise, self._withdraw = (
            redis.register_script(script(name)) for name in ("claim", "report", "advertise", "withdraw")
        )

    def advertise(self, descriptions: Mapping[Queue, str], worker: str = "") -> None:
        """A heartbeat. The descriptions travel only when Redis lacks one."""
        for sent in (dict.fromkeys(descriptions, ""), descriptions):
            if self._advertise(args=[worker, *_LISTING, *(str(part) for pair in sent.items() for part in pair)]):
                return

    def withdraw(self, queue: Queue, worker: str, for_good: bool) -> int:
        """Returns how many jobs still wait for the model."""
        return int(self._withdraw(args=[str(queue), worker, *_LISTING, int(for_good)]))

    def claim(self, queue: Queue, lease_seconds: float, takes_suspect: bool = True) -> Claim | None:
        if not (reply := self._claim(args=[str(queue), milliseconds(lease_seconds), int(takes_suspect)])):
            return None
        job_id, attempt, version, spec, waited, suspect, request_id = reply
        return Claim(job_id, attempt, int(version), spec, float(waited) / 1000, bool(suspect), request_id)

    def report(
        self,
        claim: Claim,
        action: Action,
        argument: str | int = "",
        *,
        done: int = 0,
        rows: int = 0,
        events: Sequence[tuple[str, str]] = (),
        first_event: int = 0,
    ) -> bool:
        """Write (type, JSON) events and progress, then act. False if the job is no longer this claim's.

        `argument` is the lease in milliseconds for `renew`, the result for `succeeded`, the problem for `failed`.
        """
        flat = [part for event in events for part in event]
        return bool(self._report(args=[claim.id, claim.attempt, done, rows, action, argument, first_event, *flat]))
