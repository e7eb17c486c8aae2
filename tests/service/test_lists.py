"""Command lists, handles and names."""

import struct

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from .wire import (
    FETCH,
    KEEP,
    bind,
    create,
    earlier,
    frame,
    free,
    graph,
    handle,
    named,
    read,
    run,
    type_of,
)

X = np.arange(8, dtype=np.complex64) + 1j
LARGE = np.arange(1 << 17, dtype=np.complex64)  # travels on a stream of its own


def write(reference, offset, data):
    return {"write": {"array": reference, "offset": offset, "data": data}}


@pytest.mark.parametrize("x", [X, LARGE], ids=["small", "large"])
def test_upload_run_and_fetch_need_one_request_and_no_lease(start, connect, x):
    client = connect(start(), lease=b"")
    reply = client(
        create(x),
        {"prepare": {"graph": graph(y="x * k")}},
        run(earlier(1), {"x": earlier(0), "k": 2}, [{}]),
        run(earlier(1), {"x": earlier(2), "k": 1j}),
        read(earlier(2)),
    )
    assert_array_equal(reply.value(3), x * 2j)
    assert_array_equal(reply.value(4), x * 2)
    assert client.used_bytes() == 0
    client.refuses("invalid", "needs a lease", create(X, keep=True))


def test_a_list_stops_at_its_first_failure(client):
    x, victim, spent = client.upload(X), client.upload(X), client.upload(X)
    outside = client.upload(np.array([1, 99]))
    client(run("x + 1", {"x": x}))  # so that what follows the failure is issued at once
    reply = client.refuses(
        "invalid",
        "out of range",
        run("x + 1", {"x": x}, [{"name": "before", "keep": True}]),
        run("take(x, i)", {"x": spent, "i": outside}, [named("during")], consume=["x"]),
        run("x + 1", {"x": victim}, [{"name": "after", "keep": True}], consume=["x"]),
        free(x),
        bind("before", x),
    )
    assert len(reply.results) == 1
    assert list(client.names()) == ["before"]
    assert_array_equal(client.fetch(named("before")), X + 1)
    assert_array_equal(client.fetch(reply.handle(0)), X + 1)
    client.refuses("not_found", "freed", read(spent))
    client(free(x, victim, outside, reply.handle(0)), {"remove": named("before")})
    assert client.used_bytes() == 0


def test_a_bad_name_binds_none_of_the_others(client):
    client(create(X), bind("acc", earlier(0)))
    two = graph(a="acc + 1", b="acc + 2")
    for text, *commands in [
        ("cannot be a name", run(two, to=[named("acc"), named("-bad")])),
        ("both be named 'acc'", run(two, to=[named("acc"), named("acc")])),
        ("both be named 'b'", run(two, to=[named("acc")]), run(two, to=[named("b"), named("b")])),
        ("cannot be a name", run(two, to=[named("acc")]), bind("-bad", earlier(0, 1))),
        ("cannot be a name", run(two, to=[]), bind("acc", earlier(0)), bind("", earlier(0))),
        ("cannot be a name", bind("new", named("acc")), run(two, to=[{}, named("a/b")])),
    ]:
        assert not client.refuses("invalid", text, *commands).results
        assert list(client.names()) == ["acc"]
        assert_array_equal(client.fetch(named("acc")), X)


def test_nor_does_the_limit_on_names(start_daemon, connect):
    client = connect(start_daemon())
    x, y = client.upload(X), client.upload(2 * X)
    for first in range(0, 16384, 4096):
        client(*[bind(f"n{i}", x) for i in range(first or 1, first + 4096)])
    three = run(graph(a="y + 1", b="y + 2", c="y + 3"), {"y": y}, [*map(named, ["n1", "a", "b"])])
    client.refuses("limit", "16384 names", three)
    client.refuses("limit", "16384 names", bind("n1", y), bind("a", y), bind("b", y))
    assert client.status().names == 16383
    assert_array_equal(client.fetch(named("n1")), X)
    client(bind("n1", y), bind("c", y))


def test_a_run_that_never_started_consumes_nothing(client):
    x = client.upload(X)
    client.refuses("invalid", "broadcast", run("x + x[:3]", {"x": x}, consume=["x"]))
    client.refuses("invalid", "cannot be a name", run("x", {"x": x}, [named("a/b")], consume=["x"]))
    assert_array_equal(client(run("x * x", {"x": x}, consume=["x"])).value(), X * X)
    assert client.used_bytes() == 0


def test_later_commands_see_earlier_ones(client):
    x = client.upload(X)
    steps = [run("total + x", {"x": x}, [named("total")])] * 20
    reply = client(bind("total", x), *steps, read(named("total")), {"list": {}})
    assert_array_equal(reply.value(-2), 21 * X)
    assert [array.name for array in reply.results[-1].arrays.arrays] == ["total"]
    assert len(client.refuses("not_found", "freed", free(x), read(x)).results) == 1


def test_a_long_list_holds_only_what_it_still_needs(start, connect):
    client = connect(start("--memory", 4 * LARGE.nbytes))
    steps = [run("x + 1", {"x": earlier(i)}, []) for i in range(200)]
    reply = client(create(LARGE), *steps, read(earlier(200)))
    assert_array_equal(reply.value(), LARGE + 200)
    device = client.status().devices[0]
    assert (device.plan_misses, device.plan_hits, device.runs) == (1, 199, 200)


def test_kept_outputs_can_be_freed_in_the_same_list(client):
    x = client.upload(X)
    reply = client(run("x + 1", {"x": x}, [KEEP]), free(earlier(0)))
    client.refuses("not_found", "freed", read(reply.handle(0)))
    client.refuses("not_found", "freed", free(x, reply.handle(0)))
    assert_array_equal(client.fetch(x), X)


def test_an_array_is_usable_only_when_all_of_it_is_written(client, rng):
    array = client({"create": {"type": type_of("complex64", LARGE.size), "keep": True}}).handle()
    pieces = [write(array, 8 * at, LARGE[at:][:16384]) for at in range(0, LARGE.size, 16384)]
    first, *middle, last = [pieces[i] for i in rng.permutation(len(pieces))]
    client(first)
    for use in read(array), bind("x", array), run("x", {"x": array}):
        client.refuses("invalid", "all of it has been written", use)
    client.refuses("invalid", "overlap", first)
    client.refuses("invalid", "outside the array", write(array, 2**64 - 8, X))
    for number in [client.send(piece) for piece in middle]:
        assert client.receive(number).status == "ok"
    assert_array_equal(client(last, read(array)).value(), LARGE)
    client.refuses("invalid", "cannot change", first)


def test_a_handle_holds_its_array_when_the_name_moves_on(client):
    client(create(X), bind("x", earlier(0)))
    opened = client({"open": {"array": named("x"), "keep": True}}).handle()
    client(create(2 * X), bind("x", earlier(0)))
    assert_array_equal(client.fetch(opened), X)
    assert client(read(named("x"), offset=8, length=16)).payload == (2 * X)[1:3].tobytes()


def test_an_output_too_large_for_the_reply_comes_as_a_handle(client):
    reply = client(run("arange(1048576)"))
    assert not reply.array().HasField("data")
    client.refuses("limit", "read them in pieces", read(reply.handle()))
    assert client(read(reply.handle(), offset=8 * 1048575)).payload == struct.pack("<q", 1048575)


def test_a_scaled_array_keeps_its_exponent(client):
    stored = np.array([16384, -8192], np.float16)
    scaled = type_of("complex32", 1) | {"scaled": True, "exponent": 20}
    reply = client(
        create(stored, type=scaled),
        run(
            graph(y="x * 4", wide="astype(x, 'complex64')"), {"x": earlier(0)}, [named("y"), FETCH]
        ),
        read(earlier(1)),
    )
    assert reply.value(1, 1) == (16384 - 8192j) * 2.0**20
    assert reply.array(1).type.exponent == reply.array(2).type.exponent == 22
    assert client.names()["y"].type.exponent == 22


def test_bad_requests_are_named_and_the_next_one_is_served(client):
    x = client.upload(X)
    prepared = client({"prepare": {"graph": graph(y="x")}}).handle()
    twice = run("x", {"x": x})
    twice["run"]["bindings"] *= 2
    for status, text, command in [
        ("unsupported", "unknown to this server", {}),
        ("invalid", "no type", {"create": {}}),
        ("invalid", "unknown dtype", {"create": {"type": {"dtype": 99}}}),
        ("invalid", "negative", {"create": {"type": type_of("bool", -1)}}),
        ("limit", "too large", {"create": {"type": type_of("bool", 2**40, 2**40)}}),
        ("limit", "rank", {"create": {"type": type_of("bool", *[1] * 17)}}),
        ("no_memory", f"{2**54} bytes are needed", {"create": {"type": type_of("bool", 2**54)}}),
        ("invalid", "outside the array", create(X, type=type_of("complex64", 7))),
        ("invalid", "payload", create(X, data={"offset": 2**64 - 1, "length": 64})),
        ("not_found", "no device 'tpu'", create(X, device="tpu")),
        ("invalid", "lacks a handle", {"read": {}}),
        ("not_found", "does not belong", read(handle(12345))),
        ("not_found", "no array named 'nobody'", run("nobody + 1")),
        ("not_found", "no array named 'x??", read(named("x" + "é" * 100))),
        ("invalid", "not earlier", read(earlier(0))),
        ("invalid", "a graph where it needs an array", read(prepared)),
        ("invalid", "an array where it needs a graph", run(x)),
        ("invalid", "outside the array", read(x, offset=65)),
        ("invalid", "no graph", {"run": {}}),
        ("invalid", "bound twice", twice),
        ("invalid", "2 destinations", run("x", {"x": x}, [FETCH, FETCH])),
        ("invalid", "cannot be carried", run("x", {"x": x}, carried=["x"])),
        ("invalid", "at least one step", run("x", {"x": x}, loop={})),
        ("invalid", "must be one bool", run("x", {"x": x}, loop={"count": 2, "until": "y"})),
        ("invalid", "unknown target", {"explain": run("x", {"x": x}) | {"target": "tpu"}}),
        ("denied", "--allow-kernels", {"compile": {}}),
        ("unsupported", "--data-dir", {"save": named("x")}),
        ("not_found", "job 999999", {"cancel": {"job": 999999}}),
    ]:
        client.refuses(status, text, command)
    client.refuses("limit", "4097 commands", *[{"ops": {}}] * 4097)
    client.refuses("limit", "reply would be over", *[{"ops": {}}] * 1024)
    client.refuses("invalid", "a lease has", lease=b"short")
    swelling = b"\x0a\x00" * (2 << 20)
    for status, data in [
        ("invalid", b""),
        ("invalid", b"\xff\xff\xff\xff"),
        ("invalid", frame(read(x))[:-1]),
        ("invalid", b"\3\0\0\0\xff\xff\xff"),
        ("limit", struct.pack("<I", len(swelling)) + swelling),
    ]:
        assert client.receive(client.send_frame(data)).status == status
    assert_array_equal(client.fetch(x), X)
    assert client.used_bytes() == 256


def test_an_oversize_frame_costs_only_its_own_connection(start_daemon, connect):
    daemon = start_daemon()
    client, other = connect(daemon), connect(daemon)
    limit = client.welcome.limits.frame_bytes
    assert client.receive(client.send_frame(frame().ljust(limit))).status == "ok"
    with pytest.raises(ConnectionError):
        client.receive(client.announce(2**60))
    other()
