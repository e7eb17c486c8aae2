"""The order in which NumPy would keep an array's elements in memory.

The server always stores C order. But NumPy's decides what order="K" reads, and whether a reshape is
a view, so each array remembers it: as its axes from slowest to fastest, or None for C order.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ._errors import BadValue
from ._ops import CREATION, OPS, UFUNCS
from ._variable import Variable
from ._views import is_contiguous, order_of, shadow_of

Order = tuple[int, ...] | None

READS_IN_ORDER = {"ravel", "flatten", "reshape"}

# A result of these follows its operands. NumPy promises that for ufuncs and copies alone.
FOLLOWING_GROUPS = {"Element by element", "Fourier transforms", "Running totals", "Reductions"}
FOLLOWING = {*UFUNCS, "sort", "partition", "roll", "fftshift", "ifftshift", "diff", "concatenate"}
FOLLOWING |= {name for name, op in OPS.items() if op.group in FOLLOWING_GROUPS}
FOLLOWING -= {"matmul", "matvec", "vecmat", "vecdot"}
TAKES_ORDER = {name for name, op in OPS.items() if op.group == CREATION and "order" in op.names}


def _is(x: Any, order: str) -> bool:
    return is_contiguous(x, order) if isinstance(x, Variable) else bool(x.flags[order])


def letter(x: Any, order: Any) -> Any:
    """What "A" means for this array."""
    if order in ("A", "a"):
        return "F" if _is(x, "F") and not _is(x, "C") else "C"
    return order.upper() if isinstance(order, str) else order


def has(x: Variable, order: Any) -> bool:
    """Whether the array needs no copy to be in that order."""
    return order in (None, "K", "A") or _is(x, letter(x, order))


def of_copy(x: Any, order: Any) -> Order:
    """For a copy of an array, which may be NumPy's."""
    order = letter(x, order)
    if order in (None, "K"):
        return x._order if isinstance(x, Variable) else order_of(x)
    if order not in ("C", "F"):
        raise BadValue(f"order must be one of 'C', 'F', 'A' or 'K', not {order!r}")
    return tuple(reversed(range(x.ndim))) if order == "F" and x.ndim > 1 else None


def resolved(
    op: str, x: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]
) -> tuple[Any, Sequence[Any], Mapping[str, Any]]:
    """The array and the arguments of a ravel or a reshape, with "C" or "F" for "K" or "A"."""
    by_position = len(arguments) > 1 and isinstance(arguments[-1], str)
    order = arguments[-1] if by_position else keywords.get("order")
    if order is None:
        return x, arguments, keywords
    order = letter(x, order)
    if order == "K" and op != "reshape":
        x, order = x.transpose(x._order) if x._order else x, "C"
    return x, (x, *arguments[1 : -1 if by_position else None]), {**keywords, "order": order}


def _argument(op: str, name: str, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    position = OPS[op].position(name)
    by_position = position is not None and position < len(arguments)
    return arguments[position or 0] if by_position else keywords.get(name)


def _miniature(x: Any) -> Any:
    """A NumPy array with at most two elements along each axis, and strides in the same order."""
    shadow = shadow_of(x) if isinstance(x, Variable) else x
    order = order_of(shadow) or range(shadow.ndim)
    extents = [min(shadow.shape[axis], 2) if shadow.strides[axis] else 1 for axis in order]
    return np.zeros(extents, bool).transpose(np.argsort(order))


def inherit(op: str, result: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> None:
    """Gives the new result of an op the order that NumPy's would have."""
    if isinstance(result, tuple):
        for each in result:
            inherit(op, each, arguments, keywords)
    if not isinstance(result, Variable) or (rank := len(result._node.type.shape)) < 2:
        return
    if op in TAKES_ORDER:
        model = arguments[0] if op.endswith("_like") else None
        if not (getattr(model, "ndim", None) == rank and hasattr(model, "flags")):
            model = result
        result._order = of_copy(model, _argument(op, "order", arguments, keywords))
    elif op in FOLLOWING:
        operands = arguments[0] if op == "concatenate" else arguments
        for x in operands if isinstance(operands, (list, tuple)) else ():
            if x._order if isinstance(x, Variable) else type(x) is np.ndarray and order_of(x):
                arrays = [each for each in operands if isinstance(each, Variable | np.ndarray)]
                result._order = _followed(arrays, rank, _argument(op, "axis", arguments, keywords))
                break


def _followed(arrays: list[Any], rank: int, axis: Any) -> Order:
    """NumPy's iterator chooses the order, for miniatures of the operands."""
    small = [_miniature(x) for x in arrays[:32]]  # it takes no more than 64
    if not all(x.size for x in small):
        return None
    made: Any = np.nditer([*small, None], op_dtypes=[bool] * (len(small) + 1)).operands[-1]
    if made.ndim > rank and axis is not None:  # a reduction
        made = made.any(tuple(map(int, axis)) if isinstance(axis, tuple | list) else int(axis))
    return order_of(made) if made.ndim == rank else None
