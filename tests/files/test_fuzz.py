"""Damaged checkpoints, odd values and mangled files raise this project's errors, and no others."""

import io
import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import openpyxl
import pytest
import safetensors.torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import unnoise
from tests.support.data import bars, people
from unnoise.model.checkpoint import metadata_of
from unnoise.readers.inputs import Reading, read_inputs
from unnoise.readers.mutants import read_mutants, read_reference

CHECKPOINTS = Path(__file__).parents[1] / "fixtures/checkpoints-1"
KINDS = ("sequence", "text", "table", "image", "matrix")
CODECS = {name: unnoise.load(CHECKPOINTS / f"{name}.safetensors", "cpu").info().codec for name in KINDS}
LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=8)
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=3), inner), max_leaves=6)


def mangled(content, rng):
    data = bytearray(content)
    for at in rng.integers(min(len(data), 600) if rng.random() < 0.6 else len(data), size=rng.integers(1, 4)):
        data[at : at + rng.integers(3)] = [b'"', b"\n", b",", b">", b"", b"9", rng.bytes(1)][rng.integers(7)]
    return bytes(data[: rng.integers(len(data))] if rng.random() < 0.2 else data)


def places(node):
    for key in node if isinstance(node, dict) else range(min(len(node), 2)) if isinstance(node, list) else ():
        yield node, key
        yield from places(node[key])


@pytest.mark.parametrize("name", KINDS)
def test_checkpoints(tmp_path, name):
    content, rng = (CHECKPOINTS / f"{name}.safetensors").read_bytes(), np.random.default_rng(0)
    tensors, path, refused = safetensors.torch.load(content), tmp_path / "m.safetensors", 0
    for turn in range(80):
        header, damaged = json.loads(metadata_of(content)["unnoise"]), dict(tensors)
        if turn % 4 == 0:
            key = sorted(tensors)[-1 - turn // 4 % len(tensors)]
            damaged[key] = [tensors[key].flatten()[:1], tensors[key].long(), tensors[key] * -9][rng.integers(3)].clone()
        else:
            node, key = (found := list(places(header)))[rng.integers(len(found))]
            node[key] = [None, -1, 0, 10**9, "", "x", [], {}, 0.5][rng.integers(9)]
        whole = safetensors.torch.save(damaged, {"unnoise": json.dumps(header)})
        path.write_bytes(mangled(content, rng) if turn % 4 == 1 else whole)
        try:
            unnoise.load(path, "cpu").sample(steps=2)
        except unnoise.UnnoiseError:
            refused += 1
    assert refused > 30


@pytest.mark.parametrize("name", KINDS)
@given(VALUES, st.data())
def test_codecs(name, value, data):
    codec = CODECS[name]
    sample = codec.decode([0] * codec.length)
    if isinstance(sample, dict) and data.draw(st.booleans()):
        value = sample | {data.draw(st.sampled_from(sorted(sample))): value}
    elif isinstance(sample, str) and isinstance(value, str):
        value = sample[: (cut := data.draw(st.integers(0, len(sample))))] + value + sample[cut + len(value) :]
    for encode in (lambda: codec.encode_scored(value, []), lambda: codec.encode_partial(value, "_", [])):
        with suppress(unnoise.InvalidRequest):
            assert all(-1 <= token < codec.symbols for token in encode())


def saved(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def sheet(buffer):
    book = openpyxl.Workbook()
    for row in people(5):
        book.active.append(row)
    book.save(buffer)


FILES = {
    "a.csv": ("table", "\n".join(",".join(row) for row in people(2)[:2]).encode()),
    "a.xlsx": ("table", saved(sheet)),
    "a.fasta": ("sequence", b">a/1-3\nAB-\nC\n>b\nab.c\n"),
    "m.csv": ("sequence", b"mutant,value\nA1B,abc\nB2C:C3A,cab\n"),
    "a.txt": ("text", "abc é\n".encode() * 3),
    "a.npy": ("image", saved(lambda buffer: np.save(buffer, bars(2)))),
    "a.png": ("image", saved(lambda buffer: Image.fromarray(bars(1)[0]).save(buffer, "PNG"))),
    "a-idx3-ubyte": ("image", bytes([0, 0, 8, 3, 0, 0, 0, 1, 0, 0, 0, 6, 0, 0, 0, 8, *[0] * 48])),
}


@pytest.mark.parametrize("name", FILES)
def test_readers(tmp_path, name):
    (kind, content), rng, path, refused = FILES[name], np.random.default_rng(0), tmp_path / name, 0
    readers = [lambda: read_inputs(path, CODECS[kind], Reading())]
    readers += [lambda: read_mutants(path, None, None), lambda: read_reference(str(path), None, [])] * (
        kind == "sequence"
    )
    for _ in range(200):
        path.write_bytes(mangled(content, rng))
        for read in readers:
            try:
                read()
            except unnoise.InvalidRequest:
                refused += 1
    assert refused
