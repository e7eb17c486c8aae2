"""The dtypes that NumPy lacks, and host arrays in the form that the server takes."""

from __future__ import annotations

import ctypes
import functools
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._errors import BadType, BadValue, Error
from ._library import MAX_RANK, CType, lib

CU8_ZERO = np.float32(127.5)


@dataclass(frozen=True, eq=False)
class DType:
    """A dtype of c32's own. `np.dtype()` of it is a record of `r` and, if it is complex, `i`."""

    name: str
    _part: str
    char: str = "V"
    kind: str = "c"
    hasobject = False

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype([(name, self._part) for name in ("ri" if self.kind == "c" else "r")])

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def alignment(self) -> int:
        return self.itemsize

    def __eq__(self, other: object) -> bool:
        if isinstance(other, str):
            return other == self.name
        return isinstance(other, DType | np.dtype) and getattr(other, "dtype", other) == self.dtype

    def __hash__(self) -> int:
        return hash(self.name)

    def __call__(self, value: Any = 0) -> Any:
        """The value in this dtype, as np.complex64(value) gives it in that."""
        from ._creation import asarray  # which is built on this module

        return asarray(value, self)

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"c32.{self.name}"


complex32 = DType("complex32", "<f2", "E")
bcomplex32 = DType("bcomplex32", "<u2")  # the parts are the bits of two bfloat16
ci8 = DType("ci8", "i1")
cu8 = DType("cu8", "u1")
ci16 = DType("ci16", "<i2")
# Real captures, as c32ctl stores them. They are computed as float32.
ri8, ru8, ri16 = (
    DType(*each, kind="f") for each in (("ri8", "i1"), ("ru8", "u1"), ("ri16", "<i2"))
)
OWN = {dtype.name: dtype for dtype in (complex32, bcomplex32, ci8, cu8, ci16, ri8, ru8, ri16)}
SINGLE_EXPONENTS = range(-125, 113)  # with these, every scaled value is exact in complex64
LEAST_PEAK, GREATEST_PEAK = 2.0**-8, 65504.0  # of complex32 values that need no exponent
RECORDS = {dtype.dtype: name for name, dtype in OWN.items()}


@functools.lru_cache(maxsize=256)
def dtype_number(name: str) -> int:
    number = ctypes.c_int()
    lib.c32_dtype_parse(name, ctypes.byref(number))
    return number.value


def dtype_name(dtype: Any) -> str:
    """c32's name for a dtype, a type or a name."""
    if isinstance(dtype, str) and dtype in OWN:  # ml_dtypes teaches NumPy another "complex32"
        return dtype
    try:
        described = np.dtype(dtype)
    except TypeError as error:
        if not isinstance(dtype, str):
            raise BadType(str(error)) from None
        return _checked_name(dtype)
    # Other software means complex64 by "c32", so the library refuses that spelling.
    return (
        _checked_name(dtype) if isinstance(dtype, str) and dtype == "c32" else _name_of(described)
    )


def is_big_endian(dtype: Any) -> bool:
    return isinstance(dtype, str | np.dtype) and str(dtype).startswith(">")


def native_name(dtype: Any) -> str:
    """As `dtype_name`, for a dtype that an array is asked to have."""
    if is_big_endian(dtype):
        raise BadType(
            f"the server's arrays are little-endian; x.astype({dtype!r}) gives a NumPy array"
        )
    return dtype_name(dtype)


@functools.lru_cache(maxsize=256)
def _name_of(dtype: np.dtype[Any]) -> str:
    name = RECORDS.get(dtype.newbyteorder("<"))
    if name is None and dtype.kind not in "biufc":
        raise BadType(f"c32's arrays hold only numbers, not the dtype {dtype}; use a NumPy array")
    return _checked_name(name or dtype.name)


def _checked_name(name: str) -> str:
    try:
        return str(lib.c32_dtype_name(dtype_number(name)))
    except Error as error:
        raise BadType(str(error)) from None


def dtype_object(name: str) -> DType | np.dtype[Any]:
    return OWN.get(name) or np.dtype(name)


class ArrayType(NamedTuple):
    dtype: str
    shape: tuple[int, ...]

    @classmethod
    def of(cls, data: NDArray[Any]) -> ArrayType:
        return cls(dtype_name(data.dtype), data.shape)

    @classmethod
    def from_c(cls, c_type: CType) -> ArrayType:
        return cls(lib.c32_dtype_name(c_type.dtype), tuple(c_type.shape[: c_type.rank]))

    def c_type(self) -> CType:
        if len(self.shape) > MAX_RANK:
            raise BadValue(f"an array has at most {MAX_RANK} axes, not {len(self.shape)}")
        return CType(dtype_number(self.dtype), len(self.shape), tuple(self.shape))

    def to_c(self) -> Any:
        return ctypes.byref(self.c_type())

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * dtype_object(self.dtype).itemsize

    def empty(self) -> NDArray[Any]:
        return np.empty(self.shape, dtype_object(self.dtype))


def wire_form(value: Any) -> NDArray[Any]:
    """The same values: dense, little-endian, and in a dtype of c32's."""
    data = np.asarray(value)
    return np.asarray(data, dtype_object(dtype_name(data.dtype)), order="C")


def widen(raw: NDArray[Any], exponent: int = 0) -> NDArray[Any]:
    """Records of c32's own dtypes as complex64 or float32, exactly. Others pass through.

    An exponent that puts the values beyond the range of complex64 gives complex128.
    """
    name = RECORDS.get(raw.dtype)
    if name is None:
        return raw
    parts = raw.reshape(-1).view(OWN[name]._part)
    if OWN[name].kind == "f":
        return parts.astype(np.float32).reshape(raw.shape)
    if name == "bcomplex32":
        values = (parts.astype(np.uint32) << 16).view(np.float32)
    else:
        values = parts - CU8_ZERO if name == "cu8" else parts.astype(np.float32)
    if exponent not in SINGLE_EXPONENTS:
        return np.ldexp(values.astype(np.float64), exponent).view(np.complex128).reshape(raw.shape)
    if exponent:
        np.ldexp(values, exponent, out=values)
    return values.view(np.complex64).reshape(raw.shape)


def require_fit(values: NDArray[Any]) -> None:
    """Raises unless the values fit complex32 with no exponent. h5py and Zarr convert an array to
    the NumPy form of its own dtype, and those records would drop the exponent."""
    parts = np.abs([values.real, values.imag])
    peak = parts.max(initial=0, where=np.isfinite(parts))
    if peak and not LEAST_PEAK <= peak <= GREATEST_PEAK:
        raise BadValue(
            f"complex32 values up to {peak:.3g} need an exponent, which NumPy's records lack; "
            "widen them with c32.astype(x, np.complex64)"
        )


def finfo(dtype: Any, /) -> np.finfo[Any]:
    """As `np.finfo`, which describes one part of a complex dtype: for complex32, a float16."""
    name = dtype_name(dtype.dtype if hasattr(dtype, "__dlpack__") else dtype)
    if name in OWN and name != "complex32":
        raise TypeError(f"NumPy has no type for the parts of {name}")
    return np.finfo(np.dtype("float16" if name == "complex32" else name))
