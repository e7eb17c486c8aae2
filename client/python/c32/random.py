"""NumPy's place for random arrays. The server has one flat table, so every op is here."""

from . import _array

__getattr__ = _array.function
__dir__ = _array.function_names
