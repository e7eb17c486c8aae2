"""The structure of a run: its calls and their wiring, apart from the arrays and scalars in it."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

from ._job import Graph, Scalar
from ._library import lib
from ._node import Node, Parameter
from ._signature import write_literal

MOST_NODES, MOST_PORTS = 16384, 1024  # the server's limits; ports are inputs, or outputs


class Structure:
    """Runs with equal keys have the same graph, so each step of a loop can reuse the first's."""

    def __init__(self, nodes: Iterable[Node], outputs: Sequence[Node]) -> None:
        """The nodes are the outputs and all that they depend on, operands first."""
        self.inputs: dict[str, Node] = {}
        self.scalars: list[Scalar] = []
        self._cost = 0
        positions: dict[Node, int] = {}
        steps: list[Any] = []
        for node in nodes:
            positions[node] = len(steps)
            if (signature := node.signature) is None:
                # No parameter can have a name with a space in it.
                name = node.name if isinstance(node, Parameter) else f"array {len(self.inputs)}"
                self.inputs[name] = node
                steps.append(name)
                continue
            steps.append((signature, *[positions[operand] for operand in node.operands]))
            self._cost += signature.cost
            for position in signature.bound:
                self.scalars.append(node.scalars[position])
        self.key = tuple(steps), tuple([positions[node] for node in outputs])

    @property
    def fits(self) -> bool:
        ports = max(len(self.inputs) + len(self.scalars), len(self.key[1]))
        return ports <= MOST_PORTS and self._cost <= MOST_NODES

    def scalar_bindings(self) -> dict[str, Scalar]:
        return {f"scalar {position}": value for position, value in enumerate(self.scalars)}

    def graph(self, names: Iterable[str] | None = None, *, bind_scalars: bool) -> Graph:
        """The outputs get the names. Scalars are either inputs, or written into the graph."""
        graph = Graph.of_expressions()
        if bind_scalars:
            scalars = (lib.c32_input(graph, name) for name in self.scalar_bindings())
        else:
            scalars = (write_literal(graph, value) for value in self.scalars)
        steps, outputs = self.key
        values: list[Any] = []
        for step in steps:
            if isinstance(step, str):
                values.append(lib.c32_input(graph, step))
            else:
                operands = [values[position] for position in step[1:]]
                values.append(step[0].write(graph, operands, scalars.__next__))
        for position, name in zip(outputs, names or map("result{}".format, itertools.count())):
            lib.c32_output(graph, name, values[position])
        lib.c32_graph_check(graph)
        return graph
