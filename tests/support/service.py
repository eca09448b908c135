"""A real service: Redis, the API and Celery workers, each a process of its own."""

import json
import re
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families
from websockets.sync.client import connect

from tests.support.commands import ROOT, UNNOISE, free_port, running, wait_for
from unnoise.cli.children import private_redis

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

    def socket(self, job, query=""):
        return connect(f"ws{self.url.removeprefix('http')}/jobs/{job['id']}/ws{query}", proxy=None, max_size=None)

    def events(self, job, query=""):
        with self.socket(job, query) as socket:
            events = [json.loads(text) for text in socket]
            assert socket.close_code == 1000
        return events

    def metric(self, name, url="/metrics", **labels):
        families = text_string_to_metric_families(self.http.get(url).text)
        samples = (sample for family in families for sample in family.samples)
        return sum(each.value for each in samples if each.name == name and labels.items() <= each.labels.items())


class Service(Api):
    def __init__(self, stack, settings):
        self._stack, port = stack, free_port()
        # Not under pytest's folder, whose path can be too long for a socket.
        self.redis_url, self.redis = stack.enter_context(
            private_redis(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        )
        self._env = {f"UNNOISE_{name.upper()}": str(value) for name, value in settings.items()}
        self._env["UNNOISE_REDIS_URL"] = self.redis_url
        super().__init__(f"http://127.0.0.1:{port}")
        stack.enter_context(self.http)
        self.api = stack.enter_context(running([*UNNOISE, "api", "--port", port], self._env))

    def start_worker(self):
        port = free_port()
        self.worker_metrics = f"http://127.0.0.1:{port}/metrics"
        env = self._env | {"UNNOISE_METRICS_PORT": str(port)}
        return self._stack.enter_context(running([sys.executable, "-m", "tests.support.toys"], env, cwd=ROOT))

    def wait_for_models(self):
        wait_for(lambda: self.answers() and len(self.http.get("/models").json()["models"]) == 5)


@contextmanager
def service(**settings):
    with ExitStack() as stack:
        yield Service(stack, settings)


@contextmanager
def serving(command, **options):
    """`unnoise serve`, once it has printed its address. Yields an `Api`, the process, and the line to try."""
    with running([*command, "--port", 0], stdout=subprocess.PIPE, **options) as process:
        line = next((line.strip() for line in process.stdout if "curl" in line), None)
        assert line, "it stopped before it was ready"
        api = Api(re.search(r"http://[0-9.:]+", line)[0])
        with api.http:
            yield api, process, line


def descendants(process):
    return psutil.Process(process.pid).children(recursive=True)
