"""On a GPU, training works and results are the CPU's."""

import numpy as np
import pytest
import torch

import unnoise
from tests.support.data import bars, people, train

pytestmark = [pytest.mark.cuda, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")]
DATA = {
    "sequence": ["anna", "maria", "bob"] * 30,
    "table": [dict(zip(people(0)[0], row, strict=True)) for row in people()[1:]],
    "image": bars() // np.uint8(2),
}


@pytest.mark.parametrize("process", ["absorbing", "uniform", "gaussian"])
@pytest.mark.parametrize("kind", DATA)
def test_a_model_trained_on_a_gpu_agrees_with_the_cpu(tmp_path, kind, process):
    on_gpu = train(DATA[kind], tmp_path, process=process, timesteps=20, updates=100, device="cuda")
    on_cpu = unnoise.load(tmp_path / "model.safetensors", "cpu")
    assert on_gpu.device.startswith("cuda")
    gpu, cpu = ([s.nll for s in model.likelihood(DATA[kind][:4], seed=0).scores] for model in (on_gpu, on_cpu))
    assert gpu == pytest.approx(cpu, rel=2e-3)
    gpu, cpu = (model.sample(20, seed=0).samples for model in (on_gpu, on_cpu))
    assert sum(first == second for first, second in zip(gpu, cpu, strict=True)) >= 15
