"""A mistake gets one line that names the file, the place and the cause, and costs the user nothing."""

import gzip
import io

import numpy as np
import pytest
from PIL import Image

from tests.support.data import QUICK


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("empty.txt", b"", "empty"),
        ("empty.csv", b"\r\n\r\n", "empty"),
        ("empty.npy", b"", "empty"),
        ("header.csv", b"a,b\n", "no rows"),
        ("ragged.csv", b"a,b,c\n1,2,3\n4,5\n", "line 3: has 2 cells"),
        ("twice.csv", b"a,a\nx,y\n", "more than once"),
        ("unclear.csv", b"a;b\nx;1.234\ny;2.345\n", "--decimal"),
        ("latin.txt", "é\nà\n".encode("latin-1"), "UTF-8"),
        ("wide.txt", "anna\nbob\n".encode("utf-16"), "UTF-8"),
        ("cut.txt.gz", gzip.compress(b"anna\nbob\n" * 999, mtime=0)[:40], "ended"),
        ("headless.fasta", b"ACGT\n>a\nACGT\n", "line 1"),
        ("hollow.fasta", b">a\n>b\nACGT\n", "line 1: this record has no sequence"),
        ("ragged.a2m", b">a\nAC-T\n>b\nACT\n", "line 3: has 3 columns"),
        ("cut.npy", npy(np.zeros((99, 9), int))[:300], "cut short"),
        ("objects.npy", npy(np.array([[{}]])), "objects"),
        ("floats.npy", npy(np.ones((9, 9)) / 2), "integers"),
        ("negative.npy", npy(np.array([[0, 1], [1, -1]])), "row 1"),
        ("cut.parquet", b"PAR1....", "Parquet"),
        ("cut.xlsx", b"PK\x03\x04", "spreadsheet"),
    ],
)
def test_a_bad_file(cli, tmp_path, name, content, words):
    (tmp_path / name).write_bytes(content)
    (tmp_path / "m.safetensors").write_text("an earlier model")
    line = cli.refusal("train", name, "--out", "m.safetensors", *QUICK)
    assert name in line and words in line
    assert (tmp_path / "m.safetensors").read_text() == "an earlier model"


def test_mixed_image_sizes(cli, tmp_path):
    Image.new("L", (8, 8)).save(tmp_path / "a.png")
    Image.new("L", (9, 8)).save(tmp_path / "b.png")
    assert "b.png: is 9 x 8 pixels, but a.png is 8 x 8" in cli.refusal("train", ".", "--out", "m.safetensors")


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("train absent.txt --out m", "absent.txt: No such file"),
        ("train words.txt --out words.txt", "also an input"),
        ("train words.txt --out words.txt/m", "cannot write"),
        ("train words.txt --out m --minutes 1 --updates 1", "not both"),
        ("train words.txt --out m --minutes 0", "minutes"),
        ("train words.txt --out m --process blur", "absorbing, band"),
        ("train words.txt --out m --drop a", "does not apply"),
        ("train words.txt --out m --denoiser unet", "for images"),
        ("train words.txt --out m --labels two.txt", "2 labels for 20 items"),
        ("train words.txt", "--out"),
        ("sample names -n x", "integer"),
        ("sample names --out x.png", "cannot write these results as .png"),
        ("sample names --allow 3", "POSITION=SYMBOLS"),
        ("sample names --device tpu", "unknown device"),
        ("sample names --revision old", "revision"),
        ("likelihood names words.txt --out words.txt", "also an input"),
        ("likelihood names words.txt --only 9", "words.txt, line 1"),
        ("serve --models .", "no .safetensors files"),
        ("api --redis-url nowhere", "--redis-url"),
    ],
)
def test_a_bad_command(cli, tmp_path, command, words):
    (tmp_path / "words.txt").write_text("anna\nbob\n" * 10)
    (tmp_path / "two.txt").write_text("a\nb\n")
    assert words in cli.refusal(*command.split())
    assert (tmp_path / "words.txt").read_text() == "anna\nbob\n" * 10
