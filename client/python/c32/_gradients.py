"""`grad`, `value_and_grad`, `vjp` and `stop_gradient`.

The function runs as plain Python, on variables (see `_tracking`). Its calls and the server's op
`vjp` then become one call, which no run can split, and which is remembered like any other.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

from . import _tracking
from ._apply import Known, apply
from ._array import Scalar
from ._calls import NUMBERS
from ._errors import BadType, BadValue
from ._loops import Tree
from ._node import Node
from ._operators import as_weak
from ._subgraph import Leaf, enclose
from ._types import type_of


def _is_weak(leaf: Leaf) -> bool:
    return not isinstance(leaf, Node) or leaf.type.weak


def _variable(leaf: Leaf) -> Node:
    node: Node = apply("weak" if _is_weak(leaf) else "constant", (leaf,))
    if node.type.dtype.kind not in "fc":
        raise BadType(f"a gradient is by real or complex numbers, not by {node.type.name}")
    if _is_weak(leaf):
        node.type = type_of(node.type.name, (), weak=True)
    node.symbolic = True
    return node


def _array_node(leaf: Leaf) -> Node:
    return leaf if isinstance(leaf, Node) and not leaf.type.weak else apply("array", (leaf,))


class _Evaluation:
    """One call of a function, with variables in place of the arrays in `primals`."""

    def __init__(self, f: Callable[..., Any], primals: Sequence[Any], has_aux: bool) -> None:
        self._primals = Tree(tuple(primals))
        self._variables = list(map(_variable, self._primals.leaves))
        token = _tracking.variables.set((*_tracking.variables.get(), *self._variables))
        try:
            result = f(*self._primals.of(self._variables))
        finally:
            _tracking.variables.reset(token)
        if has_aux and not (isinstance(result, tuple | list) and len(result) == 2):
            raise BadType("with has_aux, the function must return a pair: its result, and the rest")
        self.whole = Tree(result)
        self.whole.leaves = list(map(_array_node, self.whole.leaves))
        self.output = Tree(result[0]) if has_aux else self.whole
        self.output.leaves = list(map(_array_node, self.output.leaves))

    def finish(self, with_result: bool, seeds: Sequence[Leaf | None] | None) -> tuple[Any, Any]:
        """What the function returned, and the gradient by each primal if that by each of the
        output's leaves is its seed. Each is None unless it is asked for."""
        values = self.whole.leaves if with_result else []
        gradients = []
        if seeds is not None and self._variables:
            arguments = Known(self.output.leaves), Known(self._variables), Known(seeds)
            gradients = apply("vjp", arguments)
        nodes = apply("constant", (enclose(self._variables, [*values, *gradients]),))
        return (
            self.whole.of(nodes[: len(values)]) if with_result else None,
            None if seeds is None else self._primals.of(nodes[len(values) :]),
        )


def _differentiate(
    f: Callable[..., Any], argnums: int | Sequence[int], has_aux: bool, with_value: bool
) -> Callable[..., tuple[Any, Any]]:
    is_single = not isinstance(argnums, Sequence)
    numbers = list(map(operator.index, argnums if isinstance(argnums, Sequence) else [argnums]))

    def differentiated(*arguments: Any, **keywords: Any) -> tuple[Any, Any]:
        count = len(arguments)
        if not all(-count <= number < count for number in numbers):
            raise BadType(f"argnums is {argnums}, but there are {count} positional arguments")
        positions = [number % count for number in numbers]
        if len(set(positions)) < len(positions):
            raise BadValue(f"argnums has an argument twice: {argnums}")

        def partial(*variables: Any) -> Any:
            given = dict(zip(positions, variables))
            return f(*(given.get(i, x) for i, x in enumerate(arguments)), **keywords)

        evaluation = _Evaluation(partial, [arguments[i] for i in positions], has_aux)
        _require_loss(evaluation.output)
        result, gradients = evaluation.finish(with_value or has_aux, [1.0])
        return result, gradients[0] if is_single else gradients

    return differentiated


def _require_loss(output: Tree) -> None:
    loss = output.leaves[0] if output.outline is ... else None
    if not isinstance(loss, Node) or loss.type.size != 1 or loss.type.dtype.kind != "f":
        given = loss.type if isinstance(loss, Node) else type(output.outline).__name__
        raise BadType(
            f"grad needs a function that returns one real number, not {given}; "
            "for any other result, use vjp"
        )


def grad(
    f: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """The function that gives the gradient of `f` by the argument at `argnums`, or a tuple of them.

    `f` returns one real number L. By z = x + iy the gradient is dL/dx + i dL/dy, as in PyTorch, so
    `z - step * gradient` descends. An argument may nest arrays in tuples, lists and dicts. With
    `has_aux`, `f` returns `(L, aux)`, and the new function gives `(gradient, aux)`.
    """
    differentiated = _differentiate(f, argnums, has_aux, with_value=False)

    @functools.wraps(f, updated=())
    def gradient_of_f(*arguments: Any, **keywords: Any) -> Any:
        result, gradient = differentiated(*arguments, **keywords)
        return (gradient, result[1]) if has_aux else gradient

    return gradient_of_f


def value_and_grad(
    f: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., tuple[Any, Any]]:
    """As `grad`, but the new function gives a pair: what `f` returns, and the gradient."""
    return functools.wraps(f, updated=())(_differentiate(f, argnums, has_aux, with_value=True))


def vjp(f: Callable[..., Any], *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """Gives `y = f(*primals)` and a function `pull`, and with `has_aux` also its `aux`.

    If `v` is the gradient by y, `pull(v)` is a tuple of those by the primals. For a linear `f` that
    is its adjoint applied to `v`. It computes again whatever it needs of `f`, and nothing else.
    """
    evaluation = _Evaluation(f, primals, has_aux)

    def pull(v: Any) -> Any:
        given = Tree(v)
        if given.outline != evaluation.output.outline:
            raise BadType(
                f"v must be nested as y is, {evaluation.output.outline}, not "
                f"{given.outline}".replace("Ellipsis", "x")
            )
        seeds = [
            seed if isinstance(y, Node) and y.type.dtype.kind in "fc" else None
            for y, seed in zip(evaluation.output.leaves, given.leaves)
        ]
        return evaluation.finish(False, seeds)[1]

    result, _ = evaluation.finish(True, None)
    return (result[0], pull, result[1]) if has_aux else (result, pull)


def _stopped(leaf: Leaf) -> Node:
    node: Node = apply("stop_gradient", (leaf,))
    return as_weak(Scalar(node))._node if _is_weak(leaf) else node


def stop_gradient(x: Any) -> Any:
    """x, as a constant to every gradient. It may nest arrays in tuples, lists and dicts."""
    if type(x) in NUMBERS:
        return x
    tree = Tree(x)
    return tree.of(list(map(_stopped, tree.leaves)))
