"""Lines, FASTA, alignments and running text."""

import gzip
import textwrap

import numpy as np
import pytest
from PIL import Image

import unnoise
from tests.support.data import QUICK, read_csv, train, write_csv
from unnoise.model.training.kinds.sequences import _rarity


def test_fasta_as_people_have_it_trains_samples_and_scores(cli, tmp_path):
    rng = np.random.default_rng(0)
    records = [
        "".join(rng.choice(list("ACDEFGHIKLMNPQRSTVWY"), length)) for length in np.linspace(20, 60, 37, dtype=int)
    ]
    records[3], records[8], records[9] = records[3][:-1] + "X", records[8].lower(), records[9].lower()
    lines = [line for at, record in enumerate(records) for line in [f">p{at} a protein", *textwrap.wrap(record, 25)]]
    (tmp_path / "own.fasta").write_bytes("\r\n".join(lines).encode())
    assert "lower case as upper case in 2 of 37" in cli("train", "own.fasta", "--out", "m.safetensors", *QUICK).err
    about = unnoise.load("m.safetensors").info()
    assert (about.codec.alphabet, about.length) == ("ACDEFGHIKLMNPQRSTVWXY", 60)

    cli("likelihood", "m.safetensors", "own.fasta", "--out", "scores.csv", "--draws", 8)
    header, *rows = read_csv(tmp_path / "scores.csv")
    assert header == ["id", "input", "nll", "stderr", "bits_per_token"]
    assert [row[:2] for row in rows] == [[f"p{at} a protein", record.upper()] for at, record in enumerate(records)]
    drawn = cli("sample", "m.safetensors", "-n", 3, "--seed", 0).out.split()
    cli("sample", "m.safetensors", "-n", 3, "--seed", 0, "--out", "new.fa.gz")
    written = gzip.decompress((tmp_path / "new.fa.gz").read_bytes()).decode()
    assert written == "".join(f">sample_{at}\n{value}\n" for at, value in enumerate(drawn))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("windows.txt", b"\xef\xbb\xbfanna\r\nmaria\r\n\r\n"),
        ("mac.txt", b"anna\rmaria"),
        ("loose.txt", b"\n  anna \n\n\tmaria\n"),
        ("zipped.TXT.GZ", gzip.compress(b"anna\nmaria\n", mtime=0)),
        ("sheet.csv", b"Our names;\r\n;\r\nrank;Value\r\n1;anna\r\n2;maria\r\n"),
    ],
)
def test_lines_score_the_same_however_they_were_saved(cli, tmp_path, names, name, content):
    (tmp_path / name).write_bytes(content)
    wanted = names.likelihood(["anna", "maria"], seed=0)
    assert (
        unnoise.LikelihoodResult.model_validate_json(cli("likelihood", "names", name, "--seed", 0, "--json").out).scores
        == wanted.scores
    )


def test_an_alignment_keeps_the_columns_of_its_first_record(cli, tmp_path):
    (tmp_path / "family.a2m").write_text(">wt/3-7\nmK-LVa\n>b\n.KAL-a\n>c\nmR-IV.\n" * 4)
    (tmp_path / "wt.fasta").write_text(">wt\nMKLVA\n")
    assert "kept the 5 of 6 columns" in cli("train", "family.a2m", "--out", "m.safetensors", *QUICK).err
    cli("likelihood", "m.safetensors", "family.a2m", "--reference", "wt.fasta", "--out", "s.csv")
    header, *rows = read_csv(tmp_path / "s.csv")
    assert [row[1] for row in rows[:3]] == ["MKLVA", "'-KL-A", "MRIV-"]
    assert float(rows[0][header.index("delta")]) == 0


def test_near_duplicates_share_their_weight():
    rows = np.array([[0, 0, 0, 0, 0], [0, 0, 0, 0, 1], [0, 0, 0, 1, 1], [2, 2, 2, 2, 2]])
    np.testing.assert_allclose(_rarity(rows, 0.8), [1 / 2, 1 / 3, 1 / 2, 1])


def test_a_long_text_is_scored_in_windows_that_count_each_character_once(tmp_path):
    text = "to be, or not to be\n" * 300
    model = train([text], tmp_path, kind="text", length=64)
    whole = model.likelihood([text[:1000]], method="ordered", per_token=True).scores[0]
    windows = model.likelihood([text[:1000][at : at + 64] for at in range(0, 1000, 64)], method="ordered").scores
    assert len(whole.per_token) == 1000 and min(whole.per_token) > 0
    assert whole.nll == pytest.approx(sum(window.nll for window in windows), abs=1e-2)
    bound = model.likelihood([text[:1000]], per_token=True).scores[0]
    assert sum(bound.per_token) == pytest.approx(bound.nll) == bound.bits_per_token * 1000 * np.log(2)
    assert len(model.sample(given="to be").samples[0].value) == 64


def test_a_sequence_model_refuses_a_long_input_and_names_its_limit(names):
    with pytest.raises(unnoise.InvalidRequest, match="has 1000 symbols; this model takes 1 to 15"):
        names.likelihood(["a" * 1000])


@pytest.mark.parametrize(
    ("content", "kind"),
    [("anna\nbob\n", "sequence"), ("It was a dark night, and cold.\nNobody came.\n", "text"), ("a,b\n1,x\n", "table")],
)
def test_train_says_which_kind_it_chose(cli, tmp_path, content, kind):
    (tmp_path / "data.txt").write_text(content * 20)
    assert f"Kind {kind}:" in cli("train", "data.txt", "--out", "m.safetensors", *QUICK, "--updates", 1).err


def test_a_bad_input_is_placed_and_can_be_skipped(cli, tmp_path):
    (tmp_path / "in.txt").write_text("anna\n\n=2+2\nbob\n")
    assert "in.txt, line 3: '=' at position 0" in cli.refusal("likelihood", "names", "in.txt")
    cli("likelihood", "names", "in.txt", "--skip-invalid", "--out", "out.csv")
    assert [(row[0], bool(row[1])) for row in read_csv(tmp_path / "out.csv")[1:]] == [
        ("anna", True),
        ("'=2+2", False),
        ("bob", True),
    ]


def test_a_matrix_file_is_read_by_its_symbols_in_any_order(cli, tmp_path):
    (tmp_path / "data.txt").write_text("abc\ncab\n" * 20)
    rows = [["", "C", "A", "B"], ["b", "0,6", "0,1", "0,3"], ["a", "20%", "10%", "70%"], ["c", "1/5", "4/5", "0"]]
    write_csv(tmp_path / "m.csv", rows, "utf-8-sig", delimiter=";")
    cli("train", "data.txt", "--out", "m.safetensors", "--matrix", "m.csv", "--timesteps", 10, *QUICK)
    matrix = unnoise.load("m.safetensors")._stored.chain.process.matrix
    np.testing.assert_allclose(matrix, [[0.1, 0.7, 0.2], [0.1, 0.3, 0.6], [0.8, 0, 0.2]])


def test_flags_as_people_type_them(cli, tmp_path):
    drawn = cli("sample", "names", "-n", 20, "--given", "ma___", "--allow", "2=rd", "--forbid", "a,e", "--seed", 0).out
    assert all(name[2] in "rd" and not {"a", "e"} & set(name[2:]) for name in drawn.split())
    cli("sample", "names", "-n", 4, "--frames", 9, "--out", "chain.gif")
    with Image.open(tmp_path / "chain.gif") as film:
        assert film.n_frames == 9
