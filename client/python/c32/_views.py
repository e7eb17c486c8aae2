"""Makes views, and writes to arrays and through views, as NumPy does.

Each view op is also applied to a *shadow*: a NumPy array with the same layout, whose elements have
no bytes. So NumPy itself says where a view's elements lie, and whether a reshape has to copy.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from . import _index, _run
from ._apply import Arguments, apply, as_numbers
from ._dtypes import OWN
from ._errors import BadIndex, BadType, BadValue
from ._node import Node, tracing
from ._run import lock, record, values_of
from ._signature import signature_with_offsets
from ._types import Type
from ._variable import Step, Variable, View

Shadow = NDArray[Any]

LARGE_COMPLEX32_BYTES = 16 << 20  # copying a smaller array costs a GPU less than two more runs
SMALL_PATCH_RATIO = 4

# Not a record with no fields: NumPy describes records in Python, and drops a Ctrl-C meanwhile.
_NOTHING = np.empty(1, dtype="V0")
_START = _NOTHING.ctypes.data


@functools.lru_cache(maxsize=1024)
def _dense(shape: tuple[int, ...], order: tuple[int, ...] | None = None) -> Shadow:
    if order:
        return _dense(tuple([shape[axis] for axis in order])).transpose(np.argsort(order))
    strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    return as_strided(_NOTHING, shape, strides)


def _offset(shadow: Shadow) -> int:
    return int(shadow.ctypes.data - _START)


def shadow_of(x: Variable) -> Shadow:
    view = x._view
    if view:
        return view.shadow
    shadow = _dense(x._node.type.shape, x._order)
    return as_strided(shadow, writeable=False) if x._read_only else shadow


def order_of(shadow: NDArray[Any]) -> tuple[int, ...] | None:
    """The axes from the largest stride to the smallest, or None for C order."""
    return _order_of(shadow.shape, shadow.strides) if shadow.ndim > 1 else None


@functools.lru_cache(maxsize=1024)
def _order_of(shape: tuple[int, ...], strides: tuple[int, ...]) -> tuple[int, ...] | None:
    steps = [abs(stride) for stride in strides]
    axes = [axis for axis, extent in enumerate(shape) if extent > 1 and steps[axis]]
    ranked = sorted(axes, key=lambda axis: -steps[axis])
    if ranked == axes:
        return None
    return tuple([ranked.pop(0) if axis in axes else axis for axis in range(len(shape))])


def in_bytes(x: Variable) -> Shadow:
    """As the shadow, but its strides and address count bytes. Its elements must not be read."""
    shadow, view, size = shadow_of(x), x._view, x._node.type.dtype.itemsize
    step = view.owner._node.type.dtype.itemsize if view and view.part else size
    start = _full_offset(view) * step + (size if view.part == "imag" else 0) if view else 0
    first = as_strided(_NOTHING, (2,), (start,))[1:]
    interface = first.__array_interface__ | {"typestr": f"|V{size}", "descr": [("", f"|V{size}")]}
    interface |= {"shape": shadow.shape, "strides": tuple([step * n for n in shadow.strides])}
    return np.asarray(SimpleNamespace(__array_interface__=interface))


def fetched_with_strides(x: Variable) -> NDArray[Any]:
    """The values, laid out as `in_bytes` says, within a copy of their base. Code that has read the
    strides may pass them to NumPy's as_strided, which would read beyond a dense copy."""
    owner = x._view.owner if x._view and not x._view.reinterprets else x
    base = np.transpose(values_of(owner._node), owner._order or range(shadow_of(owner).ndim)).copy()
    place, dtype = in_bytes(x), x._node.type.dtype
    offset = _offset(place) if place.size else 0
    return np.ndarray(place.shape, dtype, base, offset, place.strides)


def is_contiguous(x: Variable, order: str = "C") -> bool:
    shadow = shadow_of(x).T if order == "F" else shadow_of(x)
    if shadow.size <= 1:
        return True
    dense = _dense(shadow.shape)
    same = all(n == 1 or a == b for n, a, b in zip(shadow.shape, shadow.strides, dense.strides))
    return same and not (x._view and x._view.part)


# ---- What each op does to a shadow. None means that it copies. ----


def _reshaped(x: Variable, shape: Any, rest: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    order = rest[-1] if rest and isinstance(rest[-1], str) else keywords.get("order")
    try:
        return shadow_of(x).reshape(shape, order="F" if order == "F" else "C", copy=False)
    except ValueError:
        return None


def _raveled(x: Variable, shape: Any, rest: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    order = "F" if "F" in (*rest, keywords.get("order")) else "C"
    return _reshaped(x, shape, (), {"order": order}) if is_contiguous(x, order) else None


def _transposed(x: Variable, _: Any, rest: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    return shadow_of(x).transpose(*rest, *keywords.values())


def _as_numpy_does(name: str) -> Callable[..., Any]:
    function = operator.attrgetter(name)(np)

    def rule(x: Variable, _: Any, rest: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        options = {name: as_numbers(value) for name, value in keywords.items()}
        return function(shadow_of(x), *map(as_numbers, rest), **options)

    return rule


def _broadcast(x: Variable, shape: Any, *_: Any) -> Any:
    return np.broadcast_to(shadow_of(x), shape)


def _diag(x: Variable, _: Any, rest: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    return np.diag(shadow_of(x), *rest, **keywords) if shadow_of(x).ndim == 2 else None


MIRRORED = """
    swapaxes moveaxis rollaxis matrix_transpose flip fliplr flipud rot90 diagonal linalg.diagonal
    linalg.matrix_transpose split array_split hsplit vsplit dsplit unstack
""".split()

SHADOW_RULES: dict[str, Callable[..., Any]] = {
    **{name: _as_numpy_does(name) for name in MIRRORED},
    **dict.fromkeys(["reshape", "squeeze", "expand_dims"], _reshaped),
    **dict.fromkeys(["atleast_1d", "atleast_2d", "atleast_3d"], _reshaped),
    **dict.fromkeys(["transpose", "T", "permute_dims"], _transposed),
    "mT": _as_numpy_does("matrix_transpose"),
    "sliding_window_view": _as_numpy_does("lib.stride_tricks.sliding_window_view"),
    "ravel": _raveled,
    "broadcast_to": _broadcast,
    "diag": _diag,
}
VIEW_OPS = {*SHADOW_RULES, "real", "imag", "view"}


# ---- Making views ----


def _steps_to(node: Node, source: Node, before: Step | None) -> Step:
    """The node is a call on `source`, or an item of such a call's results."""
    if node.operands[0] is not source:
        before = _steps_to(node.operands[0], source, before)
    return Step(before, node.signature, tuple(node.operands[1:]), node.scalars)


def _attach(result: Variable, x: Variable, shadow: Shadow) -> View:
    """Makes a new array, which is a call on x, a view with that shadow."""
    node, parent = result._node, x._view
    node.is_view = True
    steps = _steps_to(node, x._node, parent.steps if parent else None)
    if parent is None or parent.reinterprets:
        view = View(x._root, steps, node, x, shadow)
    else:
        view = View(parent.root, steps, node, parent.owner, shadow, parent.shifts, parent.part)
    result._become(view)
    result._order = order_of(shadow)
    return view


def share(
    op: str, result: Any, x: Variable, rest: Sequence[Any], keywords: Mapping[str, Any]
) -> Any:
    """Makes the new result of a view op on x share x's elements, wherever NumPy's does."""
    if op in ("real", "imag"):
        return _share_part(op, result, x)
    if op == "view":
        shape = result._node.type.shape
        if shape != x._node.type.shape and shadow_of(x).size > 1 and not _ends_densely(x):
            raise BadValue("to change to a dtype of another size, the last axis must be contiguous")
        shadow = _dense(shape, x._order).view()
        shadow.flags.writeable = shadow_of(x).flags.writeable
        view = _attach(result, x, shadow)
        view.owner, view.shifts, view.part, view.reinterprets = x, (), None, True
    elif isinstance(result, Variable):
        shadow = SHADOW_RULES[op](x, result._node.type.shape, rest, keywords)
        if isinstance(shadow, np.ndarray):  # else NumPy copies, or gives a scalar
            _attach(result, x, shadow)
    elif op != "unstack" or shadow_of(x).ndim > 1:  # else they are scalars
        for each, shadow in zip(result, SHADOW_RULES[op](x, None, rest, keywords)):
            _attach(each, x, shadow)
    return result


def share_einsum(result: Variable, subscripts: Any, x: Variable) -> Variable:
    """As in NumPy, an einsum of one array that sums nothing, such as "ii->i", gives a view."""
    if isinstance(subscripts, str) and not result._is_scalar:
        summed, arrow, kept = subscripts.partition("->")
        labels = [label for label in summed if label.isalpha()]
        if set(labels) <= set(kept) if arrow else len(set(labels)) == len(labels):
            _attach(result, x, np.einsum(subscripts, shadow_of(x)))
    return result


def _ends_densely(x: Variable) -> bool:
    shadow = in_bytes(x)
    return shadow.shape[-1] == 1 or shadow.strides[-1] == shadow.itemsize


def _share_part(part: str, result: Variable, x: Variable) -> Variable:
    shadow = shadow_of(x)
    if x._node.type.dtype.kind == "c":
        _attach(result, x, shadow).part = part
    elif part == "real":
        return x
    else:
        result._order = x._order if is_contiguous(x, "F") else None
        result._read_only = True  # it is all zeros
    return result


def strided(
    x: Variable, shape: tuple[int, ...], strides: tuple[int, ...], writeable: bool, kind: Any
) -> Any:
    """A view of class `kind` that starts at x's first element. The strides are in bytes."""
    view = x._view
    owner = view.owner if view and not view.reinterprets else x
    whole, size = owner._node, owner._node.type.dtype.itemsize
    if (view and view.part) or any(stride % size for stride in strides):
        raise BadValue("as_strided: the strides must be whole elements of the array's base")
    start = _full_offset(view) if view else 0
    first = as_strided(_NOTHING, (2,), (start,))[1:]
    shadow = as_strided(first, shape, [stride // size for stride in strides], writeable=writeable)
    low, high = _span(shadow)
    if shadow.size and (low < 0 or high >= whole.type.size):
        raise BadValue("as_strided: the view would reach outside the array's base")
    places = apply("full", (shape, start))
    for axis, (extent, step) in enumerate(zip(shape, shadow.strides)):
        line = apply("reshape", (apply("arange", (extent,)), (-1, *[1] * (len(shape) - axis - 1))))
        places = apply("add", (places, apply("multiply", (line, step))))
    with lock:
        ordered = apply("transpose", (whole, owner._order)) if owner._order else whole
        result = kind(apply("take", (ordered, places)))
        result._node.is_checked = True
        _attach(result, owner, shadow)
    return result


def share_indexed(result: Variable, x: Variable, index: _index.Basic) -> None:
    shadow, shifts = _select(x, index)
    _attach(result, x, shadow).shifts += shifts


def _select(x: Variable, index: _index.Basic) -> tuple[Shadow, tuple[Any, ...]]:
    shadow = shadow_of(x)
    if not index.nodes:
        plain: Any = (*index.items, ...)
        return shadow[plain], ()
    items: list[Any] = [0 if isinstance(item, Node) else item for item in index.items]
    axes = [item for item in index.items if item is not None]
    places = zip(axes, shadow.shape, shadow.strides)
    return shadow[(*items, ...)], tuple([each for each in places if isinstance(each[0], Node)])


# ---- Writing ----


def require_writable(x: Variable) -> None:
    if x._is_scalar:
        raise BadType("a scalar cannot be changed; make a 0-d array of it with c32.asarray")
    if not x._view.shadow.flags.writeable if x._view else x._read_only:
        raise BadValue("assignment destination is read-only")
    if (trace := tracing.get()) and id(x._root) in trace.captured:
        raise BadType("a traced function cannot change an array that it captures; pass it in")


def set_writable(x: Variable, writable: bool) -> None:
    if x._view is None:
        x._read_only = not writable
    elif not writable:
        x._view.shadow = as_strided(x._view.shadow, writeable=False)
    elif not x._view.shadow.flags.writeable:
        raise BadValue("a read-only view cannot be made writable; copy it")


def cast(node: Node, name: str) -> Node:
    """To the dtype of an array that is written. complex32 keeps its range."""
    if node.type.name != name or node.type.weak:
        node = apply("array" if name in OWN else "astype", (node, name))
    return node


def assigned(kind: Type, value: Any) -> Node:
    """What an array of that type holds after x[...] = value."""
    if isinstance(value, Variable) and value._node.type.stored == kind.stored:
        return cast(value._node, kind.name)
    blank = apply("zeros", (kind.shape, kind.name))
    return cast(apply("setitem", (blank, ..., value)), kind.name)


def write(x: Variable, node: Node) -> None:
    """Gives x new values, of its dtype and shape."""
    require_writable(x)
    if not _is_small_complex32_patch(x, node):
        _write(x, node)
        return
    # A run that rounds to complex32 may have to be redone with an exponent, so it overwrites
    # nothing, and would copy the whole array. So the patch is rounded in one run, and stored in the
    # next, which rounds nothing and is in place.
    _run.start([x._root._node, node] if node.signature else [x._root._node])
    _write(x, node)
    _run.start([x._root._node])


def _is_small_complex32_patch(x: Variable, patch: Node) -> bool:
    if patch.type.name != "complex32" or x._view is None or tracing.get():
        return False
    whole = x._root._node
    least = max(LARGE_COMPLEX32_BYTES, SMALL_PATCH_RATIO * patch.type.nbytes)
    return whole.type.nbytes >= least and not (whole.symbolic or patch.symbolic)


def _write(x: Variable, node: Node) -> None:
    view = x._view
    with lock:
        if view is None:
            node.is_view = False
            x._replace(node)
        elif view.reinterprets:
            _write(view.owner, apply("view", (node, view.owner._node.type.name)))
        elif node.type.size:
            _write(view.owner, _patched(view, node))


def _full_offset(view: View) -> int:
    offset = _offset(view.shadow)
    for node, extent, stride in view.shifts:
        position = int(values_of(node))
        if not -extent <= position < extent:
            raise BadIndex(f"index {position} is out of bounds for an axis with size {extent}")
        offset += position % extent * stride
    return offset


def _in_c_order(view: View, offset: int) -> tuple[int, tuple[int, ...]] | None:
    """The view's offset and strides if its owner were in C order, as its values are. None if one of
    its axes runs across several of the owner's."""
    owner, shadow = _dense(view.owner._node.type.shape, view.owner._order), view.shadow

    def position(offset: int) -> Any:
        return offset // np.array(owner.strides) % owner.shape

    start = position(offset)
    steps = np.array([position(offset + each) - start for each in shadow.strides], int)
    steps = steps.reshape(shadow.ndim, owner.ndim)
    reach = steps * (np.array(shadow.shape, int) - 1)[:, None]
    low, high = start + reach.clip(max=0).sum(0), start + reach.clip(min=0).sum(0)
    if (low < 0).any() or (high >= owner.shape).any():
        return None
    strides = _dense(owner.shape).strides
    return int(start @ strides), tuple((steps @ strides).tolist())


def _patched(view: View, values: Node) -> Node:
    offset, order, whole = _full_offset(view), view.owner._order, view.owner._node
    target = whole if view.part is None else apply(view.part, (whole,))
    place = _in_c_order(view, offset) if order else (offset, view.shadow.strides)
    if order and place is None:
        target = apply("transpose", (target, order))
        values = _put_strided(target, values, offset, view.shadow.strides)
        values = apply("transpose", (values, tuple(np.argsort(order).tolist())))
    elif place and not _covers(view, whole):
        values = _put_strided(target, values, *place)
    if view.part == "real":
        values = apply("complex", (values, apply("imag", (whole,))))
    elif view.part == "imag":
        values = apply("complex", (apply("real", (whole,)), values))
    return cast(values, whole.type.name)


def _put_strided(target: Node, values: Node, offset: int, strides: tuple[int, ...]) -> Node:
    def describe() -> Any:
        call = Arguments((target, values, offset, strides))
        return ("put_strided", call.items, ()), call.scalars, (None, *strides)

    signature = signature_with_offsets((target.type, values.type, strides), describe)
    node = record(signature, (target, values), (offset, *strides))
    node.is_checked = True
    return node


def _covers(view: View, whole: Node) -> bool:
    dense = _dense(whole.type.shape, view.owner._order)
    return (view.shadow.shape, view.shadow.strides) == (dense.shape, dense.strides)


def is_same_view(a: Variable, b: Variable) -> bool:
    """Whether they are views of the very same elements, as after x[1:] += 1."""
    first, second = a._view, b._view
    if not (first and second) or first.reinterprets or second.reinterprets:
        return False
    return first.owner is second.owner and _place(first) == _place(second)


def _place(view: View) -> tuple[Any, ...]:
    shadow = view.shadow
    return shadow.shape, shadow.strides, _offset(shadow), view.shifts, view.part


def may_overlap(a: Variable, b: Variable) -> bool:
    """False only if they have no element in common."""
    first, second = a._view, b._view
    if a._root is not b._root or not (first and second):
        return a._root is b._root
    if first.owner is not second.owner or any(v.shifts or v.reinterprets for v in (first, second)):
        return True
    (low, high), (other_low, other_high) = _span(first.shadow), _span(second.shadow)
    return low <= other_high and other_low <= high


def _span(shadow: Shadow) -> tuple[int, int]:
    reaches = [(extent - 1) * stride for extent, stride in zip(shadow.shape, shadow.strides)]
    offset = _offset(shadow)
    return offset + sum(min(x, 0) for x in reaches), offset + sum(max(x, 0) for x in reaches)
