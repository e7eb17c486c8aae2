"""Statistics and products against NumPy, in dtype as well as in value."""

import re
import warnings

import numpy as np
import pytest

import c32
from support import Spec

# Programs for complex data too. n has NaNs, and a whole line of them.
ANY_KIND = """
sum(a, 1, where=m); sum(a, initial=3); prod(a[0], 0, where=m[0], initial=2); sum(a, where=False)
mean(a, (0, 2), where=m, keepdims=True); var(a, 2, where=m); std(a, 0, correction=1)
any(a, where=m); var(a, 1, mean=mean(a, 1, keepdims=True)); std(a, dtype='float64').real
all(a, 1, where=m); count_nonzero(a * m, 1); count_nonzero(a[:0]); average(a)
average(a, 1, returned=True); average(a, 2, w[:6], True, keepdims=True)
average(a, (2, 0), w[:24].reshape(6, 4)); nansum(n, 1); nanprod(n, 2); nanmean(n, 2)
nanmean(n, where=m); nanvar(n, 2); nanstd(n, 1, ddof=2); nanmean(n[:0], 0); nancumsum(n, 1)
nancumprod(n, 2); cumprod(a, 1); cumprod(v[0]); cumprod(a[:0], 0)
cumulative_sum(a, axis=1, include_initial=True); cumulative_prod(v[:9], include_initial=True)
cumulative_sum(v[:0], include_initial=True); median(a, (0, 2), keepdims=True); median(s)
median(s[1:]); allclose(a, a); allclose(n, n); allclose(n, n, equal_nan=True); array_equal(a, a[0])
array_equal(n, n); array_equal(n, n, True); trapezoid(a); trapezoid(a, dx=0.5, axis=0)
trapezoid(a, w[:5], axis=1); trapezoid(a, a[::-1]); trapezoid(v[:1]); cov(a[0]); cov(v)
cov(v, v[::-1], bias=True); cov(a[0], a[1], False, ddof=2); cov(a[0], fweights=[1, 2, 3, 1, 1, 2])
cov(a[0], aweights=w[:6]); corrcoef(a[0]); corrcoef(v, w); corrcoef(a[0], rowvar=False)
interp(w, sort(w[:9]), v[:9]); interp(9 * w, w[:9], v[:9], period=0.7); interp(w, [0.5], v[:1])
interp([0, 1, nan, 2, 3], [1, 2], v[:2], -1, 7); trace(a); trace(a, -1, 2, 1)
np.linalg.trace(a, offset=1); kron(a[0], a[1, :2]); kron(v[:3], a); kron(v[0], v); inner(a, a[0])
inner(v, v); inner(v[0], v); dot(a, a.mT); dot(v[:5], a); dot(a, v[:6]); tensordot(a, a[0])
tensordot(a, a, ([2, 0], [2, 0])); tensordot(v, v[:3], 0); tensordot(a, a, (1, 1))
tensordot(a[:0], a[:0], (0, 0)); vecdot(a, v[:6]); vecdot(a, a[::-1], axis=1); matvec(a, a[:, 0])
matvec(a[0], a[1]); vecmat(v[:5], a); cross(a[..., :3], v[:3]); cross(a[:3], a[1:], axis=0)
cross(a[0, :3], a[1, :, :3].mT[:, :1], 0, 0, 0)
np.linalg.cross(a[:, :3], a[:, 2:], axis=-2); np.linalg.vector_norm(a, axis=(0, 2), ord=1)
np.linalg.vector_norm(a, keepdims=True); np.linalg.matrix_norm(a)
np.linalg.matrix_norm(a, ord=inf, keepdims=True); einsum('ij,kj,kl,l', a[0], a[1], a[2], v[:6])
einsum('...i,i,...i->...', a, v[:6], a, optimize=True); einsum('i,j,k->kij', v[:2], v[:3], v[:4])
einsum('aij,ajk,aki', a, a.mT, a[:, :, :5], optimize='greedy')
einsum(a, [0, 1, 2], v[:6], [2], [1, 0]); einsum(a, [..., 30, 2]); sort(a, 1)
argsort(v, stable=True)
max(a, 1); min(a, 2, where=m, initial=9); nanmax(n, 0); nanargmin(n, 0); ptp(a)
"""

REAL = """
max(a, 1, initial=1); min(a, 2, where=m, initial=9); max(a[:0], 0, initial=2); ptp(a, (0, 1))
nanmin(n, 2); nanmax(n, 2); nanmax(n, 2, initial=1); nanargmin(n, 0); nanargmax(n); nanmedian(n, 2)
median(n, 2); median(a[:0], 0); nanmedian(n); cummax(n, 2); cummin(a, 0); percentile(a, 30)
percentile(a, [0, 25, 100], 1); quantile(n, [[0.1], [0.7]], (0, 2), keepdims=True); quantile(v, 1)
percentile(s, [1, 50, 99]); percentile(s, arange(101)); nanpercentile(n, 40, 2)
quantile(a, w[:0], 1); nanquantile(n, [0.2, 0.9], 1); nanquantile(n, 0.3, 2, method='higher')
top_k(s, 5)[0]; histogram(s); histogram(a, 7, (0, 3)); histogram(v, [0, 1, 1, 2.5], density=True)
histogram(v[:0], 3); histogram(v, 4, weights=w); histogram(v[:1], 2); histogram(v, 3, weights=v)
histogram2d(v, v[::-1], 3); histogram2d(v, w, (2, 4), [[0, 2], [0, 1]], True, w)
histogram2d(v, w, [[0, 1, 3], [0, 0.5, 0.7, 1]]); digitize(a, [0, 1, 2])
digitize(n, [2, 1, 0], True); digitize(v, [1]); searchsorted(sort(v), a); unwrap(3 * a)
unwrap(n, axis=0, period=2); unwrap(s, 1.5, period=2); unwrap(v[:1]); unwrap(v, period=3)
"""

METHODS = """inverted_cdf averaged_inverted_cdf closest_observation interpolated_inverted_cdf hazen
weibull linear median_unbiased normal_unbiased lower higher midpoint nearest""".split()


def split(programs):
    return [program.strip() for program in re.split("[;\n]", programs.strip())]


QUANTILES = [f"quantile(v[:36], arange(17) / 16, method='{method}')" for method in METHODS]
PROGRAMS = split(ANY_KIND) + split(REAL) + QUANTILES

NAMES = vars(np) | {
    "np": np,
    "cummax": np.maximum.accumulate,
    "cummin": np.minimum.accumulate,
    "top_k": lambda x, k: [np.sort(x)[::-1][:k]],
}


def sample_inputs(rng, dtype):
    def values(*shape):
        x = rng.normal(1, 2, shape)
        if np.dtype(dtype).kind == "c":
            x = x + 1j * rng.normal(size=shape)
        return (abs(x) if np.dtype(dtype).kind == "u" else x).astype(dtype)

    n = values(4, 5, 6)
    if n.dtype.kind in "fc":
        n[1, 2] = n[0, 0, 0] = n[3, 1, 4] = np.nan
    mask = rng.random(n.shape) < 0.7
    mask[..., :2] = True
    arrays = {"a": values(4, 5, 6), "v": values(37), "s": values(3000)}
    return arrays | {"n": n, "m": mask, "w": rng.random(37)}


def compare(daemon, program, inputs):
    inputs = {name: x for name, x in inputs.items() if re.search(rf"\b{name}\b(?!')", program)}
    with warnings.catch_warnings(action="ignore"):
        expected = eval(program, NAMES | inputs)
    several = isinstance(expected, tuple)
    for i, want in enumerate(expected if several else [expected]):
        want = np.asarray(want)
        got = daemon.run(f"{program}[{i}]" if several else program, inputs).value
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        if want.dtype.kind in "fc":
            # NumPy itself works in the precision of the data, even where its result is wider.
            floats = [x.dtype for x in (want, *inputs.values()) if x.dtype.kind in "fc"]
            tolerance = 32 * max(np.finfo(dtype).eps for dtype in floats)
            scale = np.max(abs(want), initial=1, where=np.isfinite(want))
            np.testing.assert_allclose(got, want, rtol=0, atol=tolerance * scale)
        else:
            np.testing.assert_array_equal(got, want)


def real_dtypes():
    slow = ("float64", "int64", "uint8")
    return ["float32", "int16", *(pytest.param(dtype, marks=pytest.mark.full) for dtype in slow)]


@pytest.mark.parametrize("dtype", real_dtypes())
@pytest.mark.parametrize("program", PROGRAMS)
def test_real_data(daemon, rng, program, dtype):
    if dtype == "uint8" and "unwrap" in program:
        dtype = "int8"  # NumPy cannot hold the negative half of a period in an unsigned dtype
    compare(daemon, program, sample_inputs(rng, dtype))


@pytest.mark.parametrize("program", split(ANY_KIND))
def test_complex_data(daemon, rng, program):
    compare(daemon, program, sample_inputs(rng, "complex64"))


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("max(v, where=v > 0)", "needs initial"),
        ("sum(v, where=v)", "booleans"),
        ("var(v, ddof=1, correction=1)", "not both"),
        ("nanargmax(n, 2)", "only NaN"),
        ("average(v, weights=0 * w)", "weights are zero"),
        ("average(a, weights=w)", "give an axis"),
        ("percentile(v, 101)", "from 0 to 100"),
        ("quantile(v, w + 1)", "from 0 to 1"),
        ("histogram(n)[0]", "must be finite"),
        ("histogram(v, [0, 2, 1])[0]", "below the one before"),
        ("digitize(v, [0, 2, 1])", "all rise or all fall"),
        ("interp(v, w, v[1:])", "one length"),
        ("tensordot(a, a)", "differ along"),
        ("cross(v, v)", "2 or 3 components"),
        ("partition(v, 37)", "kth"),
        ("top_k(v, 38)[0]", "only 37"),
    ],
)
def test_bad_arguments_are_named(daemon, rng, program, message):
    inputs = sample_inputs(rng, "float32")
    with pytest.raises(c32.Error, match=message):
        daemon.run(
            program, {name: x for name, x in inputs.items() if re.search(rf"\b{name}\b", program)}
        )


def test_einsum_avoids_large_intermediates(daemon):
    inputs = {name: Spec("float32", (4000, 4000)) for name in "ab"} | {
        "v": Spec("float32", (4000,))
    }
    plans = [daemon.explain(p, inputs) for p in ("einsum('ij,jk,k', a, b, v)", "a @ (b @ v)")]
    assert plans[0].peak_bytes <= plans[1].peak_bytes


def test_vectors_in_a_plane_have_a_cross_product(daemon):
    assert daemon.eval("cross([1, 2], [3, 4])") == -2
    assert daemon.eval("cross([1, 2], [3, 4, 5])").tolist() == [10, -5, -2]
