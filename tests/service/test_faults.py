"""Redis, the API and workers die, freeze and restart, and the service is overloaded."""

import asyncio
import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import pytest
from redis import Redis
from websockets.asyncio.client import connect

from tests.support.commands import wait_for
from tests.support.service import ASYNC, service
from unnoise.store.back import BackStore
from unnoise.store.keys import Queue

SLOW = {"model": "slow", "steps": 20, "seed": 7}


@pytest.fixture(scope="module")
def api():
    with service(lease_seconds=2, max_jobs=20) as running:
        running.worker = running.start_worker()
        running.wait_for_models()
        running.undisturbed = running.sample(**SLOW)
        yield running


def begun(api, **fields):
    job = api.job("sample", ASYNC, **SLOW | fields)
    wait_for(lambda: api.state(job)["progress"]["done"])
    return job


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
def test_while_redis_is_away_requests_get_a_503_in_2_seconds_and_then_all_recovers(api, fault):
    def timed(path):
        began = time.monotonic()
        reply = api.http.get(path) if path == "/ready" else api.http.post(path, json={"model": "names"})
        return reply.status_code, time.monotonic() - began < 2

    job = begun(api)
    api.redis.send_signal(fault)
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(timed, ["/ready", "/sample"] * 4)) == {(503, True)}
    time.sleep(3)  # longer than a lease
    assert api.answers("/health")
    api.restart_redis() if fault == signal.SIGKILL else api.redis.send_signal(signal.SIGCONT)
    wait_for(lambda: api.answers("/ready"))
    assert api.reached(job, "succeeded", "failed")["result"] == api.undisturbed
    assert api.sample()


def test_a_full_redis_refuses_new_jobs_and_lets_running_ones_end(api):
    job = begun(api)
    with Redis.from_url(api.redis_url) as redis:
        redis.config_set("maxmemory", 1)
        refused = api.http.post("/sample", json={"model": "names"})
        ended = api.reached(job, "succeeded", "failed")
        redis.config_set("maxmemory", 0)
    assert refused.status_code == 429 and "memory" in refused.json()["detail"]
    assert ended["result"] == api.undisturbed and api.sample()


def test_a_frozen_worker_that_wakes_writes_nothing(api):
    job, frozen = begun(api, steps=40), api.worker
    frozen.send_signal(signal.SIGSTOP)
    froze_at, api.worker = time.monotonic(), api.start_worker()
    wait_for(lambda: api.state(job)["attempt"] == 2)
    assert time.monotonic() - froze_at < 20
    frozen.send_signal(signal.SIGCONT)
    events = api.events(job)
    frozen.terminate()
    kinds = [event["type"] for event in events]
    times = [event["t"] for event in events[kinds.index("restarted") :] if event["type"] == "frame"]
    assert kinds.count("restarted") == kinds.count("done") == 1 and times == sorted(set(times), reverse=True)
    assert len(times) == 32 and events[-1]["job"]["status"] == "succeeded" and frozen.wait(30) == 0


def test_a_job_whose_request_died_with_its_api_process_is_canceled(api):
    with Redis.from_url(api.redis_url, decode_responses=True) as redis, ThreadPoolExecutor() as pool:
        waiting = pool.submit(api.http.post, "/sample", json={"model": "slow", "n": 2000})
        (job_id,) = wait_for(lambda: redis.zrange("unnoise:watched", 0, -1))
        api.restart_api()
        assert isinstance(waiting.exception(), httpx.TransportError)
    assert api.reached({"id": job_id}, "canceled", "succeeded")["status"] == "canceled"


def test_jobs_on_their_last_attempt_go_to_a_worker_one_at_a_time(api, names):
    store, queue = BackStore(api.redis_url), Queue("by-hand", names.revision)
    store.advertise({queue: names.info().model_copy(update={"name": queue.model}).model_dump_json()})
    suspect = api.job("sample", ASYNC, model=queue.model)
    for _ in range(2):
        assert not wait_for(lambda: store.claim(queue, 0.01)).is_suspect
    api.reached(suspect, "queued")
    fresh = api.job("sample", ASYNC, model=queue.model)
    assert store.claim(queue, 60, takes_suspect=False).id == fresh["id"]
    assert store.claim(queue, 60, takes_suspect=False) is None and store.claim(queue, 60).is_suspect
    for job in (suspect, fresh):
        api.http.post(f"/jobs/{job['id']}/cancel")


def test_at_five_times_capacity_jobs_succeed_or_get_a_429(api):
    with ThreadPoolExecutor(20) as pool:
        replies = list(pool.map(lambda _: api.http.post("/sample", json=SLOW, headers=ASYNC), range(100)))
    assert {reply.status_code for reply in replies} == {202, 429}
    accepted = [reply.json() for reply in replies if reply.status_code == 202]
    assert len(accepted) >= 20
    assert all(api.reached(job, "succeeded", "failed")["result"] == api.undisturbed for job in accepted)


def test_500_websockets_get_every_event_beside_a_stalled_one(api):
    url = f"ws{api.url.removeprefix('http')}/jobs/{{id}}/ws"

    async def events_of(job):
        async with connect(url.format(**job), proxy=None, open_timeout=60) as socket:
            return [json.loads(text)["id"] async for text in socket]

    async def watch(bulky):
        stalled = await connect(url.format(**bulky), proxy=None, max_queue=1, close_timeout=0)
        job = await asyncio.to_thread(api.job, "sample", ASYNC, **SLOW | {"frames": 6})
        seen = await asyncio.gather(*(events_of(job) for _ in range(500)))
        with suppress(Exception):
            stalled.transport.abort()
        return job, seen

    # Several megabytes of frames, which is more than a socket's buffers hold.
    bulky = api.reached(
        api.job("sample", ASYNC, model="slow", n=16, start="A" * 64, strength=0.01, frames=2), "succeeded"
    )
    with Redis.from_url(api.redis_url) as redis:
        redis.delete(key := f"unnoise:events:{bulky['id']}")
        for _ in range(40):
            redis.xadd(key, {"type": "frame", "body": json.dumps({"type": "frame", "filler": "x" * 500_000})})
    job, seen = asyncio.run(watch(bulky))
    assert seen == [[event["id"] for event in api.events(job)]] * 500


def test_a_socket_that_cannot_reach_redis_says_to_try_again(api):
    job = begun(api)
    with api.socket(job) as socket:
        api.redis.kill()
        with suppress(Exception):
            list(socket)
        assert socket.close_code == 1013
