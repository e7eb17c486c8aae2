"""Users' own CUDA kernels.

A kernel is registered once on each connection. A call is a graph of one `launch` op, which runs at
once instead of joining the lazy nodes.
"""

from __future__ import annotations

import ctypes
import operator
import re
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _job, _run
from ._apply import connection_among
from ._calls import NUMBERS, node_of, wrap
from ._connection import Connection, Handle, current
from ._dtypes import ArrayType
from ._errors import warn
from ._library import CArray, lib
from ._node import Node

Extents = int | Sequence[int]


def _as_text(extents: Extents) -> str:
    return str(tuple(map(operator.index, np.atleast_1d(extents))))


class Kernel:
    """A `__global__` function in CUDA C++, which the daemon compiles at its first call.

    The signature names the function, and gives each parameter's role and dtype, as in
    "scale(in complex64, out complex64, scalar float32, scalar int64)".
    """

    def __init__(self, source: str, signature: str) -> None:
        self.source, self.signature = source, signature
        self._handles: weakref.WeakKeyDictionary[Connection, Handle] = weakref.WeakKeyDictionary()

    def __reduce__(self) -> Any:
        return Kernel, (self.source, self.signature)

    def _handle_on(self, connection: Connection) -> Handle:
        if connection not in self._handles:
            registered = CArray()
            handle = Handle(connection, registered, ArrayType("", ()))
            lib.c32_kernel_register(
                connection._link, self.source, self.signature, ctypes.byref(registered)
            )
            self._handles[connection] = handle
        return self._handles[connection]

    def __call__(
        self,
        *arguments: Any,
        grid: Extents,
        block: Extents,
        shared: int = 0,
        shapes: Sequence[Extents] | None = None,
    ) -> Any:
        """Runs it on an argument for each `in` and `scalar` parameter, and waits for it.

        Returns the array of its `out` parameter, or a tuple if it has several. `shapes` has a
        shape for each, and by default all have that of the first array.
        """
        connection = connection_among(arguments) or current()
        names = [f"argument{position}" for position in range(len(arguments))]
        bindings = {name: _binding(x, connection) for name, x in zip(names, arguments)}
        bindings["kernel"] = self._handle_on(connection)

        words = ["kernel", *names, f"grid={_as_text(grid)}", f"block={_as_text(block)}"]
        words.append(f"shared={operator.index(shared)}")
        if shapes is not None:
            words.append(f"shapes=[{', '.join(map(_as_text, shapes))}]")
        count = max(len(re.findall(r"[(,]\s*out\b", self.signature)), 1)
        outputs = [f"output{position}" for position in range(count)]
        graph = _job.parse(f"{', '.join(outputs)} = launch({', '.join(words)})", outputs)

        outcome = _job.run(connection, graph, bindings)
        warn(outcome.warnings)
        arrays = wrap(tuple(map(Node.of_handle, outcome.outputs.values())))
        return arrays if count > 1 else arrays[0]


def _binding(argument: Any, connection: Connection) -> _job.Binding:
    if isinstance(argument, np.generic):
        argument = argument.item()
    if type(argument) in NUMBERS:
        number: _job.Scalar = argument
        return number
    node = node_of(argument)
    _run.store([node])
    return _run.binding_of(node, connection)
