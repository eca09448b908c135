"""The reference numbers in golden.json, most of which come from running the D3PM authors' own programs."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
import torch

from tests.support.enumeration import Exact, assert_follows, table_chain
from unnoise.model import logistic_logits, make_process

GOLDEN = json.loads(Path(__file__).with_name("golden.json").read_text())


def each(section):
    return pytest.mark.parametrize("entry", GOLDEN[section], ids=lambda entry: entry.get("process", {}).get("name"))


def assert_close(found, wanted, atol=1e-10):
    np.testing.assert_allclose(np.asarray(found), np.array(wanted, float), atol=atol, rtol=1e-9)


def double(value):
    return torch.tensor(value, dtype=torch.float64)


@each("cases")
def test_schedule_and_matrices(entry):
    process = make_process(**entry["process"])
    assert_close(process.betas, entry["betas"])
    for t, rows in entry["Q"].items():
        assert_close(process.transition(int(t) - 1, int(t))[entry["rows"]], rows)
    for t, rows in entry["Qbar"].items():
        assert_close(process.transition(0, int(t))[entry["rows"]], rows)
    assert_close(process.prior_term / math.log(2), entry["prior_bits"][: process.symbols])
    end = process.transition(0, process.timesteps)  # the reference also has a figure for the mask itself
    assert_close((end.xlogy(end) - end.xlogy(process.stationary)).sum(1) / math.log(2), entry["prior_bits"])


@each("cases")
def test_one_step(entry):
    process = make_process(**entry["process"])
    for probe in entry["probes"]:
        s, t, x0, xt, logits = probe["s"], probe["t"], probe["x0"], probe["xt"], double(probe["logits"])
        assert_close(process.posterior(x0, xt, s, t), probe["posterior"])
        assert_close(process.reverse(logits, xt, s, t), probe["reverse"])
        term = process.term(logits[None], *(torch.tensor([part]) for part in (x0, xt, s, t)))
        assert_close(term[0] / math.log(2), probe["term_bits"])


@each("logistic")
def test_logistic_head(entry):
    logits = logistic_logits(double(entry["loc"]), double(entry["log_scale"]), entry["K"])
    known = [at for at, logit in enumerate(entry["logits"]) if logit is not None]
    assert logits.isfinite().all()
    assert_close(logits[known], [entry["logits"][at] for at in known], atol=1e-7)
    assert_close(logits.softmax(-1), entry["probs"])


@each("neighbours")
def test_neighbours(entry):
    graph = {"embeddings": entry["embeddings"], "k": entry["k"]}
    process = make_process("neighbours", entry["K"], entry["T"], "mutual_information", counts=entry["counts"], **graph)
    assert_close(process.rate, entry["rate"])
    for point in entry["points"]:
        beta = -math.expm1(-point["exponent"] * process.gap)
        assert_close(process.step_matrices(double([beta]))[0], point["expm"])
    exponents = -(-process.betas[:-1]).log1p().cumsum(0) / process.gap
    np.testing.assert_allclose(exponents, entry["mi_exponents"], rtol=2e-3)
    information = process.information(double(entry["counts"]) / sum(entry["counts"]))
    np.testing.assert_allclose(1 - information[1:-1] / information[0], entry["mi_targets"], rtol=2e-3)


def whole_model(entry):
    return table_chain(make_process(**entry["process"]), table=entry["logits"])


@each("whole_models")
def test_the_enumeration_that_other_tests_trust(entry):
    exact = Exact(whole_model(entry))
    assert exact.inputs.tolist() == entry["inputs"]
    assert_close(exact.bounds(), entry["bound_nats"])
    assert_close(-np.log(exact.probabilities()), entry["nll_nats"])


@each("whole_models")
def test_samples_have_the_exact_probabilities(entry):
    samples = whole_model(entry).sample(100_000, seed=1)
    assert_follows(np.bincount(samples @ torch.tensor([3, 1]), minlength=9), np.exp(-np.array(entry["nll_nats"])))


@each("whole_models")
def test_mean_elbo_is_the_exact_bound(entry):
    scores = whole_model(entry).likelihood(entry["inputs"], draws=40_000, seed=1)
    assert ((scores.nll - double(entry["bound_nats"])).abs() < 4 * scores.stderr + 1e-9).all()
    assert scores.stderr.max() < 0.04
