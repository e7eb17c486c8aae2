"""How a program and its inputs are declared."""

import functools
import importlib
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

PERIOD = 1_000_003  # of the random values in an input
PROGRAMS = {}


class Many(int):
    """An extent that --shrink divides."""


class Input(NamedTuple):
    kind: str  # "complex": normal; "real": uniform in (0, 1]; "index": uniform below `bound`
    shape: tuple
    bound: int = 0

    def shrunk(self, factor):
        shape = (max(n // factor, min(n, 4)) if isinstance(n, Many) else n for n in self.shape)
        return self._replace(shape=tuple(map(int, shape)))

    def period(self, dtype, seed):
        """The values that fill it, over and over. They are the same in every complex dtype."""
        values = _random(self.kind, self.bound, seed)[: math.prod(self.shape)]
        if dtype == "complex128" and self.kind != "index":
            return values.astype(np.promote_types(values.dtype, np.float64))
        return values


@functools.cache
def _random(kind, bound, seed):
    rng = np.random.default_rng(seed)
    if kind == "index":
        return rng.integers(0, bound, PERIOD)
    if kind == "real":
        return 1 - rng.random(PERIOD, np.float32)
    parts = rng.standard_normal(2 * PERIOD, np.float32).astype(np.float16)
    return parts.astype(np.float32).view(np.complex64)


def complex_(*shape):
    return Input("complex", shape)


def real(*shape):
    return Input("real", shape)


def index(*shape, below):
    return Input("index", shape, below)


def scipy_like(xp, name):
    """The library's counterpart of a module such as scipy.signal."""
    package = {"numpy": "scipy", "cupy": "cupyx.scipy", "jax.numpy": "jax.scipy", "c32": "c32"}
    return importlib.import_module(f"{package[xp.__name__]}.{name}")


class Program(NamedTuple):
    function: Callable  # of a module like NumPy, and then of the inputs
    inputs: dict


def program(**inputs):
    def register(function):
        assert function.__name__ not in PROGRAMS
        PROGRAMS[function.__name__] = Program(function, inputs)
        return function

    return register
