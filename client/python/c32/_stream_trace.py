"""Turns a Python function into a graph that suits chunks of any length.

A trace has the lengths that it saw built into it, since Python's `len` gives a plain number. So the
function is traced twice, on stand-ins of two lengths. A number that has changed as the length of
some array did becomes that array's length in the graph. Any other difference is refused.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from ._array import Array, Scalar
from ._connection import Connection
from ._errors import BadType, BadValue
from ._function import Operand, Traced, _named, _output, _type_of
from ._index import tracing_stream
from ._job import Graph
from ._library import lib
from ._node import Node, Parameter, in_order
from ._run import lock
from ._signature import write_literal, write_op
from ._types import type_of

# Longer than any filter, and a multiple of the usual frame lengths, for reshape(-1, n).
STAND_IN_LENGTH = 2**14 * 3**2 * 5**3
LONGEST_STAND_IN = 2**36
SHORT_LENGTH, LONGEST_SHORT = 2**8 * 3**2 * 5**2, 2**21

USES_LENGTH = (
    "the function uses a chunk's length in a way that a stream cannot follow. "
    "It may pass len(x), plus a constant, to an op of c32: for example c32.arange(len(x))"
)


class StreamGraph(NamedTuple):
    graph: Graph
    container: type | None  # as for a prepared function
    constants: dict[str, Node]  # the arrays that the function captured


class _Trace(NamedTuple):
    nodes: list[Node]  # operands first
    outputs: dict[str, Node]
    container: type | None


def _trace(
    function: Traced,
    connection: Connection,
    operands: Mapping[str, Operand],
    fixed: Mapping[str, Any],
    lengths: Mapping[str, int],
) -> _Trace:
    arguments, parameters = dict(fixed), []
    for name, operand in operands.items():
        kind = _type_of(operand)
        if name in lengths:
            kind = type_of(kind.name, (lengths[name], *kind.shape[1:]), kind.origin)
        parameter = Parameter(name, kind, None if isinstance(operand, Node) else operand)
        parameter.connection = connection
        parameters.append(parameter)
        arguments[name] = (Array if kind.shape else Scalar)(parameter)
    token = tracing_stream.set(True)
    try:
        returned, container = _named(function._trace(connection, arguments))
    finally:
        tracing_stream.reset(token)
    if not returned:
        raise BadType("the function returns nothing")
    for each in parameters:
        updated = each.name not in lengths and arguments[each.name]._node is not each
        if updated and returned.get(each.name) is not arguments[each.name]:
            raise BadType(f"to carry {each.name!r}, return it in a dict under that name")
        if each.is_assumed and each.name in returned:
            raise BadType(f"{each.name!r} is carried, so the function cannot read its value")
    outputs = {name: _output(value) for name, value in returned.items()}
    with lock:
        chunks = [each for each in parameters if each.name in lengths]
        return _Trace(list(in_order([*chunks, *outputs.values()])), outputs, container)


def _extents(node: Node) -> tuple[int, ...]:
    return node.type.shape if not node.signature or node.signature.type else ()


class _Writer:
    """Writes the nodes of the first trace, each once its operands and lengths are there."""

    def __init__(self, first: _Trace, second: _Trace) -> None:
        if len(first.nodes) != len(second.nodes):
            raise BadValue(USES_LENGTH)
        self.graph = Graph.of_expressions()
        self.twins = dict(zip(first.nodes, second.nodes))
        self.values: dict[Node, Any] = {}
        self.constants: dict[str, Node] = {}

    def write_all(self) -> None:
        waiting = list(self.twins)
        while waiting:
            left = [node for node in waiting if not self._write(node, exactly=True)]
            if len(left) == len(waiting):
                written = next((node for node in left if self._write(node, exactly=False)), None)
                if written is None:
                    raise BadValue(USES_LENGTH)
                left.remove(written)
            waiting = left

    def _write(self, node: Node, exactly: bool) -> bool:
        twin = self.twins[node]
        if node.signature is None:
            self.values[node] = lib.c32_input(self.graph, self._input_name(node, twin))
            return True
        if not twin.signature or twin.signature.op != node.signature.op:
            raise BadValue(USES_LENGTH)
        if not all(operand in self.values for operand in node.operands):
            return False
        pairs = list(zip(node.scalars, twin.scalars))
        lengths = [self._length(a, b, exactly) if a != b and a == a else () for a, b in pairs]
        if None in lengths:
            return False
        scalars = [self._scalar(a, length) for (a, _), length in zip(pairs, lengths)]
        operands = [self.values[operand] for operand in node.operands]
        self.values[node] = node.signature.write_with(self.graph, operands, scalars)
        return True

    def _input_name(self, node: Node, twin: Node) -> str:
        if isinstance(node, Parameter):
            return node.name
        differs = node.host is not None and node.host.tobytes() != twin.host.tobytes()
        if node.type.shape != twin.type.shape or differs:
            raise BadValue(USES_LENGTH)
        name = f"array {len(self.constants)}"
        self.constants[name] = node
        return name

    def _length(self, a: Any, b: Any, exactly: bool) -> tuple[Node, int] | None:
        """A written array and an axis, whose extent went from a to b, or as far."""
        for node in self.values:
            for axis, (first, second) in enumerate(zip(_extents(node), _extents(self.twins[node]))):
                if type(a) is int and second - first == b - a and (first == a or not exactly):
                    return node, axis
        return None

    def _scalar(self, value: Any, length: Sequence[Any] | None) -> Any:
        if not length:
            return write_literal(self.graph, value)
        node, axis = length
        shape = write_op(self.graph, "shape", [self.values[node]])
        extent = write_op(self.graph, "getitem", [shape, write_literal(self.graph, axis)])
        excess = value - node.type.shape[axis]
        if not excess:
            return extent
        return write_op(self.graph, "add", [extent, write_literal(self.graph, excess)])


def _stand_in_length(rows: int, usual: int, longest: int) -> int | None:
    length = math.lcm(usual, rows)
    return length if length <= longest else None


def _check_host_arrays(trace_at: Callable[[int], _Trace], length: int) -> bool:
    """Refuses np.arange(len(x)) and the like at a short length, since a long stand-in would have
    them fill the host's memory. False if the function does not take that length."""
    try:
        traces = trace_at(length), trace_at(2 * length)
    except ValueError:
        return False
    first, second = (
        [x.type.shape for x in each.nodes if x.signature is None and not isinstance(x, Parameter)]
        for each in traces
    )
    if first != second:
        raise BadValue(USES_LENGTH)
    return True


def graph_of(
    function: Traced,
    connection: Connection,
    chunks: Mapping[str, Node],
    others: Mapping[str, Operand],
    fixed: Mapping[str, Any],
) -> StreamGraph:
    """`others` are inputs of the graph, and `fixed` are built into it."""

    def trace_at(length: int) -> _Trace:
        lengths = dict.fromkeys(chunks, length)
        return _trace(function, connection, {**chunks, **others}, fixed, lengths)

    rows = next(iter(chunks.values())).type.shape[0] or 1
    short = _stand_in_length(rows, SHORT_LENGTH, LONGEST_SHORT) or rows
    longest = LONGEST_STAND_IN if _check_host_arrays(trace_at, short) else STAND_IN_LENGTH
    length = _stand_in_length(rows, STAND_IN_LENGTH, longest) or STAND_IN_LENGTH
    first, second = trace_at(length), trace_at(2 * length)
    writer = _Writer(first, second)
    writer.write_all()
    for name, node in first.outputs.items():
        lib.c32_output(writer.graph, name, writer.values[node])
    lib.c32_graph_check(writer.graph)
    return StreamGraph(writer.graph, first.container, writer.constants)
