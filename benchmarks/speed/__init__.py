"""Each measure is a generator of (name, target, ratios), whose two sides are timed in turn."""

import time

ROUNDS = 3


def seconds(work, *arguments, **options):
    began = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - began


def ratios(over, under, rounds=ROUNDS):
    """Each side returns what it measured."""
    return [over() / under() for _ in range(rounds)]
