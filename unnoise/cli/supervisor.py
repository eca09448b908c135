"""`unnoise serve`: the API in this process, with a worker and perhaps a Redis as its children."""

import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import httpx

from unnoise.cli.children import answers, child, private_redis
from unnoise.errors import Unavailable
from unnoise.settings import Settings
from unnoise.specs.cost import most_calls


def supervise(settings: Settings) -> None:
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, lambda *_: sys.exit(0))
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="unnoise-")))
        # Set before the metrics are first imported, so that the API's /metrics includes the worker's.
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(folder)
        from unnoise.app.main import listen, make_server

        listener, url = listen(settings)
        children = {}
        if settings.redis_url is None:
            settings.redis_url, children["Redis"] = stack.enter_context(private_redis(folder))
        elif not answers(settings.redis_url):
            address = urlsplit(settings.redis_url)
            raise Unavailable(f"Redis does not answer at {address.netloc.rpartition('@')[2] or address.path}")
        # -P keeps the current folder off the path, where a user's own modules might shadow ours or a library's.
        worker = [sys.executable, "-P", "-m", "unnoise", "worker"]
        children["the worker"] = stack.enter_context(child(worker, _worker_environment(settings)))

        server = make_server(settings)
        stop_server = lambda: setattr(server, "should_exit", True)  # noqa: E731
        threading.Thread(target=_watch, args=(url, settings, list(children.values()), stop_server), daemon=True).start()
        server.run([listener])
        for name, process in children.items():
            if process.poll() == 1 and name == "the worker":  # it has said why
                sys.exit(1)
            if process.poll() is not None:
                raise Unavailable(f"{name} stopped with status {process.returncode}")


def _worker_environment(settings: Settings) -> dict[str, str]:
    passed = {"redis_url": settings.redis_url, "models": settings.models, "device": settings.device, "drain_seconds": 0}
    passed["metrics_port"] = passed["api_keys"] = ""
    passed["allow_denoisers"] = ",".join(settings.allow_denoisers)
    return {f"UNNOISE_{name.upper()}": str(value) for name, value in passed.items() if value is not None}


def _watch(
    url: str, settings: Settings, children: "list[subprocess.Popen[bytes]]", stop_server: Callable[[], None]
) -> None:
    announced = False
    while all(process.poll() is None for process in children):
        announced = announced or _announce(url, settings)
        time.sleep(0.2)
    stop_server()


def _quick_request(models: list[dict[str, Any]]) -> dict[str, Any]:
    """A first try should answer at once, and a whole chain on an image takes a CPU many seconds."""
    model = min(models, key=lambda model: model["length"] * model["parameters"])
    if model["needs_length"]:
        return {"model": model["name"], "length": min(8, model["length"])}
    is_long = most_calls(model["process"], model["timesteps"], model["length"]) > 64
    return {"model": model["name"], "n": 4} | ({"steps": 64} if is_long else {})


def _announce(url: str, settings: Settings) -> bool:
    headers = [("Authorization", f"Bearer {key.get_secret_value()}") for key in settings.api_keys[:1]]
    key = ' -H "Authorization: Bearer $KEY"' if headers else ""
    with suppress(httpx.HTTPError):
        # The URL is plain HTTP, so loading certificates at each try would only slow the worker's start.
        reply = httpx.get(f"{url}/models", headers=headers, trust_env=False, verify=False).raise_for_status()
        if models := [model for model in reply.json()["models"] if model["ready"]]:
            names, body = [model["name"] for model in models], shlex.quote(json.dumps(_quick_request(models)))
            print(
                f"\nunnoise is serving {', '.join(names)} at {url}\nOpen that in a browser, or try:\n\n"
                f"  curl {url}/sample{key} -H 'Content-Type: application/json' -d {body}\n\nCtrl-C stops it.",
                flush=True,
            )
            return True
    return False
