"""What holds for a socket holds for a ring, and a bad ring harms only its own connection."""

import contextlib
import ctypes
import os
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import c32

from .ring import (
    FULL,
    HEADER,
    MEMORY_BYTES,
    READ,
    REPLIES,
    REQUESTS,
    RING_BYTES,
    SLEEPING,
    WRITTEN,
    RingClient,
    offer_ring,
)
from .test_shared_memory import memfd
from .wire import create, earlier, endless_loop, eventually, free, read, run

X = np.arange(64, dtype=np.complex64)
LARGE = np.arange(3 * RING_BYTES // 8 + 1, dtype=np.complex64)
FRAME_BYTES, IN_FLIGHT = 8 << 20, 256


@pytest.fixture
def ring():
    with contextlib.ExitStack() as stack:
        yield lambda daemon, **fields: stack.enter_context(RingClient(daemon.url, **fields))


def ring_addresses(pid):
    maps = Path(f"/proc/{pid}/maps").read_text().splitlines()
    spans = (line.split()[0].split("-") for line in maps if "memfd:" in line)
    size = -(-MEMORY_BYTES // os.sysconf("SC_PAGESIZE")) * os.sysconf("SC_PAGESIZE")
    return {int(start, 16) for start, end in spans if int(end, 16) - int(start, 16) == size}


def rings_of(daemon):
    return len(ring_addresses(daemon.pid))


def assert_loses_its_connection(client):
    eventually(client.is_cut_off)
    with contextlib.suppress(ConnectionResetError):
        assert client.socket.recv(1) == b""


# ---- The daemon's side ----


def test_frames_of_any_size_pass_in_order(start, ring):
    client = ring(start())
    arrays = [X, LARGE, X[:0], LARGE[: RING_BYTES // 8 - 9], X]
    numbers = [client.send(create(x), run("x * 2", {"x": earlier(0)})) for x in arrays]
    replies = list(map(client.receive, numbers))
    for x, reply in zip(arrays, replies, strict=True):
        assert_array_equal(reply.value(), 2 * x)
    assert np.diff([reply.job for reply in replies]).tolist() == [1] * 4

    x = client.upload(X)
    used, freed = client.send(read(x)), client.send(free(x))
    assert client.receive(freed).status == "ok"
    assert_array_equal(client.receive(used).value(), X)


def test_tokens_leases_and_frames_are_checked_in_each_request(start_daemon, ring, tmp_path):
    (tmp_path / "tokens").write_text("a-token-that-is-long-enough\n")
    (tmp_path / "tokens").chmod(0o600)
    daemon = start_daemon("--token-file", tmp_path / "tokens")
    client = ring(daemon, token="a-token-that-is-long-enough")
    x = client.upload(X)
    client.refuses("denied", "token", read(x), token="wrong")
    client.refuses("not_found", "handle", read(x), lease=b"")
    for garbled in b"", b"\xff" * 40:
        assert client.receive(client.send_frame(garbled)).status == "invalid"
    client({"goodbye": {}})
    client.refuses("restarted", "lease has ended", read(x))


def test_cancels_deadlines_and_the_limit_on_requests(start_daemon, ring):
    client = ring(start_daemon())
    client.refuses("timeout", "deadline", *endless_loop(), deadline_ms=20)
    loop = client.send(*endless_loop(), tag=7)
    client({"cancel": {"tag": 7}})
    assert client.receive(loop).status == "cancelled"

    for _ in range(IN_FLIGHT):
        client.send(*endless_loop())
    client.refuses("limit", "in flight")
    client.through_ring = False  # the socket and the ring share the limit
    client.refuses("limit", "in flight")
    client.socket.close()


@pytest.mark.parametrize("part", ["socket", "doorbell"])
def test_closing_either_part_ends_the_connection(start_daemon, ring, connect, part):
    daemon = start_daemon("--reconnect", 0.05)
    client, other = ring(daemon), connect(daemon)
    client.upload(X)
    client.start_endless_loop()
    client.write(HEADER.pack(1, 1000) + b"half a frame")
    getattr(client, part).shutdown(socket.SHUT_RDWR)
    assert_loses_its_connection(client)
    eventually(lambda: not other.jobs() and other.used_bytes() == 0 and rings_of(daemon) == 0)


def move(offset, by):
    def spoil(client):
        client[offset] += by
        client.wake()

    return spoil


def spoil_the_read_position(client):
    client[REPLIES + READ] += 1
    client.send()


def fill_with_noise(client):
    client.memory[:] = np.random.default_rng(1).bytes(MEMORY_BYTES)
    client.wake()


def stop_reading(client):
    x = client.upload(LARGE)
    client.send(read(x))
    eventually(lambda: client[REPLIES + FULL])
    for _ in range(2 * IN_FLIGHT):
        client.send()


def test_a_bad_ring_costs_only_its_own_connection(start_daemon, ring):
    daemon = start_daemon("--reconnect", 0.05)
    other = ring(daemon)
    x = other.upload(X)
    host_bytes, used_bytes = other.host_bytes(), other.used_bytes()
    for spoil in [
        move(REQUESTS + WRITTEN, RING_BYTES + 1),
        move(REQUESTS + WRITTEN, -1),
        move(REQUESTS + WRITTEN, HEADER.size - 1),
        lambda client: client.write(HEADER.pack(1, FRAME_BYTES + 1)),
        spoil_the_read_position,
        fill_with_noise,
        stop_reading,
    ]:
        client = ring(daemon)
        client.start_endless_loop()
        with contextlib.suppress(ConnectionError):
            spoil(client)
        assert_loses_its_connection(client)
        assert_array_equal(other.fetch(x), X)
    eventually(lambda: (other.host_bytes(), other.used_bytes()) == (host_bytes, used_bytes))
    assert not other.jobs() and rings_of(daemon) == 1


def test_a_request_is_copied_out_before_it_is_used(start_daemon, ring):
    client = ring(start_daemon())
    number = client.send(create(X), run("fft(x) * 0 + x", {"x": earlier(0)}), read(earlier(0)))
    while client[REQUESTS + READ] != client[REQUESTS + WRITTEN]:
        time.sleep(0)
    client.memory[256 : 256 + RING_BYTES] = b"\xff" * RING_BYTES
    assert_array_equal(client.receive(number).value(), X)


def test_unfit_descriptors_are_refused(start_daemon, connect, ring):
    daemon = start_daemon("--listen", "tcp://127.0.0.1:0")
    client = connect(daemon)

    def offered(memory, kind=socket.SOCK_STREAM, by=client):
        ours, theirs = socket.socketpair(type=kind)
        ours.close()
        return offer_ring(by, memory, theirs.detach())

    client.refuses("not_found", "no descriptor", {"ring": {}})
    client.refuses("invalid", "F_SEAL_SHRINK", offered(memfd(MEMORY_BYTES, seals=0)))
    client.refuses("invalid", "needs 524864 bytes", offered(memfd(MEMORY_BYTES - 1)))
    client.refuses("invalid", "doorbell", offered(memfd(MEMORY_BYTES), socket.SOCK_DGRAM))
    client.refuses("invalid", "doorbell", offer_ring(client, memfd(MEMORY_BYTES), memfd(1)))
    remote = connect(daemon.urls[1], lease=client.welcome.lease)
    remote.refuses("unsupported", "ipc://", offered(memfd(MEMORY_BYTES)))
    twice = ring(daemon)
    for twice.through_ring in True, False:
        twice.refuses("unsupported", "once", offered(memfd(MEMORY_BYTES), by=twice))
    assert rings_of(daemon) == 1


def test_an_idle_ring_is_not_polled(start, ring):
    client = ring(start())
    client.upload(X)
    eventually(lambda: client[REQUESTS + SLEEPING])
    client[REQUESTS + WRITTEN] += HEADER.size  # an empty frame, without the doorbell
    time.sleep(0.1)
    assert client[REQUESTS + READ] != client[REQUESTS + WRITTEN]
    client.wake()
    assert client.receive(0).status == "invalid"


def test_a_stopping_daemon_writes_its_last_replies(start_daemon, ring):
    daemon = start_daemon()
    client = ring(daemon)
    loop = client.start_endless_loop()
    large = client.send(read(client.upload(LARGE)))
    eventually(lambda: client[REPLIES + WRITTEN] - client[REPLIES + READ] == RING_BYTES)
    os.kill(daemon.pid, signal.SIGTERM)
    eventually(lambda: "stopping" in daemon.log)
    assert_array_equal(client.receive(large).value(), LARGE)
    client.refuses("unavailable", "stopping", create(X))
    os.kill(daemon.pid, signal.SIGTERM)
    assert daemon.wait() == 0
    assert client.receive(loop).status == "unavailable"


# ---- libc32's side. tests/client and tests/python use it throughout. ----


def test_libc32_opens_a_ring_only_for_a_local_socket(start_daemon):
    daemon = start_daemon("--listen", "tcp://127.0.0.1:0")
    for url, rings in zip(daemon.urls, [1, 0], strict=True):
        with c32.Connection(url) as connection:
            connection.status()
            assert rings_of(daemon) == rings
        eventually(lambda: rings_of(daemon) == 0)


def test_libc32_keeps_the_frames_of_many_threads_apart(start):
    daemon = start()
    daemon.status()

    def work(i):
        x = LARGE[: 7 ** (i % 7)] + i
        assert_array_equal(daemon.eval("-x", x=x), -x)

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(work, range(140)))


def test_libc32_keeps_its_arrays_and_uses_the_socket_after_losing_its_ring(start_daemon):
    daemon, before = start_daemon("--reconnect", 60), ring_addresses("self")
    with daemon.connect() as connection, c32.using(connection):
        (address,) = ring_addresses("self") - before
        x = c32.asarray(X).compute()
        assert_array_equal(x, X)
        connection.status()  # nothing is left to send
        # The client checks this before it writes, so the daemon has no chance to put it right.
        ctypes.c_uint32.from_address(address + REQUESTS + READ).value += 2 * RING_BYTES

        def answers():
            with contextlib.suppress(c32.Error):
                return connection.status()

        eventually(lambda: answers() and rings_of(daemon) == 0)
        eventually(answers)
        assert_array_equal(x + 1, X + 1)
    assert address not in ring_addresses("self")


def test_libc32_survives_a_paused_daemon_and_notices_a_dead_one(start_daemon):
    daemon = start_daemon()
    with daemon.connect(timeout=0.2) as hasty, daemon.connect() as patient:
        os.kill(daemon.pid, signal.SIGSTOP)
        os.waitpid(daemon.pid, os.WUNTRACED)
        try:
            with pytest.raises(c32.Error, match="no reply"):
                hasty.status()
        finally:
            os.kill(daemon.pid, signal.SIGCONT)
        assert patient.status()["devices"]

        os.kill(daemon.pid, signal.SIGSTOP)
        os.waitpid(daemon.pid, os.WUNTRACED)
        with ThreadPoolExecutor(3) as threads:
            waiting = [threads.submit(patient.status) for _ in range(3)]
            time.sleep(0.1)
            daemon.kill()
            assert [each.exception().status for each in waiting] == ["unavailable"] * 3
