"""NumPy's random generators, over the server's ops, with streams of c32's own.

A generator holds one of NumPy's, from which each call takes a seed for its op. A distribution that
the server lacks is drawn by that generator and uploaded.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ._array import Array, Scalar
from ._errors import BadType, BadValue
from ._host import call_on_host
from ._keywords import call_as_numpy
from ._node import tracing
from ._operators import as_weak
from ._ops import OPS


def _op_for(name: str) -> str | None:
    if f"random.{name}" in OPS:
        return f"random.{name}"
    return name if name in OPS and "random" in OPS[name].namespaces else None


def _as_double(value: Any) -> Any:
    is_real = isinstance(value, Array | np.ndarray | np.generic) and value.dtype.kind == "f"
    return value.astype(np.float64) if is_real and value.dtype != np.float64 else value


def _as_numpy_means(op: str, arguments: Sequence[Any], keywords: dict[str, Any]) -> dict[str, Any]:
    """For `normal` and `uniform`, the arguments by name. Unlike the op, NumPy never takes a lone
    argument for the size, and always draws doubles."""
    names = OPS[op].names
    named = dict(zip(names, arguments)) | keywords
    if named.get(names[0]) is not None:
        named.setdefault(names[1], 1.0)
    return {name: _as_double(x) if name in names[:2] else x for name, x in named.items()}


def _require_rising(low: Any, high: Any) -> None:
    """Only NumPy's older generator lets the range of `uniform` run downwards."""
    if tracing.get() and (isinstance(low, Array) or isinstance(high, Array)):
        return  # a prepared function cannot read their values
    if np.less(1 if high is None else high, 0 if low is None else low).any():
        raise BadValue("uniform: high must not be below low")


class Generator:
    """As `numpy.random.Generator`. Make one with `default_rng`."""

    def __init__(self, bit_generator: Any) -> None:
        self._host = np.random.Generator(bit_generator)

    def _draw(self, op: str, /, *arguments: Any, **keywords: Any) -> Any:
        position = OPS[op].position("seed") or 0
        is_numpy_call = len(arguments) <= position and not keywords.keys() & {"seed", "dtype"}
        repeats = keywords.keys() & OPS[op].names[: len(arguments)]  # which the compiler refuses
        if op in ("normal", "uniform") and is_numpy_call and not repeats:
            arguments, keywords = (), _as_numpy_means(op, arguments, keywords)
            if op == "uniform" and not isinstance(self, RandomState):
                _require_rising(keywords.get("low"), keywords.get("high"))
        out = keywords.get("out")
        if out is not None and not arguments and keywords.get("size") is None:
            keywords["size"] = out.shape
        # A prepared function draws anew at each call, which a seed in its graph would prevent.
        if keywords.get("seed") is None and len(arguments) <= position and not tracing.get():
            keywords["seed"] = int(self._host.integers(1 << 62, 1 << 63))
        size = (dict(zip(OPS[op].names, arguments)) | keywords).get("size")
        result = call_as_numpy(op, arguments, keywords)
        if not isinstance(result, Scalar):
            return result
        if size is not None:
            return Array(result._node)
        # NumPy draws one value as a Python number, which widens no array, except for these.
        if op == "random.integers" or (op == "random.choice" and np.ndim(arguments[0])):
            return result
        return as_weak(result) if tracing.get() else result.item()

    def _draw_on_host(self, method: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if tracing.get():
            raise BadType(
                f"{method.__name__} draws on the host, so a prepared function cannot call it"
            )
        return call_on_host(method, arguments, keywords, upload=True)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_"):
            raise AttributeError(name)
        if op := _op_for(name):
            return lambda *arguments, **keywords: self._draw(op, *arguments, **keywords)
        method = getattr(self._host, name)
        return lambda *arguments, **keywords: self._draw_on_host(method, *arguments, **keywords)

    @property
    def bit_generator(self) -> Any:
        return self._host.bit_generator

    def shuffle(self, x: Any, axis: int = 0) -> None:
        """Permutes an array or a list in place."""
        if isinstance(x, Array):
            x[...] = self.permutation(x, axis)
        else:
            self._host.shuffle(x, axis)

    def choice(self, a: Any, *arguments: Any, **keywords: Any) -> Any:
        """A sample of the elements of a, or of range(a)."""
        return self._rearrange("choice", a, *arguments, **keywords)

    def permutation(self, x: Any, *arguments: Any, **keywords: Any) -> Any:
        """A shuffled copy of x, or of range(x)."""
        return self._rearrange("permutation", x, *arguments, **keywords)

    def _rearrange(self, name: str, x: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if isinstance(x, Array) or np.asarray(x).dtype.kind in "biufc":
            return self._draw(f"random.{name}", x, *arguments, **keywords)
        return self._draw_on_host(getattr(self._host, name), x, *arguments, **keywords)

    def spawn(self, n_children: int) -> list[Generator]:
        """Generators with independent streams."""
        return [Generator(each) for each in self.bit_generator.spawn(n_children)]


def default_rng(seed: Any = None) -> Generator:
    """A generator. The same seed gives the same values."""
    if isinstance(seed, Generator):
        return seed
    seed = seed.tolist() if isinstance(seed, Array) else seed
    return Generator(np.random.default_rng(seed).bit_generator)


class RandomState(Generator):
    """NumPy's older generator, whose methods are also the functions of `random`."""

    def __init__(self, seed: Any = None) -> None:
        if seed is not None:
            self.seed(seed)

    @functools.cached_property
    def _host(self) -> Any:  # type: ignore[override]
        """Until it is seeded. It is made at first use, since numpy.random is slow to import."""
        return np.random.default_rng()

    def seed(self, seed: Any = None) -> None:
        """Restarts the stream."""
        self._host = default_rng(seed)._host

    def get_state(self) -> Any:
        """What `set_state` takes, to continue from here."""
        return self.bit_generator.state

    def set_state(self, state: Any) -> None:
        """Continues from where `get_state` was called."""
        self.bit_generator.state = state

    def rand(self, *shape: int) -> Any:
        """Uniform values in [0, 1)."""
        return self.random(shape or None)

    def randn(self, *shape: int) -> Any:
        """Standard normal values."""
        return self.standard_normal(shape or None)

    def randint(self, low: Any, high: Any = None, size: Any = None, dtype: Any = int) -> Any:
        """Integers in [low, high), or in [0, low)."""
        values = self.integers(low, high, size, dtype)
        return values if values.shape or dtype is not int or tracing.get() else int(values)

    def random_sample(self, size: Any = None) -> Any:
        """Uniform values in [0, 1)."""
        return self.random(size)
