"""What the service costs beside the library. Its clients share the machine with it."""

import asyncio
import json
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np

import unnoise
from benchmarks.speed import ROUNDS, ratios, seconds
from benchmarks.speed.rivals import no_op_celery
from tests.support.commands import ROOT, free_port, running, wait_for
from tests.support.service import ASYNC, Api, service
from unnoise import bundled
from unnoise.model.forward import Forward
from unnoise.model.run import Rows

CLIENTS = 64
RIVAL = [sys.executable, "-m", "benchmarks.speed.rivals"]
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


@contextmanager
def serving(**settings):
    with service(subprocess.DEVNULL, threads=1, **settings) as api:
        api.start_worker(bundled.FOLDER)
        wait_for(lambda: api.answers("/models/names") and api.answers("/models/shakespeare"))
        api.sample()
        yield api


async def _post(streams, path, body):
    """By hand, since a client library would take more of the machine than the service does."""
    reader, writer = streams
    content = json.dumps(body)
    head = f"POST {path} HTTP/1.1\r\nHost: here\r\nContent-Type: application/json\r\nContent-Length: {len(content)}"
    writer.write(f"{head}\r\n\r\n{content}".encode())
    head = (await reader.readuntil(b"\r\n\r\n")).lower()
    assert head.startswith(b"http/1.1 200"), head
    await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))


async def _client(url, requests, wait=0):
    await asyncio.sleep(wait)
    began = time.perf_counter()
    streams = await asyncio.open_connection("127.0.0.1", urlsplit(url).port)
    for request in requests:
        await _post(streams, *request)
    streams[1].close()
    return time.perf_counter() - began


def _together(clients):
    async def gather():
        return await asyncio.gather(*clients)

    return asyncio.run(gather())


def rate(api, body, each):
    return CLIENTS * each / seconds(_together, [_client(api.url, [("/sample", body)] * each) for _ in range(CLIENTS)])


def throughput():
    model = unnoise.load("shakespeare", "cpu")

    def library(rows):
        model._forward = Forward(model._stored.chain, batch_tokens=rows * 256)
        return 32 / seconds(model.sample, 32, steps=32)

    best = max((2, 4, 16), key=library)
    with serving() as api:
        found = ratios(partial(rate, api, {"model": "shakespeare", "steps": 32}, 1), partial(library, best))
    yield "Service throughput over the library's: 64 clients on `shakespeare`, 32 steps", "≥ 0.85", found


def batching():
    forward, body = unnoise.load("names", "cpu")._forward, {"model": "names", "length": 15}

    def row_seconds(count):
        each = np.arange(count)
        rows = Rows(np.zeros((count, 15), np.int64), each * 0 + 1, each * 0 - 1, each, each * 0)
        return statistics.median(seconds(forward.start, rows) for _ in range(30)) / count

    yield (
        "The bare denoiser's gain from batching, on `names` of 15 letters",
        "≥ 3",
        ratios(partial(row_seconds, 1), partial(row_seconds, CLIENTS)),
    )
    with serving() as on, serving(batch_tokens=1) as off:
        yield (
            "Service throughput there with batching, over without",
            "≥ 2",
            ratios(partial(rate, on, body, 6), partial(rate, off, body, 3)),
        )


def idle():
    model = unnoise.load("names", "cpu")
    names = [sample.value for sample in model.sample(2000, seed=0).samples]
    with serving() as api, running([*RIVAL, "celery", api.redis_url], cwd=ROOT, **QUIET):
        celery, connection = no_op_celery(api.redis_url), HTTPConnection("127.0.0.1", urlsplit(api.url).port)

        def served(seed):
            connection.request(
                "POST", "/sample", json.dumps({"model": "names", "seed": seed}), {"Content-Type": "application/json"}
            )
            assert b"succeeded" in connection.getresponse().read()

        def typical(work):
            return statistics.median(seconds(work, seed) for seed in range(40))

        def behind():
            job = api.job("likelihood", ASYNC, inputs=names)
            wait_for(lambda: api.state(job)["progress"]["done"])
            time.sleep(0.5)
            # With a pause, so that each arrives at some point of a pass, not at its start.
            latency = statistics.median(time.sleep(0.03 + seed / 1000) or seconds(served, seed) for seed in range(40))
            assert api.http.post(f"/jobs/{job['id']}/cancel").json()["status"] == "canceled"
            time.sleep(0.6)
            return latency

        celery.send_task("nothing").get(60)
        sides = served, lambda seed: model.sample(seed=seed), lambda _: celery.send_task("nothing").get()

        def added():
            # Each comes after a pause, as an idle service's requests do.
            times = np.array([[time.sleep(0.02) or seconds(side, seed) for side in sides] for seed in range(60)])
            return np.median(times[:, 0] - times[:, 1]) / np.median(times[:, 2])

        yield "What the service adds to an idle request, over a Celery no-op", "≤ 3", [added() for _ in range(ROUNDS)]
        yield (
            "One name behind 2,000 being scored, over its idle latency",
            "≤ 5",
            ratios(behind, partial(typical, served)),
        )


def against_litserve():
    """Poisson arrivals at two thirds of the library's capacity: 24 one-name samples to each scoring of 20 names."""
    model, rng, port = unnoise.load("names", "cpu"), np.random.default_rng(0), free_port()
    names = [sample.value for sample in model.sample(20, seed=0).samples]
    cycle = seconds(model.likelihood, names) + sum(seconds(model.sample) for _ in range(24))
    bodies = [{"model": "names", **({"inputs": names} if index % 25 == 12 else {})} for index in range(400)]
    waits = rng.exponential(1.5 * cycle / 25, len(bodies)).cumsum()

    def tail(url, path_of):
        clients = [_client(url, [(path_of(body), body)], wait) for body, wait in zip(bodies, waits, strict=True)]
        return np.quantile(_together(clients), 0.95)

    def ours():
        with serving() as api:
            return tail(api.url, lambda body: "/likelihood" if "inputs" in body else "/sample")

    def theirs():
        with running([*RIVAL, "litserve", port], cwd=ROOT, **QUIET):
            wait_for((rival := Api(f"http://127.0.0.1:{port}")).answers)
            return tail(rival.url, lambda _: "/predict")

    yield "95th-percentile latency under mixed load, over LitServe's", "≤ 0.5", ratios(ours, theirs)
