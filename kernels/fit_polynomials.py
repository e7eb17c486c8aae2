"""Derives the polynomials of kernels/math, and checks the ones that are there.

    python kernels/fit_polynomials.py [NAME...]

For each table this prints its interval, the error of the coefficients in the header, and a fresh
fit with its error. It exits with status 1 if a table in a header exceeds BOUND.

A fit is the weighted minimax polynomial, by the Remez exchange algorithm. Its coefficients are
rounded one at a time, lowest first, and the higher ones are fitted again to absorb each rounding.
Many tables are about equally good, so a fresh fit need not match a header in its last digits.

An error is that of the polynomial in exact arithmetic, in ulps of the function that it serves.
tests/accuracy measures the rounding errors on top.

To add a polynomial, add a row to SERIES, write a table of zeros of the wanted length in its
header, and replace that with the fit that is printed.
"""

import math
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal, getcontext
from pathlib import Path

import numpy as np

MATH = Path(__file__).resolve().parent / "math"
BOUND = 0.1  # as kernels/math/fast_path.h states
ULP = {"float": Decimal(2) ** -23, "double": Decimal(2) ** -52}  # of 1
GRID_POINTS = 600

getcontext().prec = 70


@dataclass(frozen=True)
class Series:
    """A polynomial p(x) for |r| <= radius, where x is r^2 if `even`, and otherwise r."""

    name: str
    header: str
    function: Callable[[float], float]  # of r: the one that p serves
    radius: float
    even: bool
    taylor: Callable[[int], Decimal]  # coefficient n of the function that p approximates
    # From x and the exact p(x): the relative error of the function served, per unit error in p.
    weight: Callable[[Decimal, Decimal], Decimal]


def over(numerator: int, denominator: int) -> Decimal:
    return Decimal(numerator) / denominator


def inverse_factorial(n: int, sign: int = 1) -> Decimal:
    return over(sign, math.factorial(n))


SERIES = [
    # sin r = r (1 - x p)
    Series(
        "sin_series",
        "circular.h",
        math.sin,
        math.pi / 4,
        True,
        lambda n: inverse_factorial(2 * n + 3, (-1) ** n),
        lambda x, p: x / (1 - x * p),
    ),
    # cos r = 1 + x p
    Series(
        "cos_series",
        "circular.h",
        math.cos,
        math.pi / 4,
        True,
        lambda n: inverse_factorial(2 * n + 2, -((-1) ** n)),
        lambda x, p: x / (1 + x * p),
    ),
    # atan r = r (1 + x p)
    Series(
        "atan_series",
        "angle.h",
        math.atan,
        1.0,
        True,
        lambda n: over(-((-1) ** n), 2 * n + 3),
        lambda x, p: x / (1 + x * p),
    ),
    # 2 atanh r = r (2 + x p)
    Series(
        "log_series",
        "log_parts.h",
        lambda r: 2 * math.atanh(r),
        3 - 2 * math.sqrt(2),
        True,
        lambda n: over(2, 2 * n + 3),
        lambda x, p: x / (2 + x * p),
    ),
    # expm1 r = r (1 + x p)
    Series(
        "exp_series",
        "exponential.h",
        math.expm1,
        math.log(2) / 2,
        False,
        lambda n: inverse_factorial(n + 2),
        lambda x, p: x / (1 + x * p),
    ),
    # sinh r = r (1 + x p)
    Series(
        "sinh_series",
        "hyperbolic.h",
        math.sinh,
        math.log(2),
        True,
        lambda n: inverse_factorial(2 * n + 3),
        lambda x, p: x / (1 + x * p),
    ),
    # cosh r = 1 + x p
    Series(
        "cosh_series",
        "hyperbolic.h",
        math.cosh,
        math.log(2),
        True,
        lambda n: inverse_factorial(2 * n + 2),
        lambda x, p: x / (1 + x * p),
    ),
]


@dataclass(frozen=True)
class Sample:
    x: Decimal
    exact: Decimal
    weight: Decimal  # the error of the function served, in its ulps, over that of p, in ulps of 1

    def error(self, terms: Sequence[Decimal]) -> Decimal:
        return self.weight * (horner(terms, self.x) - self.exact)


def horner(terms: Sequence[Decimal], x: Decimal) -> Decimal:
    total = Decimal(0)
    for term in reversed(terms):
        total = total * x + term
    return total


def summable_terms(series: Series) -> list[Decimal]:
    """The Taylor coefficients. Those of an alternating series are tapered by Euler's
    transformation, without which that of atan would not converge in time at r = 1."""
    count = 120
    terms = [series.taylor(n) for n in range(count)]
    if terms[0] * terms[1] > 0:
        return terms
    remaining, tapered = 2**count, []
    for n, term in enumerate(terms):
        remaining -= math.comb(count, n)
        tapered.append(term * over(remaining, 2**count))
    return tapered


def sample(series: Series) -> list[Sample]:
    """At Chebyshev points, which are densest at the ends, where the error turns fastest."""
    low, high = (0, series.radius**2) if series.even else (-series.radius, series.radius)
    terms, samples = summable_terms(series), []
    for i in range(GRID_POINTS):
        x = Decimal(low + (high - low) * (1 - math.cos(math.pi * i / (GRID_POINTS - 1))) / 2)
        if x:
            exact = horner(terms, x)
            r = math.sqrt(x) if series.even else float(x)
            significand = Decimal(2 * math.frexp(series.function(r))[0])
            samples.append(Sample(x, exact, abs(series.weight(x, exact) * significand)))
    return samples


def solve(rows: list[list[Decimal]]) -> list[Decimal]:
    """Gauss-Jordan elimination of an augmented matrix. NumPy's solver has too few digits."""
    for i in range(len(rows)):
        rows[i:] = sorted(rows[i:], key=lambda row: -abs(row[i]))
        pivot = [value / rows[i][i] for value in rows[i]]
        rows = [[a - row[i] * b for a, b in zip(row, pivot)] for row in rows]
        rows[i] = pivot
    return [row[-1] for row in rows]


def alternating_peaks(errors: Sequence[Decimal], count: int) -> list[int]:
    """The indices of `count` extrema of alternating sign, the largest among them."""
    peaks = [0]
    for i, error in enumerate(errors):
        if (error > 0) != (errors[peaks[-1]] > 0):
            peaks.append(i)
        elif abs(error) > abs(errors[peaks[-1]]):
            peaks[-1] = i
    while len(peaks) > count:
        sizes, last = [abs(errors[i]) for i in peaks], len(peaks) - 1
        at = min((0, last) if last == count else range(len(peaks)), key=sizes.__getitem__)
        if 0 < at < last:  # an inner peak goes with a neighbour, to keep the signs alternating
            at -= sizes[at - 1] < sizes[at + 1]
            del peaks[at]
        del peaks[at]
    return peaks


def remez(samples: Sequence[Sample], fixed: list[Decimal], count: int) -> list[Decimal]:
    """The best polynomial of `count` terms among those that start with `fixed`."""
    free = count - len(fixed)
    # The free terms have the factor x^len(fixed), so the error alternates only once its sign is
    # taken out.
    signs = [-1 if s.x < 0 and len(fixed) % 2 else 1 for s in samples]
    reference = [(len(samples) - 1) * (3 * i + 1) // (3 * free + 1) for i in range(free + 1)]
    for _ in range(30):
        rows = []
        for turn, i in enumerate(reference):
            s = samples[i]
            ripple = (-1) ** turn * signs[i] / s.weight
            powers = [s.x**n for n in range(len(fixed), count)]
            rows.append([*powers, ripple, s.exact - horner(fixed, s.x)])
        terms = fixed + solve(rows)[:-1]
        peaks = alternating_peaks([s.error(terms) * k for s, k in zip(samples, signs)], free + 1)
        if peaks == reference:
            return terms
        reference = peaks
    raise ArithmeticError("the Remez exchange did not converge")


def rounded(number: Decimal | str, c_type: str) -> Decimal:
    return Decimal(float(np.float32(float(number))) if c_type == "float" else float(number))


def fit(samples: Sequence[Sample], c_type: str, count: int) -> list[Decimal]:
    terms: list[Decimal] = []
    for n in range(count):
        terms.append(rounded(remez(samples, terms, count)[n], c_type))
    return terms


def error_in_ulps(samples: Sequence[Sample], terms: Sequence[Decimal], c_type: str) -> float:
    return float(max(abs(s.error(terms)) for s in samples) / ULP[c_type])


def in_header(series: Series, c_type: str) -> list[Decimal]:
    function = (MATH / series.header).read_text().split(f"F({series.name})(REAL x)")[1]
    table = re.findall(rf"const {c_type} terms\[\] = \{{(.*?)\}}", function, re.DOTALL)[0]
    return [rounded(word.strip().removesuffix("f"), c_type) for word in table.split(",")]


def as_c(terms: Sequence[Decimal], c_type: str) -> str:
    words = (f"{np.float32(float(t))!s}f" if c_type == "float" else str(float(t)) for t in terms)
    return f"const {c_type} terms[] = {{{', '.join(words)}}};"


def main(names: Sequence[str]) -> int:
    known = {series.name: series for series in SERIES}
    if unknown := set(names) - set(known):
        sys.exit(f"no series named {', '.join(sorted(unknown))}; there are {', '.join(known)}")
    failed = False
    for name in names or known:
        series = known[name]
        samples = sample(series)
        for c_type in ULP:
            present = in_header(series, c_type)
            fresh = fit(samples, c_type, len(present))
            error = error_in_ulps(samples, present, c_type)
            failed |= error >= BOUND
            print(f"{name} in {series.header}, {c_type}, for |r| <= {series.radius:.6f}")
            print(f"    header: {error:.4f} ulp" + (", OVER THE BOUND" if error >= BOUND else ""))
            print(f"    fit:    {error_in_ulps(samples, fresh, c_type):.4f} ulp")
            print(f"    {as_c(fresh, c_type)}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
