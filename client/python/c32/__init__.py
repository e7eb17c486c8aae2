"""The Python client of c32, a GPU service for complex arrays.

It stands in for NumPy: `import c32 as np`. Each op of the server is a function here, or in one of
the namespaces fft, linalg, random and signal.
"""

import builtins as _builtins
from math import e, inf, nan, pi
from typing import TYPE_CHECKING as _TYPE_CHECKING

# fmt: off
from numpy import (
    bool,
    bool_,
    complex64,
    complex128,
    dtype,
    float16,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    newaxis,
    uint8,
    uint16,
    uint32,
    uint64,
)

# fmt: on
from . import _library, _namespace, fft, linalg, random, signal
from ._array import Array
from ._connection import Connection, connect, shared_empty, using
from ._creation import (
    array,
    asarray,
    ascontiguousarray,
    astype,
    compute,
    copy,
    explain,
    from_dlpack,
    result_type,
)
from ._dask import map_blocks
from ._dtypes import DType, bcomplex32, ci8, ci16, complex32, cu8, finfo, ri8, ri16, ru8
from ._errors import Error, ServerWarning
from ._function import Function, Loop, iteration, prepare
from ._job import Plan
from ._names import names

__version__: str = _library.lib.c32_version()

ndarray, asanyarray = Array, asarray

# fmt: off
__all__ = [
    "Connection", "connect", "using", "shared_empty", "names", "Error", "ServerWarning",
    "Array", "ndarray", "array", "asarray", "asanyarray", "ascontiguousarray", "astype", "copy",
    "from_dlpack", "compute", "explain", "Plan", "fft", "linalg", "random", "signal",
    "Function", "prepare", "Loop", "iteration", "map_blocks",
    "DType", "complex32", "bcomplex32", "ci8", "cu8", "ci16", "ri8", "ru8", "ri16",
    "dtype", "finfo", "result_type",
    "bool", "bool_", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64",
    "float16", "float32", "float64", "complex64", "complex128",
    "e", "inf", "nan", "pi", "newaxis",
]
# fmt: on

# The ops come last, and replace none of the names above. `from c32 import *` hides no built-in.
for _name, _op in _namespace.functions_in("").items():
    if _name not in __all__:
        globals()[_name] = _op
        __all__ += [] if hasattr(_builtins, _name) else [_name]
_namespace.add_methods()

if _TYPE_CHECKING:
    from typing import Any

    def __getattr__(name: str) -> Any: ...
