"""The held-out score that a checkpoint reports, by the same elbo that users ask for, and a baseline for it."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Literal

import torch
from torch import Tensor

from unnoise.model.lengths import Lengths
from unnoise.model.loaded import Model
from unnoise.model.run import PAD
from unnoise.model.sampling.run import unpad
from unnoise.model.scoring.statistics import FEWEST_FOR_STDERR
from unnoise.model.training.data import Data
from unnoise.model.training.split import Split
from unnoise.schemas.models import HeldOut

PIECE_TOKENS = 2**15
BASELINE_TOKENS = 2**26
ONE_PASS = FEWEST_FOR_STDERR - 1
"""The most draws that all go to one stratified pass, which is what a mean over many items wants."""


def score_held_out(
    model: Model, data: Data, lengths: Lengths, trained_tokens: int, show: Callable[[float, str], None]
) -> HeldOut:
    """With no label, and at a cost in proportion to the training's. A test split is always scored whole."""
    name: Literal["validation", "test"] = "test" if data.test else "validation"
    # A mask's terms cost little beside the network, so its test split can have more draws.
    share = 3 if data.test and model._stored.chain.process.masks else 10
    budget = max(3_000_000 if data.test else 100_000, trained_tokens // share)
    split = data.test or data.valid.sample(max(budget // ONE_PASS, 8 * data.codec.length))
    draws = min(128, budget // split.tokens)
    # A window of text has so many terms that more draws would cost minutes and change little.
    draws = draws if draws >= 64 and not split.slides else max(2, min(draws, ONE_PASS))
    table, nll, baseline = _independent_symbols(data), list[float](), 0.0
    seen = Counter[int]()
    for piece in _pieces(split):
        tokens = piece.padded()
        # Equal inputs share their noise under one seed, which would make the mean seem surer than it is.
        by_seed = defaultdict(list)
        for item in unpad(tokens.numpy()):
            by_seed[seen[key := hash(tuple(item))]].append(item)
            seen[key] += 1
        for seed, items in by_seed.items():
            nll += [score.nll for score in model.likelihood(items, draws=draws, seed=seed).scores]
        baseline -= float(table[torch.arange(tokens.shape[1]) % len(table), tokens][tokens != PAD].sum())
        baseline += sum(lengths.nll(length, None) for length in piece.lengths.tolist())
        show(len(nll) / len(split), "")
    values = torch.tensor(nll, dtype=torch.float64)
    return HeldOut(
        split=name,
        items=len(values),
        nll=float(values.mean()),
        stderr=float(values.std()) / math.sqrt(len(values)) if len(values) > 1 else None,
        bits_per_token=float(values.sum()) / split.tokens / math.log(2),
        baseline_nll=baseline / len(values),
    )


def _pieces(split: Split) -> list[Split]:
    size = max(1, int(PIECE_TOKENS / split.mean_length))
    return [split[start : start + size] for start in range(0, len(split), size)]


def _independent_symbols(data: Data) -> Tensor:
    """Log frequencies with one added to each count: [length, symbols] if positions differ, or else [1, symbols]."""
    codec = data.codec
    by_position = (data.aligned or codec.kind not in ("sequence", "text")) and codec.length * codec.symbols <= 2**23
    counts = torch.ones(codec.length if by_position else 1, codec.symbols, dtype=torch.float64)
    if codec.sizes:
        counts *= torch.arange(codec.symbols) < torch.tensor(codec.sizes)[:, None]
    for piece in _pieces(data.train.sample(BASELINE_TOKENS) if data.train.weight is None else data.train):
        tokens = piece.padded()
        cells = (torch.arange(tokens.shape[1]) % len(counts) * codec.symbols + tokens)[tokens != PAD]
        counts.view(-1).index_add_(0, cells, torch.ones(len(cells), dtype=torch.float64))
    return (counts / counts.sum(1, keepdim=True)).log()
