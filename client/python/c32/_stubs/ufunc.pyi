"""The type of a function that is a ufunc in NumPy. The other stubs here are generated."""

from collections.abc import Callable
from typing import Any, Generic, ParamSpec, TypeVar

from .._array import Array

_P = ParamSpec("_P")
_R = TypeVar("_R")

class ufunc(Generic[_P, _R]):
    nin: int
    nout: int
    identity: Any
    reduce: Callable[..., Array]
    accumulate: Callable[..., Array]
    reduceat: Callable[..., Array]
    outer: Callable[..., Array]
    at: Callable[..., None]

    def __init__(self, function: Callable[_P, _R]) -> None: ...
    def __call__(self, *arguments: _P.args, **keywords: _P.kwargs) -> _R: ...
