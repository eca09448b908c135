"""Running `unnoise` and other programs."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import pytest

from unnoise.cli import main

ROOT = Path(__file__).parents[2]
UNNOISE = [sys.executable, "-P", "-m", "unnoise"]


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


class InProcess:
    def __init__(self, capsys, monkeypatch):
        self._capsys, self._monkeypatch = capsys, monkeypatch

    def run(self, *arguments):
        self._monkeypatch.setattr(sys, "argv", ["unnoise", *map(str, arguments)])
        self._capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        return Outcome(stop.value.code or 0, *self._capsys.readouterr())

    def __call__(self, *arguments):
        outcome = self.run(*arguments)
        assert outcome.status == 0, outcome.err
        return outcome

    def refusal(self, *arguments):
        """The one line that a mistake prints."""
        outcome = self.run(*arguments)
        assert outcome.status != 0
        assert outcome.err.startswith("unnoise: ") and outcome.err.count("\n") == 1, outcome.err
        return outcome.err


def program(name):
    """A program that CI must have, and that a developer may lack."""
    if found := shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}{ROOT / '.tools/bin'}"):
        return found
    if os.environ.get("CI") == "true":
        pytest.fail(f"{name} is not installed")
    pytest.skip(f"{name} is not installed")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, seconds=120):
    """The first true value. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.03)
    return value


@contextmanager
def running(command, env=None, **options):
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:  # as in a shell's background job; children would inherit it
        signal.signal(signal.SIGINT, signal.default_int_handler)
    process = subprocess.Popen(
        list(map(str, command)), env={**os.environ, **(env or {})}, start_new_session=True, text=True, **options
    )
    with process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def output_of(command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=400, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
