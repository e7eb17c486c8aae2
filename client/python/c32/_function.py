"""Prepared functions: graphs that the server keeps, to be run many times or in a loop."""

from __future__ import annotations

import collections
import functools
import inspect
import weakref
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from . import _job, _run, _views
from ._apply import apply, connection_among, from_gpu, host_data
from ._array import NUMBERS, Array, Scalar, node_of, wrap
from ._captures import Captures
from ._connection import Connection, Handle, current
from ._creation import asarray
from ._dtypes import ArrayType, DType
from ._errors import BadType, Untraceable, warn
from ._node import Node, Parameter, Trace, in_order, tracing
from ._structure import Structure
from ._types import WEAK_DTYPES, Type, type_of

MOST_VARIANTS = 32  # of one function on one connection
IN_FLIGHT = 4

iteration = Scalar(Parameter("iteration", type_of("int64", (), weak=True)))
"""In a function that is repeated, the number of the step, from 0."""


class Loop(NamedTuple):
    """The outputs of a loop's last step, how many steps ran, and whether `until` was met."""

    outputs: dict[str, Array]
    steps: int
    met: bool


@dataclass
class Variant:
    """One graph of a function."""

    prepared: _job.Prepared
    inputs: list[str]
    container: type | None  # dict or tuple, or None for one array or none
    results: list[str]  # the outputs that it returns
    constants: dict[str, Node] = field(default_factory=dict)  # the arrays that it captured
    updates: dict[str, str] = field(default_factory=dict)  # the output for each argument it writes
    assumed: dict[str, Any] = field(default_factory=dict)  # scalars whose values the trace used


class Call(NamedTuple):
    """A call that has been sent."""

    variant: Variant
    job: _job.Job
    values: dict[str, Any]
    nodes: list[Node]  # held so that no other run consumes them meanwhile

    def finish(self) -> tuple[dict[str, Array], _job.Outcome]:
        """Waits, and writes to the arguments that the function updates."""
        outcome = self.job.finish()
        warn(outcome.warnings)
        _run.make_room(sum(handle.type.nbytes for handle in outcome.outputs.values()))
        nodes = {name: Node.of_handle(handle) for name, handle in outcome.outputs.items()}
        for name, output in self.variant.updates.items():
            self.values[name][...] = Array(nodes[output])
        return {name: wrap(nodes[name]) for name in self.variant.results}, outcome

    def result(self) -> Any:
        arrays, container = self.finish()[0], self.variant.container
        if container is dict:
            return arrays
        return tuple(arrays.values()) if container is tuple else next(iter(arrays.values()), None)


def _is_fixed(value: Any) -> bool:
    if not isinstance(value, tuple):
        return value is None or isinstance(value, int | str | slice | type | np.dtype | DType)
    if not all(np.isscalar(item) or _is_fixed(item) for item in value):
        raise TypeError("a tuple is built into the graph, so if it has arrays, pass each by itself")
    return True


def _binding(value: Any, connection: Connection) -> _job.Binding:
    if isinstance(value, Array):
        return _run.binding_of(value._node, connection)
    if node := from_gpu(value, connection):
        return _run.handle_of(node)
    return value if type(value) in NUMBERS else host_data(value)


def _type_of(binding: _job.Binding) -> Type:
    if isinstance(binding, np.ndarray):
        return type_of(*ArrayType.of(binding))
    if isinstance(binding, Handle):
        return type_of(*binding.type, binding.origin)
    return type_of(WEAK_DTYPES[type(binding)], (), weak=True)


def _is_scalar(value: Any) -> bool:
    return isinstance(value, (*NUMBERS, np.generic, Scalar))


def _output(value: Any) -> Node:
    node: Node = apply("array", (value,)) if type(value) in NUMBERS else node_of(value)
    return node


def _overlap(a: Any, b: Any) -> bool:
    if isinstance(a, Array) and isinstance(b, Array):
        return _views.may_overlap(a, b)
    return isinstance(a, np.ndarray) and isinstance(b, np.ndarray) and np.shares_memory(a, b)


def _named(result: Any) -> tuple[dict[str, Any], type | None]:
    """What a traced function returned, by name, and the container that a call gives it in."""
    if isinstance(result, dict):
        return result, dict
    if isinstance(result, tuple | list):
        return {f"result{index}": value for index, value in enumerate(result)}, tuple
    return {} if result is None else {"result0": result}, None


class Function:
    """What `prepare` gives. A call waits for its results, which stay on the server."""

    def __init__(self) -> None:
        self._variants: weakref.WeakKeyDictionary[Connection, dict[Hashable, Variant]]
        self._variants = weakref.WeakKeyDictionary()
        self._captures: Captures | None = None  # as they were when the variants were traced

    def __getstate__(self) -> dict[str, Any]:
        local = "_variants", "_captures"
        return {name: value for name, value in vars(self).items() if name not in local}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Function.__init__(self)
        vars(self).update(state)

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        try:
            return self._start(arguments, keywords).result()
        except Untraceable:
            pass
        return self._call_directly(arguments, keywords)

    def map(self, /, *iterables: Iterable[Any], **keywords: Any) -> Iterator[Any]:
        """As the built-in `map`, with several calls in flight, so that the device never waits."""
        started: collections.deque[Call] = collections.deque()
        for arguments in zip(*iterables):
            try:
                started.append(self._start(arguments, keywords))
            except Untraceable:
                while started:
                    yield started.popleft().result()
                yield self._call_directly(arguments, keywords)
            # A call must see the updates of the one before it.
            while started and (len(started) == IN_FLIGHT or started[-1].variant.updates):
                yield started.popleft().result()
        while started:
            yield started.popleft().result()

    def repeat(
        self, count: int, /, *arguments: Any, until: str | None = None, **keywords: Any
    ) -> Loop:
        """Runs up to `count` steps on the server, or until the boolean output `until` is true.

        An output that has the name of a parameter is carried to the next step.
        """
        arrays, outcome = self._start(arguments, keywords, count, until).finish()
        return Loop(arrays, outcome.steps, outcome.met)

    def _start(
        self,
        arguments: Sequence[Any],
        keywords: Mapping[str, Any],
        repeat: int | None = None,
        until: str | None = None,
    ) -> Call:
        connection = connection_among((*arguments, *keywords.values())) or current()
        values, fixed = self._sort(arguments, keywords)
        nodes = [value._node for value in values.values() if isinstance(value, Array)]
        _run.store(nodes)
        bindings = {name: _binding(value, connection) for name, value in values.items()}

        self._forget_if_stale()
        variants = self._variants.setdefault(connection, {})
        key = self._key(values, bindings, fixed), repeat is not None, until
        variant = variants.pop(key, None)
        if variant is None or any(bindings[name] != x for name, x in variant.assumed.items()):
            variant = self._prepare(connection, values, bindings, fixed, repeat is not None, until)
        variants[key] = variant
        for oldest in list(variants)[:-MOST_VARIANTS]:
            variants.pop(oldest, None)
        for name in variant.updates:
            self._require_writable(name, values)

        inputs = {name: _run.binding_of(x, connection) for name, x in variant.constants.items()}
        inputs |= {name: bindings[name] for name in variant.inputs if name in bindings}
        job = _job.Job(
            connection, variant.prepared, inputs, repeat=repeat, until=until, origins=True
        )
        return Call(variant, job, values, nodes)

    def _require_writable(self, name: str, values: dict[str, Any]) -> None:
        """The graph takes its inputs to be apart, so an argument that it updates must be."""
        value = values[name]
        if isinstance(value, Array):
            _views.require_writable(value)
        elif not (isinstance(value, np.ndarray) and value.flags.writeable):
            raise BadType(f"the function updates {name!r}, so that must be a writable array")
        others = [other for key, other in values.items() if key != name]
        captured = self._captures.arrays() if self._captures else []
        if any(_overlap(value, other) for other in (*others, *captured)):
            raise BadType(
                f"the function updates {name!r}, which shares elements with another input"
            )

    def _call_directly(self, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        """Runs Python code line by line, because its shapes depend on data."""
        raise NotImplementedError

    def _forget_if_stale(self) -> None:
        """Drops the graphs if what was built into them has changed."""

    def _sort(
        self, arguments: Sequence[Any], keywords: Mapping[str, Any]
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """The arguments by name: those that are inputs of the graph, and those built into it."""
        raise NotImplementedError

    def _key(
        self, values: dict[str, Any], bindings: dict[str, _job.Binding], fixed: dict[str, Any]
    ) -> Hashable:
        """Calls with the same key share a graph."""
        return None

    def _prepare(
        self,
        connection: Connection,
        values: dict[str, Any],
        bindings: dict[str, _job.Binding],
        fixed: dict[str, Any],
        looping: bool,
        until: str | None,
    ) -> Variant:
        raise NotImplementedError


class Program(Function):
    """Text in c32ctl's syntax. The server specialises it, so one graph serves every type."""

    def __init__(self, text: str, outputs: Sequence[str]) -> None:
        super().__init__()
        self._text, self._outputs = text, list(outputs)
        self._inputs = _job.parse(text, outputs).inputs

    def _sort(
        self, arguments: Sequence[Any], keywords: Mapping[str, Any]
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        values = dict(zip(self._inputs, arguments))
        if len(values) < len(arguments) or not keywords.keys() <= self._inputs - values.keys():
            raise TypeError(f"the program's inputs are: {', '.join(self._inputs)}; give each once")
        return values | dict(keywords), {}

    def _prepare(
        self,
        connection: Connection,
        values: dict[str, Any],
        bindings: dict[str, _job.Binding],
        fixed: dict[str, Any],
        looping: bool,
        until: str | None,
    ) -> Variant:
        graph = _job.parse(self._text, self._outputs, looping, until)
        container = dict if self._outputs else tuple if len(graph.outputs) > 1 else None
        return Variant(_job.Prepared(connection, graph), self._inputs, container, graph.outputs)


class Traced(Function):
    """A Python function, which is called on stand-ins to learn its graph."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        functools.update_wrapper(self, function, updated=())
        self._function, self._signature = function, inspect.signature(function)
        for parameter in self._signature.parameters.values():
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                raise TypeError(f"a prepared function names each parameter, so not {parameter}")

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        if tracing.get():
            return self._function(*arguments, **keywords)  # it joins its caller's graph
        return super().__call__(*arguments, **keywords)

    def _call_directly(self, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        values, fixed = self._sort(arguments, keywords)
        uploads = {
            name: asarray(value)
            for name, value in values.items()
            if not isinstance(value, Array) and type(value) not in NUMBERS
        }
        before = {name: array._node for name, array in uploads.items()}
        call = self._signature.bind_partial()
        call.arguments.update(fixed | values | uploads)
        result = self._function(*call.args, **call.kwargs)
        for name, array in uploads.items():
            if array._node is not before[name]:
                self._require_writable(name, values)
                values[name][...] = array
        return result

    def _sort(
        self, arguments: Sequence[Any], keywords: Mapping[str, Any]
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        named = self._signature.bind(*arguments, **keywords).arguments
        fixed = {name: value for name, value in named.items() if _is_fixed(value)}
        return {name: value for name, value in named.items() if name not in fixed}, fixed

    def _key(
        self, values: dict[str, Any], bindings: dict[str, _job.Binding], fixed: dict[str, Any]
    ) -> Hashable:
        types = ((name, _type_of(x), _is_scalar(values[name])) for name, x in bindings.items())
        return tuple(types), repr(fixed)

    def _forget_if_stale(self) -> None:
        if (now := Captures(self._function)) != self._captures:
            self._variants.clear()
            self._captures = now

    def _prepare(
        self,
        connection: Connection,
        values: dict[str, Any],
        bindings: dict[str, _job.Binding],
        fixed: dict[str, Any],
        looping: bool,
        until: str | None,
    ) -> Variant:
        parameters, arrays = {}, {}
        for name, binding in bindings.items():
            number: Any = binding if type(binding) in NUMBERS else None
            parameters[name] = Parameter(name, _type_of(binding), number)
            parameters[name].connection = connection
            arrays[name] = (Scalar if _is_scalar(values[name]) else Array)(parameters[name])
        returned, container = _named(self._trace(connection, fixed | arrays))
        outputs = {name: _output(value) for name, value in returned.items()}
        assumed = {name: each.value for name, each in parameters.items() if each.is_assumed}

        updates = {}
        for name, array in arrays.items():
            if array._node is not parameters[name]:
                updates[name] = name if looping else f"updated {name}"
                if outputs.setdefault(updates[name], array._node) is not array._node:
                    raise BadType(
                        f"{name!r} is updated in place, and another value is carried to it"
                    )
        if looping:
            self._check_loop(container, outputs.keys(), parameters.keys() - assumed.keys())
        if not outputs:
            raise BadType("the function returns nothing, and updates none of its arguments")

        with _run.lock:
            structure = Structure(in_order(outputs.values()), list(outputs.values()))
        prepared = _job.Prepared(connection, structure.graph(outputs, bind_scalars=False))
        constants = {name: x for name, x in structure.inputs.items() if not x.symbolic}
        inputs = [name for name in structure.inputs if name not in constants]
        _run.store(list(constants.values()))
        return Variant(prepared, inputs, container, list(returned), constants, updates, assumed)

    def _trace(self, connection: Connection, arguments: dict[str, Any]) -> Any:
        call = self._signature.bind_partial()
        call.arguments.update(arguments)
        before = self._captures or Captures(self._function)
        _run.run_held()  # or captured expressions would be computed in every call
        trace = Trace(connection, {id(x._root) for x in before.arrays() if isinstance(x, Array)})
        outer = tracing.set(trace)
        try:
            result = self._function(*call.args, **call.kwargs)
        finally:
            tracing.reset(outer)
        if before.changed_host_array():
            raise BadType("a prepared function cannot change an array that it captures; pass it in")
        self._captures = Captures(self._function)  # it may count its own calls, say
        return result

    def _check_loop(self, container: type | None, outputs: Set[str], inputs: Set[str]) -> None:
        if container is not dict:
            raise BadType("a repeated function returns a dict, whose keys say what is carried")
        for name in outputs & self._signature.parameters.keys() - inputs:
            raise BadType(
                f"{name!r} is carried, so its value cannot be built into the graph; pass it as a "
                "float or an array, such as np.int64(0), and do not read it in Python"
            )


def prepare(program: str | Callable[..., Any], /, outputs: Sequence[str] = ()) -> Function:
    """Makes a function that runs as one graph, from Python code or from a `c32ctl` program.

    Python code is traced once for each set of dtypes and shapes. Its arrays, floats and complex
    numbers are inputs of the graph, and other arguments are built in. A program takes its inputs
    by name, or in the order of their first use; with `outputs` it gives a dict of those names.
    """
    if isinstance(program, str):
        return Program(program, [outputs] if isinstance(outputs, str) else outputs)
    if outputs:
        raise TypeError("the outputs of a Python function are what it returns")
    return Traced(program)
