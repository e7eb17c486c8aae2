"""Recipes: all that is decided about a run, in a form that `core.send` follows with no more help.

`core.survey` lists the nodes of a run, and gives a key for their calls, types, wiring and flags.
A recipe refers to nodes by their positions in that list, so it serves every run with the same key.
"""

from __future__ import annotations

import enum
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from . import _job, _keeping
from ._connection import LARGE_BYTES, Connection
from ._node import Node, in_order
from ._queue import MOST_RETAINED_BYTES, MOST_RUNS
from ._structure import MOST_PORTS, Structure
from ._types import SEVERAL

MOST_GRAPHS = 128  # prepared on one connection
# A run that keeps this much that was not asked for is waited for, so that it can be tried again
# without that if memory is short.
LARGE_EXTRA_BYTES = 32 << 20
SMALL_BYTES = MOST_RETAINED_BYTES // MOST_RUNS
READ, CONSUME = -1, -2


class Mode(enum.IntFlag):
    QUEUE = 0
    WAIT = 1
    FETCH = 2  # the one wanted value; with WAIT
    EXPORT = 4  # the one wanted value goes to GPU memory of this process; with WAIT
    UNDOABLE = 8  # it follows a run that may fail
    LEAN = 16  # keep nothing but what is wanted, for a device that has no room for more


class Input(NamedTuple):
    name: bytes
    position: int
    role: int  # READ or CONSUME for an array, and otherwise the position among the node's scalars


class Output(NamedTuple):
    position: int
    kept: bool


class Recipe(NamedTuple):
    # core/run.c reads these six.
    address: int  # of the c32_prepared
    inputs: tuple[Input, ...]
    outputs: tuple[Output, ...]
    computed: tuple[int, ...] = ()
    fetches: bool = False  # the first output comes back as data
    can_undo: bool = False  # if it fails, the kept nodes become calls again

    waits: bool = False
    retains: int = 0  # bytes that stay alive until the reply, so that it can be undone
    consumes: bool = False
    may_fail: bool = False  # on its data
    depends_on_data: bool = False
    may_lack_memory: bool = False  # that is no error, as it keeps more than was asked for
    stand_in: bool = False  # the first output goes to an extra node, which is only read
    outsiders: tuple[int, ...] = ()  # inputs of another connection, or in another library's memory
    owned: tuple[Any, ...] = ()  # the graph, and the objects whose addresses are in the key


class TooLarge(Exception):
    """The nodes do not fit one graph."""

    def __init__(self, first: list[Node], postponed: list[Node]) -> None:
        self.first, self.postponed = first, postponed


def _prepared(connection: Connection, structure: Structure) -> _job.Prepared:
    graphs = connection._graphs
    prepared: _job.Prepared | None = graphs.pop(structure.key, None)
    if prepared is None:
        prepared = _job.Prepared(connection, structure.graph(bind_scalars=True))
    graphs[structure.key] = prepared  # as the most recently used
    if len(graphs) > MOST_GRAPHS:
        graphs.pop(next(iter(graphs)))
    return prepared


def _first_part(nodes: Collection[Node]) -> list[Node]:
    """The results of as many of the first calls as fit into one graph."""
    results: dict[Node, None] = {}
    cost = 0
    for node in nodes:
        if node.signature and (cost := cost + node.signature.cost) > MOST_PORTS:
            break
        if node.signature and node.type is not SEVERAL:
            results[node] = None
            for operand in node.operands:
                results.pop(operand, None)
    return list(results)


def is_outsider(node: Node, connection: Connection) -> bool:
    handle = node.handle
    return handle is not None and (handle.connection is not connection or handle.lender is not None)


def _is_worth_undoing(size: int, extra: int, connection: Connection) -> bool:
    """For a run that only a lack of memory could fail. Holding its inputs until the reply is free
    if they are small, and otherwise makes the next run wait."""
    return size <= SMALL_BYTES or extra > 0 or size > connection._capacity // 8


def make(
    connection: Connection,
    surveyed: Sequence[Node],
    wanted: Sequence[Node],
    spare: Node | None,
    mode: Mode,
) -> Recipe:
    """Call it under the lock, straight after the survey. `spare` is not kept, though it is held."""
    held = {node for node in surveyed if node.is_held}
    candidates = held.intersection(wanted) if mode & Mode.LEAN else held
    kept = dict.fromkeys(_keeping.worth_keeping(surveyed, candidates - {spare}, connection))
    if not mode & Mode.EXPORT and (spare or not mode & Mode.FETCH):
        kept.update(dict.fromkeys(wanted))
    outputs = list(dict.fromkeys([*wanted, *kept]))
    owned = tuple([(node.signature, node.type) for node in surveyed])
    if not outputs:
        return Recipe(0, (), (), owned=owned)
    nodes = in_order(outputs)
    structure = Structure(nodes, outputs)
    if not structure.fits and (part := _first_part(nodes)):
        raise TooLarge(part, outputs)

    position = {node: index for index, node in enumerate(surveyed)}
    arrays = structure.inputs.values()
    outsiders = [node for node in arrays if is_outsider(node, connection)]
    consumed = _keeping.consumable(surveyed, held, kept).intersection(nodes).difference(outsiders)
    calls = [(node, node.signature) for node in nodes if node.signature]
    may_fail = any(signature.may_fail and not node.is_checked for node, signature in calls)
    # Ctrl-C can cancel a run only while it waits for it, and only if that loses nothing.
    if has_long_loop := any(signature.has_long_loop for _, signature in calls):
        consumed = set()
    if may_fail:  # with its small inputs left, an undone call can fail in the same way again
        consumed = {node for node in consumed if node.type.nbytes > SMALL_BYTES}
    inputs = [
        Input(name.encode(), position[node], CONSUME if node in consumed else READ)
        for name, node in structure.inputs.items()
    ]
    places = ((position[node], index) for node, signature in calls for index in signature.bound)
    inputs += [Input(name.encode(), *at) for name, at in zip(structure.scalar_bindings(), places)]

    # A large result is better read through shared memory.
    fetches = bool(mode & Mode.FETCH) and outputs[0].type.nbytes < LARGE_BYTES
    stand_in = bool(mode & Mode.FETCH) and not fetches and outputs[0] not in kept
    results = [Output(position[node], node in kept) for node in outputs]
    if stand_in:
        results[0] = Output(len(surveyed), True)

    size = sum(node.type.nbytes for node in (*arrays, *outputs))
    extra = sum(node.type.nbytes for node in outputs[len(set(wanted)) :])
    borrows = any(node.handle and node.handle.lender for node in outsiders)
    waits = bool(mode & Mode.WAIT or borrows or (wanted and extra > LARGE_EXTRA_BYTES))
    waits |= has_long_loop
    can_undo = (
        waits
        or may_fail
        or not wanted
        or bool(mode & Mode.UNDOABLE)
        or _is_worth_undoing(size, extra, connection)
    )
    prepared = _prepared(connection, structure)
    return Recipe(
        prepared.pointer,
        tuple(inputs),
        tuple(results),
        tuple([position[node] for node in nodes]),
        fetches,
        can_undo,
        waits=waits,
        retains=size if can_undo else 0,
        consumes=bool(consumed),
        may_fail=may_fail,
        depends_on_data=any(signature.depends_on_data for _, signature in calls),
        may_lack_memory=not wanted or (waits and len(outputs) > len(set(wanted))),
        stand_in=stand_in,
        outsiders=tuple([position[node] for node in outsiders]),
        owned=(prepared, owned),
    )
