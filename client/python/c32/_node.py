"""Nodes: the immutable values under the arrays, as a graph of calls that have not run yet."""

from __future__ import annotations

from collections.abc import Iterable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from ._connection import Connection, Handle
from ._dtypes import ArrayType
from ._errors import BadValue
from ._job import Scalar
from ._library import core
from ._types import SEVERAL, Type, type_of


class Node(core.Node):
    """A call of an op, which `_run.record` makes, or with no signature an input of the graph.

    Its value never changes. Once a run that keeps it has been sent, the node becomes an input and
    drops its operands. `_core.pyi` lists its fields.
    """

    __slots__ = ()

    @classmethod
    def of_handle(cls, handle: Handle) -> Node:
        """The node owns the handle, which no other node may have."""
        node = cls(type_of(*handle.type, handle.origin))
        node.handle, node.connection = handle, handle.connection
        return node

    @classmethod
    def of_host(cls, data: Any) -> Node:
        """Data in wire form that nobody will change. It is sent with the run that needs it."""
        node = cls(type_of(*ArrayType.of(data)))
        node.host = data
        return node


class Parameter(Node):
    """An input of a prepared function. A scalar has the value that it was traced with."""

    def __init__(self, name: str, kind: Type, value: Scalar | None = None) -> None:
        super().__init__(kind)
        self.name, self.value, self.symbolic = name, value, True
        self.is_assumed = False  # the trace has used that value


@dataclass
class Trace:
    """A prepared function or a loop's step is being called on parameters, to learn its graph."""

    connection: Connection
    captured: set[int] = field(default_factory=set)  # the ids of arrays that it must not change
    draws: list[Node] = field(default_factory=list)  # its calls that draw random values


tracing: ContextVar[Trace | None] = ContextVar("tracing", default=None)


def same_connection(a: Connection | None, b: Connection | None) -> Connection | None:
    if a and b and a is not b:
        raise BadValue("these arrays belong to different connections")
    return a or b


core.configure(node_class=Node, same_connection=same_connection, several=SEVERAL)


def in_order(roots: Iterable[Node]) -> dict[Node, int]:
    """Each node after its operands, with the number of times that it is an operand of the others.

    Chains may be deeper than Python's stack.
    """
    uses: dict[Node, int] = {}
    for root in roots:
        stack = [] if root in uses else [(root, iter(root.operands))]
        while stack:
            node, operands = stack[-1]
            for operand in operands:
                if operand not in uses:
                    stack.append((operand, iter(operand.operands)))
                    break
            else:
                stack.pop()
                uses[node] = 0
                for operand in node.operands:
                    uses[operand] += 1
    return uses
