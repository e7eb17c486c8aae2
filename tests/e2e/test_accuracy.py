"""The bounds of docs/reference/numbers.md, over seeded arguments and over all of complex32."""

import numpy as np
import pytest

from accuracy.exhaustive import ALL_HALVES, ONE_ARGUMENT, worst_half_error
from accuracy.sweep import (
    DTYPES,
    FUNCTIONS,
    POWER,
    Function,
    errors_of,
    norm_errors,
    operands_for,
    part_errors,
    worst_error,
)


def by_name(functions):
    return pytest.mark.parametrize("function", functions, ids=lambda function: function.name)


@by_name(FUNCTIONS)
@pytest.mark.parametrize("points", [1000, pytest.param(30000, marks=pytest.mark.full)])
def test_sweep_against_mpc(daemon, rng, function, points):
    for dtype in filter(function.takes, DTYPES):
        error, call = worst_error(daemon, function, rng, dtype, points)
        assert error <= function.bound, call


@pytest.mark.parametrize(
    "n",
    [-4, -1, 2, 4, 5]
    + [pytest.param(n, marks=pytest.mark.full) for n in (-3, -2, 3, 6, 7, 8, 9, 16, 100)],
)
def test_powers_that_the_program_spells_out(daemon, rng, n):
    for dtype in DTYPES:
        x, y = operands_for(POWER, rng, dtype, 1000)
        x = np.concatenate([x, np.exp(x[abs(x) < 1] / 100)])  # the bound is tightest near 1
        errors = errors_of(POWER, daemon.eval(f"x ** {n}", x=x), [x, np.full(x.shape, n, y.dtype)])
        assert errors.max() <= POWER.bound, x[errors.argmax()]


def edge_values(rng, dtype, count):
    """Every order of magnitude, runs of ordinary values, and the special ones."""
    info = np.finfo(dtype)
    exponents = rng.integers(info.minexp - info.nmant, info.maxexp - 2, count)
    exponents[count // 4 :] = rng.integers(-20, 20, count - count // 4)
    values = np.ldexp(rng.standard_normal(count).clip(-3, 3), exponents).astype(dtype)
    values[::97] = rng.choice([0.0, -0.0, np.inf, -np.inf, np.nan, 1, 3], len(values[::97]))
    return values


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@np.errstate(all="ignore")
def test_quotients_and_roots_are_correctly_rounded(daemon, rng, dtype):
    x, y = (edge_values(rng, dtype, 1 << 20) for _ in range(2))
    pairs = [("x / y", x / y), ("sqrt(x + 0 * y)", np.sqrt(x + 0 * y))]
    for program, want in [*pairs, ("imag(complex(y, x) / y)", x / y)]:
        got = daemon.eval(program, x=x, y=y)
        np.testing.assert_array_equal(got, want, strict=True)
        assert np.array_equal(np.signbit(got[want == 0]), np.signbit(want[want == 0]))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("sign", [1, -1])
@np.errstate(all="ignore")
def test_the_phasor_of_an_angle(daemon, rng, dtype, sign):
    special = [0.0, -0.0, np.inf, -np.inf, np.nan, 2.5]
    x = np.concatenate([edge_values(rng, dtype, 4000), np.repeat(special, 6)], dtype=dtype)
    y = np.concatenate([edge_values(rng, dtype, 4000), np.tile(special, 6)], dtype=dtype)
    program = f"exp({sign}j * angle(complex(x, y)))"
    want = np.exp(sign * 1j * np.arctan2(y.astype(np.longdouble), x))
    got = daemon.eval(program, x=x, y=y)
    np.testing.assert_allclose(got, want, rtol=0, atol=2 * np.finfo(dtype).eps)
    assert "angle" not in daemon.explain(program, {"x": x, "y": y}).text


@pytest.mark.parametrize("dtype", ["int16", "float32", "complex64"])
def test_the_power_zero_is_one(daemon, dtype):
    x = np.array([0, -3, 7] if dtype == "int16" else [0, -3, np.inf, np.nan], dtype)
    np.testing.assert_array_equal(daemon.eval("x ** 0", x=x), np.ones_like(x), strict=True)


@by_name(ONE_ARGUMENT)
def test_some_complex32_inputs(daemon, rng, function):
    special = np.array([0, 1, 2**-24, 65504, np.inf, np.nan], np.float16)
    halves = np.concatenate([special, -special, rng.choice(ALL_HALVES, 200)])
    assert worst_half_error(daemon, function, halves) <= 1


@by_name(ONE_ARGUMENT)
@pytest.mark.gpu
@pytest.mark.full
def test_all_complex32_inputs(daemon, function):
    assert worst_half_error(daemon, function, ALL_HALVES) <= 1


@pytest.mark.parametrize(
    "name, reference, value, error",
    [
        ("negative", "square", 0.5, np.inf),
        ("real", "abs2", 1.5, 3 * 256),
        ("abs2", "real", 2**-20, 16),
        ("conj", "positive", 0, np.inf),
        ("sign", "isinf", np.inf, np.inf),
    ],
)
def test_the_complex32_check_sees_errors(daemon, name, reference, value, error):
    found = worst_half_error(daemon, Function(name), np.float16([value]), reference)
    assert found == pytest.approx(error)


def test_errors_are_counted_in_ulp():
    got = np.float32([1 + 2**-22, 2**-149, np.inf, 0.0, np.nan, 1, np.nan])
    want = np.array([1, 2**-147, 2.0**128 - 2.0**105, -0.0, 1, np.nan, np.nan], np.longdouble)
    assert part_errors(got, want).tolist() == [2, 3, 2, np.inf, np.inf, np.inf, 0]
    got = np.complex64([4 + 2**-20 * 1j, np.nan])
    assert norm_errors(got, np.full(2, 4, np.clongdouble)).tolist() == [2, np.inf]
