"""`scan` and `while_loop`, with JAX's arguments.

What they carry, read and give are *trees*: arrays and numbers, nested in tuples, lists and dicts,
with None for nothing. The server gets the *leaves* of each as one list.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from . import _views
from ._apply import Closure, Known, apply, connection_among
from ._calls import NUMBERS, node_of, wrap
from ._connection import Connection, current
from ._errors import BadType, BadValue
from ._node import Node, Parameter
from ._subgraph import Leaf, trace
from ._types import WEAK_DTYPES, Type, type_of

MOST_RETYPINGS = 8  # how often a step is traced again, because its carry's types have changed


# ---- Trees ----


def _outline(tree: Any, leaves: list[Leaf]) -> Any:
    """The tree with ... for each leaf, which is appended to the list. Dicts go by sorted keys."""
    if isinstance(tree, dict):
        return {key: _outline(tree[key], leaves) for key in sorted(tree)}
    if isinstance(tree, tuple | list):
        return _like(tree, [_outline(item, leaves) for item in tree])
    if tree is None:
        return None
    leaves.append(tree if type(tree) in NUMBERS else node_of(tree))
    return ...


def _like(sequence: Any, items: list[Any]) -> Any:
    return sequence._make(items) if hasattr(sequence, "_make") else type(sequence)(items)


def _fill(outline: Any, leaves: Iterator[Node]) -> Any:
    if isinstance(outline, dict):
        return {key: _fill(item, leaves) for key, item in outline.items()}
    if isinstance(outline, tuple | list):
        return _like(outline, [_fill(item, leaves) for item in outline])
    return None if outline is None else wrap(next(leaves))


class Tree:
    def __init__(self, tree: Any) -> None:
        self.leaves: list[Leaf] = []
        self.outline = _outline(tree, self.leaves)

    def of(self, nodes: Sequence[Node]) -> Any:
        """The same tree, with arrays of these values as its leaves."""
        return _fill(self.outline, iter(nodes))


# ---- Carries ----


def _type_of(leaf: Leaf) -> Type:
    return leaf.type if isinstance(leaf, Node) else type_of(WEAK_DTYPES[type(leaf)], (), weak=True)


def _parameters(connection: Connection, name: str, types: Sequence[Type]) -> list[Parameter]:
    parameters = [Parameter(name, kind) for kind in types]
    for parameter in parameters:
        parameter.connection = connection
    return parameters


def _retyped(first: Leaf, following: Leaf) -> Leaf:
    """A Python number takes the dtype that a step gives it, and a single number the shape. Any
    other change is for the compiler to refuse."""
    before, after = _type_of(first), _type_of(following)
    if before.weak and not after.weak:
        name = apply("add", (first, following)).type.name
        first = _views.cast(first if isinstance(first, Node) else node_of(first), name)
    elif before.weak and not isinstance(first, Node):
        kinds = list(WEAK_DTYPES.values())
        kind = list(WEAK_DTYPES)[max(kinds.index(before.name), kinds.index(after.name))]
        return first if kind is type(first) else kind(first)
    if after.shape and not before.shape:
        first = apply("broadcast_to", (first, after.shape))
    return first


def _next_carry(carry: Any, init: Tree) -> list[Leaf]:
    following = Tree(carry)
    if following.outline != init.outline:
        raise BadType(
            f"a step must give a carry that is nested as the first one is, {init.outline}, "
            f"not {following.outline}".replace("Ellipsis", "x")
        )
    return following.leaves


def _settle(init: Tree, trace_step: Callable[[], tuple[Closure, list[Leaf]]]) -> Closure:
    """Traces a step until it keeps the types of the carry, and changes `init` to have those."""
    for _ in range(MOST_RETYPINGS):
        step, following = trace_step()
        retyped = list(map(_retyped, init.leaves, following))
        if all(map(operator.is_, retyped, init.leaves)):
            return step
        init.leaves = retyped
    raise BadType("the carry's dtypes keep changing: give it those of a step from the start")


# ---- The loops ----


def scan(
    f: Callable[[Any, Any], tuple[Any, Any]],
    init: Any,
    xs: Any = None,
    length: int | None = None,
    reverse: bool = False,
    unroll: int | bool = 1,
) -> tuple[Any, Any]:
    """Runs `carry, y = f(carry, x)` on the server for each row x of `xs`, from `carry = init`.
    Gives the last carry and the stacked ys, as `jax.lax.scan` does. `unroll` changes nothing.

    `f` is traced, so it cannot read its arguments' values: write `where` in place of `if`.
    """
    first, rows = Tree(init), Tree(xs)
    connection = connection_among([*first.leaves, *rows.leaves]) or current()
    whole = list(map(_type_of, rows.leaves))
    if not all(kind.shape for kind in whole):
        raise BadValue("scan: xs must be arrays with an axis to scan along, not single numbers")
    ys = Tree(None)

    def trace_step() -> tuple[Closure, list[Leaf]]:
        carry = _parameters(connection, "carry", list(map(_type_of, first.leaves)))
        x = _parameters(connection, "x", [kind.with_shape(kind.shape[1:]) for kind in whole])

        def run() -> list[list[Leaf]]:
            nonlocal ys
            pair = f(first.of(carry), rows.of(x))
            if not isinstance(pair, tuple | list) or len(pair) != 2:
                raise BadType("scan: f must return a pair: the next carry, and y or None")
            ys = Tree(pair[1])
            return [_next_carry(pair[0], first), ys.leaves]

        step, (following, _) = trace(connection, f, [carry, x], run)
        return step, following

    step = _settle(first, trace_step)
    count = None if length is None else operator.index(length)
    last, stacked = apply(
        "scan", (step, Known(first.leaves), Known(rows.leaves), count, bool(reverse))
    )
    return first.of(last), ys.of(stacked)


def while_loop(
    cond_fun: Callable[[Any], Any], body_fun: Callable[[Any], Any], init_val: Any
) -> Any:
    """Runs `val = body_fun(val)` on the server as long as `cond_fun(val)`, from `val = init_val`.
    Gives the last val, as `jax.lax.while_loop` does.

    Both functions are traced, so they cannot read their argument's values.
    """
    first = Tree(init_val)
    connection = connection_among(first.leaves) or current()

    def traced(function: Callable[[Any], Any], read: Callable[[Any], Any]) -> tuple[Closure, Any]:
        val = _parameters(connection, "val", list(map(_type_of, first.leaves)))
        return trace(connection, function, [val], lambda: read(function(first.of(val))))

    def read_condition(result: Any) -> Leaf:
        condition = Tree(result)
        if condition.outline is not ...:
            raise BadType(f"while_loop: cond_fun must return one bool, not {type(result).__name__}")
        return condition.leaves[0]

    body = _settle(first, lambda: traced(body_fun, lambda val: _next_carry(val, first)))
    condition, _ = traced(cond_fun, read_condition)
    return first.of(apply("while_loop", (condition, body, Known(first.leaves))))
