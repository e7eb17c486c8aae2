"""`uniform` stays in [low, high), however its dtype rounds."""

import numpy as np
import pytest

import c32

DTYPES = ["float16", "float32", "float64", "complex32", "bcomplex32", "complex64", "complex128"]


def parts(daemon, call):
    values = daemon.eval(f"astype({call}, complex128)")
    return np.concatenate([values.real, values.imag]) if "complex" in call else values.real


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("low", "high"), [(0, 1), (-1, 0), (-2, -1), (0.1, 0.3), (-6e4, 6e4)])
def test_the_range_is_filled_but_for_its_top(daemon, dtype, low, high):
    values = parts(daemon, f"uniform({low}, {high}, 50000, seed=0, dtype={dtype})")
    places = (values - low) / (high - low)
    assert low <= values.min() < values.max() < high
    assert (places.min(), places.mean(), places.max()) == pytest.approx((0, 0.5, 1), abs=0.015)


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_default_range(daemon, dtype):
    assert 0.99 < parts(daemon, f"uniform(size=50000, seed=0, dtype={dtype})").max() < 1


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_a_range_of_two_numbers(daemon, dtype):
    info = np.finfo(dtype)
    for low, step in (1, float(info.eps)), (0, float(info.smallest_subnormal)):
        call = f"uniform({low}, {low + 2 * step}, 1000, seed=0, dtype={info.dtype})"
        assert set(parts(daemon, call)) == {low, low + step}


@pytest.mark.parametrize(("dtype", "end"), [("float32", 3e38), ("float64", 1.7e308)])
def test_a_width_that_overflows(daemon, dtype, end):
    values = parts(daemon, f"uniform(-{end}, {end}, 10000, seed=0, dtype={dtype})") / end
    assert (values.min(), values.mean(), values.max()) == pytest.approx((-1, 0, 1), abs=0.02)


def test_ends_from_arrays(daemon):
    low = np.array([1e7, -1e7, 5, 5], np.float32)
    high = low + np.array([2, 2, 0, -1], np.float32)
    values = daemon.eval("uniform(low, high, (1000, 4), seed=0)", low=low, high=high)
    assert values.dtype == np.float32
    assert [set(column) for column in values.T[:3]] == [{1e7, 1e7 + 1}, {-1e7, 1 - 1e7}, {5}]
    assert 4 < values[:, 3].min() < values[:, 3].max() <= 5


@pytest.mark.parametrize("ends", ["0, 1e5", "1.0001, 1.0002"])
def test_a_range_that_the_dtype_lacks_is_refused(daemon, ends):
    with pytest.raises(c32.Error, match="too wide or too narrow for float16"):
        daemon.eval(f"uniform({ends}, 4, dtype=float16)")
