"""Views with any strides, as in numpy.lib.stride_tricks."""

from __future__ import annotations

from typing import Any

from .. import _views
from .._array import Array
from .._calls import call
from .._creation import asarray
from .._namespace import function_of

__all__ = ["as_strided", "sliding_window_view"]

sliding_window_view = function_of("sliding_window_view")


def as_strided(
    x: Any, shape: Any = None, strides: Any = None, subok: bool = False, writeable: bool = True
) -> Array:
    """A view with that shape and those strides, in bytes. It must lie within x's base."""
    x = asarray(x)
    if strides is None and shape is not None and not x.flags.c_contiguous:
        strides = x.strides
    shape = x.shape if shape is None else tuple(map(int, shape))
    if strides is None:
        strides = x.strides if shape == x.shape else call("zeros", shape, x.dtype).strides
    result: Array = _views.strided(x, shape, tuple(map(int, strides)), writeable, Array)
    return result
