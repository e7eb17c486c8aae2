"""Makes a function of each op in the table, for the package, its namespaces and Array."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _ufuncs
from ._array import Array
from ._calls import is_repeatable, recall, remember
from ._keywords import call_as_numpy
from ._ops import OPS, UFUNCS
from ._positions import are_in_numpy_s_order, translated

# Program text needs these ops for what Python has syntax for.
SYNTAX = {"input", "constant", "weak", "tuple", "list", "slice", "unpack", "dtype"}
SYNTAX |= {"parameters", "function", "scan", "while_loop"}  # `_loops` takes Python's functions
SYNTAX |= {"grad", "vjp", "stop_gradient"}  # and so does `_gradients`

# These also take their extents or axes one by one, but that is for the methods.
AS_FUNCTIONS = {
    "reshape": dataclasses.replace(OPS["reshape"], parameters="x, shape, order='C'"),
    "permute_dims": dataclasses.replace(OPS["permute_dims"], parameters="x, axes=None"),
}


def _in_numpy(op: str) -> Any:
    """NumPy's function of that name, or None."""
    found = getattr(np.fft, op, None) if "fft" in OPS[op].namespaces else vars(np).get(op)
    return found if callable(found) and not isinstance(found, type) else None


@functools.cache
def function_of(op: str) -> Callable[..., Any]:
    memos: dict[Any, Any] = {}

    theirs = None if op in UFUNCS else _in_numpy(op)

    def first_call(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if theirs and len(arguments) > 1 and are_in_numpy_s_order(theirs, function, arguments):
            return call_as_numpy(op, *translated(theirs, function, arguments, keywords))
        return call_as_numpy(op, arguments, dict(keywords) if keywords else keywords)

    def function(*arguments: Any, **keywords: Any) -> Any:
        if (result := recall(memos, arguments, keywords)) is not None:
            return result
        result = first_call(arguments, keywords)
        if not is_repeatable(op, arguments):
            return result
        return remember(memos, arguments, keywords, result)

    namespace, _, name = op.rpartition(".")
    function.__name__ = function.__qualname__ = name
    function.__module__ = f"c32.{namespace}".rstrip(".")
    function.__doc__ = OPS[op].summary
    vars(function)["__signature__"] = AS_FUNCTIONS.get(op, OPS[op]).signature()
    if op in UFUNCS:
        vars(function).update(_ufuncs.attributes_of(op))
    return function


def functions_in(namespace: str) -> dict[str, Callable[..., Any]]:
    """By name. The namespace of the package itself is ""."""
    found = {}
    for op, row in OPS.items():
        prefix, _, name = op.rpartition(".")
        if prefix == namespace and op not in SYNTAX:
            found[name] = function_of(op)
        elif not prefix and namespace in row.namespaces:
            found.setdefault(name, function_of(op))
    return found


def add_methods() -> None:
    """x.f(...) is c32.f(x, ...), unless the class says otherwise."""
    for name, function in functions_in("").items():
        if not hasattr(Array, name):
            setattr(Array, name, function)
