"""NumPy's functions and SciPy's transforms, when they are called on c32's arrays.

Each stays on the server if c32 has it and takes those arguments. Otherwise it runs on the host.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

import c32

from ._array import Array
from ._errors import Error
from ._host import call_on_host
from ._keywords import IN_PLACE
from ._positions import positional, translated

NAMESPACES = {
    "numpy": "",
    "numpy.lib.stride_tricks": "",
    "numpy.fft": "fft",
    "numpy.linalg": "linalg",
}


@functools.cache
def _counterpart(function: Any) -> Any:
    home = NAMESPACES.get(function.__module__)
    return None if home is None else vars(getattr(c32, home, c32)).get(function.__name__)


def _is_refusal(error: Exception) -> bool:
    """Whether NumPy may yet take the arguments. If it does not, it says why itself."""
    return not isinstance(error, Error) or error.status in ("invalid", "unsupported")


def numpy_function(
    function: Any, types: Sequence[type], arguments: Sequence[Any], keywords: Mapping[str, Any]
) -> Any:
    """`Array.__array_function__`."""
    if not all(issubclass(kind, Array | np.ndarray) for kind in types):
        return NotImplemented
    ours = _counterpart(function)
    changes_host = function.__name__ in IN_PLACE and not (
        arguments and isinstance(arguments[0], Array)
    )
    is_plain = all(kind is np.ndarray or issubclass(kind, Array) for kind in types)  # not masked
    if ours and is_plain and not changes_host:
        leading, options = translated(function, ours, arguments, keywords)
        try:
            return ours(*leading, **options)
        except (Error, TypeError) as error:
            if not _is_refusal(error):
                raise
    return call_on_host(function, arguments, keywords)


def scipy_transform(method: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    """`c32.fft.__ua_function__`. A NumPy array gives a NumPy array, as SciPy's own code needs."""
    ours: Callable[..., Any] | None = vars(c32.fft).get(method.__name__)
    options = dict(zip(positional(method), arguments)) | dict(keywords)
    x = options.pop("x", None)
    for hint in "overwrite_x", "workers":
        options.pop(hint, None)
    if ours and options.pop("plan", None) is None:
        try:
            result = ours(x, **options)
            return result if isinstance(x, Array) else np.asarray(result)
        except Error as error:
            if not _is_refusal(error):
                raise
    return NotImplemented
