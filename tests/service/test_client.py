"""`unnoise.Client`, and the commands' `--url`."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import unnoise
from tests.support.commands import free_port, output_of
from tests.support.playground import models_folder
from tests.support.service import ASYNC, service
from unnoise.client.fields import LikelihoodFields, SampleFields
from unnoise.errors import Overloaded, Timeout, Unauthorized, Unavailable
from unnoise.schemas.requests import LikelihoodOptions, SampleOptions

LIMITS = {"max_samples": 7, "max_inputs": 3, "max_work": 20_000, "max_jobs": 2, "max_body_bytes": 2000}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return models_folder(tmp_path_factory.mktemp("models"))


@pytest.fixture(scope="module")
def api(folder):
    with service(api_keys="key", **LIMITS) as running:
        running.http.headers["Authorization"] = "Bearer key"
        running.start_worker(toys_and=folder)
        running.wait_for_models()
        yield running


@pytest.fixture
def client(api):
    with unnoise.Client(api.url, "key") as client:
        yield client


@pytest.mark.parametrize(
    "fields", [{"n": 17}, {"n": 3, "inputs": ["a__", "ma", "_o_", "z___"]}, {"n": 9, "inputs": ["a_", "b_"]}]
)
def test_samples_past_the_limits_are_those_of_the_library(client, names, fields):
    assert client.sample("names", seed=3, **fields) == names.sample(seed=3, **fields)


def test_scores_past_the_limits_are_those_of_the_library(client, names):
    inputs = ["anna", "Maria", "christopher", "xqzt", "bo"] * 2
    served = client.likelihood("names", inputs, reference="anne")
    own = names.likelihood(inputs, reference="anne", seed=served.seed)
    pd.testing.assert_frame_equal(served.to_dataframe(), own.to_dataframe(), atol=1e-3)
    with pytest.raises(unnoise.InvalidRequest, match="inputs/7"):
        client.likelihood("names", [*inputs[:7], "4"])


def test_tables_and_images_go_in_and_come_out_as_python_has_them(client, folder):
    table = client.sample("table", 12, seed=0).to_dataframe()
    table.iloc[0, 1] = None
    own = unnoise.load(folder / "table.safetensors", "cpu")
    filled = client.sample("table", inputs=table, seed=1)
    assert filled == own.sample(inputs=table, seed=1) and "<script>" not in filled._repr_html_()
    assert "&lt;script&gt;" in filled._repr_html_() and len(client.likelihood("table", table).scores) == 12
    result = client.sample("image", 2, steps=3)
    images = result.to_images()
    assert images[0].size == (8, 6) and result._repr_html_().count("<img") == 2
    by_image, by_tokens = (
        client.likelihood("image", each, draws=8, seed=0) for each in (images, [s.tokens for s in result.samples])
    )
    assert by_image.scores[1].nll == pytest.approx(by_tokens.scores[1].nll, abs=1e-3)


def test_a_stream_survives_a_restart_of_the_api(api, client):
    events = []
    for event in client.stream("slow", steps=30, seed=0):
        events.append(event)
        if len(events) == 4:
            api.restart_api()
    assert [event.id for event in events] == [event["id"] for event in api.events({"id": events[-1].job.id}, key="key")]
    assert sum(event.type == "frame" for event in events) == 31 and events[-1].job.status == "succeeded"


def test_it_waits_out_a_full_queue_and_cancels_what_it_gives_up_on(api, client):
    with pytest.raises(Timeout):
        unnoise.Client(api.url, "key", timeout=1).sample("slow")
    next(events := client.stream("slow"))
    events.close()
    jobs = [api.job("sample", ASYNC, model="slow") for _ in range(2)]
    with pytest.raises(Overloaded):
        unnoise.Client(api.url, "key", retries=0).sample("names")
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(client.sample, "names")
        with pytest.raises(TimeoutError):
            waiting.result(0.5)
        assert [client.cancel(job["id"]).status for job in jobs] == ["canceled"] * 2
        assert waiting.result().samples


def test_errors_are_those_of_the_library(api, client):
    with pytest.raises(unnoise.ModelNotFound):
        client.sample("absent")
    with pytest.raises(Unauthorized):
        unnoise.Client(api.url).models()
    with pytest.raises(Unavailable, match="does not answer"):
        unnoise.Client(f"127.0.0.1:{free_port()}").models()


def test_the_commands_give_the_same_with_url(api, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("UNNOISE_API_KEY", "key")
    (tmp_path / "in.txt").write_text("anna\nb4d\nbo\nli\neva\n")
    for command in (["sample", "names", "-n", 9, "--watch"], ["likelihood", "names", "in.txt", "--skip-invalid"]):
        here, there = (cli(*command, "--seed", 1, *more) for more in ([], ["--url", api.url]))
        assert [line.split()[0] for line in here.out.splitlines()] == [
            line.split()[0] for line in there.out.splitlines()
        ]
        assert ("t=0" if command[0] == "sample" else "skipped in.txt, line 2") in there.err
    assert json.loads(cli("info", "names", "--json", "--url", api.url).out)["limits"]["samples"] == 7


def test_it_loads_no_torch_and_knows_every_field(api):
    script = f"import sys, unnoise; unnoise.Client('{api.url}', 'key').sample('names'); print('torch' in sys.modules)"
    assert output_of([sys.executable, "-c", script]) == "False\n"
    assert {"n", *SampleFields.__annotations__} == set(SampleOptions.model_fields)
    assert {"inputs", *LikelihoodFields.__annotations__} == set(LikelihoodOptions.model_fields)
