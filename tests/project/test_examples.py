"""The scripts in examples/, which draw the pictures of docs/method.md."""

import math
import runpy
import sys

import pytest
from PIL import Image

from tests.support.commands import ROOT


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    def run(name):
        monkeypatch.setattr(sys, "argv", [name, str(tmp_path / "picture.png")])
        runpy.run_path(f"{ROOT}/examples/{name}.py")
        with Image.open(tmp_path / "picture.png") as picture:
            assert picture.convert("L").getextrema()[0] < 100
        return [line.split() for line in capsys.readouterr().out.splitlines()]

    return run


def test_the_heartbeat_beats_the_published_figure_but_not_the_optimum(run):
    ((bits, _, stderr, *_),) = run("flipping_bit")
    assert math.log2(5) - 3 * float(stderr) <= float(bits) <= 2.414
    assert float(stderr) < 0.02


def test_the_king_spreads_evenly(run):
    assert float(run("king")[0][0]) < 1e-9


def test_every_process_learns_the_swiss_roll(run):
    nats = {line[0]: float(line[1]) for line in run("swiss_roll")}
    assert list(nats) == ["uniform:", "gaussian:", "absorbing:"]
    assert max(nats.values()) < math.log(32 * 32) - 1.5
