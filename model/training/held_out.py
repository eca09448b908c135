"""The held-out score that a checkpoint reports, by the same elbo that users ask for."""

import math
from typing import Literal

import torch

from unnoise.model.loaded import Model
from unnoise.model.run import NO_LABEL
from unnoise.model.sampling.run import unpad
from unnoise.model.training.data import Split
from unnoise.schemas.models import HeldOut

VALIDATION_TOKENS = 20_000
"""A validation split is scored up to about this size; a test split is always scored whole."""


def score_split(model: Model, split: Split, name: Literal["validation", "test"], labels: list[str]) -> HeldOut:
    if name == "validation":
        split = split[: max(8, int(VALIDATION_TOKENS / split.lengths.double().mean()))]
    # Errors are independent across items, so many items need few draws each.
    draws = min(128, max(12, 200_000 // int(split.lengths.sum())))
    nll = []
    for label in split.label.unique().tolist():
        inputs = unpad(split[split.label == label].padded().numpy())
        result = model.likelihood(inputs, draws=draws, seed=0, label=None if label == NO_LABEL else labels[label])
        nll += [score.nll for score in result.scores]
    values = torch.tensor(nll, dtype=torch.float64)
    return HeldOut(
        split=name,
        items=len(values),
        nll=float(values.mean()),
        stderr=float(values.std()) / math.sqrt(len(values)) if len(values) > 1 else None,
        bits_per_token=float(values.sum() / split.lengths.sum()) / math.log(2),
    )
