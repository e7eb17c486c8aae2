"""Fourier transforms, as in numpy.fft. The module is also a backend for `scipy.fft.set_backend`."""

from typing import TYPE_CHECKING as _TYPE_CHECKING
from typing import Any as _Any

from ._namespace import functions_in as _functions_in

if _TYPE_CHECKING:
    from ._stubs.fft import *  # noqa: F403
else:
    globals().update(_functions_in("fft"))
__all__ = [name for name in globals() if not name.startswith("_")]

__ua_domain__ = "numpy.scipy.fft"


def __ua_function__(method: _Any, arguments: _Any, keywords: _Any) -> _Any:
    from ._dispatch import scipy_transform  # which is built on the whole package

    return scipy_transform(method, arguments, keywords)
