"""The type of a value: all that the compiler needs to know of an operand."""

from __future__ import annotations

import functools
import math

from ._dtypes import ArrayType, dtype_object

WEAK_DTYPES = {bool: "bool", int: "int64", float: "float64", complex: "complex128"}


class Type:
    """Made by `type_of`, which gives equal types one object, so that they hash fast.

    A weak type is that of a Python scalar: it takes the precision of the array that it meets. Only
    a prepared function's floats have one. `origin` is the compiler's record of the 16-bit dtypes
    that a value was computed from, by which x / abs(x) stays complex32.
    """

    __slots__ = ("dtype", "name", "nbytes", "origin", "packed", "shape", "size", "stored", "weak")

    def __init__(self, name: str, shape: tuple[int, ...], origin: int, weak: bool) -> None:
        self.name, self.shape, self.origin, self.weak = name, shape, origin, weak
        self.dtype = dtype_object(name)
        self.size = math.prod(shape)
        self.nbytes = self.size * self.dtype.itemsize
        self.stored = ArrayType(name, shape)
        self.packed = bytes(self.stored.c_type())

    def with_shape(self, shape: tuple[int, ...]) -> Type:
        return type_of(self.name, shape, self.origin, weak=self.weak)

    def __repr__(self) -> str:
        return f"{self.name} {self.shape}"


_interned = functools.lru_cache(maxsize=1 << 14)(Type)


def type_of(name: str, shape: tuple[int, ...], origin: int = 0, *, weak: bool = False) -> Type:
    return _interned(name, shape, origin, weak)


SEVERAL = Type("bool", (0,), 0, False)
"""Stands for the type of a call that has several results. Only its items are arrays."""
