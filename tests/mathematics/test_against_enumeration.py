"""Every process, with and without skipping, against sums over all states."""

import numpy as np
import pytest
import torch

from tests.support.enumeration import PROCESS_NAMES, Exact, assert_follows, small_process, table_chain

CHAINS = [(name, True) for name in PROCESS_NAMES] + [("absorbing", False)]


@pytest.fixture(params=CHAINS, ids=lambda pair: pair[0] + "-without-time" * (not pair[1]))
def chain(request):
    name, uses_time = request.param
    return table_chain(small_process(name), length=2 if uses_time else 3, uses_time=uses_time, scale=0.7)


@pytest.fixture(params=[None, 4, 1], ids=["every-step", "four-steps", "one-step"])
def steps(request):
    return request.param


def assert_within_error(found, stderr, wanted):
    gap = np.asarray(found) - wanted
    assert (np.abs(gap) <= 4.5 * np.asarray(stderr) + 1e-9).all()
    assert abs(gap.sum()) <= 4 * np.linalg.norm(stderr) + 1e-9


def test_samples_follow_the_exact_distribution(chain, steps):
    exact = Exact(chain, steps)
    assert exact.probabilities().sum() == pytest.approx(1)
    assert_follows(exact.counts(chain.sample(60_000, seed=2, steps=steps)), exact.marginal(0))


def test_the_elbo_is_unbiased(chain, steps):
    exact = Exact(chain, steps)
    scores = chain.likelihood(exact.inputs, draws=8000, seed=3, steps=steps, per_token=True)
    assert_within_error(scores.nll, scores.stderr, exact.bounds())
    np.testing.assert_allclose(sum(scores.terms.values()), scores.nll, atol=1e-9)
    np.testing.assert_allclose(scores.per_token.sum(1), scores.nll, atol=1e-9)


def mean_over_seeds(chain, tokens, seeds, **options):
    nll = np.array([chain.likelihood(tokens, seed=seed, **options).nll.numpy() for seed in range(seeds)])
    return nll.mean(0), nll.std(0, ddof=1) / seeds**0.5


@pytest.mark.parametrize("steps", [None, 4])
def test_the_elbo_is_unbiased_with_fewer_draws_than_steps(chain, steps):
    exact = Exact(chain, steps)
    assert_within_error(*mean_over_seeds(chain, exact.inputs[1:2], 300, draws=2, steps=steps), exact.bounds()[1:2])


@pytest.mark.parametrize("steps", [None, 4])
def test_importance_with_one_path_is_the_bound_in_the_mean(chain, steps):
    exact = Exact(chain, steps)
    found = mean_over_seeds(chain, exact.inputs[1:2], 300, method="importance", draws=1, steps=steps)
    assert_within_error(*found, exact.bounds()[1:2])


def test_importance_approaches_the_exact_likelihood(chain, steps):
    exact = Exact(chain, steps)
    nll = -np.log(exact.probabilities())
    scores = chain.likelihood(exact.inputs, "importance", 10_000, seed=4, steps=steps, per_token=True)
    assert_within_error(scores.nll, scores.stderr, nll)
    assert np.abs(scores.nll.numpy() - nll).mean() < 0.03
    np.testing.assert_allclose(scores.per_token.sum(1), scores.nll, atol=1e-9)


def test_the_mean_loss_is_the_bound_less_the_prior_term(chain):
    exact, generator = Exact(chain), torch.manual_seed(5)
    tokens = torch.from_numpy(exact.inputs[1]).expand(1000, -1)
    losses = np.array([chain.loss(tokens, hybrid=0, generator=generator) * chain.length for _ in range(30)])
    wanted = exact.bounds()[1] - float(chain.process.prior_term[tokens[0]].sum())
    assert abs(losses.mean() - wanted) < 4 * losses.std(ddof=1) / 30**0.5


@pytest.mark.parametrize("uses_time", [True, False])
def test_ordered_is_the_exact_likelihood_of_the_left_to_right_sampler(uses_time):
    chain = table_chain(small_process("absorbing"), length=3, uses_time=uses_time)
    exact = Exact(chain)
    scores = chain.likelihood(exact.inputs, "ordered")
    assert not scores.bound and not scores.stderr.any()
    assert (-scores.nll).exp().sum() == pytest.approx(1, abs=1e-12)
    samples = chain.sample(60_000, seed=6, order="left_to_right")
    assert_follows(exact.counts(samples)[exact.is_clean], (-scores.nll).exp())


@pytest.mark.parametrize("name", PROCESS_NAMES)
def test_no_method_falls_below_the_exact_likelihood(name):
    chain = table_chain(small_process(name), length=3)
    exact = Exact(chain)
    nll = -np.log(exact.probabilities())
    assert len(nll) == 27 and np.exp(-nll).sum() == pytest.approx(1)
    for method in ("elbo", "importance"):
        scores = chain.likelihood(exact.inputs, method, draws=1000, seed=7)
        assert scores.bound and (scores.nll + 4 * scores.stderr >= torch.from_numpy(nll)).all()


def test_the_masked_elbo_of_a_longer_row_is_unbiased_when_counts_share_strata():
    chain = table_chain(small_process("absorbing", 2, 8), length=5, uses_time=False)
    exact = Exact(chain)
    bounds = exact.bounds()
    for draws in (2, 30):
        assert_within_error(*mean_over_seeds(chain, exact.inputs[::16], 200, draws=draws), bounds[::16])
    np.testing.assert_allclose(chain.likelihood(exact.inputs).nll, bounds, atol=1e-9)
