"""What the commands show a person."""

import sys

import pytest

from tests.support.data import read_csv


@pytest.fixture
def words(tmp_path):
    (tmp_path / "words.txt").write_text("anna\n\nb4d\nxqzj\nchristopher\nzzyzx\n")
    return "likelihood", "names", "words.txt", "--skip-invalid", "--seed", 0


def test_the_oddest_inputs_come_first_with_their_places(cli, words, tmp_path):
    cli(*words, "--oddest", 2, "--out", "odd.csv")
    header, *rows = read_csv(tmp_path / "odd.csv")
    assert header[:3] == ["place", "input", "nll"]
    assert [row[:2] for row in rows] == [["words.txt, line 4", "xqzj"], ["words.txt, line 6", "zzyzx"]]
    assert len(cli(*words, "--oddest", 99).out.splitlines()) == 5
    assert "--oddest" in cli.refusal(*words, "--oddest", 2, "--json")


def test_scores_stand_in_columns_on_a_terminal(cli, words, monkeypatch, tmp_path):
    with (tmp_path / "words.txt").open("a") as file:
        file.write("\x1b[2J\n")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    header, *rows = cli(*words).out.splitlines()
    start = header.index("nll")
    assert [row[start - 1 : start + 1].strip().isdigit() for row in rows] == [True, False, True, True, True, False]
    assert rows[-1].startswith(r"\x1b[2J")


def test_watching_images_draws_as_many_as_the_terminal_holds(cli, monkeypatch):
    for name, value in {"FORCE_COLOR": "1", "TERM": "xterm", "COLUMNS": "80", "LINES": "24"}.items():
        monkeypatch.setenv(name, value)
    shown = cli("sample", "mnist", "-n", 5, "--steps", 2, "--watch", "--out", "digits.png").err
    middle = shown[shown.index("t=500") : shown.index("t=0")]
    assert middle.count("\N{UPPER HALF BLOCK}") == 2 * 28 * 14
