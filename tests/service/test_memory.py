"""Caps, quotas, and what a job does when it does not fit."""

import numpy as np
import pytest

import c32

from .wire import KEEP, bind, create, earlier, eventually, free, graph, named, run

MIB = 1 << 20


def mebibytes(count, **more):
    return run(f"arange({count * MIB // 8})", to=[KEEP], **more)


def test_a_job_that_can_never_fit_says_what_it_needs(start, connect):
    client = connect(start("--memory", "8M"))
    held = client(mebibytes(5)).handle()
    assert client.status().devices[0].capacity_bytes == 8 * MIB
    reply = client.refuses("no_memory", "bytes are needed", mebibytes(4))
    needed, room, capacity = (int(word) for word in reply.error.split() if word.isdigit())
    assert 4 * MIB <= needed < 5 * MIB and 2 * MIB < room <= 3 * MIB == capacity - 5 * MIB
    client(free(held), mebibytes(7))  # the spare block is given up for it


def test_cached_plans_are_given_up_before_a_job_is_refused(start, connect):
    client = connect(start("--memory", "8M"))

    def is_planned_anew():
        before = client.status().devices[0].plan_misses
        client(run("fft(arange(11))"))
        return client.status().devices[0].plan_misses > before

    assert is_planned_anew() and not is_planned_anew()
    client(mebibytes(5))
    client.refuses("no_memory", "bytes are needed", mebibytes(4))
    assert is_planned_anew()


def test_a_job_waits_for_the_memory_of_a_running_one(start, connect):
    daemon = start("--memory", "8M")
    hog, client = connect(daemon), connect(daemon)
    client(run("arange(4)"))
    loop = hog.start_endless_loop(2 * MIB // 8, tag=1)  # a start, and two steps
    waiting = client.send(mebibytes(4))
    eventually(lambda: [job.state for job in hog.jobs()] == ["running", "waiting"])
    client(run("arange(4)"))
    hog({"cancel": {"tag": 1}})
    assert hog.receive(loop).status == "cancelled"
    assert client.receive(waiting).status == "ok"
    assert client.status().devices[0].plan_hits == 1  # a mere wait costs nobody their plans


def test_a_quota_caps_each_client_with_its_names(start, connect):
    daemon = start("--quota", "4M")
    client, other = connect(daemon), connect(daemon)
    first = client(mebibytes(3)).handle()
    client.refuses("no_memory", "quota", mebibytes(3))
    other(mebibytes(3))
    client(bind("shared", first), free(first))
    client.refuses("no_memory", "quota", mebibytes(3))
    other({"remove": named("shared")})
    client(*[run(f"arange({3 * MIB // 8})", to=[])] * 20)
    client(mebibytes(3))


def test_a_token_has_one_quota_for_all_its_leases(start, connect, tmp_path):
    mine, theirs = "m" * 16, "t" * 16
    (tmp_path / "tokens").touch(0o600)
    (tmp_path / "tokens").write_text(f"{mine}\n{theirs}\n")
    daemon = start("--quota", "4M", "--token-file", tmp_path / "tokens")
    first, second, other = (connect(daemon, token=token) for token in (mine, mine, theirs))
    first(mebibytes(3), bind("x", earlier(0)), {"goodbye": {}})
    second.refuses("no_memory", "quota", mebibytes(3))
    other(bind("alias", named("x")), mebibytes(3), {"remove": named("x")})
    second.refuses("no_memory", "quota", mebibytes(3))
    other({"remove": named("alias")})
    second(mebibytes(3))


def test_names_cannot_outgrow_the_quota_by_connecting_again(start, connect):
    daemon = start("--quota", "4M")
    connect(daemon)(mebibytes(3), bind("x", earlier(0)), {"goodbye": {}})
    client = connect(daemon)
    array = client(mebibytes(3)).handle()
    client.refuses("no_memory", "clients that have gone", bind("y", array))
    client(bind("x", array))


def test_saved_arrays_are_unloaded_to_make_room(start, connect, tmp_path):
    client = connect(start("--memory", "8M", "--quota", "4M", "--data-dir", tmp_path / "data"))
    count = 3 * MIB // 8

    def loaded():
        return "".join(name for name, array in client.names().items() if array.device)

    for i, name in enumerate("abcd"):
        client(run(f"arange({count}) + {i}", to=[named(name)]), {"save": named(name)})
    assert loaded() == "cd"
    for name in "cabdc":
        assert client(run(f"{name}[-1]")).value() == count - 1 + "abcd".index(name)
    client(run("d[0]"))
    assert client(run("a[0]")).value() == 0 and loaded() == "ad"
    assert client(run("b[0] + c[0]")).value() == 3
    client.refuses("no_memory", "bytes are needed", run("a[0] + b[0] + c[0]"))
    assert all(array.saved and array.type.shape == [count] for array in client.names().values())


def test_a_handle_keeps_a_saved_array_in_a_quota(start, connect, tmp_path):
    daemon = start("--quota", "4M", "--data-dir", tmp_path / "data")
    client, reader = connect(daemon), connect(daemon)
    for name in "ab":
        held = client(mebibytes(3), bind(name, earlier(0)), {"save": named(name)}).handle(0)
        client.refuses("no_memory", "quota", mebibytes(3))
        client(free(held))

    def opening(name):
        return {"open": {"array": named(name), "keep": True}}

    handles = [reader(opening("a")).handle() for _ in range(2)]
    reader(free(reader(mebibytes(3)).handle()))  # its own work has its room still
    reader.refuses("no_memory", "open saved arrays", opening("b"))
    reader(*map(free, handles))
    reader(opening("b"))


def test_an_array_with_two_saved_names_is_unloaded(start, connect, tmp_path):
    client = connect(start("--memory", "8M", "--quota", "6M", "--data-dir", tmp_path / "data"))
    client(run(f"arange({5 * MIB // 8})", to=[named("a")]), bind("b", named("a")))
    client({"save": named("a")})
    client.refuses("no_memory", "quota", mebibytes(5))
    client({"save": named("b")})
    client(free(client(mebibytes(5)).handle()))
    assert [client(run(f"{name}[7]")).value() for name in "ab"] == [7, 7]


def test_a_value_that_is_newer_than_its_file_is_never_unloaded(start, connect, tmp_path):
    client = connect(start("--memory", "8M", "--data-dir", tmp_path / "data"))
    client(run("arange(4)", to=[named("x")]), {"save": named("x")})
    client(run(f"arange({5 * MIB // 8})", to=[named("x")]))
    client.refuses("no_memory", "bytes are needed", mebibytes(5))
    assert client(run("x[-1]")).value() == 5 * MIB // 8 - 1


def test_plans_and_their_tables_stay_within_the_caps(start_daemon, connect):
    daemon = start_daemon("--memory", "8M", "--host-memory", "16M", devices="cpu")
    client = connect(daemon)
    for length in range(30001, 30021):
        client(run(f"sum(fft(ones({length}, dtype='complex64')))"))
    eventually(lambda: client.status().devices[0].cached_bytes < 4 * MIB)  # tables are 4.6 MiB

    def chain(steps, size):
        return daemon.eval(f"x = ones({size})\n" + "x = fft(x) * 0.1 + roll(x, 1)\n" * steps)

    for size in range(8, 16):
        chain(8, size)
    eventually(lambda: MIB < client.status().plan_bytes <= 6 * MIB)
    with pytest.raises(c32.Error, match="--host-memory"):
        chain(2000, 8)
    chain(8, 16)


def test_the_peak_shows_what_a_job_used(client):
    client(mebibytes(2), free(earlier(0)))
    device = client.status().devices[0]
    assert device.used_bytes == 0 and 2 * MIB <= device.peak_bytes < 3 * MIB


def test_host_memory_is_bounded(start_daemon, connect):
    client = connect(start_daemon("--host-memory", "1M"))
    client.refuses("no_memory", "host memory", create(np.zeros(2 * MIB, bool)))
    for _ in range(20):  # a request must not be refused for what the one before it used
        reply = client.refuses("no_memory", "host", *[{"prepare": {"graph": graph(y="x")}}] * 1000)
        for i in range(len(reply.results)):
            client(free(reply.handle(i)))
        client(create(np.zeros(MIB // 2, bool)))


def test_the_caches_are_bounded(start_simulated, connect):
    client = connect(start_simulated())
    runs = [run(f"arange(4) + {k}", to=[]) for k in range(513)]
    client(*runs, runs[-1], runs[0])
    device = client.status().devices[0]
    assert (device.plan_misses, device.plan_hits) == (514, 1)

    for size in range(48, 64):
        client(run(f"zeros({size << 17}, dtype='bool')", to=[]))
    assert client.status().devices[0].cached_bytes < 90 * MIB  # of 111 that were asked for


def test_the_copy_of_a_named_array_is_outside_the_quota(start, connect):
    daemon = start("--quota", "1M", "--threads", 2, devices="*,cpu")  # each has scratch
    client = connect(daemon)
    first, second = (device.name for device in client.status().devices)
    x = np.ones(700_000, bool)
    for name in "ab":
        connect(daemon)(create(x, device=first), bind(name, earlier(0)))
    mine = client.upload(x, device=first)
    assert client(run("sum(a) + sum(b)", device=second)).value() == 2 * x.size
    client.refuses("no_memory", "quota", run("sum(x)", {"x": mine}, device=second))
