"""Shapes that take each path of the fused kernels: bundles, tiles, teams and shared results."""

import numpy as np
import pytest

from support import Spec, random_array, rel_error, stored, widen

COMPLEX = ["complex32", "complex64", "complex128"]
TOLERANCE = {"complex32": 5e-4, "complex64": 5e-7, "complex128": 1e-15}


def wide(x):
    return widen(x).astype(np.clongdouble)  # NumPy adds some axes up one by one


def check(daemon, program, dtype, **inputs):
    want = eval(program, vars(np) | {name: wide(x) for name, x in inputs.items()})
    got = daemon.eval(program, **inputs)
    assert rel_error(got, np.complex128(want)) < TOLERANCE[dtype], program


@pytest.mark.parametrize("dtype", COMPLEX)
def test_every_length_of_the_last_bundle(daemon, rng, dtype):
    for length in [*range(1, 11), 1023, 1024, 1025, 4099]:
        a, b = (random_array(rng, length, dtype) for _ in "ab")
        check(daemon, "a * b + a", dtype, a=a, b=b)
        check(daemon, "sum(conj(a) * a + b * conj(b))", dtype, a=a, b=b)


@pytest.mark.parametrize("dtype", COMPLEX)
@pytest.mark.parametrize(
    "program",
    [
        "a[1:] - a[:-1]",
        "a[:, 1:] - a[:, :-1]",
        "a[:, 4:-3] * a[:, :-7]",
        "a[::-1, ::-2] + a[:, ::2]",
        "a * a[:, :1] + a[:1]",
        "roll(a, 5, axis=1) - roll(a, -3, axis=0)",
        "a.T.reshape(40, 37) + 1",
        "(a.T.reshape(8, 185) * 2).T.reshape(37, 40) + a",
        "a.ravel()[3::7] * 2",
        "sum(a[:, :-1] * conj(a[:, :-1]), axis=0)",
        "sum(a[:, :-1] * conj(a[:, :-1]), axis=1)",
    ],
)
def test_unaligned_views(daemon, rng, dtype, program):
    check(daemon, program, dtype, a=random_array(rng, (37, 40), dtype))


@pytest.mark.parametrize("dtype", COMPLEX)
@pytest.mark.parametrize(
    "shape", [(128, 192), (129, 67), (68, 100), (3, 5000), (5000, 3), (5000, 12), (20, 3001)]
)
def test_transposes(daemon, rng, dtype, shape):
    a, b = random_array(rng, shape, dtype), random_array(rng, shape[::-1], dtype)
    check(daemon, "a + conj(b.T)", dtype, a=a, b=b)
    check(daemon, "b[1:].T * b[:-1].T / (a[:, 1:] + 9)", dtype, a=a, b=b)


@pytest.mark.parametrize("dtype", ["bool", "int32", "float16", "float64", "ci8", "complex32"])
@pytest.mark.parametrize("axes", [(0, 2, 1), (2, 1, 0), (1, 2, 0), (2, 0, 1), (1, 0, 2)])
def test_permutations_are_exact(daemon, rng, dtype, axes):
    x = random_array(rng, (40, 70, 48), dtype)
    assert np.array_equal(daemon.eval(f"transpose(x, {axes})", x=x), widen(x).transpose(axes))


@pytest.mark.parametrize("dtype", COMPLEX)
@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((300_001,), 0),
        ((3, 100_000), 1),
        ((100_000, 3), 0),
        ((100_000, 3), 1),
        ((2000, 130), 0),
        ((2000, 130), 1),
        ((8, 30_000), 0),
        ((5, 20_000, 2), 1),
        ((60, 70, 64), 1),
        ((60, 7, 640), (0, 2)),
    ],
)
def test_reductions(daemon, rng, dtype, shape, axis):
    a = random_array(rng, shape, dtype)
    check(daemon, f"mean(a + 0.25, axis={axis})", dtype, a=a)
    part = widen(a).real
    assert np.array_equal(daemon.eval(f"min(real(a), axis={axis})", a=a), part.min(axis))
    if isinstance(axis, int):
        assert np.array_equal(daemon.eval(f"argmax(real(a), axis={axis})", a=a), part.argmax(axis))


@pytest.mark.parametrize("dtype", COMPLEX)
@pytest.mark.parametrize("shape", [(3, 129, 203), (2, 5, 1000), (70, 64, 128)])
@pytest.mark.parametrize("axis", [None, 0, 1, 2, (1, 2), (0, 2)])
def test_reductions_across_the_grain(daemon, rng, dtype, shape, axis):
    a = random_array(rng, shape, dtype)
    b = random_array(rng, (shape[0], shape[2], shape[1]), dtype)
    check(daemon, f"mean(a * swapaxes(b, 1, 2) + 0.25, axis={axis})", dtype, a=a, b=b)
    if not isinstance(axis, tuple):
        program = f"argmax(maximum(real(a), real(swapaxes(b, 1, 2))), axis={axis})"
        want = np.maximum(widen(a).real, widen(b).real.swapaxes(1, 2)).argmax(axis)
        assert np.array_equal(daemon.eval(program, a=a, b=b), want)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("shape", [(100_001, 3), (131, 2003)])
@pytest.mark.parametrize("axis", [None, 0, 1])
@pytest.mark.parametrize("operand", ["a * a", "a * b.T"])
def test_reductions_that_do_not_start_from_zero(daemon, rng, dtype, shape, axis, operand):
    """A zero from an idle thread or block would decide each. Quarter turns multiply exactly."""
    a, b = (rng.choice(np.array([1, 1j, -1, -1j], dtype), size) for size in (shape, shape[::-1]))
    for form in "prod({}, {})", "min(real({}) + 2, {})", "max(real({}) - 2, {})":
        program = form.format(operand, f"axis={axis}")
        want = eval(program, vars(np) | {"a": a, "b": b})
        assert np.array_equal(daemon.eval(program, a=a, b=b), want), program


@pytest.mark.parametrize("batch, index", [(1000, "int"), (260_000, "c32_int")])
def test_indices_are_wide_enough_for_whole_patches(daemon, batch, index):
    """Padded to (128, 80), the larger has over 2^31 points."""
    inputs = dict.fromkeys("ab", Spec("complex64", (batch, 65, 65)))
    text = daemon.explain("sum(a * swapaxes(b, 1, 2))", inputs, target="cuda", source=True).text
    assert "Patch<" in text and f"using index = {index};" in text


def test_a_patch_stores_and_counts_each_value_once(daemon):
    a = stored(np.full((131, 203), 300), "complex32")
    program = "p = a * b.T; s = sum(abs(p) > 0); y = astype(p, complex32)"
    result = daemon.run(program, {"a": a, "b": a.T.copy()}, ["y", "s"])
    assert np.isinf(result["y"]).all() and result["s"] == a.size
    (warning,) = result.warnings
    assert f" {a.size} " in warning


def test_the_first_of_equal_peaks_wins_in_any_layout(daemon):
    x = np.zeros((700, 900), np.float32)
    x[[650, 13, 400], [2, 800, 5]] = 1
    assert daemon.eval("argmax(x)", x=x) == x.argmax()
    assert daemon.eval("argmax(x.T)", x=x) == x.T.argmax()
    assert daemon.eval("argmin(x - inf)", x=x) == 0
    x[[500, 699], [7, 0]] = np.nan
    assert daemon.eval("argmin(x.T)", x=x) == x.T.argmin()
    assert np.isnan(daemon.eval("max(x)", x=x))


def test_a_long_sum_does_not_drift(daemon):
    x = np.full(1 << 12, 0.1, np.float32)
    got = daemon.eval("sum(x[:, None] * x)", x=x)
    assert abs(got / (float(x[0] * x[0]) * x.size**2) - 1) < 3e-7


@pytest.mark.parametrize("program", ["x * 1000", "x.reshape(100, 51).T * 1000", "(x * 1000)[:-1]"])
def test_overflows_are_counted_once_each(daemon, program):
    x = np.ones(5100, np.complex64)
    x[[0, 1, 2, 77, 5098]] = [100, 100j, 100 + 100j, -100, 66]
    x[[5, 6]] = [np.inf, np.nan]
    (warning,) = daemon.run(f"astype({program}, complex32)", {"x": stored(x, "complex32")}).warnings
    assert "5 " in warning


def test_a_rare_argument_does_not_disturb_its_neighbours(daemon, rng):
    x = random_array(rng, 1001, "complex64")
    plain = daemon.eval("log(x) / x", x=x)
    x[::50] = 3e38 + 3e38j
    mixed = daemon.eval("log(x) / x", x=x)
    assert rel_error(mixed[::50], np.log(wide(x[::50])) / wide(x[::50])) < 1e-6
    assert np.array_equal(np.delete(mixed, np.s_[::50]), np.delete(plain, np.s_[::50]))
