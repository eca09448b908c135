"""What users have stored opens in every later release. Fixtures are never remade; a new format adds its own."""

import json
import os
import shutil
from pathlib import Path

import pytest
import safetensors.torch
import torch

import unnoise
from tests.support.data import train
from unnoise.model.checkpoint import FORMAT, metadata_of
from unnoise.model.training.state import STATE_FORMAT

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_checkpoints_of_every_format_give_their_old_scores(version):
    folder = FIXTURES / f"checkpoints-{version}"
    expected = json.loads((folder / "expected.json").read_text(encoding="utf-8"))
    assert sorted(expected) == sorted(path.stem for path in folder.glob("*.safetensors"))
    for name, old in expected.items():
        model = unnoise.load(folder / f"{name}.safetensors", "cpu", allow_denoisers=["tests.own.networks:Small"])
        assert model.info().model_dump(mode="json", include=set(old["info"])) == old["info"]
        score = model.likelihood([old["value"]], seed=0, **old["options"]).scores[0]
        assert score.nll == pytest.approx(old["nll"], abs=1e-3 + 5 * old["stderr"])


@pytest.mark.parametrize("version", range(1, STATE_FORMAT + 1))
def test_training_state_of_every_format_resumes(tmp_path, capsys, version):
    shutil.copy(FIXTURES / f"training-state-{version}", tmp_path / "model.safetensors.resume")
    model = train(["abc", "cab", "bb"] * 20, tmp_path, width=8, updates=150, resume=True, quiet=False)
    assert "Resuming from update 100" in capsys.readouterr().err
    assert model.info().held_out.nll < model.info().held_out.baseline_nll


def test_a_checkpoint_that_cannot_be_used_gets_one_line(cli, tmp_path):
    content = (FIXTURES / "checkpoints-1/sequence.safetensors").read_bytes()
    tensors, header = safetensors.torch.load(content), json.loads(metadata_of(content)["unnoise"])
    broken = {
        "cut short": content[: len(content) // 2],
        "newer": safetensors.torch.save(tensors, {"unnoise": json.dumps(header | {"format": FORMAT + 1})}),
        "not an unnoise checkpoint": safetensors.torch.save(tensors),
        "damaged": safetensors.torch.save(tensors | {"denoiser.output.bias": torch.zeros(99)}, metadata_of(content)),
    }
    for cause, damaged in broken.items():
        (tmp_path / "m.safetensors").write_bytes(damaged)
        assert cause in (line := cli.refusal("sample", "m.safetensors")) and "m.safetensors" in line
    assert "names" in cli.refusal("info", "absent.safetensors")


def test_a_checkpoint_respects_the_umask(tmp_path):
    earlier = os.umask(0o022)
    try:
        train(["abc", "cab"] * 20, tmp_path)
    finally:
        os.umask(earlier)
    assert (tmp_path / "model.safetensors").stat().st_mode & 0o777 == 0o644
