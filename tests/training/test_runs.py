"""Training as a process: stopped and resumed, in several at once, and on large files."""

import signal
import subprocess
import sys

import numpy as np
import pytest

import unnoise
from tests.support.commands import UNNOISE, free_port, output_of, running, wait_for
from tests.support.data import QUICK

WORDS = "\n".join(["anna", "maria", "bob", "christopher", "zoe"] * 40)


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_resumes_to_the_same_weights(cli, tmp_path, stop):
    (tmp_path / "words.txt").write_text(WORDS)
    (out := tmp_path / "stopped.safetensors").write_text("an earlier model")
    command = ["train", "words.txt", *QUICK, "--updates", 500, "--dropout", 0.1, "--device", "cpu", "--out"]
    with running([*UNNOISE, *command, out], cwd=tmp_path, stderr=subprocess.PIPE) as process:
        wait_for((tmp_path / "stopped.safetensors.resume").exists)
        process.send_signal(stop)
        assert process.wait() != 0 and "Traceback" not in process.stderr.read()
    assert out.read_text() == "an earlier model"
    assert "different --seed" in cli.refusal(*command, out, "--resume", "--seed", 1)
    assert "Resuming from update" in cli(*command, out, "--resume").err
    cli(*command, "unbroken.safetensors")
    assert out.read_bytes() == (tmp_path / "unbroken.safetensors").read_bytes()


def test_two_processes_under_torchrun_train_one_model(tmp_path):
    (tmp_path / "words.txt").write_text(WORDS)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", 2, "--master-port", free_port()]
    command = [*torchrun, "-m", "unnoise", "train", "words.txt", "--out", "m.safetensors", *QUICK, "--updates", 150]
    done = subprocess.run(
        [*map(str, command), "--device", "cpu"], cwd=tmp_path, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("in each of 2 processes") == done.stderr.count("Wrote") == 1
    held_out = unnoise.load(tmp_path / "m.safetensors").info().held_out
    assert held_out.nll < held_out.baseline_nll / 2


PEAK_GROWTH = """
import resource, sys, unnoise

def peak(data):
    unnoise.train(data, "m.safetensors", updates=2, width=16, depth=1, batch_size=4, quiet=True, device="cpu")
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024

small = peak(sys.argv[1])
print(peak(sys.argv[2]) - small)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="ru_maxrss is in kilobytes only on Linux")
@pytest.mark.parametrize("suffix", [".npy", ".txt"])
def test_a_large_file_takes_under_three_times_its_size(tmp_path, suffix):
    for name, size in (("small", 200_000), ("large", 60_000_000)):
        if suffix == ".npy":
            np.save(tmp_path / name, np.random.default_rng(0).integers(20, size=(size // 50, 50), dtype=np.uint8))
        else:
            (tmp_path / f"{name}.txt").write_text("to be or not to be\n" * (size // 19))
    growth = output_of([sys.executable, "-c", PEAK_GROWTH, f"small{suffix}", f"large{suffix}"], cwd=tmp_path)
    assert int(growth) < 3 * 60_000_000
