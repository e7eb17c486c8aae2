"""Errors in ulp over seeded arguments."""

from typing import NamedTuple

import numpy as np

from .arguments import complex_arguments, exponents
from .truth import truth


class Function(NamedTuple):
    name: str
    bound: int = 4  # in ulp
    on_norm: bool = False  # a part may cancel, so errors are in ulp of the magnitude
    arity: int = 1
    real_only: bool = False

    def takes(self, dtype):
        return not (self.real_only and "complex" in dtype)


DTYPES = ["complex64", "complex128", "float32", "float64"]

POWER = Function("power", bound=8, on_norm=True, arity=2)  # in units of 1 + |y log x|

FUNCTIONS = [
    Function("multiply", on_norm=True, arity=2),
    Function("divide", on_norm=True, arity=2),
    Function("square", on_norm=True),
    *map(Function, "reciprocal abs angle sign sqrt rsqrt exp".split()),
    Function("expm1", on_norm=True),
    *map(Function, "log log2 log10 log1p sin cos sinh cosh".split()),
    Function("tan", bound=8),
    Function("tanh", bound=8),
    *map(Function, "arcsin arccos arctan arcsinh arccosh arctanh".split()),
    POWER,
    Function("arctan2", arity=2, real_only=True),
    Function("hypot", arity=2, real_only=True),
    Function("sinc", real_only=True),
]


def ulp(size, limits):
    exponent = np.where(size == 0, limits.minexp, np.frexp(size)[1] - 1)
    return np.ldexp(np.longdouble(1), np.maximum(exponent, limits.minexp) - limits.nmant)


@np.errstate(all="ignore")
def part_errors(got, want):
    """Infinity counts as the number after the largest. A wrong sign or NaN is an infinite error."""
    limits = np.finfo(got.dtype)
    beyond = np.ldexp(np.longdouble(1), limits.maxexp)
    got, want = (np.clip(x.astype(np.longdouble), -beyond, beyond) for x in (got, want))
    errors = np.abs(got - want) / ulp(np.minimum(np.abs(want), limits.max), limits)
    errors[np.isnan(errors) | (np.signbit(got) != np.signbit(want))] = np.inf
    errors[np.isnan(got) & np.isnan(want)] = 0
    return errors


@np.errstate(all="ignore")
def norm_errors(got, want):
    """Where the magnitude overflows there is nothing to measure against, and the error is 0."""
    limits, size = np.finfo(got.dtype), np.abs(want)
    errors = np.nan_to_num(np.abs(got - want) / ulp(size, limits), nan=np.inf)
    return np.where(size < limits.max * (1 - 2.0**-10), errors, 0)


def operands_for(function, rng, dtype, count):
    wide = np.result_type(dtype, np.complex64)
    operands = [complex_arguments(rng, wide, count) for _ in range(function.arity)]
    if function == POWER:
        operands[1] = exponents(rng, wide, count)
    if dtype == wide:
        return operands
    return [np.where(z.real == 0, z.imag, z.real) for z in operands]


def errors_of(function, got, operands):
    want = truth(function.name, *operands)
    if not np.iscomplexobj(got):
        errors = part_errors(got, want)
    elif function.on_norm:
        errors = norm_errors(got, want)
    else:
        errors = np.maximum(part_errors(got.real, want.real), part_errors(got.imag, want.imag))
    if function == POWER:
        errors /= 1 + np.abs(operands[1] * np.log(operands[0].astype(np.clongdouble)))
    return errors


def worst_error(daemon, function, rng, dtype, count):
    """The error, and the call that has it, as text."""
    operands = operands_for(function, rng, dtype, count)
    inputs = dict(zip("xy", operands, strict=False))
    got = daemon.eval(f"{function.name}({', '.join(inputs)})", **inputs)
    errors = errors_of(function, got, operands)
    at = errors.argmax()
    return float(errors[at]), f"{function.name}{tuple(x[at] for x in operands)} = {got[at]!r}"
