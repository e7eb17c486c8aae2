"""The op table, which libc32 shares with the server."""

from __future__ import annotations

import ast
import functools
import inspect
from dataclasses import dataclass

import numpy as np

from ._library import ask, lib

# Some of the groups.
CREATION, LOOPS = "Making arrays", "Loops"
EXTRAS = {"out": None, "where": True, "dtype": None, "device": None, "copy": None}  # with defaults


@dataclass(frozen=True)
class Op:
    name: str
    parameters: str  # as in Python: "x, n=None, axis=-1"
    summary: str
    group: str
    namespaces: tuple[str, ...]

    @functools.cached_property
    def _declared(self) -> list[str]:
        return self.parameters.split(", ") if self.parameters else []

    @functools.cached_property
    def names(self) -> list[str]:
        return [text.lstrip("*").partition("=")[0] for text in self._declared]

    @functools.cached_property
    def _starred(self) -> int | None:
        return next((i for i, text in enumerate(self._declared) if text.startswith("*")), None)

    def position(self, name: str) -> int | None:
        """Of a parameter, if it can be given by position."""
        return self._positions.get(name)

    @functools.cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names[: self._starred])}

    def name_at(self, position: int) -> str:
        """The parameter that takes this positional argument."""
        return self.names[position if self._starred is None else min(position, self._starred)]

    @functools.cached_property
    def is_random(self) -> bool:
        return "seed=None" in self._declared

    @property
    def extra_keywords(self) -> list[str]:
        """Those that the package adds: see `_keywords`."""
        names = ["out", "where", "dtype"] if self.name in UFUNCS else []
        names += ["out"] if self.group == "Reductions" else []
        names += ["device"] if self.group == CREATION or self.name.endswith("fftfreq") else []
        names += ["copy"] if self.name in ("reshape", "nan_to_num") else []
        return [name for name in names if name not in self.names]

    def signature(self) -> inspect.Signature:
        parameters = []
        for position, text in enumerate(self._declared):
            kind: inspect._ParameterKind = inspect.Parameter.POSITIONAL_OR_KEYWORD
            if self._starred is not None and position >= self._starred:
                starred = position == self._starred
                kind = inspect.Parameter.VAR_POSITIONAL if starred else kind.KEYWORD_ONLY
            parameters.append(_parameter(text, kind))
        for name in self.extra_keywords:
            parameters.append(_parameter(f"{name}={EXTRAS[name]}", inspect.Parameter.KEYWORD_ONLY))
        # The table allows a required parameter after one with a default.
        return inspect.Signature(parameters, __validate_parameters__=False)


@functools.cache
def _parameter(text: str, kind: inspect._ParameterKind) -> inspect.Parameter:
    """From its declaration, such as "axis=-1". Many ops share one."""
    name, _, default = text.lstrip("*").partition("=")
    if not default:
        return inspect.Parameter(name, kind)
    value = float(default) if default.lstrip("-") == "inf" else ast.literal_eval(default)
    return inspect.Parameter(name, kind, default=value)


def _read_table() -> dict[str, Op]:
    table = {}
    for row in ask(lib.c32_ops):
        namespaces = tuple(row["namespaces"])
        op = Op(row["name"], row["parameters"], row["summary"], row["group"], namespaces)
        table.update(dict.fromkeys([op.name, *row["aliases"]], op))
    return table


OPS = _read_table()
"""By name and by alias."""

UFUNCS: dict[str, np.ufunc] = {
    name: ufunc for name in OPS if isinstance(ufunc := vars(np).get(name), np.ufunc)
}
"""NumPy's ufunc, for each op that is one."""
