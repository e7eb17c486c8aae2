"""As numpy.lib."""

from typing import Any as _Any

import numpy as _np

from .._host import attribute_of as _attribute_of
from . import stride_tricks

__all__ = ["stride_tricks"]


def __getattr__(name: str) -> _Any:
    return _attribute_of(_np.lib, __name__, name)
