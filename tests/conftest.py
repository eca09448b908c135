import os

os.environ.setdefault("OMP_NUM_THREADS", "1")  # before torch loads, here and in every child: tests run side by side

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
pytest.register_assert_rewrite("tests.support")


def pytest_collection_modifyitems(items):
    """The folders with the longest tests go first, so that no process is left to finish alone."""
    items.sort(key=lambda item: item.path.parent.name not in ("project", "training"))


@pytest.fixture(scope="session")
def names():
    import unnoise

    return unnoise.load("names", "cpu")


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Runs the command in this process, in an empty folder."""
    from tests.support.commands import InProcess

    monkeypatch.chdir(tmp_path)
    return InProcess(capsys, monkeypatch)
