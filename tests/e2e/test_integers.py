"""Integers that are known before the run are Python's. Those in arrays are NumPy's."""

import numpy as np
import pytest

import c32


@pytest.mark.parametrize(
    "program",
    [
        "1.5 * 10**20",
        "100000000000000000000 * 1.5",
        "0x10000000000000001 % 7",
        "-9223372036854775808",
        "2**64 - (2**64 - 5)",
        "(1 << 70) >> 68",
        "(2**62 + 2**62) / 3",
        "4_000_000_000 * 4_000_000_000 * 1e-9",
        "10**30 // 10**15",
        "-(10**30) // 7 % 1000",
        "(10**20 + 1) / 10**20",
        "10**20 + 1 > 10**20",
        "abs(-(2**63)) * 1.0",
        "1 / 10**25",
        "10**-20",
        "1j * 3**50",
        "7**40 + 0.0",
        "int(1e20) // 10**10",
        "1.5 * 10**40",
        "2.0 * (10**300 + 1)",
        "10**400 / 10**398",
        "-(2**127) * 1.0",
        "(1 << 200) * 0.5",
        "10**50 > 10**49",
        "10**50 * 0",
    ],
)
def test_as_in_python(daemon, program):
    want, got = eval(program), daemon.eval(program).item()
    assert (type(got), got) == (type(want), want)


@pytest.mark.parametrize(
    ("program", "want"),
    [
        ("ones(2, dtype=float32) * 10**20", [np.float32(1e20)] * 2),
        ("arange(2) / 10**20", [0, 1e-20]),
        ("arange(2) < 2**63", [True, True]),
        ("sqrt(10**20)", 1e10),
        ("array([10**20, 0.5])", [1e20, 0.5]),
        ("full(1, 10**20, dtype=float64)", [1e20]),
        ("linspace(0, 10**20, 3)", [0, 5e19, 1e20]),
        ("fftfreq(2, 10**20)", [0, -5e-21]),
        ("10.0 ** -arange(2)", [1, 0.1]),
        ("arange(1, 3) ** -1", [1, 0.5]),
        ("arange(4) ** arange(4)", [1, 1, 4, 27]),
    ],
)
def test_with_arrays(daemon, program, want):
    np.testing.assert_allclose(daemon.eval(program), want, rtol=1e-15)


def test_a_seed_may_use_all_64_bits(daemon):
    assert daemon.eval("all(normal(4, seed=2**64 - 1) == normal(4, seed=-1))")


def test_a_parameter_does_not_wrap(daemon):
    assert daemon.eval("n * n * 1.0", n=10**10) == 1e20


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("10**20", "does not fit int64"),
        ("arange(3) * 10**20", "does not fit int64"),
        ("zeros(2**64 + 3)", "does not fit int64"),
        ("10**40 % 7", "every digit"),
        ("10**40 + 1 - 10**40", "every digit"),
        ("1.5 * 10**400", "too large for a float"),
        ("9**9**9", "too large"),
        ("normal(4, seed=2**64)", "seed must fit 64 bits"),
        ("1 << -1", "must not be negative"),
        ("10 ** -arange(3)", "exponents of integers are negative"),
        ("arange(3) ** full(3, -2)", "exponents of integers are negative"),
    ],
)
def test_refusals(daemon, program, message):
    with pytest.raises(c32.Error, match=message):
        daemon.eval(program)


def test_from_python(daemon):
    with daemon.connect() as connection, c32.using(connection):
        x = c32.full(2, 1.5)
        for large in 10**20, -(10**20), 2**63, 10**40, -(10**300):
            assert np.asarray(x * large).tolist() == [1.5 * large] * 2
        with pytest.raises(c32.Error, match="exponents of integers are negative"):
            np.asarray(10 ** -c32.arange(3))
