"""A run whose complex32 result does not fit is redone, in the middle of a list of commands."""

import mmap

import numpy as np
import pytest

from .test_shared_memory import memfd, offer
from .wire import FETCH, KEEP, create, earlier, graph, named, read, run, type_of

GROW = graph(y="x * 1024")


def upload(client, value, size=1, **more):
    parts = np.full(2 * size, value, np.float16)
    return client(create(parts, type=type_of("complex32", size), keep=True, **more)).handle()


def first_part(reply, command):
    array = reply.array(command)
    assert array.type.scaled == (array.type.exponent != 0)
    part = np.frombuffer(reply.payload, np.float16, 1, array.data.offset)[0]
    return float(part) * 2.0**array.type.exponent


def runs(client):
    return sum(device.runs for device in client({"status": {}}).results[0].status.devices)


@pytest.fixture
def small(client):
    """An input that fits. After a run with it, later commands no longer wait for that plan."""
    small = upload(client, 1)
    client(run(GROW, {"x": small}))
    return small


def test_later_commands_see_only_the_redone_result(client, small):
    large = upload(client, 1024)
    reply = client(
        run(GROW, {"x": large}, [FETCH | KEEP | named("y")], consume=["x"]),
        run(GROW, {"x": small}),
        run(GROW, {"x": earlier(0)}),
        run(GROW, {"x": earlier(1)}),
        read(named("y")),
    )
    assert [first_part(reply, i) for i in range(5)] == [2**20, 2**10, 2**30, 2**20, 2**20]
    assert first_part(client(read(reply.handle(0))), 0) == 2**20
    client.refuses("not_found", "freed", read(large))


def test_a_later_failure_leaves_the_redone_result(client, small):
    large = upload(client, 1024)
    bad = run("take(x, arange(9))", {"x": small})
    client.refuses("invalid", "out of range", bad)
    reply = client.receive(client.send(run(GROW, {"x": large}), bad, run(GROW, {"x": small})))
    assert (reply.status, len(reply.results)) == ("invalid", 1) and "out of range" in reply.error
    assert first_part(reply, 0) == 2**20


def test_a_redo_does_not_overwrite_a_later_result_in_shared_memory(client, small):
    fd = memfd(4096)
    shared = np.frombuffer(mmap.mmap(fd, 0), np.float16)
    span = {"memory": client(offer(client, fd)).results[0].handle, "length": 4}
    large = upload(client, 1024)
    client(run(GROW, {"x": large}, [FETCH | {"into": span}]), read(small, into=span))
    assert shared[0] == 1


def test_repeated_misfits_run_once_each(client, small):
    large = upload(client, 1024)
    client(run(GROW, {"x": large}))
    before = runs(client)
    reply = client(*[run(GROW, {"x": large})] * 10)
    assert runs(client) - before == 10
    assert {first_part(reply, i) for i in range(10)} == {2**20}


def test_a_redo_needs_no_room_for_the_first_attempt(start, connect):
    size = 1 << 18
    client = connect(start("--quota", 10 * size))
    large = upload(client, 1024, size)
    reply = client(*[run(GROW, {"x": large}, [])] * 8, run(GROW, {"x": large}, [KEEP]))
    assert first_part(client(read(reply.handle(), length=4)), 0) == 2**20


def test_a_plain_result_of_the_scaled_form_moves_between_devices(start, connect):
    client = connect(start(devices="*,cpu"))
    first, second = (device.name for device in client({"status": {}}).results[0].status.devices)
    x = upload(client, 1024, device=first)
    reply = client(
        run(graph(large="x * 1024", plain="x * 2"), {"x": x}, []),
        run("x * 2", {"x": earlier(0, 0)}, device=second),
        run("x * 2", {"x": earlier(0, 1)}, device=second),
    )
    assert [first_part(reply, i) for i in (1, 2)] == [2**21, 2**12]
    assert not reply.array(2).type.scaled
