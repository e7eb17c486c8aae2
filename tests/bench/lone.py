"""Single cheap ops on the CPU, where there is nothing to fuse, beside NumPy. Both get one thread.

One text serves both. A time is the least of many short rounds, since other work only lengthens it.
"""

import math
import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from unittest import mock

import numpy as np

import c32
from support import Daemon, rel_error

from .service import Figure

SIDES = 320, 1024, 2048  # arrays have the square of this many values
ROUND_US, ALL_ROUNDS_US = 3000, 60_000
BEHIND = 1.1  # the most that c32's time may be of NumPy's
# One thread, and a heap that keeps freed memory, as c32's pool does, to spare it the page faults.
NUMPY_SETTINGS = {
    "OPENBLAS_NUM_THREADS": "1",
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(1 << 32),
}
WIDER = {"f": np.float64, "F": np.complex128}

# See `inputs` for the names.
OPS = [
    "a + a",
    "a * b",
    "x + y",
    "2 * d",
    "abs(a)",
    "conj(a)",
    "copy(real(a))",
    "a.astype(complex128)",
    "x > y",
    "where(x > 0, a, b)",
    "pad(A, 8)",
    "pad(x, 100)",
    "roll(a, 1001)",
    "fftshift(A)",
    "concatenate([a, b])",
    "stack([x, y], axis=1)",
    "ascontiguousarray(A.T)",
    "ascontiguousarray(X.T)",
    "sum(x)",
    "mean(a)",
    "sum(A, axis=1)",
    "mean(X, axis=0)",
    "sum(a.reshape(-1, 4), axis=1)",
    "sum(x.reshape(4, -1), axis=0)",
    "max(x)",
    "max(X, axis=1)",
    "argmax(x)",
    "argmin(d)",
    "cumsum(x)",
    "A @ v",
    "v @ A",
    "X @ w",
    "vdot(a, b)",
    "outer(v, v)",
    "sort(x)",
    "sort(d)",
    "sort(X, axis=1)",
    "argsort(x)",
    "take(a, i)",
    "fft(a.reshape(-1, 16))",
    "fft(A)",
    "fft(a)",
    "fft2(A)",
    "rfft(X)",
    "fft(v)",
    "fft(z)",
    "irfft(A[:, : len(v) // 2 + 1])",
    "a / b",
    "exp(x)",
    "abs(x) ** 1.5",
    "x.astype(int32)",
    "i // 3",
    "A * v",
    "diff(X, axis=1)",
    "pad(A, 8, mode='reflect')",
    "tile(v, 300)",
    "sum(A, axis=0)",
    "var(x)",
    "norm(a)",
    "count_nonzero(x)",
    "median(x)",
    "x[x > 0]",
    "bincount(i)",
]


def inputs(op, side):
    """a and b are complex64, z complex128, x and y float32, d float64 and i indices. A and X are
    square matrices like a and x, and v and w are vectors as long as their rows."""
    count = side * side
    kinds = {"a": "F", "b": "F", "x": "f", "y": "f", "z": "D", "d": "d", "i": "l"}
    shapes = {name: (kind, count) for name, kind in kinds.items()}
    shapes |= {"A": ("F", (side, side)), "X": ("f", (side, side))}
    shapes |= {"v": ("F", side), "w": ("f", side)}
    arrays = {}
    for name in set(compile(op, "op", "eval").co_names) & set(shapes):
        rng, (kind, shape) = np.random.default_rng(ord(name)), shapes[name]
        if kind == "l":
            arrays[name] = rng.integers(count, size=shape)
        else:
            real = 0.1 + rng.standard_normal(shape)
            whole = real + 1j * rng.standard_normal(shape) if kind in "FD" else real
            arrays[name] = whole.astype(kind)
    return arrays


def in_numpy(op, arrays):
    code, scope = compile(op, "op", "eval"), vars(np.linalg) | vars(np) | vars(np.fft) | arrays
    return lambda: eval(code, scope)


def check(daemon, op, arrays):
    got, wanted = daemon.eval(op, **arrays), np.asarray(in_numpy(op, arrays)())
    assert got.dtype == wanted.dtype, f"{op} gives {got.dtype}"
    if op.startswith("argsort"):  # NumPy's default puts ties in any order
        wanted = in_numpy(op[:-1] + ", stable=True)", arrays)()
    elif wanted.dtype.kind in "fc":
        wide = {k: x.astype(WIDER.get(x.dtype.char, x.dtype)) for k, x in arrays.items()}
        wanted = in_numpy(op, wide)()
    assert np.array_equal(got, wanted) or rel_error(got, wanted) < 1e-5, f"{op} is wrong"


def rounds_and_runs(us, options):
    runs = math.ceil(ROUND_US / us)
    return max(options.rounds, round(options.rounds / 5 * ALL_ROUNDS_US / (runs * us))), runs


def numpy_time(op, side, options):
    function, last = in_numpy(op, inputs(op, side)), [None]

    def round_us(runs):
        start = time.perf_counter()
        for _ in range(runs):
            last[0] = function()  # as in `y = op`, a result lives until the next one is made
        return (time.perf_counter() - start) * 1e6 / runs

    rounds, runs = rounds_and_runs(min(round_us(1) for _ in range(3)), options)
    return min(round_us(runs) for _ in range(rounds))


def our_time(daemon, op, arrays, rounds, runs):
    with c32.using(daemon.connection):
        c32.names.update({name: c32.asarray(x) for name, x in arrays.items()})
    # A short round bears more of the round trip. In a long one, runs are queued so far ahead that
    # their outputs take turns in more memory than the cache holds.
    return min(
        daemon.ctl("--json", "bench", op, "--rounds", rounds, "--runs", count).json["min_us"]
        for count in {1, math.isqrt(runs), runs}
    )


def figures(device, options, ops=OPS, sides=SIDES):
    if device != "cpu":
        return
    spawn = multiprocessing.get_context("spawn")
    with (
        Daemon("--threads", 1, devices="cpu") as daemon,
        mock.patch.dict(os.environ, NUMPY_SETTINGS),
        ProcessPoolExecutor(1, spawn) as process,
    ):
        for side in sides:
            for op in ops:
                arrays = inputs(op, side)
                check(daemon, op, arrays)
                peer_us = process.submit(numpy_time, op, side, options).result()
                us = our_time(daemon, op, arrays, *rounds_and_runs(peer_us, options))
                yield Figure(f"{op}, {side}^2", "us", us, BEHIND * peer_us, peer_us)
