"""A researcher's own denoiser: trained, saved, trusted and served."""

import math
import sys

import pytest
import torch

import unnoise
from tests.own.networks import Small
from tests.support.commands import ROOT, UNNOISE
from tests.support.data import people, write_csv
from tests.support.enumeration import CYCLE, PROCESS_NAMES, small_process
from tests.support.service import serving
from unnoise.model import D3PM, make_process

SMALL = "tests.own.networks:Small"


def test_it_is_trained_with_its_own_matrix_and_served(cli, tmp_path):
    (tmp_path / "words.txt").write_text("abcabc\nabcab\nabca\n" * 60)
    write_csv(tmp_path / "cycle.csv", CYCLE)
    flags = ["--matrix", "cycle.csv", "--timesteps", 10, "--width", 8, "--updates", 150, "--learning-rate", 0.02]
    cli("train", "words.txt", "--out", "own.safetensors", "--denoiser", SMALL, "--batch-size", 16, *flags)
    model = unnoise.load(tmp_path / "own.safetensors", "cpu", allow_denoisers=[SMALL])
    assert model.info().held_out.nll < 0.8 * model.info().held_out.baseline_nll
    command = [*UNNOISE, "serve", "--models", tmp_path, "--allow-denoiser", SMALL]
    # Ahead of the installed packages, since one of the benchmark's peers brings a `tests` of its own.
    with serving(command, env={"PYTHONPATH": str(ROOT)}) as (api, _, _):
        assert api.sample(model="own", n=8, seed=3) == model.sample(8, seed=3).model_dump()


def test_weights_from_one_s_own_loop_are_saved_whole(tmp_path, monkeypatch):
    process = make_process("matrix", 3, 10, matrix=CYCLE)
    network = Small(process.states, 3, 10, labels=2, width=6)
    chain = D3PM(process, network, 5, labels=2, predicts="posterior")
    optimiser = torch.optim.Adam(network.parameters())
    chain.loss(torch.randint(3, (8, 5)), label=1).backward()
    optimiser.step()
    chain.save(path := tmp_path / "own.safetensors", SMALL, options={"width": 6}, alphabet="xyz", labels=["no", "yes"])
    monkeypatch.setenv("UNNOISE_ALLOW_DENOISERS", f"other:one, {SMALL}")
    model = unnoise.load(path, "cpu")
    assert [each.tokens for each in model.sample(9, seed=1, label="yes").samples] == chain.sample(
        9, 1, label=1
    ).tolist()
    assert model.likelihood(["xyzzy"], seed=1).scores[0].nll == chain.likelihood([[0, 1, 2, 2, 1]], seed=1).nll[0]
    with pytest.raises(unnoise.InvalidRequest, match="do not fit"):
        chain.save(path, SMALL)
    assert unnoise.load(path).revision == model.revision


def test_a_factory_that_is_not_allowed_is_not_imported(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "mine.py").write_text("open('imported', 'w').close()\nfrom tests.own.networks import Small as make")
    D3PM(make_process("uniform", 3, 4), Small(3, 3, 4), 5).save("own.safetensors", "mine:make")
    (tmp_path / "imported").unlink()
    del sys.modules["mine"]
    assert "--allow-denoiser mine:make" in cli.refusal("sample", "own.safetensors", "--allow-denoiser", "mine:other")
    assert not (tmp_path / "imported").exists()
    assert cli("sample", "own.safetensors", "--allow-denoiser", "mine:make").out
    del sys.modules["mine"]


def test_a_table_s_columns_keep_their_own_symbols(tmp_path):
    table = write_csv(tmp_path / "people.csv", people(100))
    model = unnoise.train(table, tmp_path / "m", denoiser=SMALL, drop=["id"], updates=2, batch_size=4, quiet=True)
    assert {each.value["country"] for each in model.sample(50, seed=0).samples} <= {"FR", "DE", "PT", "<other>", ""}


@pytest.mark.parametrize(
    ("factory", "cause"),
    [("resnet", "package.module:factory"), ("absent:make", "cannot import"), ("tests.own.networks:broken", "raised")],
)
def test_a_bad_factory_is_named(tmp_path, factory, cause):
    with pytest.raises(unnoise.UnnoiseError, match=cause):
        unnoise.train(["abc", "cab"] * 9, tmp_path / "m", denoiser=factory, updates=1, quiet=True)


@pytest.mark.parametrize("name", PROCESS_NAMES)
def test_a_bayes_posterior_gives_the_entropy_and_the_frequencies(name):
    process, p = small_process(name), torch.tensor([0.6, 0.3, 0.1], dtype=torch.float64)
    qbar = torch.stack([process.transition(0, t)[:3] for t in range(process.timesteps + 1)])

    def bayes(xt, t):
        return (p * qbar[t[:, None], :, xt]).clamp(min=1e-300).log()

    chain = D3PM(process, bayes, 1, predicts="posterior")
    frequencies = chain.sample(20_000, seed=0).flatten().bincount() / 20_000
    assert frequencies.tolist() == pytest.approx(p.tolist(), abs=0.012)
    assert (chain.sample(2000, seed=0, top_p=0.01, steps=1) == 0).all()
    scores = chain.likelihood([[0], [1], [2]], "importance", draws=64, seed=0)
    assert scores.nll.tolist() == pytest.approx((-p.log()).tolist(), abs=0.02)
    tokens = torch.tensor([0] * 6 + [1] * 3 + [2]).repeat(4000)[:, None]
    loss = chain.loss(tokens, hybrid=0, generator=torch.Generator().manual_seed(0))
    assert float(loss) == pytest.approx(-sum(share * math.log(share) for share in p.tolist()), abs=0.04)
