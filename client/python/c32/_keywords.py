"""NumPy's keywords that many functions share and the ops lack: out=, where=, dtype= and so on."""

from __future__ import annotations

from collections import namedtuple
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _order, _run, _views
from ._array import Array
from ._calls import NUMBERS, call, join, node_of, write_result
from ._creation import asarray, moved
from ._dtypes import dtype_name, native_name
from ._errors import BadType, BadValue, Untraceable
from ._ops import OPS, UFUNCS

JOINS = {"stack", "concatenate", "concat", "hstack", "vstack", "dstack", "column_stack"}
# The op gives what NumPy leaves in its first argument.
IN_PLACE = {"put", "put_along_axis", "fill_diagonal", "putmask", "place", "copyto"}
EACH_ALONE = {"atleast_1d", "atleast_2d", "atleast_3d"}
NEED_AXIS = {"cumulative_sum", "cumulative_prod"}  # unlike cumsum, these do not flatten
# With this value of their second parameter, these give the very array that they were given.
NO_CHANGE = {"diff": 0, "matrix_power": 1}
TRUTHS = {"allclose", "array_equal"}  # these give Python's bool

# The named tuples of the ops that have several results. Pickle finds them by their names here.
UniqueAllResult = namedtuple("UniqueAllResult", "values indices inverse_indices counts")
UniqueCountsResult = namedtuple("UniqueCountsResult", "values counts")
UniqueInverseResult = namedtuple("UniqueInverseResult", "values inverse_indices")
EigResult = namedtuple("EigResult", "eigenvalues eigenvectors")
EighResult = namedtuple("EighResult", "eigenvalues eigenvectors")
QRResult = namedtuple("QRResult", "Q R")
SlogdetResult = namedtuple("SlogdetResult", "sign logabsdet")
SVDResult = namedtuple("SVDResult", "U S Vh")
NAMED: dict[str, Any] = {
    "unique_all": UniqueAllResult,
    "unique_counts": UniqueCountsResult,
    "unique_inverse": UniqueInverseResult,
    "eig": EigResult,
    "eigh": EighResult,
    "qr": QRResult,
    "slogdet": SlogdetResult,
    "svd": SVDResult,
}

# With these values they change nothing. np.sum(x) and the like also pass them to the method.
NEUTRAL: dict[str, tuple[Any, ...]] = {
    "dtype": (None,),
    "order": ("C", "F", "K", "A", None),
    "mode": ("raise",),
    "sorter": (None,),
    "subok": (True, False),
    "like": (None,),
}


def _is_neutral(keyword: str, value: Any) -> bool:
    return isinstance(value, str | bool | None) and value in NEUTRAL.get(keyword, ())


def _named(dtype: Any) -> Any:
    """An integer, such as a `ddof` in the wrong place, is left for the op to refuse."""
    return dtype if isinstance(dtype, int | np.integer | None) else native_name(dtype)


def call_as_numpy(op: str, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
    """Calls the op as NumPy's function of that name is called."""
    row, ufunc = OPS[op], UFUNCS.get(op)
    if not arguments and row.names and row.names[0] in keywords:
        arguments = (keywords.pop(row.names[0]),)
    if ufunc and len(arguments) == ufunc.nin + 1 and len(row.names) == ufunc.nin:
        *arguments, keywords["out"] = arguments
    for name in "out", "copy":  # these are not for the compiler
        if (position := row.position(name)) is not None and position < len(arguments):
            keywords = (
                dict(zip(row.names[position:], arguments[position:], strict=False)) | keywords
            )
            arguments = arguments[:position]
    if (position := row.position("dtype")) is not None and position < len(arguments):
        arguments = [_named(x) if i == position else x for i, x in enumerate(arguments)]
    if "dtype" in keywords:
        keywords["dtype"] = _named(keywords["dtype"])
    if "output=None" in row.parameters and isinstance(keywords.get("output"), str):  # a dtype too
        keywords["output"] = _named(keywords["output"])
    if not keywords:
        return _call(op, arguments, keywords)

    out, copy = keywords.pop("out", None), keywords.pop("copy", None)
    copy = None if copy is None else bool(copy)
    if op == "meshgrid" and copy is False:
        return _grid_of_views(arguments, keywords)
    shared = {name: keywords.pop(name) for name in list(keywords) if name not in row.names}
    if op in JOINS and "casting" in shared:  # the op's own dtype= casts only within a kind
        shared["dtype"] = keywords.get("dtype")
    casting = shared.pop("casting", "same_kind" if ufunc else "unsafe")
    where = shared.pop("where", True) if ufunc or op == "clip" else True
    dtype, device = shared.pop("dtype", None), shared.pop("device", None)
    keywords.update({name: x for name, x in shared.items() if not _is_neutral(name, x)})
    if dtype is not None and ufunc:
        arguments = [_converted(x, dtype, casting) for x in arguments]
    elif dtype is not None and op in JOINS:
        arguments = [[_converted(x, dtype, casting) for x in arguments[0]], *arguments[1:]]
    elif dtype is not None and op == "einsum":
        is_array = [isinstance(x, Array | np.ndarray) for x in arguments]
        arguments = [_converted(x, dtype, casting) if y else x for x, y in zip(arguments, is_array)]
    elif dtype is not None:
        keywords["dtype"] = dtype  # for the compiler to refuse

    result = _call(op, arguments, keywords)
    if dtype is not None and ufunc:
        result = result.astype(dtype, copy=False)
    if ufunc and shared.get("order") in ("C", "F") and isinstance(result, Array):
        result._order = _order.of_copy(result, shared["order"])
    if device is not None:
        result = moved(result, device)
    if copy and isinstance(result, Array):
        result = result.copy("K")
    elif copy is False and op == "reshape" and result.base is None and result.size > 1:
        raise BadValue("reshape: the values have to be copied, so copy cannot be False")
    elif copy is False and op == "nan_to_num":
        out = arguments[0]
    if isinstance(out, tuple) and isinstance(result, tuple):
        pairs = zip(out, result, strict=True)
        return tuple(_deliver(op, each, target, where, casting) for target, each in pairs)
    if isinstance(out, tuple) and len(out) == 1:
        (out,) = out
    return _deliver(op, result, out, where, casting)


def _call(op: str, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
    if op in JOINS and arguments:
        return join(op, *arguments, **keywords)
    if op in IN_PLACE:
        if not (arguments and isinstance(arguments[0], Array | np.ndarray)):
            raise BadType(f"{op}: the first argument must be an array, which is changed")
        return write_result(arguments[0], call(op, *arguments, **keywords), op, "unsafe")
    if op == "csd" and len(arguments) > 1 and arguments[0] is arguments[1]:
        return call("welch", *arguments[1:], **keywords)  # which is real, as SciPy's then is
    if op == "histogram":
        arguments, keywords = (), dict(zip(OPS[op].names, arguments)) | keywords
        if isinstance(rule := keywords.get("bins"), str):  # NumPy estimates them, on the host
            values, limits = np.asarray(keywords["a"]), keywords.get("range")
            keywords["bins"] = np.histogram_bin_edges(values, rule, limits, keywords.get("weights"))
    if op == "broadcast_arrays":
        shapes = (x.shape for x in call(op, *arguments))
        pairs = zip((x if isinstance(x, Array) else Array(node_of(x)) for x in arguments), shapes)
        return tuple(x if x.shape == to else call("broadcast_to", x, to) for x, to in pairs)
    if op in EACH_ALONE and len(arguments) > 1:
        return tuple(call(op, x) for x in arguments)
    lacks_axis = op in NEED_AXIS and len(arguments) == 1 and keywords.get("axis") is None
    if lacks_axis and len(node_of(arguments[0]).type.shape) > 1:
        raise BadValue(f"{op}: an array of several axes needs axis=")
    if op == "einsum" and len(arguments) == 2 and isinstance(arguments[1], Array):
        with _run.lock:
            return _views.share_einsum(call(op, *arguments, **keywords), *arguments)
    result = call(op, *arguments, **keywords)
    if op in NO_CHANGE and isinstance(arguments[0], Array):
        n = arguments[1] if len(arguments) > 1 else keywords.get("n")
        return arguments[0] if n == NO_CHANGE[op] else result
    if op == "trim_zeros" and isinstance(arguments[0], Array) and result.ndim and result.size:
        trim = arguments[1] if len(arguments) > 1 else keywords.get("trim", "fb")
        return _trimmed_view(arguments[0], result.shape, "f" in trim.lower())
    if op in ("eig", "eigvals") and node_of(arguments[0]).type.dtype.kind != "c":
        result = _real_if_all_are(op, result)
    if op == "find_peaks":
        return result[0], dict(result[1])
    if op in TRUTHS and not result._node.symbolic:
        return bool(result)
    return NAMED[op](*result) if op in NAMED and isinstance(result, tuple) else result


def _trimmed_view(x: Array, shape: tuple[int, ...], trims_front: bool) -> Array:
    """The part of x that trim_zeros has left with this shape."""
    firsts = call("argwhere", x).min(0).tolist() if trims_front else [0] * x.ndim
    axes = zip(firsts, shape, x.shape)
    return x[tuple(slice(None) if n == whole else slice(i, i + n) for i, n, whole in axes)]


def _real_if_all_are(op: str, result: Any) -> Any:
    """The eigenvalues and vectors of real matrices are real if all the eigenvalues are."""
    if np.linalg.eigvals([[1.0]]).dtype.kind == "c":  # this version of NumPy never narrows them
        return result
    values = result[0] if op == "eig" else result
    if values._node.symbolic:
        raise Untraceable(f"{op}: the dtype depends on data; make the matrix complex first")
    if values.imag.any():
        return result
    return tuple(x.real.copy() for x in result) if op == "eig" else values.real.copy()


def _grid_of_views(axes: Sequence[Any], keywords: dict[str, Any]) -> Any:
    shapes = (x.shape for x in call("meshgrid", *axes, **keywords | {"sparse": True}))
    views = tuple(asarray(x).reshape(shape) for x, shape in zip(axes, shapes))
    return views if keywords.get("sparse") else _call("broadcast_arrays", views, {})


def _converted(value: Any, dtype: Any, casting: str) -> Any:
    """An operand in the dtype that a call is to compute in. That of abs, a comparison and the like
    is only the result's."""
    array = value if isinstance(value, Array) else Array(node_of(value))
    if dtype_name(dtype) == "bool" or (
        array.dtype.kind == "c" and "complex" not in dtype_name(dtype)
    ):
        return value
    return array.astype(dtype, casting="unsafe" if type(value) in NUMBERS else casting, copy=False)


def _deliver(op: str, result: Any, out: Any, where: Any, casting: str) -> Any:
    if where is not True:
        # Without `out` NumPy leaves the other elements undefined, and here they are zero.
        others = call("zeros_like", result) if out is None else Array(node_of(out))
        if out is not None:
            name = others._node.type.name
            result.astype(name, casting=casting, copy=False)  # refuses what the rule forbids
            result = Array(_views.cast(result._node, name))
        result = call("where", where, result, others)
    if out is None:
        return result
    write_result(out, result, op, casting)
    return out
