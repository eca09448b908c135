"""Training finds what is in the data, and nothing more."""

import numpy as np
import pytest

from tests.support.data import train
from tests.support.enumeration import PROCESS_NAMES
from unnoise import InvalidRequest

FREQUENCIES = np.array([0.6, 0.25, 0.1, 0.05])
SKEWED = [[0.1, 0.6, 0.2, 0.1], [0.1, 0.1, 0.6, 0.2], [0.2, 0.1, 0.1, 0.6], [0.4, 0.4, 0.1, 0.1]]


@pytest.mark.parametrize("process", PROCESS_NAMES)
def test_every_process_samples_the_frequencies_that_it_was_trained_on(tmp_path, process):
    tokens = np.random.default_rng(0).choice(4, (20_000, 4), p=FREQUENCIES)
    own = {"matrix": SKEWED} if process == "matrix" else {}
    model = train(tokens, tmp_path, process=process, timesteps=20, updates=250, batch_size=256, **own)
    drawn = np.ravel([sample.tokens for sample in model.sample(4000, seed=0).samples])
    assert np.abs(np.bincount(drawn) / len(drawn) - FREQUENCIES).sum() / 2 < 0.02


@pytest.mark.parametrize("rows", [2, 10, 60, 400])
@pytest.mark.parametrize("kind", ["table", "sequence", "image"])
def test_coin_flips_are_not_overfitted_however_few(tmp_path, kind, rows):
    flips = np.random.default_rng(rows).integers(2, size=(rows + 200, 16))
    values = {
        "table": [dict(zip("abcdefghijklmnop", row.tolist(), strict=True)) for row in flips],
        "sequence": ["".join("HT"[flip] for flip in row) for row in flips],
        "image": (255 * flips).astype(np.uint8).reshape(-1, 4, 4),
    }[kind]
    model = train(values[:rows], tmp_path, updates=150, width=32, batch_size=32, learning_rate=0.01)
    assert np.mean([score.bits_per_token for score in model.likelihood(values[rows:], draws=4).scores]) < 1.05


def test_a_change_is_found_at_its_position(tmp_path):
    model = train([("ACGT" * 7)[phase : phase + 24] for phase in range(4)] * 50, tmp_path, updates=200, width=32)
    original = "ACGT" * 6
    changed = f"{original[:15]}A{original[16:]}"
    for seed in range(60):
        before, after = model.likelihood([original, changed], seed=seed, per_token=True, reference=original).scores
        assert np.subtract(after.per_token, before.per_token).argmax() == 15
        assert after.delta.nll > 0


def test_labels_steer_samples_and_scores(tmp_path):
    model = train(["aaa", "bbbbb"] * 100, tmp_path, labels=["short", "long"] * 100, updates=120)
    assert model.info().labels == ["long", "short"]
    assert [sample.value for sample in model.sample(40, seed=0, label="long", guidance=2).samples].count("bbbbb") >= 38
    right, none, wrong = (model.likelihood(["aaa"], label=label).scores[0].nll for label in ("short", None, "long"))
    assert right < none < wrong


def test_a_chain_that_does_not_mix_is_refused_with_a_setting_that_does(tmp_path):
    data, slow = ["abc", "cab"] * 20, {"process": "gaussian", "timesteps": 20}
    with pytest.raises(InvalidRequest, match=r"does not mix.*--schedule mutual_information"):
        train(data, tmp_path, schedule="linear", **slow)
    assert train(data, tmp_path, schedule="mutual_information", **slow).info().process == "gaussian"


def test_the_report_sets_the_model_beside_independent_symbols(tmp_path, capsys):
    rows = np.random.default_rng(0).integers(4, size=(3000, 1)).repeat(4, 1)
    held_out = train(rows, tmp_path, updates=200, batch_size=64, quiet=False).info().held_out
    assert held_out.baseline_nll == pytest.approx(4 * np.log(4), abs=0.02)
    assert held_out.nll == pytest.approx(np.log(4), abs=0.1)
    assert f"Independent symbols: {held_out.baseline_nll:.3f}" in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.loss.png", "model.safetensors"]


def test_the_held_out_error_is_honest_where_items_repeat(tmp_path):
    rows = np.tile(np.eye(2, dtype=int).repeat(4, 1), (3000, 1))
    model = train(rows, tmp_path, process="uniform", updates=60)
    held_out, precise = model.info().held_out, model.likelihood(rows[:2], draws=20_000, seed=0).scores
    assert held_out.nll == pytest.approx(np.mean([score.nll for score in precise]), abs=4 * held_out.stderr)
