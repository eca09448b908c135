"""On a GPU, training works and results are the CPU's."""

import numpy as np
import pytest
import torch

import unnoise
from tests.support.data import bars, people, train
from tests.support.enumeration import PROCESS_NAMES, Exact, assert_follows, small_process, table_chain
from unnoise.model import D3PM

pytestmark = [pytest.mark.cuda, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")]
DATA = {
    "sequence": ["anna", "maria", "bob"] * 30,
    "table": [dict(zip(people(0)[0], row, strict=True)) for row in people()[1:]],
    "image": bars() // np.uint8(2),
}


@pytest.mark.parametrize("process", ["absorbing", "uniform", "gaussian"])
@pytest.mark.parametrize("kind", DATA)
def test_a_model_trained_on_a_gpu_agrees_with_the_cpu(tmp_path, kind, process):
    train(DATA[kind], tmp_path, process=process, timesteps=20, updates=100, device="cuda")
    on_gpu, on_cpu = (
        unnoise.load(tmp_path / "model.safetensors", each, precision="float32") for each in ("cuda", "cpu")
    )
    assert on_gpu.device.startswith("cuda")
    gpu, cpu = ([s.nll for s in model.likelihood(DATA[kind][:4], seed=0).scores] for model in (on_gpu, on_cpu))
    assert gpu == pytest.approx(cpu, rel=2e-3)
    gpu, cpu = (model.sample(20, seed=0).samples for model in (on_gpu, on_cpu))
    assert sum(first == second for first, second in zip(gpu, cpu, strict=True)) >= 15


class OnGpu(torch.nn.Module):
    def __init__(self, chain, rows):
        super().__init__()
        times = range(1, chain.process.timesteps + 1)
        table = torch.stack([chain.denoiser(torch.from_numpy(rows), torch.full((len(rows),), t)) for t in times])
        self.states, self.table = chain.process.states, torch.nn.Parameter(table.float().cuda())

    def forward(self, xt, t):
        return self.table[t - 1, xt[:, 0] * self.states + xt[:, 1]]


@pytest.mark.parametrize("name", PROCESS_NAMES)
def test_samples_and_scores_are_those_of_enumeration(name):
    exact = Exact(table_chain(small_process(name), scale=0.7))
    chain = D3PM(exact.chain.process, OnGpu(exact.chain, exact.rows), 2)
    assert_follows(exact.counts(chain.sample(60_000, seed=2)), exact.marginal(0))
    scores = chain.likelihood(exact.inputs, draws=8000, seed=3)
    assert (abs(scores.nll.numpy() - exact.bounds()) <= 4.5 * scores.stderr.numpy() + 1e-4).all()


@pytest.mark.parametrize("name", ["names", "shakespeare", "mnist", "fashion"])
def test_graphs_in_bfloat16_score_as_the_cpu_does(name):
    on_gpu, on_cpu = unnoise.load(name, "cuda"), unnoise.load(name, "cpu")
    on_gpu._forward.warm_up()
    inputs = [sample.tokens for sample in on_gpu.sample(3, seed=0, steps=50).samples]
    gpu, cpu = ([s.nll for s in model.likelihood(inputs, draws=5, seed=0).scores] for model in (on_gpu, on_cpu))
    assert gpu == pytest.approx(cpu, rel=0.02)
