"""Many machines, through Dask: each worker uses the daemon of its own node."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._array import asarray


def _on_blocks(function: Callable[..., Any], *blocks: Any) -> NDArray[Any]:
    return np.asarray(function(*(asarray(x) if isinstance(x, np.ndarray) else x for x in blocks)))


def map_blocks(function: Callable[..., Any], *arrays: Any, dtype: Any, **options: Any) -> Any:
    """`dask.array.map_blocks`, with a function of c32 arrays. Options such as `chunks` are Dask's.

    A worker uses its default connection: $C32_SERVER, or else the default socket of its node.
    `dtype` is that of the result on the host, so complex64 for complex32.
    """
    import dask.array

    task = functools.partial(_on_blocks, function)
    return dask.array.map_blocks(task, *arrays, dtype=dtype, meta=np.empty(0, dtype), **options)
