"""What both sides of the store share: names, scripts and connection options. `lua/common.lua` lists the keys."""

from importlib.resources import files
from typing import Any, NamedTuple

JOB_FORMAT = 1
"""The version of a job's record, its spec included."""

HEARTBEAT_SECONDS = 2
READY_SECONDS = 7
"""A model is ready while some worker has advertised it this recently."""
LISTED_SECONDS = 600
GRACE_SECONDS = 3
WATCH_SECONDS = 6
"""A job that only a waiting request wants is canceled once its API process has been silent this long."""

CONNECTION: dict[str, Any] = {"decode_responses": True, "socket_connect_timeout": 1, "socket_timeout": 1.5}


class Queue(NamedTuple):
    """Jobs are pinned to a checkpoint, so that a new revision never gets tokens meant for the old one."""

    model: str
    revision: str

    def __str__(self) -> str:
        return f"{self.model}@{self.revision}"

    @classmethod
    def parse(cls, name: str) -> "Queue":
        return cls(*name.rsplit("@", 1))

    @property
    def tasks(self) -> str:
        """The Celery queue, which is also the key of its Redis list."""
        return f"unnoise:tasks:{self}"


def job_key(job_id: str) -> str:
    return f"unnoise:job:{job_id}"


def events_key(job_id: str) -> str:
    return f"unnoise:events:{job_id}"


def model_key(queue: Queue) -> str:
    return f"unnoise:model:{queue}"


def script(name: str) -> str:
    folder = files("unnoise.store") / "lua"
    return (folder / "common.lua").read_text(encoding="utf-8") + (folder / f"{name}.lua").read_text(encoding="utf-8")


def milliseconds(seconds: float) -> int:
    return round(seconds * 1000)
