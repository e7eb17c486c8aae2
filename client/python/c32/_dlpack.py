"""DLPack capsules. NumPy makes them, reads them and calls their deleters.

It knows neither complex32 nor GPUs, so a capsule's labels are changed on the way: complex32 passes
through it as uint32, and GPU memory as host memory that nothing reads.
"""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._dtypes import complex32

CUDA = 2  # kDLCUDA
HOST = (1, 0)  # kDLCPU
IN_HOST_MEMORY = (1, 3)  # kDLCPU, and kDLCUDAHost for pinned memory
UINT32, COMPLEX32 = 0x2001, 0x2005  # the bits and the code of a DLDataType
RECORD = complex32.dtype  # how NumPy holds complex32
NO_STREAM: Any = object()  # the argument was left out, whereas None means the default stream
DEFAULT_STREAM = 1  # CUDA's legacy default stream, as DLPack numbers it

# Where the DLTensor lies in each kind of capsule. DLPack's ABI fixes that.
TENSOR_OFFSETS = {b"dltensor": 0, b"dltensor_versioned": 32}

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Header(ctypes.Structure):
    """The start of a DLTensor."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("ordinal", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("dtype", ctypes.c_uint16),
    )


def _relabel(capsule: object, old: int, new: int, device: tuple[int, int] | None = None) -> bool:
    """Changes the dtype if it is `old`, and tells whether it was. Sets the device, if given."""
    name = _capsule_name(capsule)
    header = _Header.from_address(_capsule_pointer(capsule, name) + TENSOR_OFFSETS[name])
    if device:
        header.device_type, header.ordinal = device
    if header.dtype != old:
        return False
    header.dtype = new
    return True


class GpuTensor:
    """Where a tensor lies in GPU memory, which `owner` keeps allocated. Strides are in bytes, and
    None for C order."""

    def __init__(
        self,
        owner: Any,
        address: int,
        dtype: np.dtype[Any],
        shape: tuple[int, ...],
        strides: tuple[int, ...] | None = None,
    ) -> None:
        self.owner, self.address, self.dtype = owner, address, dtype
        self.shape, self.strides = shape, strides


class _Unreadable:
    """Describes GPU memory to NumPy. Reading that array, even to print it, would crash."""

    def __init__(self, tensor: GpuTensor, dtype: np.dtype[Any]) -> None:
        self.owner = tensor.owner
        self.__array_interface__ = {
            "version": 3,
            "data": (tensor.address, False),
            "shape": tensor.shape,
            "typestr": dtype.str,
        }


# ---- Out ----


def export(data: NDArray[Any], **options: Any) -> Any:
    if data.dtype != RECORD:
        return data.__dlpack__(**options)
    capsule = data.view(np.uint32).__dlpack__(**options)
    _relabel(capsule, UINT32, COMPLEX32)
    return capsule


def export_gpu(tensor: GpuTensor, ordinal: int, max_version: Any) -> Any:
    """Of a tensor in C order."""
    is_complex32 = tensor.dtype == RECORD
    stand_in = _Unreadable(tensor, np.dtype(np.uint32) if is_complex32 else tensor.dtype)
    options = {"max_version": max_version} if max_version else {}
    capsule = np.asarray(stand_in).__dlpack__(**options)
    _relabel(capsule, UINT32, COMPLEX32 if is_complex32 else UINT32, (CUDA, ordinal))
    return capsule


# ---- In ----


class _Relabelled:
    """A producer whose complex32 tensor NumPy sees as uint32."""

    def __init__(self, producer: Any) -> None:
        # PyTorch exports nothing while a conjugate is pending.
        if hasattr(producer, "resolve_conj"):
            producer = producer.resolve_conj().resolve_neg()
        self.producer = producer
        self.was_complex32 = False

    def __dlpack_device__(self) -> Any:
        return self.producer.__dlpack_device__()

    def __dlpack__(self, **options: Any) -> Any:
        capsule = self.producer.__dlpack__(**options)
        self.was_complex32 = _relabel(capsule, COMPLEX32, UINT32)
        return capsule


class _AsIfOnHost(_Relabelled):
    """A producer whose GPU tensor NumPy accepts, but must never read."""

    def __dlpack__(self, **options: Any) -> Any:
        try:
            version = {"max_version": options["max_version"]} if options else {}
            capsule = self.producer.__dlpack__(stream=DEFAULT_STREAM, **version)
        except TypeError:  # it predates DLPack 1.0, as PyTorch 2.8 does
            capsule = self.producer.__dlpack__(stream=DEFAULT_STREAM)
        self.was_complex32 = _relabel(capsule, COMPLEX32, UINT32, HOST)
        return capsule


def gpu_of(value: Any) -> int | None:
    """The CUDA ordinal of a DLPack tensor on a GPU. None for anything else."""
    if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack_device__"):
        return None
    kind, ordinal = value.__dlpack_device__()
    return ordinal if kind == CUDA else None


def view_gpu(producer: Any) -> GpuTensor:
    """The producer's memory, which is ready once the default stream has finished."""
    source = _AsIfOnHost(producer)
    unreadable = np.from_dlpack(source)
    layout = unreadable.__array_interface__
    dtype = RECORD if source.was_complex32 else unreadable.dtype
    # Its base holds the tensor, and is safe to print.
    return GpuTensor(unreadable.base, layout["data"][0], dtype, layout["shape"], layout["strides"])


def view(producer: Any) -> NDArray[Any]:
    """The producer's memory, or a copy that it makes if that is on a GPU."""
    source = _Relabelled(producer)
    if source.__dlpack_device__()[0] in IN_HOST_MEMORY:
        data = np.from_dlpack(source)
    elif hasattr(producer, "cpu"):  # up to 2.8, PyTorch cannot be asked for a copy through DLPack
        return view(producer.cpu())
    else:
        data = np.from_dlpack(source, device="cpu")
    return data.view(RECORD) if source.was_complex32 else data
