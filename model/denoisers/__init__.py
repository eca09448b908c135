"""The denoisers that a checkpoint can hold. Each has a configuration, stored there, that builds it."""

from typing import Annotated

from pydantic import Field

from unnoise.model.denoisers.masked_lm import MaskedLmConfig
from unnoise.model.denoisers.mlp import MlpConfig
from unnoise.model.denoisers.own import OwnConfig
from unnoise.model.denoisers.transformer import TransformerConfig
from unnoise.model.denoisers.unet import UnetConfig

DenoiserConfig = Annotated[
    TransformerConfig | MlpConfig | UnetConfig | MaskedLmConfig | OwnConfig, Field(discriminator="kind")
]

__all__ = ["DenoiserConfig", "MaskedLmConfig", "MlpConfig", "OwnConfig", "TransformerConfig", "UnetConfig"]
