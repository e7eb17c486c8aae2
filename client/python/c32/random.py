"""NumPy's place for random arrays. The server has one flat table, so every op is here."""

from ._array import function

__getattr__ = function
