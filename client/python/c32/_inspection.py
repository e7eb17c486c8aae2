"""Questions about dtypes, arrays and devices, as NumPy and the array API standard ask them."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import _views
from ._array import Array
from ._calls import casts_to
from ._connection import Connection, current
from ._creation import connection_of, result_type
from ._dtypes import OWN, dtype_name, dtype_object
from ._errors import BadValue
from ._library import MAX_RANK

# ---- Dtypes ----


def _dtype_of(value: Any) -> Any:
    return value.dtype if isinstance(value, Array | np.ndarray) else value


def _own(dtype: Any) -> Any:
    """c32's own dtype of that name or record, if it is one."""
    if isinstance(dtype, type | tuple):
        return None
    return next((each for each in OWN.values() if each == dtype), None)


def _widened(dtype: Any) -> Any:
    """NumPy's dtype of the same kind."""
    own = _own(dtype)
    return dtype if own is None else np.dtype("c8" if own.kind == "c" else "f4")


def isdtype(dtype: Any, kind: Any) -> bool:
    """Whether the dtype is that one, of a kind such as "real floating", or one of a tuple."""
    if isinstance(kind, tuple):
        return any(isdtype(dtype, each) for each in kind)
    if _own(kind) or (_own(dtype) and not isinstance(kind, str)):
        return _own(kind) is _own(dtype)
    return np.isdtype(_widened(dtype), kind)


def issubdtype(arg1: Any, arg2: Any) -> bool:
    """Whether the first dtype is the second, or is of an abstract type such as `floating`."""
    if _own(arg2) or (_own(arg1) and arg2 in (np.complex64, np.float32)):
        return _own(arg1) is _own(arg2)
    return np.issubdtype(_widened(arg1), arg2)


def can_cast(from_: Any, to: Any, casting: str = "safe") -> bool:
    """Whether the rule allows a conversion from a dtype, or an array's, to another."""
    source = _dtype_of(from_)
    return casts_to(_own(source) or source, _own(to) or to, casting)


def promote_types(type1: Any, type2: Any, /) -> Any:
    """The smallest dtype that both convert to safely."""
    return (result_type if _own(type1) or _own(type2) else np.promote_types)(type1, type2)


def iinfo(dtype: Any, /) -> np.iinfo[Any]:
    """The limits of an integer dtype, or of an array's."""
    return np.iinfo(_dtype_of(dtype))


# ---- Arrays ----


class _IsArray(type):
    def __instancecheck__(cls, value: Any) -> bool:
        return not value._is_scalar if isinstance(value, Array) else isinstance(value, np.ndarray)


class ndarray(metaclass=_IsArray):
    """For `isinstance` and annotations. It covers c32's arrays and NumPy's, but no scalars."""

    def __new__(cls, shape: Any, dtype: Any = float, *, order: str = "C") -> Any:
        from ._namespace import function_of  # which is built on this module

        return function_of("zeros")(shape, dtype, order)

    def __init_subclass__(cls) -> None:
        raise TypeError("c32's arrays have no subclasses; subclass numpy.ndarray")

    def __class_getitem__(cls, item: Any) -> Any:
        return cls


class _IsUfunc(type):
    def __instancecheck__(cls, value: Any) -> bool:
        return callable(value) and hasattr(value, "nin")


class ufunc(metaclass=_IsUfunc):
    """For `isinstance`. It covers c32's ufuncs and NumPy's."""


def isscalar(element: Any) -> bool:
    """Whether it is a number, such as a sum or an element, or a string. A 0-d array is not."""
    return element._is_scalar if isinstance(element, Array) else np.isscalar(element)


def iscomplexobj(x: Any) -> bool:
    """Whether the dtype is complex, whatever the values."""
    return x.dtype.kind == "c" if isinstance(x, Array) else np.iscomplexobj(x)


def isrealobj(x: Any) -> bool:
    """Whether the dtype is not complex."""
    return not iscomplexobj(x)


def size(a: Any, axis: Any = None) -> int:
    """The number of elements, in all or along some axes."""
    return np.size(np.empty(a.shape, []) if isinstance(a, Array) else a, axis)


def shape(a: Any) -> tuple[int, ...]:
    """The extent of each axis."""
    return a.shape if isinstance(a, Array) else np.shape(a)


def ndim(a: Any) -> int:
    """The number of axes."""
    return len(shape(a))


def isfortran(a: Any) -> bool:
    """Whether the elements are in Fortran order, and not also in C order."""
    return bool(a.flags.f_contiguous and not a.flags.c_contiguous)


def may_share_memory(a: Any, b: Any, /, max_work: Any = None) -> bool:
    """False only if a write to one cannot change the other."""
    if isinstance(a, Array) and isinstance(b, Array):
        return bool(a.size and b.size) and not a._is_scalar and _views.may_overlap(a, b)
    return not (isinstance(a, Array) or isinstance(b, Array)) and np.may_share_memory(a, b)


def shares_memory(a: Any, b: Any, /, max_work: Any = None) -> bool:
    """Whether they have an element in common."""
    if not may_share_memory(a, b):
        return False
    first, second = (_views.in_bytes(x) if isinstance(x, Array) else x for x in (a, b))
    return np.shares_memory(first, second)


# ---- Floating-point errors ----


def _require_quiet(modes: dict[str, Any]) -> None:
    if loud := [mode for mode in modes.values() if mode in ("raise", "call", "log", "print")]:
        raise BadValue(
            f"the server does not trap floating-point errors, so they cannot {loud[0]}; "
            "test the result with isfinite"
        )


def errstate(**modes: Any) -> np.errstate:
    """As NumPy's. The server gives infinities and NaN quietly, so "raise" is refused."""
    _require_quiet(modes)
    return np.errstate(**modes)


def seterr(all: Any = None, **modes: Any) -> Any:
    """As NumPy's. The server gives infinities and NaN quietly, so "raise" is refused."""
    _require_quiet({"all": all, **modes})
    return np.seterr(all, **modes)


# ---- The namespace ----


class NamespaceInfo:
    """What `__array_namespace_info__()` gives. A device is a connection."""

    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": MAX_RANK}

    def default_device(self) -> Connection:
        return current()

    def devices(self) -> list[Connection]:
        return [current()]

    def default_dtypes(self, *, device: Any = None) -> dict[str, Any]:
        connection_of(device)
        return dict(np.__array_namespace_info__().default_dtypes())

    def dtypes(self, *, device: Any = None, kind: Any = None) -> dict[str, Any]:
        connection_of(device)
        standard = np.__array_namespace_info__().dtypes(kind=kind)
        return {name: dtype_object(dtype_name(name)) for name in standard}
