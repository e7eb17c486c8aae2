"""Saved arrays: durable, checked, and never seen half written."""

import itertools
import os
import resource
import signal
import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from .faults import Fault
from .wire import bind, create, earlier, eventually, named, read, run, type_of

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
        client.refuses("io", f"'{name}' is damaged", {"save": named(name)})
        eventually(lambda name=name: f"{name}.c32" in daemon.log)
        assert (tmp_path / f"{name}.c32").read_bytes() == content
    assert client.used_bytes() == 0
    assert_array_equal(client.fetch(named("good")), X)


def test_saving_repairs_a_file_from_memory(start_daemon, connect, tmp_path):
    daemon = start_daemon("--data-dir", tmp_path)
    client = connect(daemon)
    client(*save("x", X))
    os.truncate(tmp_path / "x.c32", 1000)
    client({"save": named("x")})
    client = connect(restart(daemon))
    client({"save": named("x")})
    assert client.used_bytes() == 0
    assert_array_equal(client.fetch(named("x")), X)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, None], ids=str)
def test_a_clean_stop_saves_the_latest_values(start, connect, tmp_path, number):
    (tmp_path / "tokens").write_text("0123456789abcdef")
    (tmp_path / "tokens").chmod(0o600)
    flags = "--data-dir", tmp_path / "data", "--token-file", tmp_path / "tokens", "--grace", 0
    daemon, many = start(*flags), [f"n{i}" for i in range(12)]
    with connect(daemon, token="0123456789abcdef") as client:
        for name in "long", "same", "removed", *many:
            client(*save(name, X))
        written = (tmp_path / "data/same.c32").stat().st_ino
        client(create(2 * X), *[bind(name, earlier(0)) for name in ("removed", "unsaved", *many)])
        client(run("arange(2500000)", to=[named("long")]), {"remove": named("removed")})
        client.start_endless_loop()
        if number:
            os.kill(daemon.pid, number)
        else:
            daemon._process.stdin.close()  # its lifeline
        eventually(lambda: "stopping" in daemon.log)
    assert daemon.wait() == 0
    daemon.start()
    client = connect(daemon, token="0123456789abcdef")
    assert {name: (a.saved, a.stale) for name, a in client.names().items()} == dict.fromkeys(
        ("long", "same", *many), (True, False)
    )
    assert all(np.array_equal(client.fetch(named(name)), 2 * X) for name in many)
    assert client(run("sum(abs(long - arange(2500000)))")).value() == 0
    assert (tmp_path / "data/same.c32").stat().st_ino == written


def test_so_it_does_for_a_name_that_is_bound_while_it_stops(start_daemon, connect, tmp_path):
    daemon = start_daemon("--data-dir", tmp_path)
    with connect(daemon) as client:
        client(*save("x", X))
        second, third = client.upload(2 * X), client.upload(3 * X)
        client(bind("x", second))
        client.start_endless_loop()
        os.kill(daemon.pid, signal.SIGTERM)
        eventually(lambda: "saving 'x'" in daemon.log)
        client(bind("x", third))
    assert daemon.wait() == 0
    daemon.start()
    assert_array_equal(connect(daemon).fetch(named("x")), 3 * X)


def test_a_crash_leaves_a_rebound_name_stale_until_it_is_settled(start_daemon, connect, tmp_path):
    def stale():
        return [each["name"] for each in daemon.ctl("--json", "ls").json["arrays"] if each["stale"]]

    daemon = start_daemon("--data-dir", tmp_path)
    client, rebound = connect(daemon), ["accepted", "bound", "read", "removed"]
    for name in "fresh", "resaved", *rebound:
        client(*save(name, X))
    client(create(2 * X), *[bind(name, earlier(0)) for name in ("resaved", *rebound)])
    client({"save": named("resaved")})
    assert not stale()

    client = connect(restart(daemon))
    assert stale() == rebound
    assert daemon.ctl("ls").stdout.count("older than its last binding") == len(rebound)
    assert daemon.log.count("older than its last binding") == len(rebound)
    assert "'read' is older" in daemon.log
    assert_array_equal(client.fetch(named("read")), X)
    client({"save": named("accepted")}, {"remove": named("removed")})
    client(create(3 * X), bind("bound", earlier(0)))
    assert stale() == ["read"]
    client.socket.close()
    daemon.stop()
    daemon.start()
    assert stale() == ["read"]
    assert [path.name for path in tmp_path.glob("*stale")] == ["read.c32-stale"]


def test_a_stop_that_cannot_save_says_so(start_daemon, connect, tmp_path):
    daemon = start_daemon("--data-dir", tmp_path)
    with connect(daemon) as client:
        client(*save("x", X))
        client(create(np.tile(X, 100)), bind("x", earlier(0)))
    resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (1 << 16, 1 << 16))
    os.kill(daemon.pid, signal.SIGTERM)
    assert daemon.wait() == 3 and "'x' could not be saved" in daemon.log
    daemon.start()
    client = connect(daemon)
    assert client.names()["x"].stale
    assert_array_equal(client.fetch(named("x")), X)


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
    assert not any(tmp_path.glob("*partial"))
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
        assert len([*tmp_path.glob("*.c32")]) == len(sizes) and not any(tmp_path.glob("*partial"))
    print(f"{cut_short} of {kills} kills came in the middle of a file")
    assert cut_short >= kills // 10
