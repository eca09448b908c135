"""Models with hand-made denoisers. Run as a module, this is a real worker that serves some, beside `names`."""

import os
import signal
import sys
import time
from pathlib import Path

import torch

import unnoise
from unnoise.codecs import SequenceCodec
from unnoise.model import D3PM, make_process
from unnoise.model.checkpoint import Checkpoint, Description
from unnoise.model.lengths import Lengths


def toy_model(chain, alphabet, name="toy"):
    codec, labels = SequenceCodec(alphabet=alphabet, length=chain.length), list(map(str, range(chain.labels)))
    description = Description.model_construct(codec=codec, labels=labels)
    return unnoise.Model(name, Checkpoint(description, chain, Lengths(), "0" * 12))


def _slow(xt, t):
    time.sleep(0.1)
    return torch.zeros(*xt.shape, 4)


def _fatal(xt, t):
    os.kill(os.getpid(), signal.SIGKILL)


def _labelled(xt, t, label):
    return (xt.sum(1, keepdim=True)[..., None] + xt[..., None] * torch.arange(4) + label[:, None, None]).sin()


def served():
    toys = {
        "slow": D3PM(make_process("absorbing", 4), _slow, 64),
        "broken": D3PM(make_process("absorbing", 4), lambda xt, t: torch.full((*xt.shape, 4), torch.nan), 8),
        "fatal": D3PM(make_process("absorbing", 4), _fatal, 8),
        "labelled": D3PM(make_process("gaussian", 4, 12), _labelled, 6, labels=2),
    }
    return {"names": unnoise.load("names", "cpu")} | {name: toy_model(toys[name], "ACGT", name) for name in toys}


if __name__ == "__main__":
    from unnoise.logs import start_logging
    from unnoise.settings import Settings
    from unnoise.worker.main import Worker

    start_logging("json")
    more = [
        unnoise.load(path, "cpu") for folder in sys.argv[1:] if folder for path in Path(folder).glob("*.safetensors")
    ]
    Worker([*more, *served().values()].copy, Settings()).run()
