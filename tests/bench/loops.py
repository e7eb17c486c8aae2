"""Python loops as people write them, each from one source that runs in c32, CuPy and NumPy.

Each takes the library and a size, and gives a function that runs some steps. That returns a small
part of its result, which the clock waits for, and which is checked against NumPy's.
"""

import compileall
import importlib.util
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import c32
from support import BUILD, ROOT, Daemon, rel_error

from .service import Figure

TOLERANCE = 1e-3  # single precision, after several steps of a solver
CHECKED_STEPS = 4


def noise(seed, *shape):
    rng = np.random.default_rng(seed)
    return (rng.standard_normal(shape) + 1j * rng.standard_normal(shape)).astype(np.complex64)


def small_sum(xp, n):
    x = xp.asarray(noise(0, n, n))

    def run(steps):
        for _ in range(steps):
            total = x.sum().item()
        return total

    return run


def small_fft(xp, n):
    x = xp.asarray(noise(0, n, n))

    def run(steps):
        for _ in range(steps):
            peak = abs(xp.fft.ifft2(xp.fft.fft2(x) * x)).max().item()
        return peak

    return run


def shape_only(xp, n):
    x = xp.asarray(noise(0, n, n))

    def run(steps):
        for _ in range(steps):
            shape = (x * x).shape
        return shape

    return run


def small_2d(xp, n):
    """The one loop with two sources: c32 prepares the function, and maps it."""
    a, h = xp.asarray(noise(0, n, n)), xp.asarray(noise(1, n, n))

    def convolve(a, h):
        return xp.fft.ifft2(xp.fft.fft2(a) * h)

    prepared = c32.prepare(convolve)

    def run(steps):
        frames = [a] * steps
        results = prepared.map(frames, h=h) if xp is c32 else (convolve(x, h) for x in frames)
        for result in results:
            last = result
        return last[0]

    return run


def cg_sense(xp, n):
    """Conjugate gradients for 16 coils, reading the residual at each step."""
    coils = xp.asarray(noise(0, 16, n, n) / 6)
    mask = xp.asarray((np.arange(n) % 3 == 0).astype(np.float32)[:, None] * np.ones(n, np.float32))
    b = xp.asarray(noise(1, n, n))

    def normal(v):
        return (coils.conj() * xp.fft.ifft2(mask * xp.fft.fft2(coils * v))).sum(axis=0) + 1e-3 * v

    def run(steps):
        x, r, p = xp.zeros_like(b), b.copy(), b.copy()
        energy = xp.vdot(r, r).real
        for _ in range(steps):
            product = normal(p)
            alpha = energy / xp.vdot(p, product).real
            x += alpha * p
            r -= alpha * product
            previous, energy = energy, xp.vdot(r, r).real
            p = r + energy / previous * p
            if float(energy) == 0:
                break
        return x[0]

    return run


def fista(xp, n):
    """Sparse recovery from a part of the spectrum."""
    mask = xp.asarray((np.random.default_rng(0).random((n, n)) < 0.4).astype(np.float32))
    data = mask * xp.asarray(noise(1, n, n))

    def run(steps):
        x = xp.zeros_like(data)
        y, t = x.copy(), 1.0
        for _ in range(steps):
            z = y - xp.fft.ifft2(mask * xp.fft.fft2(y, norm="ortho") - data, norm="ortho")
            size = abs(z)
            new = z * (xp.maximum(size - 0.1, 0) / xp.maximum(size, 1e-12))
            t, before = (1 + (1 + 4 * t * t) ** 0.5) / 2, t
            x, y = new, new + (before - 1) / t * (new - x)
        return x[0]

    return run


def epie(xp, n):
    """Ptychography. A step updates the probe and one patch of the object."""
    m = n // 4
    places = np.random.default_rng(0).integers(0, n - m, (64, 2)).tolist()
    measured = xp.asarray(m * (1 + abs(noise(1, len(places), m, m))))
    first_probe = xp.asarray(1 + noise(2, m, m) / 4)
    first_object = xp.asarray(1 + noise(3, n, n) / 4)

    def run(steps):
        image, probe = first_object.copy(), first_probe.copy()
        for step in range(steps):
            j = step % len(places)
            row, column = places[j]
            patch = image[row : row + m, column : column + m].copy()
            wave = probe * patch
            far = xp.fft.fft2(wave)
            change = xp.fft.ifft2(measured[j] * xp.exp(1j * xp.angle(far))) - wave
            image[row : row + m, column : column + m] += (
                0.5 * probe.conj() * change / (abs(probe) ** 2).max()
            )
            probe += 0.5 * patch.conj() * change / (abs(patch) ** 2).max()
        return image[places[0][0]]

    return run


def split_step(xp, n):
    """The nonlinear Schrödinger equation, on n * n points."""
    t = np.linspace(-20, 20, n * n, endpoint=False)
    omega = 2 * np.pi * np.fft.fftfreq(t.size, t[1] - t[0])
    dispersion = xp.asarray(np.exp(-0.5j * 1e-3 * omega**2).astype(np.complex64))
    pulse = xp.asarray((2 / np.cosh(t)).astype(np.complex64))

    def run(steps):
        u = pulse
        for _ in range(steps):
            u = xp.fft.ifft(xp.fft.fft(u) * dispersion)
            u *= xp.exp(1j * 1e-3 * abs(u) ** 2)
        return u[::n]

    return run


@dataclass
class Loop:
    name: str
    make: Callable
    size: int
    steps: int  # in a round, on a GPU
    share: float = 1  # of CuPy's time, which is the target
    on_cpu: bool = True  # NumPy's time is a target too


LOOPS = [
    Loop("sum_us", small_sum, 256, 1000, 1.3, on_cpu=False),
    Loop("small_fft_us", small_fft, 256, 300, 0.6),
    Loop("shape_us", shape_only, 256, 1000, 0.5),
    Loop("small_2d_us", small_2d, 256, 500, 40 / 62),
    Loop("cg_step_us", cg_sense, 320, 40, 0.5),
    Loop("fista_step_us", fista, 512, 200),
    Loop("epie_step_us", epie, 512, 200),
    Loop("split_step_us", split_step, 256, 300),
]


def on_host(value):
    return value.get() if hasattr(value, "get") else np.asarray(value)


def step_us(run, steps, rounds):
    times = []
    for _ in range(rounds + 2):
        start = time.perf_counter()
        on_host(run(steps))
        times.append((time.perf_counter() - start) * 1e6 / steps)
    return statistics.median(times[2:])  # the first ones compile and plan


def measure(loop, libraries, rounds, fraction=1):
    """The time of a step in each library, whose result has been checked against NumPy's."""
    size, steps = max(loop.size // fraction, 16), max(loop.steps // fraction, 2)
    want = on_host(loop.make(np, size)(CHECKED_STEPS))
    for xp in libraries:
        run = loop.make(xp, size)
        error = rel_error(on_host(run(CHECKED_STEPS)), want)
        assert error < TOLERANCE, f"{loop.name} in {xp.__name__} is wrong by {error:.1e}"
        yield step_us(run, steps, rounds)


FIRST_RESULT = """
import time, numpy as np, {0} as xp
a, h = xp.asarray(np.ones((64, 4096), np.complex64)), xp.asarray(np.ones(4096, np.complex64))
assert abs(xp.fft.ifft(xp.fft.fft(a) * h)[5, 7].item() - 1) < 1e-5
print(time.monotonic())
"""


def first_result_s(library):
    """From starting Python until it has the result, with no daemon and empty caches. The package
    has its bytecode, as it does once pip has installed it."""
    with tempfile.TemporaryDirectory(prefix="c32-") as folder:
        compileall.compile_dir(
            shutil.copytree(ROOT / "client/python/c32", f"{folder}/c32"), quiet=1
        )
        env = {name: x for name, x in os.environ.items() if name != "C32_SERVER"}
        for name in "XDG_RUNTIME_DIR", "XDG_CACHE_HOME", "CUPY_CACHE_DIR", "CUDA_CACHE_PATH":
            env[name] = tempfile.mkdtemp(dir=folder)
        env |= {"PATH": f"{BUILD / 'bin'}:{env['PATH']}", "PYTHONPATH": folder}
        command, start = [sys.executable, "-c", FIRST_RESULT.format(library)], time.monotonic()
        return float(subprocess.check_output(command, env=env)) - start


def figures(device, options):
    """Beside CuPy on a GPU, and beside NumPy on the CPU. `--shrink` beyond 16 cuts the sizes."""
    on_gpu = device != "cpu"
    if on_gpu and not importlib.util.find_spec("cupy"):
        print("The Python loops need CuPy.")
        return
    peer = importlib.import_module("cupy" if on_gpu else "numpy")
    with Daemon(devices=device) as daemon, c32.using(daemon.connection):
        for loop in LOOPS:
            if on_gpu or loop.on_cpu:
                fraction = max(options.shrink // 16, 1)
                ours, theirs = measure(loop, [c32, peer], options.rounds, fraction)
                yield Figure(loop.name, "us", ours, (loop.share if on_gpu else 1) * theirs, theirs)
    if on_gpu:
        ours, theirs = (first_result_s(name) for name in ("c32", "cupy"))
        yield Figure("first_result_cold_s", "s", ours, theirs, theirs)
