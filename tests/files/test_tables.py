"""Tables as they really are."""

import gzip
import json

import duckdb
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import unnoise
from tests.support.data import QUICK, people, read_csv, train, write_csv
from unnoise.readers.tables import read_table
from unnoise.writers.delimited import delimited

HEADER, *ROWS = people(12, seed=1)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("people")
    train(write_csv(folder / "people.csv", people(2000)), folder, updates=300, width=32, batch_size=128)
    return folder / "model.safetensors"


@pytest.fixture(scope="module")
def model(path):
    return unnoise.load(path)


def test_train_says_what_it_took_each_column_for_and_flags_correct_it(cli, tmp_path):
    write_csv(tmp_path / "t.csv", people())
    said = " ".join(cli("train", "t.csv", "--out", "m.safetensors", *QUICK).err.split())
    assert "'id' categorical, 0 values; warning: 400 rare values share <other>" in said
    assert "'city' categorical, 3 values" in said and "'age' numeric" in said
    cli(
        "train",
        "t.csv",
        "--out",
        "m.safetensors",
        *QUICK,
        "--drop",
        "ID",
        "--categorical",
        "age",
        "--labels",
        "country",
    )
    about = unnoise.load("m.safetensors").info()
    assert [column.type for column in about.codec.columns] == ["categorical"] * 2 + ["numeric"] * 2
    assert about.labels == ["DE", "FR", "PT"]
    assert len(cli("likelihood", "m.safetensors", "t.csv", "--draws", 1).out.splitlines()) == 401


@pytest.mark.parametrize("process", ["absorbing", "uniform"])
def test_a_sample_keeps_each_column_to_its_own_values(tmp_path, process):
    header, *rows = people()
    model = train(pd.DataFrame(rows, columns=header), tmp_path, process=process, timesteps=10, updates=2)
    samples = model.sample(300, seed=0).samples
    for row in (sample.value for sample in samples):
        assert row["country"] in ("FR", "DE", "PT", "<other>") and row["id"] == "<other>"
        assert row["age"] == "<other>" or (type(row["age"]) is int and 18 <= row["age"] < 90)
        assert row["height"] == "<other>" or row["height"] == round(row["height"], 2)
    by_value, by_tokens = (
        model.likelihood([getattr(s, part) for s in samples], draws=2, seed=0) for part in ("value", "tokens")
    )
    assert by_value == by_tokens


def test_a_frequent_number_has_a_bin_of_its_own(model):
    gains = [sample.value["gain"] for sample in model.sample(1000, seed=0).samples]
    assert 0.85 < gains.count(0) / 1000 < 0.95
    assert all(gain in (0, "<other>") or gain >= 100 for gain in gains)


def test_what_training_never_saw_gets_a_warning(model):
    row = dict(zip(HEADER, ROWS[0], strict=True)) | {"id": "<other>"}
    changes = [{}, {"age": 140}, {"city": "Oslo"}, {"city": row["city"].upper()}]
    plain, old, unseen, shouted = model.likelihood([row | change for change in changes], seed=0).scores
    assert plain.warnings == [] and shouted.nll == plain.nll and "was read as" in shouted.warnings[0]
    assert "outside the training range, 18 to 89" in old.warnings[0]
    assert "<other>" in unseen.warnings[0] and unseen.nll > plain.nll + 3
    for bad, cause in [({"age": "old"}, "is numeric"), ({"age": None}, "no cell"), ({"pet": "cat"}, "not a column")]:
        with pytest.raises(unnoise.InvalidRequest, match=cause):
            model.likelihood([row | bad])


def as_xlsx(folder):
    book = openpyxl.Workbook()
    for row in [["Staff, 2026"], [], HEADER, *([*row[:3], *map(float, row[3:])] for row in ROWS)]:
        book.active.append(row)
    book.save(folder / "t.xlsx")


def as_parquet(folder):
    duckdb.read_csv(str(write_csv(folder / "plain", [HEADER, *ROWS]))).write_parquet(str(folder / "t.parquet"))


def continental(row):
    return [cell.replace(".", ",") for cell in row]


SAVED = {
    "excel": lambda folder: write_csv(folder / "t.csv", [HEADER, *ROWS], "utf-8-sig", lineterminator="\r\n"),
    "continental": lambda folder: write_csv(folder / "t.csv", [HEADER, *map(continental, ROWS)], delimiter=";"),
    "tabs": lambda folder: write_csv(folder / "t.tsv", [HEADER, *ROWS], delimiter="\t"),
    "title": lambda folder: write_csv(folder / "t.csv", [["Staff"], [], HEADER, *ROWS[:5], [""] * 6, *ROWS[5:]]),
    "reordered": lambda folder: write_csv(folder / "t.csv", [r[::-1] for r in [[n.upper() for n in HEADER], *ROWS]]),
    "zipped": lambda folder: (folder / "t.csv.gz").write_bytes(gzip.compress(delimited([HEADER, *ROWS], ",").encode())),
    "xlsx": as_xlsx,
    "parquet": as_parquet,
}


@pytest.mark.parametrize("how", SAVED)
def test_a_table_scores_the_same_however_it_was_saved(cli, tmp_path, path, model, how):
    SAVED[how](tmp_path)
    result = json.loads(cli("likelihood", path, next(tmp_path.glob("t.*")), "--seed", 0, "--json").out)
    wanted = model.likelihood(pd.DataFrame(ROWS, columns=HEADER), seed=0)
    assert [score["nll"] for score in result["scores"]] == [score.nll for score in wanted.scores]


def test_scores_stand_beside_the_file_s_own_columns(cli, tmp_path, path):
    rows = [[*HEADER, "nll"], *([*row, "=1+1"] for row in ROWS)]
    cli("likelihood", path, write_csv(tmp_path / "t.csv", rows), "--out", "s.csv", "--only", "country")
    header, *scored = read_csv(tmp_path / "s.csv")
    assert header[:9] == [*HEADER, "nll", "unnoise_nll", "stderr"]
    assert [row[:7] for row in scored] == [[*row, "'=1+1"] for row in ROWS]
    assert max(float(row[7]) for row in scored) < 0.1


def test_fill_changes_only_the_missing_cells(cli, tmp_path, path):
    rows = [[*continental(row[:2]), "", f"{row[3]},0", *continental(row[4:]), "a note"] for row in ROWS]
    rows[0][5] = ""
    header = [*map(str.title, HEADER), "Remark"]
    cli(
        "sample",
        path,
        "--fill",
        write_csv(tmp_path / "t.csv", [header, *rows], delimiter=";"),
        "--out",
        "f.csv",
        "--seed",
        0,
        "--top-p",
        0.5,
    )
    filled = read_csv(tmp_path / "f.csv", delimiter=";")
    assert 1.2 < float(filled[1][5].replace(",", ".")) < 2.2 and "." not in filled[1][5]
    rows[0][5] = filled[1][5]
    assert filled == [header, *([*row[:2], truth[2], *row[3:]] for row, truth in zip(rows, ROWS, strict=True))]


def test_a_hole_is_never_filled_with_a_missing_cell(tmp_path):
    model = train([{"a": "x", "b": ""}] * 90 + [{"a": "y", "b": "z"}] * 10, tmp_path)
    assert "" in [sample.value["b"] for sample in model.sample(20, seed=0).samples]
    assert "" not in [sample.value["b"] for sample in model.sample(50, seed=0, given={"a": "x"}).samples]


def test_steering_by_column_from_the_command_line(cli, path):
    lines = cli(
        "sample", path, "-n", 30, "--given", "age=41.0,country=FR", "--allow", "city=Lyon,Köln", "--forbid", "Köln"
    ).out
    assert {tuple(line.split(",")[1:4]) for line in lines.splitlines()[1:]} == {("Lyon", "FR", "41.0")}


@given(
    st.lists(
        st.text("=+-@1.a \"',;\n", min_size=1).filter(lambda cell: cell[0] not in " '" and cell.strip()),
        min_size=1,
        max_size=6,
    )
)
def test_written_cells_are_no_formulas_and_read_back_whole(tmp_path_factory, cells):
    file = tmp_path_factory.getbasetemp() / "cells.tsv"
    file.write_text(delimited([["key", "cell"], *(["k", cell] for cell in cells)], "\t"))
    assert not any(cell.startswith(("=", "@", "-a", "+a")) for _, cell in read_csv(file, delimiter="\t"))
    assert [cell for _, cell in read_table(file).rows] == cells


def test_a_table_with_no_header_is_written_back_with_none(cli, tmp_path):
    write_csv(tmp_path / "bits.data", [[0, 1, 1], [1, 0, 0]] * 20)
    cli("train", "bits.data", "--out", "m.safetensors", *QUICK)
    assert len(cli("sample", "m.safetensors", "-n", 5).out.splitlines()) == 5
    assert len(cli("likelihood", "m.safetensors", "bits.data").out.splitlines()) == 41
