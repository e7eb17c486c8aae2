"""Variables: what makes an array mutable. A variable has a node, and a write gives it another.

A view has no value of its own. It remembers the steps from its root, and takes them again once the
root has been written. `_views` makes views and writes through them.
"""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._library import core
from ._node import Node
from ._run import lock, record
from ._signature import signature_of
from ._types import Type


class Step(NamedTuple):
    """A call that makes a view from its first operand, after the steps before it."""

    before: Step | None
    signature: Any
    operands: Sequence[Node]  # the others
    scalars: Sequence[Any]


@dataclass(eq=False)
class View:
    root: Variable
    steps: Step
    node: Node | None  # None once the root has been written

    # Where its elements lie among those of `owner`: the root, or a view of it as another dtype.
    # The shadow is a NumPy array whose strides and address count elements, and which has no data.
    owner: Variable
    shadow: NDArray[Any]
    # Integer indices that are still on the server, each with the extent and stride of its axis.
    shifts: tuple[tuple[Node, int, int], ...] = ()
    part: str | None = None  # "real" or "imag"
    reinterprets: bool = False  # it is all of `owner`, as another dtype
    index: tuple[Any, ...] = ()  # (i,) if it was made as root[i]

    def read(self) -> Node:
        if (node := self.node) is not None:
            return node
        steps: list[Step] = []
        step: Step | None = self.steps
        while step:
            steps.append(step)
            step = step.before
        with lock:
            node = self.root._node
            for step in reversed(steps):
                node = record(_retyped(step, node), (node, *step.operands), step.scalars)
                node.is_view = True
            self.node = node
        return node


def _retyped(step: Step, source: Node) -> Any:
    """A write keeps the root's dtype and shape, but may change the rest of its type."""
    op, items, keywords = step.signature.form
    if items[0] is source.type:
        return step.signature
    first = next(i for i, item in enumerate(items) if isinstance(item, Type))  # 1 for einsum
    items = (*items[:first], source.type, *items[first + 1 :])
    return signature_of((op, items, keywords), step.scalars)


class Variable:
    __slots__ = (
        "__weakref__",
        "_order",
        "_read_only",
        "_shows_strides",
        "_value",
        "_view",
        "_views",
    )

    _is_scalar = False
    _value: Node | None  # None for a view
    _order: tuple[int, ...] | None  # its axes from slowest to fastest, unless that is C order
    _read_only: bool  # of a root
    _shows_strides: bool  # of a root: the program has asked for its strides, or a view's
    _view: View | None
    _views: set[weakref.ref[View]] | None  # of a root

    def __init__(self, node: Node) -> None:
        if not isinstance(node, Node):
            raise TypeError("make an array with c32.asarray, not c32.Array")
        # core/memo.c sets the same fields.
        self._value = node
        self._view = self._views = self._order = None
        self._read_only = self._shows_strides = False

    @property
    def _node(self) -> Node:
        return self._value or self._view.read()  # type: ignore[union-attr]

    @property
    def _root(self) -> Variable:
        return self._view.root if self._view else self

    def _become(self, view: View) -> None:
        root = view.root
        if root._views is None:
            root._views = set()
        # A WeakSet's callback is Python code, in which a Ctrl-C would be dropped.
        root._views.add(weakref.ref(view, root._views.discard))
        self._value, self._view = None, view

    def _replace(self, node: Node) -> None:
        """For a root. Its views let go of the old value, so that it can be updated in place."""
        self._value = node
        for reference in list(self._views or ()):
            if view := reference():
                view.node = None


core.configure(variable_class=Variable, dtype_class=np.dtype)
