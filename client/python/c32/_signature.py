"""Signatures: an op with the types of its arguments, and the result that the compiler infers.

The arguments of a call are split into operands (arrays), scalars (Python's numbers), and a *form*,
which is hashable and says how those are nested. An item of a form is one of:

    a Type                      the next operand
    float, complex              the next scalar, of that class
    an int                      the next scalar: an integer of that sign and bit length
    ("literal", value)          a string, a bool, None, ... or an integer beyond int64
    ("tuple", items...)         and likewise "list" and "slice"
    ("function", Body, items...)  a sub-graph, and what it captures

Inference takes about 100 microseconds, so its answer is remembered for each form. Only where the
compiler pins a scalar, as it does a size or an axis, is the answer also keyed by that value.
"""

from __future__ import annotations

import ctypes
import functools
import re
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ._errors import Error, Overflow
from ._job import Graph, Scalar
from ._library import CInputType, CValue, ask, int64, lib
from ._types import SEVERAL, WEAK_DTYPES, Type, type_of

MOST_REMEMBERED = 1 << 13

Form = tuple[str, tuple[Any, ...], tuple[str, ...]]
"""The op, an item for each argument, and the keywords of the last arguments."""


class Signature:
    """Equal signatures are one object, unless the first has been forgotten."""

    def __init__(
        self,
        form: Form,
        literals: tuple[int | None, ...],
        result: Any,
        may_fail: bool = False,
        depends_on_data: bool = False,
        has_long_loop: bool = False,
    ) -> None:
        self.form, self.op = form, form[0]
        # For each scalar, the integer that is written into the graph, or None if a run binds it.
        self.literals = literals
        self.bound = [position for position, value in enumerate(literals) if value is None]
        self.result = result  # a Type, a Results of more, or a plain number or string
        self.type = result if isinstance(result, Type) else None
        self.may_fail = may_fail  # on its data, as with an index that is out of range
        self.depends_on_data = depends_on_data  # the extents in `result` are guesses
        self.has_long_loop = has_long_loop  # which only a cancel may end
        self.pins_floats = False  # with another value of a float, a call has another signature
        self.cost = 1 + sum(map(_count, form[1]))  # bounds the nodes and inputs that it adds

    @staticmethod
    def of_item(position: int, result: Any, depends_on_data: bool) -> Signature:
        """Takes one of the results of a call that has several."""
        form = "getitem", (SEVERAL, ("literal", position)), ()
        return _interned(form, (), result, False, depends_on_data)

    def write_with(
        self, graph: Graph, operands: Sequence[CValue], scalars: Sequence[CValue]
    ) -> Any:
        """Adds the call to a graph, with these in place of all its scalars."""
        return _write_call(graph, self.form, iter(operands), iter(scalars))

    def write(self, graph: Graph, operands: Sequence[CValue], scalar: Callable[[], CValue]) -> Any:
        """Adds the call to a graph. `scalar` gives the next of those that are bound."""
        scalars = (scalar() if x is None else write_literal(graph, x) for x in self.literals)
        return _write_call(graph, self.form, iter(operands), scalars)


@dataclass(frozen=True)
class Results:
    """What an op with several results gives."""

    container: type  # tuple or list
    items: tuple[Any, ...]


class BodyCall(NamedTuple):
    """The positions of its operands and bound scalars are as in `Body`."""

    signature: Signature
    operands: tuple[int, ...]
    scalars: tuple[int, ...]


@dataclass(frozen=True)
class Body:
    """The calls of a sub-graph. Positions from 0 are its parameters, and then its calls' results.
    Those from -1 down are what it captures."""

    # Each argument is a list of that many parameters. With no arguments it is no function: its
    # calls are written in its place, and it stands for their result.
    counts: tuple[int, ...]
    calls: tuple[BodyCall, ...]
    result: Any  # a position, or nested tuples of them

    def write(self, graph: Graph, captures: Sequence[CValue]) -> Any:
        arguments = lib.c32_function_begin(graph, len(self.counts)) if self.counts else None
        values = []
        for position, count in enumerate(self.counts):
            # An item of a whole result is a mere reference, so a weak one stays weak.
            items = write_op(graph, "constant", [lib.c32_item(graph, arguments, position)])
            values += [lib.c32_item(graph, items, index) for index in range(count)]

        def at(position: Any) -> Any:
            if isinstance(position, tuple):
                return write_op(graph, "list", [at(item) for item in position])
            return values[position] if position >= 0 else captures[~position]

        for signature, operands, scalars in self.calls:
            values.append(signature.write(graph, [*map(at, operands)], map(at, scalars).__next__))
        result = at(self.result)
        return lib.c32_function_end(graph, arguments, result) if self.counts else result

    @property
    def cost(self) -> int:
        return 8 + sum(call.signature.cost for call in self.calls)


class NeedsValue(Exception):
    """The parameter was given an array, and takes only what is known before the run."""

    def __init__(self, parameter: str) -> None:
        self.parameter = parameter


def _count(item: Any) -> int:
    if isinstance(item, Body):
        return item.cost
    return 1 + sum(map(_count, item[1:])) if type(item) is tuple and item[0] != "literal" else 1


# ---- Writing graphs ----


def write_op(graph: Graph, op: str, arguments: Sequence[CValue]) -> Any:
    array = (CValue * len(arguments))(*arguments)
    return lib.c32_op(graph, op, ctypes.byref(array), len(arguments))


def _write_integer(graph: Graph, value: int) -> Any:
    """The protocol's integers are int64, so a larger one is sent as high * 2**62 + low."""
    if -(2**63) <= value < 2**63:
        return lib.c32_int(graph, value)
    if value.bit_length() > 1024:
        raise Overflow("the integer is too large, even for a float")
    high, low = (_write_integer(graph, part) for part in divmod(value, 2**62))
    product = write_op(graph, "multiply", [high, lib.c32_int(graph, 2**62)])
    return write_op(graph, "add", [product, low])


def write_literal(graph: Graph, value: Any) -> Any:
    match value:
        case bool():
            return lib.c32_bool(graph, value)
        case int():
            return _write_integer(graph, value)
        case float():
            return lib.c32_real(graph, value)
        case complex():
            return lib.c32_complex(graph, value.real, value.imag)
        case str():
            return lib.c32_string(graph, value)
    return lib.c32_none(graph) if value is None else lib.c32_ellipsis(graph)


def _write_call(
    graph: Graph, form: Form, operands: Iterator[CValue], scalars: Iterator[CValue]
) -> Any:
    def write(item: Any) -> Any:
        if type(item) is not tuple:
            return next(operands if isinstance(item, Type) else scalars)
        if item[0] == "literal":
            return write_literal(graph, item[1])
        if item[0] == "function":
            return item[1].write(graph, [write(each) for each in item[2:]])
        return write_op(graph, item[0], [write(each) for each in item[1:]])

    op, items, keywords = form
    values = [write(item) for item in items]
    for position, keyword in enumerate(keywords, len(items) - len(keywords)):
        values[position] = lib.c32_keyword(graph, keyword, values[position])
    return write_op(graph, op, values)


# ---- Asking the compiler ----


def _operand_types(items: Sequence[Any]) -> Iterator[Type]:
    for item in items:
        if isinstance(item, Type):
            yield item
        elif type(item) is tuple:
            yield from _operand_types(item[1:])


def _read_result(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if "dtype" in value:
        return type_of(value["dtype"], tuple(value["shape"]), value["origin"])
    ((container, items),) = value.items()
    return Results(tuple if container == "tuple" else list, tuple(map(_read_result, items)))


def _c_scalar(value: Scalar) -> Any:
    if isinstance(value, int):
        return (ctypes.c_int64 * 1)(int64(value))
    return (ctypes.c_double * 2)(value.real, value.imag)


class Answer(NamedTuple):
    """As from c32_graph_infer. Scalars are named by their positions."""

    result: Any
    pinned: set[int]
    exact: set[int]
    may_fail: bool
    depends_on_data: bool
    has_long_loop: bool


def infer_graph(graph: Graph, inputs: Mapping[str, Type | Scalar]) -> tuple[list[Any], Any]:
    """The result for each output, and all that c32_graph_infer says."""
    described = (CInputType * len(inputs))()
    values = []
    for position, (name, kind) in enumerate(inputs.items()):
        address = None
        if not isinstance(kind, Type):
            values.append(_c_scalar(kind))
            address, kind = ctypes.addressof(values[-1]), type_of(WEAK_DTYPES[type(kind)], ())
        described[position] = CInputType(
            name.encode(), kind.stored.c_type(), kind.weak, kind.origin, address
        )
    answer = ask(lib.c32_graph_infer, graph, ctypes.byref(described), len(inputs))
    return list(map(_read_result, answer["outputs"])), answer


def infer(form: Form, scalars: Sequence[Scalar]) -> Answer:
    types = list(_operand_types(form[1]))
    names = [f"operand {i}" for i in range(len(types))] + [str(i) for i in range(len(scalars))]
    graph = Graph.of_expressions()
    inputs = [lib.c32_input(graph, name) for name in names]
    call = _write_call(graph, form, iter(inputs), iter(inputs[len(types) :]))
    lib.c32_output(graph, "result", call)

    try:
        (result,), answer = infer_graph(graph, dict(zip(names, [*types, *scalars])))
    except Error as error:
        # The numbers of nodes mean nothing to a Python program.
        message = re.sub(r"^node \d+ \((\S+)\): ", r"\1: ", str(error))
        if needed := re.match(r"\S+: (\w+) must be known before the run", message):
            raise NeedsValue(needed[1]) from None
        raise type(error)(message, error.status) from None
    pinned, exact = (set(map(int, answer[key])) for key in ("pinned", "exact"))
    traits = (answer[key] for key in ("may_fail", "depends_on_data", "has_long_loop"))
    return Answer(result, pinned, exact, *traits)


# ---- Remembering ----


@dataclass
class ByValue:
    """The signatures of a form, by the values of the scalars at these positions."""

    pinned: list[int]
    signatures: dict[tuple[Scalar, ...], Signature] = field(default_factory=dict)


known: dict[Form, Signature | ByValue | str] = {}
"""A string is the parameter that needs a value."""


_interned = functools.lru_cache(maxsize=MOST_REMEMBERED)(Signature)


def signature_of(form: Form, scalars: Sequence[Scalar]) -> Signature:
    entry = known.get(form)
    if isinstance(entry, Signature):
        return entry
    if isinstance(entry, str):
        raise NeedsValue(entry)
    if entry and (found := entry.signatures.get(tuple([scalars[i] for i in entry.pinned]))):
        return found
    if len(known) >= MOST_REMEMBERED:
        known.clear()
    try:
        result, pinned, exact, *traits = infer(form, scalars)
    except NeedsValue as needed:
        known[form] = needed.parameter
        raise

    # Sizes and axes are written into the graph. Other scalars are bound in each run.
    literals = (x if i in exact and type(x) is int else None for i, x in enumerate(scalars))
    signature = _interned(form, tuple(literals), result, *traits)
    if not pinned and not entry:
        known[form] = signature
        return signature
    # With other values the compiler may pin other scalars.
    positions = sorted(pinned.union(entry.pinned if entry else ()))
    signature.pins_floats |= any(type(scalars[i]) is not int for i in positions)
    if not entry or entry.pinned != positions or len(entry.signatures) >= MOST_REMEMBERED // 8:
        known[form] = entry = ByValue(positions)
    entry.signatures[tuple([scalars[i] for i in positions])] = signature
    return signature


_by_pattern: dict[Hashable, Signature] = {}


def signature_with_offsets(
    pattern: Hashable, describe: Callable[[], tuple[Form, Sequence[int], Sequence[int | None]]]
) -> Signature:
    """For calls whose offsets the caller has checked, so that the pattern alone decides the result.

    `describe` gives one such call: its form, its scalars, and their `Signature.literals`.
    """
    if (signature := _by_pattern.get(pattern)) is None:
        form, scalars, literals = describe()
        answer = infer(form, scalars)
        if len(_by_pattern) >= MOST_REMEMBERED:
            _by_pattern.clear()
        signature = Signature(form, tuple(literals), answer.result, answer.may_fail)
        _by_pattern[pattern] = signature
    return signature
