"""Calls an op on arrays, and gives arrays: views, scalars and memory orders as NumPy has them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _order, _run, _views
from ._apply import apply, as_numbers, constant, has_variables, snapshot
from ._dtypes import DType
from ._errors import BadType, BadValue, Overflow
from ._library import core
from ._node import Node
from ._ops import CREATION, OPS, UFUNCS

if TYPE_CHECKING:
    from . import _array
    from ._array import Array


class classes:
    """The classes of results. `_array` builds them on this module, and then sets them here."""

    Array: type[_array.Array]
    Scalar: type[_array.Scalar]


NUMBERS = (bool, int, float, complex)

# A call like an earlier one goes straight to its node: see core/memo.c. The tables are by op.
recall, remember = core.recall, core.remember
_memos: defaultdict[str, dict[Any, Any]] = defaultdict(dict)
_view_memos: defaultdict[str, dict[Any, Any]] = defaultdict(dict)  # before the result is a view

# As in NumPy, a 0-d result of any other op is a scalar.
GIVE_ARRAYS = {"astype", "copy", "where", *_views.VIEW_OPS} | {
    name for name, op in OPS.items() if op.group == CREATION and not op.is_random
}

# As in NumPy, these give the very array if they leave its shape alone.
MAY_GIVE_ITSELF = {"atleast_1d", "atleast_2d", "atleast_3d", "squeeze"}


def wrap(result: Any, scalars: bool = True) -> Any:
    """Arrays for the nodes in a result."""
    if isinstance(result, Node):
        return classes.Array(result) if result.type.shape or not scalars else classes.Scalar(result)
    if isinstance(result, tuple | list):
        return type(result)(wrap(item, scalars) for item in result)
    return result


def _computed_on_host(ufunc: np.ufunc, arguments: Sequence[Any]) -> Node | None:
    """Arithmetic on plain numbers, as in c32.sqrt(2), is not worth a request."""
    numbers = []
    for argument in arguments:
        if isinstance(argument, classes.Array):
            if not argument._node.is_constant:
                return None
            numbers.append(argument._node.host)
        elif type(argument) in NUMBERS or isinstance(argument, np.number | np.bool_):
            numbers.append(argument)
        else:
            return None
    try:
        result = ufunc(*numbers) if len(numbers) == ufunc.nin else None
    except TypeError:
        return None  # the compiler takes some that NumPy does not, and else says why
    except (ValueError, OverflowError) as error:
        raise (BadValue if isinstance(error, ValueError) else Overflow)(str(error)) from None
    return constant(result) if isinstance(result, np.generic) else None


def _as_layout(value: Any) -> Any:
    """A view's shape, axes or cuts, with any arrays fetched: its layout must be known here."""
    if isinstance(value, classes.Array) and not value._node.symbolic:
        return as_numbers(value)
    if type(value) in (tuple, list):
        return type(value)(map(_as_layout, value))
    return value


def operate(op: str, arguments: Sequence[Any], keywords: Mapping[str, Any] | None = None) -> Any:
    """Applies an op, and gives arrays: views of its first argument, where NumPy's would be."""
    if ufunc := UFUNCS.get(op):
        if not keywords and (node := _computed_on_host(ufunc, arguments)):
            return classes.Scalar(node)
        # To the compiler, as to Python, two lists that are added are joined.
        arguments = [node_of(x) if isinstance(x, list | tuple) else x for x in arguments]
    source = arguments[0] if arguments else None
    if op in _order.READS_IN_ORDER and isinstance(source, classes.Array):
        source, arguments, keywords = _order.resolved(op, source, arguments, keywords or {})
    if op in _views.VIEW_OPS and isinstance(source, classes.Array) and not source._is_scalar:
        arguments = [source, *map(_as_layout, arguments[1:])]
        keywords = {name: _as_layout(x) for name, x in (keywords or {}).items()}
        with _run.lock:
            memos, given = _view_memos[op], tuple(arguments)
            if (result := recall(memos, given, keywords)) is None:
                result = wrap(apply(op, given, keywords), op == "unstack")
                remember(memos, given, keywords, result)
            if op in MAY_GIVE_ITSELF and result.shape == source.shape:
                return source
            return _views.share(op, result, source, arguments[1:], keywords or {})
    result = apply(op, arguments, keywords)
    gives_array = op in GIVE_ARRAYS and isinstance(result, Node)
    stays_scalar = isinstance(source, classes.Scalar) and (op == "astype" or op in _views.VIEW_OPS)
    result = wrap(result, not gives_array or stays_scalar)
    _order.inherit(op, result, arguments, keywords or {})
    return result


def call(op: str, /, *arguments: Any, **keywords: Any) -> Any:
    """As `operate`, with Python's own syntax for the arguments."""
    memos = _memos[op]
    if (result := recall(memos, arguments, keywords)) is not None:
        return result
    if op in UFUNCS and arguments and issubclass(type(arguments[0]), np.inexact):
        return call(op, classes.Scalar(constant(arguments[0])), *arguments[1:], **keywords)
    result = operate(op, arguments, keywords)
    return remember(memos, arguments, keywords, result) if is_repeatable(op, arguments) else result


def is_repeatable(op: str, arguments: Sequence[Any]) -> bool:
    """Whether the types of its arguments decide all that a call does, so it can be remembered."""
    if op in _views.VIEW_OPS:
        return bool(arguments) and isinstance(arguments[0], classes.Scalar)
    return not OPS[op].is_random and op != "eigvals"  # whose dtype depends on its values


def node_of(value: Any) -> Node:
    """The values that an array, a number or a nested list has now."""
    if isinstance(value, classes.Array):
        return value._node
    if not has_variables(value):
        return snapshot(value)
    node: Node = join("stack", [classes.Array(node_of(item)) for item in value])._node
    return node


MOST_JOINED = 256


def join(op: str, arrays: Any, /, *rest: Any, **keywords: Any) -> Any:
    """Calls `stack` or the like, in groups if there are more arrays than a graph has inputs."""
    if not isinstance(arrays, list | tuple) or len(arrays) <= MOST_JOINED:
        return call(op, arrays, *rest, **keywords)
    groups = []
    for start in range(0, len(arrays), MOST_JOINED):
        group = call(op, list(arrays[start : start + MOST_JOINED]), *rest, **keywords)
        groups.append(group if group._node.symbolic else group.compute())
    return join("concatenate" if op == "stack" else op, groups, *rest, **keywords)


def casts_to(source: Any, target: Any, casting: Any) -> bool:
    """As np.can_cast. Of c32's own dtypes, only complex32 holds all the values of another."""
    if casting in ("no", "equiv", "safe") and DType in (type(source), type(target)):
        if source == target or casting != "safe":
            return bool(source == target)
        if isinstance(target, DType):
            fits = (
                source.name in ("ci8", "cu8")
                if isinstance(source, DType)
                else np.can_cast(source, "f2")
            )
            return target == "complex32" and fits
    source, target = (
        {"c": "c8", "f": "f4"}[each.kind] if isinstance(each, DType) else each
        for each in (source, target)
    )
    return np.can_cast(source, target, casting)


def write_result(target: Any, result: Array, op: str, casting: str = "same_kind") -> None:
    """Writes the result of an op to its `out`, which may be a NumPy array."""
    if not isinstance(target, classes.Array | np.ndarray):
        raise BadType(f"{op}: out must be an array, not {type(target).__name__}")
    if result.dtype != target.dtype and not casts_to(result.dtype, target.dtype, casting):
        raise BadType(f"{op}: cannot cast {result.dtype} to {target.dtype} by the rule {casting!r}")
    if result.shape != target.shape:
        extents = zip(reversed(result.shape), reversed(target.shape))
        if (
            op not in UFUNCS
            or result.ndim > target.ndim
            or any(a not in (1, b) for a, b in extents)
        ):
            raise BadValue(f"{op}: the result has shape {result.shape}, but out has {target.shape}")
        result = call("broadcast_to", result, target.shape)
    if isinstance(target, np.ndarray):
        np.copyto(target, np.asarray(result), casting="unsafe")
    else:
        _views.write(target, _views.cast(result._node, target._node.type.name))
