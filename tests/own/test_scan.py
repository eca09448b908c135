"""Mutation scans, and redesigning part of a reference."""

import numpy as np
import pytest
from PIL import Image

import unnoise
from tests.support.data import read_csv, train
from unnoise.mutations import AMINO_ACIDS, standard_symbols

WILD = "MKTAYIAKQRQI"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("protein")
    relatives = [
        "".join(old if rng.random() < 0.6 else rng.choice([*AMINO_ACIDS, *"--XX"]) for old in WILD) for _ in range(300)
    ]
    train(relatives, folder, denoiser="mlp")
    return folder / "model.safetensors"


@pytest.fixture
def scan(cli, model, tmp_path):
    (tmp_path / "wild.fasta").write_text(f">TEST/24-35 a protein\n{WILD[:5]}\n{WILD[5:].lower()}\n")
    return ["scan", model, "--reference", "wild.fasta", "--out", "scores.csv"]


def test_the_user_s_table_comes_back_with_deltas_and_a_heat_map(cli, scan, model, tmp_path):
    (tmp_path / "mine.csv").write_text("Plate 1\n\nwell;Change\nA1;M24G\nA2;k25e:I35L\nB1;WT\nB2;A27A\n")
    cli(*scan, "--mutants", "mine.csv", "--column", "change")
    header, *rows = read_csv(tmp_path / "scores.csv")
    assert header[:2] == ["well", "Change"] and rows[1][:2] == ["A2", "k25e:I35L"]
    mutants = ["GKTAYIAKQRQI", "METAYIAKQRQL", WILD, WILD]
    scores = unnoise.load(model).likelihood(mutants, reference=WILD, only="changes").scores
    deltas = [float(row[header.index("delta")]) for row in rows]
    assert deltas == pytest.approx([score.delta.nll for score in scores], abs=1e-4) and deltas[0] > 0 == deltas[2]
    assert Image.open(tmp_path / "scores.png").width > 200


def test_all_single_substitutions_leave_out_gaps_and_unknowns(cli, scan, tmp_path):
    cli(*scan, "--first-position", 1)
    names = [row[0] for row in read_csv(tmp_path / "scores.csv")[1:]]
    assert len(set(names)) == 19 * len(WILD) and names[0] == "M1A" and names[-1] == "I12Y"


@pytest.mark.parametrize("name", ["list.txt", "list.csv"])
def test_a_list_with_no_header_keeps_its_first_mutant(cli, scan, tmp_path, name):
    (tmp_path / name).write_text("M24G\r\nK25E\r\n")
    cli(*scan, "--mutants", name)
    assert [row[0] for row in read_csv(tmp_path / "scores.csv")[1:]] == ["M24G", "K25E"]


@pytest.mark.parametrize(
    ("mutant", "cause"),
    [
        *[
            ("A24G", "has M at 24"),
            ("M1G", "from 24 to 35"),
            ("M24*", "stop"),
            ("M24Ter", "stop"),
            ("M24del", "deletion"),
        ],
        *[("M24-", "deletion"), ("M24_K25insA", "insertion"), ("M24G:M24A", "twice"), ("Met24Gly", "one-letter")],
        ("M24J", "alphabet"),
    ],
)
def test_a_bad_mutant_is_named(cli, scan, tmp_path, mutant, cause):
    (tmp_path / "mine.csv").write_text(f"mutant,fitness\nK25E,1\n{mutant},2\n")
    line = cli.refusal(*scan, "--mutants", "mine.csv")
    assert "line 3" in line and mutant in line and cause in line and not (tmp_path / "scores.csv").exists()


def test_bad_mutants_can_be_skipped(cli, scan, tmp_path):
    (tmp_path / "mine.csv").write_text("name,fitness\nK25*,1\nK25E,2\n")
    cli(*scan, "--mutants", "mine.csv", "--skip-invalid")
    _, stop, good = read_csv(tmp_path / "scores.csv")
    assert "stop codon" in stop[-1] and stop[2] == "" and float(good[2]) > 0


def test_redesign_changes_only_its_range_and_draws_gaps_only_if_asked(cli, scan, model):
    command = ["sample", model, "--reference", "wild.fasta", "--redesign", "26-28,35", "-n", 300, "--temperature", 50]
    samples = cli(*command, "--allow", "35=-X").out.split()
    assert {(each[:2], each[5:11]) for each in samples} == {(WILD[:2], WILD[5:11])}
    assert {symbol for each in samples for symbol in each[2:5]} == set(AMINO_ACIDS)
    assert {each[11] for each in samples} == {"-", "X"}
    assert "leaves as it is" in cli.refusal(*command, "--allow", "24=A")


def test_standard_symbols():
    assert [standard_symbols(each) for each in ("-ACGNT", "-abc")] == ["ACGT", "-abc"]
