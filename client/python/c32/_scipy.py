"""The two cases in which an array has to know that SciPy is the caller. No protocol tells it that,
so these look at the caller's frame."""

from __future__ import annotations

import importlib
from types import FrameType, ModuleType

from ._errors import BadType
from ._library import core

# The parameters to which scipy.ndimage writes. SciPy's other modules check that theirs are NumPy's.
WRITTEN = ("output", "distances", "indices")


def _module_of(caller: FrameType | None) -> str:
    return str(caller.f_globals.get("__name__")) if caller else ""


def refuse_as_output(array: object, caller: FrameType | None) -> None:
    """Raises if SciPy was given the array to write to, which it would leave alone. Some functions
    fetch a copy and write to that. Others ask `isinstance`, and ignore any array but NumPy's."""
    while caller and (module := _module_of(caller)).startswith("scipy."):
        for name in WRITTEN if module.startswith("scipy.ndimage.") else ():
            if caller.f_locals.get(name) is array:
                raise BadType(
                    f"SciPy cannot write to a c32 array: leave out {name}= and assign the result, "
                    "or pass a NumPy array"
                )
        caller = caller.f_back


core.configure(on_ndimage=refuse_as_output)


def namespace_for(caller: FrameType | None) -> ModuleType | None:
    """SciPy refuses to mix NumPy's arrays with another library's, and with those refuses options
    such as workers=. So it gets its own wrapper of NumPy, and fetches, as it does by default."""
    package, found, _ = _module_of(caller).partition(".array_api_compat.")
    if found and package.startswith("scipy."):
        return importlib.import_module(f"{package}.array_api_compat.numpy")
    return None
