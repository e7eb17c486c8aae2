"""Prepared functions: graphs that the server keeps, to be run many times or in a loop."""

from __future__ import annotations

import collections
import functools
import inspect
import weakref
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from . import _job
from ._array import SCALARS, Array, as_node, connection_of, host_data, warn
from ._connection import Connection, Handle, current
from ._dtypes import ArrayType, DType
from ._node import Expression, Leaf, tracing

MOST_VARIANTS = 32  # of one function on one connection
IN_FLIGHT = 4

iteration = Array(Leaf(ArrayType("int64", ()), "iteration"))
"""In a function that is repeated, the number of the step, from 0."""


class Loop(NamedTuple):
    """The outputs of a loop's last step, how many steps ran, and whether `until` was met."""

    outputs: dict[str, Array]
    steps: int
    met: bool


@dataclass
class Variant:
    """One graph of a function. `constants` are the arrays that it captured."""

    prepared: _job.Prepared
    inputs: list[str]
    constants: dict[str, _job.Binding]
    container: type | None  # dict or tuple, or None for one array
    assumed: dict[str, Any] = field(default_factory=dict)  # scalars that may have decided a shape


def _arrays(outcome: _job.Outcome) -> dict[str, Array]:
    warn(outcome)
    return {name: Array(Leaf(handle)) for name, handle in outcome.outputs.items()}


def _is_fixed(value: Any) -> bool:
    if not isinstance(value, tuple):
        return value is None or isinstance(value, int | str | slice | type | np.dtype | DType)
    if not all(np.isscalar(item) or _is_fixed(item) for item in value):
        raise TypeError("a tuple is built into the graph, so if it has arrays, pass each by itself")
    return True


def _binding(value: Any) -> _job.Binding:
    if isinstance(value, Array):
        return value._handle()
    return value if type(value) in SCALARS else host_data(value)


def _type_of(binding: _job.Binding) -> Any:
    if isinstance(binding, np.ndarray):
        return ArrayType.of(binding)
    return binding.type if isinstance(binding, Handle) else type(binding)


def _named(result: Any) -> tuple[dict[str, Any], type | None]:
    """What a traced function returned, by name, and the container that a call gives it in."""
    if isinstance(result, dict):
        return result, dict
    if isinstance(result, tuple | list):
        return {f"result{index}": value for index, value in enumerate(result)}, tuple
    return {"result0": result}, None


class Function:
    """What `prepare` gives. A call waits for its results, which stay on the server."""

    def __init__(self) -> None:
        self._variants: weakref.WeakKeyDictionary[Connection, dict[Hashable, Variant]]
        self._variants = weakref.WeakKeyDictionary()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_variants"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Function.__init__(self)
        vars(self).update(state)

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self._finish(*self._start(arguments, keywords))

    def map(self, /, *iterables: Iterable[Any], **keywords: Any) -> Iterator[Any]:
        """As the built-in `map`, with several calls in flight, so that the device never waits."""
        started: collections.deque[tuple[Variant, _job.Job]] = collections.deque()
        for arguments in zip(*iterables):
            started.append(self._start(arguments, keywords))
            if len(started) == IN_FLIGHT:
                yield self._finish(*started.popleft())
        while started:
            yield self._finish(*started.popleft())

    def repeat(
        self, count: int, /, *arguments: Any, until: str | None = None, **keywords: Any
    ) -> Loop:
        """Runs up to `count` steps on the server, or until the boolean output `until` is true.

        An output that has the name of a parameter is carried to the next step.
        """
        _, job = self._start(arguments, keywords, count, until)
        outcome = job.finish()
        return Loop(_arrays(outcome), outcome.steps, outcome.met)

    def _start(
        self,
        arguments: Sequence[Any],
        keywords: Mapping[str, Any],
        repeat: int | None = None,
        until: str | None = None,
    ) -> tuple[Variant, _job.Job]:
        connection = connection_of((*arguments, *keywords.values())) or current()
        values, fixed = self._sort(arguments, keywords)
        bindings = {name: _binding(value) for name, value in values.items()}

        variants = self._variants.setdefault(connection, {})
        key = self._key(bindings, fixed), repeat is not None, until
        variant = variants.pop(key, None)
        if variant is None or any(bindings[name] != x for name, x in variant.assumed.items()):
            variant = self._prepare(connection, bindings, fixed, repeat is not None, until)
        variants[key] = variant
        for oldest in list(variants)[:-MOST_VARIANTS]:
            variants.pop(oldest, None)

        used = {name: bindings[name] for name in variant.inputs if name in bindings}
        inputs = variant.constants | used
        return variant, _job.Job(connection, variant.prepared, inputs, repeat=repeat, until=until)

    def _finish(self, variant: Variant, job: _job.Job) -> Any:
        arrays = _arrays(job.finish())
        if variant.container is None:
            return arrays.popitem()[1]
        return arrays if variant.container is dict else tuple(arrays.values())

    def _sort(
        self, arguments: Sequence[Any], keywords: Mapping[str, Any]
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """The arguments by name: those that are inputs of the graph, and those built into it."""
        raise NotImplementedError

    def _key(self, bindings: dict[str, _job.Binding], fixed: dict[str, Any]) -> Hashable:
        """Calls with the same key share a graph."""
        return None

    def _prepare(
        self,
        connection: Connection,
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
        bindings: dict[str, _job.Binding],
        fixed: dict[str, Any],
        looping: bool,
        until: str | None,
    ) -> Variant:
        graph = _job.parse(self._text, self._outputs, looping, until)
        container = dict if self._outputs else tuple if len(graph.outputs) > 1 else None
        return Variant(_job.Prepared(connection, graph), self._inputs, {}, container)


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

    def _sort(
        self, arguments: Sequence[Any], keywords: Mapping[str, Any]
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        named = self._signature.bind(*arguments, **keywords).arguments
        fixed = {name: value for name, value in named.items() if _is_fixed(value)}
        return {name: value for name, value in named.items() if name not in fixed}, fixed

    def _key(self, bindings: dict[str, _job.Binding], fixed: dict[str, Any]) -> Hashable:
        return tuple((name, _type_of(binding)) for name, binding in bindings.items()), repr(fixed)

    def _prepare(
        self,
        connection: Connection,
        bindings: dict[str, _job.Binding],
        fixed: dict[str, Any],
        looping: bool,
        until: str | None,
    ) -> Variant:
        leaves = {}
        for name, binding in bindings.items():
            leaves[name] = Leaf(binding if type(binding) in SCALARS else _type_of(binding), name)
            leaves[name].connection = connection
        call = self._signature.bind_partial()
        call.arguments.update(fixed | {name: Array(leaf) for name, leaf in leaves.items()})
        outer = tracing.set(connection)
        try:
            outputs, container = _named(self._function(*call.args, **call.kwargs))
        finally:
            tracing.reset(outer)
        if looping:
            if container is not dict:
                raise TypeError(
                    "a repeated function returns a dict, whose keys say what is carried"
                )
            for name in outputs.keys() & self._signature.parameters.keys() - leaves.keys():
                raise TypeError(
                    f"{name!r} is carried, so pass it as a float or an array, such as np.int64(0)"
                )

        expression = Expression({name: as_node(x) for name, x in outputs.items()}, connection)
        prepared = _job.Prepared(connection, expression.graph)
        assumed = {
            name: leaf.binding
            for name, leaf in leaves.items()
            if leaf.examined and type(leaf.binding) in SCALARS
        }
        return Variant(prepared, list(expression.parameters), expression.arrays, container, assumed)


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
