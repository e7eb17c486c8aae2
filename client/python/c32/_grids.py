"""NumPy's index tricks: mgrid, ogrid, r_ and c_."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ._array import Array
from ._calls import NUMBERS, call
from ._creation import asarray, result_type
from ._errors import BadValue
from ._index import as_tuple


def _bounds(key: slice) -> list[Any]:
    given = key.start, key.stop, key.step
    start, stop, step = (np.asarray(x)[()] if isinstance(x, Array) else x for x in given)
    return [0 if start is None else start, stop, 1 if step is None else step]


def _points(key: slice, dtype: Any) -> Array:
    """An imaginary step is a count of points, of which the last is `stop`."""
    start, stop, step = _bounds(key)
    if np.iscomplexobj(step):
        count = int(abs(step))
        step = (stop - start) / float(count - 1) if count != 1 else 1
    else:
        count = max(math.ceil((stop - start) / step), 0)
    points: Array = call("arange", count, dtype=dtype) * step + start
    return points.astype(dtype, copy=False)


class Grid:
    """`grid[0:4, -1:1:5j]` gives the coordinates of a grid: dense in mgrid, and open in ogrid."""

    def __init__(self, sparse: bool) -> None:
        self.sparse = sparse

    def __getitem__(self, key: Any) -> Any:
        bounds = [bound for each in as_tuple(key) for bound in _bounds(each)]
        dtype = np.result_type(*(abs(x) if np.iscomplexobj(x) else x for x in bounds))
        if isinstance(key, slice):
            if np.iscomplexobj(bounds[2]):
                return _points(key, dtype)
            return call("arange", *bounds)
        axes = [_points(each, dtype) for each in key]
        grids = call("meshgrid", *axes, sparse=self.sparse, indexing="ij")
        return tuple(grids) if self.sparse else call("stack", list(grids))


class Joiner:
    """`r_[a, 0, 1:5]` joins arrays, numbers and ranges along the first axis, and `c_` columns.

    A first item such as "1,2,0" gives the axis, the least rank, and where a piece's own axes go.
    """

    def __init__(self, axis: int, rank: int, place: int) -> None:
        self._defaults = axis, rank, place

    def __getitem__(self, key: Any) -> Array:
        items, given = list(as_tuple(key)), []
        if items and isinstance(items[0], str):
            try:
                given = [int(word) for word in items[0].split(",")]
            except ValueError:
                raise BadValue(f"{items[0]!r} is not an axis, a rank and a place") from None
            del items[0]
        axis, rank, place = *given, *self._defaults[len(given) :]
        pieces = [x if type(x) in NUMBERS else self._piece(x) for x in items]
        dtype = result_type(*pieces)
        raised = [self._raised(asarray(x, dtype), rank, place) for x in pieces]
        result: Array = call("concatenate", raised, axis)
        return result

    @staticmethod
    def _piece(item: Any) -> Any:
        if not isinstance(item, slice):
            return asarray(item)
        start, stop, step = _bounds(item)
        if np.iscomplexobj(step):
            return call("linspace", start, stop, int(abs(step)))
        return call("arange", start, stop, step)

    @staticmethod
    def _raised(x: Array, rank: int, place: int) -> Array:
        missing = rank - x.ndim
        if missing <= 0:
            return x
        before = place if place >= 0 else place + missing + 1
        return x[(*[None] * before, ..., *[None] * (missing - before))]


mgrid, ogrid = Grid(sparse=False), Grid(sparse=True)
r_, c_ = Joiner(0, 1, -1), Joiner(-1, 2, 0)
