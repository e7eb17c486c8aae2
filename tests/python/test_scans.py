"""c32.scan and c32.while_loop. tests/e2e/test_scan.py has the server's side."""

from collections import namedtuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import c32
from support import random_array

pytestmark = pytest.mark.usefixtures("connection")


def agc(gain, z, rate=0.01):
    y = gain * z
    return gain + rate * (1 - abs(y)), y


def by_python(f, carry, xs):
    ys = []
    for x in xs:
        carry, y = f(carry, x)
        ys.append(y)
    return carry, np.array(ys)


@pytest.mark.parametrize("shape", [(200,), (200, 3)])
def test_a_python_number_takes_the_dtype_and_shape_of_the_steps(rng, shape):
    x = random_array(rng, shape, "complex64")
    gain, y = c32.scan(agc, 1.0, x)
    assert (gain.dtype, gain.shape, y.dtype) == (np.float32, shape[1:], np.complex64)
    for got, wanted in zip((gain, y), by_python(agc, 1.0, x)):
        assert_allclose(got, wanted, rtol=1e-4)


def test_trees(rng):
    State = namedtuple("State", "count parts")
    a, b = rng.normal(size=(2, 9, 4))

    def step(state, x):
        parts = {"sum": state.parts["sum"] + x["a"] * x["b"][0], "none": None}
        return State(state.count + 1, parts), [state.count, (x["a"].max(), 2.5)]

    init = State(0, {"none": None, "sum": c32.zeros(4)})
    last, ys = c32.scan(step, init, {"b": [b], "a": c32.asarray(a)}, reverse=True)
    assert isinstance(last, State) and last.count == 9 and last.parts["none"] is None
    assert_allclose(last.parts["sum"], (a * b).sum(0))
    assert_array_equal(ys[0], np.arange(9)[::-1])
    assert_array_equal(ys[1], (a.max(1), np.full(9, 2.5)))


def test_a_counter_widens_nothing():
    x = np.ones((5, 2), np.float32)
    (count, time), y = c32.scan(lambda c, z: ((c[0] + 1, c[1] + 0.5), z * c[0] * c[1]), (0, 0), x)
    assert (count, time, y.dtype) == (5, 2.5, np.float32)
    assert_array_equal(y[:, 0], np.arange(5) ** 2 / 2)


def test_without_xs_and_without_steps():
    (a, _), ys = c32.scan(lambda c, _: ((c[1], c[0] + c[1]), c[0]), (0, 1), length=10)
    assert a == 55 and ys.tolist() == [0, 1, 1, 2, 3, 5, 8, 13, 21, 34]
    carry, ys = c32.scan(lambda c, z: (c + z, None), 1.0, np.ones((0, 2)))
    assert carry.tolist() == [1, 1] and ys is None


def test_many_carries():
    last, _ = c32.scan(lambda c, _: ([x + 1 for x in c], None), list(range(40)), length=3)
    assert [int(x) for x in last] == list(range(3, 43))


def test_captures_and_updates_in_place(rng):
    matrix = rng.normal(size=(6, 6)) / 4
    lazy, start = c32.asarray(matrix) * 2, c32.ones(6)

    def step(carry, k):
        carry[k] += (lazy @ carry + matrix[0])[k]
        return carry, carry[k]

    last, ys = c32.scan(step, start, c32.arange(6))
    wanted = np.ones(6)
    for k in range(6):
        wanted[k] += (2 * matrix @ wanted + matrix[0])[k]
    assert_allclose(last, wanted)
    assert_allclose(ys, wanted)
    assert_array_equal(start, np.ones(6))


def test_other_numbers_need_no_other_plan(daemon):
    x = c32.ones((50, 3), np.complex64) * 2
    misses = []
    for rate in 0.01, 0.02, 0.03:
        y = np.asarray(c32.scan(lambda gain, z, rate=rate: agc(gain, z, rate), 1.0, x)[1])
        assert_allclose(
            y, by_python(lambda g, z, r=rate: agc(g, z, r), 1.0, np.asarray(x))[1], 1e-5
        )
        misses.append(daemon.status()["devices"][0]["plan_misses"])
    assert misses[1] == misses[2]


def conjugate_gradients(a, b):
    def step(s):
        ap = a @ s["p"]
        alpha = s["rr"] / (s["p"] @ ap)
        r = s["r"] - alpha * ap
        rr = r @ r
        x, p = s["x"] + alpha * s["p"], r + rr / s["rr"] * s["p"]
        return {"x": x, "r": r, "p": p, "rr": rr, "steps": s["steps"] + 1}

    first = {"x": 0, "r": b, "p": b, "rr": b @ b, "steps": 0}
    return c32.while_loop(lambda s: s["rr"] > 1e-24, step, first)


@pytest.mark.parametrize("wrap", [lambda f: f, c32.prepare], ids=["plain", "prepared"])
def test_while_loops_in_a_scan(rng, wrap):
    a = np.eye(20) + np.cov(rng.normal(size=(20, 50)))
    b = rng.normal(size=(3, 20))

    def solve_each(a, b):
        def step(total, row):
            solved = conjugate_gradients(a, row)
            return total + solved["steps"], solved["x"]

        return c32.scan(step, 0, b)

    steps, x = wrap(solve_each)(c32.asarray(a), c32.asarray(b))
    assert_allclose(x, np.linalg.solve(a, b.T).T, atol=1e-10)
    assert 20 < steps < 75


def test_a_prepared_function_s_float_stays_an_input():
    run = c32.prepare(lambda x, rate: c32.scan(lambda g, z: agc(g, z, rate), rate, x)[1])
    x = np.full(30, 2j, np.complex64)
    for rate in 0.1, 0.2:
        assert_allclose(
            run(x, rate), by_python(lambda g, z, r=rate: agc(g, z, r), rate, x)[1], 1e-5
        )


def test_random_values_differ_at_each_step_and_then_stay():
    def walk():
        def step(position, _):
            jump = c32.random.normal(size=100)
            return position + jump, jump

        return c32.scan(step, 0.0, length=50)

    prepared = c32.prepare(walk)
    for (end, jumps), (other, _) in (walk(), walk()), (prepared(), prepared()):
        assert_allclose(np.asarray(end), np.asarray(jumps).sum(0), atol=1e-12)
        assert len(np.unique(np.asarray(jumps))) == 5000 and not (end == other).any()


@pytest.mark.parametrize("has_ys", [False, True])
@pytest.mark.parametrize("mixes", [False, True])
def test_in_a_stream_the_last_carry_is_that_of_all_the_chunks_so_far(rng, mixes, has_ys):
    def step(carry, z):
        return carry + z + (0 * carry[::-1] if mixes else 0), carry if has_ys else None

    x = rng.normal(size=(70, 3))
    stream = c32.stream(lambda x: c32.scan(step, np.zeros(3), np.diff(x, axis=0))[0])
    for start, stop in (0, 2), (2, 3), (3, 70):
        assert_allclose(stream.push(x[start:stop]), x[stop - 1] - x[0])


MISTAKES = [
    ("c32.scan(lambda c, z: c, 0, x)", TypeError, "a pair"),
    ("c32.scan(lambda c, z: ({'a': c}, z), 0, x)", TypeError, "nested as the first"),
    ("c32.scan(lambda c, z: (c * 1j, z), x[0], x)", TypeError, "keep its dtype and shape"),
    ("c32.scan(lambda c, z: (c, z), 0, 3)", ValueError, "an axis"),
    ("c32.scan(lambda c, z: (c, z), 0)", ValueError, "length"),
    ("c32.scan(lambda c, z: (c if c > 0 else -c, z), 0, x)", TypeError, "'carry'.*no value"),
    ("c32.scan(lambda c, z: (c, z[z > 0]), 0, x)", TypeError, "depends on data"),
    ("c32.scan(lambda c, z: (c, x.fill(0)), 0, x)", TypeError, "captures"),
    ("c32.while_loop(lambda y: y > 0, lambda y: y - 1, x)", TypeError, "one bool"),
    ("c32.while_loop(lambda y: (y, y), lambda y: y - 1, x)", TypeError, "one bool"),
]


@pytest.mark.parametrize(("line", "error", "message"), MISTAKES)
def test_mistakes_raise_at_their_line(line, error, message):
    with pytest.raises(error, match=message):
        eval(line, {"c32": c32, "x": c32.ones((4, 3))})
