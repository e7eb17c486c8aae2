"""Runs nodes. Every expression reaches the server through `_run`.

A run starts when a value is asked for, or by itself once enough calls have been recorded. It also
takes along the values that this thread has made since its last run and still holds. So in a loop
nothing piles up, not even a sum that is only read at the end. Only a run whose result is needed
here is waited for.
"""

from __future__ import annotations

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _job, _queue, _recipe, _tracking
from ._connection import Connection, Handle, current, existing
from ._dtypes import widen
from ._errors import BadType, BadValue, Error
from ._library import core
from ._node import Node, Parameter, in_order, same_connection
from ._recipe import Mode, Recipe
from ._signature import Signature
from ._structure import Structure
from ._types import SEVERAL

CHAIN_COST = 600  # in units of Signature.cost: some 200 calls
BACKLOG_BYTES = 32 << 20
MOST_RECIPES = 256  # of one connection
QUEUE, WAIT, FETCH = int(Mode.QUEUE), int(Mode.WAIT), int(Mode.WAIT | Mode.FETCH)
EXPORT = int(Mode.WAIT | Mode.EXPORT)
UNDOABLE = int(Mode.UNDOABLE)

lock, record = _queue.lock, core.record


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.backlog = core.Backlog()
        self.cut_at: Signature | None = None  # the call before which a chain last started


_thread = _PerThread()


# ---- Starting by itself ----


def _on_long_chain(signature: Signature, operands: Sequence[Node]) -> None:
    """Before a call is recorded. The results of one call stay in one run."""
    # Cutting a loop at the same call each time gives its pieces the same structure.
    if (signature is _thread.cut_at or _thread.backlog.cost > CHAIN_COST * 3 // 2) and not (
        operands and operands[0].type is SEVERAL
    ):
        _thread.cut_at = signature
        run_held()


core.configure(per_thread=_thread, chain_cost=CHAIN_COST, on_long_chain=_on_long_chain)


def run_held() -> None:
    """Starts the recent values that this thread still holds."""
    connection = _thread.backlog.connection() or existing()
    if connection and connection._held:
        _run(connection, (), None, QUEUE)
    else:
        _thread.backlog.clear()


def make_room(connection: Connection, size: int, queued: int = 0) -> None:
    """Call before an array is put on the server. Calls that have not run keep their inputs alive,
    so a loop over large inputs has to run as it goes, with at most that many runs queued."""
    backlog = _thread.backlog
    if size >= BACKLOG_BYTES // 8:
        if backlog.new_bytes >= BACKLOG_BYTES:
            run_held()
        connection._queue.make_room(queued)
    backlog.new_bytes += size


# ---- Asking for values ----


def connection_of(nodes: Sequence[Node]) -> Connection:
    connection = None
    for node in nodes:
        connection = same_connection(connection, node.connection)
    return connection or current()


def start(nodes: Sequence[Node], spare: Node | None = None, mode: int = QUEUE) -> None:
    """Gives each node a handle, and does not wait. `spare` is not kept, though it is held."""
    if missing := tuple([node for node in nodes if node.handle is None]):
        for node in missing:
            if node.symbolic:
                raise _has_no_value(node)
        _run(connection_of(missing), missing, spare, mode)


def store(nodes: Sequence[Node], spare: Node | None = None) -> None:
    """As `start`, but waits until the values are there."""
    start(nodes, spare, WAIT)
    for node in nodes:
        if (handle := node.handle) and handle.pending:
            handle.connection._queue.wait()
    start(nodes, spare, WAIT)  # those whose run has been undone
    for node in nodes:
        if node.handle:
            node.handle.check()


def handle_of(node: Node, spare: Node | None = None) -> Handle:
    store([node], spare)
    assert node.handle
    return node.handle


def fetch(node: Node, spare: Node | None = None, into: Any = None) -> _job.Fetched:
    """The stored bits, in a new NumPy array or in `into`."""
    if node.host is not None:
        raw, exponent = node.host[...].copy(), 0
    elif node.symbolic:
        if known := _tracking.readable(node):
            return fetch(known, None, into)
        raw, exponent = _fetch_assumed(node)
    elif node.handle:
        return _read(handle_of(node), into)
    else:
        result = _run(node.connection or current(), (node,), spare, FETCH)
        if type(result) is Node:
            return _read(handle_of(result), into)
        kind, exponent = node.type, result.exponent
        raw = np.ndarray(kind.shape, kind.dtype, result.data)
        if not (kind.shape or exponent):
            node.host = raw.copy()
    if into is not None:
        into[...] = raw
    return _job.Fetched(raw if into is None else into, exponent)


def _read(handle: Handle, into: Any) -> _job.Fetched:
    handle.connection._queue.wait()  # a wait is when errors are due
    return _job.Fetched(handle.read(handle.type.empty() if into is None else into), handle.exponent)


def fetch_to_gpu(node: Node, memory: core.Resource, size: int) -> int:
    """Computes a call into GPU memory, and does not keep it. Returns its exponent."""
    into = memory.pointer, size, memory
    return int(_run(connection_of([node]), (node,), node, EXPORT, into).exponent)


def values_of(node: Node) -> Any:
    return widen(*fetch(node))


def _has_no_value(node: Node) -> BadType:
    names = (repr(each.name) for each in in_order([node]) if isinstance(each, Parameter))
    if not (source := " and ".join(names)) and _tracking.is_tracked(node):
        return BadType(
            "this is being differentiated, so it cannot be computed by itself, nor given to a "
            "stream or to program text"
        )
    source = source or "a random draw"
    return BadType(f"this depends on {source}, which has no value until the function runs")


def _fetch_assumed(node: Node) -> _job.Fetched:
    """While a function is traced, what depends on its floats alone has a value. The graph then
    holds only as long as they keep theirs."""
    with lock:
        nodes = in_order([node])
        structure = Structure(nodes, [node])
        sources = [each for each in nodes if each.symbolic and not _has_symbolic_operand(each)]
    scalars = [each for each in sources if isinstance(each, Parameter) and each.value is not None]
    if len(scalars) < len(sources):
        raise _has_no_value(node)
    for parameter in scalars:
        parameter.is_assumed = True
    connection = connection_of([node])
    graph = structure.graph(bind_scalars=False)
    outcome = _job.run(connection, graph, bindings_of(structure, connection), fetch=True)
    fetched: _job.Fetched = outcome.outputs.popitem()[1]
    return fetched


def _has_symbolic_operand(node: Node) -> bool:
    return any(operand.symbolic for operand in node.operands)


def explain(nodes: Sequence[Node], target: str | None, source: bool) -> _job.Plan:
    connection = connection_of(nodes)
    with lock:
        structure = Structure(in_order(nodes), nodes)
    bindings = bindings_of(structure, connection) | structure.scalar_bindings()
    return _job.explain(connection, structure.graph(bind_scalars=True), bindings, target, source)


# ---- One run ----


def binding_of(node: Node, connection: Connection) -> _job.Binding:
    if isinstance(node, Parameter):
        return node.type.stored if node.value is None else node.value
    handle = node.handle
    if handle is None:
        data: _job.Binding = node.host
        return data
    handle.check()
    if handle.connection is connection:
        return handle
    # A value that was made from no array can be used anywhere, wherever it happened to be kept.
    if node.connection or handle.exponent:
        raise BadValue("these arrays belong to different connections")
    copy = Handle.upload(connection, handle.read(handle.type.empty()))
    copy.origin = handle.origin
    return copy


def bindings_of(structure: Structure, connection: Connection) -> dict[str, _job.Binding]:
    return {name: binding_of(node, connection) for name, node in structure.inputs.items()}


def usable_on(connection: Connection, node: Node) -> Node:
    """For an input that `_recipe.is_outsider`: itself if it is fit to be read, or a copy."""
    handle = binding_of(node, connection)
    assert isinstance(handle, Handle)
    return node if handle is node.handle else Node.of_handle(handle)


def _new_recipe(connection: Connection, key: bytes, nodes: list[Node], *options: Any) -> Recipe:
    recipes = connection._recipes
    recipe = recipes[key] = _recipe.make(connection, nodes, *options)
    if len(recipes) > MOST_RECIPES:
        del recipes[next(iter(recipes))]
    return recipe


def _run(
    connection: Connection,
    wanted: tuple[Node, ...],
    spare: Node | None,
    mode: int,
    into: tuple[int, int, object] | None = None,
) -> Any:
    """With FETCH, gives the run, which has the data, or a node whose handle is to be read. With
    EXPORT, `into` is the address, size and owner of the memory."""
    if not connection._held:
        raise Error("the connection is closed", "unavailable")
    queue = connection._queue
    for is_last_try in False, False, True:
        if not queue.is_idle:
            queue.make_room()
            mode |= UNDOABLE if queue.may_fail() else 0
        with lock:
            nodes, key = core.survey(connection, wanted, spare, mode)
            while (recipe := connection._recipes.get(key)) is None:
                try:
                    _new_recipe(connection, key, nodes, wanted, spare, Mode(mode))
                    continue
                except _recipe.TooLarge as error:
                    first, postponed = error.first, error.postponed
                del nodes  # or all of them would look held
                _run_first_part(connection, first, postponed)
                nodes, key = core.survey(connection, wanted, spare, mode)
            if not recipe.outputs:
                return None
            for position in recipe.outsiders:
                nodes[position] = usable_on(connection, nodes[position])
            if recipe.stand_in:
                nodes.append(Node(wanted[0].type))
            run = core.send(connection, recipe, nodes, queue.runs, into)
        if not recipe.waits:
            return None
        result = run if recipe.fetches or into else nodes[recipe.outputs[0].position]
        del nodes
        queue.wait(run)
        if not run.failure:
            return result
        # The queue has not raised, so it lacked memory for what was not wanted, or a run that it
        # needed has been undone.
        if is_last_try:
            raise _queue.failure_of(run)
        if run.failure[1] == "no_memory":
            if not wanted:
                return None
            mode |= Mode.LEAN


def _run_first_part(connection: Connection, first: list[Node], postponed: list[Node]) -> None:
    """Empties both lists."""
    _run(connection, tuple(first), None, WAIT)
    first.clear()
    while postponed:
        _thread.backlog.add(postponed.pop(0))
