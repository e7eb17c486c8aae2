"""Decides which values a run keeps on the server, and which inputs it may overwrite.

A value is *held* if anything outside the graph refers to its node: an array of the user's, or a
call that is not part of the run. `core.survey` tells that from reference counts. A held
value is kept, since it would otherwise be computed again and would keep its inputs alive. The rest
are fused away.
"""

from __future__ import annotations

from collections.abc import Collection

from ._connection import Connection
from ._node import Node
from ._types import SEVERAL

EXPANSION = 8  # a value this many times as large as its inputs is cheaper to compute than to read
LONGEST_UNKEPT = 32  # calls in a chain
SMALL_BYTES = 1 << 20


def worth_keeping(nodes: Collection[Node], held: set[Node], connection: Connection) -> list[Node]:
    """Of nodes that are in order. A constructor or a large broadcast is kept only once it is being
    computed again or ends a long chain, and never if the device has too little memory for it."""
    kept = []
    history: dict[Node, tuple[int, int, bool]] = {}
    foreign: set[Node] = set()  # made from a value that was kept on another connection
    for node in nodes:
        if (foreign and foreign.intersection(node.operands)) or (
            node.handle and node.handle.connection is not connection
        ):
            foreign.add(node)
            continue
        if node.signature is None:
            history[node] = node.type.nbytes, 0, False
            continue
        largest_input, length, again = 0, 0, node.was_computed
        for operand in node.operands:
            size, chain, repeated = history[operand]
            largest_input, length = max(largest_input, size), max(length, chain)
            again |= repeated
        if node.is_constant:
            again = False
        elif node in held and node.type is not SEVERAL:
            size, is_long = node.type.nbytes, length >= LONGEST_UNKEPT
            if size > EXPANSION * largest_input:
                keep = is_long or (again and not node.is_view)
                share = 1 if is_long else 0.5
                keep = keep and (size <= SMALL_BYTES or size <= share * connection._capacity)
            else:
                keep = is_long or not node.is_view
            if keep:
                kept.append(node)
                largest_input, length, again = max(largest_input, size), -1, False
        history[node] = largest_input, length + 1, again and not node.is_view
    return kept


def consumable(nodes: Collection[Node], held: set[Node], kept: Collection[Node]) -> set[Node]:
    """The inputs that a run may overwrite: those that nothing needs afterwards.

    If the data fails one call, the values that do not depend on that call must not be lost. So a
    kept value needs its inputs too, unless it depends on every call that may fail.
    """
    failures: dict[Node, int] = {}  # a bit for each such call that the node depends on
    every = 0
    for node in nodes:
        failures[node] = 0
        for operand in node.operands:
            failures[node] |= failures[operand]
        if node.signature and node.signature.may_fail and not node.is_checked:
            failures[node] |= every + 1
            every = 2 * every + 1

    needed, replaced = set(held), {node for node in kept if failures[node] == every}
    for node in reversed(list(nodes)):
        if node in needed and node not in replaced:
            needed.update(node.operands)
    return {node for node in nodes if node.handle and node not in needed}
