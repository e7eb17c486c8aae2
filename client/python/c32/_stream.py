"""Streams: a function or a program that runs on one chunk of a signal after another."""

from __future__ import annotations

import ctypes
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from . import _job, _run
from ._apply import connection_among
from ._array import Array
from ._calls import wrap
from ._connection import Connection, Handle, current
from ._creation import asarray
from ._dtypes import ArrayType
from ._errors import BadType, BadValue, warn
from ._function import Operand, Traced, _operand
from ._library import core, info_value, lib
from ._node import Node
from ._stream_trace import StreamGraph, graph_of

COUNTERS = "offset", "iteration"


def _parse(text: str, outputs: Sequence[str], carried: Iterable[str]) -> StreamGraph:
    """The outputs are the named values, or else the last statement, and then what is carried."""
    names = _job.Graph(text).outputs
    graph = _job.Graph()
    last = lib.c32_parse(graph, text)
    for index, name in enumerate(() if outputs else names):
        lib.c32_output(graph, name, lib.c32_item(graph, last, index) if len(names) > 1 else last)
    for name in outputs:
        if name not in graph.inputs and not lib.c32_graph_assigns(graph, name):
            raise NameError(f"the program has no value named {name!r}")
    for name in (*outputs, *(name for name in carried if lib.c32_graph_assigns(graph, name))):
        if name not in graph.outputs:
            lib.c32_output(graph, name, lib.c32_parse(graph, name))
    lib.c32_graph_check(graph)
    return StreamGraph(graph, dict if outputs else tuple if len(names) > 1 else None, {})


class _Steps(core.Resource):
    """libc32's stream."""

    def __init__(self, connection: Connection, graph: _job.Graph, chunks: Sequence[str]) -> None:
        super().__init__("stream", connection._link)
        names = (ctypes.c_char_p * len(chunks))(*[name.encode() for name in chunks])
        lib.c32_stream_new(connection._link, graph, names, len(chunks), self.slot)


class Stream:
    """What `stream` gives. Its results stay on the server."""

    def __init__(
        self, program: str | Callable[..., Any], outputs: Sequence[str], inputs: Mapping[str, Any]
    ) -> None:
        self._program, self._outputs, self._given = program, outputs, inputs
        if isinstance(program, str):
            names = [name for name in _job.Graph(program).inputs if name not in COUNTERS]
        else:
            names = list(inspect.signature(program).parameters)
        self._chunk_names = [name for name in names if name not in inputs]
        self._steps: _Steps | None = None
        self._carried: dict[str, Node] = {}
        self._empty: dict[str, Any] = {}  # chunks with no rows, once a step has run
        self._warned: set[str] = set()

    @property
    def carried(self) -> dict[str, Array]:
        """The carried values after the latest step."""
        return {name: wrap(node) for name, node in self._carried.items()}

    def push(self, /, *chunks: Any, **named: Any) -> Any:
        """Takes the next rows of each signal, and gives the results that those complete. These
        may be empty. A result of each chunk, such as a maximum, is None if it had no samples."""
        if len(chunks) > len(self._chunk_names) or named.keys() - self._chunk_names[len(chunks) :]:
            raise TypeError(f"the stream takes a chunk for each of: {', '.join(self._chunk_names)}")
        return self._step(dict(zip(self._chunk_names, chunks), **named), last=False)

    def flush(self) -> Any:
        """Ends the stream, and gives the results that were waiting for more samples."""
        if not self._empty:
            raise BadValue("nothing has been pushed, so the stream's types are not known")
        return self._step({name: kind.empty() for name, kind in self._empty.items()}, last=True)

    def map(self, /, *iterables: Iterable[Any]) -> Iterator[Any]:
        """Pushes the chunks of each iterable in step, and then flushes if any results are left."""
        for chunks in zip(*iterables, strict=True):
            yield self.push(*chunks)
        if self._steps and lib.c32_stream_holds_samples(self._steps):
            yield self.flush()

    def _start(self, chunks: Mapping[str, Node]) -> _Steps:
        if isinstance(self._program, str):
            others = {name: _operand(x, self._connection) for name, x in self._given.items()}
            traced = _parse(self._program, self._outputs, others)
        else:
            function = Traced(self._program)
            values, fixed = function._sort((), dict.fromkeys(chunks, 0.0) | dict(self._given))
            others = {
                name: _operand(x, self._connection)
                for name, x in values.items()
                if name not in chunks
            }
            traced = graph_of(function, self._connection, chunks, others, fixed)
            if lost := fixed.keys() & traced.graph.outputs:
                raise BadType(f"{lost.pop()!r} is carried, so pass it as a float or an array")
        self._container, self._names = traced.container, traced.graph.outputs
        self._inputs: dict[str, Operand] = {
            name: x if not isinstance(x, Node) or x.host is None else asarray(x.host)._node
            for name, x in (others | traced.constants).items()
            if name in traced.graph.inputs
        }
        return _Steps(self._connection, traced.graph, list(chunks))

    def _step(self, values: Mapping[str, Any], last: bool) -> Any:
        if not self._steps:
            self._connection = (
                connection_among((*values.values(), *self._given.values())) or current()
            )
        chunks = {name: _operand(x, self._connection) for name, x in values.items()}
        arrays = {name: x for name, x in chunks.items() if isinstance(x, Node) and x.type.shape}
        if not arrays or len(arrays) < len(chunks):
            raise BadValue("a chunk must be an array with an axis of time")
        self._steps = self._steps or self._start(arrays)

        operands = arrays | {k: x for k, x in self._inputs.items() if k not in self._carried}
        lazy = [x for x in operands.values() if isinstance(x, Node) and x.host is None]
        _run.store(lazy)
        self._connection._queue.wait()
        job = lib.c32_stream_next(self._steps, next(iter(arrays.values())).type.shape[0], last)
        bindings = {
            name: _run.binding_of(x, self._connection) if isinstance(x, Node) else x
            for name, x in operands.items()
        }
        for name, binding in bindings.items():
            _job.bind(job, name, binding)
        lib.c32_stream_run(self._steps)
        self._empty = {
            name: ArrayType(x.type.name, (0, *x.type.shape[1:])) for name, x in arrays.items()
        }
        return self._collect(job)

    def _collect(self, job: int) -> Any:
        report = info_value(lib.c32_job_report(job))
        results = {}
        for index, (name, output) in enumerate(zip(self._names, report["outputs"])):
            kind = ArrayType.from_c(lib.c32_job_type(job, index).contents)
            taken = lib.c32_job_take(job, index)
            handle = Handle(self._connection, taken, kind, lib.c32_job_exponent(job, index))
            handle.origin = output["origin"]
            if name in self._inputs:
                self._carried[name] = Node.of_handle(handle)
            else:
                results[name] = None if output["absent"] else wrap(Node.of_handle(handle))
        warn([text for text in report["warnings"] if text not in self._warned])
        self._warned.update(report["warnings"])
        if self._container is dict:
            return results
        values = tuple(results.values())
        return values if self._container is tuple else values[0] if values else None


def stream(
    program: str | Callable[..., Any], /, outputs: Sequence[str] = (), **inputs: Any
) -> Stream:
    """Runs a function, or a `c32ctl` program, on a signal that comes in chunks along axis 0.

    Filters, frames, slices and running totals keep their history, so the results of `push` and
    then `flush`, joined, are what one call on the whole signal gives. The keywords are the inputs
    that do not come in chunks. One that the program reassigns, or that the function returns in a
    dict, is carried to the next chunk.
    """
    if outputs and not isinstance(program, str):
        raise TypeError("the outputs of a Python function are what it returns")
    return Stream(program, [outputs] if isinstance(outputs, str) else outputs, inputs)
