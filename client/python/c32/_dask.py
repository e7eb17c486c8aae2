"""Many machines, through Dask: each worker uses the daemon of its own node."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._connection import current, renew
from ._creation import asarray
from ._errors import Error


def _with_fresh_lease(task: Callable[[], NDArray[Any]]) -> NDArray[Any]:
    """A worker outlives its daemon, and a block needs nothing that the old one held."""
    connection = current()
    try:
        return task()
    except Error as error:
        if error.status != "restarted":
            raise
    renew(connection)
    return task()


def map_blocks(function: Callable[..., Any], /, *arrays: Any, dtype: Any, **options: Any) -> Any:
    """`dask.array.map_blocks`, with a function of c32 arrays. Results are converted to `dtype`.

    Options such as `chunks` are Dask's, and it passes other keywords to the function. A worker
    uses its default connection: $C32_SERVER, or else the default socket of its node.
    """
    import dask.array

    @functools.wraps(function, updated=())  # Dask looks for parameters such as block_info
    def on_blocks(*blocks: Any, **keywords: Any) -> NDArray[Any]:
        def task() -> NDArray[Any]:
            inputs = (asarray(x) if isinstance(x, np.ndarray) else x for x in blocks)
            return np.asarray(function(*inputs, **keywords), dtype)

        return _with_fresh_lease(task)

    meta = np.empty(0, dtype)
    return dask.array.map_blocks(on_blocks, *arrays, dtype=meta.dtype, meta=meta, **options)
