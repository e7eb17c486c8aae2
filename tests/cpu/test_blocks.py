"""The interpreter's shortcuts, on arrays of many blocks: regions, folds, and values left in memory.

Inputs are small whole numbers, so sums and products are exact in any order, and ties are common.
"""

import numpy as np
import pytest

import c32

SHAPES = [(3, 9001), (130, 257), (67, 128), (1201, 35), (9, 64), (5000, 3)]
REAL = ["int16", "int64", "float32", "float64"]
COMPLEX = ["complex64", "complex128"]

MAPS = [
    "x + y",
    "x * y[0]",
    "x * y[:, :1]",
    "(y[:, :1] * y[:, :1] + 1) - x",
    "where(x == y, x, y[0])",
    "x[1:, 1:] - y[:-1, :-1]",
    "x[::-1, ::2] + y[:, ::-2]",
    "x.T + y.T",
    "broadcast_to(y[:, :1], x.shape)",
    "pad(x, 3)",
    "pad(x, ((0, 2), (70, 1)), mode='edge')",
    "pad(x, 2, mode='reflect') * pad(y, 2, mode='wrap')",
    "pad(x[::-1, ::-1], 2, mode='symmetric')",
    "roll(x, 1001)",
    "roll(x, (1, -2), (0, 1)) + roll(y, -1, 0)[::-1]",
    "roll(x, 1, 0) + roll(x, -1, 0) + roll(x, 1, 1) + roll(x, -1, 1) - 4 * x",
    "concatenate([x, 2 * y, x[:, :1]], axis=1)",
    "concatenate([" + ", ".join(f"x + {k}" for k in range(40)) + "])",
    "stack([x, y, x], axis=2)",
    "tile(x[0], 3)",
    "x[:, 1:].ravel()",
    "tril(x)",
    "x[arange(40) * 7 % 3]",
    "where(arange(x.shape[1]) == 2, x, y)",
    "where(arange(x.shape[1])[::-1] > 1, x, y)",
]
SUMS = [
    "sum(x, AXIS)",
    "sum(x * y, AXIS)",
    "sum(conj(x) * y[0], AXIS)",
    "sum(y[:, :1] * conj(x), AXIS)",
    "sum(x[:, ::2] * y[::-1, ::2], AXIS)",
    "sum(x[1:, 1:] + 1, AXIS)",
    "sum(pad(x, 2) * pad(y, 2), AXIS)",
    "sum(x != y, AXIS)",
    "sum(stack([x, y]) * x, AXIS)",
    "sum(x, AXIS) + sum(x * x, AXIS)",
    "any(x == 3 * y, AXIS)",
    "all(x != 3 + y, AXIS)",
]
EXTREMES = [
    "min(x, AXIS)",
    "max(x + y, AXIS)",
    "argmax(x, AXIS)",
    "argmin(x * y, AXIS)",
    "argmax(x[:, ::-1], AXIS)",
    "argmin(x.T, AXIS)",
    "argmax(x > y, AXIS)",
]


def whole_numbers(rng, shape, dtype):
    parts = rng.integers(-3, 4, (2, *shape))
    return (parts[0] + 1j * parts[1] if dtype in COMPLEX else parts[0]).astype(dtype)


def operands(rng, dtypes):
    for shape in SHAPES:
        for dtype in dtypes:
            yield {name: whole_numbers(rng, shape, dtype) for name in "xy"}


def assert_as_numpy(cpu, program, inputs):
    wanted = eval(program, vars(np) | inputs)
    case = f"{program} of {inputs['x'].dtype}{inputs['x'].shape}"
    np.testing.assert_array_equal(cpu.eval(program, **inputs), wanted, case)


@pytest.mark.parametrize("program", MAPS, ids=lambda program: program[:50])
def test_maps(cpu, rng, program):
    for inputs in operands(rng, REAL + COMPLEX):
        assert_as_numpy(cpu, program, inputs)


@pytest.mark.parametrize("program", ["x * x[0]", "pad(x, 3)"])
def test_an_output_that_bypasses_the_caches(cpu, rng, program):
    assert_as_numpy(cpu, program, {"x": whole_numbers(rng, (1450, 1451), "complex128")})


@pytest.mark.parametrize("axis", ["None", "0", "-1"])
@pytest.mark.parametrize("program", SUMS)
def test_sums(cpu, rng, program, axis):
    for inputs in operands(rng, REAL + COMPLEX):
        assert_as_numpy(cpu, program.replace("AXIS", axis), inputs)


@pytest.mark.parametrize("axis", ["None", "0", "-1"])
@pytest.mark.parametrize("program", EXTREMES)
def test_extremes(cpu, rng, program, axis):
    for inputs in operands(rng, REAL):
        x = inputs["x"]
        for rare in [None, 9, -9] + [np.nan] * (x.dtype.kind == "f"):
            if rare is not None:
                x.flat[[*rng.integers(x.size, size=3), -1]] = rare
            assert_as_numpy(cpu, program.replace("AXIS", axis), inputs)


@pytest.mark.parametrize("length", [33, 300, 8193, 12289, 16385])
def test_rows_that_are_folded_where_they_are(cpu, rng, length):
    """The last piece of a long row may be a single value."""
    for dtype in "float32", "complex128":
        inputs = {name: whole_numbers(rng, (3, 100_000 // length, length), dtype) for name in "xy"}
        for program in (
            "x @ y[0, 0]",
            "sum(conj(x[:, ::2]) * y[:, ::-2], -1)",
            "sum(x[:, 1:], (0, 2))",
        ):
            assert_as_numpy(cpu, program, inputs)
    assert_as_numpy(cpu, "argmax(x[:, 1:], -1)", {"x": inputs["x"].real.copy()})


def test_equal_rows_and_columns_give_equal_sums(cpu, rng):
    v = rng.standard_normal(600, np.float32).view(np.complex64)
    for program, x in ("x @ v", np.tile(v, (75, 1))), ("v @ x", np.tile(v[:, None], 75)):
        assert len(set(cpu.eval(program, x=x, v=v))) == 1


def test_powers_of_float32_are_rounded_from_double(cpu, rng):
    special = [0, -0.0, 1, -1, 2, -2.5, 0.5, 4097, 1e-42, 3e38, np.inf, -np.inf, np.nan]
    x = np.float32([*special, *np.exp(rng.uniform(-9, 9, 300)), *np.arange(40) ** 2])[:, None]
    y = np.float32([*special, 1.5, -3, 101, *rng.uniform(-12, 12, 300)])
    with np.errstate(all="ignore"):
        wanted = (x.astype(float) ** y).astype(np.float32)
    got = cpu.eval("x ** y", x=x, y=y)
    assert (np.isnan(got) == np.isnan(wanted)).all()
    np.testing.assert_array_max_ulp(got[~np.isnan(got)], wanted[~np.isnan(got)], 1)
    assert (cpu.eval("x ** y", x=x[-40:, 0], y=np.float32([1.5])) == np.arange(40) ** 3).all()


@pytest.mark.parametrize("axis", [None, 0, 1])
@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_a_mean_is_added_up_in_double(cpu, rng, dtype, axis):
    for inputs in operands(rng, [dtype]):
        x = inputs["x"] + 2**23
        wanted = x.astype(complex).mean(axis).astype(np.complex64)
        np.testing.assert_array_equal(cpu.eval(f"mean(x, {axis})", x=x), wanted)


@pytest.mark.parametrize("program", ["sum(x)", "x @ x", "sum(x.reshape(-1, 256), 0)[0] * 256"])
def test_sums_are_pairwise(cpu, program):
    x = np.full(3 << 19, 0.1, np.float32)
    wanted = eval(program, vars(np) | {"x": x.astype(float)})
    assert abs(cpu.eval(program, x=x) / wanted - 1) < 3e-7


@pytest.mark.parametrize("dtype", ["float32", "complex64", "complex128"])
@pytest.mark.parametrize("shape", [(8192,), (70, 203)])
def test_an_output_overwrites_its_input(cpu, rng, shape, dtype):
    def step(xp, x, y):
        old = x * 2
        x += y[0]
        x /= 4  # with huge values, by its slow path
        return x, old, xp.sum(x == y)

    x, y = (whole_numbers(rng, shape, dtype) for _ in range(2))
    x.flat[::97] = 2.0**120
    with c32.using(cpu.connection):
        ours = c32.asarray(x), c32.asarray(y)
        for _ in range(3):
            for got, wanted in zip(step(c32, *ours), step(np, x, y)):
                np.testing.assert_array_equal(np.asarray(got), wanted)


@pytest.mark.parametrize("length", [1, 40, 5000])
def test_argsort_of_keys_that_differ_only_in_their_last_bits(cpu, rng, length):
    coarse = rng.choice([-1e300, -0.0, 0.0, 1.0, np.nan], (3, length))
    floats = coarse * (1 + rng.integers(9, size=coarse.shape) * 2.0**-52)
    integers = rng.choice([-(2**63), 0, 2**63 - 9], (3, length)) + rng.integers(9, size=length)
    for x in floats, integers:
        assert_as_numpy(cpu, "argsort(x, stable=True)", {"x": x})


@pytest.mark.parametrize("n", [200, 256, 1001])
def test_transforms_with_padding_and_crops(cpu, rng, n):
    x = rng.standard_normal((37, 130))
    for program in f"rfft(x, {n})", f"irfft(x + 1j, {n})", f"fftshift(fft(x, {n}))[:, 3:-70]":
        wanted = eval(program, vars(np.fft) | {"x": x})
        np.testing.assert_allclose(cpu.eval(program, x=x), wanted, atol=1e-12)
