"""The assertions of numpy.testing, for c32's arrays."""

from typing import Any as _Any

import numpy.testing as _testing

from ._host import attribute_of as _attribute_of


def __getattr__(name: str) -> _Any:
    return _attribute_of(_testing, __name__, name)
