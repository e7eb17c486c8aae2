"""The Python client of c32, a GPU service for complex arrays.

It stands in for NumPy: `import c32 as np`. Each op of the server is a function here, or in one of
the namespaces fft, linalg, ndimage, random and signal. NumPy's other functions run on the host.
"""

import builtins as _builtins
from importlib import import_module as _import_module
from math import e, inf, nan, pi
from typing import TYPE_CHECKING as _TYPE_CHECKING
from typing import Any as _Any

import numpy as _np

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
from . import (
    _dask_hooks,
    _host,
    _inspection,
    _library,
    _namespace,
    fft,
    linalg,
    ndimage,
    random,
    signal,
)
from ._array import API_VERSIONS as _API_VERSIONS
from ._array import Array
from ._connection import Connection, connect, shared_empty, synchronize, using
from ._creation import (
    array,
    asarray,
    ascontiguousarray,
    asfortranarray,
    astype,
    compute,
    copy,
    explain,
    from_dlpack,
    real_if_close,
    result_type,
    rollaxis,
)
from ._dask import map_blocks
from ._dtypes import DType, bcomplex32, ci8, ci16, complex32, cu8, finfo, ri8, ri16, ru8
from ._errors import Error, ServerWarning
from ._function import Function, Loop, iteration, prepare
from ._gradients import grad, stop_gradient, value_and_grad, vjp
from ._grids import c_, mgrid, ogrid, r_
from ._host import nditer
from ._inspection import (
    can_cast,
    errstate,
    iinfo,
    iscomplexobj,
    isdtype,
    isfortran,
    isrealobj,
    isscalar,
    issubdtype,
    may_share_memory,
    ndim,
    promote_types,
    seterr,
    shape,
    shares_memory,
    size,
    ufunc,
)
from ._job import Plan
from ._kernel import Kernel
from ._loops import scan, while_loop
from ._names import names
from ._stream import Stream, stream

__version__: str = _library.lib.c32_version()
__array_api_version__ = _API_VERSIONS[-1]
__array_namespace_info__ = _inspection.NamespaceInfo

asanyarray = asarray
if _TYPE_CHECKING:
    from ._stubs.package import *  # noqa: F403

    ndarray = Array
else:
    ndarray = _inspection.ndarray  # type: ignore[misc, assignment]

# fmt: off
__all__ = [
    "Connection", "connect", "using", "shared_empty", "names", "Error", "ServerWarning",
    "Array", "ndarray", "array", "asarray", "asanyarray", "ascontiguousarray", "astype", "copy",
    "from_dlpack", "compute", "synchronize", "explain", "Plan",
    "fft", "linalg", "ndimage", "random", "signal",
    "Function", "prepare", "Loop", "iteration", "scan", "while_loop",
    "Stream", "stream", "map_blocks", "Kernel",
    "grad", "value_and_grad", "vjp", "stop_gradient",
    "DType", "complex32", "bcomplex32", "ci8", "cu8", "ci16", "ri8", "ru8", "ri16",
    "dtype", "finfo", "iinfo", "result_type", "promote_types", "can_cast", "isdtype", "issubdtype",
    "isscalar", "iscomplexobj", "isrealobj", "shape", "ndim", "size", "isfortran", "asfortranarray",
    "rollaxis", "real_if_close", "nditer", "ufunc",
    "shares_memory", "may_share_memory", "errstate", "seterr", "mgrid", "ogrid", "r_", "c_",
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
_dask_hooks.register()


def __getattr__(name: str) -> _Any:
    """NumPy's other names. Its functions fetch their arguments, and upload their results."""
    if name in ("lib", "testing", "torch"):
        return _import_module(f"{__name__}.{name}")
    return _host.attribute_of(_np, __name__, name)
