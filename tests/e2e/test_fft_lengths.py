"""Transforms of every kind of length, against NumPy in double or extended precision."""

import re

import numpy as np
import pytest

from support import Spec, random_array, rel_error, stored, widen

DTYPES = ["complex32", "complex64", "complex128"]
PRIMES = [521, 4099, 65537, 1048573, 16777213]
VALUES = 65536  # enough for a steady measure of rounding error


def is_smooth(n):
    for prime in 2, 3, 5, 7:
        while n % prime == 0:
            n //= prime
    return n == 1


SMOOTH = [n for n in range(513, 16385) if is_smooth(n)]


def is_long_cufft(daemon, program, x):
    lengths = re.findall(r"cuFFT of length (\d+)", daemon.explain(program, {"x": x}).text)
    return any(int(length) > 8192 for length in lengths)


def check(daemon, rng, dtype, shape, axis=-1, name="fft"):
    x = random_array(rng, shape, dtype)
    program = f"{name}(x, axis={axis})"
    exact = np.clongdouble if dtype == "complex128" and shape[axis] <= VALUES else np.complex128
    want = getattr(np.fft, name)(widen(x).astype(exact), axis=axis)
    got = daemon.run(program, {"x": x})
    assert got.dtype == dtype
    if dtype == "complex32":
        bound = 1.05 * rel_error(stored(want, dtype), want)
    elif dtype == "complex64":
        bound = 5e-7 if is_smooth(shape[axis]) and not is_long_cufft(daemon, program, x) else 1e-6
    else:
        bound = 2e-15
    assert rel_error(got.value, want) <= bound, (shape, axis)


def rows(length):
    return VALUES // length + 1, length


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("length", [1, 2, 7, 13, 60, 256, 1000, 4096, 4099, 8192, 65536])
def test_common_lengths(daemon, rng, dtype, length):
    check(daemon, rng, dtype, rows(length))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(3, 512, 43), (700, 49, 2), (1, 2048, 33), (5, 17, 800)])
def test_strided_axis(daemon, rng, dtype, shape):
    check(daemon, rng, dtype, shape, axis=1, name="ifft")


@pytest.mark.full
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("length", range(1, 513))
def test_every_length_to_512(daemon, rng, dtype, length):
    """A GPU may leave a bare transform to cuFFT. An inverse is scaled, and so never bare."""
    check(daemon, rng, dtype, rows(length))
    if is_smooth(length) and dtype != "complex32":
        check(daemon, rng, dtype, rows(length), name="ifft")


@pytest.mark.full
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("draw", range(12))
def test_sample_of_block_lengths(daemon, rng, dtype, draw):
    length, inner = int(rng.choice(SMOOTH)), int(rng.integers(2, 40)) if draw % 2 else 1
    check(daemon, rng, dtype, (*rows(length), inner), axis=1, name=rng.choice(["fft", "ifft"]))


@pytest.mark.full
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("octave", range(9, 24))
def test_sample_of_long_lengths(daemon, rng, dtype, octave):
    check(daemon, rng, dtype, rows(int(rng.integers(2**octave, 2 ** (octave + 1)))))


@pytest.mark.full
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("length", [*PRIMES, 2**20, 10**6, 2**24])
def test_primes_and_long_round_lengths(daemon, rng, dtype, length):
    check(daemon, rng, dtype, rows(length))


@pytest.mark.parametrize("length", [9_000_000, 3 << 23, 1 << 28])
def test_the_longest_lines_take_three_passes(daemon, length):
    plan = daemon.explain("abs(fft(2 * x))", {"x": Spec("complex64", (length,))}, target="cuda")
    assert len(re.findall(r"launch \d+: fft_", plan.text)) == 3 and "cuFFT" not in plan.text
    assert plan.bytes_moved < 7 * 8 * length


@pytest.mark.full
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("length", [9_000_000, 3 << 23])
def test_lines_that_are_split_twice(daemon, rng, dtype, length):
    check(daemon, rng, dtype, rows(length))


def test_complex32_is_only_storage(daemon):
    """The spectrum's peak of 81,920 is beyond the range of float16."""
    result = daemon.run("ifft(fft(x))", {"x": stored(np.full(4096, 20), "complex32")})
    assert result.dtype == "complex32"
    assert (result.value == 20).all()
    assert not result.warnings


@pytest.mark.parametrize("length", [64, 63, 26])
def test_real_inverse_of_input_that_is_not_hermitian(daemon, rng, length):
    x = random_array(rng, (5, length // 2 + 1), "complex64")
    result = daemon.run(
        f"y = irfft(x, n={length}); after = x + 0 * y[0, 0]", {"x": x}, ["y", "after"]
    )
    assert rel_error(result.values[0], np.fft.irfft(x.astype(complex), length)) < 5e-7
    assert (result.values[1] == x).all()
