"""Shows values as NumPy does. Of a large array, only the corners that are printed are fetched."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

import numpy as np

from ._dtypes import OWN

if TYPE_CHECKING:
    from ._array import Array


def _corners(x: Array, edge: int) -> Any:
    """One more element than is printed along each axis, for the "..." to stand for."""
    places = [np.arange(n) if n <= 2 * edge else np.r_[: edge + 1, n - edge : n] for n in x.shape]
    return np.asarray(x[np.ix_(*places)])


def text_of(x: Array, *, as_repr: bool) -> str:
    if x._node.symbolic:
        return f"<c32.Array {x._node.type}, being traced>"
    options = np.get_printoptions()
    show = repr if as_repr else str
    if x._is_scalar:
        text = show(np.asarray(x)[()])
    elif x.size <= options["threshold"] or not x.shape:
        text = show(np.asarray(x))
    else:
        corners = _corners(x, options["edgeitems"])
        with np.printoptions(threshold=0):
            text = show(corners).replace(f"shape={corners.shape}", f"shape={x.shape}")
    if as_repr and x._node.type.name in OWN:
        text = re.sub(r"(np\.)?complex(64|128)", repr(x.dtype), text)
    return text
