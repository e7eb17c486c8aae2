"""Runs a function once another package's module has been imported, without importing it."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

Hook = Callable[[Any], None]

_hooks: dict[str, Hook] = {}


def _call(hook: Hook, module: ModuleType) -> None:
    """A version that the hook does not know must still be importable."""
    try:
        hook(module)
    except (ImportError, AttributeError) as error:
        message = f"c32 does not support this version of {module.__name__}: {error}"
        warnings.warn(message, stacklevel=2)


class _Loader:
    """Stands in for a module's loader until the module runs."""

    def __init__(self, spec: ModuleSpec) -> None:
        self._spec, self._loader = spec, spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__dict__.get("_loader"), name)

    def exec_module(self, module: ModuleType) -> None:
        assert self._loader
        self._spec.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        _call(_hooks[self._spec.name], module)


class _Finder:
    """Finds nothing itself, and leaves every module that has no hook alone."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in _hooks:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                spec.loader = spec.loader and _Loader(spec)  # type: ignore[assignment]
                return spec
        return None


_finder = _Finder()


def when_imported(name: str, hook: Hook) -> None:
    """Calls the hook with the module: now if that has been imported, and otherwise when it is."""
    if sys.modules.get(name):
        __import__(name)  # waits for a thread that is in the middle of it
        _call(hook, sys.modules[name])
        return
    _hooks[name] = hook
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)
