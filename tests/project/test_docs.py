"""The examples in the README and the docs run, and the docs keep up with the code."""

import os
import re
import sys
from pathlib import Path

import pytest

from tests.support.commands import ROOT, UNNOISE, output_of, wait_for
from tests.support.service import serving
from unnoise.schemas.requests import LikelihoodOptions, SampleOptions
from unnoise.settings import Settings

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def test_every_example_runs(tmp_path):
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", "no_proxy": "*"}
    printed = []
    with serving([*UNNOISE, "serve"], cwd=tmp_path) as (api, _, _):
        for language, code in (example for page in PAGES for example in examples(page)):
            interpreter = ["sh", "-e"] if language == "sh" else [sys.executable]
            code = code.replace("127.0.0.1:8000", api.url.removeprefix("http://"))
            printed.append(output_of([*interpreter, "-c", code], cwd=tmp_path, env=env))
    assert printed[0].count('"status":"succeeded"') == 2
    assert printed[1].startswith("1000 _") and len(printed[1].splitlines()) == 8
    assert len((tmp_path / "scores.csv").read_text().splitlines()) == 301
    assert len((tmp_path / "scored.csv").read_text().splitlines()) == 3
    with serving([*UNNOISE, "serve", "--models", ".", "--allow-denoiser", "mynet:Net"], cwd=tmp_path) as (api, _, _):
        wait_for(lambda: api.answers("/models/my") and api.answers("/models/own"))
        assert api.sample(model="own")["samples"][0]["value"].isalpha()
        assert api.sample(model="my")["samples"][0]["value"].isalpha()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_field_and_setting_is_documented():
    api, deployment = ((ROOT / f"docs/{name}.md").read_text(encoding="utf-8") for name in ("api", "deployment"))
    assert [
        name for name in SampleOptions.model_fields | LikelihoodOptions.model_fields if f"`{name}`" not in api
    ] == []
    assert [name for name in Settings.model_fields if f"`{name.upper()}`" not in deployment] == []
