"""Scalar parameters are given to a plan at each run, unless they decide its shapes or structure."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import c32

X = (np.arange(64) / 8 - 2 + 1j * np.cos(np.arange(64))).astype(np.complex64)


def total(daemon, counter):
    return sum(int(device[counter]) for device in daemon.status()["devices"])


@pytest.mark.parametrize(
    ("program", "step"),
    [
        ("g * x", 0.37),
        ("g * x", 0.37 + 0.1j),
        ("x * (3 * g - 1) + g // 7", 1),
        ("x * 10 ** (g / 20)", 0.5),
        ("x * exp(2j * pi * g * arange(64))", 0.003),
        ("abs(x) ** (g + 0.001)", 0.03),
        ("x * linspace(0, g, 64) + int(g)", 0.37),
    ],
)
def test_100_gains_make_one_plan(daemon, program, step):
    names = {name: getattr(np, name) for name in ("exp", "pi", "arange", "linspace")}
    plans = total(daemon, "plan_misses")
    for k in range(1, 101):
        got = daemon.eval(program, x=X, g=k * step)
        assert_allclose(got, eval(program, names | {"x": X, "g": k * step}), rtol=1e-5, atol=1e-5)
        if k == 1:
            kernels = total(daemon, "kernels_compiled")
    assert total(daemon, "plan_misses") - plans == 1
    assert total(daemon, "kernels_compiled") == kernels


def test_a_scalar_that_decides_a_shape_has_a_plan_for_each_value(daemon):
    plans = total(daemon, "plan_misses")
    for gain in 0.5, 1.5, 2.5:
        for n, start in (4, 0), (8, 0), (8, 3), (4, 3):
            got = daemon.eval("g * x[k : k + 2 * n]", x=X, g=gain, n=n, k=start)
            assert_array_equal(got, gain * X[start : start + 2 * n])
    assert total(daemon, "plan_misses") - plans == 2


REALS = [1.7, 0.0, -0.0, 2.0, 0.5, -1.0, 8.0, 9.0, 1e-300, 1e308, 1e19, -3.3, 7e4]
INTEGERS = [3, 2**62, 0, -1, 2, 70, -5, 2**31, -(2**63) + 1, 5]


def outcome(daemon, program, **inputs):
    try:
        result = daemon.run(program, {"x": X} | inputs if "x" in program else inputs)
    except c32.Error as error:
        return str(error).splitlines()[0].split("): ")[-1]
    value = result.value
    return result.dtype, value.shape, value.tobytes(), len(result.warnings)


@pytest.mark.parametrize(
    ("program", "values"),
    [
        ("x ** g", REALS + INTEGERS),
        ("(-2.5) ** g + 3 ** g * 1.0", REALS + INTEGERS[2:7]),
        ("arange(4) ** g", INTEGERS),
        ("x * exp((g + 1j) * arange(64))", REALS),
        ("x * exp(1j * g)", [*REALS, 2 + 1j]),
        ("linspace(-g, g, 5)", REALS),
        ("g * g + g", [*INTEGERS, True]),
        ("(g * g * 4 + 1) % 1000 + (g > 2) + g / 3", INTEGERS),
        ("(1 << g) * 1.0", INTEGERS),
        ("int(g) % 7", REALS),
        ("take(x, g)", INTEGERS),
        ("zeros(prod([g, 2]))", [3, 0, 4]),
        ("astype(g, 'float16')", REALS),
        ("astype(x, 'complex32') * g", REALS),
        ("full(3, g, 'complex32')", REALS),
        ("uniform(0, g, 4, seed=1, dtype='float32')", REALS),
    ],
)
def test_a_parameter_gives_the_bits_and_errors_of_a_literal(daemon, program, values):
    for value in values:
        want = outcome(daemon, f"g = {value!r}; {program}")
        assert outcome(daemon, program, g=value) == want, value


def test_hoisted_values_follow_the_scalars_that_they_read(daemon):
    program = "x * fft(cos(g * arange(64))) * h"
    assert "Once:" in str(daemon.explain(program, {"x": X, "g": 0.1, "h": 1.0}))
    runs = total(daemon, "runs")
    for g, h in (0.1, 1.0), (0.2, 1.0), (0.2, 3.0), (0.1, 3.0):
        want = X * np.fft.fft(np.cos(g * np.arange(64))) * h
        assert_allclose(daemon.eval(program, x=X, g=g, h=h), want, rtol=1e-4)
    assert total(daemon, "runs") - runs == 4 + 3


def test_loops_see_new_scalars(daemon):
    program = "x = x * cos(g) + sum(sin(g * arange(8))); s = s + g"
    for g, s in (0.1, 0.0), (0.2, 5.0), (0.1, math.pi):
        result = daemon.run(program, {"x": X, "g": g, "s": s}, ["x", "s"], repeat=20)
        want = X
        for _ in range(20):
            want = want * math.cos(g) + np.sin(g * np.arange(8)).sum()
        assert_allclose(result["x"], want, rtol=1e-5)
        assert_allclose(result["s"], s + 20 * g, rtol=1e-14)


def test_complex32_is_redone_with_the_same_gain(daemon):
    for gain in 2.0, 2.0**30, 2.0**40, 4.0, 2.0**-40:
        got = daemon.eval("astype(x, 'complex32') * g", x=X, g=gain)
        assert_allclose(got, X * gain, rtol=2e-3)


@pytest.mark.parametrize(
    ("program", "value"),
    [
        ("x * 10 ** (g / 20)", 3.0),
        ("fft(x * exp(2j * pi * g * arange(64)))", 0.01),
        ("x * exp(1j * g) + g", 0.2 + 1j),
        ("where(g > 2, x, arange(64) * (g + 1))", 5),
    ],
)
def test_a_parameter_gives_the_cuda_source_of_a_literal(daemon, program, value):
    def source(text, **scalars):
        explained = daemon.explain(text, {"x": X} | scalars, target="cuda", source=True).text
        return explained[explained.index("#include") :]

    assert source(program, g=value) == source(f"g = {value!r}; {program}")
