"""c32's arrays as Dask's chunks. Each hook runs when its part of Dask has been imported.

Dask takes a task that has returned to be done: it frees the inputs, counts the result's bytes and
blames later errors on later tasks. A lazy result would make all three untrue, so each task's
arrays are computed before it ends. The calls within one task are still fused.
"""

from __future__ import annotations

import functools
import uuid
from collections.abc import Callable
from itertools import islice
from typing import Any

import numpy as np

from . import _run
from ._array import Array
from ._calls import call
from ._dtypes import RECORDS
from ._imports import when_imported

# Dask's own tasks give a few arrays in a container, as for a mean. A bag's long list is not walked.
LONGEST_CONTAINER = 256
DEEPEST_CONTAINER = 3


def _detached(value: Any, found: list[Array], depth: int = 0) -> Any:
    """The value with a copy for each view, which would keep all of its base. Lists its arrays."""
    kind = type(value)
    if issubclass(kind, Array):
        found.append(value if value._view is None else value.copy("K"))
        return found[-1]
    is_container = kind in (list, tuple, dict) or (
        issubclass(kind, tuple) and hasattr(kind, "_make")
    )
    if not is_container or len(value) > LONGEST_CONTAINER or depth == DEEPEST_CONTAINER:
        return value
    before = len(found)
    items = [_detached(x, found, depth + 1) for x in (value.values() if kind is dict else value)]
    if len(found) == before:
        return value
    return dict(zip(value, items)) if kind is dict else getattr(kind, "_make", kind)(items)


def _store(arrays: list[Array]) -> None:
    nodes = [x._node for x in arrays if not (x._node.symbolic or x._node.is_constant)]
    for connection in {node.connection for node in nodes}:
        _run.store([node for node in nodes if node.connection is connection])


def _finishing(task: Callable[[Any], Any], inputs: Any) -> Any:
    """Runs a task, and computes the arrays that it returns."""
    arrays: list[Array] = []
    result = _detached(task(inputs), arrays)  # the bases go here, or the run would keep them
    _store(arrays)
    return result


def _token(x: Array) -> Any:
    """Dask would fetch the values three times to hash them. An empty array has none."""
    return "c32", str(x.dtype), x.shape, x._is_scalar, x.size and uuid.uuid4().hex


def _stand_in(x: Any) -> Any:
    name = RECORDS.get(x.dtype) if type(x) is np.ndarray else None
    return x if name is None else call("zeros", x.shape, name)


def _on_dask_array(module: Any) -> None:
    module.register_chunk_type(Array)
    percentiles = module.dispatch.percentile_lookup
    percentiles.register(Array, percentiles.dispatch(np.ndarray))
    infer = module.core.apply_infer_dtype

    # Dask tries an element-wise op on NumPy's arrays, to which complex32 is a record with no ops.
    @functools.wraps(infer)
    def infer_dtype(function: Any, operands: Any, *arguments: Any, **keywords: Any) -> Any:
        if "elemwise" in arguments:
            operands = [_stand_in(x) for x in operands]
        return infer(function, operands, *arguments, **keywords)

    module.core.apply_infer_dtype = infer_dtype


def _on_local_scheduler(module: Any) -> None:
    """Dask's callbacks would not do: of nested or concurrent computes, only one gets them."""
    execute = module.execute_task

    @functools.wraps(execute)
    def execute_and_finish(key: Any, packed: Any, dumps: Any, loads: Any, *others: Any) -> Any:
        def unpack(packed: Any) -> Any:
            task, inputs = loads(packed)
            return functools.partial(_finishing, task), inputs

        return execute(key, packed, dumps, unpack, *others)

    module.execute_task = execute_and_finish


def _on_worker(module: Any) -> None:
    """distributed has no hook that can fail a task: its plugins and `sizeof` only log errors."""
    run_task = module._run_task_simple

    @functools.wraps(run_task)
    def run_and_finish(task: Any, *arguments: Any, **keywords: Any) -> Any:
        return run_task(functools.partial(_finishing, task), *arguments, **keywords)

    module._run_task_simple = run_and_finish


def _on_shuffle(module: Any) -> None:
    """A large rechunk measures its pieces by their buffers, which an array on a device lacks."""
    mean_size = module._mean_shard_size

    @functools.wraps(mean_size)
    def mean_shard_size(shards: Any) -> Any:
        leaves = module.flatten(shards, container=(tuple, list))
        pieces = islice((x for x in leaves if not isinstance(x, int)), 10)  # as many as Dask takes
        return mean_size([_buffer_like(x) for x in pieces])

    module._mean_shard_size = mean_shard_size


def _buffer_like(x: Any) -> Any:
    return np.broadcast_to(np.uint8(0), x.nbytes) if isinstance(x, Array) else x


def _on_dask(_: Any) -> None:
    from dask.sizeof import sizeof
    from dask.tokenize import normalize_token

    sizeof.register(Array, lambda x: x.nbytes)
    normalize_token.register(Array, _token)


def register() -> None:
    when_imported("dask", _on_dask)
    when_imported("dask.array", _on_dask_array)
    when_imported("dask.local", _on_local_scheduler)
    when_imported("distributed.worker", _on_worker)
    when_imported("distributed.shuffle._core", _on_shuffle)
