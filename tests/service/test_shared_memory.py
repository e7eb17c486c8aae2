"""Memory that a client shares with the daemon, and the ways in which it can spoil it."""

import contextlib
import ctypes
import fcntl
import mmap
import os
import socket
import struct

import numpy as np
from numpy.testing import assert_array_equal

from .wire import create, earlier, eventually, free, read, run

X = np.arange(1 << 15, dtype=np.complex64)

# Linux's own values. conda's Python has neither these nor os.memfd_create.
MFD_ALLOW_SEALING, F_ADD_SEALS, F_SEAL_SHRINK, F_SEAL_WRITE = 2, 1033, 2, 8


def memfd(size, seals=F_SEAL_SHRINK):
    fd = ctypes.CDLL(None).memfd_create(b"test", MFD_ALLOW_SEALING)
    os.ftruncate(fd, size)
    fcntl.fcntl(fd, F_ADD_SEALS, seals)
    return fd


def offer(client, *fds, key=1, lease=None):
    """Sends the descriptors, closes them, and gives the command that maps the first."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as side:
        side.connect(client.welcome.memory_socket)
        socket.send_fds(side, [(lease or client.welcome.lease) + struct.pack("<Q", key)], fds)
    for fd in fds:
        os.close(fd)
    return {"map": {"key": key}}


def test_data_goes_in_and_out(client):
    fd = memfd(2 * X.nbytes)
    shared = np.frombuffer(mmap.mmap(fd, 0), np.complex64).reshape(2, -1)
    memory = client(offer(client, fd)).handle()
    first = {"memory": memory["handle"], "length": X.nbytes}
    second = first | {"offset": X.nbytes}
    shared[0] = X
    double = run("x * 2", {"x": earlier(0)}, [{"fetch": True, "into": second}])
    reply = client(create(X, data=first), double, read(earlier(1), into=first), free(memory))
    assert not reply.payload
    assert_array_equal(shared, [2 * X, 2 * X])
    client.refuses("not_found", "freed", create(X, data=first))


def test_spans_stay_inside(client):
    span = {"memory": client(offer(client, memfd(X.nbytes))).results[0].handle, "length": X.nbytes}
    x = client.upload(X)
    client.refuses("invalid", "outside", create(X, data=span | {"offset": 1}))
    client.refuses("invalid", "outside", read(x, into=span | {"offset": 2**64 - 1}))
    client.refuses("invalid", "do not fit", read(x, into=span | {"length": 8}))
    client.refuses("invalid", "must be shared memory", read(x, into={"length": X.nbytes}))


def test_only_safe_memory_is_mapped(start_daemon, connect, tmp_path):
    daemon = start_daemon("--host-memory", "64M", "--listen", "tcp://127.0.0.1:0")
    client = connect(daemon)
    file = os.open(tmp_path / "file", os.O_RDWR | os.O_CREAT)
    for fd in memfd(4096, seals=0), file:
        client.refuses("invalid", "F_SEAL_SHRINK", offer(client, fd))
    for fd in memfd(0), memfd(4096, F_SEAL_SHRINK | F_SEAL_WRITE):
        client.refuses("invalid", "cannot map", offer(client, fd))
    client.refuses("no_memory", "host memory", offer(client, memfd(1 << 40)))
    connect(daemon).refuses("not_found", "no descriptor", offer(client, memfd(4096)))
    assert not connect(daemon.urls[1]).welcome.memory_socket


def test_no_descriptor_or_mapping_outlives_its_client(start, connect):
    daemon = start("--reconnect", 0)

    def traces():
        with open(f"/proc/{daemon.pid}/maps") as maps:
            found = maps.read().count("memfd:test")
        for entry in os.scandir(f"/proc/{daemon.pid}/fd"):
            with contextlib.suppress(FileNotFoundError):  # closed meanwhile
                found += "memfd:test" in os.readlink(entry)
        return found

    with connect(daemon) as client:
        offer(client, memfd(4096), lease=bytes(32))
        for key in range(20):
            command = offer(client, memfd(4096), memfd(4096), memfd(4096), key=key)
        client(command)
        assert traces() == 4  # the mapping, and the latest offers
    eventually(lambda: traces() == 0)
