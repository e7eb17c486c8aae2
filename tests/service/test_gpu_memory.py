"""GPU memory that a client shares with the daemon, on the simulated GPU."""

import mmap
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from support import BUILD, ROOT

from .test_other_users import another_user, as_root
from .test_shared_memory import memfd, offer
from .wire import bind, create, earlier, eventually, free, named, read, run

X = (np.arange(1 << 16) % 251).astype(np.complex64)  # larger than a kernel's scratch memory


def map_gpu(client, fd, size, device="cuda:0"):
    return {"map": offer(client, fd)["map"] | {"device": device, "bytes": size}}


def share(client):
    """Two rows like X, and their spans."""
    fd = memfd(2 * X.nbytes)
    rows = np.frombuffer(mmap.mmap(fd, 0), np.complex64).reshape(2, -1)
    rows[0] = X
    memory = client(map_gpu(client, fd, rows.nbytes)).results[0].handle
    return rows, *({"memory": memory, "offset": i * X.nbytes, "length": X.nbytes} for i in (0, 1))


def test_only_a_clients_own_memory_can_be_reached(start_simulated, connect):
    daemon = start_simulated(devices="cpu,cuda:0")
    client, neighbour = connect(daemon), connect(daemon)
    _, first, second = share(client)
    x = client.upload(X)
    neighbour.refuses("not_found", "does not belong", create(X, data=first))
    client.refuses("invalid", "outside", create(X, data=second | {"offset": X.nbytes + 1}))
    client.refuses("invalid", "outside", read(x, into=first | {"offset": 2**64 - 1}))
    client.refuses("invalid", "do not fit", read(x, into=first | {"length": 8}))
    client.refuses("invalid", "in GPU memory has 8", create(X, data=first | {"length": 8}))
    client.refuses("invalid", "cannot import", map_gpu(client, memfd(4096), 8192))
    client.refuses("invalid", "not a GPU", map_gpu(client, memfd(4096), 4096, "cpu"))
    client.refuses("invalid", "64 bytes", {"map": {"device": "cuda:0", "ipc_handle": b"1"}})


def test_an_array_that_others_can_hold_is_never_in_the_clients_memory(start_simulated, connect):
    client = connect(start_simulated())
    rows, first, second = share(client)
    into = {"fetch": True, "into": second}
    client(create(X, data=first, borrow=True), bind("borrowed", earlier(0)))
    client(run("x * 2", {"x": named("borrowed")}, [into | {"name": "stored"}]))
    client(run("x * 2", {"x": named("borrowed")}, [into]), bind("bound", earlier(0)))
    kept = client(run("x * 2", {"x": named("borrowed")}, [into | {"keep": True}])).handle()
    assert_array_equal(rows[1], 2 * X)
    rows[...] = 0
    for array, gain in (named("borrowed"), 1), (named("stored"), 2), (named("bound"), 2), (kept, 2):
        assert_array_equal(client(read(array)).value(), gain * X)


def test_a_mapping_lasts_as_long_as_its_borrower(start_simulated, connect):
    daemon = start_simulated("--reconnect", 0)
    maps = Path(f"/proc/{daemon.pid}/maps")
    with connect(daemon) as client:
        rows, first, _ = share(client)
        x = client(create(X, data=first, borrow=True, keep=True)).handle()
        client(free({"handle": first["memory"]}))
        rows[0] = 3
        assert (client(read(x)).value() == 3).all()
        assert "memfd:test" in maps.read_text()
    eventually(lambda: "memfd:test" not in maps.read_text())


@as_root
def test_another_user_shares_memory_only_by_descriptor(start_simulated, connect):
    daemon = start_simulated()
    daemon.folder.chmod(0o755)
    (daemon.folder / "c32d.sock").chmod(0o777)
    with another_user():
        client = connect(daemon)
    client.refuses("denied", "own user", {"map": {"device": "cuda:0", "ipc_handle": bytes(64)}})
    rows, first, second = share(client)
    x = client(create(X, data=first, borrow=True, keep=True)).handle()
    client(run("x * 2", {"x": x}, [{"fetch": True, "into": second}]))
    assert_array_equal(rows[1], 2 * X)
    assert client.status().devices[0].peak_bytes < X.nbytes


def test_a_routine_works_in_memory_that_the_client_cannot_change(start_simulated, connect):
    peaks = []
    for shared in False, True:
        client = connect(start_simulated())
        rows, first, second = share(client)
        x = client(create(X, data=first, borrow=shared, keep=True)).handle()
        client(run("cumsum(x)", {"x": x}, [{"fetch": True, "into": second, "keep": not shared}]))
        assert_array_equal(rows[1], np.cumsum(X))
        peaks.append(client.status().devices[0].peak_bytes)
    assert peaks[0] == peaks[1] >= 2 * X.nbytes


def test_the_cases_that_need_a_simulated_driver():
    """A process has one CUDA driver for life, so they have a process of their own."""
    if not (BUILD / "tests/simulated/libcuda.so.1").exists():
        pytest.skip("the simulated driver has not been built")
    cases = ROOT / "tests/service/gpu_memory_cases.py"
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", cases]
    result = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert result.returncode == 0, result.stdout[-8000:] + result.stderr[-2000:]
