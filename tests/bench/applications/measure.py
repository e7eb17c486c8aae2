"""Checks and times each program in c32 and in its peers.

Every library runs in processes of its own. They all compile at once, and are then timed in turn.
A peer has no complex32, so c32's time in that dtype is set beside the peers' in complex64.
"""

import functools
import math
import multiprocessing
import os
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from itertools import product

import numpy as np

import c32
from support import Daemon, rel_error

from .. import peers
from ..contender import median_us, spread
from ..service import Figure
from . import filters, matrices, mri, optics, radar, radio, steps, transforms  # noqa: F401 (they fill PROGRAMS)
from .program import PROGRAMS

# Against a peer's result in complex128. These are chains of ops, and some are badly conditioned.
TOLERANCE = {"complex32": 2e-3, "complex64": 2e-4, "complex128": 1e-10}
SAMPLES = 4096  # the values of each result that are compared
BEHIND = 1.1  # the most that c32's time may be of the fastest peer's
ROUND_US = 3000  # a round of runs need last no longer


class Ours:
    """c32, with the methods of a peer that are used here."""

    xp, from_host, to_host = c32, staticmethod(c32.asarray), staticmethod(np.asarray)
    compile = staticmethod(c32.prepare)

    def __init__(self, url):
        c32.connect(url)

    def wait(self, results):
        c32.synchronize()

    def release(self):
        pass


@functools.cache
def library_named(name):
    """The name is a peer's, or a daemon's URL."""
    return peers.PEERS[name]() if name in peers.PEERS else Ours(name)


@functools.cache
def filler(library, shape):
    def fill(period):
        count = math.prod(shape)
        return library.xp.tile(period, -(-count // len(period)))[:count].reshape(shape)

    return library.compile(fill)


def make_input(library, kind, dtype, seed):
    period = library.from_host(kind.period(dtype, seed))
    if dtype == "complex32" and kind.kind == "complex":
        period = period.astype(c32.complex32)
    return filler(library, kind.shape)(period)


@functools.cache
def compiled(library, name):
    return library.compile(functools.partial(PROGRAMS[name].function, library.xp))


def runner(library, name, dtype, shrink):
    """A function that makes some runs, waits for them, and gives the last one's results."""
    kinds, function = PROGRAMS[name].inputs.values(), compiled(library, name)
    arrays = [make_input(library, x.shrunk(shrink), dtype, seed) for seed, x in enumerate(kinds)]

    def run_round(count):
        for _ in range(count - 1):
            function(*arrays)
        results = function(*arrays)
        library.wait(results)
        return results if isinstance(results, tuple) else (results,)

    return run_round


def samples(library, *case):
    sample = library.compile(lambda x: x.reshape(-1)[spread(x.size, SAMPLES)])
    return [library.to_host(sample(result)) for result in runner(library, *case)(1)]


def time_us(library, name, dtype, shrink, rounds, runs):
    run_round = runner(library, name, dtype, shrink)
    run_round(1)
    start = time.perf_counter()
    run_round(1)
    once_us = (time.perf_counter() - start) * 1e6
    return once_us if once_us > ROUND_US else median_us(run_round, rounds, runs)


def call(library_name, function, *arguments):
    """Runs in a library's process. If the library cannot run the program, this says why."""
    library = library_named(library_name)
    try:
        return function(library, *arguments)
    except Exception as error:
        return f"{type(error).__name__}: {str(error).strip()[:200]}"
    finally:
        library.release()


class Processes:
    """A program always runs in the same process of a library, which has compiled it."""

    def __init__(self, libraries):
        spawn, each = multiprocessing.get_context("spawn"), max(os.cpu_count() // len(libraries), 1)
        self._pools = {x: [ProcessPoolExecutor(1, spawn) for _ in range(each)] for x in libraries}

    def submit(self, library, function, name, *arguments):
        pools = self._pools[library]
        pool = pools[list(PROGRAMS).index(name) % len(pools)]
        return pool.submit(call, library, function, name, *arguments)

    def close(self):
        for pool in sum(self._pools.values(), []):
            pool.shutdown(wait=False, cancel_futures=True)


def error(got, wanted):
    return max(rel_error(*pair) for pair in zip(got, wanted, strict=True))


def compare(processes, ours, name, dtypes, checks, counts):
    """Yields a figure for each dtype, or says what is wrong. `checks` has the program's samples."""
    unable = {case: why for case, why in checks.items() if isinstance(why, str)}
    able = [case for case in checks if case not in unable]
    truths = [checks[x, dtype] for x, dtype in able if x != ours and dtype == "complex128"]
    for (library, dtype), why in unable.items():
        print(f"{library} cannot run {name} in {dtype}: {why}")

    @functools.cache
    def us(library, dtype):
        taken = processes.submit(library, time_us, name, dtype, *counts).result()
        if isinstance(taken, str):
            print(f"{library} cannot time {name} in {dtype}: {taken}")
        return math.inf if isinstance(taken, str) else taken

    for dtype in dtypes:
        theirs = "complex64" if dtype == "complex32" else dtype
        others = [x for x, each in able if x != ours and each == theirs]
        if (ours, dtype) in unable or not (truths and others):
            yield f"{name} in {dtype} has no result to compare"
        elif not (wrong := error(checks[ours, dtype], truths[0])) < TOLERANCE[dtype]:
            yield f"{name} in {dtype} is wrong by {wrong:.1e}"
        else:
            peer_us, peer = min((us(x, theirs), x) for x in others)
            title, our_us = f"{name}, {dtype}, {peer}", us(ours, dtype)
            figure = Figure(title, "us", our_us, BEHIND * peer_us, peer_us)
            yield figure if math.isfinite(our_us + peer_us) else f"{title} was not timed"


def check(processes, cases, names, shrink):
    """By program, and then by library and dtype: the samples, or why there are none."""
    pending = {
        name: {(x, dtype): processes.submit(x, samples, name, dtype, shrink) for x, dtype in cases}
        for name in names
    }
    return {name: {case: y.result() for case, y in pending[name].items()} for name in names}


def figures(device, options, names=PROGRAMS):
    others = [name for name in options.peers if name in ("numpy", "cupy", "jax")] or ["numpy"]
    counts = options.shrink, options.rounds, options.runs
    speedups, failures = {dtype: [] for dtype in options.dtypes}, []
    with Daemon(devices=device) as daemon, closing(Processes([daemon.url, *others])) as processes:
        cases = [*product([daemon.url], options.dtypes), *product(others, peers.Peer.dtypes)]
        for name, checks in check(processes, cases, names, options.shrink).items():
            found = compare(processes, daemon.url, name, options.dtypes, checks, counts)
            for dtype, figure in zip(options.dtypes, found):
                if isinstance(figure, str):
                    failures.append(figure)
                else:
                    speedups[dtype].append(figure.reference / figure.value)
                    yield figure
    assert not failures, "\n".join(failures)
    for dtype, ratios in speedups.items():
        yield Figure(f"applications, {dtype}", "x", statistics.geometric_mean(ratios), None)
