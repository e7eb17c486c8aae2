"""NumPy has `out` and `dtype` among the positional parameters of functions whose ops do not."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ._array import Array

BY_KEYWORD = {"out", "dtype", "subok", "casting", "copy"}


def positional(function: Any) -> list[str]:
    """The parameters that can be given by position."""
    try:
        listed = inspect.signature(function).parameters.values()
    except ValueError:  # it is written in C
        return []
    return [each.name for each in listed if each.kind <= each.POSITIONAL_OR_KEYWORD]


@functools.cache
def _moved(theirs: Any, ours: Any) -> tuple[int, list[str]]:
    """The position from which their parameters are not where ours are, and the names of those."""
    names, own = positional(theirs), positional(ours)
    for position, name in enumerate(names[1:], 1):
        if own[position : position + 1] != [name] and (name in own or name in BY_KEYWORD):
            return position, names[position:]
    return 0, []


def are_in_numpy_s_order(theirs: Any, ours: Any, arguments: Sequence[Any]) -> bool:
    """Whether a call is like max(x, 0, None, True) rather than the op's max(x, 0, True).

    The first argument at which the orders differ decides: there NumPy has `out` or `dtype`, which
    cannot be a number or a truth value. So a call that NumPy accepts always has NumPy's meaning.
    """
    start, names = _moved(theirs, ours)
    if not start or len(arguments) <= start:
        return False
    value = arguments[start]
    if names[0] == "out":
        is_array = isinstance(value, np.ndarray | Array) and not isinstance(value, np.generic)
        return value is None or is_array
    return names[0] != "dtype" or not isinstance(value, int | float | np.generic | Array)


def translated(
    theirs: Any, ours: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]
) -> tuple[Sequence[Any], dict[str, Any]]:
    """The arguments of a call of NumPy's function, for c32's."""
    start, names = _moved(theirs, ours)
    if not start or len(arguments) > start + len(names):
        return arguments, dict(keywords)
    return arguments[:start], dict(zip(names, arguments[start:])) | dict(keywords)
