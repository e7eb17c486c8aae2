"""Exceptions and warnings. A mistake is both a c32.Error and what NumPy would raise for it."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Iterable
from types import FrameType

import numpy as np


class Error(Exception):
    """A call failed. `status` is the kind of failure, such as "invalid" or "not_found"."""

    def __init__(self, message: str, status: str) -> None:
        Exception.__init__(self, message, status)
        self.status = status

    def __str__(self) -> str:
        return str(self.args[0])


class Mistake(Error):
    """A wrong program, shape, dtype or argument."""

    def __init__(self, message: str, status: str = "invalid") -> None:
        super().__init__(message, status)


class BadValue(Mistake, ValueError):
    pass


class BadType(Mistake, TypeError):
    pass


class Untraceable(BadType):
    """A shape depends on the values of a traced function's arguments."""


class BadIndex(Mistake, IndexError):
    pass


class BadAxis(Mistake, np.exceptions.AxisError):
    pass


class Overflow(Mistake, OverflowError):
    pass


class BadMatrix(Mistake, np.linalg.LinAlgError):
    pass


class NoMemory(Error, MemoryError):
    def __new__(cls, *arguments: object) -> NoMemory:
        """tblib calls this when Dask unpickles an error, and MemoryError's refuses this class."""
        return Exception.__new__(cls, *arguments)


MISTAKES: dict[str, type[Error]] = {
    kind.__bases__[1].__name__: kind
    for kind in (BadValue, BadType, BadIndex, BadAxis, Overflow, BadMatrix)
}


def error_for(message: str, status: str, kind: str) -> Error:
    """`kind` is the name of NumPy's exception, for a mistake."""
    return MISTAKES.get(kind, NoMemory if status == "no_memory" else Error)(message, status)


class ServerWarning(RuntimeWarning):
    """Something that the server noticed in a run, such as an overflow in `astype`."""


def warn(texts: Iterable[str]) -> None:
    """Gives the server's warnings, at the line of the user's program."""
    for text in texts:
        frame: FrameType | None = sys._getframe()
        level = 1
        while frame and frame.f_globals.get("__package__") == "c32":
            frame, level = frame.f_back, level + 1
        warnings.warn(text, ServerWarning, stacklevel=level)
