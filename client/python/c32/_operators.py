"""Makes the methods behind Python's operators, for the array class."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _run, _views
from ._apply import apply, constant
from ._calls import NUMBERS, call, classes, operate, recall, remember, write_result
from ._types import type_of

if TYPE_CHECKING:
    from ._array import Array, Scalar

Operator = Callable[["Array", Any], "Array"]


def _is_weak(value: Any) -> bool:
    return value._node.type.weak if isinstance(value, classes.Array) else type(value) in NUMBERS


def as_weak(x: Scalar) -> Scalar:
    """The scalar, promoted as a Python number is."""
    node = apply("weak", (x,))
    node.type = type_of(node.type.name, (), weak=True)
    return classes.Scalar(node)


def _as_operator(op: str, *operands: Any) -> Any:
    """A prepared function's floats stand for Python's, so operators on them give weak results."""
    result = operate(op, operands)
    if isinstance(result, classes.Scalar) and all(map(_is_weak, operands)):
        return as_weak(result)
    return result


def unary(op: str) -> Callable[[Array], Array]:
    memos: dict[Any, Any] = {}

    def method(self: Array) -> Any:
        operands = (self,)
        if op in _views.VIEW_OPS and not self._is_scalar:
            return operate(op, operands)
        if (result := recall(memos, operands, None)) is None:
            result = remember(memos, operands, None, _as_operator(op, self))
        return result

    return method


def wraps_arrays(value: Any) -> bool:
    """Whether it is Dask's or xarray's, which hold c32's arrays and so do the operation."""
    return hasattr(type(value), "__dask_graph__") and hasattr(value, "__array_ufunc__")


def _is_foreign(value: Any) -> bool:
    if wraps_arrays(value):
        return True
    return value is None or isinstance(value, str) or getattr(value, "__array_ufunc__", 0) is None


def binary(op: str, reflected: bool = False) -> Operator:
    memos: dict[Any, Any] = {}

    def method(self: Array, other: Any) -> Any:
        operands = (other, self) if reflected else (self, other)
        if (result := recall(memos, operands, None)) is not None:
            return result
        if issubclass(type(other), np.inexact):
            return method(self, classes.Scalar(constant(other)))
        if isinstance(other, str | None) and op in ("equal", "not_equal"):
            return call("full", self.shape, op == "not_equal")
        if not isinstance(other, classes.Array) and _is_foreign(other):
            return NotImplemented
        return remember(memos, operands, None, _as_operator(op, *operands))

    return method


def arithmetic(op: str) -> tuple[Operator, Operator, Operator]:
    """x + y, y + x and x += y."""
    forward = binary(op)

    def in_place(self: Array, other: Any) -> Array:
        before = self._node
        result = forward(self, other)  # not under the lock, as it may wait for room in the queue
        if self._is_scalar or result is NotImplemented:
            return result
        with _run.lock:
            if self._node is not before:  # another thread has written meanwhile
                result = forward(self, other)
            del before  # or a run would take it for held, and keep it
            if self._value and result._node.type is self._value.type:
                _views.write(self, result._node)
            else:
                write_result(self, result, op)
        return self

    return forward, binary(op, reflected=True), in_place


def complex_part(op: str) -> property:
    """x.real or x.imag, which can also be assigned to."""

    def assign(self: Array, value: Any) -> None:
        part = operate(op, (self,))
        part[...] = value

    return property(unary(op), assign)
