"""From a user's files or values to splits for training, validation and test."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from unnoise.codecs import AnyCodec
from unnoise.codecs.columns import cell_text
from unnoise.errors import DataError, InvalidRequest
from unnoise.model.training.kinds import ENCODERS
from unnoise.model.training.split import Split
from unnoise.readers.arrays import is_array_file, read_array
from unnoise.readers.kinds import kind_of_file, kind_of_values
from unnoise.readers.sequences import open_lines
from unnoise.schemas.fields import listed
from unnoise.schemas.training import ONLY_FOR, TrainOptions

VALIDATION_MOST = 1000
MOST_LABELS = 10_000


@dataclass(frozen=True)
class Data:
    codec: AnyCodec
    labels: list[str]
    train: Split
    valid: Split
    test: Split | None
    aligned: bool
    report: list[str]


def prepare(data: Any, options: TrainOptions) -> Data:
    given = {"data": data, "valid": options.valid, "test": options.test}
    sources = {name: _source(name, source) for name, source in given.items() if source is not None or name == "data"}
    guess = kind_of_file if isinstance(sources["data"], Path) else kind_of_values
    kind = options.kind or ("sequence" if options.column else guess(sources["data"]))
    for name, kinds in ONLY_FOR.items():
        if kind not in kinds and (value := getattr(options, name)) is not None and not _is_empty_list(value):
            raise InvalidRequest(f"--{name} does not apply to data of kind {kind}; --kind chooses another")
    encoded = ENCODERS[kind](sources, options)

    train, valid, labels = encoded.splits["data"], encoded.splits.get("valid"), list[str]()
    if options.labels is not None:
        labels, label = _labels(encoded.tags or _tags(options.labels), len(train))
        train = replace(train, label=label)
    if valid is None:
        train, valid = _hold_out(train, options.seed)
    counts = f"{len(train):,} items to train on and {len(valid):,} to validate"
    if labels:
        counts += f", with {len(labels)} labels"
    report = [*encoded.notes, f"Kind {kind}: {counts}; {encoded.summary}"]
    return Data(encoded.codec, labels, train, valid, encoded.splits.get("test"), encoded.aligned, report)


def _is_empty_list(value: Any) -> bool:
    return isinstance(value, list) and not value


def _source(name: str, source: Any) -> Any:
    if isinstance(source, str | os.PathLike):
        return Path(source)
    if not hasattr(source, "__iter__") or isinstance(source, bytes | dict) or getattr(source, "ndim", 1) == 0:
        raise DataError(f"{name} must be a path, a list, an array or a DataFrame, not a {type(source).__name__}")
    is_array = getattr(source, "ndim", 0) > 1 and not hasattr(source, "columns")
    if not len(values := np.asarray(source) if is_array else list(listed(source))):
        raise DataError(f"{name} is empty")
    return values


def _tags(source: Any) -> list[str]:
    if isinstance(source := _source("labels", source), Path):
        if not is_array_file(source):
            return [text for _, text in open_lines(source)[0]]
        source = read_array(source)
    return [cell_text(tag) for tag in (source.ravel().tolist() if isinstance(source, np.ndarray) else source)]


def _labels(tags: list[str], count: int) -> tuple[list[str], Any]:
    """The classes, and each item's; an empty tag is no label."""
    if len(tags) != count:
        raise DataError(f"there are {len(tags):,} labels for {count:,} items; give one each, in order, with no header")
    labels = sorted(set(tags) - {""}, key=lambda tag: (int(tag[:18]) if tag.isdecimal() else -1, tag))
    if not 0 < len(labels) <= MOST_LABELS:
        raise DataError(f"there are {len(labels):,} different labels; a model takes 1 to {MOST_LABELS:,}")
    index = {label: number for number, label in enumerate(["", *labels], -1)}
    return labels, np.array([index[tag] for tag in tags], np.int16)


def _hold_out(split: Split, seed: int) -> tuple[Split, Split]:
    if len(split) < 2:
        raise DataError("the data has one item; training needs two or more, so that one can be held out")
    count = min(max(1, len(split) // 10, min(len(split) // 4, 25)), VALIDATION_MOST)
    held = np.zeros(len(split), bool)
    held[np.random.default_rng(seed).choice(len(split), count, replace=False)] = True
    return split[~held], split[held]
