"""Prepared functions and loops."""

import functools
import pickle

import numpy as np
import pytest

import c32
from support import random_array, rel_error

pytestmark = pytest.mark.usefixtures("connection")


def test_traced_once_for_each_type(rng):
    traces = []
    window = np.hanning(16).astype(np.float32)

    @c32.prepare
    def spectrum(x, gain, axis=-1):
        traces.append((x.shape, axis))
        return gain * c32.fft.fft(x * window, axis=axis) / x.shape[axis]

    for rows, gain, axis in (4, 1.0, -1), (4, 2.5, -1), (5, 2.5, -1), (5, 2.5, 0), (4, 3.0, -1):
        x = random_array(rng, (rows, 16), "complex64")
        y = spectrum(x, gain, axis=axis)
        assert y.dtype == np.complex64
        assert rel_error(y, gain * np.fft.fft(x * window, axis=axis, norm="forward")) < 1e-6
    assert traces == [((4, 16), -1), ((5, 16), -1), ((5, 16), 0)]
    assert spectrum.__name__ == "spectrum"


def test_a_float_may_decide_a_shape():
    traces = []

    @c32.prepare
    def weights(seconds, gain):
        traces.append(seconds)
        ones = c32.ones_like(c32.arange(0, seconds, 0.5))
        return gain * ones / len(ones)

    for seconds, gain in (4.0, 1.0), (4.0, 2.0), (1.0, 2.0):
        assert weights(seconds, gain).tolist() == [gain / (2 * seconds)] * int(2 * seconds)
    assert len(traces) == 2


def test_a_parameter_is_never_taken_for_a_captured_array():
    add = c32.prepare(lambda _array0: _array0 + np.array([10]))
    assert add(np.array([1])).tolist() == [11]


def test_asarray_converts_a_parameter_in_the_graph():
    y = c32.prepare(lambda x: 2j * c32.asarray(x, np.complex64))(np.array([1.5]))
    assert (y.dtype, y.tolist()) == (np.complex64, [3j])


def test_a_seed_may_be_an_input():
    noise = c32.prepare(lambda seed: c32.normal(size=4, seed=seed))
    for seed in 1, 2:
        np.testing.assert_array_equal(noise(np.int64(seed)), c32.normal(size=4, seed=seed))


def test_results_keep_their_container():
    x = c32.asarray([1.0, 2.0])
    low, high = c32.prepare(lambda x: (x.min(), x.max()))(x + 1)
    assert (low.item(), high.item()) == (2, 3)
    named = c32.prepare(lambda x, unused: {"twice": 2 * x, "x": x})(x, x)
    assert {name: y.tolist() for name, y in named.items()} == {"twice": [2, 4], "x": [1, 2]}


def test_prepared_functions_compose(connection):
    square = c32.prepare(lambda x: x * x)
    assert c32.prepare(lambda x: square(x) + square(x + 1))(np.array([2.0])).tolist() == [13]


def test_program_text():
    scale = c32.prepare("y = x * gain; total = sum(y)", outputs=["y", "total"])
    result = pickle.loads(pickle.dumps(scale))(np.float32([1, 2]), gain=3)
    assert (result["y"].tolist(), result["total"].item()) == ([3, 6], 9)
    assert c32.prepare("a - b")(b=1, a=np.arange(2)).tolist() == [-1, 0]


def test_map_keeps_the_order_and_the_values_of_a_reused_buffer():
    def blocks():
        buffer = np.empty(2)
        for value in range(11):
            buffer[:] = value
            yield buffer

    results = c32.prepare("sum(x) * gain").map(blocks(), gain=0.5)
    assert [y.item() for y in results] == list(range(11))


def test_loop_until():
    @c32.prepare
    def newton(root, z):
        better = (root + z / root) / 2
        return {"root": better, "done": abs(better - root).max() < 1e-12}

    z = np.array([2, 3j, 5 - 1j])
    outputs, steps, met = newton.repeat(100, z, z, until="done")
    assert met and 4 < steps < 10
    np.testing.assert_allclose(outputs["root"], np.sqrt(z), rtol=1e-14)
    assert newton.repeat(2, z, z, until="done")[1:] == (2, False)


@pytest.mark.parametrize(
    "step", ["total = total + iteration", lambda total: {"total": total + c32.iteration}]
)
def test_loop_counts(step):
    loop = c32.prepare(step).repeat(100, total=np.int64(0))
    assert (loop.outputs["total"].item(), loop.steps) == (4950, 100)


@pytest.mark.parametrize(
    "statement, error, message",
    [
        ("c32.prepare('x +')", c32.Error, "column"),
        ("c32.prepare('y = x', outputs=['z'])", NameError, "'z'"),
        ("c32.prepare('x')(y=x)", TypeError, "inputs are: x"),
        ("c32.prepare('x')(x, x=x)", TypeError, "each once"),
        ("c32.prepare(lambda x: x if x.sum() > 0 else -x)(x)", TypeError, "no value until"),
        ("c32.prepare(lambda x: x + 1).repeat(3, x)", TypeError, "returns a dict"),
        ("c32.prepare(lambda n: {'n': n + 1}).repeat(3, 0)", TypeError, "or an array"),
        ("c32.prepare(lambda x, n=0.0: {'x': x, 'n': n + 1}).repeat(3, x)", TypeError, "carried"),
        ("c32.prepare('x = x + 1').repeat(2.5, x)", TypeError, "integer"),
        ("c32.prepare('x = x + 1').repeat(-1, x)", ValueError, "at least one step"),
        ("c32.prepare(lambda pair: pair[0])((x, x))", TypeError, "each by itself"),
    ],
)
def test_mistakes_are_named(statement, error, message):
    with pytest.raises(error, match=message):
        exec(statement, {"c32": c32, "x": np.ones(2)})


GAIN = 1.0


def test_captured_values_that_change_are_seen(monkeypatch):
    class Settings:
        def __init__(self):
            self.shifts = {"all": 0.0}

        def shifted(self, x):
            return x + self.shifts["all"]

    server, host, offset, settings = c32.asarray([1.0]), np.ones(1), 0, Settings()
    traces = []

    @c32.prepare
    def f(x):
        traces.append(x.shape)
        return settings.shifted(x * server * host * GAIN + offset)

    def value():
        first, count = f(np.ones(1)).item(), len(traces)
        assert f(np.ones(1)).item() == first and len(traces) == count
        return first

    assert value() == 1
    server *= 2
    assert value() == 2
    host *= 3
    assert value() == 6
    monkeypatch.setitem(globals(), "GAIN", 5.0)
    assert value() == 30
    offset = 7
    assert value() == 37
    settings.shifts["all"] = 0.5
    assert value() == 37.5


@pytest.mark.parametrize("xp", [c32, np])
def test_updates_of_arguments_reach_the_caller(xp):
    @c32.prepare
    def descend(x, gradient):
        x -= gradient

    x = xp.asarray([4.0, 5.0])
    assert descend(x, 1.0) is None and x.tolist() == [3, 4]
    list(descend.map([x] * 6, gradient=0.5))
    assert x.tolist() == [0, 1]
    with pytest.raises(TypeError, match="shares elements"):
        descend(x, x[::-1])
    with pytest.raises(TypeError, match="writable array"):
        descend([1.0, 2.0], 1.0)


@pytest.mark.parametrize("xp", [c32, np])
def test_a_captured_array_cannot_be_updated(xp):
    count = xp.zeros(1)

    @c32.prepare
    def f(x):
        count.__iadd__(1)
        return x

    with pytest.raises(TypeError, match="array that it captures"):
        f(np.ones(1))


def test_a_float_that_python_reads_is_traced_again():
    clip = c32.prepare(lambda x, limit: c32.minimum(x, limit) if 2 * limit > 0 else x)
    assert [clip(np.array([5.0]), limit).item() for limit in (2.0, -1.0, 3.0)] == [2, 5, 3]
    halve = c32.prepare(lambda t: {"t": t / 2 if t > 1 else t})
    with pytest.raises(TypeError, match="carried"):
        halve.repeat(3, 2.0)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, gain: x * (2j * -gain / 3 + gain**2),
        lambda x, gain: x * c32.sqrt(gain),
        lambda x, gain: x * (gain * np.float64(2)),
    ],
)
def test_preparing_changes_no_dtype(function):
    x = c32.asarray(np.float32([1, 2]))
    np.testing.assert_allclose(c32.prepare(function)(x, 4.0), function(x, 4.0), 1e-6, strict=True)


def test_a_partial_is_traced_again_when_it_gains_a_keyword(daemon):
    def scaled(xp, x, gain=2):
        return xp.sqrt(x) * gain

    function = functools.partial(scaled, c32)
    prepared = c32.prepare(function)
    with c32.using(daemon.connection):
        x = c32.asarray([4.0])
        assert [prepared(x).item() for _ in range(2)] == [4, 4]
        function.keywords["gain"] = 3
        assert prepared(x).item() == 6
