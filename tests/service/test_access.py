"""API keys, origins, limits and logs."""

import base64
import json
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest
from websockets.exceptions import ConnectionClosedError, InvalidStatus

from tests.support.service import ASYNC, service

ANN, BOB, WRONG = ({"Authorization": f"Bearer {key}"} for key in ("ann-secret", "bob/secret=", "ann-secre"))
OPEN = {"/health", "/ready"}


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    log = tmp_path_factory.mktemp("access") / "log"
    settings = {"api_keys": "ann-secret, bob/secret=", "max_jobs": 6, "cors_origins": "https://friend.example"}
    with log.open("w") as file, service(log=file, **settings) as running:
        running.log = log
        running.http.headers.update(ANN)
        running.start_worker()
        running.wait_for_models()
        yield running


def test_every_route_with_no_key_a_wrong_key_and_another_key_s_job(api):
    job, walked = api.job("sample", ASYNC, model="slow", steps=50), set()
    with httpx.Client(base_url=api.url, trust_env=False) as stranger:
        for path, methods in stranger.get("/openapi.json").json()["paths"].items():
            for method in methods:
                url = path.format(id=job["id"], name="names")
                for headers in ({}, WRONG, {"Authorization": "Bearer"}, {"Authorization": "ann-secret"}):
                    reply = stranger.request(method, url, headers=headers)
                    assert reply.status_code == (200 if path in OPEN else 401), url
                if "{id}" in path:
                    assert stranger.request(method, url, headers=BOB).json()["code"] == "job_not_found"
                walked.add(path)
        assert {stranger.get(path).status_code for path in ("/", "/docs", "/static/main.js")} == {200}
        assert stranger.get("/static/%2e%2e/access.py").status_code == 404
        assert stranger.get("/absent").headers["www-authenticate"] == "Bearer"
    assert {"/metrics", "/jobs/{id}/cancel"} < walked and api.state(job)["status"] in ("queued", "running")
    for headers in ({}, WRONG):
        with pytest.raises(InvalidStatus, match="401"):
            api.socket(job, additional_headers=headers)
    with api.socket(job, additional_headers=BOB) as socket, pytest.raises(ConnectionClosedError, match="4404"):
        socket.recv()
    assert api.http.post(f"/jobs/{job['id']}/cancel").json()["status"] == "canceled"


def test_a_browser_offers_its_key_as_a_subprotocol_from_a_welcome_origin(api):
    job, key = api.job("sample", BOB), base64.urlsafe_b64encode(b"bob/secret=").decode().rstrip("=")
    for origin in (api.url, "https://friend.example"):
        with api.socket(job, subprotocols=["unnoise", f"bearer.{key}"], origin=origin) as socket:
            assert socket.subprotocol == "unnoise" and json.loads(list(socket)[-1])["type"] == "done"
    with pytest.raises(InvalidStatus, match="403"):
        api.socket(job, additional_headers=BOB, origin="https://other.example")
    replies = [api.http.get("/models", headers={"Origin": f"https://{name}.example"}) for name in ("friend", "other")]
    assert ["access-control-allow-origin" in reply.headers for reply in replies] == [True, False]


def test_50_retries_make_one_job_and_a_key_is_its_owner_s(api):
    def retry(headers):
        return api.job("sample", ASYNC | {"Idempotency-Key": "once"} | headers, n=2)["id"]

    with ThreadPoolExecutor(50) as pool:
        (first,) = set(pool.map(retry, [ANN] * 50))
    assert retry(BOB) != first
    assert api.http.post("/sample", json={"model": "names"}, headers={"Idempotency-Key": "once"}).status_code == 409
    api.reached({"id": first}, "succeeded")


def test_one_key_cannot_fill_the_queue(api):
    jobs = [api.job("sample", ASYNC, model="slow") for _ in range(3)]
    refused = api.http.post("/sample", json={"model": "names"})
    assert refused.status_code == 429 and "this API key" in refused.json()["detail"]
    assert api.job("sample", BOB)["status"] == "succeeded"
    for job in jobs:
        api.http.post(f"/jobs/{job['id']}/cancel")
    assert api.sample()


def test_the_log_has_ids_and_no_input_or_secret(api):
    job = api.job("likelihood", {"X-Request-ID": "mine-1"}, inputs=["zyxwv"])
    api.http.post("/likelihood", json={"model": "names", "inputs": ["zyxwv!"]})
    api.sample()
    text = api.log.read_text()
    own = [line for line in map(json.loads, text.splitlines()) if line.get("request_id") == "mine-1"]
    assert {(line["message"], line["job_id"]) for line in own} == {
        ("POST /likelihood", job["id"]),
        ("job succeeded", job["id"]),
    }
    assert "zyxwv" not in text and "secret" not in text and "bearer" not in text.lower()


def request_of(**fields):
    return json.dumps({"model": "names", **fields}, separators=",:")


@pytest.mark.parametrize(
    ("kind", "make_body", "words"),
    [
        ("sample", lambda: request_of(given="a" * 17_000_000), "16,777,216 bytes"),
        ("sample", lambda: "[" * 16_000_000, "nests deeper"),
        ("likelihood", lambda: request_of(inputs=[[]] * 5_000_000), "lists and objects"),
        ("likelihood", lambda: request_of(inputs=[0] * 4_000_000), "20,000"),
        ("sample", lambda: request_of(forbid=[None] * 3_000_000), "string or an integer"),
        ("sample", lambda: request_of(**{f"f{at}": 0 for at in range(500_000)}), "unknown field"),
        ("sample", lambda: request_of(given='"[\\' * 3_000_000), "1 to 15"),
        ("sample", lambda: request_of(n=10**9), "10,000"),
        ("likelihood", lambda: request_of(model="slow", inputs=["A" * 64] * 20_000, draws=8192), "denoiser work"),
    ],
)
def test_what_is_too_large_is_refused_within_2_seconds_in_little_memory(api, kind, make_body, words):
    process, body = psutil.Process(api.api.pid), make_body()
    if hasattr(process, "rlimit"):
        process.rlimit(psutil.RLIMIT_DATA, (process.memory_info().data + 500 * 2**20, psutil.RLIM_INFINITY))
    began = time.monotonic()
    reply = api.http.post(f"/{kind}", content=body, headers={"Content-Type": "application/json"})
    assert time.monotonic() - began < 2
    assert reply.status_code in (413, 422) and words in reply.json()["detail"]
