"""DLPack on the host. NumPy does the work, with complex32 passing through it as uint32."""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._dtypes import complex32

HOST = (1, 0)  # kDLCPU
UINT32, COMPLEX32 = b"\x01\x20", b"\x05\x20"  # the code and the bits of a DLDataType

# Where the DLDataType lies in each kind of capsule. DLPack's ABI fixes these.
DTYPE_OFFSETS = {b"dltensor": 20, b"dltensor_versioned": 52}

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _relabel(capsule: object, old: bytes, new: bytes) -> bool:
    name = _capsule_name(capsule)
    address = _capsule_pointer(capsule, name) + DTYPE_OFFSETS[name]
    if ctypes.string_at(address, len(old)) != old:
        return False
    ctypes.memmove(address, new, len(new))
    return True


def export(data: NDArray[Any], **options: Any) -> Any:
    if data.dtype != complex32.dtype:
        return data.__dlpack__(**options)
    capsule = data.view(np.uint32).__dlpack__(**options)
    _relabel(capsule, UINT32, COMPLEX32)
    return capsule


class _Relabelled:
    def __init__(self, producer: Any) -> None:
        self.producer = producer
        self.was_complex32 = False

    def __dlpack_device__(self) -> Any:
        return self.producer.__dlpack_device__()

    def __dlpack__(self, **options: Any) -> Any:
        capsule = self.producer.__dlpack__(**options)
        self.was_complex32 = _relabel(capsule, COMPLEX32, UINT32)
        return capsule


def view(producer: Any) -> NDArray[Any]:
    """The producer's memory, or a copy that it makes if that is on a GPU."""
    if hasattr(producer, "resolve_conj"):  # PyTorch exports nothing while a conjugate is pending
        producer = producer.resolve_conj().resolve_neg()
    source = _Relabelled(producer)
    on_host = tuple(source.__dlpack_device__()) == HOST
    data = np.from_dlpack(source, device=None if on_host else "cpu")
    return data.view(complex32.dtype) if source.was_complex32 else data
