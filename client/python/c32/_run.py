"""Runs nodes. Every expression reaches the server through `_run`.

A run starts when a value is asked for, or by itself once enough calls have been recorded. It also
takes along the values that this thread has made since its last run and still holds. So in a loop
nothing piles up, not even a sum that is only read at the end.
"""

from __future__ import annotations

import contextlib
import os
import threading
import weakref
from collections.abc import Sequence
from typing import Any

from . import _job, _keeping
from ._connection import LARGE_BYTES, Connection, Handle, current, existing
from ._dtypes import widen
from ._errors import BadType, BadValue, Error, warn
from ._library import deferred_interrupt
from ._node import Node, Parameter, in_order, same_connection
from ._signature import Signature
from ._structure import MOST_PORTS, Structure
from ._types import SEVERAL

CHAIN_COST = 600  # in units of Signature.cost: some 200 calls
BACKLOG_BYTES = 32 << 20
MOST_GRAPHS = 128  # prepared on one connection

# Held while a graph is walked or its nodes are changed, while an array is written or a view of it
# is made, and for the whole of a run that consumes.
lock = threading.RLock()
os.register_at_fork(after_in_child=lock._at_fork_reinit)  # type: ignore[attr-defined]


class Backlog:
    """What a thread has done since its last run."""

    def __init__(self) -> None:
        self.nodes: list[weakref.ref[Node]] = []
        self.cost = 0
        self.new_bytes = 0  # of the arrays that it has put on the server
        self.cut_at: Signature | None = None  # the call before which a chain last started

    def connection(self) -> Connection | None:
        nodes = (reference() for reference in self.nodes)
        return next((node.connection for node in nodes if node and node.connection), None)

    def take(self) -> list[Node]:
        references, self.nodes, self.cost, self.new_bytes = self.nodes, [], 0, 0
        return [node for reference in references if (node := reference()) and node.signature]


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.backlog = Backlog()


_thread = _PerThread()


# ---- Starting by itself ----


def record(signature: Signature, operands: Sequence[Node], scalars: Sequence[Any]) -> Node:
    """The node of a call. A chain that is long enough runs first, except between the results of
    one call."""
    backlog = _thread.backlog
    backlog.cost += signature.cost
    # Cutting a loop at the same call each time gives its pieces the same structure.
    if (
        backlog.cost > CHAIN_COST
        and (signature is backlog.cut_at or backlog.cost > CHAIN_COST * 3 // 2)
        and not (operands and operands[0].type is SEVERAL)
    ):
        backlog.cut_at = signature
        run_held()
    node = Node(signature.type or SEVERAL, signature, operands, scalars)
    backlog.nodes.append(weakref.ref(node))
    return node


def run_held() -> None:
    """Runs the recent values that this thread still holds."""
    connection = _thread.backlog.connection() or existing()
    if connection and connection._held:
        _run(connection, ())
    else:
        _thread.backlog.take()


def make_room(size: int) -> None:
    """Call before an array is put on the server. Calls that have not run keep their inputs alive,
    so a loop over large inputs has to run as it goes."""
    backlog = _thread.backlog
    if backlog.new_bytes >= BACKLOG_BYTES and size >= BACKLOG_BYTES // 8:
        run_held()
    backlog.new_bytes += size


# ---- Asking for values ----


def connection_of(nodes: Sequence[Node]) -> Connection:
    connection = None
    for node in nodes:
        connection = same_connection(connection, node.connection)
    return connection or current()


def store(nodes: Sequence[Node], spare: Node | None = None) -> None:
    """Gives each node a handle. `spare` is not kept, though it is held."""
    if missing := [node for node in nodes if node.handle is None]:
        for node in missing:
            if node.symbolic:
                raise _has_no_value(node)
        _run(connection_of(missing), missing, spare=spare)


def handle_of(node: Node, spare: Node | None = None) -> Handle:
    store([node], spare)
    assert node.handle
    return node.handle


def fetch(node: Node, spare: Node | None = None, into: Any = None) -> _job.Fetched:
    """The stored bits, in a new NumPy array or in `into`."""
    result: Handle | _job.Fetched
    if node.host is not None:
        result = _job.Fetched(node.host[...].copy(), 0)
    elif node.symbolic:
        result = _fetch_assumed(node)
    else:
        result = node.handle or _run(connection_of([node]), [node], fetch=True, spare=spare)
    if isinstance(result, Handle):
        into = result.type.empty() if into is None else into
        return _job.Fetched(result.read(into), result.exponent)
    if node.host is None and not (node.type.shape or node.symbolic or result.exponent):
        node.host = result.raw.copy()
    if into is None:
        return result
    into[...] = result.raw
    return _job.Fetched(into, result.exponent)


def fetch_to_gpu(node: Node, address: int, size: int) -> int:
    """Computes a call into GPU memory, and does not keep it. Returns its exponent."""
    connection = connection_of([node])
    exponent: int = _run(connection, [node], fetch=True, spare=node, into=(address, size)).exponent
    return exponent


def values_of(node: Node) -> Any:
    return widen(*fetch(node))


def _has_no_value(node: Node) -> BadType:
    names = (repr(each.name) for each in in_order([node]) if isinstance(each, Parameter))
    source = " and ".join(names) or "a random draw"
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
    if handle.lost:
        raise Error(f"this array was being updated in place when: {handle.lost}", "invalid")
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


def _prepared(connection: Connection, structure: Structure) -> _job.Prepared:
    graphs = connection._graphs
    prepared: _job.Prepared | None = graphs.pop(structure.key, None)
    if prepared is None:
        prepared = _job.Prepared(connection, structure.graph(bind_scalars=True))
    graphs[structure.key] = prepared  # as the most recently used
    if len(graphs) > MOST_GRAPHS:
        graphs.pop(list(graphs)[0], None)
    return prepared


class Batch:
    """The nodes of one run, and what becomes of them. Made under the lock."""

    def __init__(
        self, connection: Connection, wanted: Sequence[Node], fetch: bool, spare: Node | None
    ) -> None:
        recent = (
            node
            for node in _thread.backlog.take()
            if not node.symbolic and node.connection in (None, connection)
        )
        uses = in_order([*wanted, *recent])
        held = _keeping.held_among(uses)
        kept = dict.fromkeys(_keeping.worth_keeping(uses, held - {spare}, connection))
        if not fetch or (spare and spare not in wanted):
            kept.update(dict.fromkeys(wanted))
        self.kept = kept.keys()
        self.outputs = list(dict.fromkeys([*wanted, *kept]))
        self.nodes = list(in_order(self.outputs))
        self.structure = Structure(self.nodes, self.outputs)
        self.consumed = _keeping.consumable(uses, held, self.kept).intersection(self.nodes)

    def keep_less(self, wanted: Sequence[Node]) -> None:
        """For a device that has no room for more than is wanted."""
        self.kept = {node: None for node in wanted if node in self.kept}.keys()
        self.outputs, self.nodes, self.consumed = list(wanted), list(in_order(wanted)), set()
        self.structure = Structure(self.nodes, self.outputs)

    def first_part(self) -> list[Node]:
        """The results of as many of the first calls as fit into one graph."""
        results: dict[Node, None] = {}
        cost = 0
        for node in self.nodes:
            if node.signature and (cost := cost + node.signature.cost) > MOST_PORTS:
                break
            if node.signature and node.type is not SEVERAL:
                results[node] = None
                for operand in node.operands:
                    results.pop(operand, None)
        return list(results)


def _run(
    connection: Connection,
    wanted: Sequence[Node],
    fetch: bool = False,
    spare: Node | None = None,
    into: tuple[int, int] | None = None,
) -> Any:
    """Keeps the wanted nodes. Or with `fetch`, returns the one's data or a handle to read."""
    with contextlib.ExitStack() as while_consuming:
        with lock:
            batch = Batch(connection, wanted, fetch, spare)
            while not batch.structure.fits and (part := batch.first_part()):
                postponed = [weakref.ref(node) for node in batch.outputs]
                del batch  # or all of its nodes would look held
                _run(connection, part)
                del part
                _thread.backlog.nodes = postponed
                batch = Batch(connection, wanted, fetch, spare)
            if batch.consumed:
                while_consuming.enter_context(lock)
                while_consuming.enter_context(deferred_interrupt())
        if not batch.outputs:
            return None
        try:
            outcome = _send(connection, batch, fetch, into)
        except MemoryError:
            if len(batch.outputs) == len(wanted):
                raise
            with lock:
                batch.keep_less(wanted)
            if not wanted:
                return None
            outcome = _send(connection, batch, fetch, into)
    warn(outcome.warnings)
    return outcome.outputs["result0"]


def _send(
    connection: Connection, batch: Batch, fetch: bool, into: tuple[int, int] | None
) -> _job.Outcome:
    structure, first = batch.structure, batch.outputs[0]
    bindings = bindings_of(structure, connection)
    consumed = [node.handle for node in batch.consumed if node.handle]
    # A large result is better read through shared memory.
    inline = fetch and not into and first.type.nbytes < LARGE_BYTES
    outcome = _job.Job(
        connection,
        _prepared(connection, structure),
        bindings | structure.scalar_bindings(),
        fetch=[0] if inline else [],
        into=into,
        keep=[0] if inline and first in batch.kept else [],
        consume=[handle for handle in consumed if handle.connection is connection],
    ).finish()
    with lock:
        for node in batch.nodes:
            node.was_computed = True
        for node, handle in zip(batch.outputs, outcome.handles):
            if handle and node.signature and node.signature.depends_on_data:
                node.type = node.type.with_shape(handle.type.shape)
            if handle and handle.type != node.type.stored:
                message = f"the server made {handle.type} for a value of {node.type}"
                raise Error(f"{message}: c32d and libc32 differ in version", "internal")
            if handle and node in batch.kept:
                handle.origin = node.type.origin
                node.keep(handle)
    return outcome
