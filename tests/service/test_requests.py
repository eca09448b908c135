"""The HTTP contract."""

import json

import pytest

from tests.support.service import ASYNC

MEDIA_TYPE = "application/problem+json"


def problem(reply, status, code):
    assert (reply.status_code, reply.headers["content-type"]) == (status, MEDIA_TYPE), reply.text
    body = reply.json()
    assert body.keys() == {"title", "status", "code", "detail", "errors"}
    assert (body["status"], body["code"]) == (status, code)
    return body


def test_a_job_has_the_documented_shape(api, names):
    job = api.job("sample", n=2, seed=7)
    assert len(job.pop("id")) == 32
    assert job.pop("created_at") <= job.pop("started_at") <= job.pop("finished_at")
    letters = sum(len(sample["tokens"]) for sample in job["result"]["samples"])
    assert 0 < job.pop("usage")["denoiser_rows"] <= letters
    assert job.pop("params").items() >= {"n": 2, "seed": 7, "steps": 1000, "frames": 0}.items()
    assert job == {
        **{"kind": "sample", "model": "names", "revision": names.revision, "status": "succeeded", "attempt": 1},
        **{"progress": {"done": 2000, "total": 2000}, "error": None, "result": names.sample(2, seed=7).model_dump()},
    }


def test_an_asynchronous_job_is_found_at_its_location(api):
    reply = api.http.post("/likelihood", json={"model": "names", "inputs": ["anna"]}, headers=ASYNC)
    assert reply.status_code == 202 and reply.headers["location"] == f"/jobs/{reply.json()['id']}"
    job = api.reached(reply.json(), "succeeded")
    assert "inputs" not in job["params"] and job["params"]["draws"] == 128
    (score,) = job["result"]["scores"]
    assert score["bound"] and sum(score["terms"].values()) == pytest.approx(score["nll"])


def test_every_example_in_the_docs_works(api):
    assert "swagger" in api.http.get("/docs").text
    paths = api.http.get("/openapi.json").json()["paths"]
    for kind in ("sample", "likelihood"):
        examples = paths[f"/{kind}"]["post"]["requestBody"]["content"]["application/json"]["examples"]
        assert len(examples) >= 3
        for example in examples.values():
            assert api.job(kind, **example["value"])["status"] == "succeeded"


def test_models_are_described(api, names):
    listed = {model["name"]: model for model in api.http.get("/models").json()["models"]}["names"]
    wanted = {"ready": True, "kind": "sequence", "process": "absorbing", "symbols": 26, "revision": names.revision}
    assert listed.items() >= wanted.items() and listed["limits"]["samples"] == 10_000
    single = api.http.get("/models/names").json()
    assert len(single["schedule"]["betas"]) == 1000 and len(single["transitions"]) == 16
    assert single["transitions"][-1]["matrix"][0] == [0] * 26 + [1]
    assert api.answers("/health") and api.answers("/ready")


@pytest.mark.parametrize(
    ("kind", "body", "pointer", "words"),
    [
        ("sample", {"n": 0}, "/n", "1"),
        ("sample", {"n": True}, "/n", "number"),
        ("sample", {"n": 10**30}, "/n", "10,000"),
        ("sample", {"seed": 2**32}, "/seed", "4294967296"),
        ("sample", {"steps": 1001}, "/steps", "1000"),
        ("sample", {"temperature": 0}, "/temperature", "0"),
        ("sample", {"length": 16}, "/length", "1 to 15"),
        ("sample", {"colour": "red"}, "/colour", "temperature"),
        ("sample", {"given": "a1_"}, "/given", "alphabet"),
        ("sample", {"given": "\ud800"}, "/given", "alphabet"),
        ("sample", {"inputs": []}, "/inputs", "1"),
        ("sample", {"allow": {"3": []}}, "/allow/3", "no symbol"),
        ("sample", {"allow": {"0": ["b"]}, "given": "a_"}, "/given", "rules out"),
        ("sample", {"forbid": list("abcdefghijklmnopqrstuvwxyz")}, "/forbid", "every symbol"),
        ("sample", {"label": "x"}, "/label", "without labels"),
        ("sample", {"model": "labelled", "label": "x"}, "/label", "'0', '1'"),
        ("sample", {"model": "labelled", "order": "confidence"}, "/order", "absorbing"),
        ("sample", {"strength": 0.5}, "/strength", "start"),
        ("likelihood", {}, "/inputs", "required"),
        ("likelihood", {"inputs": ["anna", "a" * 1000]}, "/inputs/1", "1 to 15"),
        ("likelihood", {"inputs": [""]}, "/inputs/0", "1 to 15"),
        ("likelihood", {"inputs": [[0, 26]]}, "/inputs/0", "0 to 25"),
        ("likelihood", {"inputs": [{"a": 1}]}, "/inputs/0", "string"),
        ("likelihood", {"inputs": ["a"], "method": "exact"}, "/method", "importance"),
        ("likelihood", {"inputs": ["a"], "draws": 10**6}, "/draws", "8,192"),
        ("likelihood", {"inputs": ["a"], "only": "changes"}, "/only", "reference"),
        ("likelihood", {"inputs": ["a" * 15] * 20_000, "draws": 8192}, "", "denoiser work"),
    ],
)
def test_bad_input_is_a_422_that_points_at_the_field(api, kind, body, pointer, words):
    text, json_type = json.dumps({"model": "names", **body}), {"Content-Type": "application/json"}
    error = problem(api.http.post(f"/{kind}", content=text, headers=json_type | ASYNC), 422, "invalid_request")
    assert error["errors"][0]["pointer"] == pointer and words in error["errors"][0]["detail"]


@pytest.mark.parametrize("text", ["", "{", "[]", '{"model": "names", "top_p": NaN}', "[" * 100_000, b"\xff\xfe"])
def test_a_body_that_is_no_request_is_a_422(api, text):
    problem(
        api.http.post("/sample", content=text, headers={"Content-Type": "application/json"}), 422, "invalid_request"
    )


def test_other_errors_are_problem_documents(api):
    assert "'names'" in problem(api.http.post("/sample", json={"model": "nope"}), 404, "model_not_found")["detail"]
    problem(api.http.get("/models/nope"), 404, "model_not_found")
    problem(api.http.get("/jobs/nope"), 404, "job_not_found")
    problem(api.http.post("/jobs/nope/cancel"), 404, "job_not_found")
    problem(api.http.get("/nope"), 404, "not_found")
    problem(api.http.get("/sample"), 405, "method_not_allowed")
    problem(api.http.post("/sample", json={"model": "names", "revision": "old"}), 409, "revision_mismatch")
    problem(api.http.post("/sample", json={"model": "names", "given": "a" * 600_000}), 413, "too_large")


def test_a_retry_with_its_key_returns_the_first_job(api):
    key = {"Idempotency-Key": "once"}
    assert api.job("sample", key) == api.job("sample", key)
    problem(api.http.post("/sample", json={"model": "names", "n": 2}, headers=key), 409, "idempotency_conflict")


def test_a_broken_model_fails_its_own_job_and_no_other(api):
    other = api.job("sample", ASYNC, model="slow", steps=4)
    for kind, body in (("sample", {}), ("likelihood", {"inputs": ["ACGTACGT"]})):
        assert "NaN" in problem(api.http.post(f"/{kind}", json={"model": "broken", **body}), 500, "internal")["detail"]
    assert api.reached(other, "succeeded", "failed")["status"] == "succeeded"
    assert api.metric("unnoise_jobs_total", api.worker_metrics, model="broken", outcome="failed") == 2


def test_metrics_count_the_work_under_bounded_labels(api):
    job = api.job("sample", frames=2)
    api.state(job), api.http.get("/private-path"), api.http.post("/sample", json={"model": "private-model"})
    text = api.http.get("/metrics").text + api.http.get(api.worker_metrics).text
    assert job["id"] not in text and "private" not in text
    assert 'unnoise_queue_depth{model="names"}' in text
    assert api.metric("unnoise_request_seconds_count", route="/jobs/{id}", status="200") >= 1
    for name in ("queue_wait_seconds", "first_frame_seconds", "forward_seconds", "batch_rows"):
        assert api.metric(f"unnoise_{name}_count", api.worker_metrics, model="names") >= 1
