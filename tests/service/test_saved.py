"""Saved arrays: durable, checked, and never seen half written."""

import itertools
import resource
import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from .faults import Fault
from .wire import bind, create, earlier, named, read, run, type_of

X = np.arange(1000, dtype=np.complex64)


def save(name, array, **more):
    return create(array, **more), bind(name, earlier(0)), {"save": named(name)}


def restart(daemon):
    daemon.kill()
    daemon.start()
    return daemon


def test_saved_arrays_come_back_and_load_on_first_use(start, connect, tmp_path):
    daemon = start("--data-dir", tmp_path / "data", "--quota", "32M")
    client = connect(daemon)
    client(*save("x", X))
    client(*save("empty", X[:0]))
    client(*save("removed", X), {"remove": named("removed")})
    scaled = type_of("complex32") | {"scaled": True, "exponent": -30}
    client(*save("scaled", np.array([3, 4], np.float16), type=scaled))
    client(run("arange(2500000)", to=[named("long")]), {"save": named("long")})
    client(create(2 * X), bind("x", earlier(0)), bind("unsaved", earlier(0)))
    assert [name for name, a in client.names().items() if a.saved] == ["empty", "long", "scaled"]

    client = connect(restart(daemon))
    names = client.names()
    assert list(names) == ["empty", "long", "scaled", "x"]
    assert names["scaled"].type.exponent == -30 and not names["x"].device
    assert client.used_bytes() == 0
    check = run("sum(abs(long - arange(2500000)))")
    for number in [client.send(check) for _ in range(8)]:
        assert client.receive(number).value() == 0
    assert client.used_bytes() == 8 * 2500000
    assert_array_equal(client.fetch(named("x")), X)
    assert client.fetch(named("empty")).shape == (0,)
    assert client(run("abs(scaled)")).value() == 5 * 2.0**-30
    assert all(array.saved and array.device for array in client.names().values())


def test_a_damaged_file_is_named_and_left_alone(start_daemon, connect, tmp_path):
    daemon = start_daemon("--data-dir", tmp_path)
    connect(daemon)(*save("good", X))
    good = (tmp_path / "good.c32").read_bytes()

    def flipped(at):
        return good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :]

    files = {
        "empty": b"",
        "short": good[:-1],
        "long": good + b"\0",
        "format": flipped(9),
        "header": flipped(40),
        "data": flipped(4000),
    }
    for name, content in files.items():
        (tmp_path / f"{name}.c32").write_bytes(content)
    client = connect(restart(daemon))
    for name, content in files.items():
        client.refuses("io", f"'{name}' is damaged", read(named(name)))
        assert f"{name}.c32" in daemon.log
        assert (tmp_path / f"{name}.c32").read_bytes() == content
    assert client.used_bytes() == 0
    assert_array_equal(client.fetch(named("good")), X)


def test_no_name_leaves_the_directory(start_daemon, connect, tmp_path):
    client = connect(start_daemon("--data-dir", tmp_path / "data"))
    (tmp_path / "outside.c32").write_text("keep")
    for name in "../outside", f"{tmp_path}/outside", "..", ".", "", "a b", "x" * 129, "é":
        client.refuses("invalid", "cannot be a name", *save(name, X))
        client.refuses("not_found", "no array named", {"remove": named(name)})
    assert [path.name for path in tmp_path.rglob("*.c32")] == ["outside.c32"]


def test_two_daemons_cannot_share_a_directory(start_daemon, tmp_path):
    start_daemon("--data-dir", tmp_path)
    with pytest.raises(AssertionError, match="another c32d is using"):
        start_daemon("--data-dir", tmp_path)


def test_a_file_that_cannot_grow_keeps_the_old_version(start_daemon, connect, tmp_path):
    daemon = start_daemon("--data-dir", tmp_path)
    client = connect(daemon)
    client(*save("x", X))
    resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (1 << 16, 1 << 16))
    client.refuses("io", "x.c32: File too large", *save("x", np.tile(X, 100)))
    assert not client.names()["x"].saved
    assert [path.name for path in tmp_path.iterdir()] == ["x.c32"]
    assert_array_equal(connect(restart(daemon)).fetch(named("x")), X)


def test_a_full_disk_at_any_point_leaves_a_whole_version(
    start_simulated, connect, faults, tmp_path
):
    daemon = start_simulated("--data-dir", tmp_path / "data")
    connect(daemon)(*save("x", X))
    found = []
    for nth in itertools.count(1):
        faults.arm(Fault.DISK, nth)
        reply = connect(daemon).attempt(*save("x", 2 * X))
        if not faults.disarm():
            break
        assert reply.status == "io" and "No space left" in reply.error
        found.append(connect(restart(daemon)).fetch(named("x"))[1].real)
    # The data, the header, their sync and the rename. Only the directory's sync comes too late.
    assert found == [1, 1, 1, 1, 2] and reply.status == "ok"


@pytest.mark.parametrize("kills", [8, pytest.param(200, marks=pytest.mark.full)])
def test_kills_during_saves_lose_nothing(start_daemon, connect, tmp_path, rng, kills):
    daemon = start_daemon("--data-dir", tmp_path)
    sizes = {"small": 10, "medium": 100_000, "large": 1_500_000}
    versions, acknowledged, cut_short = itertools.count(1), {}, 0

    def send_save(client, name):
        version = next(versions)
        make = run("arange(n) + v", {"n": sizes[name], "v": version}, [named(name)])
        return name, version, client.send(make, {"save": named(name)})

    def save_all(client):
        for name, version, number in [send_save(client, name) for name in sizes]:
            assert client.receive(number).status == "ok"
            acknowledged[name] = version

    for _ in range(kills):
        client = connect(daemon)
        save_all(client)
        killer = threading.Timer(rng.uniform(0, 0.05), daemon.kill)
        killer.start()
        with pytest.raises(ConnectionError):
            while True:
                save_all(client)
        killer.join()
        cut_short += any(tmp_path.glob("*partial"))
        daemon.start()
        client = connect(daemon)
        for name, size in sizes.items():
            ends = [run(f"{end}({name} - arange({size}))") for end in ("min", "max")]
            reply = client(*ends)
            assert reply.value(0) == reply.value(1) >= acknowledged[name]
        assert len(list(tmp_path.iterdir())) == len(sizes)
    print(f"{cut_short} of {kills} kills came in the middle of a file")
    assert cut_short >= kills // 10
