"""Zeros, infinities, NaN and the ends of the range, for the functions that cmath's cases omit."""

import numpy as np
import pytest

from accuracy.arguments import complex_arguments, joined
from accuracy.sweep import part_errors
from accuracy.truth import truth

inf, nan = np.inf, np.nan
REAL = pytest.mark.parametrize("dtype", [np.float32, np.float64])
COMPLEX = pytest.mark.parametrize("dtype", [np.complex64, np.complex128])


def edges(dtype):
    limits = np.finfo(dtype)
    sizes = [
        0,
        limits.smallest_subnormal,
        limits.tiny,
        0.1,
        0.5,
        1,
        2,
        2.5,
        3,
        1e9,
        limits.max,
        inf,
    ]
    return np.array([*sizes, *(-np.array(sizes)), nan], limits.dtype)


def assert_same(got, want, *operands, ulps=4):
    """Signs of zero count."""
    errors = np.maximum(*(part_errors(part(got), part(want)) for part in (np.real, np.imag)))
    assert [(*(x[i] for x in operands), got[i], want[i]) for i in np.where(errors > ulps)[0]] == []


@REAL
@pytest.mark.parametrize(
    "name",
    """exp expm1 log log2 log10 log1p sqrt reciprocal sign abs angle sin cos tan sinh cosh tanh
    arcsin arccos arctan arcsinh arccosh arctanh floor ceil round""".split(),
)
@np.errstate(all="ignore")
def test_real_functions_of_one(daemon, name, dtype):
    x = edges(dtype)
    assert_same(daemon.eval(f"{name}(x)", x=x), getattr(np, name)(x.astype(np.longdouble)), x)


@REAL
@pytest.mark.parametrize("name", "arctan2 hypot power remainder floor_divide".split())
@np.errstate(all="ignore")
def test_real_functions_of_two(daemon, name, dtype):
    x, y = (grid.ravel() for grid in np.meshgrid(edges(dtype), edges(dtype)))
    want = getattr(np, name)(x.astype(np.longdouble), y)
    assert_same(daemon.eval(f"{name}(x, y)", x=x, y=y), want, x, y)


@REAL
def test_division_to_whole_numbers_is_exact(daemon, rng, dtype):
    y = rng.normal(size=20000).astype(dtype)
    x = y * np.rint(rng.normal(0, np.exp2(rng.uniform(0, 19, y.size)))).astype(dtype)
    result = daemon.run("q = x // y; r = x % y", {"x": x, "y": y}, ["q", "r"])
    assert_same(result["q"], x // y, x, y, ulps=0)
    assert_same(result["r"], x % y, x, y, ulps=0)


@pytest.mark.parametrize(
    "program, z, want",
    [
        ("1 / z", (0.0, 0.0), (inf, nan)),
        ("1 / z", (2.0, 0.0), (0.5, -0.0)),
        ("1 / z", (-inf, 3), (-0.0, -0.0)),
        ("reciprocal(z)", (nan, -inf), (0.0, 0.0)),
        ("z / z", (3e38, 3e38), (1, 0.0)),
        ("z / z", (0.0, 0.0), (nan, nan)),
        ("z / z", (inf, 1), (nan, nan)),
        ("z / (1 + 1j)", (inf, nan), (inf, -inf)),
        ("(1 + 2j) / z", (0.0, 0.0), (inf, inf)),
        ("(1 + 2j) / z", (inf, nan), (0.0, 0.0)),
        ("z / 2", (inf, 3), (inf, 1.5)),
        ("z * 2", (inf, 3), (inf, 6)),
        ("z + 1", (1, -0.0), (2, -0.0)),
        ("1 - z", (1, 0.0), (0.0, -0.0)),
        ("rsqrt(z)", (0.0, 0.0), (inf, nan)),
        ("rsqrt(z)", (-4, 0.0), (0.0, -0.5)),
        ("rsqrt(z)", (-4, -0.0), (0.0, 0.5)),
        ("rsqrt(z)", (-inf, 1), (0.0, -0.0)),
        ("sign(z)", (-inf, 3), (-1, 0.0)),
        ("sign(z)", (inf, inf), (nan, nan)),
        ("sign(z)", (nan, 1), (nan, nan)),
        ("proj(z)", (nan, -inf), (inf, -0.0)),
        ("proj(z)", (nan, 2), (nan, 2)),
        ("expm1(z)", (-0.0, -0.0), (-0.0, -0.0)),
        ("expm1(z)", (-inf, inf), (-1, 0.0)),
        ("expm1(z)", (inf, 0.0), (inf, 0.0)),
        ("log1p(z)", (-1, 0.0), (-inf, 0.0)),
        ("log1p(z)", (-2, -0.0), (0.0, -np.pi)),
        ("log1p(z)", (nan, inf), (inf, nan)),
        ("arccos(z)", (nan, inf), (nan, -inf)),
        ("log2(z)", (8, -0.0), (3, -0.0)),
        ("log2(z)", (0.0, 0.0), (-inf, 0.0)),
        ("power(z, z)", (0.0, 0.0), (1, 0.0)),
        ("power(z, 0)", (nan, inf), (1, 0.0)),
        ("power(z, 2.5)", (0.0, 0.0), (0.0, 0.0)),
        ("power(z, 2 + 1j)", (0.0, 0.0), (0.0, 0.0)),
        ("power(z, -1 + 1j)", (0.0, 0.0), (nan, nan)),
    ],
)
@COMPLEX
def test_complex_cases(daemon, program, z, want, dtype):
    z, want = (joined(*np.array([pair], float).T).astype(dtype) for pair in (z, want))
    assert_same(daemon.eval(program, z=z), want, z, ulps=0)


@pytest.mark.parametrize(
    "name, bound, operands",
    [
        ("cosh", 4, [8.922691 + 1.8425826j]),
        ("sinh", 4, [8.983188 - 3.6661413j]),
        ("tanh", 8, [-0.064932734 + 1.3161371j]),
        ("log2", 4, [-0.5432192 + 0.8395909j]),
        ("rsqrt", 4, [-9.595503e15 + 5.3819274e-14j]),
        ("divide", 4, [0.06525541 + 2.7979918j, -0.28206688 - 2.8688457j]),
    ],
)
def test_points_where_roundings_line_up(daemon, name, bound, operands):
    inputs = dict(zip("xy", np.complex64(operands)[:, None]))
    got = daemon.eval(f"{name}({', '.join(inputs)})", **inputs)
    assert_same(got, truth(name, *inputs.values()), ulps=bound)


@COMPLEX
def test_a_number_over_itself_is_one(daemon, rng, dtype):
    assert (daemon.eval("z / z", z=complex_arguments(rng, dtype, 20000)) == 1).all()


@COMPLEX
def test_whole_powers_are_exact(daemon, dtype):
    n = np.arange(11, dtype=np.finfo(dtype).dtype)
    for base in 1 + 1j, 2 - 3j, -3, 5:
        want = [base**k for k in range(11)]
        assert daemon.eval("z ** n", z=dtype(base), n=n).tolist() == want
    assert daemon.eval("x ** n", x=n.dtype.type(5), n=n).tolist() == want


@REAL
def test_logarithms_of_powers_of_the_base_are_exact(daemon, dtype):
    limits = np.finfo(dtype)
    n = np.arange(limits.minexp - limits.nmant, limits.maxexp)
    assert (daemon.eval("log2(x)", x=np.ldexp(dtype(1), n)) == n).all()
    n = np.arange(11 if dtype == np.float32 else 23)
    assert (daemon.eval("log10(x)", x=np.array([10 ** int(k) for k in n], dtype)) == n).all()
