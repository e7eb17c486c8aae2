"""c32's own dtypes, and DLPack."""

import ctypes
import itertools
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

import c32
from support import ROOT, random_array, widen
from support.settings import environment

NAMES = "bool int32 int64 float16 float32 float64 complex32 bcomplex32 complex64 complex128".split()
SAMPLES = "int8 uint8 int16 ci8 cu8 ci16".split()


def test_complex32():
    dtype = c32.complex32
    assert (dtype.itemsize, dtype.alignment, dtype.kind, dtype.char) == (4, 4, "c", "E")
    assert np.dtype(dtype) == np.dtype([("r", "<f2"), ("i", "<f2")])
    assert dtype == "complex32" and dtype == np.dtype(dtype) == pickle.loads(pickle.dumps(dtype))
    assert dtype not in (c32.bcomplex32, np.complex64, np.dtype("complex64"), None)
    assert (c32.finfo(dtype).max, c32.finfo(dtype).eps) == (65504, 2**-10)


@pytest.mark.parametrize(
    "other, result",
    [
        (np.float16, "complex32"),
        (np.int64, "complex128"),
        (2.5j, "complex32"),
        (np.float32, "complex64"),
        (c32.bcomplex32, "complex64"),
        ("ci16", "complex64"),
        (np.float64, "complex128"),
        (np.float32(2), "complex32"),
        (np.ones(2, np.float32), "complex64"),
    ],
)
def test_promotion(other, result):
    assert c32.result_type(c32.complex32, other) == result


def test_promotion_agrees_with_the_server(connection, rng):
    arrays = [c32.asarray(random_array(rng, 2, name)) for name in NAMES + SAMPLES]
    arrays += [c32.asarray(np.float32(1)), c32.asarray(np.float16(1))]
    for a, b in itertools.product(arrays, [*arrays, True, 2, 2.0, 2j]):
        assert c32.result_type(a, b) == (a * b).dtype, (a, b)


class Tensor(ctypes.Structure):
    """DLTensor, as dlpack.h declares it."""

    _fields_ = [
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
    ]


class Versioned(ctypes.Structure):
    _fields_ = [
        ("version", ctypes.c_uint32 * 2),
        ("manager", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", Tensor),
    ]


@pytest.mark.parametrize("max_version", [None, (1, 0)])
def test_dlpack_exports_complex32_as_it_is(connection, rng, max_version):
    records = random_array(rng, (2, 3), "complex32")
    capsule = c32.asarray(records).__dlpack__(max_version=max_version)
    signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    pointer = signature(("PyCapsule_GetPointer", ctypes.pythonapi))
    if max_version:
        tensor = Versioned.from_address(pointer(capsule, b"dltensor_versioned")).tensor
    else:
        tensor = Tensor.from_address(pointer(capsule, b"dltensor"))
    assert (tensor.code, tensor.bits, tensor.lanes, tensor.shape[:2]) == (5, 32, 1, [2, 3])
    assert ctypes.string_at(tensor.data, 24) == records.tobytes()


class Foreign:
    """Speaks nothing but DLPack."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.parametrize("dtype", ["complex32", "complex64", "float16", "bool"])
def test_dlpack_round_trip(connection, rng, dtype):
    data = random_array(rng, (2, 3), dtype)
    back = c32.from_dlpack(Foreign(c32.asarray(data)))
    np.testing.assert_array_equal(back.raw(), data, strict=True)


class Pinned:
    """As a PyTorch tensor after pin_memory(), which is its own cpu()."""

    def __init__(self, data):
        self.__dlpack__ = data.__dlpack__

    def __dlpack_device__(self):
        return 3, 0

    def cpu(self):
        return self


def test_dlpack_takes_pinned_memory(connection):
    assert c32.from_dlpack(Pinned(np.array([1j, 2]))).tolist() == [1j, 2]


def test_dlpack_widens_what_it_has_no_type_for(connection, rng):
    samples = random_array(rng, 5, "ci16")
    np.testing.assert_array_equal(np.from_dlpack(c32.asarray(samples)), widen(samples), strict=True)
    scaled = c32.asarray([2**20 * 1j], c32.complex32, scale="auto")
    assert np.from_dlpack(scaled).tolist() == [2**20 * 1j]


@pytest.mark.filterwarnings("ignore:ComplexHalf")
def test_pytorch(connection, rng):
    torch = pytest.importorskip("torch")
    values = widen(random_array(rng, (3, 4), "complex32"))
    for device in ["cpu", "cuda"][: 1 + torch.cuda.is_available()]:
        x = c32.from_dlpack(torch.from_numpy(values).to(device, torch.complex32).T.conj())
        back = torch.from_dlpack(2 * x)
        assert (x.dtype, back.dtype) == (c32.complex32, torch.complex32)
        np.testing.assert_array_equal(back.to(torch.complex64).cpu().numpy(), 2 * values.T.conj())


@pytest.mark.parametrize("kept", ["", "size.compute()", "size = c32.prepare(abs_of)(x)"])
def test_a_dtype_does_not_depend_on_when_a_line_runs(connection, kept):
    x = c32.asarray([3 + 4j, 2j], c32.complex32)
    names = {"c32": c32, "x": x, "size": abs(x), "abs_of": lambda x: abs(x)}
    exec(kept, names)
    phase = x / names["size"]
    assert names["size"].dtype == np.float32 and phase.dtype == c32.complex32
    assert phase.raw().dtype == np.dtype(c32.complex32)
    assert (x / c32.asarray(np.float32([5, 2]))).dtype == np.complex64


def test_complex32_is_ours_beside_ml_dtypes(daemon):
    """JAX imports that package, which gives NumPy a dtype of the same name."""
    pytest.importorskip("ml_dtypes")
    program = f"""
import pickle, ml_dtypes, c32
c32.connect({daemon.url!r})
x = c32.asarray([1e9j], "complex32")
assert x.dtype == c32.complex32 and pickle.loads(pickle.dumps(x)).item() == x.item()
"""
    env = {"PYTHONPATH": ROOT / "client/python", "C32_LIBRARY": os.environ["C32_LIBRARY"]}
    subprocess.run([sys.executable, "-c", program], env=environment(env), check=True)
