"""The array class. Its operators and functions record calls, which run when a value is needed."""

from __future__ import annotations

import operator
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _dlpack, _gpu, _index, _job, _order, _run, _scipy, _views
from ._apply import apply, has_variables, snapshot
from ._calls import call, casts_to, classes, node_of, wrap, write_result
from ._connection import Connection, Handle, current
from ._dtypes import OWN, DType, dtype_name, dtype_object, is_big_endian, require_fit, widen
from ._errors import BadType, BadValue
from ._library import core
from ._memory import Flags, Flat
from ._node import Node
from ._operators import arithmetic, binary, complex_part, unary
from ._printing import text_of
from ._variable import Variable

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12")  # of the array API standard

if TYPE_CHECKING:  # `_namespace` adds a method for each op
    from ._stubs.methods import Methods
else:
    Methods = Variable


def _is_called_by_dask() -> bool:
    """Whether dask.array called the method that asks."""
    method = sys._getframe(1)
    return bool(method.f_back and method.f_back.f_globals.get("__package__") == "dask.array")


class Array(Methods):
    """An array on the server, which behaves as a NumPy array does.

    Make one with `c32.asarray`, or with a function like `c32.zeros`. `x.f(...)` is `c32.f(x, ...)`.
    """

    __slots__ = ()
    __array_priority__ = 1.0  # above NumPy's arrays, and below Dask's and xarray's

    # ---- Its type ----

    __class__ = property(core.class_of)

    @property
    def dtype(self) -> DType | np.dtype[Any]:
        return self._node.type.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return (self._value or self._node).type.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return self._node.type.size

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self._node.type.nbytes

    @property
    def base(self) -> Array | None:
        """The array whose elements this one shares, if it is a view."""
        root = self._root
        return root if isinstance(root, Array) and root is not self else None

    @property
    def strides(self) -> tuple[int, ...]:
        """In bytes, as NumPy would lay the array out. The server may store it otherwise."""
        self._root._shows_strides = True
        return _views.in_bytes(self).strides

    @property
    def flags(self) -> Flags:
        return Flags(self)

    def setflags(self, write: bool | None = None) -> None:
        """Makes the array read-only, or writable again."""
        if write is not None:
            _views.set_writable(self, write)

    @property
    def flat(self) -> Flat:
        return Flat(self)

    @flat.setter
    def flat(self, value: Any) -> None:
        Flat(self)[:] = value

    @property
    def device(self) -> Connection:
        """The connection that the array belongs to."""
        return self._node.connection or current()

    def to_device(self, device: Any, /, *, stream: None = None) -> Array:
        """The array on that connection: itself, or a copy that goes through the host."""
        from ._creation import moved  # which is built on this class

        if stream is not None:
            raise BadValue("to_device takes no stream")
        return moved(self, device)

    def __len__(self) -> int:
        if not self.shape:
            raise BadType("len() of a 0-d array")
        return self.shape[0]

    def __iter__(self) -> Iterator[Array]:
        return (self[index] for index in range(len(self)))

    # ---- Its values ----

    def _spare(self) -> Node | None:
        """The root's value, if only this view can see it, as in fft(x)[0]. It need not be kept."""
        view = self._view
        if view is None or view.root._value is None or view.root._value.signature is None:
            return None
        references = sys.getrefcount(view.root) - 1 - (view.owner is view.root)
        return view.root._value if references == 1 else None

    def _handle(self) -> Handle:
        return _run.handle_of(self._node, self._spare())

    def _fetch(self, into: NDArray[Any] | None = None) -> _job.Fetched:
        return _run.fetch(self._node, self._spare(), into)

    def compute(self) -> Array:
        """Starts to compute the values, which stay on the server. Returns this array at once."""
        _run.start((self._node,), self._spare())
        return self

    @property
    def exponent(self) -> int:
        """The values are `raw()` times 2**exponent. It is 0 except for scaled complex32."""
        return self._handle().exponent

    def raw(self, *, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """The stored bits: for c32's own dtypes, records of `r` and `i`."""
        if out is not None:
            fits = isinstance(out, np.ndarray) and (self.dtype, self.shape) == (
                out.dtype,
                out.shape,
            )
            if not (fits and out.flags.c_contiguous and out.flags.writeable):
                raise BadValue(f"out must be a writable, C-contiguous array of {self._node.type}")
        if self.dtype == "complex32":
            self._handle()  # so that `exponent` is that of these bits
        return self._fetch(out).raw

    def _records(self, name: str) -> NDArray[Any]:
        """The values in NumPy's form of one of c32's own dtypes, which has no exponent."""
        if name == self._node.type.name:
            if not self.exponent:
                return self.raw()
            require_fit(self.__array__())
        return self.astype(name).raw()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise BadValue("the values are on the server, so they have to be copied")
        _scipy.refuse_as_output(self, sys._getframe().f_back)
        if dtype is not None and np.dtype(dtype).names:
            return self._records(dtype_name(dtype))
        if self._root._shows_strides and self.shape and self._node.type.name not in OWN:
            return np.asarray(_views.fetched_with_strides(self), dtype)
        return np.asarray(widen(*self._fetch()), dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        ordinal = _run.connection_of([self._node])._gpu
        return _dlpack.HOST if ordinal is None else (_dlpack.CUDA, ordinal)

    def __dlpack__(
        self,
        *,
        stream: Any = _dlpack.NO_STREAM,
        max_version: Any = None,
        dl_device: Any = None,
        copy: Any = None,
    ) -> Any:
        # A consumer on a GPU names its stream. NumPy names none, and cannot read GPU memory.
        on_host = stream is _dlpack.NO_STREAM
        kind, ordinal = dl_device or (_dlpack.HOST if on_host else self.__dlpack_device__())
        if kind == _dlpack.CUDA:
            return _dlpack.export_gpu(_gpu.give(self, ordinal, copy), ordinal, max_version)
        options = {"max_version": max_version, "dl_device": dl_device, "copy": copy}
        raw, exponent = self._fetch()
        as_stored = raw.dtype == dtype_object("complex32") and exponent == 0
        return _dlpack.export(raw if as_stored else widen(raw, exponent), **options)

    def item(self, *index: Any) -> Any:
        node = self._value
        if node and not index and node.type.size == 1 and node.type.name not in OWN:
            return _run.fetch(node).raw.item()
        if len(index) == 1 and not isinstance(index[0], tuple):
            return self.reshape(-1)[index].item()
        if index:
            return self[index[0] if len(index) == 1 else index].item()
        if self.size != 1:
            raise BadValue("can only convert an array of size 1 to a Python scalar")
        return self.__array__().item()

    def tolist(self) -> Any:
        return self.__array__().tolist()

    def tobytes(self, order: Any = "C") -> bytes:
        return self.__array__().tobytes(_order.letter(self, order))

    def __bytes__(self) -> bytes:
        return self.tobytes()

    def byteswap(self, inplace: bool = False) -> Array:
        """The array with the bytes of each number reversed. It is done on the host."""
        swapped = Array(snapshot(self.raw().byteswap()))
        if inplace:
            _views.write(self, swapped._node)
        return self if inplace else swapped

    def tofile(self, *arguments: Any, **keywords: Any) -> None:
        self.__array__().tofile(*arguments, **keywords)

    def __bool__(self) -> bool:
        if self.size != 1:
            raise BadValue(f"the truth value of an array of {self.size} elements is ambiguous")
        return bool(self.item())

    def _number(self) -> Any:
        if self.size != 1:
            raise BadType("only an array of one element can be converted to a Python scalar")
        return self.item()

    def _real_number(self) -> Any:
        """A complex scalar gives NumPy's, which converts with a warning where Python's refuses."""
        number = self._number()
        return np.complex128(number) if self._is_scalar and type(number) is complex else number

    def __int__(self) -> int:
        return int(self._real_number())

    def __float__(self) -> float:
        return float(self._real_number())

    def __complex__(self) -> complex:
        return complex(self._number())

    def __index__(self) -> int:
        if self.shape or self.dtype.kind not in "iu":
            raise BadType("only a 0-d array of integers can be an index")
        return operator.index(self.item())

    def __round__(self, digits: int | None = None) -> Any:
        return round(self._number()) if digits is None else call("round", self, digits)

    def __contains__(self, value: Any) -> bool:
        return bool(call("any", self == value))

    def __format__(self, spec: str) -> str:
        if not spec:
            return str(self) if self.shape or self._node.symbolic else format(self.__array__())
        if self.size != 1:
            raise BadType("only an array of one element can be formatted as a number")
        return format(self.item(), spec)

    def __str__(self) -> str:
        return text_of(self, as_repr=False)

    def __repr__(self) -> str:
        return text_of(self, as_repr=True)

    # ---- Copies. They share the value until one of them is written. ----

    def copy(self, order: Any = "C") -> Array:
        self._node.is_view = False
        result = type(self)(self._node)
        result._order = _order.of_copy(self, order)
        return result

    def __copy__(self) -> Array:
        return self.copy("K")

    def __deepcopy__(self, memo: object) -> Array:
        return self.copy("K")

    def __reduce__(self) -> Any:
        """A pickle holds the values, which go to the default connection of whoever loads it."""
        from ._creation import restored  # which is built on this class

        return restored, (*self._fetch(), self._is_scalar, self._order)

    def astype(
        self,
        dtype: Any,
        scale: str | None = None,
        *,
        order: Any = "K",
        casting: Any = "unsafe",
        copy: bool = True,
    ) -> Array:
        """The values, rounded once to a dtype. scale="auto" makes a scaled complex32."""
        if is_big_endian(dtype):  # which only a NumPy array can be, as for `tofile`
            return self.__array__().astype(dtype, casting=casting)  # type: ignore[return-value]
        name = dtype_name(dtype)
        if casting != "unsafe" and not casts_to(self.dtype, dtype_object(name), casting):
            raise BadType(f"cannot cast {self.dtype} to {name} by the rule {casting!r}")
        if not copy and scale is None and name == self._node.type.name and _order.has(self, order):
            return self
        is_records = isinstance(dtype, np.dtype) and name in OWN and scale is None
        if is_records and name == self._node.type.name and not self._node.symbolic:
            # Zarr asks for this, and would get complex values from a c32 array in place of records.
            return self._records(name)  # type: ignore[return-value]
        # Dask casts stand-ins with warnings off, and the server's would come after that.
        is_quiet = _is_called_by_dask() and self.size <= 1 and dtype_object(name).kind != "c"
        result: Array = call("astype", self.real if is_quiet else self, name, scale)
        result._order = _order.of_copy(self, order)
        return result

    # ---- Indexing and updates ----

    def __getitem__(self, index: Any) -> Array:
        node = self._node
        simple = _index.basic(index, node.type.shape, _index.is_fresh_transform(node))
        if simple is None:
            items, checked = _index.advanced(index, node.type.shape)
            result: Array = wrap(apply("getitem", (node, items)))
            result._node.is_checked = checked
            return result
        if simple.is_element:
            return Scalar(_index.take(node, simple))
        result = self._select(simple)
        if result._view and self._view is None:
            result._view.index = (index,)
        return result

    def _select(self, index: _index.Basic) -> Array:
        with _run.lock:
            result = Array(_index.take(self._node, index))
            if not self._is_scalar:
                _views.share_indexed(result, self, index)
        return result

    def __setitem__(self, index: Any, value: Any) -> None:
        _views.require_writable(self)
        view = value._view if isinstance(value, Array) else None
        if view and view.root is self and view.index and view.index[0] is index:
            return  # the end of x[i] += y, which has written through the view
        if isinstance(value, list | tuple | range):
            name = self._node.type.name
            plain = not has_variables(value) and name not in OWN
            value = Array(node_of(np.asarray(value, name) if plain else value))
        simple = _index.basic(index, self.shape)
        if simple is None or simple.nodes:
            self._update("setitem", index, value)
            return
        target = self._select(simple)
        if not (isinstance(value, Array) and _views.is_same_view(target, value)):
            _views.write(target, _views.assigned(target._node.type, value))

    def _update(self, op: str, index: Any, values: Any) -> None:
        items, checked = _index.advanced(index, self.shape)
        with _run.lock:
            node = apply(op, (self, items, values))
            node.is_checked = checked
            _views.write(self, _views.cast(node, self._node.type.name))

    def __delitem__(self, index: Any) -> None:
        raise BadValue("cannot delete array elements")

    def fill(self, value: Any) -> None:
        """Sets every element to the value."""
        if np.ndim(value):
            raise BadValue("an array is filled with one number")
        self[...] = value

    def sort(self, axis: int = -1, kind: Any = None, *, stable: bool | None = None) -> None:
        """Sorts in place. `c32.sort(x)` gives a sorted copy."""
        write_result(self, call("sort", self, operator.index(axis)), "sort")

    def partition(self, kth: Any, axis: int = -1, kind: Any = None) -> None:
        """Partitions in place. `c32.partition(x, kth)` gives a copy."""
        write_result(self, call("partition", self, kth, operator.index(axis)), "partition")

    def compress(self, condition: Any, axis: int | None = None) -> Array:
        """The slices along an axis for which the condition is true."""
        return call("compress", condition, self, axis)  # type: ignore[no-any-return]

    def resize(self, *shape: Any, refcheck: bool = True) -> None:
        """Changes the shape in place. Elements are cut off the end, or zeros are added."""
        if self._view or self._views:
            raise BadValue("cannot resize an array that shares its elements; use c32.resize")
        _views.require_writable(self)
        wanted = call("zeros", shape[0] if len(shape) == 1 else shape, self.dtype)
        flat = call("concatenate", [call("flatten", self, "K"), call("flatten", wanted)])
        self._order = None
        _views.write(self, flat[: wanted.size].reshape(wanted.shape)._node)

    # ---- Operators ----

    def conj(self) -> Array:
        """The complex conjugate. As in NumPy, that of a real array is the array itself."""
        return call("conj", self) if self.dtype.kind == "c" else self

    conjugate = conj

    def __divmod__(self, other: Any) -> tuple[Array, Array]:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> tuple[Array, Array]:
        return other // self, other % self

    T, mT = property(unary("T")), property(unary("mT"))
    real, imag = complex_part("real"), complex_part("imag")

    __neg__, __pos__ = unary("negative"), unary("positive")
    __abs__, __invert__ = unary("abs"), unary("invert")
    __add__, __radd__, __iadd__ = arithmetic("add")
    __sub__, __rsub__, __isub__ = arithmetic("subtract")
    __mul__, __rmul__, __imul__ = arithmetic("multiply")
    __truediv__, __rtruediv__, __itruediv__ = arithmetic("divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = arithmetic("floor_divide")
    __mod__, __rmod__, __imod__ = arithmetic("remainder")
    __pow__, __rpow__, __ipow__ = arithmetic("power")
    __matmul__, __rmatmul__, __imatmul__ = arithmetic("matmul")
    __and__, __rand__, __iand__ = arithmetic("bitwise_and")
    __or__, __ror__, __ior__ = arithmetic("bitwise_or")
    __xor__, __rxor__, __ixor__ = arithmetic("bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = arithmetic("left_shift")
    __rshift__, __rrshift__, __irshift__ = arithmetic("right_shift")
    __lt__, __le__ = binary("less"), binary("less_equal")
    __gt__, __ge__ = binary("greater"), binary("greater_equal")
    __eq__, __ne__ = binary("equal"), binary("not_equal")  # type: ignore[assignment]

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        from ._ufuncs import dispatch  # which is built on this class

        return dispatch(ufunc, method, inputs, keywords)

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        from ._dispatch import numpy_function  # which is built on this class

        if function is np.empty_like and _is_called_by_dask():
            # Its argmax asks for records, which only the host has, and does without if that raises.
            dtype_name(keywords.get("dtype") or self.dtype)
        return numpy_function(function, types, arguments, keywords)

    def __array_namespace__(self, /, *, api_version: str | None = None) -> Any:
        if api_version is not None and api_version not in API_VERSIONS:
            raise BadValue(f"c32 has versions {', '.join(API_VERSIONS)} of the array API standard")
        return _scipy.namespace_for(sys._getframe().f_back) or sys.modules["c32"]


class NoLength(BadType, AttributeError):
    """For `len(s)`, and for `hasattr(s, "__len__")`, by which programs tell scalars from arrays."""


class Scalar(Array):
    """One number, such as a sum or an element. As NumPy's scalars, it never changes, so `s += 1`
    makes a new one."""

    __slots__ = ()
    _is_scalar = True

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        """For `isinstance(x.max(), np.floating)`, which looks here after the true type."""
        return self.dtype.type if isinstance(self.dtype, np.dtype) else Scalar

    @property
    def __len__(self) -> Any:
        raise NoLength("len() of a 0-d array")

    def is_integer(self) -> bool:
        return float(self).is_integer()

    def __hash__(self) -> int:
        return hash(self.item())

    def __mul__(self, other: Any) -> Any:
        return NotImplemented if self._repeats(other) else super().__mul__(other)

    def __rmul__(self, other: Any) -> Any:
        return NotImplemented if self._repeats(other) else super().__rmul__(other)

    def _repeats(self, other: Any) -> bool:
        """[0] * n is a longer list, as for NumPy's integers."""
        return isinstance(other, list | tuple) and self.dtype.kind in "iu"


classes.Array, classes.Scalar = Array, Scalar
