"""Filters and spectra, as in scipy.signal."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from .._namespace import functions_in as _functions_in
from . import windows as windows

if _TYPE_CHECKING:
    from .._stubs.signal import *  # noqa: F403
else:
    globals().update(_functions_in("signal"))
__all__ = [name for name in globals() if not name.startswith("_")]
