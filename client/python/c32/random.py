"""Random values, as in numpy.random. The distributions are NumPy's, and the streams are c32's."""

import functools as _functools
from typing import TYPE_CHECKING as _TYPE_CHECKING
from typing import Any as _Any

import numpy as _np

from ._generator import Generator, RandomState, default_rng
from ._namespace import functions_in as _functions_in

_state = RandomState()

seed, get_state, set_state = _state.seed, _state.get_state, _state.set_state
rand, randn, randint, shuffle = _state.rand, _state.randn, _state.randint, _state.shuffle
random_sample = ranf = sample = _state.random_sample

if _TYPE_CHECKING:
    from ._stubs.random import *  # noqa: F403
else:
    for _name, _op in _functions_in("random").items():
        globals()[_name] = _functools.wraps(_op)(_functools.partial(getattr(_state, _name)))

__all__ = ["Generator", "RandomState", "default_rng"]
__all__ += [name for name in globals() if not name.startswith("_") and name not in __all__]


def __getattr__(name: str) -> _Any:
    """NumPy's other distributions, which are drawn on the host, and its bit generators."""
    value = None if name.startswith("_") else getattr(_np.random, name, None)
    if isinstance(value, type):
        return value
    if value is None or not hasattr(_np.random.Generator, name):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(_state, name)
