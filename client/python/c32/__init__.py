"""The Python client of c32, a GPU service for complex arrays.

Besides the names below, each op of the server is a function here: c32.exp, c32.fft.ifft and so on.
"""

from math import e, inf, nan, pi

from numpy import complex64, complex128, float16, float32, float64, int32, int64, newaxis

from . import _array, _library, fft, linalg, random
from ._array import Array, ServerWarning, asarray, compute, explain, from_dlpack
from ._connection import Connection, connect, shared_empty, using
from ._dask import map_blocks
from ._dtypes import DType, bcomplex32, ci8, ci16, complex32, cu8, finfo, result_type
from ._function import Function, Loop, iteration, prepare
from ._job import Plan
from ._library import Error
from ._names import names

__version__: str = _library.lib.c32_version()

# fmt: off
__all__ = [
    "Connection", "connect", "using", "shared_empty", "names", "Error", "ServerWarning",
    "Array", "asarray", "from_dlpack", "compute", "explain", "Plan", "fft", "linalg", "random",
    "Function", "prepare", "Loop", "iteration", "map_blocks",
    "DType", "complex32", "bcomplex32", "ci8", "cu8", "ci16", "finfo", "result_type",
    "complex64", "complex128", "float16", "float32", "float64", "int32", "int64",
    "e", "inf", "nan", "pi", "newaxis",
]
# fmt: on

__getattr__ = _array.function


def __dir__() -> list[str]:
    return list({*__all__, *_array.function_names()})
