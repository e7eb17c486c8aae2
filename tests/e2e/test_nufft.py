"""nufft1 and nufft2, against their sums in extended precision."""

import numpy as np
import pytest

import c32
from support import Spec, random_array, rel_error, widen
from support.nvrtc import compile_sources

# What rounding alone may cost, for data of that dtype.
FLOOR = {"complex32": 5e-4, "complex64": 1e-6, "complex128": 5e-15}


def phasors(shape, points):
    """For each axis, exp(1j * k * x) by point and mode. The phases are in long double."""
    return [
        np.exp(1j * np.outer(np.longdouble(x), np.arange(n) - n // 2)).astype(complex)
        for n, x in zip(shape, points)
    ]


def type1(values, points, shape):
    axes = "abc"[: len(shape)]
    factors = ",".join(f"j{axis}" for axis in axes)
    values = widen(values).astype(complex)
    return np.einsum(f"...j,{factors}->...{axes}", values, *phasors(shape, points), optimize=True)


def type2(modes, points):
    axes = "abc"[: len(points)]
    factors = ",".join(f"j{axis}" for axis in axes)
    conjugates = [p.conj() for p in phasors(modes.shape[-len(points) :], points)]
    modes = widen(modes).astype(complex)
    return np.einsum(f"...{axes},{factors}->...j", modes, *conjugates, optimize=True)


def both(daemon, values, modes, points, options=""):
    """The results of nufft1 and of nufft2."""
    named = dict(zip("xyz", points))
    rest, shape = ", ".join(named), modes.shape[-len(points) :]
    program = f"nufft1(c, {rest}, shape={shape}, {options}), nufft2(f, {rest}, {options})"
    return daemon.run(program, {"c": values, "f": modes, **named})


def check(daemon, rng, shape, points, batch=(), dtype="complex64", eps=1e-6):
    values = random_array(rng, (*batch, len(points[0])), dtype)
    modes = random_array(rng, (*batch, *shape), dtype)
    result = both(daemon, values, modes, points, f"eps={eps}")
    assert result.dtypes == [dtype] * 2 and result.warnings == []
    for got, want in zip(result.values, [type1(values, points, shape), type2(modes, points)]):
        assert got.shape == want.shape
        assert rel_error(got, want) <= max(3 * eps, FLOOR[dtype])


def uniform(rng, rank, count):
    return rng.uniform(-np.pi, np.pi, (rank, count))


@pytest.mark.parametrize(
    "shape, batch, dtype, eps",
    [
        ((1500,), (), "complex64", 1e-6),
        ((33,), (3,), "complex64", 1e-1),
        ((1,), (11,), "complex64", 1e-9),
        ((100,), (5,), "complex128", 1e-16),
        ((40, 71), (), "complex64", 1e-4),
        ((12, 9), (2, 4), "complex64", 1e-3),
        ((1, 2), (9,), "complex64", 1e-6),
        ((20, 20), (2,), "complex32", 1e-4),
        ((3, 37), (3,), "complex128", 1e-12),
        ((9, 10, 19), (), "complex64", 1e-6),
        ((2, 1, 3), (3,), "complex64", 1e-2),
        ((5, 12, 4), (2,), "complex128", 1e-8),
        ((4, 3, 9), (), "complex128", 1e-15),
    ],
)
def test_random_data(daemon, rng, shape, batch, dtype, eps):
    check(daemon, rng, shape, uniform(rng, len(shape), 300), batch, dtype, eps)


@pytest.mark.parametrize("count", [1, 2, 31, 129])
def test_few_points(daemon, rng, count):
    check(daemon, rng, (16, 16), uniform(rng, 2, count))


@pytest.mark.parametrize("rank", [1, pytest.param(2, marks=pytest.mark.full)])
def test_every_term_is_within_three_eps(daemon, rank):
    """The grid has 64 cells along each axis, and the points cross one of them."""
    points = [np.linspace(0, 2 * np.pi / 64, 41)] * rank
    identity = np.eye(41, dtype=complex)
    want = type1(identity, points, (32,) * rank)
    for eps in np.geomspace(0.1, 2e-15, 60):
        program = f"nufft1(c, {'x, ' * rank}shape=32, eps={eps})"
        assert abs(daemon.eval(program, c=identity, x=points[0]) - want).max() <= 3 * eps + 1e-14


@pytest.mark.parametrize("shape", [(64,), (24, 24), (8, 8, 8)])
def test_clusters(daemon, rng, shape):
    """One lies across the grid's edge."""
    points = uniform(rng, len(shape), 3000) * rng.choice([1, 1e-2, 1e-5], 3000)
    points[:, :500] += np.pi
    check(daemon, rng, shape, points, (2,))


@pytest.mark.parametrize("shape", [(16,), (16, 16), (4, 4, 4)])
def test_equal_values_at_one_place_lose_no_digits(daemon, shape):
    count, place = 40_000, [[0.3], [-1.1], [2.0]][: len(shape)]
    points = {name: np.full(count, x[0]) for name, x in zip("xyz", place)}
    program = f"nufft1(c, {', '.join(points)}, shape={shape})"
    got = daemon.eval(program, c=np.ones(count, "complex64"), **points)
    assert rel_error(got, type1(np.array([count]), place, shape)) <= 3e-6


@pytest.mark.parametrize("dtype, eps", [("complex64", 1e-6), ("complex128", 1e-14)])
def test_float32_points_on_a_large_grid(daemon, rng, dtype, eps):
    check(daemon, rng, (20_000,), uniform(rng, 1, 8).astype("f4"), (), dtype, eps)


def test_any_finite_point_is_folded(daemon, rng):
    edges = [0, -0.0, np.pi, -np.pi, 2 * np.pi, 1e-300, -1e-20, np.nextafter(np.pi, 0)]
    x = np.array([*edges, *(np.pi / 32 * np.arange(9)), 10, -1e3, 65536, 7e4, -1e15, 1e30, 1.7e308])
    values, modes = random_array(rng, len(x), "complex128"), random_array(rng, 32, "complex128")
    folded = [np.angle(np.exp(1j * np.longdouble(x)))]
    got = both(daemon, values, modes, [x], "eps=1e-13").values
    assert rel_error(got[0], type1(values, folded, (32,))) <= 3e-13
    assert rel_error(got[1], type2(modes, folded)) <= 3e-13


@pytest.mark.parametrize("shape", [(16,), (16, 16), (4, 4, 4)])
def test_points_that_are_not_finite_give_nan(daemon, rng, shape):
    points = uniform(rng, len(shape), 50)
    points[0, 3], points[-1, 7], points[0, 20] = np.nan, np.inf, -np.inf
    finite = np.isfinite(points).all(axis=0)
    values, modes = random_array(rng, 50, "complex64"), random_array(rng, shape, "complex64")
    spread, interpolated = both(daemon, values, modes, points).values
    assert np.isnan(spread).all() and np.isnan(interpolated[~finite]).all()
    assert rel_error(interpolated[finite], type2(modes, points[:, finite])) <= 3e-6


def test_a_nan_stays_in_its_own_transform(daemon, rng):
    points = uniform(rng, 2, 50)
    values, modes = (
        random_array(rng, (3, 50), "complex64"),
        random_array(rng, (3, 8, 8), "complex64"),
    )
    values[2, 5] = modes[2, 1, 1] = np.nan
    for got in both(daemon, values, modes, points).values:
        assert np.isfinite(got[:2]).all() and np.isnan(got[2]).all()


@pytest.mark.parametrize("shape", [(31,), (10, 13), (5, 6, 7)])
def test_they_are_adjoints_whatever_eps(daemon, rng, shape):
    values, modes = random_array(rng, 200, "complex128"), random_array(rng, shape, "complex128")
    got = both(daemon, values, modes, uniform(rng, len(shape), 200), "eps=1e-2").values
    size = np.linalg.norm(modes) * np.linalg.norm(got[0])
    assert abs(np.vdot(modes, got[0]) - np.vdot(got[1], values)) <= 1e-15 * size


def test_signs(daemon, rng):
    points = uniform(rng, 2, 40)
    values, modes = random_array(rng, 40, "complex64"), random_array(rng, (6, 7), "complex64")
    negative, positive = (both(daemon, values, modes, points, f"isign={s}").values for s in (-1, 0))
    assert rel_error(negative[0], type1(values, -points, (6, 7))) <= 3e-6
    assert rel_error(positive[1], type2(modes, -points)) <= 3e-6


def test_points_of_any_shape_broadcast(daemon, rng):
    x, y = 2 * np.pi * np.fft.fftfreq(6)[:, None], 2 * np.pi * np.fft.fftfreq(5)
    image = random_array(rng, (2, 6, 5), "complex64")
    program = "k = nufft2(f, x, y); k, nufft1(k, x, y, shape=f.shape[1:]) / 30"
    spectrum, back = daemon.run(program, {"f": image, "x": x, "y": y}).values
    assert rel_error(spectrum, np.fft.fft2(np.fft.ifftshift(image, (1, 2)))) <= 3e-6
    assert rel_error(back, image) <= 6e-6


@pytest.mark.parametrize(
    "dtype, result", [("float32", "complex64"), ("float64", "complex128"), ("int16", "complex128")]
)
def test_real_values_and_whole_points(daemon, dtype, result):
    values, x = np.arange(7).astype(dtype), np.arange(7) - 2
    got = daemon.run("nufft1(c, x, shape=9)", {"c": values, "x": x})
    assert got.dtype == result and rel_error(got.value, type1(values, [x], (9,))) <= 3e-6


@pytest.mark.parametrize("batch, count, shape", [(2, 0, (3, 4)), (0, 5, (3, 4)), (2, 5, (3, 0))])
def test_empty_sums_are_zero(daemon, batch, count, shape):
    values, modes = np.ones((batch, count), "complex64"), np.ones((batch, *shape), "complex64")
    got = both(daemon, values, modes, np.ones((2, count))).values
    np.testing.assert_array_equal(got[0], 0 * modes, strict=True)
    np.testing.assert_array_equal(got[1], 0 * values, strict=True)


@pytest.mark.parametrize(
    "program, message",
    [
        ("nufft1(c, x)", "shape"),
        ("nufft1(c, shape=4)", "1 to 3 arrays of coordinates"),
        ("nufft2(c, x, x, x, x)", "1 to 3 arrays of coordinates"),
        ("nufft1(x, c, shape=4)", "must be real, and come after the values"),
        ("nufft1(c, x, x, shape=(4,))", "one array of coordinates for each axis, not 2"),
        ("nufft1(c, x, shape=-4)", "shape"),
        ("nufft1(c, x[1:], shape=4)", r"\(10,\), must end with that of the points, \(9,\)"),
        ("nufft1(c, x, x[1:], shape=4)", "broadcast"),
        ("nufft2(c, x, x)", "need an axis for each of the 2 arrays"),
        ("nufft2(c, x, eps=0)", "eps must be a positive number"),
        ("nufft2(c, x, eps=nan)", "eps must be a positive number"),
        ("nufft2(c, x, modeord=1)", "no parameter 'modeord'"),
        ("nufft1(c, x, x, x, shape=1000)", r"at most 2\*\*31"),
    ],
)
def test_bad_arguments_are_refused(daemon, program, message):
    with pytest.raises(c32.Error, match=message):
        daemon.eval(f"c; x; {program}", c=np.ones(10, "complex64"), x=np.ones(10))


def test_results_repeat_exactly(daemon, rng):
    points = uniform(rng, 2, 5000) * rng.uniform(size=5000) ** 4
    values, modes = (
        random_array(rng, (2, 5000), "complex64"),
        random_array(rng, (2, 32, 32), "complex64"),
    )
    first, *others = (both(daemon, values, modes, points).values for _ in range(3))
    for again in others:
        assert [a.tobytes() for a in again] == [a.tobytes() for a in first]


NORMAL = "nufft1(nufft2(f, k[:, 0], k[:, 1]), k[:, 0], k[:, 1], shape=f.shape[1:])"


def test_both_types_share_one_sort_that_is_kept(daemon):
    inputs = {"f": Spec("complex64", (4, 64, 64)), "k": Spec("float32", (1000, 2))}
    once, _, every_run = daemon.explain(NORMAL, inputs).text.partition("At every")
    assert once.startswith("Once:") and once.count("sort_keys") == 1
    assert "sort_keys" not in every_run and "spread" in every_run


def test_a_python_loop_sorts_again_only_when_the_points_change(start_daemon, rng):
    daemon = start_daemon()

    def runs():
        return daemon.status()["devices"][0]["runs"]

    points, values = uniform(rng, 2, 100).T.copy(), random_array(rng, 100, "complex64")
    with daemon.connect() as connection, c32.using(connection):
        k, c, costs = c32.asarray(points), c32.asarray(values), []
        for step in range(12):
            if step == 6:
                k[:10] *= 0.5
                points[:10] *= 0.5
                k.compute()
            before = runs()
            got = np.asarray(c32.nufft1(c * (step + 1.0), k[:, 0], k[:, 1], shape=(8, 8)))
            costs.append(runs() - before)
            assert rel_error(got, (step + 1) * type1(values, points.T, (8, 8))) <= 3e-6
    assert costs[2:6] == costs[8:] == [1] * 4


@pytest.mark.parametrize("target", ["cpu", "cuda"])
@pytest.mark.parametrize(
    "batch, shape, count",
    [(8, (512, 512), 1 << 20), (1, (1 << 22,), 1 << 22), (2, (128, 128, 128), 1 << 22)],
)
def test_memory(daemon, target, batch, shape, count):
    points = {name: Spec("float32", (count,)) for name in "xyz"[: len(shape)]}
    cells = np.prod(shape) * (1 + 2 ** len(shape))
    limit = 2 * (8 * batch * (count + cells) + 4 * count * len(shape))
    for call, data in (f"nufft1(a, %s, shape={shape})", (count,)), ("nufft2(a, %s)", shape):
        inputs = {"a": Spec("complex64", (batch, *data)), **points}
        assert daemon.explain(call % ", ".join(points), inputs, target=target).peak_bytes <= limit


@pytest.mark.parametrize(
    "rank, dtype, eps",
    [
        (2, "complex64", 1e-5),
        pytest.param(3, "complex128", 1e-12, marks=pytest.mark.full),
        *(
            pytest.param(rank, dtype, eps, marks=pytest.mark.full)
            for rank in (1, 2, 3)
            for dtype in ("complex64", "complex128")
            for eps in (1e-2, 1e-16)
        ),
    ],
)
def test_kernels_compile_without_spills(daemon, rank, dtype, eps):
    points = ", ".join(f"k[{axis}]" for axis in range(rank))
    program = f"nufft1(nufft2(f, {points}, eps={eps}), {points}, shape=16, eps={eps})"
    inputs = {"f": Spec(dtype, (8, *[16] * rank)), "k": Spec("float32", (rank, 1000))}
    listing = daemon.explain(program, inputs, target="cuda", source=True).text
    ours = [part for part in listing.split("// launch") if "routines/gridding" in part]
    logs = compile_sources("// launch".join(["", *ours]), "sm_90")
    assert len(logs) == 4 and all(" 0 bytes spill stores" in log for log in logs)
