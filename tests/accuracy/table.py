"""The worst error of each function in each dtype, as Markdown."""

import argparse

import numpy as np

from support import DEVICE, Daemon
from support.settings import SEED

from .exhaustive import ALL_HALVES, ONE_ARGUMENT, worst_half_error
from .sweep import DTYPES, FUNCTIONS, worst_error


def measure(daemon, function, points, halves):
    """Yields each column's error and its bound, or None where the function has no such form."""
    rng = np.random.default_rng(SEED)
    yield (worst_half_error(daemon, function, halves), 1) if function in ONE_ARGUMENT else None
    for dtype in DTYPES:
        if function.takes(dtype):
            yield worst_error(daemon, function, rng, dtype, points)[0], function.bound
        else:
            yield None


def main():
    parser = argparse.ArgumentParser("python3 tests/accuracy", description=__doc__)
    parser.add_argument("names", nargs="*", help="functions to measure (default: all)")
    parser.add_argument("--points", type=int, default=50000, help="for each function and dtype")
    options = parser.parse_args()
    if unknown := set(options.names) - {function.name for function in FUNCTIONS}:
        parser.error(f"not in the table: {', '.join(sorted(unknown))}")
    halves = ALL_HALVES if DEVICE.startswith("cuda") else ALL_HALVES[::31]

    print(
        f"On {DEVICE}, seed {SEED}: {halves.size**2} complex32 inputs, {options.points} others.\n"
    )
    print("| Function | complex32 |", " | ".join(DTYPES), "|")
    print("|---" * (len(DTYPES) + 2) + "|")
    within_bounds = True
    with Daemon() as daemon:
        for function in FUNCTIONS:
            if options.names and function.name not in options.names:
                continue
            cells = list(measure(daemon, function, options.points, halves))
            within_bounds &= all(error <= bound for error, bound in filter(None, cells))
            texts = (f"{cell[0]:.2f}" if cell else "" for cell in cells)
            print(f"| `{function.name}` |", " | ".join(texts), "|", flush=True)
    return 0 if within_bounds else 1
