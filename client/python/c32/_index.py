"""Reads an index, the i of x[i].

A basic index (integers, slices, None and ...) gives a view. Its offsets are scalars of the run, so
x[i : i + 32] has one signature for every i. Those of a slice that cannot move, such as x[1:], are
written into the graph, where the planner can use them. Any other index goes to the compiler as it
is.
"""

from __future__ import annotations

import operator
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np

from ._apply import Arguments, apply, has_variables
from ._errors import BadIndex, BadType, BadValue
from ._node import Node
from ._ops import OPS
from ._run import record
from ._signature import signature_with_offsets
from ._variable import Variable

WHOLE = slice(None)
TRANSFORMS = {op for op in OPS if "fft" in op} | {"convolve", "correlate"}
MOST_PHASES = 4  # x[i::step] has a plan for each i, up to this step
NOT_AN_INDEX = "only integers, slices, ..., None and integer or boolean arrays are valid indices"

tracing_stream: ContextVar[bool] = ContextVar("tracing_stream", default=False)
"""Slices are then recorded as they were written, since x[1:] must go on for as long as x does."""


class Basic(NamedTuple):
    """An item for each axis, and a None for each new one. Integers are in range and not negative.
    A node is an integer that is still on the server."""

    items: tuple[int | slice | Node | None, ...]
    pattern: tuple[Any, ...]  # all but the offsets that may move
    offsets: list[int]
    is_element: bool  # as for NumPy's scalars, there is an integer for each axis and nothing else
    nodes: list[Node]  # those among the items
    given: tuple[Any, ...] = ()  # the items before they were fitted to the extents


def as_tuple(index: Any) -> tuple[Any, ...]:
    return index if isinstance(index, tuple) else (index,)


def _basic_item(item: Any) -> Any:
    """NotImplemented unless the item is basic."""
    if type(item) in (int, slice) or item is None or item is Ellipsis:
        return item
    if isinstance(item, Variable):
        node = item._node
        if not (item._is_scalar and node.type.dtype.kind in "iu"):
            return NotImplemented
        return int(node.host) if node.is_constant else node
    if isinstance(item, bool | np.bool_ | np.ndarray) or not hasattr(item, "__index__"):
        return NotImplemented
    return operator.index(item)


def _out_of_bounds(value: int, axis: int, extent: int) -> BadIndex:
    return BadIndex(f"index {value} is out of bounds for axis {axis} with size {extent}")


def _range_of(item: slice, extent: int) -> range:
    try:
        return range(*item.indices(extent))
    except (TypeError, ValueError) as error:
        raise (BadType if isinstance(error, TypeError) else BadValue)(str(error)) from None


def _is_anchored(item: slice, step: int) -> bool:
    """Whether it is measured from the ends of its axis, unlike a window that a loop moves."""
    if item.start is None:
        return True
    to_the_end = item.stop is None or operator.index(item.stop) < 0 <= operator.index(item.start)
    return to_the_end and abs(step) <= MOST_PHASES


def is_fresh_transform(node: Node) -> bool:
    """Whether it is a transform or a convolution that has yet to run."""
    return node.signature is not None and node.signature.op in TRANSFORMS


def basic(index: Any, shape: tuple[int, ...], crops: bool = False) -> Basic | None:
    """With `crops`, any slice that takes much of its axis is taken not to move."""
    given = []
    named = ellipses = 0
    for each in as_tuple(index):
        if (item := _basic_item(each)) is NotImplemented:
            return None
        given.append(item)
        if item is Ellipsis:
            ellipses += 1
        elif item is not None:
            named += 1
    if ellipses > 1:
        raise BadIndex("an index can only have a single ellipsis ('...')")
    if named > len(shape):
        raise BadIndex(
            f"too many indices: the array has {len(shape)} axes, but {named} are indexed"
        )
    at = given.index(Ellipsis) if ellipses else len(given)
    given[at : at + 1] = [WHOLE] * (len(shape) - named)

    items: list[Any] = []
    pattern: list[Any] = []
    offsets: list[int] = []
    nodes: list[Node] = []
    axis, is_element = 0, not ellipses
    for item in given:
        key = item
        if type(item) is int:
            if not -shape[axis] <= item < shape[axis]:
                raise _out_of_bounds(item, axis, shape[axis])
            item, key = item % shape[axis], int
            offsets.append(item)
        elif type(item) is slice:
            places = _range_of(item, shape[axis])
            count, is_element = len(places), False
            step = places.step if count > 1 else 1
            if count == shape[axis] and step == 1:
                item, key = WHOLE, Ellipsis
            else:
                start = places.start if count else 0
                stop = start + count * step
                # A negative stop counts from the end, so "before the start" is -1 - extent.
                stop = stop if stop >= 0 else -1 - shape[axis]
                is_fixed = _is_anchored(item, step) or (crops and 4 * count >= shape[axis])
                ends = (start, stop) if is_fixed else (None, None)
                item, key = slice(start, stop, step), (*ends, step, count)
                offsets += item.start, item.stop, step
        elif item is None:
            is_element = False
        elif shape[axis]:
            key = item.type
            nodes.append(item)
        else:
            raise BadIndex(f"axis {axis} has size 0, so it has no element to index")
        axis += item is not None
        items.append(item)
        pattern.append(key)
    return Basic(tuple(items), tuple(pattern), offsets, is_element, nodes, tuple(given))


def take(node: Node, index: Basic) -> Node:
    if tracing_stream.get() and index.given:
        taken: Node = apply("getitem", (node, tuple(map(_advanced_item, index.given))))
        return taken

    def describe() -> Any:
        literals: list[int | None] = []
        for item in index.pattern:
            if isinstance(item, tuple):
                literals += item[:3]
            elif item is int:
                literals.append(None)
        return ("getitem", Arguments((node, index.items)).items, ()), index.offsets, literals

    signature = signature_with_offsets((node.type, index.pattern), describe)
    return record(signature, (node, *index.nodes), index.offsets)


# ---- Integer and boolean arrays ----


def _advanced_item(item: Any) -> Any:
    if isinstance(item, slice):
        bounds = item.start, item.stop, item.step
        return slice(*(None if bound is None else operator.index(bound) for bound in bounds))
    if (plain := _basic_item(item)) is not NotImplemented:
        return plain
    if isinstance(item, bool) or has_variables(item):
        return list(item) if isinstance(item, tuple) else item
    array = np.asarray(item)
    if array.size == 0 and not isinstance(item, np.ndarray):
        array = array.astype(np.int64)
    if array.dtype.kind not in "biu":
        raise BadIndex(NOT_AN_INDEX)
    return array


def _axes_taken(item: Any) -> int:
    if item is None or item is Ellipsis or isinstance(item, bool):
        return 0
    return int(item.ndim) if getattr(item, "dtype", None) == np.dtype(bool) else 1


def advanced(index: Any, shape: tuple[int, ...]) -> tuple[tuple[Any, ...], bool]:
    """The index as the compiler takes it, and whether all of it is known to be in range. Indices
    that are on the host are checked here, so that they raise at their line."""
    items = tuple(map(_advanced_item, as_tuple(index)))
    unnamed = len(shape) - sum(map(_axes_taken, items))
    is_empty = any(isinstance(item, np.ndarray) and item.size == 0 for item in items)
    axis = 0
    checked = checkable = unnamed >= 0 and not is_empty
    for item in items:
        if isinstance(item, np.ndarray) and item.dtype.kind != "b":
            for value in (int(item.min()), int(item.max())) if checkable else ():
                if not -shape[axis] <= value < shape[axis]:
                    raise _out_of_bounds(value, axis, shape[axis])
        elif isinstance(item, Variable | Node | list | np.ndarray):
            checked = False
        axis += max(unnamed, 0) if item is Ellipsis else _axes_taken(item)
    return items, checked
