"""Linear algebra, as in numpy.linalg."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from ._namespace import functions_in as _functions_in

globals().update(_functions_in("linalg"))
__all__ = [name for name in globals() if not name.startswith("_")]

if _TYPE_CHECKING:
    from typing import Any

    def __getattr__(name: str) -> Any: ...
