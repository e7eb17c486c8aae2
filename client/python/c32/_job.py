"""Graphs, and explaining one, or running one whose outputs only the server can tell."""

from __future__ import annotations

import ctypes
import itertools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._connection import LARGE_BYTES, Connection, Handle
from ._dtypes import ArrayType
from ._library import ask, core, info_value, int64, lib, signals

Scalar = bool | int | float | complex
# Host data is in wire form. A bare type can be explained, but not run.
Binding = Handle | NDArray[Any] | Scalar | ArrayType


class Graph(core.Resource):
    def __init__(self, program: str | None = None) -> None:
        super().__init__("graph")
        pointer = lib.c32_graph_new() if program is None else lib.c32_graph_parse(program)
        self.pointer = pointer or 0
        lib.c32_graph_check(self)

    @classmethod
    def of_expressions(cls) -> Graph:
        """An empty graph in which NumPy's rules alone decide dtypes."""
        graph = cls()
        lib.c32_graph_use_numpy_rules(graph)
        return graph

    def _names(self, name_at: Callable[[Graph, int], str | None]) -> list[str]:
        positions = itertools.count()
        return list(iter(lambda: name_at(self, next(positions)), None))

    @property
    def inputs(self) -> list[str]:
        return self._names(lib.c32_graph_input)

    @property
    def outputs(self) -> list[str]:
        return self._names(lib.c32_graph_output)

    def add_to(self, request: int) -> int:
        return int(lib.c32_request_add(request, self) or 0)


def parse(
    program: str, outputs: Iterable[str] = (), looping: bool = False, until: str | None = None
) -> Graph:
    """The outputs are the named values, or else the last statement. Those of a loop are the named
    values, what it carries, and `until`."""
    graph = Graph(program)
    names = list(outputs)
    if looping:
        carried = [name for name in graph.inputs if lib.c32_graph_assigns(graph, name)]
        names = list(dict.fromkeys(names + carried + ([until] if until else [])))
    inputs = graph.inputs
    for name in names:
        if name not in inputs and not lib.c32_graph_assigns(graph, name):
            raise NameError(f"the program has no value named {name!r}")
        lib.c32_output(graph, name, lib.c32_parse(graph, name))
    lib.c32_graph_check(graph)
    return graph


class Prepared(core.Resource):
    """A graph that the server holds as long as this object lives."""

    def __init__(self, connection: Connection, graph: Graph) -> None:
        link = connection._link
        super().__init__("prepared", link)
        self.outputs = graph.outputs
        lib.c32_prepare(link, graph, self.slot)

    def add_to(self, request: int) -> int:
        return int(lib.c32_request_add_prepared(request, self) or 0)


def bind(job: int, name: str, value: Binding) -> None:
    if isinstance(value, Handle):
        lib.c32_job_bind(job, name, value.array)
        if value.origin:
            lib.c32_job_set_origin(job, name, value.origin)
    elif isinstance(value, np.ndarray):
        lib.c32_job_bind_data(job, name, ArrayType.of(value).to_c(), value.ctypes.data)
    elif isinstance(value, ArrayType):
        lib.c32_job_bind_data(job, name, value.to_c(), None)
    elif isinstance(value, bool):
        lib.c32_job_bind_bool(job, name, value)
    elif isinstance(value, int):
        lib.c32_job_bind_int(job, name, int64(value))
    elif isinstance(value, float):
        lib.c32_job_bind_real(job, name, value)
    else:
        lib.c32_job_bind_complex(job, name, value.real, value.imag)


class Request(core.Resource):
    """A request of one job. Freeing it cancels the job, if that is still running."""

    def __init__(
        self,
        connection: Connection,
        graph: Graph | Prepared,
        bindings: Mapping[str, Binding],
    ) -> None:
        link = connection._link
        super().__init__("request", link, (graph, bindings))  # which the library reads
        self.pointer = lib.c32_request_new(link) or 0
        self.job = graph.add_to(self.pointer)
        for name, value in bindings.items():
            bind(self.job, name, value)


class Fetched(NamedTuple):
    raw: NDArray[Any]
    exponent: int


@dataclass
class Outcome:
    outputs: dict[str, Any]  # Fetched if it was, and otherwise a Handle
    warnings: list[str]
    steps: int
    met: bool


def _snapshot(connection: Connection, value: Binding) -> Binding:
    """The caller may change its host data while the job is in flight."""
    if not isinstance(value, np.ndarray):
        return value
    return Handle.upload(connection, value) if value.nbytes >= LARGE_BYTES else value.copy()


class Job:
    """A run that has been sent, outside the connection's queue. Its outputs come back as handles,
    or with `fetch` as data.

    With `origins`, the new handles get theirs from the server.
    """

    def __init__(
        self,
        connection: Connection,
        graph: Graph | Prepared,
        bindings: Mapping[str, Binding],
        *,
        fetch: bool = False,
        origins: bool = False,
        repeat: int | None = None,
        until: str | None = None,
    ) -> None:
        if repeat is not None and repeat < 1:
            raise ValueError(f"a loop takes at least one step, not {repeat}")
        bindings = {name: _snapshot(connection, value) for name, value in bindings.items()}
        self._connection, self._names = connection, graph.outputs
        self._fetch, self._origins = fetch, origins
        self._request = request = Request(connection, graph, bindings)
        for index in range(len(self._names) * fetch):
            lib.c32_job_fetch(request.job, index)
        if repeat is not None:
            lib.c32_job_repeat(request.job, int64(repeat), until)
        lib.c32_request_send(request.pointer)

    def finish(self) -> Outcome:
        try:
            lib.c32_request_wait(self._request.pointer)
            report = lib.c32_job_report(self._request.job)
            results = [self._collect(index, report) for index in range(len(self._names))]
            ending = [info_value(report, key) for key in (b"warnings", b"steps", b"met")]
        finally:
            self._request.free()
        signals.reraise()
        return Outcome(dict(zip(self._names, results)), *ending)

    def _collect(self, index: int, report: int) -> Fetched | Handle:
        job = self._request.job
        kind = ArrayType.from_c(lib.c32_job_type(job, index).contents)
        exponent = lib.c32_job_exponent(job, index)
        if self._fetch:
            data = Fetched(kind.empty(), exponent)
            ctypes.memmove(data.raw.ctypes.data, lib.c32_job_data(job, index), data.raw.nbytes)
            return data
        handle = Handle(self._connection, lib.c32_job_take(job, index), kind, exponent)
        if self._origins:
            handle.origin = info_value(report, b"outputs", index, b"origin")
        return handle


def run(
    connection: Connection, graph: Graph, bindings: Mapping[str, Binding], **options: Any
) -> Outcome:
    return Job(connection, graph, bindings, **options).finish()


@dataclass
class Plan:
    """How the server would run a graph. It prints as `c32ctl explain` does."""

    text: str
    kernels: int
    bytes_moved: int
    peak_bytes: int
    outputs: list[ArrayType]
    warnings: list[str]

    def __str__(self) -> str:
        return self.text


def explain(
    connection: Connection,
    graph: Graph | Prepared,
    bindings: Mapping[str, Binding],
    target: str | None = None,
    source: bool = False,
) -> Plan:
    request = Request(connection, graph, bindings)
    plan = ask(lib.c32_job_explain, request.job, target, source)
    types = [output["type"] for output in plan["outputs"]]
    outputs = [ArrayType(kind["dtype"], tuple(kind["shape"])) for kind in types]
    sizes = plan["kernels"], plan["bytes_moved"], plan["peak_bytes"]
    return Plan(plan["text"], *sizes, outputs, plan["warnings"])
