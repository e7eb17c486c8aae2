"""Arrays from the host's values and from other arrays, and functions on several arrays at once."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import _order, _run, _views
from ._apply import Arguments, apply, constant, from_gpu, has_variables, host_data, upload
from ._array import Array, Scalar
from ._calls import NUMBERS, node_of
from ._connection import Connection, current, using
from ._dtypes import OWN, DType, dtype_name, finfo, native_name, widen
from ._errors import BadType, BadValue, Overflow
from ._job import Plan
from ._node import Node
from ._signature import signature_of
from ._types import type_of


def _from_host(value: Any, name: str | None) -> Node:
    if name and name not in OWN and isinstance(value, (*NUMBERS, list, tuple, range)):
        try:
            value = np.asarray(value, name)  # Python's numbers go straight to the dtype
        except OverflowError as error:
            raise Overflow(str(error)) from None
    data = host_data(value)
    return constant(data[()]) if data.ndim == 0 and not data.dtype.names else upload(data)


def asarray(
    value: Any,
    /,
    dtype: Any = None,
    order: str | None = None,
    *,
    scale: str | None = None,
    copy: bool | None = None,
    device: Any = None,
) -> Array:
    """Puts a copy of a NumPy array, a DLPack tensor or a nested list on the server. An array of
    c32's is returned as it is, unless it has to be converted or `copy` is true.

    It is converted on the server if `dtype` differs. complex32 takes an exponent if its values
    need one, and with `scale="auto"` in any case.
    """
    if device is not None:
        if isinstance(value, Array) and copy is False and value.device is not connection_of(device):
            raise BadValue("the array is on another device, so copy cannot be False")
        with using(connection_of(device)):
            return moved(asarray(value, dtype, order, scale=scale, copy=copy), device)
    name = None if dtype is None else native_name(dtype)
    may_stay = isinstance(value, Array) and not (value._is_scalar or copy or scale)
    if may_stay and name in (None, value._node.type.name) and _order.has(value, order):
        return value  # type: ignore[no-any-return]
    tensor = None if isinstance(value, Array) else from_gpu(value, copy=copy)
    if copy is False and not (tensor and scale is None and name in (None, tensor.type.name)):
        raise BadValue("the values have to be copied, so copy cannot be False")
    on_server = tensor is not None or has_variables(value)
    node = tensor or (node_of(value) if on_server else _from_host(value, name))
    node.is_view = False
    if scale is not None:
        node = apply("astype", (node, name or node.type.name, scale))
    elif name or node.type.weak:
        node = _views.cast(node, name or node.type.name)
    if not on_server and node.type.shape:
        _run.store([node])  # which frees the upload, if that was converted
    result = Array(node)
    result._order = _order.of_copy(
        value if isinstance(value, np.ndarray | Array) else result, order
    )
    return result


def connection_of(device: Any) -> Connection:
    """A device is a connection. NumPy's only one, "cpu", stands for the default."""
    if device is None or (isinstance(device, str) and device == "cpu"):
        return current()
    if not isinstance(device, Connection):
        raise BadValue(f"a device is a connection, such as x.device, and not {device!r}")
    return device


def moved(x: Array, device: Any) -> Array:
    """The array itself if it is on that device, and otherwise a copy there."""
    connection = connection_of(device)
    if x.device is connection:
        return x
    values = x._fetch()
    with using(connection):
        return restored(*values, x._is_scalar, x._order)


def restored(raw: Any, exponent: int, is_scalar: bool, order: tuple[int, ...] | None) -> Array:
    """An array from the bits that another had."""
    # Values that would fit with no exponent still need one, or the smallest would lose bits.
    node = (
        asarray(widen(raw, exponent), "complex32", scale="auto")._node if exponent else upload(raw)
    )
    result = (Scalar if is_scalar else Array)(node)
    result._order = order
    return result


def array(
    value: Any,
    /,
    dtype: Any = None,
    *,
    copy: bool | None = True,
    order: str | None = "K",
    subok: bool = False,
    ndmin: int = 0,
) -> Array:
    """A new array with the values of an array, a DLPack tensor or a nested list."""
    result = asarray(value, dtype, order, copy=copy)
    missing = ndmin - result.ndim
    return result[(None,) * missing] if missing > 0 else result


def ascontiguousarray(value: Any, /, dtype: Any = None) -> Array:
    """The array itself if its elements are in C order, and otherwise a copy."""
    return array(value, dtype, copy=None, order="C", ndmin=1)


def asfortranarray(value: Any, /, dtype: Any = None) -> Array:
    """The array itself if its elements are in Fortran order, and otherwise a copy."""
    return array(value, dtype, copy=None, order="F", ndmin=1)


def copy(value: Any, /, order: str = "K", subok: bool = False) -> Array:
    """A new array with the same values. It costs nothing until one of the two is written."""
    return asarray(value, order=order, copy=True)


def astype(
    x: Any,
    /,
    dtype: Any,
    scale: str | None = None,
    *,
    copy: bool = True,
    device: Any = None,
    **options: Any,
) -> Array:
    """x, rounded once to a dtype. scale="auto" makes a scaled complex32."""
    x = x if isinstance(x, Array) else Array(node_of(x))
    result: Array = x.astype(dtype, scale, copy=copy, **options)
    return result if device is None else moved(result, device)


def from_dlpack(tensor: Any, /, *, device: Any = None, copy: bool | None = None) -> Array:
    """The values that a PyTorch, CuPy, JAX or other DLPack tensor has now. Those on a GPU of a
    local daemon's never touch the host.

    With `copy=False` the array uses the tensor's own GPU memory. Nobody may then write to that
    while the array, or a line that reads it and has not run, is in use.
    """
    if not hasattr(tensor, "__dlpack__"):
        raise BadType(f"a {type(tensor).__name__} has no __dlpack__; use c32.asarray")
    return asarray(tensor, copy=copy, device=device)


def rollaxis(a: Any, axis: int, start: int = 0) -> Array:
    """A view in which the axis lies before the one that is now at `start`."""
    a = asarray(a)
    order = np.rollaxis(np.empty(range(a.ndim), []), axis, start).shape
    result: Array = a.transpose(order)
    return result


def real_if_close(a: Any, tol: float = 100) -> Array:
    """The real part if every imaginary part is within `tol` roundings of 0, and otherwise a."""
    a = asarray(a)
    if a.dtype.kind != "c":
        return a  # type: ignore[no-any-return]
    limit = float(finfo(a.dtype).eps) * tol if tol > 1 else tol
    result: Array = a.real if (abs(a.imag) < limit).all() else a
    return result


def compute(*arrays: Array) -> tuple[Array, ...]:
    """Starts to compute several arrays, as one graph, and returns them without waiting."""
    arrays = tuple(x if isinstance(x, Array) else asarray(x) for x in arrays)
    _run.start([x._node for x in arrays])
    return arrays


def explain(*arrays: Array, target: str | None = None, source: bool = False) -> Plan:
    """How the expressions would run. `target` is "cuda" or "cpu"; `source` adds generated code."""
    return _run.explain([node_of(x) for x in arrays], target, source)


def _stand_in(operand: Any) -> Any:
    """For result_type: a node with no data, or a zero of a Python scalar's class."""
    if type(operand) in NUMBERS:
        return type(operand)()
    if isinstance(operand, Array):
        return Node(operand._node.type.with_shape((1,) * bool(operand.shape)))
    if isinstance(operand, np.ndarray | np.generic):
        return Node(type_of(dtype_name(operand.dtype), (1,) * bool(operand.shape)))
    return Node(type_of(dtype_name(operand), (1,)))


def result_type(*operands: Any) -> DType | np.dtype[Any]:
    """The dtype of a product of these: arrays, dtypes, and Python scalars, which are weak."""
    stand_ins = [_stand_in(operand) for operand in operands]
    nodes = [each for each in stand_ins if isinstance(each, Node)]
    if not nodes:
        return np.result_type(*stand_ins)
    # NumPy's promotion is associative only if the widest kinds come first.
    nodes.sort(key=lambda node: "cfiub".index(node.type.dtype.kind))
    kind = nodes[0].type
    for other in nodes[1:] + [each for each in stand_ins if not isinstance(each, Node)]:
        pair = Arguments((Node(kind), other))
        kind = signature_of(("multiply", pair.items, ()), pair.scalars).result
    return kind.dtype
