"""Image filters and interpolation, as in scipy.ndimage."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from ._namespace import functions_in as _functions_in

if _TYPE_CHECKING:
    from ._stubs.ndimage import *  # noqa: F403
else:
    globals().update(_functions_in("ndimage"))
__all__ = [name for name in globals() if not name.startswith("_")]
