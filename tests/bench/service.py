"""Figures of the service itself: latency, transfers, first runs and device memory."""

import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass

import numpy as np

import c32
from support import BUILD, Daemon, rel_error

from .contender import median_us, reference
from .ours import C32

NEW_GRAPHS = ["a*b + a", "exp(a) * conj(b)", "abs(a)**2 - b / (a + 4)", "sin(a) * b", "sqrt(a) - b"]


@dataclass
class Figure:
    name: str
    unit: str
    value: float
    target: float | None
    reference: float | None = None  # the bare server's, or for Python that of C or of a peer

    @property
    def met(self):
        if self.target is None:
            return None
        return self.value >= self.target if self.unit == "GB/s" else self.value <= self.target


def native(program, *arguments):
    command = [BUILD / "bin" / f"c32-bench-{program}", *arguments]
    lines = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return {name: float(value) for name, value in map(str.split, lines.splitlines())}


def bare(device, *arguments):
    return native("bare-" + device.partition(":")[0], *arguments)


def socket_figures(device):
    with Daemon("--listen", "tcp://127.0.0.1:0", devices=device) as daemon:
        ours = native("service", *daemon.urls)
        theirs = bare(device, f"ipc://{daemon.folder}/bare.sock")

    def beside(name, unit, key, ratio):
        return Figure(name, unit, ours[key], ratio * theirs[key], theirs[key])

    return [
        beside("small run, fetched", "us", "round_trip_us", 1.4),
        Figure("small run, 100 a request", "us", ours["batched_run_us"], 10),
        beside("upload, shared memory", "GB/s", "upload_shared_gbps", 0.9),
        beside("download, shared memory", "GB/s", "download_shared_gbps", 0.9),
        beside("upload, ipc", "GB/s", "upload_ipc_gbps", 0.8),
        beside("upload, loopback TCP", "GB/s", "upload_tcp_gbps", 0.8),
    ]


def first_runs_ms(daemon):
    values = np.linspace(0.1, 1, 4096) * np.array([[1 + 1j], [2 - 1j]])
    inputs = dict(zip("ab", values.astype(np.complex64)))
    daemon.status()
    for program in NEW_GRAPHS:
        start = time.perf_counter()
        result = daemon.eval(program, **inputs)
        yield (time.perf_counter() - start) * 1e3
        assert rel_error(result, *reference(program, inputs)) < 1e-6, program


def first_run_figures(device):
    """The daemons share c32's cache. NVRTC has one too, which each of them finds empty."""
    figures = []
    with tempfile.TemporaryDirectory(prefix="c32-") as cache:
        for name, target in ("new graph", 150), ("graph from disk", 10):
            env = {"CUDA_CACHE_PATH": tempfile.mkdtemp(dir=cache)}
            with Daemon("--cache-dir", f"{cache}/c32", devices=device, env=env) as daemon:
                times = list(first_runs_ms(daemon))
            figures.append(Figure(f"{name}, median", "ms", statistics.median(times), target))
            figures.append(Figure(f"{name}, the daemon's first", "ms", times[0], target))
    return figures


def compile_ms(ours, workload):
    """How much longer its first run takes than its second, in complex64."""
    inputs, times = ours.inputs(workload, "complex64"), []
    for _ in range(2):
        start = time.perf_counter()
        ours.evaluate(workload, "complex64", inputs)
        times.append(time.perf_counter() - start)
    return (times[0] - times[1]) * 1e3


def compile_figures(device, workloads):
    """One daemon runs them all, and starts with both caches empty."""
    with tempfile.TemporaryDirectory(prefix="c32-") as cache:
        env = {"CUDA_CACHE_PATH": tempfile.mkdtemp(dir=cache)}
        with Daemon("--cache-dir", f"{cache}/c32", devices=device, env=env) as daemon:
            times = {workload.name: compile_ms(C32(daemon), workload) for workload in workloads}
    yield Figure("compiling a row, median", "ms", statistics.median(times.values()), 250)
    for name in sorted(times, key=times.get, reverse=True)[:5]:
        yield Figure(f"compiling {name}", "ms", times[name], 1000)


def python_figures(device, workload, rounds, runs):
    with Daemon(devices=device) as daemon, c32.using(daemon.connection):
        from_c = C32(daemon).time(workload, "complex64", rounds, runs)
        a, h = (
            c32.normal(size=shape, dtype=dtype).compute()
            for dtype, shape in workload.inputs("complex64").values()
        )
        pulse = c32.prepare(lambda a, h: c32.fft.ifft(c32.fft.fft(a) * h))

        def run_round(count):
            for _ in pulse.map([a] * count, h=h):
                pass
            c32.synchronize()

        run_round(8)  # the pool grows to hold the calls in flight
        from_python = median_us(run_round, rounds, runs)
    return [Figure("pulse from Python, beside C", "us", from_python, 1.05 * from_c, from_c)]


def extra_bytes(daemon, workload, dtype):
    """The most device memory that a new daemon uses, beyond the workload's inputs and result."""
    ours = C32(daemon)
    ours.evaluate(workload, dtype, ours.inputs(workload, dtype))
    return daemon.status()["devices"][0]["peak_bytes"] - workload.least_bytes(dtype)


def memory_figures(device, workloads):
    for workload in workloads:
        with Daemon(devices=device) as daemon:
            extra = extra_bytes(daemon, workload, "complex32")
        yield Figure(f"extra device memory, {workload.name}", "MiB", extra / 2**20, 16)
