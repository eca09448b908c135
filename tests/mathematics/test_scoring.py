"""Scores with known answers, and whether their error bars can be believed."""

import math

import numpy as np
import pytest
import torch

from tests.support.enumeration import PROCESS_NAMES, Exact, assert_follows, small_process, table_chain
from unnoise import DenoiserError, InvalidRequest
from unnoise.model import D3PM, make_process


def constant(probabilities):
    return lambda xt, t: torch.tensor(probabilities, dtype=torch.float64).log().expand(*xt.shape, -1)


@pytest.mark.parametrize("uses_time", [True, False])
def test_independent_symbols_score_their_closed_form(uses_time):
    chain = D3PM(make_process("absorbing", 4), constant([0.6, 0.25, 0.1, 0.05]), 4, uses_time)
    scores = chain.likelihood([[0, 0, 1, 2]], seed=0)
    assert scores.bound and scores.stderr < 0.1
    assert abs(scores.nll + math.log(0.6 * 0.6 * 0.25 * 0.1)) <= 3 * scores.stderr + 1e-9
    assert scores.nll == pytest.approx(4.711, abs=0.1)


@pytest.mark.parametrize("name", ["absorbing", "uniform"])
@pytest.mark.parametrize("timesteps", [10, 1000])
def test_a_uniform_denoiser_costs_two_bits_at_any_number_of_steps(name, timesteps):
    chain = D3PM(make_process(name, 4, timesteps), constant([0.25] * 4), 8)
    scores = chain.likelihood([[0, 1, 2, 3] * 2], draws=4096, seed=0)
    assert scores.stderr < 0.15
    assert abs(scores.bits_per_token - 2) <= 3 * scores.stderr / (8 * math.log(2)) + 1e-9
    assert sum(scores.terms.values()) == pytest.approx(scores.nll)


@pytest.mark.parametrize(
    ("name", "length", "timesteps"), [("absorbing", 4, 30), ("uniform", 3, 100), ("gaussian", 3, 30), ("matrix", 2, 6)]
)
def test_two_standard_errors_cover_the_bound_and_the_delta(name, length, timesteps):
    chain = table_chain(small_process(name, 3, timesteps), length)
    exact = Exact(chain)
    (value, reference), (bound, reference_bound) = exact.inputs[[5, 4]], exact.bounds()[[5, 4]]
    runs = [chain.likelihood([value], seed=seed, reference=reference) for seed in range(300)]
    assert np.mean([bool(abs(run.nll - bound) <= 2 * run.stderr) for run in runs]) >= 0.88
    assert np.mean([bool(abs(run.delta - bound + reference_bound) <= 2 * run.delta_stderr) for run in runs]) >= 0.88


def test_error_bars_hold_on_the_bundled_model(names):
    """Ten letters have 1,023 patterns of masks, so 1,024 draws give the bound itself."""
    truth = names.likelihood(["alexandrio"], draws=1024, reference="alexandria").scores[0]
    assert truth.stderr == 0
    runs = [names.likelihood(["alexandrio"], draws=32, seed=s, reference="alexandria").scores[0] for s in range(200)]
    assert np.mean([abs(run.nll - truth.nll) <= 2 * run.stderr for run in runs]) >= 0.88
    assert np.mean([abs(run.delta.nll - truth.delta.nll) <= 2 * run.delta.stderr for run in runs]) >= 0.88


def test_too_few_draws_give_no_error_bar():
    assert table_chain(small_process("uniform")).likelihood([[0, 1]], draws=3).stderr.isnan()


def test_importance_warns_when_a_few_paths_carry_the_weight():
    rough = table_chain(small_process("uniform", 3, 40), length=4, scale=4)
    assert "few paths" in rough.likelihood([[0, 1, 2, 0]], "importance", 16, seed=0).warnings[0][0]
    even = D3PM(small_process("uniform"), constant([1 / 3] * 3), 4)
    assert even.likelihood([[0, 1, 2, 0]], "importance", 16, seed=0).warnings == [[]]


@pytest.mark.parametrize("name", PROCESS_NAMES)
def test_only_scores_the_sampler_that_is_given_the_rest(name):
    chain = table_chain(small_process(name), length=3, scale=0.7)
    scores = chain.likelihood([[2, a, 1] for a in range(3)], "importance", 20_000, seed=0, only=[1], per_token=True)
    assert not scores.per_token[:, [0, 2]].any()
    shares = chain.sample(40_000, seed=0, given=[2, None, 1])[:, 1].bincount() / 40_000
    np.testing.assert_allclose((-scores.nll).exp(), shares, atol=0.015)


def test_only_changes_compares_at_the_changed_positions(names):
    score = names.likelihood(["marxna"], only="changes", reference="marina", per_token=True).scores[0]
    alone = [each.nll for each in names.likelihood(["marxna", "marina"], only=[3]).scores]
    assert score.terms.length == 0 and np.flatnonzero(score.per_token).tolist() == [3]
    assert (score.nll, score.delta.nll) == pytest.approx((alone[0], alone[0] - alone[1]), abs=1e-4)


def test_shared_noise_makes_a_delta_more_precise_than_its_scores(names):
    value, reference = "mariaelizabeth", "mariaelisabeth"
    apart = [score.stderr for score in names.likelihood([value, reference], seed=0).scores]
    assert names.likelihood([value], seed=0, reference=reference).scores[0].delta.stderr < 0.6 * math.hypot(*apart)
    assert names.likelihood([reference], seed=0, reference=reference).scores[0].delta.nll == 0


@pytest.mark.parametrize("method", ["elbo", "importance", "ordered"])
def test_a_score_does_not_depend_on_the_other_inputs(names, method):
    inputs = ["christopher", "al", "marina", "mariaelizabeth", "christopher"]
    together = names.likelihood(inputs, method=method, seed=1).scores
    for value, score in zip(inputs, together, strict=True):
        assert names.likelihood([value], method=method, seed=1).scores[0].nll == pytest.approx(score.nll, abs=1e-3)


def test_a_name_scores_far_better_than_a_non_name(names):
    name, noise = names.likelihood(["marina", "xqzvjk"]).scores
    assert noise.nll > name.nll + 20
    assert name.terms.length == noise.terms.length > 0


def test_strings_of_a_length_share_just_that_length_s_probability(names):
    letters = "abcdefghijklmnopqrstuvwxyz"
    scores = names.likelihood([a + b for a in letters for b in letters], method="ordered").scores
    length_term = names.likelihood(["al"]).scores[0].terms.length
    assert sum(math.exp(-score.nll) for score in scores) == pytest.approx(math.exp(-length_term), rel=1e-4)
    chances = [math.exp(-score.terms.length) for score in names.likelihood(["a" * n for n in range(1, 16)]).scores]
    lengths = [len(sample.value) for sample in names.sample(3000, seed=0, steps=1).samples]
    assert_follows(np.bincount(lengths, minlength=16)[1:], chances)


def test_a_chain_that_does_not_mix_pays_its_prior_term():
    process = make_process("uniform", 4, 3, start=0.01, stop=0.01)
    assert D3PM(process, constant([0.25] * 4), 1).likelihood([[0]]).terms["prior"] > 1
    leaky = D3PM(make_process("absorbing", 4, 3, start=0.5, stop=0.5), constant([0.25] * 4), 1).likelihood([[0]])
    assert leaky.nll == math.inf and "does not mix" in leaky.warnings[0][0]


def test_a_broken_denoiser_is_an_error():
    process = small_process("absorbing")
    with pytest.raises(DenoiserError, match="NaN"):
        D3PM(process, constant([math.nan] * 3), 2).likelihood([[0, 1]])
    with pytest.raises(DenoiserError, match="must return logits"):
        D3PM(process, constant([0.5] * 4), 2).sample()


@pytest.mark.parametrize("tokens", [[[0, 3]], [[0, -1]], [[0]], [[0.5, 1]], []])
def test_bad_tokens_are_refused(tokens):
    with pytest.raises(InvalidRequest):
        table_chain(small_process("absorbing")).likelihood(tokens)
