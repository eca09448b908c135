"""Choosing the corruption process, from the options and the data."""

import math
import os
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from unnoise.errors import InvalidRequest
from unnoise.model.processes import Process, make_process
from unnoise.model.run import PAD
from unnoise.model.training.data import Data
from unnoise.readers.symbol_tables import read_symbol_table
from unnoise.schemas.training import TrainOptions

MOST_PRIOR_BITS = 0.01
"""A chain whose prior term is above this, for each token, does not mix."""
COUNTED_TOKENS = 2**20


def choose_process(data: Data, options: TrainOptions) -> Process:
    names = list(getattr(data.codec, "alphabet", None) or map(str, range(data.codec.symbols)))

    def table(source: Any, square: bool) -> Any:
        is_file = isinstance(source, str | os.PathLike)
        return read_symbol_table(Path(source), names, square) if is_file else source

    own = options.model_dump(include={"band", "k"})
    own |= {"matrix": table(options.matrix, square=True), "embeddings": table(options.embeddings, square=False)}
    name = options.process or _usual_process(data, options)
    if name == "neighbours" and options.embeddings is None:
        own["embeddings"] = context_embeddings(data)
    counts = (data.train.sample(COUNTED_TOKENS).padded() + 1).flatten().bincount(minlength=len(names) + 1)[1:] + 1.0
    counts = counts.double()

    def build(schedule: str | None, **ends: float | None) -> Process:
        return make_process(name, data.codec.symbols, options.timesteps, schedule, **own, **ends)

    if options.schedule == "mutual_information":
        own["counts"] = counts
    process = build(options.schedule, start=options.start, stop=options.stop)
    if options.schedule is None and process.schedule.name == "mutual_information":
        own["counts"] = counts
        process = build("mutual_information")

    bits = float(process.prior_term @ counts / counts.sum()) / math.log(2)
    if bits > MOST_PRIOR_BITS:
        without = ", without --start and --stop," if options.start or options.stop else ""
        raise InvalidRequest(
            f"the {name} chain does not mix in {options.timesteps} steps of this {process.schedule.name} schedule: "
            f"its prior term is {bits:.3g} bits a token, over the {MOST_PRIOR_BITS} allowed; "
            f"--schedule {process.default_schedule}{without} does mix"
        )
    return process


def _usual_process(data: Data, options: TrainOptions) -> str:
    if options.matrix is not None:
        return "matrix"
    return "gaussian" if has_many_levels(data) else "absorbing"


def has_many_levels(data: Data) -> bool:
    """Whether neighbouring symbols are so alike that the process and the head should know it."""
    return data.codec.kind == "image" and data.codec.symbols > 16


def context_embeddings(data: Data) -> Tensor:
    """Symbols are alike if they keep the same company: pointwise mutual information with the symbols either side."""
    symbols = data.codec.symbols
    tokens = data.train.sample(COUNTED_TOKENS).padded()
    tokens = torch.nn.functional.pad(tokens.where(tokens != PAD, symbols), (1, 1), value=symbols)
    pairs = (tokens[:, :-1] * (symbols + 1) + tokens[:, 1:]).flatten().bincount(minlength=(symbols + 1) ** 2)
    follows = pairs.reshape(symbols + 1, -1).double()
    company = torch.cat([follows[:symbols], follows.T[:symbols]], 1) + 0.5
    expected = company.sum(1, keepdim=True) * company.sum(0) / company.sum()
    # The constant column keeps a symbol that has no preferences from having no direction.
    return torch.nn.functional.pad((company / expected).log(), (0, 1), value=1e-3)
