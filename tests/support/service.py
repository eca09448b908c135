"""A real service: Redis, the API and Celery workers, each a process of its own."""

import json
import re
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families
from websockets.sync.client import connect

from tests.support.commands import ROOT, UNNOISE, free_port, running, wait_for
from unnoise.cli.children import answers, find_redis_server

ASYNC = {"Prefer": "respond-async"}


class Api:
    def __init__(self, url):
        self.url = url
        self.http = httpx.Client(base_url=url, timeout=120, trust_env=False)

    def answers(self, path="/health"):
        with suppress(httpx.TransportError):
            return self.http.get(path).status_code == 200

    def job(self, kind, headers=None, **body):
        reply = self.http.post(f"/{kind}", json={"model": "names", **body}, headers=headers)
        assert reply.status_code == (202 if "Prefer" in (headers or ()) else 200), reply.text
        return reply.json()

    def sample(self, **body):
        return self.job("sample", **body)["result"]

    def likelihood(self, **body):
        return self.job("likelihood", **body)["result"]

    def state(self, job):
        return self.http.get(f"/jobs/{job['id']}").json()

    def reached(self, job, *statuses):
        return wait_for(lambda: (now := self.state(job))["status"] in statuses and now)

    def socket(self, job, query="", **options):
        return connect(
            f"ws{self.url.removeprefix('http')}/jobs/{job['id']}/ws{query}", proxy=None, max_size=None, **options
        )

    def events(self, job, query="", key=None):
        with self.socket(job, query, additional_headers=key and {"Authorization": f"Bearer {key}"}) as socket:
            events = [json.loads(text) for text in socket]
            assert socket.close_code == 1000
        return events

    def metric(self, name, url="/metrics", **labels):
        families = text_string_to_metric_families(self.http.get(url).text)
        samples = (sample for family in families for sample in family.samples)
        return sum(each.value for each in samples if each.name == name and labels.items() <= each.labels.items())


class Service(Api):
    """Its Redis keeps an append-only file, as the compose file's does."""

    def __init__(self, stack, log, settings):
        self._stack, self._log, self._port = stack, log, free_port()
        # Not under pytest's folder, whose path can be too long for a socket.
        self._folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.redis_url, self.redis, self.api = f"unix://{self._folder}/redis.sock", None, None
        self._env = {f"UNNOISE_{name.upper()}": str(value) for name, value in settings.items()}
        self._env["UNNOISE_REDIS_URL"] = self.redis_url
        super().__init__(f"http://127.0.0.1:{self._port}")
        stack.enter_context(self.http)
        self.restart_redis()
        self.restart_api(wait=False)

    def restart_redis(self):
        options = ["--port", 0, "--unixsocket", self._folder / "redis.sock", "--appendonly", "yes", "--save", ""]
        self.redis = self._replace(
            self.redis, [find_redis_server(), *options], cwd=self._folder, stdout=subprocess.DEVNULL
        )
        wait_for(lambda: answers(self.redis_url))

    def restart_api(self, wait=True):
        self.api = self._replace(self.api, [*UNNOISE, "api", "--port", self._port], stderr=self._log)
        wait_for(lambda: not wait or self.answers())

    def start_worker(self, models=None, *, toys_and="", **settings):
        """The real command on a folder of `models`, or else a worker with the toys and any in `toys_and`."""
        port = free_port()
        self.worker_metrics = f"http://127.0.0.1:{port}/metrics"
        env = {f"UNNOISE_{name.upper()}": str(value) for name, value in (settings | {"metrics_port": port}).items()}
        command = (
            [*UNNOISE, "worker", "--models", models]
            if models
            else [sys.executable, "-m", "tests.support.toys", toys_and]
        )
        return self._stack.enter_context(running(command, self._env | env, cwd=ROOT, stderr=self._log))

    def wait_for_models(self):
        wait_for(lambda: self.answers("/models/labelled"))

    def _replace(self, process, command, **options):
        if process:
            process.kill()
            process.wait()
        return self._stack.enter_context(running(command, self._env, **options))


@contextmanager
def service(log=None, **settings):
    with ExitStack() as stack:
        yield Service(stack, log, settings)


@contextmanager
def serving(command, **options):
    """`unnoise serve`, once it has printed its address. Yields an `Api`, the process, and the line to try."""
    with running([*command, "--port", 0], stdout=subprocess.PIPE, **options) as process:
        (giving_up := threading.Timer(120, process.kill)).start()  # only keeps a broken test from hanging
        line = next((line.strip() for line in process.stdout if "curl" in line), None)
        giving_up.cancel()
        assert line, "it stopped before it was ready"
        api = Api(re.search(r"http://[0-9.:]+", line)[0])
        with api.http:
            yield api, process, line


def descendants(process):
    return psutil.Process(process.pid).children(recursive=True)
