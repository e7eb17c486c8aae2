"""Large concatenations, which the planner cuts into pieces."""

import numpy as np
import pytest

from support import Spec, random_array, rel_error, widen

SHAPE = 16, 128, 256  # large enough to be split
BOUNDS = {"complex32": 5e-4, "complex64": 2e-6, "complex128": 1e-14}


def each(text, count):
    return "[" + ", ".join(text.format(i=i) for i in range(count)) + "]"


# A program of a and b, and how many kernels a GPU takes for it.
CASES = {
    "unequal": ("concatenate([a, 2 * b[:5], a[3:]])", 3),
    "odd rows": ("concatenate([a[..., :37], b, -a[..., 1:]], axis=2)", 3),
    "siblings": ("stack([a + b, a - b, a * b])", 1),
    "many": (f"stack({each('a[{i}] * b[0]', 16)})", 2),
    "interleaved": (f"stack({each('a[{i}] * b[0]', 16)}, axis=-1)", 3),
    "pairs stay whole": ("stack([a, b], axis=-1)", 1),
    "slivers stay whole": ("concatenate([b[:, :1], a], axis=1)", 1),
    "quadrants": (
        "p = a[:, ::2, ::2]; q = a[:, 1::2, 1::2];"
        "t = concatenate([concatenate([p + q, p - q], 2), concatenate([p * q, q], 2)], 1);"
        "t * abs(t)",
        1,
    ),
    "crossing seams": ("concatenate([a, b], 1) * concatenate([b[:, 40:], a, b[:, :40]], 1)", 3),
    "slice of it": ("concatenate([a, b, -a], axis=1)[:, 100:300] + 1", 3),
    "cyclic prefix": ("s = ifft(a); concatenate([s[..., -36:], s], axis=2)", 1),
    "used subcarriers": (
        "s = fft(concatenate([a, b]));"
        "concatenate([s[..., -75:], s[..., 1:76]], 2) / (b[0, 0, :150] + 9)",
        1,
    ),
    "transforms": (f"stack({each('fft(a[{i}::4])', 4)})", 4),
    "then summed": (f"sum(abs(stack({each('a[{i}] * b[0]', 16)})), axis=1)", 3),
    "then transformed": (f"fft(stack({each('a[{i}] * b[0]', 16)}), axis=0)", 3),
    "then multiplied": ("concatenate([a, b], axis=1) @ b[0, :8].T", 3),
    "read back": (f"t = stack({each('a[{i}] * b[0]', 16)}); t[::-1] * t[:, ::-1]", 3),
    "few, then summed": ("sum(abs(stack([a, b, 2 * a, 2 * b, a * b])), axis=0)", 1),
    "one row of many": (f"stack({each('a[{i}] * b[0]', 16)})[3, 0]", 1),
    "a part that is cut away": ("concatenate([a, b, fft(a) @ b[0].T @ b[1]])[:32] + 1", 2),
    "times a row": (f"stack({each('a[{i} // 2] * b[1]', 32)}) * b[0, 0]", 5),
    "written as a choice": ("where(arange(256) < 100, a, conj(b))", 2),
}


def in_numpy(program, inputs):
    names = vars(np) | vars(np.fft) | {n: widen(x).astype(complex) for n, x in inputs.items()}
    *statements, last = program.split(";")
    exec(";".join(statements), names)
    return eval(last.strip(), names)


def inputs_of(program):
    return [name for name in "ab" if name in compile(program, "", "exec").co_names]


@pytest.mark.parametrize(
    "dtype", ["complex32", "complex64", pytest.param("complex128", marks=pytest.mark.full)]
)
@pytest.mark.parametrize("name", CASES)
def test_result(daemon, rng, name, dtype):
    program, _ = CASES[name]
    inputs = {x: random_array(rng, SHAPE, dtype) for x in inputs_of(program)}
    assert rel_error(daemon.eval(program, **inputs), in_numpy(program, inputs)) < BOUNDS[dtype]


@pytest.mark.parametrize("name", CASES)
def test_kernels(daemon, name):
    program, kernels = CASES[name]
    inputs = dict.fromkeys(inputs_of(program), Spec("complex64", SHAPE))
    plan = daemon.explain(program, inputs, target="cuda")
    assert plan.kernels == kernels, plan.text


def test_a_part_is_computed_only_for_its_own_place(daemon):
    program, a = f"stack({each('sin(a[{i}])', 16)})", Spec("complex64", SHAPE)
    plan = daemon.explain(program, {"a": a}, target="cuda")
    assert "where" not in plan.text and plan.peak_bytes == 8 * np.prod(SHAPE)


@pytest.mark.parametrize("gains", ["1e6 * a, a", "a, 1e6 * a", "1e-9 * a, 1e-8 * a"])
def test_any_piece_can_give_complex32_an_exponent(daemon, rng, gains):
    program, a = f"stack([{gains}])", random_array(rng, SHAPE, "complex32")
    result = daemon.run(program, {"a": a})
    assert result.exponents[0] != 0 and not result.warnings
    assert rel_error(result.value, in_numpy(program, {"a": a})) < BOUNDS["complex32"]


@pytest.mark.parametrize("dtype", ["bool", "int8", "float16"])
def test_narrow_parts_keep_their_values(daemon, rng, dtype):
    a, b = rng.integers(0, 3, (2, *SHAPE)).astype(dtype)
    got = daemon.eval("concatenate([a[..., 3:], b, a], axis=2)", a=a, b=b)
    np.testing.assert_array_equal(got, np.concatenate([a[..., 3:], b, a], axis=2), strict=True)


def test_a_concatenation_as_the_carry_of_a_loop(daemon, rng):
    a = random_array(rng, SHAPE, "complex64")
    step = "lambda x, i: (concatenate([x[5:], -x[:5]]), i)"
    want = a
    for _ in range(3):
        want = np.concatenate([want[5:], -want[:5]])
    assert np.array_equal(daemon.eval(f"scan({step}, a, arange(3))[0]", a=a), want)


def test_a_concatenation_that_is_then_updated(daemon, rng):
    a = random_array(rng, SHAPE, "complex64")
    want = np.concatenate([a, 2 * a])
    want[15:17, 3] += 1
    assert np.array_equal(
        daemon.eval("t = concatenate([a, 2 * a]); t[15:17, 3] += 1; t", a=a), want
    )
