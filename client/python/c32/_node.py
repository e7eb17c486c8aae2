"""Expressions, and writing them as a graph."""

from __future__ import annotations

import ctypes
import secrets
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from ._connection import Connection, Handle, current
from ._dtypes import ArrayType
from ._job import Binding, Graph
from ._library import CValue, lib

tracing: ContextVar[Connection | None] = ContextVar("tracing", default=None)
"""The connection for which a prepared function is being traced."""


@dataclass(eq=False, repr=False)
class Node:
    """A call of an op. An argument is a node, a scalar, a string, None or Ellipsis."""

    op: str
    arguments: tuple[Any, ...] = ()
    keywords: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.type: ArrayType | None = None  # once it is known
        self.connection: Connection | None = None
        # It has a value only in a call of a prepared function: it depends on a parameter, or on
        # random values that each call draws anew.
        traced_for = tracing.get()
        self.symbolic = traced_for is not None and self.lacks_seed(traced_for)
        for child in self.children():
            self.symbolic |= child.symbolic
            self.connection = same_connection(self.connection, child.connection)

    def children(self) -> list[Node]:
        values = (*self.arguments, *self.keywords.values())
        return [value for value in values if isinstance(value, Node)]

    def lacks_seed(self, connection: Connection) -> bool:
        position = connection._seed_positions.get(self.op)
        if position is None:
            return False
        by_position = position < len(self.arguments)
        return (self.arguments[position] if by_position else self.keywords.get("seed")) is None

    def keep_a_seed(self, position: int) -> None:
        """The server draws anew at every run, so without a seed of its own a random array would
        have other values in every expression that it is part of."""
        seed, arguments = secrets.randbits(63), self.arguments
        if position < len(arguments):
            self.arguments = (*arguments[:position], seed, *arguments[position + 1 :])
        else:
            self.keywords["seed"] = seed


class Leaf(Node):
    """An input: an array on the server, or a parameter, for which `binding` is a stand-in."""

    def __init__(self, binding: Binding, name: str | None = None) -> None:
        super().__init__("input")
        self.binding, self.name, self.symbolic = binding, name, name is not None
        self.examined = False  # a shape has been inferred from `binding`
        if isinstance(binding, Handle):
            self.type, self.connection = binding.type, binding.connection
        elif isinstance(binding, ArrayType):
            self.type = binding


def same_connection(a: Connection | None, b: Connection | None) -> Connection | None:
    if a and b and a is not b:
        raise ValueError("these arrays belong to different connections")
    return a or b


def _in_order(roots: list[Node]) -> Iterator[Node]:
    """Each node once, after its arguments. Chains may be deeper than Python's stack."""
    seen = set()
    stack = [(root, False) for root in reversed(roots)]
    while stack:
        node, expanded = stack.pop()
        if expanded:
            yield node
        elif node not in seen:
            seen.add(node)
            stack.append((node, True))
            stack.extend((child, False) for child in reversed(node.children()))


class Expression:
    """The graph of some named nodes, and what its inputs stand for."""

    def __init__(self, outputs: Mapping[str, Node], connection: Connection | None = None) -> None:
        for node in outputs.values():
            connection = same_connection(connection, node.connection)
        self.connection = connection or current()
        self.graph = Graph()
        self.arrays: dict[str, Binding] = {}
        self.parameters: dict[str, Leaf] = {}
        self._values: dict[Node, CValue] = {}
        for node in _in_order(list(outputs.values())):
            self._values[node] = self._input(node) if isinstance(node, Leaf) else self._call(node)
        for name, node in outputs.items():
            lib.c32_output(self.graph, name, self._values[node])
        self._values.clear()
        lib.c32_graph_check(self.graph)

    def _input(self, leaf: Leaf) -> Any:
        if name := leaf.name:
            self.parameters[name] = leaf
        else:
            name = f"array {len(self.arrays)}"  # which no parameter can be called
            self.arrays[name] = leaf.binding
        return lib.c32_input(self.graph, name)

    def _call(self, node: Node) -> Any:
        if not node.symbolic and node.lacks_seed(self.connection):
            node.keep_a_seed(self.connection._seed_positions[node.op])
        values = [self._argument(value) for value in node.arguments]
        for keyword, value in node.keywords.items():
            values.append(lib.c32_keyword(self.graph, keyword, self._argument(value)))
        array = (CValue * len(values))(*values)
        return lib.c32_op(self.graph, node.op, ctypes.byref(array), len(values))

    def _integer(self, value: int) -> Any:
        """The protocol's integers are int64, so a larger one is sent as high * 2**62 + low."""
        if -(2**63) <= value < 2**63:
            return lib.c32_int(self.graph, value)
        if value.bit_length() > 1024:
            raise OverflowError("the integer is too large, even for a float")
        high, low = divmod(value, 2**62)
        result = self._integer(high)
        for op, operand in ("multiply", 2**62), ("add", low):
            pair = (CValue * 2)(result, self._integer(operand))
            result = lib.c32_op(self.graph, op, ctypes.byref(pair), 2)
        return result

    def _argument(self, value: Any) -> Any:
        match value:
            case Node():
                return self._values[value]
            case bool():
                return lib.c32_bool(self.graph, value)
            case int():
                return self._integer(value)
            case float():
                return lib.c32_real(self.graph, value)
            case complex():
                return lib.c32_complex(self.graph, value.real, value.imag)
            case str():
                return lib.c32_string(self.graph, value)
        return lib.c32_none(self.graph) if value is None else lib.c32_ellipsis(self.graph)
