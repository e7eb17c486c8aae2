"""c32's functions inside PyTorch's autograd. Importing this module needs PyTorch.

Tensors on a GPU of a local daemon go through shared device memory, and others through the host.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

try:
    import torch
except ImportError as error:
    raise ImportError("c32.torch needs PyTorch: pip install 'c32[torch]'") from error

from ._array import Array
from ._calls import wrap
from ._connection import current, using
from ._creation import asarray, compute
from ._gradients import vjp
from ._host import map_leaves
from ._loops import Tree

__all__ = ["function"]

Flat = Callable[..., Sequence[Array]]
"""A function of arrays that gives a list of them."""


def _array(tensor: Any) -> Array:
    return asarray(tensor.detach().resolve_conj().resolve_neg())


def _tensors(arrays: Sequence[Array], device: Any) -> tuple[Any, ...]:
    if len(arrays) > 1:
        compute(*arrays)  # in one run
    return tuple(torch.from_dlpack(_Export(x, device.type == "cuda")).to(device) for x in arrays)


class _Export:
    """An array as a DLPack producer, which is on the host unless its GPU's memory is wanted."""

    def __init__(self, array: Array, on_gpu: bool) -> None:
        self._array = array
        self._device = array.__dlpack_device__() if on_gpu else (1, 0)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._device

    def __dlpack__(self, **options: Any) -> Any:
        return self._array.__dlpack__(**options | {"dl_device": self._device})


def _is_floating(tensor: Any) -> bool:
    return bool(tensor.is_floating_point() or tensor.is_complex())


def _pull_back(f: Flat, arrays: Sequence[Array], wanted: Sequence[bool]) -> tuple[Any, ...]:
    """As `vjp`, by the wanted arguments alone."""

    def partial(*variables: Array) -> list[Array]:
        given = iter(variables)
        return list(f(*(next(given) if w else x for x, w in zip(arrays, wanted))))

    return vjp(partial, *(x for x, w in zip(arrays, wanted) if w))


class _Call(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, f: Flat, *tensors: Any) -> tuple[Any, ...]:
        context.f, context.wanted = f, context.needs_input_grad[1:]
        context.connection, context.device = current(), tensors[0].device
        # `pull` holds the arguments' values. On a saved tensor, it goes when autograd frees those.
        keeper: Any = torch.empty(0)
        results, keeper.pull = _pull_back(f, list(map(_array, tensors)), context.wanted)
        context.save_for_backward(keeper, *tensors)
        outputs = _tensors(results, context.device)
        context.mark_non_differentiable(*(y for y in outputs if not _is_floating(y)))
        return outputs

    @staticmethod
    def backward(context: Any, *seeds: Any) -> tuple[Any, ...]:
        f, wanted = context.f, context.wanted

        def pulled(*arrays: Array) -> Any:
            return _pull_back(f, arrays[: len(wanted)], wanted)[1](list(arrays[len(wanted) :]))

        keeper, *tensors = context.saved_tensors  # which raises if one has been changed
        with using(context.connection):  # autograd has threads of its own
            if torch.is_grad_enabled() or not hasattr(keeper, "pull"):
                gradients = iter(_Call.apply(pulled, *tensors, *seeds))
            else:
                gradients = iter(_tensors(keeper.pull(list(map(_array, seeds))), context.device))
        return None, *(next(gradients).to(x.device) if w else None for x, w in zip(tensors, wanted))


def function(f: Callable[..., Any]) -> Callable[..., Any]:
    """Makes a function of c32's arrays into one of PyTorch's tensors, which autograd can
    differentiate, to any order.

    Each tensor among the arguments reaches `f` as an array, and any other argument as it is. `f`
    returns arrays, maybe nested in tuples, lists and dicts. They become tensors on the device of
    the first tensor. The backward pass is one fused graph, which computes again what it needs.
    """

    @functools.wraps(f, updated=())
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        tensors: list[Any] = []
        map_leaves(lambda x: tensors.append(x) if torch.is_tensor(x) else x, [arguments, keywords])
        if not tensors:
            raise TypeError("a function from c32.torch.function needs a tensor among its arguments")
        returned = Tree(None)

        def flat(*arrays: Array) -> list[Array]:
            nonlocal returned
            given = iter(arrays)
            positional, named = map_leaves(
                lambda x: next(given) if torch.is_tensor(x) else x, [arguments, keywords]
            )
            returned = Tree(f(*positional, **named))
            return list(map(wrap, returned.leaves))

        outputs = _Call.apply(flat, *tensors)
        return returned.of(outputs)

    return wrapper
