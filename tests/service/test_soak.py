"""Many clients at once, among others that die, never read, or connect and hang up.

C32_SOAK_SECONDS sets the long run's length (600).
"""

import contextlib
import os
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from .wire import (
    FETCH,
    KEEP,
    Client,
    bind,
    create,
    earlier,
    endless_loop,
    eventually,
    frame,
    free,
    graph,
    named,
    read,
    run,
)

STALL_SECONDS = 30
SHAPES = [(1, 1), (3, 7), (16, 64), (64, 256)]
# Nothing here may call BLAS, whose threads spin against each other when hundreds do.
PROGRAMS = {
    "a * b + a": lambda a, b: a * b + a,
    "sum(abs(a - b)**2, axis=0)": lambda a, b: (abs(a - b) ** 2).sum(axis=0),
    "ifft(fft(a) * b)": lambda a, b: np.fft.ifft(np.fft.fft(a) * b),
    "a @ transpose(b)": lambda a, b: np.einsum("ik,jk", a, b),
}

# ---- Clients that behave. Each gives a result, and what it should be. ----


def in_one_request(client, rng, a, b):
    program = rng.choice(list(PROGRAMS))
    inputs = {"a": earlier(0), "b": earlier(1)}
    reply = client(create(a), create(b), run(program, inputs))
    return reply.value(), PROGRAMS[program](a.astype(complex), b.astype(complex))


def through_handles(client, rng, a, b):
    devices = rng.choice(client.welcome.devices, 2)
    inputs = {"a": client.upload(a, device=devices[0]), "b": client.upload(b, device=devices[1])}
    result = client(run("a * b + a", inputs, [KEEP], consume=["a"])).handle()
    return client(read(result), free(result, inputs["b"])).value(0), a * b + a


def through_a_name(client, rng, a, _b):
    name, device = client.welcome.lease[8:16].hex(), rng.choice(client.welcome.devices)
    client(create(a), bind(name, earlier(0)))
    doubling = run("a + a", {"a": named(name)}, device=device)
    numbers = [client.send(doubling) for _ in range(3)]
    replies = [client.receive(number) for number in numbers]
    client({"remove": named(name)})
    return sum(reply.value() for reply in replies), 6 * a


def in_a_loop(client, rng, a, b):
    count = int(rng.integers(1, 8))
    loop = {"carried": ["a"], "loop": {"count": count}}
    steps = run(graph(a="a + b * iteration"), {"a": earlier(0), "b": earlier(1)}, [FETCH], **loop)
    return client(create(a), create(b), steps).value(), a + b * sum(range(count))


def behave(url, rng, until):
    """Gives how long each job took."""
    times = []
    with Client(url) as client:
        while (began := time.monotonic()) < until or not times:
            shape = SHAPES[rng.integers(len(SHAPES))]
            a, b = rng.standard_normal((2, *shape, 2), np.float32).view(np.complex64)[..., 0]
            job = rng.choice([in_one_request, through_handles, through_a_name, in_a_loop])
            got, expected = job(client, rng, a, b)
            assert abs(got - expected).max() < 1e-5 * (1 + abs(expected).max())
            times.append(time.monotonic() - began)
        client({"goodbye": {}})
    return times


# ---- Clients that do not. Closing a socket is all that the daemon sees of a kill. ----

BULK = np.ones(1 << 16, np.complex64)


def die_uploading(url):
    with Client(url) as client:
        client(create(BULK[:100], type={"dtype": "DTYPE_COMPLEX64", "shape": [1000]}, keep=True))
        data = frame(create(BULK, keep=True), **client.fields)
        client.announce(len(data))
        client.socket.sendall(data[: len(data) // 2])


def die_running(url):
    with Client(url) as client:
        client.send(*endless_loop(4096))
        client.send(create(BULK, keep=True), *[run("a + a", {"a": earlier(0)}, [KEEP])] * 10)
        client()


def never_read(url):
    with Client(url) as client, contextlib.suppress(ConnectionError):
        array = client.upload(BULK[:8192])
        for _ in range(600):
            client.send(read(array))


def hang_up(url):
    for greeting in b"", b"\0SP", b"GET / HTTP/1.1\r\n\r\n":
        with socket.create_connection(url.removeprefix("tcp://").split(":")) as plain:
            plain.sendall(greeting)


def misbehave(act, url, until):
    count = 0
    while time.monotonic() < until or not count:
        act(url)
        count += 1
        time.sleep(0.05)
    return count


def resident_bytes(daemon):
    with open(f"/proc/{daemon.pid}/statm") as statm:
        return int(statm.read().split()[1]) * os.sysconf("SC_PAGESIZE")


LONG = pytest.param(256, float(os.environ.get("C32_SOAK_SECONDS", 600)), marks=pytest.mark.full)


@pytest.mark.parametrize(("clients", "seconds"), [(32, 1), LONG], ids=["short", "long"])
def test_soak(start, connect, rng, clients, seconds):
    daemon = start("--listen", "tcp://127.0.0.1:0", "--reconnect", 0.2, devices="*,*")
    local, tcp = daemon.urls
    watcher = connect(daemon, lease=b"")
    idle_bytes = watcher.host_bytes()
    until = time.monotonic() + seconds
    acts = [(die_uploading, tcp), (die_running, local), (never_read, local), (hang_up, tcp)]
    with ThreadPoolExecutor(clients + len(acts)) as threads:
        rude = [threads.submit(misbehave, act, url, until) for act, url in acts]
        polite = [
            threads.submit(
                behave, daemon.urls[i % 2], np.random.default_rng(rng.integers(2**62)), until
            )
            for i in range(clients)
        ]
        time.sleep(seconds / 2)
        halfway = resident_bytes(daemon)
        times = np.concatenate([each.result() for each in polite])
        rudeness = sum(each.result() for each in rude)

    def is_as_it_began():
        now = watcher.status()
        return now.leases == now.jobs == now.names == 0 and now.host_bytes <= idle_bytes

    eventually(is_as_it_began)
    assert watcher.used_bytes() == 0
    print(f"\n{len(times)} jobs, the slowest {times.max():.2f} s; {rudeness} rude clients")
    print(f"resident: {halfway >> 20} MiB halfway, {resident_bytes(daemon) >> 20} MiB at the end")
    assert times.max() < STALL_SECONDS
