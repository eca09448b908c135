"""What is done for speed gives what the plain way gives."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy import stats

import unnoise
from tests.support.enumeration import small_process
from unnoise.model import D3PM, make_process
from unnoise.model.forward import Forward
from unnoise.model.graphs import Graphs
from unnoise.model.logistic import Logistic
from unnoise.model.run import PAD, Rows

CHECKPOINTS = Path(__file__).parents[1] / "fixtures/checkpoints-1"


COUNT = 20_000


def assert_follows(drawn, probabilities):
    seen, expected = np.bincount(drawn, minlength=len(probabilities)), COUNT * probabilities.numpy()
    assert not seen[expected == 0].any()
    rare = expected < 10
    cells = [np.append(each[~rare], each[rare].sum() + 10) for each in (seen, expected)]
    assert stats.chisquare(*cells).pvalue > 1e-4


def assert_steps_back(process, prediction, s, t):
    xt, times, rng = np.full(COUNT, 17), np.full((2, COUNT), [[s], [t]]), np.random.default_rng(s)
    xs = process.step_back(prediction, xt, *times, np.ones(COUNT), rng.random((2, COUNT)))
    assert_follows(xs, process.reverse(prediction[:1][0].double(), 17, s, t))


@pytest.mark.parametrize(("name", "symbols"), [("gaussian", 256), ("band", 80), ("matrix", 64), ("uniform", 64)])
@pytest.mark.parametrize(("s", "t", "shift"), [(3, 4, 0), (1, 5, 0), (0, 1, 0), (2, 3, -300), (2, 3, 300)])
def test_a_step_over_many_states_draws_from_the_reverse_step(name, symbols, s, t, shift):
    logits = torch.from_numpy(shift + 2 * np.random.default_rng(s).normal(size=symbols)).float()
    assert_steps_back(small_process(name, symbols), logits.expand(COUNT, -1), s, t)


@pytest.mark.parametrize(
    "parameters",
    [(0.1, 0, 0, 0), (-0.8, -1, 4, 30), (-0.7, 10, 3, -2), (-1, -4.5, -8, 0), (1, -10, 0, -3), (0, 0, 800, 0)],
    ids=str,
)
@pytest.mark.parametrize(("symbols", "s", "t"), [(256, 0, 3), (256, 40, 100), (64, 299, 300)])
def test_a_logistic_is_drawn_from_as_its_logits_are(parameters, symbols, s, t):
    w = Logistic(torch.tensor(parameters, dtype=torch.float32).expand(COUNT, -1), symbols)
    assert_steps_back(gaussian(symbols), w, s, t)
    drawn = w.draw(np.arange(COUNT), np.random.default_rng(0).random(COUNT))
    if max(parameters) > 709:  # too much for float64, so it is left to the logits
        assert (drawn == -1).all()
    else:
        assert_follows(drawn, w[:1][0].double().softmax(-1))


@cache
def gaussian(symbols):
    return make_process("gaussian", symbols, 300, "linear")


def test_damaged_weights_behind_a_logistic_head_are_refused():
    model = unnoise.load("fashion", "cpu")
    model._stored.chain.denoiser.output.bias.data[0] = torch.nan
    with pytest.raises(unnoise.DenoiserError, match="NaN or infinite"):
        model.sample(steps=1)


@pytest.mark.parametrize(("name", "symbols"), [("gaussian", 80), ("gaussian", 5), ("uniform", 5), ("absorbing", 5)])
@pytest.mark.parametrize("damage", [torch.nan, torch.inf])
def test_one_damaged_logit_is_refused_on_every_path(name, symbols, damage):
    logits = torch.zeros(symbols).index_fill(0, torch.tensor(2), damage)
    chain = D3PM(make_process(name, symbols, 8), lambda xt, t: logits.expand(*xt.shape, -1), 6)
    for call in (
        chain.sample,
        lambda: chain.sample(temperature=0.5),
        lambda: chain.likelihood(torch.ones(1, 6).long()),
    ):
        with pytest.raises(unnoise.DenoiserError, match="NaN or infinite"):
            call()


def test_an_image_is_the_same_alone_and_in_a_batch_at_other_times():
    table = torch.randn(64, 64, generator=torch.Generator().manual_seed(0))
    chain = D3PM(make_process("gaussian", 64, 5), lambda xt, t: table[xt], 1000)
    assert chain.sample(40, seed=1)[0].equal(chain.sample(1, seed=1)[0])


def rows_of(model, lengths):
    rng, about = np.random.default_rng(0), model.info()
    tokens = np.where(
        np.arange(max(lengths)) < np.array(lengths)[:, None], rng.integers(2, size=(5, max(lengths))), PAD
    )
    row, position = np.nonzero((tokens != PAD) & (rng.random(tokens.shape) < 0.7))
    return Rows(
        tokens, rng.integers(about.timesteps, size=5) + 1, np.arange(5) % (len(about.labels) + 1) - 1, row, position
    )


@pytest.mark.parametrize("name", ["names", "shakespeare", "fashion", CHECKPOINTS / "table.safetensors"], ids=str)
@torch.no_grad()
def test_the_path_for_a_gpu_gives_the_same_logits_and_never_reads_a_value(name):
    model = unnoise.load(name, "cpu")
    network, about = model._stored.chain.denoiser, model.info()
    rows = rows_of(model, [9, 3, 7, 9, 1] if about.codec.min_length == 1 else [about.length] * 5)
    expected, graphs = model._forward.start(rows)(), Graphs(network, torch.device("cpu"))
    torch.testing.assert_close(graphs.answer(rows), expected, atol=2e-3, rtol=1e-4)
    graphs.capture(6 * about.length)
    torch.testing.assert_close(graphs.answer(rows), expected, atol=2e-3, rtol=1e-4)
    # A tensor on the meta device has no values, so whatever would wait for a GPU fails here.
    assert Graphs(network.to("meta"), torch.device("meta")).answer(rows).shape == expected.shape


def test_running_out_of_memory_makes_passes_smaller():
    sizes = []

    def denoiser(xt, t):
        sizes.append(len(xt))
        if len(xt) > most:
            raise torch.OutOfMemoryError
        return (xt[..., None] * torch.arange(3) + t[:, None, None]).sin()

    chain, most = D3PM(make_process("uniform", 3, 20), denoiser, 4), 100
    expected, most = chain.sample(40, seed=0), 6
    sizes.clear()
    assert chain.sample(40, seed=0).equal(expected) and max(sizes[-20:]) <= most
    most = 0
    with pytest.raises(torch.OutOfMemoryError):
        chain.sample()


def test_bfloat16_is_an_option_on_a_cpu(names):
    rough = unnoise.load("names", "cpu", precision="bfloat16")
    exact, near = (model.likelihood(["marina"]).scores[0].nll for model in (names, rough))
    assert 0 < abs(exact - near) < 0.2
    assert Forward(names._stored.chain, "auto").precision == "float32"
