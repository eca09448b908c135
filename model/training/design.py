"""Choosing the process and the network, from the options and the data."""

import math
import os
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from unnoise.errors import InvalidRequest
from unnoise.model.denoisers.transformer import TransformerConfig
from unnoise.model.processes import Process, make_process
from unnoise.model.run import PAD
from unnoise.model.training.data import Data
from unnoise.readers.symbol_tables import read_symbol_table
from unnoise.schemas.training import TrainOptions

MOST_PRIOR_BITS = 0.01
"""A chain whose prior term is above this, for each token, does not mix."""


def choose_process(data: Data, options: TrainOptions) -> Process:
    def table(source: Any, square: bool) -> Any:
        is_file = isinstance(source, str | os.PathLike)
        return read_symbol_table(Path(source), data.codec.alphabet, square) if is_file else source

    own = options.model_dump(include={"band", "k"})
    own |= {"matrix": table(options.matrix, square=True), "embeddings": table(options.embeddings, square=False)}
    name = options.process or ("absorbing" if options.matrix is None else "matrix")
    if name == "neighbours" and options.embeddings is None:
        own["embeddings"] = context_embeddings(data)
    counts = data.train.flat.bincount(minlength=data.codec.symbols).double() + 1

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


def context_embeddings(data: Data) -> Tensor:
    """Symbols are alike if they keep the same company: pointwise mutual information with the symbols either side."""
    symbols = data.codec.symbols
    tokens = data.train[: max(1, 2**22 // data.codec.length)].padded()
    tokens = torch.nn.functional.pad(tokens.where(tokens != PAD, symbols), (1, 1), value=symbols)
    pairs = (tokens[:, :-1] * (symbols + 1) + tokens[:, 1:]).flatten().bincount(minlength=(symbols + 1) ** 2)
    follows = pairs.reshape(symbols + 1, -1).double()
    company = torch.cat([follows[:symbols], follows.T[:symbols]], 1) + 0.5
    expected = company.sum(1, keepdim=True) * company.sum(0) / company.sum()
    # The constant column keeps a symbol that has no preferences from having no direction.
    return torch.nn.functional.pad((company / expected).log(), (0, 1), value=1e-3)


def choose_denoiser(data: Data, process: Process, options: TrainOptions) -> TransformerConfig:
    small = int(data.train.lengths.sum()) < 50_000
    width = options.width or (64 if small else 96)
    return TransformerConfig(
        width=width,
        depth=options.depth or (3 if small else 4),
        heads=width // 64 if width >= 256 and width % 64 == 0 else 4,
        dropout=0.1 if options.dropout is None else options.dropout,
        head=options.head,
        # The masks themselves say how far along the chain is.
        uses_time=not process.masks,
    )
