"""Runs NumPy's functions on the host, for the names that the server does not have."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any

import numpy as np

from ._array import Array
from ._creation import asarray
from ._dtypes import OWN
from ._errors import BadType
from ._memory import Flat
from ._tracking import require_untracked
from ._views import fetched_with_strides

NUMERIC = "?bBhHiIlLqQefdFD"  # the codes of the dtypes that the server has


def map_leaves(function: Callable[[Any], Any], value: Any) -> Any:
    """Applies the function to the leaves of nested lists, tuples and dicts."""
    if type(value) in (list, tuple):
        return type(value)([map_leaves(function, item) for item in value])
    if isinstance(value, tuple) and hasattr(value, "_make"):
        return value._make([map_leaves(function, item) for item in value])
    if type(value) is dict:
        return {key: map_leaves(function, item) for key, item in value.items()}
    return function(value)


def uploaded(value: Any) -> Any:
    """The same, with c32's arrays for those of NumPy's that the server can stand in for."""

    def leaf(x: Any) -> Any:
        if not (type(x) is np.ndarray and x.dtype.char in NUMERIC and x.dtype.isnative):
            return x
        shares_a_buffer = x.flags.writeable and not isinstance(x.base, np.ndarray | None)
        return x if shares_a_buffer else asarray(x)

    return map_leaves(leaf, value)


def call_on_host(
    function: Callable[..., Any],
    arguments: Sequence[Any],
    keywords: Mapping[str, Any],
    upload: bool = False,
) -> Any:
    """Fetches the arrays among the arguments, and writes back those that the function changed."""
    fetched: list[tuple[Array, Any, bytes]] = []
    name = getattr(function, "__name__", "a function")

    def fetch(x: Any) -> Any:
        if not isinstance(x, Array | Flat):
            return x
        if isinstance(x, Array):
            require_untracked([x._node], f"{name}, which runs on the host,")
        values = np.asarray(x)
        if isinstance(x, Flat) or x._is_scalar:
            return values[()]
        if upload and x._order:  # np.save, for one, records the order
            values = values.transpose(x._order).copy().transpose(np.argsort(x._order))
        fetched.append((x, values, values.tobytes()))
        return values

    def deliver(x: Any) -> Any:
        for array, values, _ in fetched if isinstance(x, np.ndarray) else ():
            if x is values and (upload or keywords.get("out") is array):
                return array
            if upload and np.may_share_memory(x, values):
                raise BadType(
                    f"{function.__name__} gives a view, which c32 lacks; pass a NumPy array"
                )
        return uploaded(x) if upload else x

    result = function(*map_leaves(fetch, list(arguments)), **map_leaves(fetch, dict(keywords)))
    for array, values, before in fetched:
        if values.tobytes() != before:
            array[...] = values
    return map_leaves(deliver, result)


@functools.cache
def hosted(function: Callable[..., Any]) -> Callable[..., Any]:
    """NumPy's function, for c32's arrays."""

    @functools.wraps(function)
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        return call_on_host(function, arguments, keywords, upload=True)

    return wrapper


def nditer(op: Any, *arguments: Any, **keywords: Any) -> np.nditer:
    """NumPy's iterator, over copies of the arrays. It cannot write to them."""

    def fetch(x: Any) -> Any:
        if isinstance(x, Array):
            x = np.asarray(x) if x._node.type.name in OWN else fetched_with_strides(x)
            x.flags.writeable = False
        return x

    return np.nditer(map_leaves(fetch, op), *arguments, **keywords)


def attribute_of(module: ModuleType, home: str, name: str) -> Any:
    """The `__getattr__` of c32's module `home`, which has NumPy's `module` behind it."""
    if name.startswith("_") or not hasattr(module, name):
        raise AttributeError(f"module {home!r} has no attribute {name!r}")
    value = getattr(module, name)
    is_function = callable(value) and hasattr(value, "__name__") and not isinstance(value, type)
    return hosted(value) if is_function else value
