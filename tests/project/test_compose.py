"""The compose files. No Docker engine is needed: their own commands run here as plain processes."""

import json
import re
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
import torch
import yaml

from tests.support.commands import ROOT, free_port, output_of, program, running, wait_for
from tests.support.service import ASYNC, Api
from unnoise import bundled


def test_both_files_are_valid():
    command = [program("docker-compose"), "-f", "docker-compose.yml"]
    output_of([*command, "config", "-q"], cwd=ROOT)
    services = yaml.safe_load(output_of([*command, "-f", "docker-compose.gpu.yml", "config"], cwd=ROOT))["services"]
    worker = services["worker"]
    assert worker["environment"]["UNNOISE_DEVICE"] == "cuda" and "deploy" not in services["api"]
    assert {port["host_ip"] for each in services.values() for port in each.get("ports", ())} == {"127.0.0.1"}
    assert "ports" not in services["redis"] and worker["volumes"][0]["target"] == "/models"
    assert worker["build"]["args"]["TORCH_BACKEND"].startswith("cu") and "args" not in services["api"]["build"]
    assert worker["deploy"]["resources"]["reservations"]["devices"][0]["capabilities"] == ["gpu"]


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a GPU")
def test_asking_for_a_gpu_that_is_not_there_is_an_error(cli, monkeypatch):
    monkeypatch.setenv("UNNOISE_DEVICE", "cuda")
    assert "cuda was asked for" in cli.refusal("worker")


def test_the_compose_commands_make_a_service_that_prometheus_scrapes(tmp_path):
    ports = {port: free_port() for port in ("6379", "8000", "9100", "9101", "9090")}

    def local(text):
        """Loopback for every host, and a free port or a scratch path for each of the containers' own."""
        text = re.sub(r"\b(redis|api|worker)(?=:[0-9])|0\.0\.0\.0", "127.0.0.1", text)
        text = re.sub("|".join(ports), lambda port: str(ports[port[0]]), text)
        text = text.replace("${UNNOISE_API_KEYS:-}", "key").replace("/models", str(bundled.FOLDER))
        return re.sub(r"(^|(?<==))(/etc/prometheus|/prometheus|/data)", str(tmp_path), text)

    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    del services["grafana"]
    config = yaml.safe_load((ROOT / "deploy/prometheus.yml").read_text())
    for job in config["scrape_configs"]:  # there is no Docker DNS here
        (found,) = job.pop("dns_sd_configs")
        assert str(found["port"]) in services[found["names"][0]]["command"]
        job["static_configs"] = [{"targets": [local(f"{found['names'][0]}:{found['port']}")]}]
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(config))
    shutil.copy(ROOT / "deploy/alerts.yml", tmp_path)
    services["prometheus"]["command"].insert(0, "prometheus")
    services["redis"]["command"] += ["--bind", "127.0.0.1"]
    programs = {name: program(name) for name in ("prometheus", "redis-server")}
    programs["unnoise"] = Path(sys.executable).with_name("unnoise")
    api, prometheus = (Api(f"http://127.0.0.1:{ports[port]}") for port in ("8000", "9090"))
    api.http.headers["Authorization"] = "Bearer key"

    def scraped(query):
        return prometheus.http.get("/api/v1/query", params={"query": query}).json()["data"]["result"]

    with ExitStack() as stack:
        for service in services.values():
            name, *arguments = service["command"]
            env = {key: local(value) for key, value in service.get("environment", {}).items()}
            stack.enter_context(running([programs[name], *map(local, arguments)], env, cwd=tmp_path))
        wait_for(lambda: api.answers("/models/names") and prometheus.answers("/-/ready"))
        output_of([sys.executable, *map(local, services["worker"]["healthcheck"]["test"][2:])])
        assert len(api.sample(n=2)["samples"]) == 2
        wait_for(lambda: scraped('unnoise_request_seconds_count{job="api", route="/sample", status="200"} == 1'))
        wait_for(lambda: scraped('unnoise_jobs_total{job="worker", outcome="succeeded"} == 1'))
        assert len(scraped("up == 1")) == 2
        dashboard = (ROOT / "deploy/grafana/dashboards/unnoise.json").read_text()
        for panel in json.loads(dashboard)["panels"]:
            assert isinstance(scraped(panel["targets"][0]["expr"]), list)
        api.events(api.job("sample", ASYNC), key="key")
        for name in set(re.findall(r"unnoise_\w+", dashboard + (ROOT / "deploy/alerts.yml").read_text())):
            wait_for(lambda name=name: scraped(name))


def test_the_alerts_fire_when_they_should():
    for check in (
        ["check", "config", ROOT / "deploy/prometheus.yml"],
        ["test", "rules", ROOT / "tests/project/alerts.test.yml"],
    ):
        assert "SUCCESS" in output_of([program("promtool"), *check])
