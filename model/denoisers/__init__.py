"""The built-in denoisers. Each has a configuration, stored in the checkpoint, that builds it."""

from typing import Annotated

from pydantic import Field

from unnoise.model.denoisers.mlp import MlpConfig
from unnoise.model.denoisers.transformer import TransformerConfig
from unnoise.model.denoisers.unet import UnetConfig

DenoiserConfig = Annotated[TransformerConfig | MlpConfig | UnetConfig, Field(discriminator="kind")]

__all__ = ["DenoiserConfig", "MlpConfig", "TransformerConfig", "UnetConfig"]
