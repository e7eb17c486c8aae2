"""The methods of ufuncs, such as c32.add.at, and NumPy's own ufuncs on c32's arrays."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ._array import Array
from ._calls import node_of, wrap
from ._errors import BadType
from ._keywords import call_as_numpy
from ._operators import wraps_arrays
from ._ops import UFUNCS

# The op that does each method of a ufunc. A method that has none is computed on the host.
REDUCTIONS = {
    "add": "sum",
    "multiply": "prod",
    "maximum": "max",
    "minimum": "min",
    "logical_and": "all",
    "logical_or": "any",
}
SCANS = {"add": "cumsum", "multiply": "cumprod"}
RUNNING_EXTREMES = {"maximum": "cummax", "minimum": "cummin"}


def _as_array(value: Any) -> Array:
    return value if isinstance(value, Array) else Array(node_of(value))


def _fetched(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_fetched, value))
    return np.asarray(value) if isinstance(value, Array) else value


def on_host(ufunc: np.ufunc, method: str, inputs: Sequence[Any], keywords: dict[str, Any]) -> Any:
    """Lets NumPy compute, and writes back the arrays that it changed."""
    arguments = [_fetched(value) for value in inputs]
    options = {keyword: _fetched(value) for keyword, value in keywords.items()}
    result = getattr(ufunc, method)(*arguments, **options)
    targets = inputs[:1] if method == "at" else keywords.get("out") or ()
    changed = arguments[:1] if method == "at" else options.get("out") or ()
    for target, values in zip(targets, changed):
        if isinstance(target, Array):
            target[...] = values
            result = target if result is values else result
    return result


def _by_numpy(op: str, method: str, *inputs: Any, out: Any = None, **keywords: Any) -> Any:
    if out is not None:
        keywords["out"] = out if isinstance(out, tuple) else (out,)
    result = on_host(UFUNCS[op], method, inputs, keywords)
    return result if out is not None or result is None else wrap(node_of(result))


def reduce(
    op: str, array: Any, axis: Any = 0, dtype: Any = None, out: Any = None, **keywords: Any
) -> Any:
    """Applies the function repeatedly along an axis, which the result lacks."""
    keywords.update(axis=axis, dtype=dtype, out=out)
    if op not in REDUCTIONS:
        return _by_numpy(op, "reduce", array, **keywords)
    return call_as_numpy(REDUCTIONS[op], [array], keywords)


def accumulate(op: str, array: Any, axis: int = 0, dtype: Any = None, out: Any = None) -> Any:
    """Applies the function repeatedly along an axis, and gives every partial result."""
    keywords = {"axis": axis, "dtype": dtype, "out": out}
    if op in RUNNING_EXTREMES and dtype is None and _as_array(array).dtype.kind in "biuf":
        return call_as_numpy(RUNNING_EXTREMES[op], [array], {"axis": axis, "out": out})
    if op not in SCANS:
        return _by_numpy(op, "accumulate", array, **keywords)
    return call_as_numpy(SCANS[op], [array], keywords)


def reduceat(op: str, array: Any, indices: Any, axis: int = 0, **keywords: Any) -> Any:
    """Reduces the runs of elements that start at the indices."""
    return _by_numpy(op, "reduceat", array, indices, axis=axis, **keywords)


def outer(op: str, a: Any, b: Any, /, **keywords: Any) -> Any:
    """Applies the function to every pair of an element of a and one of b."""
    a, b = _as_array(a), _as_array(b)
    return call_as_numpy(op, [a[(..., *[None] * b.ndim)], b], keywords)


def at(op: str, array: Any, indices: Any, /, *values: Any) -> None:
    """Applies the function in place at the indices, once for each time that an index occurs."""
    if isinstance(array, Array) and op in ("add", "subtract") and len(values) == 1:
        with contextlib.suppress(BadType):  # NumPy also takes values of a higher kind
            array._update("add_at", indices, values[0] if op == "add" else -_as_array(values[0]))
            return
    _by_numpy(op, "at", array, indices, *values)


METHODS: dict[str, Callable[..., Any]] = {
    method.__name__: method for method in (reduce, accumulate, reduceat, outer, at)
}


def attributes_of(op: str) -> dict[str, Any]:
    """What the function of an op has if it is a ufunc."""
    methods = {name: functools.partial(method, op) for name, method in METHODS.items()}
    return methods | {name: getattr(UFUNCS[op], name) for name in ("nin", "nout", "identity")}


def dispatch(ufunc: np.ufunc, method: str, inputs: Sequence[Any], keywords: dict[str, Any]) -> Any:
    """NumPy's ufunc stays on the server if c32 has it, and its result is not for a NumPy array."""
    if any(map(wraps_arrays, inputs)):
        return NotImplemented
    op = ufunc.__name__
    targets = inputs[:1] if method == "at" else keywords.get("out", ())
    if UFUNCS.get(op) is not ufunc or any(isinstance(each, np.ndarray) for each in targets):
        return on_host(ufunc, method, inputs, keywords)
    if method == "__call__":
        return call_as_numpy(op, inputs, keywords)
    return METHODS[method](op, *inputs, **keywords)
