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


@pytest.mark.parametrize("dtype", ["bool", "complex64", "complex128"])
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


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("program", "shape"),
    [("argsort(x)", (50, 100)), ("argsort(x) + sort(x)", (1 << 22,))],
)
def test_kernels_compile_without_spills(daemon, program, shape, dtype):
    listing = daemon.explain(program, {"x": Spec(dtype, shape)}, target="cuda", source=True).text
    logs = compile_sources(listing, "sm_75")
    assert logs
    assert all(" 0 bytes spill stores" in log for log in logs), logs
