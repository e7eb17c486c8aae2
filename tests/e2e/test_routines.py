"""cumsum, sort and scatter_add, at the sizes where their algorithms change."""

import numpy as np
import pytest

from support import Spec, random_array, rel_error
from support.nvrtc import compile_sources

TOLERANCE = {"int64": 0, "float32": 1e-7, "float64": 1e-14, "complex64": 1e-7, "complex128": 1e-14}
ORDERED = ["int64", "float32", "float64"]


def values(rng, shape, dtype):
    if dtype == "int64":
        return rng.integers(-(2**63), 2**63, shape)
    return random_array(rng, shape, dtype)


def precise(x):
    return x if x.dtype.kind == "i" else x.astype(np.result_type(x, np.longdouble))


def assert_sums(got, want, dtype):
    assert got.dtype == dtype
    if dtype == "int64":
        assert np.array_equal(got, want)
    else:
        assert rel_error(got, want) < TOLERANCE[dtype]


@pytest.mark.parametrize("dtype", TOLERANCE)
def test_cumsum(daemon, rng, dtype):
    for shape in [(1, 1), (5000, 1), (4001, 3), (700, 16), (41, 257), (3, 4097), (2, 50_001)]:
        x = values(rng, shape, dtype)
        assert_sums(daemon.eval("cumsum(x, axis=1)", x=x), np.cumsum(precise(x), axis=1), dtype)


@pytest.mark.parametrize("shape", [(1, 1500, 3), (2, 70, 300), (5, 3, 7), (1, 40_000, 1)])
def test_running_totals_along_a_middle_axis(daemon, rng, shape):
    inputs = {
        "z": np.exp(0.01 * values(rng, shape, "complex128")),
        "i": values(rng, shape, "int64"),
    }
    program = "a = cumsum(z, 1); b = cumprod(z, 1); c = cumprod(i | 1, 1); d = cummax(i, 1)"
    got = daemon.run(program, inputs, list("abcd"))
    assert rel_error(got["a"], np.cumsum(precise(inputs["z"]), 1)) < 1e-14
    assert rel_error(got["b"], np.cumprod(precise(inputs["z"]), 1)) < 1e-13
    assert np.array_equal(got["c"], np.cumprod(inputs["i"] | 1, 1))
    assert np.array_equal(got["d"], np.maximum.accumulate(inputs["i"], 1))


def test_cumsum_along_columns_is_one_kernel_with_its_neighbours(daemon):
    inputs = {"x": Spec("complex64", (1 << 10, 1 << 20))}
    listing = daemon.explain("sqrt(cumsum(abs(x)**2, axis=0))[1:]", inputs, target="cuda").text
    assert listing.count("launch ") == 1, listing


def test_cumsum_of_a_long_row_keeps_its_small_terms(daemon):
    count = 5_000_000
    got = daemon.eval("cumsum(full(n, 0.1, dtype=float32))[::1000]", n=count)
    assert rel_error(got, np.arange(1, count, 1000) * float(np.float32(0.1))) < 1e-7


def test_cumsum_keeps_a_nan_in_its_row(daemon):
    x = np.ones((900, 7), np.float32)
    x[::3, 4] = np.nan
    x[1::3, 6] = np.inf
    np.testing.assert_array_equal(daemon.eval("cumsum(x, axis=1)", x=x), np.cumsum(x, axis=1))


@pytest.mark.parametrize("dtype", ORDERED)
@pytest.mark.parametrize(
    "shape",
    [(999, 2), (300, 17), (77, 18), (9, 129), (35, 1001), (3, 4352), (3, 4353), (2, 30_011)],
)
def test_sort(daemon, rng, shape, dtype):
    x = values(rng, shape, dtype)
    result = daemon.run("y = sort(x); z = x", {"x": x}, ["y", "z"])
    assert np.array_equal(result["y"], np.sort(x))
    assert np.array_equal(result["z"], x)


@pytest.mark.parametrize("dtype", ORDERED)
@pytest.mark.parametrize("length", [40, 300, 20_000])
def test_sort_of_repeated_and_extreme_values(daemon, rng, length, dtype):
    if dtype == "int64":
        choices = [-(2**63), -1, 0, 1, 2**63 - 1]
    else:
        info = np.finfo(dtype)
        choices = [np.nan, np.inf, info.max, info.smallest_subnormal, 0]
        choices += [-choice for choice in choices]
    x = rng.choice(np.array(choices, dtype), (3 if length > 300 else 19, length))
    x[1], x[2] = np.sort(x[1]), np.sort(x[2])[::-1]
    np.testing.assert_array_equal(daemon.eval("sort(x)", x=x), np.sort(x))


@pytest.mark.parametrize("dtype", TOLERANCE)
def test_scatter_add(daemon, rng, dtype):
    sizes = [(1, 1, 1), (5, 16, 1), (7, 17, 3), (3, 9000, 1), (50, 300, 70), (70_000, 70_000, 1)]
    for rows, count, width in sizes:
        x, v = values(rng, (rows, width), dtype), values(rng, (count, width), dtype)
        i = rng.integers(-rows, rows, count)
        want = precise(x).copy()
        np.add.at(want, i, precise(v))
        assert_sums(daemon.eval("scatter_add(x, i, v)", x=x, i=i, v=v), want, dtype)


def test_scatter_add_repeats_its_bits(daemon, rng):
    inputs = {"i": rng.zipf(1.5, 200_000) % 1000, "v": values(rng, (200_000,), "complex128")}
    first, *others = (daemon.eval("scatter_add(zeros(1000), i, v)", **inputs) for _ in range(3))
    assert first.any()
    assert all(np.array_equal(first, other) for other in others)


def test_routines_see_through_reshapes(daemon, rng):
    x = rng.integers(0, 1000, (6, 5, 4))
    assert np.array_equal(daemon.eval("sort(x)", x=x), np.sort(x))
    assert np.array_equal(daemon.eval("cumsum(x)", x=x), np.cumsum(x))
    assert np.array_equal(daemon.eval("cumsum(x, axis=1)", x=x), np.cumsum(x, axis=1))


def test_a_scatter_of_one_row_compiles(daemon):
    inputs = {"x": Spec("float32", (9,)), "i": Spec("int64", (1,))}
    listing = daemon.explain("scatter_add(x, i, 1)", inputs, target="cuda", source=True).text
    assert compile_sources(listing, "sm_75")


def test_gpu_kernels_compile_without_spills(daemon):
    program = "scatter_add(cumsum(z), i, sort(x))"
    dtypes = {"z": "complex128", "i": "int64", "x": "float32"}
    inputs = {name: Spec(dtype, (1 << 20,)) for name, dtype in dtypes.items()}
    source = daemon.explain(program, inputs, target="cuda", source=True).text
    logs = compile_sources(source, "sm_75")
    assert logs
    assert all(" 0 bytes spill stores" in log for log in logs), logs


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["complex64", "float64", "int64"])
def test_scatter_add_of_more_values_than_the_cache_holds(daemon, rng, dtype):
    """Pairs cancel, so a sum that is rounded to single precision on the way loses its digits."""
    half, cells = 2_500_001, 100_003
    i = np.tile((rng.random(half) ** 8 * cells).astype("int64"), 2)
    v = rng.integers(-(2**22), 2**22, half)
    v = np.r_[v, 1 - v].astype(dtype) * (1 - 2j if dtype == "complex64" else 1)
    x = np.arange(cells).astype(dtype)
    want = x + np.bincount(i[:half], minlength=cells) * (v[0] + v[half])
    assert np.array_equal(daemon.eval("scatter_add(x, i, v)", x=x, i=i, v=v), want)
