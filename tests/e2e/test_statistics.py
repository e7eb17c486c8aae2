"""Statistics and rounding overflow or underflow only if their result does."""

import numpy as np
import pytest
import scipy.signal
import scipy.special

from support import stored

FLOATS = [np.float32, np.float64, np.complex64, np.complex128]


def extremes(dtype):
    """Powers of two near both ends of the dtype's range, and near where squares leave it."""
    top, bottom = np.finfo(dtype).maxexp - 3, np.finfo(dtype).minexp + 8
    return [2.0**exponent for exponent in (top, top // 2 + 2, 0, bottom // 2 - 20, bottom)]


def sample(rng, dtype, shape):
    values = rng.uniform(1, 2, shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * rng.uniform(-1, 1, shape)
    return values.astype(dtype)


def assert_close(got, want, dtype, ulps=8):
    assert np.finfo(got.dtype).eps == np.finfo(dtype).eps
    np.testing.assert_allclose(got, want, rtol=ulps * np.finfo(dtype).eps)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    ("call", "length"),
    [
        ("mean(x, axis=0)", 300),
        ("mean(x)", 300),
        ("std(x, axis=0, ddof=1)", 300),
        ("std(x)", 300),
        ("norm(x, axis=0)", 5),
        ("norm(x)", 2),
        ("norm(x, 3, axis=0)", 5),
        ("norm(x, 400, axis=0)", 5),
        ("norm(x, -2, axis=0)", 5),
        ("norm(fft(x, axis=0) / 4, axis=0)", 2),
    ],
)
def test_a_result_scales_with_its_input(daemon, rng, dtype, call, length):
    x = sample(rng, dtype, (length, 3))
    names = {"mean": np.mean, "std": np.std, "norm": np.linalg.norm, "fft": np.fft.fft}
    want = eval(call, names | {"x": x.astype(np.result_type(dtype, np.longdouble))})
    for unit in extremes(dtype):
        assert_close(daemon.eval(call, x=x * unit), want * unit, dtype)


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_variance_whose_sum_overflows(daemon, rng, dtype):
    x, unit = sample(rng, dtype, 1000), 2.0 ** (np.finfo(dtype).maxexp // 2 - 1)
    assert_close(daemon.eval("var(x)", x=x * unit), np.var(x, dtype=complex).real * unit**2, dtype)
    assert daemon.eval("var(x)", x=np.full(1000, np.finfo(dtype).max / 3, dtype)) == 0


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@pytest.mark.parametrize("call", ["mean(abs(fft(x)), axis=0)", "mean(fft(x))", "mean(fft(x).real)"])
def test_a_mean_of_spectra_whose_sum_overflows(daemon, rng, dtype, call):
    x = np.zeros((300, 256), dtype)
    x[:, 0] = sample(rng, dtype, 300)  # so that each spectrum is flat
    want = eval(call, {"mean": np.mean, "fft": np.fft.fft, "x": x.astype(np.clongdouble)})
    for unit in extremes(dtype):
        assert_close(daemon.eval(call, x=x * unit), want * unit, dtype)


def test_the_mean_of_large_powers(daemon):
    x = stored(np.full(1000, 65504 + 65504j), "complex32")
    power = 2 * 65504.0**2
    assert_close(daemon.eval("mean(abs(x * x) ** 2)", x=x), power**2, np.float32)
    assert_close(daemon.eval("mean(abs(x * 1e14) ** 2)", x=x), power * 1e28, np.float32)


def test_norms_of_narrow_dtypes(daemon):
    for dtype in "complex64", "bcomplex32":
        x = stored(np.array([3, 4j]) * 2.0**70, dtype)
        assert daemon.eval("norm(x)", x=x) == 5 * 2.0**70
    assert daemon.eval("norm(x)", x=np.array([3, 4]) * 2**60) == 5 * 2.0**60


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("call", ["mean(x)", "norm(x)", "norm(x, 3)", "prod(x)"])
def test_infinities_and_nan_pass_through(daemon, dtype, call):
    assert daemon.eval(call, x=np.array([1, np.inf, 2], dtype)) == np.inf
    assert np.isnan(daemon.eval(call, x=np.array([1, np.nan, np.inf], dtype)))
    assert daemon.eval(call, x=np.zeros(3, dtype)) == 0


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_medians(daemon, dtype):
    info = np.finfo(dtype)
    for value in info.max, -info.max, info.smallest_subnormal:
        assert daemon.eval("median(x)", x=np.full(4, value)) == value


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("half", [3, 700, 140_000])
def test_products_in_any_order(daemon, dtype, half):
    large = 2.0 ** (np.finfo(dtype).maxexp - 2)
    x = np.array([large] * half + [3] + [1 / large] * half, dtype)
    assert daemon.eval("prod(x, axis=1)", x=np.stack([x, -x[::-1]])).tolist() == [3, -3]
    assert daemon.eval("prod(x)", x=x[half:]) == 0


def test_a_long_product_keeps_its_digits(daemon, rng):
    x = np.exp(rng.normal(size=(3, 1500, 2)) / 10).astype(np.float32)
    want = np.prod(x, axis=(0, 1), dtype=float)
    assert_close(daemon.eval("prod(x, axis=(0, 1))", x=x), want, np.float32, ulps=1)


@pytest.mark.parametrize(
    ("program", "want"),
    [
        ("linspace(-1.5e308, 1.5e308, 3)", [-1.5e308, 0, 1.5e308]),
        ("linspace(0, 1e-323, 6)", [0, 0, 5e-324, 5e-324, 1e-323, 1e-323]),
        ("linspace(5e-324, 1.5e308, 2)", [5e-324, 1.5e308]),
        ("linspace(-astype(2.0**127, float32), 2.0**127, 3)", [-(2.0**127), 0, 2.0**127]),
        ("linspace(-(2**62), 2**62, 3)", [-(2.0**62), 0, 2.0**62]),
        ("round(array([1.7e308, 1e22, 0.125]), 2)", [1.7e308, 1e22, 0.12]),
        ("round(array([1.5, 1e-310]), 400)", [1.5, 1e-310]),
        ("round(array([1.5, 1e300]), -400)", [0, 0]),
        ("round(astype(16777215, float32), 3)", 16777215),
        ("round(astype(1.5, float32), 50)", 1.5),
        ("round(astype(3e38, float32), -50)", 0),
        ("round(array([2**62 + 1, 25, 35, -25, -26]), -1)", [2**62 - 4, 20, 40, -20, -30]),
        ("round(array([2**62, -7]), -30)", [0, 0]),
        ("mean(array([2**62, 2**62, 2**62]))", 2.0**62),
        ("median(array([2**62, 2**62]))", 2.0**62),
        ("var(array([2**40, -(2**40)]))", 2.0**80),
        ("kaiser(3, astype(100, float32))[1]", 1),
    ],
)
def test_exact_values(daemon, program, want):
    assert daemon.eval(program).tolist() == want


@pytest.mark.parametrize("beta", [0, 8.6, 30, 800, -800, 1e6])
def test_kaiser_takes_any_beta(daemon, beta):
    inner = abs(beta) * np.sqrt(1 - np.linspace(-1, 1, 65) ** 2)
    want = scipy.special.i0e(inner) / scipy.special.i0e(beta) * np.exp(inner - abs(beta))
    np.testing.assert_allclose(daemon.eval(f"kaiser(65, {beta})"), want, rtol=1e-12, atol=1e-300)


@pytest.mark.parametrize(
    ("level", "fs", "scaling"),
    [(1e19, 1e6, "density"), (1e-24, 1e-15, "density"), (3e18, 1, "spectrum")],
)
def test_welch_keeps_its_range(daemon, rng, level, fs, scaling):
    x = (level * rng.normal(size=2048)).astype(np.float32)
    want = scipy.signal.welch(x.astype(float), fs, scaling=scaling)[1]
    got = daemon.eval(f"welch(x, {fs}, scaling='{scaling}')[1]", x=x)
    np.testing.assert_allclose(got, want, rtol=1e-4)
