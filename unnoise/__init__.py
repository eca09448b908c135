"""Train, sample and score discrete denoising diffusion models.

>>> names = unnoise.load("names")
>>> names.sample(n=4, seed=7).samples[0].value
>>> names.likelihood(["anna"]).scores[0].nll
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from unnoise.errors import CheckpointError, DataError, DenoiserError, InvalidRequest, ModelNotFound, UnnoiseError

if TYPE_CHECKING:
    from unnoise.client import Client
    from unnoise.model.importing import import_model
    from unnoise.model.loaded import Model, load
    from unnoise.model.training import train
    from unnoise.schemas.results import LikelihoodResult, SampleResult

__all__ = [
    "CheckpointError",
    "Client",
    "DataError",
    "DenoiserError",
    "InvalidRequest",
    "LikelihoodResult",
    "Model",
    "ModelNotFound",
    "SampleResult",
    "UnnoiseError",
    "import_model",
    "load",
    "train",
]

# Imported on first use, so that the API and `--help` never pay for torch.
_LAZY = {
    "Client": "unnoise.client",
    "Model": "unnoise.model.loaded",
    "load": "unnoise.model.loaded",
    "import_model": "unnoise.model.importing",
    "train": "unnoise.model.training",
    "LikelihoodResult": "unnoise.schemas.results",
    "SampleResult": "unnoise.schemas.results",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("unnoise")
    if name not in _LAZY:
        raise AttributeError(f"module 'unnoise' has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
