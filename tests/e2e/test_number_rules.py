"""Generated values, the dtypes of results, rounding once, scaled complex32, and checks on data."""

import numpy as np
import pytest

import c32
from support import random_array, rel_error, stored, widen


@pytest.mark.parametrize(
    ("program", "dtype"),
    [
        ("h * 2.5 + 1j", "complex32"),
        ("h * hanning(4) * exp(1j * arange(4))", "complex32"),
        ("h * gain", "complex32"),
        ("h * abs(h)", "complex32"),
        ("h * astype(abs(x), float16)", "complex32"),
        ("where(abs(d) > 1, h, 0)", "complex32"),
        ("astype(d, complex32) * 2", "complex32"),
        ("h * ones(4, dtype=float32)", "complex64"),
        ("h / max(abs(x))", "complex64"),
        ("gain * 1j", "complex64"),
        ("h * astype(gain, float64)", "complex128"),
        ("abs(h)", "float32"),
        ("astype(abs(h), float16)", "float16"),
        ("astype(abs(h), float16) + 1", "float16"),
        ("astype(abs(h), int32)", "int32"),
        ("astype(abs(h), int32) / 2", "float64"),
        ("fft(arange(4))", "complex128"),
        ("sum(h, dtype=complex64)", "complex64"),
        ("normal(4, dtype=bcomplex32) * 2", "bcomplex32"),
        ("zeros_like(h)", "complex32"),
    ],
)
def test_result_dtype(daemon, rng, program, dtype):
    kinds = {"h": "complex32", "x": "complex64", "d": "complex128"}
    inputs = {name: random_array(rng, 4, kind) for name, kind in kinds.items()}
    assert daemon.run(f"h; x; d; gain; {program}", inputs | {"gain": np.float32(2)}).dtype == dtype


def test_a_weak_phase_has_double_precision(daemon):
    n = np.arange(20_000_000, 20_001_000)
    got = daemon.eval("x * exp(2j*pi*f*n)", x=np.ones(1000, np.complex64), f=0.1527, n=n)
    assert got.dtype == np.complex64
    assert rel_error(got, np.exp(2j * np.pi * 0.1527 * n)) < 1e-7


def test_nothing_inside_a_graph_is_16_bits_wide(daemon):
    x = stored(np.full(4096, 20 + 20j), "complex32")
    result = daemon.run("ifft(fft(x * 1e6)) / 1e6", {"x": x})
    assert (result.dtype, result.warnings) == ("complex32", [])
    np.testing.assert_array_equal(result.value, widen(x))


@pytest.mark.parametrize("program", ["astype(x, complex32)", "astype(x, complex32) * 1"])
def test_a_cast_rounds_once(daemon, program):
    just_over_a_tie = 1 + 2.0**-11 + 2.0**-40
    assert daemon.eval(program, x=np.array([just_over_a_tie + 0j])) == 1 + 2.0**-10


def test_casts_to_integers_saturate(daemon):
    x = np.array([np.nan, np.inf, -1e30, 3e9, -2.9])
    assert daemon.eval("astype(x, int32)", x=x).tolist() == [0, 2**31 - 1, -(2**31), 2**31 - 1, -2]
    assert daemon.eval("astype(x, int32) * 2", x=x)[3] == -2


@pytest.mark.parametrize("program", ["astype(x, complex32)", "abs(astype(x, complex32))"])
def test_overflow_is_reported(daemon, program):
    x = np.array([1, 7e4, 7e4j, np.inf], np.complex64)
    (warning,) = daemon.run(program, {"x": x}).warnings
    assert "2 " in warning and "scale" in warning


def test_one_wide_input_is_named(daemon):
    inputs = {"x": np.ones(4, np.complex64), "w": np.hanning(4)}
    (warning,) = daemon.run("fft(x * w)", inputs).warnings
    assert "'w'" in warning and "128 bits" in warning
    assert daemon.run("fft(x * astype(w, float32))", inputs).warnings == []


def test_nan_to_num_stays_within_the_stored_range(daemon):
    x = stored([complex(np.inf, np.nan), complex(1, -np.inf)], "complex32")
    assert daemon.eval("nan_to_num(x)", x=x).tolist() == [65504, 1 - 65504j]


def peak_stored(result):
    parts = np.abs(np.stack([result.raw[0]["r"], result.raw[0]["i"]]))
    return parts[np.isfinite(parts)].max()


@pytest.mark.parametrize("magnitude", [1e-30, 1e-7, 1, 3e4, 1e9, 1e30])
@pytest.mark.parametrize("program", ["s", "fft(s) * 1e3", "s @ conj(s.T / peak)"])
def test_scaled_results_fill_the_range(daemon, rng, magnitude, program):
    x = (random_array(rng, (16, 32), "complex128") * magnitude).astype(np.complex64)
    inputs = {"x": x, "peak": magnitude}
    result = daemon.run(f"peak; s = astype(x, complex32, scale='auto'); {program}", inputs)
    assert (result.dtype, result.warnings) == ("complex32", [])
    assert 2**14 <= peak_stored(result) < 2**15
    names = {"s": x.astype(complex), "fft": np.fft.fft, "conj": np.conj, "peak": magnitude}
    assert rel_error(result.value, eval(program, names)) < 5e-4


def test_a_product_honours_both_exponents(daemon, rng):
    a, b = (random_array(rng, (16, 16), "complex64") * np.float32(size) for size in (1e9, 1e-5))
    program = "astype(a, complex32, scale='auto') @ conj(astype(b, complex32, scale='auto')).T"
    assert rel_error(daemon.eval(program, a=a, b=b), a @ b.conj().T) < 5e-4


@pytest.mark.parametrize(
    ("values", "exponent"),
    [
        ([32759], 0),
        ([32760j], 1),
        ([np.inf, np.nan, -1], -14),
        ([0, 0], 0),
        ([], 0),
        ([2.0**-149], -163),
    ],
)
def test_the_exponent_at_the_edges(daemon, values, exponent):
    x = np.array(values, np.complex64)
    result = daemon.run("astype(x, complex32, scale='auto')", {"x": x})
    assert result.exponents == [exponent]
    np.testing.assert_allclose(result.value, x, rtol=2**-11)


@pytest.mark.parametrize(
    "program",
    ["x[i]", "take(x, i) * 0", "scatter_add(x, i, 1)", "unravel_index(i, x.shape)[0]"],
)
def test_indices_from_data_are_checked(daemon, program):
    x = np.ones(4, np.complex64)
    with pytest.raises(c32.Error, match="3 indices are out of range at node"):
        daemon.eval(program, x=x, i=np.array([0, 4, -4, -5, 2**62]))
    assert daemon.eval(program, x=x, i=np.array([0, 3, -4, -1])).shape == (4,)


def test_nonzero_tells_of_what_did_not_fit(daemon):
    result = daemon.run("nonzero(x, size=2)[0]", {"x": np.array([0, 1, 1, 0, 1.0])})
    assert result.value.tolist() == [1, 2]
    assert result.warnings[0].startswith("1 nonzero elements did not fit")


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
def test_normal_has_unit_variance(daemon, dtype):
    x = daemon.eval(f"normal(size=(100, 1000), seed=7, dtype={dtype})").ravel()
    assert x.dtype == dtype
    assert abs(x.mean()) < 0.015 and abs(x.var() - 1) < 0.02
    assert abs(np.mean(x[1:] * x[:-1].conj())) < 0.015
    if x.dtype.kind == "c":
        assert abs(np.mean(x * x)) < 0.02
    assert abs(np.mean(abs(x) ** 4) - (2 if x.dtype.kind == "c" else 3)) < 0.15


def test_uniform_fills_its_range(daemon):
    z = daemon.eval("uniform(-2, 6, 40000, seed=1, dtype=complex128)")
    for part in z.real, z.imag:
        assert part.min() >= -2 and part.max() < 6
        assert abs(np.histogram(part, 8, (-2, 6))[0] - 5000).max() < 300


def test_random_values_follow_their_seed(daemon):
    first = daemon.eval("normal(64, seed=s)", s=3)
    np.testing.assert_array_equal(daemon.eval("normal(64, seed=s)", s=np.int64(3)), first)
    np.testing.assert_allclose(daemon.eval("normal(1, 2, 64, seed=3)"), 1 + 2 * first)
    assert not np.any(daemon.eval("normal(64, seed=4)") == first)
    assert np.all(daemon.eval("normal(64) != normal(64)"))
