"""The Python client of c32, a GPU service for complex arrays."""

from ._connection import Connection
from ._library import Error

__all__ = ["Connection", "Error"]
