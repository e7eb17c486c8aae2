"""Ops whose shapes depend on data, in a function that is being differentiated.

Such a function becomes one graph, and Python must know each line's shape. So the op runs at once,
on constants, to find which elements it chooses. Ops of fixed shapes then give the same result, and
the gradient passes through those.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from . import _apply, _tracking
from ._errors import Untraceable
from ._node import Node
from ._ops import OPS
from ._variable import Variable


def _call(op: str, *arguments: Any, **keywords: Any) -> Any:
    return _apply.apply(op, arguments, keywords)


def _nodes(value: Any) -> list[Node]:
    if isinstance(value, tuple | list):
        return [node for item in value for node in _nodes(item)]
    node = value._node if isinstance(value, Variable) else value
    return [node] if isinstance(node, Node) else []


def _constant(value: Any) -> Any:
    """The value without its gradient tracking, so that it can be computed now."""
    node = value._node if isinstance(value, Variable) else value
    if not isinstance(node, Node):
        return type(value)(map(_constant, value)) if type(value) in (tuple, list) else value
    if node.symbolic and (node := _tracking.readable(_call("stop_gradient", node))) is None:
        raise Untraceable("a shape depends on data that a prepared function does not have yet")
    return node


def _now(op: str, *arguments: Any, **keywords: Any) -> Any:
    """Calls the op on constants. Its result has a known shape, and no gradient."""
    return _call(op, *_constant(arguments), **{name: _constant(x) for name, x in keywords.items()})


def _shape(x: Any) -> tuple[int, ...]:
    return tuple(_call("shape", x))


def _positions(x: Any, axis: int | None) -> Node:
    node: Node = _call("arange", _call("size", x) if axis is None else _shape(x)[axis])
    return node


# ---- Ops that choose elements ----


def _getitem(x: Any, index: Sequence[Any]) -> Any:
    indices: list[Any] = []
    for item in _constant(index):
        node = _apply.snapshot(item) if isinstance(item, np.ndarray | list) else item
        is_mask = isinstance(node, Node) and node.type.name == "bool"
        indices += _call("nonzero", node) if is_mask else [item]
    return _call("getitem", x, tuple(indices))


def _compress(condition: Any, a: Any, axis: int | None = None) -> Any:
    return _call("take", a, _now("compress", condition, _positions(a, axis)), axis)


def _extract(condition: Any, arr: Any) -> Any:
    return _compress(_call("ravel", condition), arr)


def _delete(arr: Any, obj: Any, axis: int | None = None) -> Any:
    return _call("take", arr, _now("delete", _positions(arr, axis), obj), axis)


def _repeat(x: Any = None, repeats: Any = None, axis: int | None = None, a: Any = None) -> Any:
    x = a if x is None else x  # NumPy's name for it
    return _call("take", x, _now("repeat", _positions(x, axis), repeats), axis)


def _insert(arr: Any, obj: Any, values: Any, axis: int | None = None) -> Any:
    return _call("insert", arr, _now("flatnonzero", obj), values, axis)  # obj is a mask


def _trim_zeros(filt: Any, trim: str = "fb", axis: Any = None) -> Any:
    kept = _shape(_now("trim_zeros", filt, trim, axis))
    rest = _shape(_now("trim_zeros", filt, "f", axis) if "f" in trim.lower() else filt)
    starts = [whole - left for whole, left in zip(_shape(filt), rest)]
    return _call("getitem", filt, tuple(slice(i, i + n) for i, n in zip(starts, kept)))


def _unique(ar: Any, return_index: bool = False, *flags: Any, **keywords: Any) -> Any:
    _, first, *others = _now("unique", ar, True, *flags, **keywords)
    values = _call("take", ar, first, flags[2] if len(flags) > 2 else keywords.get("axis"))
    results = (values, *[first] * bool(return_index), *others)
    return results if len(results) > 1 else values


def _of_sets(op: str, count: int, *arguments: Any, **keywords: Any) -> Any:
    """Each value is the first element that equals it, in the first `count` arrays."""
    results = _now(op, *arguments, **keywords)
    values = results if isinstance(results, Node) else results[0]
    arrays = [*arguments, *(keywords.get(name) for name in OPS[op].names[len(arguments) :])]
    pool = _call("concatenate", [_call("ravel", x) for x in arrays[:count]])
    distinct, first = _now("unique", pool, True, equal_nan=False)
    positions = _call("take", first, _call("searchsorted", distinct, values))
    values = _call("astype", _call("take", pool, positions), values.type.name)
    return values if isinstance(results, Node) else (values, *results[1:])


# ---- Ops that compute ----


def _bincount(x: Any, weights: Any = None, minlength: Any = 0) -> Any:
    sums = _now("bincount", x, weights, minlength)
    return _call("scatter_add", _call("zeros_like", sums), _call("astype", x, "int64"), weights)


def _lstsq(a: Any, b: Any, rcond: Any = None) -> Any:
    """Only the residuals of a lone matrix have a shape that depends on its rank."""
    is_vector = len(_shape(b)) == 1
    sides = _call("expand_dims", b, 1) if is_vector else b
    x, residuals, rank, values = (
        _call("getitem", each, 0) for each in _call("lstsq", _call("expand_dims", a), sides, rcond)
    )
    if _apply.as_numbers(_constant(rank)) < _shape(a)[1]:
        residuals = _call("getitem", residuals, slice(0))
    return _call("squeeze", x, 1) if is_vector else x, residuals, rank, values


def _find_peaks(x: Any, *arguments: Any, **keywords: Any) -> Any:
    peaks, properties = _now("find_peaks", x, *arguments, **keywords)
    given = dict(zip(OPS["find_peaks"].names[1:], arguments)) | keywords
    wlen, rel_height = given.get("wlen"), given.get("rel_height", 0.5)
    found = dict(properties)

    def sample(offset: int) -> Any:
        return _call("take", x, _call("add", peaks, offset))

    smooth = {
        "peak_heights": sample(0),
        "left_thresholds": _call("subtract", sample(0), sample(-1)),
        "right_thresholds": _call("subtract", sample(0), sample(1)),
    }
    # These have no gradient. Made from x, they are refused if the loss uses them.
    if "prominences" in found:
        smooth["prominences"] = _call("peak_prominences", x, peaks, wlen)[0]
    if "widths" in found:
        names = "widths", "width_heights", "left_ips", "right_ips"
        smooth |= dict(zip(names, _call("peak_widths", x, peaks, rel_height, wlen=wlen)))
    return peaks, tuple(
        (name, _call("astype", smooth[name], values.type.name) if name in smooth else values)
        for name, values in properties
    )


_RULES: dict[str, Callable[..., Any]] = {
    "compress": _compress,
    "extract": _extract,
    "delete": _delete,
    "repeat": _repeat,
    "insert": _insert,
    "trim_zeros": _trim_zeros,
    "unique": _unique,
    "union1d": functools.partial(_of_sets, "union1d", 2),
    "bincount": _bincount,
    "lstsq": _lstsq,
    "find_peaks": _find_peaks,
}
_SUBSETS = "unique_values unique_counts unique_inverse unique_all intersect1d setdiff1d"
_RULES.update({op: functools.partial(_of_sets, op, 1) for op in _SUBSETS.split()})
_GIVING_INDICES = "nonzero", "flatnonzero", "argwhere", "where"


def apply(op: str, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    """Calls the op by its rule. Without one, it refuses to lose the gradient of an operand."""
    if op == "getitem":
        return _getitem(*arguments)
    name, given = OPS[op].name, _nodes([*arguments, *keywords.values()])
    if name in _RULES and any(map(_tracking.is_tracked, given)):
        return _RULES[name](*arguments, **keywords)
    if name not in _GIVING_INDICES:
        _tracking.require_untracked(given, op)
    return _now(op, *arguments, **keywords)
