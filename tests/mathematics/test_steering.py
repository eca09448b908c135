"""What each option of sampling does to the distribution."""

import numpy as np
import pytest
import torch

from tests.support.enumeration import PROCESS_NAMES, Exact, assert_follows, small_process, table_chain
from tests.support.toys import toy_model
from unnoise import InvalidRequest
from unnoise.model import D3PM, make_process

P = torch.tensor([0.6, 0.25, 0.1, 0.05], dtype=torch.float64)
every_process = pytest.mark.parametrize("name", PROCESS_NAMES)


def independent(name):
    """A perfect denoiser for independent symbols. Under any process, that is their frequencies."""
    return D3PM(small_process(name, 4, 12), lambda xt, t: P.log().expand(*xt.shape, -1), 2)


def assert_frequencies(tokens, weights):
    assert_follows(tokens.flatten().bincount(minlength=4), weights / weights.sum())


@every_process
def test_temperature_top_p_and_bans_reshape_the_prediction(name):
    chain = independent(name)
    assert_frequencies(chain.sample(5000, seed=0), P)
    assert_frequencies(chain.sample(5000, seed=1, temperature=2), P.sqrt())
    assert_frequencies(chain.sample(5000, seed=2, forbid=[0]), P * torch.tensor([0, 1, 1, 1]))
    allowed = chain.sample(5000, seed=3, allow={1: [1, 3]})
    assert_frequencies(allowed[:, 0], P)
    assert_frequencies(allowed[:, 1], P * torch.tensor([0, 1, 0, 1]))


@pytest.mark.parametrize("name", ["absorbing", "uniform"])
def test_top_p_keeps_the_likeliest_symbols(name):
    assert_frequencies(independent(name).sample(5000, seed=0, top_p=0.8), P * torch.tensor([1, 1, 0, 0]))


@pytest.mark.parametrize("guidance", [0, 1, 2.5])
def test_guidance_extrapolates_from_no_label_to_the_label(guidance):
    by_label = torch.stack([P.flip(0), P, torch.tensor([0.1, 0.4, 0.4, 0.1])]).log()
    chain = D3PM(
        make_process("absorbing", 4), lambda xt, t, label: by_label[label, None].expand(-1, 2, -1), 2, labels=2
    )
    wanted = (guidance * by_label[1] + (1 - guidance) * by_label[2]).exp()
    assert_frequencies(chain.sample(5000, seed=0, label=1, guidance=guidance), wanted)
    for label in (0, 1, None):
        nll = chain.likelihood([[0, 3]], "ordered", label=label).nll
        assert nll.item() == pytest.approx(-by_label[2 if label is None else label, [0, 3]].sum().item())


@every_process
def test_start_corrupts_and_then_denoises(name):
    chain = table_chain(small_process(name))
    exact = Exact(chain)
    corrupted = np.kron(*exact.forward(0, 3)[[2, 0]])
    samples = chain.sample(30_000, seed=0, start=[2, 0], strength=0.5)
    assert_follows(exact.counts(samples), exact.marginal(0, corrupted, first_t=3))
    assert chain.sample(5, start=[2, 0], strength=0).tolist() == [[2, 0]] * 5


@every_process
def test_frames_are_the_true_chain(name):
    chain = table_chain(small_process(name))
    exact, model, seen = Exact(chain), toy_model(chain, "abc"), []
    for seed in range(60):
        model.sample(16, seed=seed, frames=3, on_frame=seen.append)
    halfway = [sample.tokens for frame in seen if frame.t == 3 for sample in frame.samples]
    assert len(halfway) == 960
    assert_follows(exact.counts(halfway), exact.marginal(3))


@every_process
def test_forward_frames_lead_from_the_start_value_to_the_reverse_chain(name):
    model, frames = toy_model(table_chain(small_process(name)), "abc"), []
    result = model.sample(8, seed=0, start="ca", strength=1, frames=3, on_frame=frames.append)
    assert [(frame.direction[0], frame.t) for frame in frames] == list(zip("fffrrr", [0, 3, 6, 6, 3, 0], strict=True))
    values = [[sample.value for sample in frame.samples] for frame in frames]
    assert values[0] == ["ca"] * 8 and values[2] == values[3]
    assert values[-1] == [sample.value for sample in result.samples]
    assert model.sample(8, seed=0, start="ca", strength=1) == result


@every_process
def test_no_unwanted_symbol_is_ever_drawn(name):
    alphabet = "ABCDEFGHIKLMNPQRSTVWXYZ"
    table = torch.randn(len(alphabet) + 1, len(alphabet), generator=torch.manual_seed(0))
    model = toy_model(D3PM(small_process(name, len(alphabet), 20), lambda xt, t: table[xt], 7), alphabet)
    rules = {"given": "MK___LV", "forbid": list("BZXC")}
    values = [sample.value for sample in model.sample(200, seed=0, allow={3: ["D", "E"]}, **rules).samples]
    assert {value[:2] + value[5:] for value in values} == {"MKLV"}
    assert {value[3] for value in values} == {"D", "E"}
    assert set("".join(values)) <= set(alphabet) - set("BZXC")
    for empty in ([], ["B"]):
        with pytest.raises(InvalidRequest, match="leaves no symbol") as refusal:
            model.sample(allow={3: empty}, **rules)
        assert refusal.value.status == 422 and refusal.value.errors[0].pointer == "/allow/3"


def test_given_is_the_true_conditional_for_a_denoiser_that_is_right():
    joint = torch.rand(3, 3, generator=torch.manual_seed(0), dtype=torch.float64) ** 3
    first, second = (torch.cat([each, each.sum(0, keepdim=True)]).log() for each in (joint.T, joint))
    denoiser = lambda xt, t: torch.stack([first[xt[:, 1]], second[xt[:, 0]]], 1)  # noqa: E731
    samples = D3PM(make_process("absorbing", 3), denoiser, 2, False).sample(20_000, seed=0, given=[None, 1])
    assert_follows(samples[:, 0].bincount(), joint[:, 1] / joint[:, 1].sum())


def test_confidence_reveals_the_surest_position_first():
    logits = torch.tensor([[0.0, 0.0], [9.0, 0.0], [0.1, 0.0]])
    model, frames = (
        toy_model(D3PM(make_process("absorbing", 2), lambda xt, t: logits.expand(len(xt), 3, 2), 3), "ab"),
        [],
    )
    model.sample(16, seed=0, order="confidence", frames=200, on_frame=frames.append)
    assert {s.value for frame in frames for s in frame.samples if s.value.count("_") == 2} == {"_a_"}


def test_holes_prefixes_lengths_and_many_inputs(names):
    values = lambda **options: [sample.value for sample in names.sample(30, seed=0, **options).samples]  # noqa: E731
    assert {(value[:2], value[5:]) for value in values(given="ma___a")} == {("ma", "a")}
    assert {(value[:2], len(value)) for value in values(given="ma?", hole="?", length=8)} == {("ma", 8)}
    prefixed = values(given="jo")
    assert all(value.startswith("jo") for value in prefixed) and len(set(map(len, prefixed))) > 2
    assert [value[0] for value in values(inputs=["z___", "b_"])] == ["z"] * 30 + ["b"] * 30
    assert names.sample(given="Ma_").warnings == ["'M' was read as 'm', the letter case that this model knows"]


@every_process
def test_a_sample_depends_on_the_seed_and_its_index_alone(name):
    chain = table_chain(small_process(name), length=4)
    many = chain.sample(40_000, seed=7)
    assert chain.sample(3, seed=7).equal(many[:3]) and chain.sample(20_000, seed=7).equal(many[:20_000])
    assert not chain.sample(50, seed=8).equal(many[:50])
