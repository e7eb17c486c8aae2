"""Sorting, selecting and scanning, at the lengths where the back ends change their algorithms."""

import numpy as np
import pytest

from support import Spec
from support.nvrtc import compile_sources

SHAPES = [(3, 1), (700, 7), (9, 65), (5, 1500), (3, 2900), (2, 4353), (2, 40_000), (1, 150_001)]
DTYPES = ["float32", "float64", "int64"]


def awkward(rng, shape, dtype):
    """Many ties, both zeros, infinities, and NaNs of both signs."""
    if np.dtype(dtype).kind == "c":
        x = np.empty(shape, dtype)
        x.real, x.imag = (rng.choice([-1, 0, 1, 2, np.inf, np.nan], shape) for _ in range(2))
        return x
    if np.dtype(dtype).kind != "f":
        bits = rng.integers(-(2**63), 2**63, shape)
        return np.where(rng.random(shape) < 0.3, bits % 3, bits).astype(dtype)
    special = rng.choice([0.0, -0.0, 1, -1, np.inf, -np.inf, np.nan, -np.nan], shape)
    return np.where(rng.random(shape) < 0.3, special, rng.normal(size=shape)).astype(dtype)


def descending_order(x):
    return x.shape[-1] - 1 - np.argsort(x[..., ::-1], stable=True)[..., ::-1]


def same(daemon, program, want, **inputs):
    np.testing.assert_array_equal(daemon.run(program, inputs).value, want, strict=True)


def check_sorts(daemon, x):
    same(daemon, "argsort(x)", np.argsort(x, stable=True), x=x)
    same(daemon, "argsort(x, descending=True)", descending_order(x), x=x)
    same(daemon, "sort(x)", np.sort(x), x=x)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", SHAPES)
def test_sorts_are_stable(daemon, rng, shape, dtype):
    check_sorts(daemon, awkward(rng, shape, dtype))


@pytest.mark.full
@pytest.mark.parametrize("dtype", DTYPES)
def test_sorts_rows_of_many_tiles(daemon, rng, dtype):
    check_sorts(daemon, awkward(rng, (2, 2_300_001), dtype))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "complex64", "complex128"])
def test_sorts_and_searches_other_dtypes(daemon, rng, dtype):
    x = awkward(rng, (4, 300), dtype)
    check_sorts(daemon, x)
    same(daemon, "argsort(x, axis=0)", np.argsort(x, 0, stable=True), x=x)
    for side in ("left", "right"):
        want = np.searchsorted(np.sort(x[0]), x, side)
        same(daemon, f"searchsorted(x[0], x, '{side}', sorter=argsort(x[0]))", want, x=x)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("shape", "k"), [((3, 9), 9), ((3, 9), 0), ((50, 333), 1), ((3, 5000), 7), ((100_003,), 100)]
)
def test_top_k_is_the_start_of_a_descending_sort(daemon, rng, shape, k, dtype):
    for x in awkward(rng, shape, dtype), (100 * rng.normal(size=shape)).round().astype(dtype):
        order = descending_order(x)[..., :k]
        same(daemon, f"top_k(x, {k})[1]", order, x=x)
        same(daemon, f"top_k(x.T, {k}, 0)[0].T", np.take_along_axis(x, order, -1), x=x)


@pytest.mark.parametrize(
    ("shape", "kth", "dtype"),
    [
        *(((2, 40_000), "-3", dtype) for dtype in [*DTYPES, "bool", "int8", "uint64"]),
        ((1, 150_001), "(75_000, 0, -1, 75_000)", "float32"),
        ((40, 4097), "(4000, 9)", "float64"),
        ((2, 5000), "(1, 2, 3, 4, 2500)", "float32"),
        ((2, 5000), "7", "complex64"),
    ],
)
def test_a_partition_splits_where_a_sort_would(daemon, rng, shape, kth, dtype):
    x = awkward(rng, shape, dtype)
    program = f"partition(x.T, {kth}, 0).T, argpartition(x, {kth})"
    values, indices = daemon.run(program, {"x": x}).values
    assert (np.sort(indices) == np.arange(shape[1])).all()
    cuts = sorted({k % shape[1] + after for k in np.ravel(eval(kth)) for after in (0, 1)})
    for got in values, np.take_along_axis(x, indices, 1):
        parts = [np.sort(part) for part in np.split(got, cuts, 1)]
        np.testing.assert_array_equal(np.hstack(parts), np.sort(x), strict=True)


def test_a_partitions_gradient_follows_its_values(daemon, rng):
    x = rng.standard_normal((2, 5000))
    got = daemon.eval("grad(sum(partition(x, 99)[:, :100] ** 2), x)", x=x)
    np.testing.assert_array_equal(got, np.where(x <= np.sort(x)[:, 99:100], 2 * x, 0))


@pytest.mark.parametrize("op", ["partition", "argpartition"])
def test_a_long_partition_does_not_sort(daemon, op):
    text = daemon.explain(f"{op}(x, 5)", {"x": Spec("float32", (10**6,))}).text
    assert "select" in text and "sort" not in text


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [*SHAPES[2:], (600, 1100)])
def test_selection_gives_what_a_sort_would(daemon, rng, shape, dtype):
    x = awkward(rng, shape, dtype)
    shares = np.array([0, 0.2, 0.21, 0.5, 0.9, 1])
    want = np.nanquantile(x, shares, 1, method="lower")
    same(daemon, "nanquantile(x, q, 1, method='lower')", want, x=x, q=shares)
    x[1:] = (100 * rng.normal(size=x[1:].shape)).astype(dtype)
    with np.errstate(all="ignore"):
        same(daemon, "median(x, 1)", np.median(x, 1), x=x)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", SHAPES)
def test_running_extremes(daemon, rng, shape, dtype):
    x = (np.cumsum(rng.normal(size=shape), 1) * 100).astype(dtype)
    x[0, shape[1] // 2] = np.nan if x.dtype.kind == "f" else 0
    same(daemon, "cummax(x, 1)", np.maximum.accumulate(x, 1), x=x)
    same(daemon, "cummin(x, 1)", np.minimum.accumulate(x, 1), x=x)


@pytest.mark.parametrize("dtype", [*DTYPES, "complex64", "complex128"])
@pytest.mark.parametrize("shape", SHAPES[1::2])
def test_running_products(daemon, rng, shape, dtype):
    factors = {"i": [3, -5], "f": [1, -1], "c": [1j, -1]}[np.dtype(dtype).kind]
    x = rng.choice(factors, shape).astype(dtype)
    x[:, 1::2] *= 1 if dtype == "int64" else 4
    x[:, 2::2] *= 1 if dtype == "int64" else 0.25
    same(daemon, "cumprod(x, 1)", np.cumprod(x, 1), x=x)


def test_a_running_product_survives_stretches_that_overflow(daemon):
    x = np.full(50_000, 2.0**600)
    x[0], x[3] = 2.0**-1000, 0
    same(daemon, "cumprod(x)", np.cumprod(x), x=x)


@pytest.mark.parametrize("dtype", ["float32", pytest.param("float64", marks=pytest.mark.full)])
@pytest.mark.parametrize(
    ("program", "shape"),
    [
        ("argsort(x)", (50, 100)),
        ("argsort(x) + sort(x)", (1 << 22,)),
        ("argpartition(x, (5, 9)) + partition(x, 5)", (1 << 22,)),
        ("median(x) + median(x.reshape(2048, -1), 1)", (1 << 22,)),
        ("cumprod(x) + cummax(x)", (1 << 22,)),
        ("np.random.poisson(x) + np.random.integers(9, size=99)", (99,)),
    ],
)
def test_kernels_compile_without_spills(daemon, program, shape, dtype):
    listing = daemon.explain(program, {"x": Spec(dtype, shape)}, target="cuda", source=True).text
    logs = compile_sources(listing, "sm_75")
    assert logs
    assert all(" 0 bytes spill stores" in log for log in logs), logs
