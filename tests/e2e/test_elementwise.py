"""Element-wise ops and bit casts against NumPy, on the special values of every kind of dtype."""

import itertools

import numpy as np
import pytest

import c32
from accuracy.sweep import part_errors

INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
FLOATS = ["float16", "float32", "float64"]
DTYPES = ["bool", *INTEGERS, *FLOATS, "complex64", "complex128"]

EXACT = """
    fabs rint trunc signbit isreal iscomplex isposinf isneginf modf frexp copysign heaviside fmod
    divmod nextafter gcd lcm fmin fmax less less_equal greater greater_equal minimum maximum
""".split()
ROUNDED = "deg2rad rad2deg exp2 cbrt logaddexp logaddexp2 float_power".split()


def special_values(dtype):
    kind = np.dtype(dtype).kind
    if kind == "b":
        return np.array([False, True])
    if kind in "iu":
        limits = np.iinfo(dtype)
        small = np.array([0, 1, -1, 6, -9, 12, 100]).astype(dtype)
        return np.append(small, np.array([limits.min, limits.max], dtype))
    if kind == "c":
        parts = [0, 1.5, -2.5, np.nan]
        return np.array([complex(a, b) for a in parts for b in parts], dtype)
    limits = np.finfo(dtype)
    sizes = np.array([0, limits.smallest_subnormal, 0.3, 1, 2.5, 27, limits.max, np.inf], dtype)
    return np.concatenate([sizes, -sizes, np.array([np.nan], dtype)])


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", EXACT + ROUNDED)
def test_special_values_match_numpy(daemon, name):
    for dtype in ["bool", "int8", "int64", "uint64", *FLOATS, "complex64"]:
        x, function = special_values(dtype), getattr(np, name)
        if name in ROUNDED and dtype == "complex64":
            x = x[np.isfinite(x) & (x != 0)]
        operands = (x[:, None], x) if getattr(function, "nin", 1) == 2 else (x,)
        with c32.using(daemon.connection):
            arrays = map(c32.asarray, operands)
            try:
                wanted = as_tuple(function(*operands))
            except TypeError:
                with pytest.raises(TypeError):
                    getattr(c32, name)(*arrays)
                continue
            results = [np.asarray(y) for y in as_tuple(getattr(c32, name)(*arrays))]
        for got, want in zip(results, wanted, strict=True):
            assert got.dtype == want.dtype, dtype
            if name in EXACT:
                np.testing.assert_array_equal(got, want, dtype)
            else:
                limits = np.finfo(want.dtype)
                # The manual's bound for a complex power grows with |y log x|.
                growth = np.abs(np.log(x[:, None]) * x).max() if dtype == "complex64" else 0
                np.testing.assert_allclose(
                    got,
                    want,
                    8 * (1 + growth) * limits.eps,
                    limits.smallest_subnormal,
                    err_msg=dtype,
                )


def i0(x):
    k = np.arange(1, 1000)
    return 1 + np.cumprod(x[:, None] ** 2 / (4 * k * k), axis=1).sum(axis=1)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("truth", [np.exp2, np.cbrt, np.deg2rad, np.rad2deg, i0])
def test_errors_are_within_4_ulp(daemon, rng, truth, dtype):
    name, reach = truth.__name__, 1.06 * np.finfo(dtype).maxexp
    x = np.concatenate([rng.uniform(-size, size, 500) for size in (1, 30, reach)]).astype(dtype)
    want = truth(x.astype(np.longdouble))
    errors = part_errors(daemon.eval(f"{name}(x)", x=x), want)
    assert errors.max() <= 4, x[errors.argmax()]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("truth", [np.logaddexp, np.logaddexp2])
def test_logaddexp_is_within_4_ulp_of_its_operands(daemon, rng, truth, dtype):
    x, y = (rng.normal(size=(2, 3000)) * 10 ** rng.uniform(-3, 3, 3000)).astype(dtype)
    error = daemon.eval(f"{truth.__name__}(x, y)", x=x, y=y) - truth(np.longdouble(x), y)
    assert np.all(abs(error) <= 4 * np.spacing(np.maximum(abs(x), abs(y)).clip(1)))


def test_ldexp_keeps_the_dtype_of_x(daemon):
    x, n = special_values("float32")[:, None], np.array([-200, -3, 0, 5, 200])
    with np.errstate(all="ignore"):
        want = np.ldexp(x, n)
    np.testing.assert_array_equal(daemon.eval("ldexp(x, n)", x=x, n=n), want, strict=True)


def test_whole_powers_and_roots_are_exact(daemon):
    n = np.arange(-1080, 1030)
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(daemon.eval("exp2(n)", n=n), np.ldexp(1.0, n))
        np.testing.assert_array_equal(daemon.eval("ldexp(1.0, n)", n=n), np.ldexp(1.0, n))
    np.testing.assert_array_equal(daemon.eval("cbrt(n ** 3)", n=n), n)


VIEWS = [
    pytest.param(*pair, marks=() if "uint8" in pair or "complex64" in pair else pytest.mark.full)
    for pair in itertools.product(DTYPES, DTYPES[1:])
]


@pytest.mark.parametrize(("source", "target"), VIEWS)
def test_a_view_has_the_same_bytes(daemon, source, target):
    values = special_values(source)
    x = np.resize(values[~np.isnan(values)], (2, 16))
    got = daemon.eval(f"x.view({target})", x=x)
    np.testing.assert_array_equal(got, x.view(target), strict=True)


def test_every_float16_has_its_bits(daemon):
    bits = np.arange(2**16).astype(np.uint16)
    halves = bits.view(np.float16)
    np.testing.assert_array_equal(daemon.eval("x.view(float16)", x=bits), halves, strict=True)
    numbers = ~np.isnan(halves)
    np.testing.assert_array_equal(daemon.eval("x.view(uint16)", x=halves)[numbers], bits[numbers])


def test_views_of_the_16_bit_complex_dtypes(daemon):
    z = np.array([1 + 2j, -0.5 + 3j], np.complex64)
    halves = daemon.eval("astype(z, complex32).view(float16)", z=z)
    np.testing.assert_array_equal(halves, np.float16([1, 2, -0.5, 3]), strict=True)
    assert daemon.eval("astype(h.view(complex32), complex64)", h=halves).tolist() == z.tolist()
    words = daemon.eval("astype(z, bcomplex32).view(uint16)", z=z)
    assert words.tolist() == (z.view(np.uint32) >> 16).tolist()
    assert daemon.eval("astype(w.view(bcomplex32), complex64)", w=words).tolist() == z.tolist()
    with pytest.raises(c32.Error, match="needs an exponent"):
        daemon.eval("astype(z * 1e9, complex32, 'auto').view(float16)", z=z)
