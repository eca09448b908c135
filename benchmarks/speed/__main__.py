"""The speed of the library and the service, as ratios measured side by side: make bench

Run it on an idle machine with two cores or more. Torch gets one thread.
"""

import argparse
import os
import signal
import sys
from importlib import import_module

os.environ["OMP_NUM_THREADS"] = "1"  # before torch loads, here and in every child

from benchmarks.common import row, spread

MEASURES = {
    "library": ("free_denoiser", "overheads", "frames", "variance", "growth"),
    "peers": ("samplers",),
    "service": ("throughput", "batching", "idle", "against_litserve"),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help=", ".join(name for names in MEASURES.values() for name in names))
    only = parser.parse_args().only
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that its services stop too
    row("Measure", "Target", "Median (least to most)")
    row("---", "---", "---")
    for module, names in MEASURES.items():
        for name in names:
            if name in only or module in only or not only:
                for title, target, found in getattr(import_module(f"benchmarks.speed.{module}"), name)():
                    row(title, target, spread(found))
