"""What the CPU does around FFTW: packed real transforms, and passes for large prime factors."""

import numpy as np
import pytest

from support import Spec, rel_error

BOUNDS = {"float32": 5e-7, "float64": 2e-15}
# Their halves are odd and even, have a large prime factor, and cross the weights' first table.
REAL_LENGTHS = [64, 66, 70, 130, 1024, 2046, 8190, 8196, 2 * 4099, 20000]
# One pass and several, on few columns and many, at the least and the largest radix, and beyond it.
PRIME_LENGTHS = [17, 34, 127, 131, 17 * 19, 31 * 33, 37 * 64, 127 * 131, 17**4, 2 * 19 * 23 * 29]

FUSED = [
    "irfft(rfft(x) * arange({n} // 2 + 1))",
    "rfft(irfft(rfft(x))[:, ::-1] * x)",
    "rfft(x[:, 5:], {n})[:, 3:-4]",
    "irfft(x[:, : {n} // 4] * (1 + 2j), {n})[:, 1::3]",
    "irfft(x[:, : {n} // 2 + 1] * (1 + 2j))",
    "sum(abs(rfft(x)) ** 2, axis=0)",
    "sum(abs(rfft(x)) ** 2, axis=1)",
    "max(irfft(rfft(x) * 1j), axis=1)",
    "rfft(x.T, axis=0)",
    "irfft(rfft(x.T, axis=0) * 1j, axis=0).T",
    "irfft2(rfft2(x) * 1j)",
    "ifft(rfft(x), {n})",
]


def check(cpu, program, x, bound):
    scope = vars(np) | vars(np.fft) | {"x": x.astype(np.result_type(x, np.longdouble))}
    assert rel_error(cpu.eval(program, x=x), eval(program, scope)) <= bound


@pytest.mark.parametrize("dtype", BOUNDS)
@pytest.mark.parametrize("length", REAL_LENGTHS)
def test_real_transforms(cpu, rng, length, dtype):
    x = rng.standard_normal((20000 // length + 2, length), dtype)
    check(cpu, "rfft(x)", x, BOUNDS[dtype])
    check(cpu, "irfft(x)", (x + 1j * x[::-1])[:, : length // 2 + 1], BOUNDS[dtype])
    assert not cpu.eval("rfft(x)", x=x)[:, [0, -1]].imag.any()


@pytest.mark.parametrize("shape", [(38, 66), (6, 4100), (2, 140_000)])
@pytest.mark.parametrize("program", FUSED)
def test_real_transforms_with_neighbours(cpu, rng, program, shape):
    program = program.format(n=shape[1])
    check(cpu, program, rng.standard_normal(shape), 2 * BOUNDS["float64"])


@pytest.mark.parametrize("dtype", BOUNDS)
@pytest.mark.parametrize("shape", [(1 << 20,), (1 << 21, 2), (17 * 19 << 12,)])
def test_real_lines_longer_than_the_cache(cpu, rng, shape, dtype):
    x = rng.standard_normal(shape, dtype)
    spectrum = np.fft.rfft(x.astype(float), axis=0)
    assert rel_error(cpu.eval("rfft(x, axis=0)", x=x), spectrum) <= BOUNDS[dtype]
    assert rel_error(cpu.eval("irfft(rfft(x, axis=0), axis=0)", x=x), x) <= 2 * BOUNDS[dtype]


def test_a_long_real_transform_needs_no_complex_copy(cpu):
    plan = cpu.explain("rfft(x)", {"x": Spec("float32", (1 << 22,))})
    assert plan.bytes_moved < 1.01 * 8 * (1 << 22)


@pytest.mark.parametrize("dtype", BOUNDS)
@pytest.mark.parametrize("length", PRIME_LENGTHS)
def test_large_prime_factors(cpu, rng, length, dtype):
    parts = rng.standard_normal((2, 3000 // length + 1, length), dtype)
    x = parts[0] + 1j * parts[1]
    for program in "fft(x)", "ifft(x[0])", "ifft(x.T, axis=0)":
        check(cpu, program, x, BOUNDS[dtype])


@pytest.mark.parametrize("length", [64, 68, 17 * 19])
def test_an_infinity_reaches_dc(cpu, length):
    x = np.where(np.eye(length), np.inf, 1.0)
    for program in "fft(x)", "rfft(x)":
        assert (cpu.eval(program, x=x)[:, 0] == np.inf).all()


@pytest.mark.parametrize("program", ["fft(x)", "rfft(x)"])
@pytest.mark.parametrize("length", [17, 17 * 6])
def test_a_nan_stays_in_its_line(cpu, rng, program, length):
    x = rng.standard_normal((40, length))
    x[[3, 39], 5] = np.nan
    assert list(np.flatnonzero(np.isnan(cpu.eval(program, x=x)).any(axis=1))) == [3, 39]
