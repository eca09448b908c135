"""The long drills: make drills. SOAK_MINUTES shortens the soak, for trying it out."""

import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import psutil
import pytest
from redis import Redis

from tests.support.commands import wait_for
from tests.support.service import ASYNC, service

pytestmark = pytest.mark.drill
MINUTES = float(os.environ.get("SOAK_MINUTES", 10))
JOBS, FAULTS, CLIENTS, KEPT_SECONDS = round(550 * MINUTES), round(3.6 * MINUTES), 40, 60
REQUESTS = [
    *(("sample", {"n": n, "seed": n}) for n in range(1, 9)),
    *(("likelihood", {"inputs": ["anna", "christopher"], "seed": seed, "draws": 16}) for seed in range(4)),
    *(("sample", {"model": "labelled", "label": 1, "seed": seed}) for seed in range(3)),
    ("sample", {"model": "slow", "steps": 3, "seed": 0}),
]


def outcome(result):
    return result.get("samples") or [pytest.approx(score["nll"], abs=1e-3) for score in result["scores"]]


def persistently(attempt):
    """The first true value, through refused connections and 503s."""

    def once():
        with suppress(httpx.TransportError):
            if value := attempt():
                return value
        time.sleep(0.2)
        return None

    return wait_for(once, 300)


def see_through(api, index, due):
    """Submit a job under a key and poll it, then read its events from Redis itself."""
    time.sleep(max(0, due - time.monotonic()))
    kind, fields = REQUESTS[index % len(REQUESTS)]
    body, headers = {"model": "names", **fields}, ASYNC | {"Idempotency-Key": str(index)}

    def accepted():
        reply = api.http.post(f"/{kind}", json=body, headers=headers)
        assert reply.status_code in (202, 503), reply.text
        return reply.status_code == 202 and reply.json()

    def ended():
        reply = api.http.get(f"/jobs/{job['id']}")
        assert reply.status_code in (200, 503), f"lost: {reply.text}"
        return reply.json().get("finished_at") and reply.json()

    def kinds():
        with suppress(Exception), Redis.from_url(api.redis_url, decode_responses=True, socket_timeout=2) as redis:
            return [event["type"] for _, event in redis.xrange(f"unnoise:events:{job['id']}")]

    job = persistently(accepted)
    job, events = persistently(ended), persistently(kinds)
    assert events.count("done") == 1 and events[-1] == "done"
    return job


def cause_trouble(api, workers, rng):
    target, how = rng.choice(["worker", "worker", "api", "redis"]), rng.choice(["kill", "freeze", "stop"])
    which = rng.randrange(len(workers))
    process = workers[which] if target == "worker" else getattr(api, target)
    if how == "freeze":
        process.send_signal(signal.SIGSTOP)
        time.sleep(rng.uniform(2, 13))
        process.send_signal(signal.SIGCONT)
        return
    process.send_signal(signal.SIGKILL if how == "kill" else signal.SIGTERM)
    process.wait(60)
    if target == "worker":
        workers[which] = api.start_worker()
    else:
        api.restart_api() if target == "api" else api.restart_redis()


def test_a_soak_loses_no_job_ends_none_twice_and_gets_none_wrong(tmp_path):
    with (tmp_path / "log").open("w") as log, service(log, result_ttl=KEPT_SECONDS) as api:
        workers, rng = [api.start_worker() for _ in range(2)], random.Random(0)
        api.wait_for_models()
        right = [outcome(api.job(kind, **fields)["result"]) for kind, fields in REQUESTS]
        began = time.monotonic()
        with ThreadPoolExecutor(CLIENTS) as pool:
            jobs = pool.map(lambda index: see_through(api, index, began + 60 * MINUTES * index / JOBS), range(JOBS))
            for fault in range(FAULTS):
                time.sleep(max(0, began + 60 * MINUTES * (fault + 0.3) / FAULTS - time.monotonic()))
                cause_trouble(api, workers, rng)
            jobs = list(jobs)
        assert [job["error"] for job in jobs if job["error"]] == []
        assert all(outcome(job["result"]) == right[index % len(right)] for index, job in enumerate(jobs))
        restarted = sum(job["attempt"] > 1 for job in jobs)
        print(f"\n{JOBS:,} jobs and {FAULTS} faults in {time.monotonic() - began:.0f} s; {restarted} jobs restarted")

        megabytes = []
        for _ in range(4):
            with ThreadPoolExecutor(CLIENTS) as pool:
                list(pool.map(lambda request: api.job(request[0], **request[1]), REQUESTS * 25))
            megabytes.append([psutil.Process(each.pid).memory_info().rss >> 20 for each in (api.api, *workers)])
        print(f"MB of the API and the workers after each further {25 * len(REQUESTS)} jobs: {megabytes}")
        assert all(last < 1.05 * early for early, last in zip(megabytes[1], megabytes[-1], strict=True))
        with Redis.from_url(api.redis_url, decode_responses=True) as redis:
            of_jobs = ("job", "events", "key", "queued", "leases", "deadlines", "watched")
            wait_for(lambda: not any(redis.keys(f"unnoise:{name}*") for name in of_jobs), 2 * KEPT_SECONDS)
            assert [key for key in redis.scan_iter() if redis.ttl(key) == -1] == []


def test_at_the_default_settings_a_killed_worker_s_jobs_restart_within_20_seconds():
    with service() as api:
        first = api.start_worker()
        api.wait_for_models()
        job = api.job("sample", ASYNC, model="slow", n=400)
        api.reached(job, "running")
        api.start_worker()
        wait_for(lambda: api.metric("unnoise_workers", model="slow") == 2)
        first.kill()
        killed = time.monotonic()
        wait_for(lambda: api.state(job)["attempt"] == 2, 20)
        print(f"\nrestarted {time.monotonic() - killed:.1f} s after the kill")


def test_a_job_that_kills_its_workers_stops_at_the_cap_and_its_neighbours_succeed():
    with service(lease_seconds=1) as api:
        worker = api.start_worker()
        api.wait_for_models()
        innocent, fatal = api.job("sample", ASYNC, model="slow", steps=30), api.job("sample", ASYNC, model="fatal")
        for _ in range(3):
            worker.wait(120)
            worker = api.start_worker()
        assert api.reached(fatal, "failed")["error"]["code"] == "worker_lost"
        assert api.reached(innocent, "succeeded", "failed")["status"] == "succeeded"
