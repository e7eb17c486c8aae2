"""A thousand clients with small requests, among others that run for long, are cancelled, are
killed, fault, or share GPU tensors. C32_SOAK_SECONDS sets the length (480)."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from importlib.util import find_spec

import numpy as np
import pytest

import c32
from support import BUILD, ROOT
from support.settings import environment

from .test_long_runs import ENDLESS, ON_GPU, PAIRS
from .test_soak import PROGRAMS, SHAPES, die_running, die_uploading, resident_bytes
from .wire import Client, create, earlier, eventually, run

CLIENTS, PROCESSES = 1000, 8
PAUSE_SECONDS = 1 if ON_GPU else 4  # between one client's requests, on average
SECONDS = float(os.environ.get("C32_SOAK_SECONDS", 480))
CONNECTING_SECONDS = 4 if ON_GPU else 15
LONG_COUNT = 400_000 if ON_GPU else 4000

# ---- The crowd ----


def ask(client, rng, program, shape):
    """Checks one small request, and gives how long it took."""
    a, b = rng.standard_normal((2, *shape, 2), np.float32).view(np.complex64)[..., 0]
    commands = create(a), create(b), run(program, {"a": earlier(0), "b": earlier(1)})
    began = time.monotonic()
    reply = client(*commands)
    took = time.monotonic() - began
    expected = PROGRAMS[program](a.astype(complex), b.astype(complex))
    assert abs(reply.value() - expected).max() < 1e-5 * (1 + abs(expected).max())
    return took


def one_client(url, seed, until):
    rng, times = np.random.default_rng(seed), []
    with Client(url) as client:
        time.sleep(max(until - SECONDS - time.monotonic(), 0))
        while (wake := time.monotonic() + rng.exponential(PAUSE_SECONDS)) < until:
            time.sleep(max(wake - time.monotonic(), 0))
            program, shape = rng.choice(list(PROGRAMS)), SHAPES[rng.integers(len(SHAPES) - 1)]
            times.append(ask(client, rng, str(program), shape))
        time.sleep(max(until - time.monotonic(), 0))
    return times


def some_clients(url, seeds, until):
    with ThreadPoolExecutor(len(seeds)) as threads:
        return sum(threads.map(lambda seed: one_client(url, seed, until), seeds), [])


# ---- Its neighbours ----


def run_long(url):
    with Client(url) as client:
        x = np.arange(LONG_COUNT, dtype=np.float64)
        total = client(create(x), run(PAIRS, {"x": earlier(0)})).value()
        assert total == pytest.approx(LONG_COUNT**2, rel=1e-12)


def time_out(url):
    with Client(url) as client:
        client.refuses("timeout", "", run(ENDLESS), deadline_ms=2000)


def die_in_a_long_run(url):
    with Client(url) as client:
        client.send(run(ENDLESS))
        time.sleep(2)


def fault(url, statement):
    kernel = c32.Kernel(f"__global__ void f(float *y) {{ {statement}; }}", "f(out float32)")
    with (
        c32.Connection(url) as connection,
        c32.using(connection),
        pytest.raises(c32.Error, match="faulted"),
    ):
        kernel(grid=1, block=1, shapes=[1])


FAULTS = [partial(fault, statement=text) for text in ("__trap()", "y[1ll << 40] = 1")]

TENSORS = """
import os, signal, sys, cupy, c32
c32.connect(sys.argv[1])
for gain in range(200):
    t = cupy.full(1 << 20, gain, cupy.float32)
    out = cupy.from_dlpack(c32.from_dlpack(t, copy=bool(gain % 2)) * 2)
    assert out.min() == out.max() == 2 * gain
os.kill(os.getpid(), signal.SIGKILL)
"""


def share_tensors_and_die(url):
    env = {"PYTHONPATH": ROOT / "client/python", "C32_LIBRARY": os.environ["C32_LIBRARY"]}
    command = [sys.executable, "-c", TENSORS, url]
    ended = subprocess.run(command, env=environment(env), capture_output=True, text=True)
    assert ended.returncode == -signal.SIGKILL, ended.stderr


def in_turn(acts, pause_seconds, url, until):
    """Gives how many acts it has done, and what went wrong with them."""
    count, failures = 0, []
    while time.monotonic() < until or count < len(acts):
        try:
            acts[count % len(acts)](url)
        except (Exception, pytest.fail.Exception) as failure:
            failures.append(failure)
        count += 1
        time.sleep(min(pause_seconds, max(until - time.monotonic(), 0)))
    return count, failures


@pytest.mark.full
def test_a_crowd(start_daemon, connect, rng):
    daemon = start_daemon("--allow-kernels", "--reconnect", 0.2)
    watcher = connect(daemon, lease=b"")
    idle_bytes = watcher.host_bytes()
    with Client(daemon.url) as client:  # so that no timed request waits for a compile
        for program in PROGRAMS:
            for shape in SHAPES[:-1]:
                ask(client, rng, program, shape)
    neighbours = [([run_long, time_out, die_in_a_long_run], 1), ([die_uploading, die_running], 0.5)]
    if ON_GPU:
        neighbours.append((FAULTS, 15))
    if ON_GPU and find_spec("cupy"):
        neighbours.append(([share_tensors_and_die], 3))

    until = time.monotonic() + CONNECTING_SECONDS + SECONDS
    seeds = rng.integers(2**62, size=(PROCESSES, CLIENTS // PROCESSES))
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(PROCESSES, context) as processes, ThreadPoolExecutor(4) as threads:
        crowd = [processes.submit(some_clients, daemon.url, some, until) for some in seeds]
        acts = [threads.submit(in_turn, *each, daemon.url, until) for each in neighbours]
        time.sleep(CONNECTING_SECONDS + SECONDS / 2)
        halfway, leases = resident_bytes(daemon), watcher.status().leases
        times = np.concatenate([each.result() for each in crowd])
        counts, failures = zip(*(each.result() for each in acts))

    median, high, higher, slowest = np.percentile(times, [50, 99, 99.9, 100]) * 1000
    print(f"\n{len(times)} small requests of {leases} clients; the neighbours' acts: {counts}")
    print(f"ms: median {median:.1f}, 99% {high:.1f}, 99.9% {higher:.0f}, slowest {slowest:.0f}")
    print(f"resident: {halfway >> 20} MiB halfway, {resident_bytes(daemon) >> 20} MiB at the end")
    assert not any(failures), "\n".join(str(each)[-600:] for each in sum(failures, [])[:3])
    eventually(lambda: watcher.status().leases == 0 and watcher.host_bytes() <= idle_bytes)
    assert leases >= CLIENTS and watcher.used_bytes() == 0
    assert high < 50 or "C32_SANITIZE:STRING=thread" in (BUILD / "CMakeCache.txt").read_text()
