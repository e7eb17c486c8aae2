"""The factorisations of complex64 matrices of order 2 to 128: alone, a few, and a large batch."""

import functools
import itertools
import math
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

import c32
from support import Daemon, rel_error

from . import peers
from .contender import TOLERANCE, median_us
from .field import rebuild_eigh, rebuild_qr, rebuild_solve, rebuild_svd
from .service import Figure

ORDERS = 2, 4, 8, 16, 32, 48, 64, 96, 128
ELEMENTS, MOST_MATRICES = 1 << 23, 1 << 18  # in a large batch
BEHIND = 1.1  # the most that c32's time may be of the fastest peer's
ROUND_US = 3000  # a round of runs need last no longer
LONG_US = 10_000  # a call that lasts longer is timed only twice

# From the inputs and the results, two things that must be equal.
REBUILDS = {
    "solve": rebuild_solve,
    "inv": lambda a, x: rebuild_solve(a, np.eye(a.shape[-1]), x),
    "cholesky": lambda a, c: (np.tril(c @ c.conj().mT), np.tril(a)),
    "qr": rebuild_qr,
    "eigh": rebuild_eigh,
    "svd": rebuild_svd,
}


@functools.cache
def noise():
    return np.random.default_rng(0).standard_normal(2 * ELEMENTS, np.float32).view(np.complex64)


class Case(NamedTuple):
    op: str
    order: int
    batch: int

    def __str__(self):
        return f"{self.op} of {self.batch} x order {self.order}"

    @property
    def program(self):
        results = {"qr": "q, r", "eigh": "w, v", "svd": "u, s, vh"}.get(self.op, "x")
        return f"{results} = {self.op}({'a, b' if self.op == 'solve' else 'a'}); {results}"

    def inputs(self):
        n = self.order
        a = noise()[: self.batch * n * n].reshape(self.batch, n, n)
        if self.op == "cholesky":
            a = a.copy()
            a[:, range(n), range(n)] = 4 * n
        return {"a": a, "b": a[..., :1] + 1} if self.op == "solve" else {"a": a}


def cases(shrink):
    for op, n in itertools.product(REBUILDS, ORDERS):
        for batch in 1, 8, max(9, min(ELEMENTS // n**2, MOST_MATRICES) // shrink):
            yield Case(op, n, batch)


def check(daemon, case):
    """The first and the last matrix. This also compiles the kernels."""
    inputs = case.inputs()
    arrays = [*inputs.values(), *daemon.run(case.program, inputs).values]
    error = rel_error(*REBUILDS[case.op](*(x[[0, -1]].astype(complex) for x in arrays)))
    assert error < TOLERANCE["complex64"], f"{case}: an error of {error}"


def runs_for(us, most):
    return max(1, min(most, int(ROUND_US / us)))


def our_time(daemon, case, rounds, runs):
    with c32.using(daemon.connection):
        c32.names.update({name: c32.asarray(x) for name, x in case.inputs().items()})
    runs = runs_for(case.batch * case.order**2 / ELEMENTS * 300, runs)
    counts = "--rounds", rounds, "--runs", runs
    return daemon.ctl("--json", "bench", case.program, *counts).json["median_us"]


@functools.cache
def peer_named(name):
    return peers.PEERS[name]()


def peer_time(name, case, rounds, runs):
    """Some peers take a batch one matrix at a time, for minutes. So the batch grows in steps, and
    once a long time has grown in proportion, the rest is extrapolated."""
    peer = peer_named(name)
    function = peer.compile(peer.names[case.op])
    arrays = [peer.from_host(x) for x in case.inputs().values()]

    def run_round(operands, count):
        for _ in range(count - 1):
            function(*operands)
        peer.wait(function(*operands))

    def once_us(operands):
        start = time.perf_counter()
        run_round(operands, 1)
        return (time.perf_counter() - start) * 1e6

    batch, before = min(case.batch, 2), math.inf
    while True:
        part = [x[:batch] for x in arrays]
        us = min(once_us(part), once_us(part))
        if us > LONG_US and (batch == case.batch or us > 3.5 * before):
            return us * case.batch / batch
        if batch == case.batch:
            return median_us(functools.partial(run_round, part), rounds, runs_for(us, runs))
        batch, before = min(4 * batch, case.batch), us


def peer_time_if_able(name, case, *counts):
    """Some fail on large batches, in cuSOLVER."""
    try:
        return peer_time(name, case, *counts)
    except Exception as error:
        print(f"{name} fails on {case}: {str(error)[:80]}")
        return math.inf


def figures(device, options):
    names = [name for name in options.peers if name in ("numpy", "cupy", "torch", "jax")]
    spawn = multiprocessing.get_context("spawn")
    all_cases, counts = list(cases(options.shrink)), (options.rounds, options.runs)
    times = {case: [] for case in all_cases}
    for name in names or ["numpy"]:
        with ProcessPoolExecutor(1, spawn) as process:
            for case in all_cases:
                us = process.submit(peer_time_if_able, name, case, *counts).result()
                times[case].append((us, name))
    with Daemon(devices=device) as daemon, ThreadPoolExecutor(4) as threads:
        daemon.status()  # opens the connection that the threads share
        list(threads.map(functools.partial(check, daemon), all_cases))
        for case in all_cases:
            peer_us, name = min(times[case])
            us = our_time(daemon, case, *counts)
            yield Figure(f"{case}, {name}", "us", us, BEHIND * peer_us, peer_us)
