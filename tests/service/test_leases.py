"""A job ends once, with the result of an undisturbed run, whatever happens to its worker."""

import json
import signal
from pathlib import Path

import pytest
from redis import Redis

from tests.support.commands import wait_for
from tests.support.service import ASYNC, service
from unnoise.store.back import BackStore
from unnoise.store.keys import JOB_FORMAT, Queue

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(scope="module")
def api():
    with service(lease_seconds=2, drain_seconds=0, sync_timeout=3, max_jobs=3) as running:
        running.worker = running.start_worker()
        running.wait_for_models()
        yield running


@pytest.fixture
def by_hand(api, names, request):
    """A model with no worker, whose jobs the test claims itself."""
    store, queue = BackStore(api.redis_url), Queue(request.node.name, names.revision)
    store.advertise({queue: names.info().model_copy(update={"name": queue.model}).model_dump_json()})
    return store, queue


@pytest.mark.parametrize(("stop", "attempt"), [(signal.SIGKILL, 2), (signal.SIGTERM, 2)])
def test_a_job_outlives_its_worker(api, stop, attempt):
    fields = {"model": "slow", "steps": 12, "seed": 7}
    undisturbed = api.reached(api.job("sample", ASYNC, **fields), "succeeded")
    job = api.job("sample", ASYNC, **fields)
    wait_for(lambda: api.state(job)["progress"]["done"])
    api.worker.send_signal(stop)
    api.worker.wait(30)
    api.worker = api.start_worker()
    events = api.events(job)
    kinds = [event["type"] for event in events]
    assert kinds.count("restarted") == kinds.count("done") == 1
    assert kinds[kinds.index("restarted") :].count("frame") == 13
    assert (events[-1]["job"]["result"], events[-1]["job"]["attempt"]) == (undisturbed["result"], attempt)


def test_a_worker_that_lost_its_lease_can_write_nothing(api, by_hand):
    store, queue = by_hand
    job = api.job("sample", ASYNC, model=queue.model)
    assert (job["status"], job["attempt"]) == ("queued", 0)
    stale = store.claim(queue, 0.01)
    fresh = wait_for(lambda: store.claim(queue, 60))
    assert (stale.id, stale.attempt, fresh.id, fresh.attempt) == (job["id"], 1, job["id"], 2)
    assert not store.report(stale, "succeeded", '"stale"', events=[("frame", '{"type":"frame"}')])
    assert store.report(fresh, "succeeded", '"fresh"')
    assert not store.report(fresh, "succeeded", '"again"')
    assert api.state(job)["result"] == "fresh"
    assert [event["type"] for event in api.events(job)] == ["restarted", "done"]


def test_a_job_that_keeps_losing_workers_stops_at_the_cap(api, by_hand):
    store, queue = by_hand
    job = api.job("sample", ASYNC, model=queue.model)
    for _ in range(3):
        wait_for(lambda: store.claim(queue, 0.01))
    assert api.reached(job, "failed")["error"]["code"] == "worker_lost"


def test_a_full_queue_is_a_429_and_a_long_wait_a_504(api, by_hand):
    _, queue = by_hand
    jobs = [api.job("sample", ASYNC, model=queue.model) for _ in range(3)]
    assert api.metric("unnoise_queue_depth", model=queue.model) == 3
    refused = api.http.post("/sample", json={"model": queue.model})
    assert (refused.status_code, refused.json()["code"], refused.headers["retry-after"]) == (429, "overloaded", "1")
    for job in jobs:
        api.http.post(f"/jobs/{job['id']}/cancel")
    late = api.http.post("/sample", json={"model": queue.model})
    assert (late.status_code, late.json()["code"]) == (504, "timeout")
    assert api.http.get(late.headers["location"]).json()["status"] == "failed"


@pytest.mark.parametrize("version", range(1, JOB_FORMAT + 1))
def test_jobs_stored_in_every_format_still_run(api, version):
    """The fixture holds the records of queued jobs as Redis had them, and the results that they then gave."""
    queue = Queue("labelled", "0" * 12)
    with Redis.from_url(api.redis_url) as redis:
        for stored in json.loads((FIXTURES / f"jobs-{version}.json").read_text()):
            redis.hset(f"unnoise:job:{stored['id']}", mapping=stored["record"])
            redis.pexpire(f"unnoise:job:{stored['id']}", 600_000)
            redis.zadd(f"unnoise:queued:{queue}", {stored["id"]: 0})
            result = api.reached(stored, "succeeded", "failed")["result"]
            assert result.get("samples") == stored["result"].get("samples")
            for score, wanted in zip(result.get("scores", ()), stored["result"].get("scores", ()), strict=True):
                assert score["nll"] == pytest.approx(wanted["nll"], abs=4 * wanted["stderr"])


def test_every_key_expires(api):
    api.job("sample", {"Idempotency-Key": "k"}, frames=2)
    with Redis.from_url(api.redis_url, decode_responses=True) as redis:
        wait_for(lambda: all(redis.ttl(key) != -1 for key in redis.scan_iter()), 20)  # Celery's, after a sweep
