"""What a Python function captures, so that a prepared one can tell when that has changed.

The search starts from the function's closure, its defaults and the globals that it names. It goes
on through containers, the user's other functions, and those attributes of objects and modules that
the code names. Installed libraries are taken not to change.
"""

from __future__ import annotations

import contextlib
import dis
import functools
import sys
import sysconfig
from collections import deque
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from . import _dlpack
from ._variable import Variable

LIBRARIES = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})
PLAIN = (bool, int, float, complex, str, bytes, type(None), np.generic)
MISSING = object()
FIXED = (*PLAIN, tuple, FunctionType)  # these change only through links

Link = tuple[Callable[[Any, str, Any], Any], Any, str, Any]
"""How to read a reference, from what, by which name, and the object that it referred to."""


def _contents(cell: Any, _: str, default: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # it has not been assigned yet
        return default


def _keyword_count(partial: Any, _: str, default: Any) -> int:
    return len(partial.keywords)


@functools.lru_cache(maxsize=1024)
def _names_in(code: CodeType) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The globals that the code reads, and the names that it may use as attributes."""
    reads = [each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL"]
    names = [*code.co_names, *(each for each in code.co_consts if isinstance(each, str))]
    for nested in code.co_consts:
        if isinstance(nested, CodeType):
            reads += _names_in(nested)[0]
            names += _names_in(nested)[1]
    return tuple(dict.fromkeys(reads)), tuple(dict.fromkeys(names))


@functools.lru_cache(maxsize=1024)
def _is_library(module: str, home: str) -> bool:
    """`home` is the package of the prepared function, which may itself be installed."""
    package = module.partition(".")[0]
    if package in (home, "__main__") or module not in sys.modules:
        return package == "c32"
    path = getattr(sys.modules[module], "__file__", None)
    return package == "c32" or path is None or path.startswith(LIBRARIES)


class Search:
    """Lists all that can be reached from a function, in an order that is the same each time."""

    def __init__(self, function: Any) -> None:
        self.found: list[Any] = []
        self._home = str(getattr(function, "__module__", "")).partition(".")[0]
        self._seen: set[int] = set()
        self.links: list[Link] | None = []  # None if it has met anything else that can change
        self._queue = deque([function])
        self._names = ["__call__", "__getitem__", "__wrapped__"]
        self._objects: list[list[Any]] = []  # each, and how many of the names were tried on it
        while self._queue:
            while self._queue:
                self._visit(self._queue.popleft())
            for entry in self._objects:
                self._queue.extend(self._attributes(entry[0], self._names[entry[1] :]))
                entry[1] = len(self._names)

    def _visit(self, value: Any) -> None:
        self.found.append(value)
        if isinstance(value, Variable):
            self._link(getattr, value, "_node")
        elif type(value) is functools.partial and not value.keywords:
            self._link(_keyword_count, value, "")
            self._queue.extend([value.func, value.args])
            return
        elif not (isinstance(value, FIXED) or value is MISSING or self._is_library_module(value)):
            self.links = None
        if isinstance(value, (*PLAIN, Variable, np.ndarray)) or id(value) in self._seen:
            return
        self._seen.add(id(value))
        if isinstance(value, dict):
            self._queue.extend([*value, *value.values()])
        elif isinstance(value, list | tuple | set | frozenset | deque):
            self._queue.extend(value)
        elif isinstance(value, MethodType):
            self._queue.extend([value.__func__, value.__self__])
        elif isinstance(value, functools.partial):
            self._queue.extend([value.func, value.args, value.keywords])
        elif isinstance(value, FunctionType):
            self._visit_function(value)
        elif isinstance(value, property | staticmethod | classmethod):
            self._queue.append(value.fget if isinstance(value, property) else value.__func__)
        elif not self._is_library_module(value):
            self._objects.append([value, 0])

    def _is_library_module(self, value: Any) -> bool:
        return isinstance(value, ModuleType) and _is_library(value.__name__, self._home)

    def _link(self, get: Callable[[Any, str, Any], Any], holder: Any, name: str) -> Any:
        value = get(holder, name, MISSING)
        if self.links is not None:
            self.links.append((get, holder, name, value))
        return value

    def _visit_function(self, function: FunctionType) -> None:
        if _is_library(str(function.__globals__.get("__name__")), self._home):
            self._queue.append(self._link(getattr, function, "__wrapped__"))
            return
        reads, names = _names_in(self._link(getattr, function, "__code__"))
        self._names += [name for name in names if name not in self._names]
        self._queue.extend(self._link(dict.get, function.__globals__, name) for name in reads)
        for name in "__defaults__", "__kwdefaults__":
            self._queue.append(self._link(getattr, function, name))
        for cell in function.__closure__ or ():
            self._queue.append(self._link(_contents, cell, ""))

    def _attributes(self, value: Any, names: list[str]) -> Iterator[Any]:
        """Reads them without running any code of the object's."""
        classes = value.__mro__ if isinstance(value, type) else type(value).__mro__
        scopes = [getattr(value, "__dict__", {})]
        scopes += [vars(each) for each in classes if not _is_library(each.__module__, self._home)]
        for scope in scopes:
            for name in names:
                if (found := scope.get(name, MISSING)) is MISSING:
                    continue
                is_slot = type(found).__name__ == "member_descriptor"
                yield getattr(value, name, MISSING) if is_slot else found


def _state(value: Any) -> Any:
    """Equal states stand for equal values. What a container holds has states of its own."""
    if isinstance(value, Variable):
        return value._node
    if hasattr(type(value), "__dlpack__") and not isinstance(value, np.ndarray):
        with contextlib.suppress(Exception):  # then the function cannot use it either
            value = _dlpack.view(value)
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, PLAIN):
        return type(value), repr(value) if isinstance(value, float | complex) else value
    if isinstance(value, dict | list | tuple | set | frozenset | deque):
        return type(value), len(value)
    return MethodType if isinstance(value, MethodType) else id(value)


class Captures:
    """The state of all that a function captures, at one moment."""

    def __init__(self, function: Any) -> None:
        search = Search(function)
        self._found, self._links = search.found, search.links  # holding them keeps their ids unique
        self._states = [_state(value) for value in self._found]

    def is_surely_current(self) -> bool:
        """A quick test, for a function that reaches no container or object that can change."""
        return self._links is not None and all(
            get(holder, name, MISSING) is value for get, holder, name, value in self._links
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Captures) and self._states == other._states

    def arrays(self) -> list[Any]:
        return [value for value in self._found if isinstance(value, Variable | np.ndarray)]

    def changed_host_array(self) -> bool:
        """Whether one of the NumPy arrays has been written since."""
        pairs = zip(self._found, self._states)
        return any(isinstance(x, np.ndarray) and _state(x) != state for x, state in pairs)
