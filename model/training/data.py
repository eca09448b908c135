"""From a user's files or lists to encoded splits."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from unnoise.codecs import SequenceCodec
from unnoise.errors import DataError, quote
from unnoise.model.run import NO_LABEL, PAD
from unnoise.readers.sequences import read_lines, read_sequences
from unnoise.schemas.training import TrainOptions

LONGEST = 4096
"""Attention's memory grows with the square of this."""
VALIDATION_SHARE = 0.1
VALIDATION_MOST = 1000


@dataclass(frozen=True)
class Split:
    """Items of varying length, stored end to end."""

    flat: Tensor
    starts: Tensor
    lengths: Tensor
    label: Tensor

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, indices: Tensor | slice) -> "Split":
        return Split(self.flat, self.starts[indices], self.lengths[indices], self.label[indices])

    def padded(self) -> Tensor:
        positions = torch.arange(int(self.lengths.max()))
        real = positions < self.lengths[:, None]
        return self.flat[(self.starts[:, None] + positions) * real].long().where(real, PAD)


@dataclass(frozen=True)
class Data:
    codec: SequenceCodec
    labels: list[str]
    train: Split
    valid: Split
    test: Split | None
    notes: list[str]


def prepare(data: Any, options: TrainOptions, generator: torch.Generator) -> Data:
    notes: list[str] = []
    sources = {"data": data, "valid": options.valid, "test": options.test}
    values = {
        name: _values(name, source, options.kind, notes)
        for name, source in sources.items()
        if source is not None or name == "data"
    }
    codec = SequenceCodec.fit([value for split in values.values() for value in split])
    if codec.symbols < 2:
        raise DataError(f"the data has only one symbol, {codec.alphabet!r}; a model needs two or more")
    if options.valid_labels is not None and (options.valid is None or options.labels is None):
        raise DataError("valid_labels needs both valid and labels")

    named = {"data": options.labels, "valid": options.valid_labels}
    tags = {name: _labels(source, len(values[name])) for name, source in named.items() if source is not None}
    labels = sorted(set(tags.get("data", ())))
    if unknown := set(tags.get("valid", ())) - set(labels):
        raise DataError(f"the validation label {quote(min(unknown))} is not among the training labels")
    splits = {name: _encode(split, tags.get(name), codec, labels) for name, split in values.items()}

    train, valid = splits["data"], splits.get("valid")
    if valid is None:
        if len(train) < 2:
            raise DataError("the data has one item; training needs two or more, so that one can be held out")
        order = torch.randperm(len(train), generator=generator)
        held = max(1, min(round(VALIDATION_SHARE * len(train)), VALIDATION_MOST))
        train, valid = train[order[held:]], train[order[:held]]
    return Data(codec, labels, train, valid, splits.get("test"), notes)


def _values(name: str, source: Any, kind: str | None, notes: list[str]) -> list[str]:
    if isinstance(source, str | os.PathLike):
        found = read_sequences(Path(source))
        values, place = found.values, found.place
        notes += found.notes
        if kind is None and found.ids is None:
            _check_one_word_a_line(values, place)
    else:
        values, place = _listed(name, source), f"{name}[{{}}]".format
    for index, value in enumerate(values):
        if not isinstance(value, str) or not value:
            raise DataError(f"{place(index)}: {quote(value)} is not a string of one or more symbols")
        if len(value) > LONGEST:
            raise DataError(f"{place(index)}: has {len(value)} symbols; an item may have at most {LONGEST}")
    return values


def _check_one_word_a_line(values: list[str], place: Any) -> None:
    """Running text and tables would train without complaint, into a model of the wrong thing."""
    several = [
        index for index, value in enumerate(values) if len(value.replace(",", " ").replace(";", " ").split()) > 1
    ]
    if len(several) > len(values) / 2:
        raise DataError(
            f"{place(several[0])}: most lines have several words or cells, as text or a table does; "
            "to model each line as one item, pass --kind sequence"
        )


def _listed(name: str, source: Any) -> list[Any]:
    if not hasattr(source, "__iter__") or hasattr(source, "columns") or isinstance(source, bytes | dict):
        raise DataError(f"{name} must be a path or a list of strings, not a {type(source).__name__}")
    if not (values := source.tolist() if hasattr(source, "tolist") else list(source)):
        raise DataError(f"{name} is empty")
    return values


def _labels(source: Any, count: int) -> list[str]:
    is_file = isinstance(source, str | os.PathLike)
    labels = read_lines(Path(source)) if is_file else [str(label) for label in _listed("labels", source)]
    if len(labels) != count:
        raise DataError(f"{source if is_file else 'labels'}: has {len(labels)} labels for {count} items; give one each")
    return labels


def _encode(values: list[str], tags: list[str] | None, codec: SequenceCodec, labels: list[str]) -> Split:
    def code_points(text: str) -> Any:
        return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)

    flat = np.searchsorted(code_points(codec.alphabet), code_points("".join(values))).astype(np.int32)
    lengths = torch.tensor([len(value) for value in values])
    index = {label: number for number, label in enumerate(labels)}
    label = torch.tensor([index[tag] for tag in tags]) if tags else torch.full_like(lengths, NO_LABEL)
    return Split(torch.from_numpy(flat), lengths.cumsum(0) - lengths, lengths, label)
