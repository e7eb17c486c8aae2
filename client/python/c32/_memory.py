"""What NumPy tells of an array's memory: `flat` and `flags`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _views

if TYPE_CHECKING:
    from ._array import Array


class Flat:
    """`x.flat`: the elements in C order, to read, write or iterate over."""

    def __init__(self, base: Array) -> None:
        self.base = base
        self.index = 0

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> Iterator[Array]:
        return self

    def __next__(self) -> Array:
        if self.index >= len(self):
            raise StopIteration
        self.index += 1
        return self[self.index - 1]

    def __getitem__(self, index: Any) -> Array:
        return self.copy()[index]

    def __setitem__(self, index: Any, value: Any) -> None:
        from ._creation import asarray  # which is built on this module

        flat, values = self.copy(), asarray(value, self.base.dtype)
        if values.size:
            shape = flat[index].shape
            count = int(np.prod(shape))
            repeated = values.flatten().tile(-(-count // values.size))[:count]
            flat[index] = repeated.reshape(shape)
            self.base[...] = flat.reshape(self.base.shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self.copy().__array__(dtype, copy)

    def __eq__(self, other: Any) -> Any:
        return self.copy() == other

    def __ne__(self, other: Any) -> Any:
        return self.copy() != other

    def copy(self) -> Array:
        result: Array = self.base.flatten()
        return result


class Flags:
    """`x.flags`, as attributes or as keys such as "C_CONTIGUOUS"."""

    __slots__ = ("_array",)
    _KEYS = ("c_contiguous", "f_contiguous", "owndata", "writeable", "aligned", "writebackifcopy")
    aligned, writebackifcopy = True, False

    def __init__(self, array: Array) -> None:
        self._array = array

    @property
    def c_contiguous(self) -> bool:
        return _views.is_contiguous(self._array)

    contiguous = c_contiguous

    @property
    def f_contiguous(self) -> bool:
        return _views.is_contiguous(self._array, "F")

    @property
    def owndata(self) -> bool:
        return self._array.base is None

    @property
    def writeable(self) -> bool:
        return not self._array._is_scalar and _views.shadow_of(self._array).flags.writeable

    @writeable.setter
    def writeable(self, value: bool) -> None:
        self._array.setflags(write=value)

    def __getitem__(self, key: str) -> bool:
        for name in (*self._KEYS, "contiguous"):
            if key in (name.upper(), name[0].upper()):
                return bool(getattr(self, name))
        raise KeyError(key)

    def __repr__(self) -> str:
        return "".join(f"  {name.upper()} : {getattr(self, name)}\n" for name in self._KEYS)
