"""The server's named arrays, which outlive connections and which every client sees."""

from __future__ import annotations

import contextlib
import ctypes
from collections.abc import Iterator, MutableMapping
from typing import Any

from ._array import Array
from ._connection import Handle, Link, current
from ._creation import asarray
from ._errors import Error
from ._library import lib
from ._node import Node, same_connection


def _link() -> Link:
    connection = current()
    if connection._private:
        raise Error("names need a daemon that stays: start c32d, or set C32_SERVER", "unavailable")
    return connection._link


@contextlib.contextmanager
def _existing(name: str) -> Iterator[Link]:
    try:
        yield _link()
    except Error as error:
        if error.status == "not_found":
            raise KeyError(name) from error
        raise


@contextlib.contextmanager
def _listing() -> Iterator[ctypes.c_void_p]:
    arrays = ctypes.c_void_p()
    try:
        lib.c32_server_names(_link(), ctypes.byref(arrays))
        yield arrays
    finally:
        lib.c32_info_free(arrays)


class Names(MutableMapping[str, Array]):
    """A dict of the named arrays on the default connection's server."""

    def __getitem__(self, name: str) -> Array:
        with _existing(name):
            return Array(Node.of_handle(Handle.open(current(), name)))

    def __setitem__(self, name: str, value: Any) -> None:
        link, handle = _link(), asarray(value)._handle()
        same_connection(current(), handle.connection)
        lib.c32_name_bind(link, name, handle.array)

    def __delitem__(self, name: str) -> None:
        with _existing(name) as link:
            lib.c32_name_remove(link, name)

    def __iter__(self) -> Iterator[str]:
        with _listing() as arrays:
            items = (lib.c32_info_at(arrays, i) for i in range(lib.c32_info_count(arrays)))
            return iter([lib.c32_info_text(lib.c32_info_get(item, b"name")) for item in items])

    def __len__(self) -> int:
        with _listing() as arrays:
            return int(lib.c32_info_count(arrays))

    def __contains__(self, name: object) -> bool:
        link, exists = _link(), ctypes.c_bool()
        if isinstance(name, str) and name.isascii() and name.isprintable() and len(name) < 1024:
            lib.c32_name_exists(link, name, ctypes.byref(exists))
        return exists.value

    def clear(self) -> None:
        for name in self:
            with contextlib.suppress(KeyError):  # another client has removed it
                del self[name]

    def save(self, name: str, /) -> None:
        """Returns once the array is durable in the server's data directory."""
        with _existing(name) as link:
            lib.c32_name_save(link, name)


names = Names()
