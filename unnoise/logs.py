"""The service's log: a JSON object a line, or plain lines on a terminal. It holds no input and no secret."""

import json
import logging
import sys
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

ids: ContextVar[dict[str, str]] = ContextVar("ids")
"""`request_id` and `job_id`, as far as they are known, for every line that this request or attempt writes."""


def start_logging(style: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(style == "json" or (style == "auto" and not sys.stderr.isatty())))
    logging.basicConfig(handlers=[handler])
    logging.captureWarnings(True)
    logging.getLogger("unnoise").setLevel(logging.INFO)


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage().strip(),
        }
        more = ids.get({}) | getattr(record, "fields", {})
        if record.exc_info and record.exc_info[0]:  # without its message, which may quote an input
            frames = traceback.extract_tb(record.exc_info[2])
            more["exception"] = record.exc_info[0].__name__
            more["traceback"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
        if self._as_json:
            return json.dumps(line | more)
        return " ".join([line["time"][11:19], line["message"], *(f"{key}={value}" for key, value in more.items())])
