"""Python functions as sub-graphs, for the ops that take one.

A function is called once, on parameters that stand for its arguments. The calls that it makes on
those are its *body*. Whatever else they use, it *captures*.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ._apply import Closure
from ._captures import Search
from ._connection import Connection
from ._job import Scalar
from ._node import Node, Parameter, Trace, in_order, tracing
from ._signature import Body, BodyCall
from ._variable import Variable

# Past this many, equal numbers share an input, of which a graph has few. Until then a body does
# not depend on which of its numbers happen to be equal.
FEW_CAPTURES = 256

Leaf = Node | Scalar
"""An array's value, or a Python number, which is weak."""


def trace(
    connection: Connection,
    function: Callable[..., Any],
    parameters: Sequence[Sequence[Parameter]],
    run: Callable[[], Any],
) -> tuple[Closure, Any]:
    """`run` calls the function, which gets a list of parameters for each argument. It returns the
    result, as a leaf or nested lists of leaves. Gives the closure, and that result."""
    outer = tracing.get()
    captured = {id(x._root) for x in Search(function).found if isinstance(x, Variable)}
    own = Trace(connection, captured | (outer.captured if outer else set()))
    token = tracing.set(own)
    try:
        result = run()
    finally:
        tracing.reset(token)
    return _Writer(parameters, own.draws).close(result), result


def enclose(starts: Sequence[Node], result: Any) -> Closure:
    """The calls from `starts` to the result, as a body without arguments."""
    closure = _Writer((), starts).close(result)
    closure.draws = False
    return closure


def _nodes_in(result: Any) -> list[Node]:
    if isinstance(result, list):
        return [node for item in result for node in _nodes_in(item)]
    return [result] if isinstance(result, Node) else []


class _Writer:
    """Numbers a body's values as `Body` does, and collects what it captures."""

    def __init__(self, parameters: Sequence[Sequence[Parameter]], draws: Sequence[Node]) -> None:
        self._counts = tuple(map(len, parameters))
        self._draws = set(draws)
        flat = [parameter for argument in parameters for parameter in argument]
        self._inside: dict[Node, int] = {node: position for position, node in enumerate(flat)}
        self._outside: dict[Node | str, int] = {}
        self._captures: list[Leaf] = []

    def _position(self, leaf: Leaf) -> int:
        if isinstance(leaf, Node) and leaf in self._inside:
            return self._inside[leaf]
        if not isinstance(leaf, Node) and len(self._captures) < FEW_CAPTURES:
            self._captures.append(leaf)
            return -len(self._captures)
        key = leaf if isinstance(leaf, Node) else repr(leaf)
        if key not in self._outside:
            self._captures.append(leaf)
            self._outside[key] = -len(self._captures)
        return self._outside[key]

    def _positions(self, result: Any) -> Any:
        if isinstance(result, list):
            return tuple(map(self._positions, result))
        return self._position(result)

    def close(self, result: Any) -> Closure:
        calls, inside = [], self._inside.keys()
        for node in in_order(_nodes_in(result)):
            if node.signature and (node in self._draws or not inside.isdisjoint(node.operands)):
                scalars = [node.scalars[position] for position in node.signature.bound]
                operands = tuple(map(self._position, node.operands))
                calls.append(
                    BodyCall(node.signature, operands, tuple(map(self._position, scalars)))
                )
                self._inside[node] = len(self._inside)
        body = Body(self._counts, tuple(calls), self._positions(result))
        return Closure(body, self._captures, draws=bool(self._inside.keys() & self._draws))
