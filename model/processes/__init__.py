"""Corruption processes by name. A new one is a file with a named subclass of `Process`, and its import here."""

from typing import Any

from unnoise.errors import InvalidRequest, quote
from unnoise.model.arguments import whole_number
from unnoise.model.processes import matrix, neighbours, ordinal, redraw  # noqa: F401 (each lists its processes)
from unnoise.model.processes.base import PROCESSES, Process, Schedule
from unnoise.model.processes.redraw import Absorbing
from unnoise.model.processes.schedules import SCHEDULE_OPTIONS, SCHEDULES

__all__ = ["PROCESSES", "Absorbing", "Process", "Schedule", "make_process"]


def make_process(
    name: str, symbols: int, timesteps: int = 1000, schedule: str | None = None, **options: Any
) -> Process:
    """A corruption process over `symbols` symbols. The default schedule mixes for any size and number of steps.

    Options of processes: `band` (gaussian, band), `embeddings` and `k` (neighbours), `matrix` (matrix).
    Options of schedules: `start` and `stop` (linear), `counts` (mutual_information). Given without a schedule, they
    choose theirs.
    """
    if name not in PROCESSES:
        raise InvalidRequest(f"unknown process {quote(name)}; choose from {', '.join(sorted(PROCESSES))}")
    if schedule is not None and schedule not in SCHEDULES:
        raise InvalidRequest(f"unknown schedule {quote(schedule)}; choose from {', '.join(SCHEDULES)}")
    family = PROCESSES[name]
    options = {key: value for key, value in options.items() if value is not None}
    own = {key: options.pop(key) for key in family.options if key in options}
    process = family(whole_number("symbols", symbols, least=2), whole_number("timesteps", timesteps), **own)

    implied = (owner for owner, keys in SCHEDULE_OPTIONS.items() if options.keys() & keys)
    schedule = schedule or next(implied, process.default_schedule)
    if unused := sorted(options.keys() - SCHEDULE_OPTIONS.get(schedule, ())):
        raise InvalidRequest(f"{unused[0]} does not apply to the {name} process with the {schedule} schedule")
    process.schedule = Schedule(schedule, SCHEDULES[schedule](process, **options))
    return process
