"""The websocket, and ending a job early."""

import json

import httpx
import pytest
from websockets import ConnectionClosed

from tests.support.commands import wait_for
from tests.support.service import ASYNC


def test_frames_show_the_chain_while_it_runs(api):
    job, events = api.job("sample", ASYNC, model="slow", steps=8, seed=0), []
    with api.socket(job) as socket:
        events.append(json.loads(socket.recv()))
        at_first_frame = api.state(job)["progress"]
        events += map(json.loads, socket)
    assert events[0]["type"] == "frame" and at_first_frame["done"] < at_first_frame["total"] / 2
    frames = [event for event in events if event["type"] == "frame"]
    assert [frame["t"] for frame in frames] == list(range(1000, -1, -125))
    shown = [frame["samples"][0] for frame in frames]
    holes = [each["value"].count("_") for each in shown]
    assert holes == sorted(holes, reverse=True) and holes[0] == 64
    assert shown[0]["guess"] is None and "_" not in shown[3]["guess"]
    assert events[-1]["type"] == "done" and events[-1]["job"]["result"]["samples"][0]["value"] == shown[-1]["value"]


def test_a_late_socket_replays_from_the_start_or_from_an_event(api):
    job = api.job("sample", n=20, frames=5)
    events = api.events(job)
    assert [len(event["samples"]) for event in events if event["type"] == "frame"] == [16] * 5
    assert events[-1]["job"] == job
    assert api.events(job, f"?after={events[2]['id']}") == events[3:]
    assert api.events(job, f"?after={events[-1]['id']}") == []


def test_scoring_reports_progress(api):
    events = api.events(api.job("likelihood", ASYNC, inputs=["anna", "maria"]))
    assert [event["type"] for event in events[-2:]] == ["progress", "done"]
    assert (events[-2]["done"], events[-2]["total"]) == (2, 2)


def test_an_unknown_job_closes_with_4404(api):
    with api.socket({"id": "nope"}) as socket, pytest.raises(ConnectionClosed) as closed:
        socket.recv()
    assert closed.value.rcvd.code == 4404


def test_cancel_ends_the_job_and_its_stream_and_is_idempotent(api):
    job = api.reached(api.job("sample", ASYNC, model="slow", n=5000), "running")
    first, second = (api.http.post(f"/jobs/{job['id']}/cancel").json() for _ in range(2))
    assert first == second and (first["status"], first["error"]["code"]) == ("canceled", "canceled")
    assert api.events(job)[-1]["job"] == first
    finished = api.job("sample")
    assert api.http.post(f"/jobs/{finished['id']}/cancel").json() == finished


def test_hanging_up_cancels_a_synchronous_job(api):
    canceled = lambda: api.metric("unnoise_jobs_total", model="slow", outcome="canceled")  # noqa: E731
    before = canceled()
    with pytest.raises(httpx.ReadTimeout):
        api.http.post("/sample", json={"model": "slow", "n": 5000}, timeout=0.5)
    assert wait_for(lambda: canceled() - before) == 1
