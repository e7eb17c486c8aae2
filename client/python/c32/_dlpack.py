"""DLPack capsules. The extension reads and makes those of GPU tensors, and NumPy those of host
memory. NumPy has no complex32, so that is relabelled as uint32 on its way through."""

from __future__ import annotations

import ctypes
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._dtypes import complex32
from ._errors import BadType
from ._library import core

CUDA = 2  # kDLCUDA
HOST = (1, 0)  # kDLCPU
IN_HOST_MEMORY = (1, 3)  # kDLCPU, and kDLCUDAHost for pinned memory
RECORD = complex32.dtype  # how NumPy holds complex32
NO_STREAM: Any = object()  # the argument was left out, whereas None means the default stream
DEFAULT_STREAM = 1  # CUDA's legacy default stream, as DLPack numbers it

# A DLDataType has a code for the kind, a count of bits, and one of lanes.
KINDS = {"int": (0, 8, 16, 32, 64), "uint": (1, 8, 16, 32, 64), "float": (2, 16, 32, 64)}
KINDS["complex"] = 5, 32, 64, 128
DATA_TYPES = {"bool": 6 | 8 << 8 | 1 << 16} | {
    f"{kind}{bits}": code | bits << 8 | 1 << 16
    for kind, (code, *widths) in KINDS.items()
    for bits in widths
}
DTYPE_NAMES = {data_type: name for name, data_type in DATA_TYPES.items()}
UINT32, COMPLEX32 = DATA_TYPES["uint32"], DATA_TYPES["complex32"]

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
        ("dtype", ctypes.c_uint32),
    )


def _header_of(capsule: object) -> _Header:
    name = _capsule_name(capsule)
    return _Header.from_address(_capsule_pointer(capsule, name) + TENSOR_OFFSETS[name])


def _relabel(capsule: object, old: int, new: int) -> bool:
    """Changes the dtype if it is `old`, and tells whether it was."""
    header = _header_of(capsule)
    if header.dtype != old:
        return False
    header.dtype = new
    return True


class GpuTensor(NamedTuple):
    """Where a tensor lies in GPU memory, which `owner` keeps allocated."""

    owner: Any
    address: int
    dtype: str
    shape: tuple[int, ...]
    steps: tuple[int, ...] | None = None  # its strides in elements, unless it is in C order
    stream: int = 0  # the CUstream after whose work it is ready


# ---- Out ----


def export(data: NDArray[Any], **options: Any) -> Any:
    if data.dtype != RECORD:
        return data.__dlpack__(**options)
    capsule = data.view(np.uint32).__dlpack__(**options)
    _relabel(capsule, UINT32, COMPLEX32)
    return capsule


def export_gpu(tensor: GpuTensor, ordinal: int, max_version: Any) -> Any:
    """Of a tensor in C order."""
    versioned = max_version is not None and max_version[0] >= 1
    dtype = DATA_TYPES[tensor.dtype]
    return core.make_capsule(tensor.owner, tensor.address, dtype, tensor.shape, ordinal, versioned)


# ---- In ----


def _resolved(producer: Any) -> Any:
    """PyTorch may have a conjugate or a negation pending, which a capsule cannot describe."""
    return producer.resolve_conj().resolve_neg() if hasattr(producer, "resolve_conj") else producer


class _Relabelled:
    """A producer whose complex32 tensor NumPy sees as uint32."""

    def __init__(self, producer: Any) -> None:
        self.producer = _resolved(producer)
        self.was_complex32 = False

    def __dlpack_device__(self) -> Any:
        return self.producer.__dlpack_device__()

    def __dlpack__(self, **options: Any) -> Any:
        capsule = self.producer.__dlpack__(**options)
        self.was_complex32 = _relabel(capsule, COMPLEX32, UINT32)
        return capsule


def gpu_of(value: Any) -> int | None:
    """The CUDA ordinal of a DLPack tensor on a GPU. None for anything else."""
    if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack_device__"):
        return None
    kind, ordinal = value.__dlpack_device__()
    return ordinal if kind == CUDA else None


def _capsule_of(producer: Any) -> tuple[Any, int]:
    """Its capsule, and the stream after whose work that is ready."""
    # The C functions are quicker. They would miss a subclass's own rules, and PyTorch's refusal
    # to drop a gradient.
    table = vars(type(producer)).get("__dlpack_c_exchange_api__")
    may_exchange = table and not getattr(producer, "requires_grad", False)
    if may_exchange and (exchanged := core.exchange(table, producer)):
        return exchanged
    try:
        return producer.__dlpack__(stream=DEFAULT_STREAM, max_version=(1, 0)), 0
    except TypeError:  # it predates DLPack 1.0, as PyTorch 2.8 does
        return producer.__dlpack__(stream=DEFAULT_STREAM), 0


def view_gpu(producer: Any) -> GpuTensor:
    capsule, stream = _capsule_of(_resolved(producer))
    address, data_type, shape, steps = core.read_capsule(capsule)
    if data_type not in DTYPE_NAMES:
        raise BadType(f"c32 has no dtype like {getattr(producer, 'dtype', 'that of this tensor')}")
    return GpuTensor(capsule, address, DTYPE_NAMES[data_type], shape, steps, stream)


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
