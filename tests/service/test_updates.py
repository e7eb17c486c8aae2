"""An update takes over the memory of an array that nobody else holds, and changes no other."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from support import random_array, rel_error

from .wire import FETCH, KEEP, bind, create, earlier, graph, named, read, run, type_of

X = np.arange(1 << 18, dtype=np.float64)
UPDATE = "setitem(x, slice(2, 6), x[1:5] + 1)"


def updated(x, times=1):
    x = x.copy()
    for _ in range(times):
        x[2:6] = x[1:5] + 1
    return x


@pytest.fixture
def tight(start, connect):
    """A client whose quota has room for X once, but not twice."""
    return connect(start("--quota", "3M"))


@pytest.mark.parametrize("steps", [None, 1, 4, 300])
def test_a_consumed_array_is_updated_in_place(tight, steps):
    x = tight.upload(X)
    loop = {"carried": ["x"], "loop": {"count": steps}} if steps else {}
    tight.refuses("no_memory", "quota", run(graph(x=UPDATE), {"x": x}, [KEEP], **loop))
    for _ in range(3):
        x = tight(run(graph(x=UPDATE), {"x": x}, [KEEP], ["x"], **loop)).handle()
    assert_array_equal(tight.fetch(x), updated(X, 3 * (steps or 1)))
    assert tight.used_bytes() < 1.1 * X.nbytes
    assert tight.status().devices[0].plan_misses == 1


TRANSFORMS = {
    "fft(x)": np.fft.fft,
    "fft(x, axis=0)": lambda x: np.fft.fft(x, axis=0),
    "ifft(fft(x * 2) * 1j)": lambda x: x * 2j,
    "fft2(x)": np.fft.fft2,
}


@pytest.mark.parametrize("program", TRANSFORMS)
@pytest.mark.parametrize("shape", [(126, 70, 64), (30, 7, 2401)])
def test_a_transform_takes_a_consumed_inputs_memory(start_daemon, connect, rng, program, shape):
    client, x = connect(start_daemon("--threads", 1)), random_array(rng, shape, "complex64")
    y = client(run(program, {"x": client.upload(x)}, [KEEP], ["x"])).handle()
    assert rel_error(client.fetch(y), TRANSFORMS[program](x.astype(complex))) < 1e-6
    assert client.status().devices[0].peak_bytes < (2.5 if program == "fft2(x)" else 1.5) * x.nbytes


def test_updates_in_one_list_are_in_place(tight):
    steps = [run(UPDATE, {"x": earlier(i)}, [KEEP], ["x"]) for i in range(3)]
    reply = tight(create(X, keep=True), *steps)
    assert_array_equal(tight.fetch(reply.handle()), updated(X, 3))


def test_what_others_hold_never_changes(client):
    x = client.upload(X)
    assert_array_equal(client(run(UPDATE, {"x": x})).value(), updated(X))
    client(bind("kept", x))
    assert_array_equal(client(run(UPDATE, {"x": x}, consume=["x"])).value(), updated(X))
    assert_array_equal(client(run(UPDATE, {"x": named("kept")}, consume=["x"])).value(), updated(X))
    assert_array_equal(client.fetch(named("kept")), X)

    reply = client(
        create(X, keep=True), run(UPDATE, {"x": earlier(0)}, consume=["x"]), read(earlier(0))
    )
    assert_array_equal(reply.value(2), X)


@pytest.mark.parametrize("other", ["x * 1", "same * 1", "x", "setitem(x, 3, x[3])"])
def test_the_old_value_can_be_an_output_too(client, other):
    x = client.upload(X)
    program = graph(y=UPDATE, z=f"{other} + 0 * {UPDATE}" if "*" in other else other)
    reply = client(
        run(program, {"x": x, "same": x} if "same" in other else {"x": x}, [FETCH] * 2, ["x"])
    )
    assert_array_equal(reply.value(0, 0), updated(X))
    assert_array_equal(reply.value(0, 1), X)


def test_a_loop_that_does_not_carry_the_update_starts_afresh(client):
    loop = run(
        UPDATE.replace("+ 1", "+ 1 + 0 * iteration"),
        {"x": client.upload(X)},
        consume=["x"],
        loop={"count": 3},
    )
    assert_array_equal(client(loop).value(), updated(X))


@pytest.mark.parametrize("size", [8, X.size])
def test_an_earlier_failure_leaves_the_array_alone(client, size):
    x, i = client.upload(X[:size]), client.upload(np.array([1 << 30]))
    failing = run("take(x, i)", {"x": client.upload(X), "i": i})
    client.refuses("invalid", "out of range", failing, run(UPDATE, {"x": x}, consume=["x"]))
    assert_array_equal(client.fetch(x), X[:size])


def test_a_failed_update_frees_what_it_consumed(client):
    inputs = {"x": client.upload(X), "i": client.upload(np.array([3, 1 << 30, -(1 << 40)]))}
    client.refuses("invalid", "out of range", run("setitem(x, i, i)", inputs, consume=inputs))
    assert client.used_bytes() == 0


@pytest.mark.parametrize(("dtype", "size"), [("complex64", 8), ("complex32", 4), ("int16", 2)])
@pytest.mark.parametrize("consume", [False, True])
def test_explain_counts_the_copy(client, dtype, size, consume):
    command = run("setitem(x, (slice(7, 39), slice(64, 96)), p)", to=[])["run"]
    command["bindings"] = [
        {"name": "x", "type": type_of(dtype, 2048, 2048), "consume": consume},
        {"name": "p", "type": type_of(dtype, 32, 32)},
    ]
    moved = (
        client({"explain": {"run": command, "target": "cuda"}}).results[0].explanation.bytes_moved
    )
    assert moved == 2 * size * (32**2 + (not consume) * 2048**2)


def test_the_same_indices_are_sorted_once(client, rng):
    def runs():
        return client.status().devices[0].runs

    for _ in range(2):
        i = rng.integers(-70000, 70000, 1 << 15)
        indices, counts = client.upload(i), []
        for _ in range(3):
            want, v, before = X.copy(), rng.random(i.size), runs()
            want[i] = v
            inputs = {"x": client.upload(X), "i": indices, "v": client.upload(v)}
            assert_array_equal(client(run("setitem(x, i, v)", inputs)).value(), want)
            counts.append(runs() - before)
        assert counts == [2, 1, 1]
    inputs["i"] = client.upload(i * 9)
    for _ in range(2):
        client.refuses("invalid", "out of range", run("setitem(x, i, v)", inputs))


@pytest.mark.parametrize("cells", [1, 255, 256, 70000])
def test_scatter_add_at_kept_indices(client, rng, cells):
    i = rng.integers(0, cells, 1 << 15)
    indices = client.upload(i)
    for _ in range(2):
        v = rng.integers(-9, 9, i.size).astype(float)
        got = client(
            run(f"scatter_add(zeros({cells}), i, v)", {"i": indices, "v": client.upload(v)})
        )
        assert_array_equal(got.value(), np.bincount(i, v, cells))
