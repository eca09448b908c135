"""What holds for every process at any size, and what is refused."""

import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tests.support.commands import output_of
from tests.support.enumeration import CYCLE, PROCESS_NAMES, small_process
from unnoise import InvalidRequest
from unnoise.model import D3PM, logistic_logits, make_process


@st.composite
def processes(draw):
    name, symbols, timesteps = draw(st.sampled_from(PROCESS_NAMES)), draw(st.integers(2, 12)), draw(st.integers(1, 30))
    schedule = draw(st.sampled_from([None, "linear", "cosine", "inverse", "mutual_information"]))
    return small_process(name, symbols, timesteps, schedule=schedule)


def times(data, process, count):
    return sorted(data.draw(st.integers(0, process.timesteps)) for _ in range(count))


@given(processes(), st.data())
def test_transitions_are_stochastic_compose_and_keep_pi(process, data):
    r, s, t = times(data, process, 3)
    q = process.transition(r, t)
    assert q.dtype == torch.float64 and (q >= 0).all()
    np.testing.assert_allclose(q.sum(1), 1, atol=1e-12)
    np.testing.assert_allclose(process.transition(r, s) @ process.transition(s, t), q, atol=1e-12)
    np.testing.assert_allclose(process.stationary @ q, process.stationary, atol=1e-12)
    assert process.stationary.sum() == pytest.approx(1)


@given(processes(), st.data(), st.sampled_from([1, 30, 2000]))
def test_steps_are_distributions_with_finite_gradients(process, data, scale):
    s, t = times(data, process, 2)
    x0, xt = torch.cartesian_prod(torch.arange(process.symbols), torch.arange(process.states)).T
    logits = scale * torch.randn(len(xt), process.symbols, generator=torch.manual_seed(0), dtype=torch.float64)
    reverse = process.reverse(logits.requires_grad_(), xt, s, t)
    for probabilities in (reverse.detach(), process.posterior(x0, xt, s, t)):
        assert (probabilities >= 0).all()
        np.testing.assert_allclose(probabilities.sum(-1), 1, atol=1e-12)
    assert torch.autograd.grad(reverse[:, 0].sum(), logits)[0].isfinite().all()


@given(processes(), st.sampled_from([1, 30, 2000]), st.integers(0, 99))
def test_the_loss_and_its_gradient_are_finite(process, scale, seed):
    torch.manual_seed(seed)
    table = (scale * torch.randn(process.states, process.symbols)).requires_grad_()
    loss = D3PM(process, lambda xt, t: table[xt], 5).loss(torch.randint(process.symbols, (16, 5)), hybrid=0.01)
    assert loss.isfinite() and loss >= -1e-6
    assert torch.autograd.grad(loss, table)[0].isfinite().all()


@given(processes(), st.data())
def test_no_denoiser_moves_a_token_more_often_than_the_sampler_allows(process, data):
    s, t = times(data, process, 2)
    x0, xt = torch.cartesian_prod(torch.arange(process.symbols), torch.arange(process.states)).T
    stays = process.posterior(x0, xt, s, t)[torch.arange(len(xt)), xt]
    assert s == t or (1 - stays).max() <= process.move_bound(torch.tensor(s), torch.tensor(t)) + 1e-12


@given(st.sampled_from(PROCESS_NAMES), st.integers(2, 40), st.sampled_from([1, 2, 10, 100]))
def test_default_schedules_mix(name, symbols, timesteps):
    assert small_process(name, symbols, timesteps).prior_term.mean() < 0.01 * np.log(2)


@pytest.mark.parametrize("name", ["absorbing", "uniform", "grey", "neighbours", "matrix"])
def test_the_mutual_information_schedule_loses_information_evenly(name):
    counts = np.array([9.0, 5, 3, 2, 1])
    process, p = small_process(name, 5, 40, schedule="mutual_information", counts=counts), counts / counts.sum()
    for t in (0, 1, 13, 30, 40):
        joint = p[:, None] * process.transition(0, t)[:5].numpy()
        seen = joint > 0
        information = joint[seen] @ np.log(joint[seen] / np.outer(p, joint.sum(0))[seen])
        assert information == pytest.approx((1 - t / 40) * -(p @ np.log(p)), abs=1e-4)


@given(st.floats(-1, 1), st.floats(-10, 10), st.integers(2, 256))
def test_the_logistic_head_is_finite_far_into_its_tails(loc, log_scale, symbols):
    inputs = torch.tensor([loc, log_scale], requires_grad=True)
    logits = logistic_logits(*inputs, symbols)
    assert logits.isfinite().all() and torch.autograd.grad(logits.sum(), inputs)[0].isfinite().all()


def test_the_stationary_distribution_of_a_matrix_is_found():
    process = make_process("matrix", 3, 10, matrix=CYCLE)
    np.testing.assert_allclose(process.stationary, np.linalg.matrix_power(CYCLE, 500)[0], atol=1e-12)


def test_states_past_the_symbols_are_only_noise():
    process = make_process("matrix", 2, 10, matrix=[[0.2, 0.2, 0.6], [0.2, 0.2, 0.6], [0, 0, 1]])
    assert process.stationary.tolist() == [0, 0, 1]
    assert D3PM(process, lambda xt, t: torch.zeros(*xt.shape, 2), 4).sample(200, seed=0).max() == 1


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("matrix", {"matrix": [[0.5, 0.4], [0.5, 0.5]]}, "row 0 .* sums to 0.9"),
        ("matrix", {"matrix": [[0.9, 0.5], [0.1, 0.5]]}, "transpose"),
        ("matrix", {"matrix": [[1.5, -0.5], [0.5, 0.5]]}, "negative"),
        ("matrix", {"matrix": [[1, 0], [0, 1]]}, "no single stationary"),
        ("matrix", {"matrix": [[1, 0, 0], [0, 1, 0]]}, "square"),
        ("matrix", {"matrix": [[float("nan"), 1], [0, 1]]}, "matrix"),
        ("matrix", {}, "matrix"),
        ("neighbours", {"embeddings": [[1, 0]]}, "one for each"),
        ("uniform", {"band": 2}, "does not apply"),
        ("uniform", {"start": 0.1, "stop": 2}, "at most 1"),
        ("blur", {}, "unknown process"),
    ],
)
def test_refusals_name_the_cause(name, options, cause):
    with pytest.raises(InvalidRequest, match=cause):
        make_process(name, 2, 10, **options)


def test_a_table_too_large_for_memory_is_refused_before_it_is_built():
    with pytest.raises(InvalidRequest, match="GB"):
        make_process("gaussian", 50_000, 1000)


def test_a_dense_process_builds_one_table_on_first_use():
    process = make_process("gaussian", 32, 1000)
    tables = lambda: sum(getattr(held, "ndim", 0) == 3 for held in vars(process).values())  # noqa: E731
    assert tables() == 0
    D3PM(process, lambda xt, t: torch.zeros(*xt.shape, 32), 2).likelihood([[1, 2]], steps=7)
    assert tables() == 1


LARGE_VOCABULARY = """
import resource, torch
from unnoise.model import D3PM, make_process

def use(name, symbols):
    process = make_process(name, symbols, 1000)
    process.posterior([3], [3], 10, 20), process.reverse(torch.zeros(1, symbols), [3], 10, 20)
    chain = D3PM(process, lambda xt, t: torch.zeros(symbols).expand(*xt.shape, -1), 4)
    chain.likelihood(chain.sample(1, seed=0, steps=8), draws=2)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

before = max(use("absorbing", 5), use("uniform", 5))
print(max(use("absorbing", 50_000), use("uniform", 50_000)) - before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="ru_maxrss is in kilobytes only on Linux")
def test_closed_forms_take_under_50_megabytes_at_50_000_symbols():
    assert int(output_of([sys.executable, "-c", LARGE_VOCABULARY])) < 50_000
