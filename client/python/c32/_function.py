"""Prepared functions: graphs that the server keeps, to be run many times or in a loop."""

from __future__ import annotations

import contextlib
import functools
import inspect
import weakref
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from . import _job, _recipe, _run, _tracking, _views
from ._apply import apply, connection_among, from_gpu, host_data
from ._array import Array, Scalar
from ._calls import NUMBERS, node_of, wrap
from ._captures import Captures
from ._connection import LARGE_BYTES, Connection, Handle, current
from ._creation import asarray
from ._dtypes import DType
from ._errors import BadType, Error, Untraceable, warn
from ._library import core
from ._node import Node, Parameter, Trace, in_order, tracing
from ._signature import infer_graph
from ._structure import Structure
from ._types import WEAK_DTYPES, Type, type_of

MOST_VARIANTS = 32  # of one function on one connection
UPLOADS_AHEAD = 2  # calls that may be queued while the next one's large arguments are uploaded

Operand = Node | _job.Scalar

iteration = Scalar(Parameter("iteration", type_of("int64", (), weak=True)))
"""In a function that is repeated, the number of the step, from 0."""


class Loop(NamedTuple):
    """The outputs of a loop's last step, how many steps ran, and whether `until` was met."""

    outputs: dict[str, Array]
    steps: int
    met: bool


class Call(NamedTuple):
    """What decides which graph a call of a function needs."""

    connection: Connection
    values: dict[str, Any]  # the arguments that are inputs of the graph, by name
    operands: dict[str, Operand]  # the same, as they are sent
    fixed: dict[str, Any]  # the arguments that are built into the graph
    looping: bool
    until: str | None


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
    types: list[Type] | None = None  # of the outputs; None if a call waits for its run
    may_fail: bool = False  # on its data
    recipe: _recipe.Recipe | None = None  # made at the first call that is queued

    def deliver(self, nodes: Sequence[Node], values: dict[str, Any]) -> dict[str, Array]:
        """Gives the results, and writes to the arguments that the function updates."""
        named = dict(zip(self.prepared.outputs, nodes))
        for name, output in self.updates.items():
            values[name][...] = Array(named[output])
        return {name: wrap(named[name]) for name in self.results}


def _recipe_of(variant: Variant, inputs: Mapping[str, Operand], count: int) -> _recipe.Recipe:
    """For a list of nodes: one that has the scalars, then the arrays, and then `count` outputs."""
    arrays = [name for name, x in inputs.items() if isinstance(x, Node)]
    scalars = [name for name in inputs if name not in arrays]
    bound = [_recipe.Input(name.encode(), 1 + i, _recipe.READ) for i, name in enumerate(arrays)]
    bound += [_recipe.Input(name.encode(), 0, i) for i, name in enumerate(scalars)]
    outputs = [_recipe.Output(1 + len(arrays) + i, True) for i in range(count)]
    prepared = variant.prepared
    return _recipe.Recipe(prepared.pointer, tuple(bound), tuple(outputs), owned=(prepared,))


def _enqueue(
    connection: Connection,
    variant: Variant,
    inputs: Mapping[str, Operand],
    lazy: list[Node],
    types: list[Type],
) -> list[Node]:
    """Sends a call, and gives the nodes of its outputs. The `lazy` inputs may not have run yet."""
    variant.recipe = recipe = variant.recipe or _recipe_of(variant, inputs, len(types))
    queue = connection._queue
    queue.make_room()
    _run.start(lazy)
    if queue.may_fail():  # the call could not be undone with that run
        queue.settle()
    outputs = [Node(kind) for kind in types]
    for node in outputs:
        node.connection = connection
    arrays, scalars = [], []
    waits = bool(variant.updates) and variant.may_fail  # or a bad index would lose the argument
    with _run.lock:
        _run.start(lazy)  # any that have been undone
        for operand in inputs.values():
            if not isinstance(operand, Node):
                scalars.append(operand)
            elif _recipe.is_outsider(operand, connection):
                arrays.append(_run.usable_on(connection, operand))
                waits = True
            else:
                arrays.append(operand)
        nodes = [Node(types[0], tuple(scalars)), *arrays, *outputs]
        run = core.send(connection, recipe, nodes, queue.runs, None)
    if waits:
        queue.wait(run)
    return outputs


def _is_fixed(value: Any) -> bool:
    if not isinstance(value, tuple):
        return value is None or isinstance(value, int | str | slice | type | np.dtype | DType)
    if not all(np.isscalar(item) or _is_fixed(item) for item in value):
        raise TypeError("a tuple is built into the graph, so if it has arrays, pass each by itself")
    return True


def _operand(value: Any, connection: Connection) -> Operand:
    if isinstance(value, Array):
        return value._node
    if type(value) in NUMBERS:
        number: _job.Scalar = value
        return number
    if node := from_gpu(value, connection):
        return node
    if (data := host_data(value)).nbytes < LARGE_BYTES:
        return Node.of_host(data)  # it is sent before the call returns
    connection._queue.make_room(UPLOADS_AHEAD)
    return Node.of_handle(Handle.upload(connection, data))


def _type_of(operand: Operand) -> Type:
    if isinstance(operand, Node):
        return operand.type
    return type_of(WEAK_DTYPES[type(operand)], (), weak=True)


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
    """What `prepare` gives. A call returns once it is queued. Its results stay on the server."""

    def __init__(self) -> None:
        self._variants: weakref.WeakKeyDictionary[Connection, dict[Hashable, Variant]]
        self._variants = weakref.WeakKeyDictionary()
        self._graphs: weakref.WeakKeyDictionary[Connection, dict[Hashable, Any]]
        self._graphs = weakref.WeakKeyDictionary()  # of program text, which its variants share
        self._captures: Captures | None = None  # as they were when the variants were traced

    def __getstate__(self) -> dict[str, Any]:
        local = "_variants", "_graphs", "_captures"
        return {name: value for name, value in vars(self).items() if name not in local}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Function.__init__(self)
        vars(self).update(state)

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        try:
            variant, arrays, _ = self._call(arguments, keywords)
        except Untraceable:
            pass
        else:
            if variant.container is dict:
                return arrays
            results = tuple(arrays.values())
            return results if variant.container is tuple else results[0] if results else None
        return self._call_directly(arguments, keywords)

    def map(self, /, *iterables: Iterable[Any], **keywords: Any) -> Iterator[Any]:
        """As the built-in `map`, with the same keywords in every call."""
        for arguments in zip(*iterables):
            yield self(*arguments, **keywords)

    def repeat(
        self, count: int, /, *arguments: Any, until: str | None = None, **keywords: Any
    ) -> Loop:
        """Runs up to `count` steps on the server, or until the boolean output `until` is true.

        An output that has the name of a parameter is carried to the next step.
        """
        _, arrays, outcome = self._call(arguments, keywords, count, until)
        assert outcome
        return Loop(arrays, outcome.steps, outcome.met)

    def _call(
        self,
        arguments: Sequence[Any],
        keywords: Mapping[str, Any],
        repeat: int | None = None,
        until: str | None = None,
    ) -> tuple[Variant, dict[str, Array], _job.Outcome | None]:
        """There is an outcome if the call had to be waited for."""
        connection = connection_among((*arguments, *keywords.values())) or current()
        values, fixed = self._sort(arguments, keywords)
        operands = {name: _operand(value, connection) for name, value in values.items()}
        variant = self._variant(
            Call(connection, values, operands, fixed, repeat is not None, until)
        )
        for name in variant.updates:
            self._require_writable(name, values)
        inputs = {name: operands[name] for name in variant.inputs if name in operands}
        inputs.update(variant.constants)
        lazy = [x for x in inputs.values() if isinstance(x, Node) and x.host is None]

        if variant.types:
            if not connection._held:
                raise Error("the connection is closed", "unavailable")
            outputs = _enqueue(connection, variant, inputs, lazy, variant.types)
            return variant, variant.deliver(outputs, values), None

        _run.store(lazy)
        connection._queue.wait()
        bindings = {
            name: _run.binding_of(x, connection) if isinstance(x, Node) else x
            for name, x in inputs.items()
        }
        options: dict[str, Any] = {"repeat": repeat, "until": until, "origins": True}
        outcome = _job.Job(connection, variant.prepared, bindings, **options).finish()
        warn(outcome.warnings)
        outputs = [Node.of_handle(handle) for handle in outcome.outputs.values()]
        return variant, variant.deliver(outputs, values), outcome

    def _variant(self, call: Call) -> Variant:
        connection, values, operands, fixed, looping, until = call
        self._forget_if_stale()
        if (variants := self._variants.get(connection)) is None:
            variants = self._variants[connection] = {}
        types = [(name, _type_of(x), _is_scalar(values[name])) for name, x in operands.items()]
        key = tuple(types), repr(fixed) if fixed else "", looping, until
        variant = variants.pop(key, None)
        if variant is None or any(operands[name] != x for name, x in variant.assumed.items()):
            variant = self._prepare(call)
        variants[key] = variant  # as the most recently used
        if len(variants) > MOST_VARIANTS:
            variants.pop(list(variants)[0], None)
        return variant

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

    def _prepare(self, call: Call) -> Variant:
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

    def _prepare(self, call: Call) -> Variant:
        connection, _, operands, _, looping, until = call
        graphs = self._graphs.setdefault(connection, {})
        if (looping, until) not in graphs:
            graph = _job.parse(self._text, self._outputs, looping, until)
            graphs[looping, until] = graph, _job.Prepared(connection, graph)
        graph, prepared = graphs[looping, until]
        container = dict if self._outputs else tuple if len(graph.outputs) > 1 else None
        variant = Variant(prepared, self._inputs, container, prepared.outputs)
        # Only the server knows the types of its named arrays, and it words a mistake best.
        if not looping and len(operands) == len(self._inputs):
            inputs = {name: x.type if isinstance(x, Node) else x for name, x in operands.items()}
            with contextlib.suppress(Error):
                results, answer = infer_graph(graph, inputs)
                waits = answer["depends_on_data"] or answer["has_long_loop"]
                if not waits and all(isinstance(x, Type) for x in results):
                    variant.types = results
                    variant.assumed = {name: operands[name] for name in answer["pinned"]}
        return variant


class Traced(Function):
    """A Python function, which is called on stand-ins to learn its graph."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        functools.update_wrapper(self, function, updated=())
        self._function, self._signature = function, inspect.signature(function)
        self._names: dict[Hashable, list[str]] = {}  # of the positional arguments of a call
        for parameter in self._signature.parameters.values():
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                raise TypeError(f"a prepared function names each parameter, so not {parameter}")

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        if tracing.get():
            return self._function(*arguments, **keywords)  # it joins its caller's graph
        if _tracking.variables.get():
            return self._call_directly(arguments, keywords)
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
        pattern = len(arguments), *keywords
        if (names := self._names.get(pattern)) is None:
            self._signature.bind(*arguments, **keywords)  # which raises if they do not fit
            names = self._names[pattern] = [*self._signature.parameters][: len(arguments)]
        named = dict(zip(names, arguments), **keywords)
        fixed = {name: x for name, x in named.items() if not isinstance(x, Array) and _is_fixed(x)}
        if not fixed:
            return named, fixed
        return {name: value for name, value in named.items() if name not in fixed}, fixed

    def _forget_if_stale(self) -> None:
        if self._captures and self._captures.is_surely_current():
            return
        if (now := Captures(self._function)) != self._captures:
            self._variants.clear()
        self._captures = now

    def _prepare(self, call: Call) -> Variant:
        connection, values, operands, fixed, looping, _ = call
        parameters, arrays = {}, {}
        for name, operand in operands.items():
            number = None if isinstance(operand, Node) else operand
            parameters[name] = Parameter(name, _type_of(operand), number)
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
            nodes = in_order(outputs.values())
            structure = Structure(nodes, list(outputs.values()))
            may_fail = any(x.signature and x.signature.may_fail and not x.is_checked for x in nodes)
        prepared = _job.Prepared(connection, structure.graph(outputs, bind_scalars=False))
        constants = {name: x for name, x in structure.inputs.items() if not x.symbolic}
        inputs = [name for name in structure.inputs if name not in constants]
        _run.store(list(constants.values()))
        variant = Variant(prepared, inputs, container, list(returned), constants, updates, assumed)
        if not (looping or any(x.signature and x.signature.has_long_loop for x in nodes)):
            kinds = [node.type for node in outputs.values()]
            variant.types = [type_of(kind.name, kind.shape, kind.origin) for kind in kinds]
            variant.may_fail = may_fail
        return variant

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
