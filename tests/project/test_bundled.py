"""The models that ship with the package."""

import pytest

import unnoise
from unnoise import bundled

TYPICAL_BITS = {"names": 5, "shakespeare": 4, "mnist": 0.4, "fashion": 5}


def test_these_are_all_of_them():
    assert sorted(bundled.checkpoints()) == sorted(TYPICAL_BITS)


@pytest.mark.parametrize("name", TYPICAL_BITS)
def test_each_is_small_credited_and_likes_its_own_samples(name):
    model = unnoise.load(name, "cpu")
    about = model.info()
    assert bundled.locate(name).stat().st_size < 4_000_000 and about.credit and about.held_out.split == "test"
    values = [sample.value for sample in model.sample(4, seed=0, steps=32).samples]
    scores = model.likelihood(values, draws=16, seed=0).scores
    assert sum(score.bits_per_token for score in scores) / len(scores) < TYPICAL_BITS[name]


def test_the_digits_are_labelled():
    assert unnoise.load("mnist", "cpu").info().labels == list("0123456789")
