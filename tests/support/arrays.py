"""Host arrays in c32's storage formats, converted by NumPy alone so as to be a reference."""

from typing import NamedTuple

import numpy as np

# The formats that NumPy lacks are r/i records of these parts. bcomplex32's parts are bit patterns.
PARTS = {"complex32": "<f2", "bcomplex32": "<u2", "ci8": "i1", "cu8": "u1", "ci16": "<i2"}
CU8_ZERO = 127.5
COMPUTED = {"float16": "f4"}


class Spec(NamedTuple):
    """An input of which only the type matters."""

    dtype: str
    shape: tuple


def to_bfloat16(x):
    """The bits of the nearest bfloat16, rounded once, ties to even."""
    x = np.asarray(x, np.float64)
    step = np.maximum(np.frexp(x)[1] - 8, -133)
    rounded = np.ldexp(np.rint(np.ldexp(x, -step)), step).astype(np.float32)
    return rounded.view(np.uint32) >> 16


def to_part(x, dtype):
    if dtype == "bcomplex32":
        return to_bfloat16(x)
    part = np.dtype(PARTS.get(dtype, dtype))
    if part.kind in "iu" and x.dtype.kind == "f":
        x = np.rint(x + CU8_ZERO if dtype == "cu8" else x)
        x = x.clip(np.iinfo(part).min, np.iinfo(part).max)
    return x.astype(part)


def stored(x, dtype):
    """x rounded to the dtype of that name."""
    x = np.asarray(x)
    with np.errstate(over="ignore", invalid="ignore"):
        if dtype not in PARTS:
            return np.asarray(to_part(x, dtype))
        x = x.astype(np.complex128)
        records = np.empty(x.shape, [("r", PARTS[dtype]), ("i", PARTS[dtype])])
        records["r"], records["i"] = to_part(x.real, dtype), to_part(x.imag, dtype)
        return records


def from_part(part):
    if part.dtype == PARTS["bcomplex32"]:
        return (part.astype(np.uint32) << 16).view(np.float32)
    return part - CU8_ZERO if part.dtype == PARTS["cu8"] else part


def widen(x):
    """The exact values of a stored array, with 16-bit floats as 32-bit ones."""
    x = np.asarray(x)
    if not x.dtype.names:
        return x.astype(COMPUTED.get(x.dtype.name, x.dtype))
    values = np.empty(x.shape, np.complex64)
    values.real, values.imag = from_part(x["r"]), from_part(x["i"])
    return values


def random_array(rng, shape, dtype):
    """Normal values of variance 1, or for integer formats values from -100 (or 0) to 100."""
    if dtype == "bool":
        return np.asarray(rng.random(shape) < 0.5)
    if "int" in dtype:
        return stored(rng.integers(0 if dtype[0] == "u" else -100, 101, shape), dtype)
    if "float" in dtype:
        return stored(rng.standard_normal(shape), dtype)
    if "complex" in dtype:
        return stored(
            (rng.standard_normal(shape) + 1j * rng.standard_normal(shape)) / 2**0.5, dtype
        )
    return stored(rng.uniform(-100, 100, shape) + 1j * rng.uniform(-100, 100, shape), dtype)


def rel_error(got, want):
    """The relative L2 error, or the absolute one where all of `want` is zero."""
    got, want = (widen(x).astype(np.complex128) for x in (got, want))
    assert got.shape == want.shape
    peak = np.abs(want).max(initial=0)
    if peak == 0:
        return float(np.linalg.norm(got.ravel()))
    return float(np.linalg.norm((got - want).ravel() / peak) / np.linalg.norm(want.ravel() / peak))
