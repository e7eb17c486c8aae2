"""Seeded arguments that crowd where the functions are hard."""

import numpy as np


def joined(re, im):
    """Unlike re + 1j * im, this keeps the sign of a zero."""
    z = np.empty(np.broadcast(re, im).shape, np.result_type(re, im, np.complex64))
    z.real, z.imag = re, im
    return z


def regions(rng, limits, n):
    """Yields (re, im) for n points of each region, up to signs and the order of the parts."""
    digits, least, most = limits.nmant, limits.minexp - limits.nmant, limits.maxexp - 1

    def octaves(low, high):
        return np.ldexp(rng.uniform(1, 2, n), rng.integers(low, high + 1, n))

    def nudge():
        return octaves(-digits - 3, -1) * rng.choice([-1, 0, 1], n)

    yield rng.normal(0, 0.25, n), rng.normal(0, 0.25, n)
    yield rng.normal(0, 1, n), rng.normal(0, 1, n)
    yield rng.normal(0, 8, n), rng.normal(0, 8, n)
    yield octaves(-6, 4), octaves(-6, 4)
    yield octaves(-digits, digits), octaves(-digits, digits)
    yield octaves(least, most), octaves(least, most)
    yield octaves(least, most), octaves(-4, 4)
    yield octaves(least, most), np.zeros(n)
    yield octaves(-4, 4), np.zeros(n)
    size = octaves(least, most)
    yield size, size * rng.random(n)
    yield octaves(most - 2, most), octaves(most - 2, most)
    yield octaves(least, least + digits + 2), octaves(least, least + digits + 2)
    # The branch points, the unit circle, and the circle about -1 on which log1p is imaginary.
    yield 1 + nudge(), octaves(-2 * digits, 0)
    yield 1 + nudge(), octaves(least, 0)
    for centre in 0, 1:
        angle = np.where(rng.random(n) < 0.5, rng.uniform(0, np.pi, n), octaves(-digits, 0))
        radius = 1 + nudge()
        yield (radius - centre) - 2 * radius * np.sin(angle / 2) ** 2, radius * np.sin(angle)
    # The zeros of sine and cosine, and where exp is too large but its product with one is not.
    yield np.rint(octaves(0, digits)) * (np.pi / 2), octaves(-2 * digits, 3)
    yield rng.uniform(0.4, 2.3, n) * most * np.log(2), octaves(least, 3)


def complex_arguments(rng, dtype, count):
    """Finite, with no zero, and in no order."""
    limits = np.finfo(dtype)
    re, im = np.concatenate(list(regions(rng, limits, count // 16)), axis=1)
    re, im = (
        part.clip(-limits.max, limits.max) * rng.choice([-1, 1], re.size) for part in (re, im)
    )
    z = np.where(rng.random(re.size) < 0.5, joined(re, im), joined(im, re)).astype(dtype)
    return rng.permutation(z[z != 0])[:count]


def exponents(rng, dtype, count):
    """For power: whole, real and complex, of sizes that leave many results finite."""
    size = np.exp2(rng.uniform(-6, 7, count))
    re, im = rng.normal(0, size), rng.normal(0, size) * (rng.random(count) < 0.5)
    return joined(np.where(rng.random(count) < 0.3, np.rint(re), re), im).astype(dtype)
