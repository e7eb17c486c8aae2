"""Lazy arrays: operators and functions build an expression, which runs when a value is needed."""

from __future__ import annotations

import contextlib
import inspect
import itertools
import math
import operator
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from . import _dlpack, _job
from ._connection import LARGE_BYTES, Connection, Handle, current, existing
from ._dtypes import ArrayType, DType, dtype_name, dtype_object, widen, wire_form
from ._library import Error
from ._node import Expression, Leaf, Node, same_connection

SCALARS = (bool, int, float, complex)
IMMUTABLE = "a c32 array never changes; make a new one with where or concatenate"

# np.sum(x), np.take(x, ...) and the like pass these on to the method, and the ops lack them.
NUMPY_DEFAULTS = {"out": None, "dtype": None, "order": "C", "mode": "raise", "sorter": None}


class ServerWarning(RuntimeWarning):
    """Something that the server noticed in a run, such as an overflow in `astype`."""


def host_data(value: Any) -> NDArray[Any]:
    if not isinstance(value, np.ndarray) and hasattr(value, "__dlpack__"):
        value = _dlpack.view(value)
    return wire_form(value)


def _argument(value: Any, connection: Connection | None) -> Any:
    if isinstance(value, Array):
        return value._node
    if isinstance(value, np.integer | np.bool_):
        return value.item()
    if type(value) in SCALARS or isinstance(value, str) or value is None or value is Ellipsis:
        return value
    if isinstance(value, DType | np.dtype | type):
        return dtype_name(value)
    if isinstance(value, slice):
        return _node("slice", (value.start, value.stop, value.step), {}, connection)
    if isinstance(value, tuple | list | range):
        return _node("tuple" if isinstance(value, tuple) else "list", value, {}, connection)
    return Leaf(Handle.upload(connection or current(), host_data(value)))


def connection_of(values: Any) -> Connection | None:
    connection = None
    for value in values:
        if isinstance(value, Array):
            connection = same_connection(connection, value._node.connection)
        elif isinstance(value, tuple | list):
            connection = same_connection(connection, connection_of(value))
    return connection


def _node(op: str, arguments: Any, keywords: Mapping[str, Any], outer: Connection | None) -> Node:
    connection = outer or connection_of((*arguments, *keywords.values()))
    return Node(
        op,
        tuple(_argument(value, connection) for value in arguments),
        {keyword: _argument(value, connection) for keyword, value in keywords.items()},
    )


def call(op: str, /, *arguments: Any, **keywords: Any) -> Array:
    return Array(_node(op, arguments, keywords, None))


def function(op: str, connection: Connection | None = None) -> Callable[..., Array]:
    """The op of that name as a function. With no connection yet, any name is taken on trust."""
    connection = connection or existing()
    if op.startswith("_") or (connection and op not in connection._ops):
        raise AttributeError(f"c32 has no function {op!r}")

    def apply(*arguments: Any, **keywords: Any) -> Array:
        keywords.pop("copy", None)  # arrays never change, so a copy cannot be told from a view
        for keyword, default in NUMPY_DEFAULTS.items():
            value = keywords.get(keyword, ...)
            if isinstance(value, str | None) and value == default:
                del keywords[keyword]
        return call(op, *arguments, **keywords)

    apply.__name__ = apply.__qualname__ = op
    if connection:
        apply.__doc__ = "{name}({parameters})\n\n{summary}".format_map(connection._ops[op])
    return apply


def function_names() -> list[str]:
    connection = existing()
    return list(connection._ops if connection else ())


def _on_host(value: Any) -> Any:
    return np.asarray(value) if isinstance(value, Array) else value


def _unary(op: str) -> Callable[[Array], Array]:
    return lambda self: call(op, self)


def _binary(op: str) -> Callable[[Array, Any], Array]:
    return lambda self, other: call(op, self, other)


def _both_ways(op: str) -> tuple[Callable[[Array, Any], Array], Callable[[Array, Any], Array]]:
    return _binary(op), lambda self, other: call(op, other, self)


class Array:
    """An array on the server, or an expression of such arrays. It never changes.

    `x.f(...)` is `c32.f(x, ...)`. Make one with `c32.asarray`, or with a function like `c32.zeros`.
    """

    def __init__(self, node: Node) -> None:
        if not isinstance(node, Node):
            raise TypeError("make an array with c32.asarray, not c32.Array")
        self._node = node

    def __deepcopy__(self, memo: object) -> Array:
        return self

    # ---- Its type, which the server infers ----

    @property
    def _type(self) -> ArrayType:
        if self._node.type is None:
            self._node.type = explain(self).outputs[0]
        return self._node.type

    @property
    def dtype(self) -> DType | np.dtype[Any]:
        return dtype_object(self._type.dtype)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._type.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self._type.nbytes

    def __len__(self) -> int:
        if self._node.type is None:
            # Asked this way, it also counts the results of an op that has several.
            with contextlib.suppress(Error):  # the shape then says what is wrong
                return call("zeros", call("len", self)).shape[0]
        if not self.shape:
            raise TypeError("len() of a 0-d array")
        return self.shape[0]

    def __iter__(self) -> Iterator[Array]:
        return (self[index] for index in range(len(self)))

    # ---- Its values ----

    @property
    def _resident(self) -> Handle | None:
        binding = getattr(self._node, "binding", None)
        return binding if isinstance(binding, Handle) else None

    def _handle(self) -> Handle:
        handle: Handle = self._resident or _run([self], fetch=False)[0]
        return handle

    def _fetch(self) -> _job.Fetched:
        result: Handle | _job.Fetched = self._resident or _run([self], fetch=True)[0]
        if isinstance(result, Handle):
            return _job.Fetched(result.read(result.type.empty()), result.exponent)
        return result

    def compute(self) -> Array:
        """Runs the expression, and gives the result as an array that stays on the server."""
        return Array(Leaf(self._handle()))

    @property
    def exponent(self) -> int:
        """The values are `raw()` times 2**exponent. It is 0 except for scaled complex32."""
        return self._handle().exponent

    def raw(self, *, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """The stored bits: for c32's own dtypes, records of `r` and `i`."""
        if out is None:
            return self._fetch().raw
        handle = self._handle()
        wanted = dtype_object(handle.type.dtype), handle.type.shape
        fits = isinstance(out, np.ndarray) and (out.dtype, out.shape) == wanted
        if not (fits and out.flags.c_contiguous and out.flags.writeable):
            kind = "{} {}".format(*handle.type)
            raise ValueError(f"out must be a writable, C-contiguous array of {kind}")
        return handle.read(out)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("the values are on the server, so they have to be copied")
        if dtype is not None and np.dtype(dtype).names:
            return call("astype", self, np.dtype(dtype)).raw()
        return np.asarray(widen(*self._fetch()), dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _dlpack.HOST

    def __dlpack__(self, **options: Any) -> Any:
        raw, exponent = self._fetch()
        as_stored = raw.dtype == dtype_object("complex32") and exponent == 0
        return _dlpack.export(raw if as_stored else widen(raw, exponent), **options)

    def item(self) -> Any:
        return self.__array__().item()

    def tolist(self) -> Any:
        return self.__array__().tolist()

    def __bool__(self) -> bool:
        return bool(self.__array__())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __index__(self) -> int:
        return operator.index(self.__array__())

    def __round__(self, digits: int | None = None) -> Any:
        return round(self.item(), digits)

    def __contains__(self, value: Any) -> bool:
        return bool(call("any", self == value))

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else repr(self)

    def __repr__(self) -> str:
        known = self._node.type
        kind = f"{known.dtype} {known.shape}" if known else self._node.op
        return f"<c32.Array {kind}, {'on the server' if self._resident else 'lazy'}>"

    # ---- Building expressions ----

    def __getattr__(self, name: str) -> Callable[..., Array]:
        if name.startswith("_"):
            raise AttributeError(name)
        apply = function(name, self._node.connection or current())
        return lambda *arguments, **keywords: apply(self, *arguments, **keywords)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        """Lazy if the server has the op. The rest, `host_array += x` too, is done on the host."""
        ops = (self._node.connection or current())._ops
        if method == "__call__" and not keywords and ufunc.__name__ in ops:
            return call(ufunc.__name__, *inputs)
        targets = inputs[:1] if method == "at" else keywords.get("out", ())
        if any(isinstance(target, Array) for target in targets):
            raise TypeError(IMMUTABLE)
        keywords = {keyword: _on_host(value) for keyword, value in keywords.items()}
        return getattr(ufunc, method)(*map(_on_host, inputs), **keywords)

    def __setitem__(self, index: Any, value: Any) -> NoReturn:
        raise TypeError(IMMUTABLE)

    def __divmod__(self, other: Any) -> tuple[Array, Array]:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> tuple[Array, Array]:
        return other // self, other % self

    @property
    def T(self) -> Array:
        return call("T", self)

    @property
    def mT(self) -> Array:
        return call("mT", self)

    @property
    def real(self) -> Array:
        return call("real", self)

    @property
    def imag(self) -> Array:
        return call("imag", self)

    __getitem__ = _binary("getitem")
    __neg__, __pos__ = _unary("negative"), _unary("positive")
    __abs__, __invert__ = _unary("abs"), _unary("invert")
    __add__, __radd__ = _both_ways("add")
    __sub__, __rsub__ = _both_ways("subtract")
    __mul__, __rmul__ = _both_ways("multiply")
    __truediv__, __rtruediv__ = _both_ways("divide")
    __floordiv__, __rfloordiv__ = _both_ways("floor_divide")
    __mod__, __rmod__ = _both_ways("remainder")
    __pow__, __rpow__ = _both_ways("power")
    __matmul__, __rmatmul__ = _both_ways("matmul")
    __and__, __rand__ = _both_ways("bitwise_and")
    __or__, __ror__ = _both_ways("bitwise_or")
    __xor__, __rxor__ = _both_ways("bitwise_xor")
    __lshift__, __rlshift__ = _both_ways("left_shift")
    __rshift__, __rrshift__ = _both_ways("right_shift")
    __lt__, __le__ = _binary("less"), _binary("less_equal")
    __gt__, __ge__ = _binary("greater"), _binary("greater_equal")
    __eq__, __ne__ = _binary("equal"), _binary("not_equal")  # type: ignore[assignment]


def as_node(value: Any) -> Node:
    node = _argument(value, None)
    return node if isinstance(node, Node) else Node("constant", (node,))


def _expression(arrays: Any) -> Expression:
    return Expression({f"result{index}": as_node(array) for index, array in enumerate(arrays)})


def warn(outcome: _job.Outcome) -> None:
    for text in outcome.warnings:
        frames = (frame for frame, _ in traceback.walk_stack(inspect.currentframe()))
        ours = itertools.takewhile(
            lambda frame: frame.f_globals.get("__package__") == "c32", frames
        )
        warnings.warn(text, ServerWarning, stacklevel=1 + len(list(ours)))


def _run(arrays: Any, fetch: bool) -> list[Any]:
    expression = _expression(arrays)
    if expression.parameters:
        name = next(iter(expression.parameters))
        raise TypeError(f"this depends on {name!r}, which has no value until the function runs")
    # Large inputs suggest a large result, which is better read through shared memory.
    handles = (handle for handle in expression.arrays.values() if isinstance(handle, Handle))
    fetch = fetch and all(handle.type.nbytes < LARGE_BYTES for handle in handles)
    outcome = _job.run(expression.connection, expression.graph, expression.arrays, fetch=fetch)
    warn(outcome)
    return list(outcome.outputs.values())


def compute(*arrays: Array) -> tuple[Array, ...]:
    """Runs several expressions as one graph, so that what they share is computed once."""
    return tuple(Array(Leaf(handle)) for handle in _run(arrays, fetch=False)) if arrays else ()


def explain(*arrays: Array, target: str | None = None, source: bool = False) -> _job.Plan:
    """How the expressions would run. `target` is "cuda" or "cpu"; `source` adds generated code."""
    expression = _expression(arrays)
    inputs = dict(expression.arrays)
    for name, leaf in expression.parameters.items():
        inputs[name], leaf.examined = leaf.binding, True
    return _job.explain(expression.connection, expression.graph, inputs, target, source)


def asarray(value: Any, /, dtype: Any = None, *, scale: str | None = None) -> Array:
    """Puts a copy of a NumPy array, a DLPack tensor or a nested list on the server.

    It is converted there if `dtype` differs. complex32 takes an exponent if its values need one,
    and with `scale="auto"` in any case.
    """
    if not isinstance(value, Array):
        value = Array(Leaf(Handle.upload(current(), host_data(value))))
    array: Array = value
    if scale is None and (dtype is None or dtype_name(dtype) == array._type.dtype):
        return array
    name = dtype_name(dtype or array.dtype)
    if name == "complex32" and scale is None:
        array = call("array", array, name)
    else:
        array = call("astype", array, name, scale=scale)
    return array if array._node.symbolic else array.compute()


def from_dlpack(tensor: Any, /) -> Array:
    """Puts a copy of a PyTorch, CuPy or other DLPack tensor on the server, by way of the host."""
    if not hasattr(tensor, "__dlpack__"):
        raise TypeError(f"a {type(tensor).__name__} has no __dlpack__; use c32.asarray")
    return asarray(tensor)
