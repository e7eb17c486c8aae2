"""Applies an op to Python's values, and gives nodes. A mistake raises here, at its line."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _dlpack, _gpu, _known_shapes, _run, _tracking
from ._connection import Connection, Handle, current
from ._dtypes import DType, dtype_name, wire_form
from ._errors import BadType, Untraceable
from ._node import Node, same_connection, tracing
from ._ops import LOOPS, OPS, Op
from ._signature import Body, NeedsValue, Results, Signature, signature_of
from ._types import Type
from ._variable import Variable

INLINE_BYTES = 1 << 14  # a NumPy operand up to this size is sent with its run
LONGEST_LIST = 16  # a longer list of numbers is an array

_constant_signatures: dict[type, Signature] = {}  # of floats, whose values do not matter


# ---- Values from the host ----


def host_data(value: Any) -> NDArray[Any]:
    if not isinstance(value, np.ndarray) and hasattr(value, "__dlpack__"):
        value = _dlpack.view(value)
    return wire_form(value)


def upload(data: NDArray[Any], connection: Connection | None = None) -> Node:
    connection = connection or current()
    _run.make_room(connection, data.nbytes)
    return Node.of_handle(Handle.upload(connection, data))


def from_gpu(
    value: Any, connection: Connection | None = None, copy: bool | None = None
) -> Node | None:
    """The values of a tensor on a GPU that the daemon shares. None for anything else."""
    ordinal = _dlpack.gpu_of(value)
    if ordinal is None:
        return None
    connection = connection or current()
    if not connection._shares(ordinal):
        return None
    handle, axes = _gpu.take(value, ordinal, connection, copy)
    node = Node.of_handle(handle)
    return node if axes is None else apply("transpose", (node, axes))


def constant(value: Any) -> Node:
    """A NumPy scalar. It travels as a Python scalar does, but has a dtype."""
    node: Node
    if signature := _constant_signatures.get(type(value)):
        node = _run.record(signature, (), (value.item(),))
    else:
        node = apply("array", (value.item(), dtype_name(value.dtype)))
        if isinstance(value, np.inexact) and node.signature and not node.signature.pins_floats:
            _constant_signatures[type(value)] = node.signature
    node.host, node.is_constant = value, True
    return node


def snapshot(value: Any, connection: Connection | None = None) -> Node:
    """The values that something on the host, or another library's tensor, has now."""
    if node := from_gpu(value, connection):
        return node
    data = host_data(value)
    if data.ndim == 0 and not data.dtype.names:
        return constant(data[()])
    return Node.of_host(data.copy()) if data.nbytes <= INLINE_BYTES else upload(data, connection)


def connection_among(values: Iterable[Any]) -> Connection | None:
    connection = None
    for value in values:
        if isinstance(value, Variable | Node):
            node = value if isinstance(value, Node) else value._node
            connection = same_connection(connection, node.connection)
        elif isinstance(value, tuple | list):
            connection = same_connection(connection, connection_among(value))
    return connection


def has_variables(value: Any) -> bool:
    if not isinstance(value, tuple | list):
        return isinstance(value, Variable)
    kinds = set(map(type, value))
    return not kinds <= {bool, int, float, complex} and any(map(has_variables, value))


def _is_long_list(items: Sequence[Any]) -> bool:
    """Whether it is a long list of numbers, or of such lists of one length."""
    size = 1
    row: Any = items
    while isinstance(row, tuple | list | range) and row:
        size, row = size * len(row), row[0]
    if size <= LONGEST_LIST or not np.isscalar(row) or has_variables(items):
        return False
    try:
        return np.asarray(items).dtype.kind in "biufc"
    except ValueError:  # its rows differ in length, as those of `concatenate` may
        return False


# ---- Arguments ----


def integer_class(value: int) -> int:
    """Integers of one sign and bit length fit the same dtypes."""
    return value.bit_length() if value >= 0 else ~(~value).bit_length()


class Arguments:
    """Splits arguments into a form, operands and scalars: see `_signature`."""

    __slots__ = ("_values", "items", "operands", "scalars")

    def __init__(self, values: Sequence[Any]) -> None:
        self._values = values
        self.operands: list[Node] = []
        self.scalars: list[Any] = []
        self.items = tuple([self._item(value) for value in values])

    def _item(self, value: Any) -> Any:
        kind = type(value)
        if isinstance(value, Variable):
            node = value._node
        elif kind is float or kind is complex:
            self.scalars.append(value)
            return kind
        elif kind is int and -(2**63) <= value < 2**63:
            self.scalars.append(value)
            return integer_class(value)
        elif value is None or kind in (str, bool, int) or value is Ellipsis:
            return "literal", value
        elif isinstance(value, Node):
            node = value
        elif kind is Known or (isinstance(value, tuple | list) and not _is_long_list(value)):
            return "list" if isinstance(value, list) else "tuple", *map(self._item, value)
        elif kind is Closure:
            return "function", value.body, *map(self._item, value.captures)
        elif kind is slice:
            return "slice", *map(self._item, (value.start, value.stop, value.step))
        elif kind is range and len(value) <= LONGEST_LIST:
            return "list", *map(self._item, value)
        elif isinstance(value, DType | np.dtype | type):
            return "literal", dtype_name(value)
        elif isinstance(value, str):
            return "literal", str(value)
        elif isinstance(value, int):  # of a subclass, such as an IntEnum
            return self._item(int(value))
        else:
            node = snapshot(value, connection_among(self._values))
        self.operands.append(node)
        return node.type


class Known(list[Any]):
    """A list that stays one, however long it is."""


@dataclass
class Closure:
    """A traced function, as an argument of an op: see `_subgraph`."""

    body: Body
    captures: list[Any]  # nodes and Python's numbers
    draws: bool  # random values, which differ in every run


def as_numbers(value: Any) -> Any:
    """The same, with Python's numbers and lists in place of arrays."""
    if isinstance(value, Variable | Node):
        value = _run.values_of(value if isinstance(value, Node) else value._node)
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, tuple) and len(value) <= LONGEST_LIST:
        return tuple(map(as_numbers, value))
    return Known(map(as_numbers, value)) if isinstance(value, tuple | list | range) else value


def _with_seed(
    op: Op, arguments: Sequence[Any], keywords: Mapping[str, Any]
) -> tuple[Sequence[Any], Mapping[str, Any], bool]:
    """Without a seed the server draws anew in every run, so an array would change its values.
    Only a prepared function wants that, and then the last result is true."""
    position = op.position("seed")
    by_position = position is not None and position < len(arguments)
    if (arguments[position or 0] if by_position else keywords.get("seed")) is not None:
        return arguments, keywords, False
    if tracing.get():
        return arguments, keywords, True
    # Of one bit length, and so of one signature.
    seed = int.from_bytes(os.urandom(8), "little") >> 2 | 1 << 62
    if by_position:
        return [seed if i == position else x for i, x in enumerate(arguments)], keywords, False
    return arguments, {**keywords, "seed": seed}, False


# ---- Calls ----


def _naming_the_culprit(error: BadType, op: str, named: Iterable[tuple[str, Any]]) -> BadType:
    """For an argument that is no number, array or text, such as a function."""
    for name, value in named:
        if not isinstance(value, Variable | Node | Closure | np.ndarray | Sequence):
            try:
                Arguments([value])
            except BadType:
                return BadType(f"{op}: {name} cannot be a {type(value).__name__}: {error}")
    return error


def apply(op: str, arguments: Sequence[Any], keywords: Mapping[str, Any] | None = None) -> Any:
    """A node, a tuple or list of results, or a plain number such as a size."""
    row = OPS[op]
    draws = row.group == LOOPS and any(type(x) is Closure and x.draws for x in arguments)
    if row.is_random:
        arguments, keywords, draws = _with_seed(row, arguments, keywords or {})
    names = tuple(keywords) if keywords else ()
    values = [*arguments, *keywords.values()] if keywords else arguments
    made_known: tuple[str, ...] = ()
    while True:
        try:
            split = Arguments(values)
        except BadType as error:
            parameters = [*map(row.name_at, range(min(len(arguments), len(row.names)))), *names]
            raise _naming_the_culprit(error, op, zip(parameters, values)) from None
        try:
            signature = signature_of((op, split.items, names), split.scalars)
            break
        except NeedsValue as needed:
            parameter = needed.parameter
        if parameter in made_known:
            raise BadType(f"{op}: {parameter} must be a number, not an array")
        made_known += (parameter,)
        parameters = [*map(row.name_at, range(len(arguments)))]
        parameters += [name if name in row.names else parameter for name in names]  # a synonym
        if parameter not in parameters:  # as reshape calls its starred extents a shape
            parameter = row.name_at(len(arguments) - 1)
        for name, x in zip(parameters, values):
            if name == parameter:
                _tracking.require_untracked(Arguments([x]).operands, f"{op}, by {parameter},")
        values = [as_numbers(x) if name == parameter else x for name, x in zip(parameters, values)]

    if not _has_arrays(signature.result):
        return _unpack(signature.result, None)
    if signature.depends_on_data and _waits_for_gradient(split.operands):
        return _known_shapes.apply(op, arguments, keywords or {})
    node = _run.record(signature, split.operands, split.scalars)
    if draws and (trace := tracing.get()):
        node.symbolic = True
        trace.draws.append(node)
    result = node if signature.type else _unpack(signature.result, node)
    if signature.depends_on_data:
        if node.symbolic:
            raise Untraceable(
                f"{op}: the shape depends on data, so this cannot be repeated on the server; "
                "call it in a Python loop, or prepare it as program text"
            )
        _run.store(list(_nodes_in(result)))
    elif draws and not node.symbolic:  # a second run would give other values
        _run.start(list(_nodes_in(result)))
    return result


def _waits_for_gradient(operands: Sequence[Node]) -> bool:
    is_symbolic = any(operand.symbolic for operand in operands)
    return is_symbolic and bool(_tracking.variables.get()) and not tracing.get()


def _nodes_in(result: Any) -> Iterator[Node]:
    if isinstance(result, Node):
        yield result
    elif isinstance(result, tuple | list):
        for item in result:
            yield from _nodes_in(item)


def _has_arrays(result: Any) -> bool:
    return isinstance(result, Type) or (
        isinstance(result, Results) and any(map(_has_arrays, result.items))
    )


def _unpack(result: Any, node: Node | None) -> Any:
    if not isinstance(result, Results):
        return node if isinstance(result, Type) else result
    items = []
    for position, item in enumerate(result.items):
        taken = None
        if node and node.signature and _has_arrays(item):
            signature = Signature.of_item(position, item, node.signature.depends_on_data)
            taken = _run.record(signature, (node,), ())
        items.append(_unpack(item, taken))
    return result.container(items)
