"""Reads values inside a function that is being differentiated.

Its arguments are *variables*: symbolic calls that only pass on their operand. What is computed from
them is symbolic too, so no run takes it away before the gradient is known. A node is *tracked* if a
gradient would pass through it. Any other can be read, by making its calls again on the operands.
"""

from __future__ import annotations

from collections.abc import Iterable
from contextvars import ContextVar

from ._errors import BadType
from ._library import core
from ._node import Node, in_order
from ._types import SEVERAL

variables: ContextVar[tuple[Node, ...]] = ContextVar("variables", default=())
"""Those of the functions that are running now."""

PASSING_ON = "constant", "weak"  # the ops of variables


def is_tracked(node: Node) -> bool:
    tracked = set(variables.get())
    for each in in_order([node]) if tracked and node.symbolic else ():
        is_smooth = each.type is SEVERAL or each.type.dtype.kind in "fc"
        stops = each.signature is not None and each.signature.op == "stop_gradient"
        if is_smooth and not stops and not tracked.isdisjoint(each.operands):
            tracked.add(each)
    return node in tracked


def require_untracked(nodes: Iterable[Node], reader: str) -> None:
    if any(map(is_tracked, nodes)):
        raise BadType(f"{reader} has no gradient; stop_gradient makes its argument a constant")


def readable(node: Node) -> Node | None:
    """A node with the value of a symbolic one, or None if that waits for a prepared function."""
    require_untracked([node], "reading a value into Python or NumPy")
    copies: dict[Node, Node] = {}
    for each in in_order([node]):
        if not each.symbolic:
            continue
        is_source = copies.keys().isdisjoint(each.operands)
        if not each.signature or (is_source and each.signature.op not in PASSING_ON):
            return None
        operands = [copies.get(operand, operand) for operand in each.operands]
        copies[each] = core.record(each.signature, operands, each.scalars)
    return copies[node]
