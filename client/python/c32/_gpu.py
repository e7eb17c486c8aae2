"""Takes other libraries' tensors from GPU memory, and gives them arrays there.

A node's value never changes, and its line may run much later. A tensor can be written at any time.
So the two share memory only if the tensor is immutable or the user asks with `copy=False`.
Otherwise one comes in by a copy, and goes out as memory that the consumer alone has.
"""

from __future__ import annotations

import ctypes
import functools
from typing import Any

import numpy as np

from . import _dlpack, _job, _run
from ._connection import Connection, Handle
from ._dlpack import GpuTensor
from ._dtypes import ArrayType, dtype_object, widen
from ._errors import BadValue
from ._library import CArray, core, lib
from ._node import Node

ALIGNMENT = 256  # of the server's arrays, which are padded to it
IMMUTABLE = ("jax", "jaxlib")  # packages whose tensors never change


class Allocation(core.Resource):
    """GPU memory from libc32, which fills in `slot`. It is freed with this object."""

    def __init__(self, ordinal: int) -> None:
        super().__init__("gpu")
        self.ordinal = ordinal
        self.is_shared = False  # with a tensor, because the user asked with copy=False

    def check(self) -> None:
        """Unlike `Loan.check` it never raises, since nothing counts the writes to this memory."""


class Loan:
    """Another library's tensor, which stays allocated as long as this object lives."""

    def __init__(self, producer: Any, tensor: GpuTensor, ordinal: int, is_shared: bool) -> None:
        self._owner, self.pointer, self.ordinal = tensor.owner, tensor.address, ordinal
        self.is_shared = is_shared  # as an Allocation's
        # PyTorch counts the writes to a tensor, except in inference mode.
        is_counted = hasattr(producer, "is_inference") and not producer.is_inference()
        self._counted = (producer, producer._version) if is_counted else None

    def check(self) -> None:
        """Raises if it is known to have been written."""
        if self._counted and self._counted[0]._version != self._counted[1]:
            raise BadValue(
                "a tensor was changed after c32 borrowed it with copy=False, so its old values are "
                "gone: compute the results first, or leave out copy=False"
            )


@functools.lru_cache(maxsize=256)
def _described(kind: ArrayType) -> tuple[Any, int]:
    """Its c32_type and its size. Making those costs as much as a request does."""
    return kind.to_c(), kind.nbytes


def _borrow(
    connection: Connection,
    kind: ArrayType,
    lender: Allocation | Loan,
    address: int,
    stream: int = 0,
) -> Handle:
    """An array in the lender's memory. A run that reads it checks the lender, and is waited for."""
    handle = Handle(connection, array := CArray(), kind)
    handle.lender = lender
    lib.c32_gpu_borrow(connection._link, _described(kind)[0], address, stream, ctypes.byref(array))
    return handle


# ---- In ----


def _dense_order(shape: tuple[int, ...], steps: tuple[int, ...]) -> list[int] | None:
    """The order of axes in which the elements are contiguous, if there is one."""
    order, count = sorted(range(len(shape)), key=lambda axis: -steps[axis]), 1
    for axis in reversed(order):
        if shape[axis] > 1 and steps[axis] != count:
            return None
        count *= shape[axis]
    return order


def _take_dense(
    tensor: GpuTensor, kind: ArrayType, ordinal: int, connection: Connection, loan: Loan | None
) -> Handle:
    """What lies at the tensor's address, as that type. With a loan it is borrowed, if it can be."""
    link, staged = connection._link, Allocation(ordinal)
    c_type, size = _described(kind)
    lib.c32_gpu_stage(link, tensor.address, size, tensor.stream, staged.slot)
    if staged.pointer:  # a copy that nobody else has
        return _borrow(connection, kind, staged, staged.pointer, tensor.stream)
    if loan:
        return _borrow(connection, kind, loan, tensor.address, tensor.stream)
    handle = Handle(connection, array := CArray(), kind)
    lib.c32_gpu_upload(link, c_type, tensor.address, tensor.stream, ctypes.byref(array))
    return handle


def _gather(
    loan: Loan, tensor: GpuTensor, steps: tuple[int, ...], connection: Connection
) -> Handle:
    """Copies a slice or a broadcast: borrows the memory that it spans, and picks its elements."""
    itemsize = dtype_object(tensor.dtype).itemsize
    reaches = [(extent - 1) * step for extent, step in zip(tensor.shape, steps)]
    lowest = tensor.address + sum(min(reach, 0) for reach in reaches) * itemsize
    # From an aligned address, the server need not copy it first.
    start = lowest - lowest % ALIGNMENT if lowest % itemsize == 0 else lowest
    first = (tensor.address - start) // itemsize
    kind = ArrayType(tensor.dtype, (first + sum(max(reach, 0) for reach in reaches) + 1,))
    spanned = _take_dense(tensor._replace(address=start), kind, loan.ordinal, connection, loan)
    terms = [
        f"reshape(arange({extent}), {(extent,) + (1,) * (len(steps) - 1 - axis)}) * {step}"
        for axis, (extent, step) in enumerate(zip(tensor.shape, steps))
    ]
    graph = _job.parse(f"x[first + {' + '.join(terms)}]")
    outcome = _job.run(connection, graph, {"x": spanned, "first": first})
    handle: Handle = outcome.outputs.popitem()[1]
    return handle


def take(
    producer: Any, ordinal: int, connection: Connection, copy: bool | None
) -> tuple[Handle, tuple[int, ...] | None]:
    """A tensor's values, and the axes by which to transpose them, if they need that."""
    tensor = _dlpack.view_gpu(producer)
    kind, axes = ArrayType(tensor.dtype, tensor.shape), None
    if not (size := _described(kind)[1]):
        return Handle.upload(connection, kind.empty()), None
    _run.make_room(connection, size)
    if steps := tensor.steps:
        if (order := _dense_order(tensor.shape, steps)) is None:
            if copy is False:
                raise BadValue("the tensor is not dense, so copy cannot be False")
            return _gather(Loan(producer, tensor, ordinal, False), tensor, steps, connection), None
        kind = ArrayType(tensor.dtype, tuple(tensor.shape[axis] for axis in order))
        axes = tuple(order.index(axis) for axis in range(len(order)))
    share = type(producer).__module__.partition(".")[0] in IMMUTABLE if copy is None else not copy
    loan = Loan(producer, tensor, ordinal, is_shared=copy is False) if share else None
    return _take_dense(tensor, kind, ordinal, connection, loan), axes


# ---- Out ----


def _is_new(node: Node) -> bool:
    """Whether it is a call that repeats no earlier work. One that does is kept from now on, or a
    loop that exports each step would compute all its steps again every time."""
    if node.signature is None or node.symbolic or node.signature.depends_on_data:
        return False
    calls, seen = [node], set()
    for call in calls:
        if call.was_computed and not (call.is_constant or call.is_view):
            return False
        for operand in call.operands:
            if operand.signature and operand not in seen:
                seen.add(operand)
                calls.append(operand)
    return True


def _write(node: Node, connection: Connection, ordinal: int) -> tuple[Allocation, int]:
    """New memory with the node's stored bits, and their exponent."""
    size = -(-node.type.nbytes // ALIGNMENT) * ALIGNMENT
    if node.type.name == "complex32":
        size += ALIGNMENT  # for an exponent
    memory = Allocation(ordinal)
    lib.c32_gpu_alloc(connection._link, ordinal, size, memory.slot)
    if _is_new(node):
        return memory, _run.fetch_to_gpu(node, memory, size)
    if node.host is None:
        _run.store([node])
    binding = _run.binding_of(node, connection)
    handle = (
        binding if isinstance(binding, Handle) else Handle.upload(connection, np.asarray(node.host))
    )
    lib.c32_gpu_read(connection._link, handle.array, 0, memory.pointer, node.type.nbytes, None)
    return memory, handle.exponent


def _widened(dtype: str, exponent: int) -> np.dtype[Any]:
    return widen(np.empty(0, dtype_object(dtype)), exponent).dtype


def give(array: Any, ordinal: int, copy: bool | None) -> GpuTensor:
    """An array's values in that GPU's memory, complete and in a dtype that DLPack has."""
    node: Node = array._node
    connection = _run.connection_of([node])
    if not connection._shares(ordinal):
        raise BufferError(f"the server shares no memory of GPU {ordinal} with this process")
    dtype, shape = node.type.name, node.type.shape
    if dtype not in _dlpack.DATA_TYPES:
        return give(array.astype(_widened(dtype, 0)), ordinal, copy)
    lender = node.handle.lender if copy is False and node.handle else None
    # Other borrowed memory, a staged copy or a JAX array, holds values that must never change.
    if lender and lender.is_shared and lender.ordinal == ordinal:
        lender.check()
        return GpuTensor(lender, lender.pointer, dtype, shape)
    memory, exponent = _write(node, connection, ordinal)
    if exponent:
        return give(array.compute().astype(_widened(dtype, exponent)), ordinal, copy)
    if copy is False and array._view is None and node.type.size:
        # Only this array takes the shared memory. Its copies and earlier lines keep the old node.
        memory.is_shared = True
        handle = _borrow(connection, node.type.stored, memory, memory.pointer)
        handle.origin = node.type.origin
        with _run.lock:
            array._replace(Node.of_handle(handle))
    return GpuTensor(memory, memory.pointer, dtype, shape)
