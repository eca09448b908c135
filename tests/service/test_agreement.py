"""The library, the command line and HTTP give one answer, idle or under load."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import unnoise
from tests.support.service import ASYNC
from tests.support.toys import served

MODELS = served()
SAMPLING = [
    {"steps": 7, "temperature": 0.7, "top_p": 0.9, "length": 5},
    {"given": "ma?i??", "hole": "?", "allow": {"2": ["d", "r"]}, "forbid": ["a", "e"]},
    {"inputs": ["jo", "__na"]},
    {"start": "marina", "strength": 0.4},
    {"order": "left_to_right"},
    {"order": "confidence"},
    {"model": "labelled", "label": "1", "guidance": 3, "given": "A____T"},
]
SCORING = [
    {"draws": 32, "steps": 9, "per_token": True},
    {"method": "importance", "draws": 16},
    {"method": "ordered", "reference": "mariana"},
    {"only": [1, 2]},
    {"only": "changes", "reference": "marianne"},
    {"model": "labelled", "label": "0", "inputs": ["ACGTAC"], "method": "importance", "reference": "ACGTAA"},
]
REQUESTS = [("sample", {"n": 3, "seed": 7, **fields}) for fields in SAMPLING]
REQUESTS += [("likelihood", {"inputs": ["marianna", "xavianne"], "seed": 7, **fields}) for fields in SCORING]


def by_library(kind, fields):
    fields = dict(fields)
    return getattr(MODELS[fields.pop("model", "names")], kind)(**fields).model_dump()


def by_command(cli, folder, kind, fields):
    arguments = [kind, fields.get("model", "names"), "--json"]
    for name, value in fields.items():
        flag = f"--{name.replace('_', '-')}"
        if name == "inputs":
            (folder / "inputs.txt").write_text("\n".join(value))
            arguments += ["--fill", "inputs.txt"] if kind == "sample" else ["inputs.txt"]
        elif name != "model":
            arguments += [flag] if value is True else [flag, value if isinstance(value, str) else json.dumps(value)]
    return json.loads(cli(*arguments).out)


def assert_same(found, wanted):
    if isinstance(wanted, dict | list):
        assert len(found) == len(wanted)
        for key in wanted if isinstance(wanted, dict) else range(len(wanted)):
            assert_same(found[key], wanted[key])
    else:
        assert found == (pytest.approx(wanted, abs=1e-3) if isinstance(wanted, float) else wanted)


@pytest.mark.parametrize(("kind", "fields"), REQUESTS)
def test_each_field_means_the_same_three_ways(api, cli, tmp_path, monkeypatch, kind, fields):
    monkeypatch.setattr(unnoise, "load", lambda name, device, **_: MODELS[name])
    wanted = by_library(kind, fields)
    assert_same(api.job(kind, **fields)["result"], wanted)
    assert_same(by_command(cli, tmp_path, kind, fields), wanted)


def test_a_seed_gives_one_first_sample(api, cli, names):
    first = names.sample(seed=7).samples[0].value
    for n in (1, 8, 200):
        assert names.sample(n, seed=7, on_frame=lambda frame: None).samples[0].value == first
        assert cli("sample", "names", "-n", n, "--seed", 7).out.split()[0] == first
        for frames in (0, 32):
            assert api.sample(n=n, seed=7, frames=frames)["samples"][0]["value"] == first
    assert api.sample(seed=8)["samples"][0]["value"] != first
    unseeded = api.sample(n=5)
    assert api.sample(n=5, seed=unseeded["seed"]) == unseeded != api.sample(n=5)


def test_ragged_concurrent_requests_each_equal_their_solo_run(api):
    requests = [(kind, fields | {"seed": seed}) for seed in (7, 8) for kind, fields in REQUESTS]
    requests += [("sample", {"n": 1 + 3 * at, "seed": 7, "steps": (7, 8, 9, 1000)[at % 4]}) for at in range(22)]
    assert len(requests) == 48

    def send(at):
        kind, fields = requests[at]
        if at % 3:
            return api.job(kind, **fields)["result"]
        job = api.job(kind, ASYNC, **fields)
        if at % 2:  # a socket dropped midway must not harm its job, or any other
            with api.socket(job) as socket:
                socket.recv()
        return api.events(job)[-1]["job"]["result"]

    shared = lambda: api.metric("unnoise_batch_jobs_sum", api.worker_metrics) - passes(api)  # noqa: E731
    before = shared()
    with ThreadPoolExecutor(48) as clients:
        results = list(clients.map(send, range(48)))
    for request, result in zip(requests, results, strict=True):
        assert_same(result, by_library(*request))
    assert shared() > before


def passes(api):
    return api.metric("unnoise_batch_rows_count", api.worker_metrics)


def test_32_clients_fill_batches_of_over_8_rows(api):
    rows = lambda: api.metric("unnoise_batch_rows_sum", api.worker_metrics)  # noqa: E731
    rows_before, passes_before = rows(), passes(api)
    with ThreadPoolExecutor(32) as clients:
        list(clients.map(lambda seed: api.sample(seed=seed), range(640)))
    assert (rows() - rows_before) / (passes(api) - passes_before) > 8
