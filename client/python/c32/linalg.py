"""Linear algebra, as in numpy.linalg."""

from typing import TYPE_CHECKING as _TYPE_CHECKING
from typing import Any as _Any

import numpy as _np

from ._host import attribute_of as _attribute_of
from ._namespace import functions_in as _functions_in

if _TYPE_CHECKING:
    from ._stubs.linalg import *  # noqa: F403
else:
    globals().update(_functions_in("linalg"))
__all__ = [name for name in globals() if not name.startswith("_")]


def __getattr__(name: str) -> _Any:
    return _attribute_of(_np.linalg, __name__, name)
