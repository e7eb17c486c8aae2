"""A connection, what it holds on the server, and which connection is used when none is named."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import math
import os
import threading
import weakref
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._dtypes import ArrayType, dtype_name, dtype_object
from ._errors import Error
from ._library import CArray, CType, ask, core, interrupt, lib, signals
from ._queue import Queue

PathLike = str | os.PathLike[str]

# From this size, a copy into shared memory is cheaper than the socket.
LARGE_BYTES = 1 << 20
STAGE_BYTES = 32 << 20


class Link(core.Resource):
    """A c32_conn. Calls and shared arrays hold it, so that closing never frees it under them."""

    def __init__(self) -> None:
        super().__init__("conn")
        self.pointer = lib.c32_conn_new() or 0
        self._shared: set[weakref.ref[SharedMemory]] = set()

    def shared_bytes(self, size: int) -> NDArray[np.uint8]:
        memory = SharedMemory(self, size)
        self._shared.add(weakref.ref(memory, self._shared.discard))
        return np.asarray(memory)

    def is_shared(self, data: NDArray[Any]) -> bool:
        address, regions = data.ctypes.data, list(self._shared)  # other threads may change it
        return any((x := region()) and 0 <= address - x.pointer < x.size for region in regions)


class SharedMemory(core.Resource):
    """Host memory that the daemon maps too. NumPy sees it as bytes."""

    def __init__(self, link: Link, size: int) -> None:
        super().__init__("shared", link)
        lib.c32_shared_alloc(link, max(size, 1), self.slot)
        self.size = size
        self.__array_interface__ = {
            "version": 3,
            "data": (self.pointer, False),
            "shape": (size,),
            "typestr": "|u1",
        }


def _setting(given: Any, variable: str, parse: Callable[[str], Any] = str) -> Any:
    text = os.environ.get(variable)
    return parse(text) if given is None and text else given


def _end(held: dict[str, Any], queue: Queue, process: int) -> None:
    try:
        if os.getpid() == process:
            queue.wait(of_every_thread=True)
    finally:
        queue.runs.clear()
        held.clear()


class Connection:
    """A lease on one daemon. Any number of threads may use it.

    `device` pins arrays and jobs, `timeout` is in seconds, and the three files are PEM, for
    tls+tcp:// URLs. With no `url`, c32ctl's variables give it and the other defaults: $C32_SERVER,
    $C32_TOKEN_FILE and so on. If no server is named and nothing listens on the default socket, a
    private c32d is started, which ends with the connection.
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        token: str | None = None,
        device: str | None = None,
        timeout: float | None = None,
        ca_file: PathLike | None = None,
        cert_file: PathLike | None = None,
        key_file: PathLike | None = None,
    ) -> None:
        link = Link()
        if not url:
            url = _setting(None, "C32_SERVER")
            if token is None and (token_file := _setting(None, "C32_TOKEN_FILE")):
                lib.c32_conn_set_token_file(link, token_file)
            device = _setting(device, "C32_DEVICE")
            timeout = _setting(timeout, "C32_TIMEOUT", float)
            ca_file = _setting(ca_file, "C32_TLS_CA")
            cert_file = _setting(cert_file, "C32_TLS_CERT")
            key_file = _setting(key_file, "C32_TLS_KEY")
        lib.c32_conn_set_interrupt(link, interrupt, signals)
        lib.c32_conn_set_device(link, device)
        if timeout is not None:
            if not timeout > 0:
                raise ValueError(f"timeout must be a positive number of seconds, not {timeout}")
            lib.c32_conn_set_timeout(link, math.ceil(min(timeout * 1000, 2**31 - 1)))
        if token is not None:
            lib.c32_conn_set_token(link, token)
        if url and (ca_file or cert_file or key_file):
            lib.c32_conn_set_tls(link, ca_file, cert_file, key_file)
        self._private = False
        try:
            lib.c32_connect(link, url)
        except Error as error:
            if url or error.status != "unavailable":
                raise
            lib.c32_connect_private(link, None)
            self._private = True
        # The link and the stage, apart from self so that handles can see that it has been closed.
        self._held: dict[str, Any] = {"link": link, "address": link.pointer}
        self._stage_lock, self._process = threading.Lock(), os.getpid()
        self._graphs: dict[Any, Any] = {}  # prepared, by their structure
        self._sharing: dict[int, bool] = {}  # by CUDA ordinal
        self._recipes: dict[bytes, Any] = {}  # by the key of their survey
        self._queue = Queue(timeout)
        # This also runs at exit, so that no error of a queued run goes unseen.
        self._release = weakref.finalize(self, _end, self._held, self._queue, self._process)

    def close(self) -> None:
        """Waits for what is queued, and ends the lease, and with it every array with no name."""
        self._release()

    def __enter__(self) -> Connection:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> Any:
        raise TypeError("a c32 connection and its arrays belong to one process; share by name")

    def status(self) -> dict[str, Any]:
        """What `c32ctl status --json` prints."""
        self._queue.read_answered()
        return dict(ask(lib.c32_server_status, self._link))

    @property
    def _link(self) -> Link:
        link: Link | None = self._held.get("link")
        if link is None:
            raise Error("the connection is closed", "unavailable")
        return link

    @functools.cached_property
    def _capacity(self) -> int:
        """The memory of the server's smallest device, in bytes."""
        return int(min(device["capacity_bytes"] for device in self.status()["devices"]))

    @functools.cached_property
    def _gpu(self) -> int | None:
        """The CUDA ordinal, in this process, of the GPU on which tensors come out."""
        ordinal: int = lib.c32_gpu_ordinal(self._link, 0)
        return ordinal if ordinal >= 0 and self._shares(ordinal) else None

    def _shares(self, ordinal: int) -> bool:
        """Whether the daemon can map memory of that GPU. Only trying tells, since some drivers and
        virtual GPUs cannot."""
        if ordinal not in self._sharing:
            memory = core.Resource("gpu")
            try:
                lib.c32_gpu_alloc(self._link, ordinal, 1, memory.slot)
            except Error as error:
                if error.status not in ("unsupported", "invalid"):
                    raise
            self._sharing[ordinal] = bool(memory.pointer)
        return self._sharing[ordinal]

    @contextlib.contextmanager
    def _stage(self, data: NDArray[Any]) -> Iterator[NDArray[np.uint8] | None]:
        """Shared memory to move the data through, or None if it should go as it is."""
        link = self._link
        # After a fork the lock may be held for good, and the library has the error to give.
        if data.nbytes < LARGE_BYTES or link.is_shared(data) or os.getpid() != self._process:
            yield None
            return
        with self._stage_lock:
            stage = self._held.pop("stage", None)
            if stage is None:
                # If the server is remote, or has no room, the socket works as well.
                with contextlib.suppress(Error):
                    stage = link.shared_bytes(STAGE_BYTES)
            yield stage
            # Not after an exception: the server may still be at work on an abandoned transfer.
            if self._held:
                self._held["stage"] = stage


def _pieces(data: NDArray[Any]) -> Iterator[tuple[int, NDArray[np.uint8]]]:
    flat = data.reshape(-1).view(np.uint8)
    for offset in range(0, flat.size, STAGE_BYTES):
        yield offset, flat[offset : offset + STAGE_BYTES]


class Handle(core.Handle):
    """An array on the server, which is freed with this object. `_core.pyi` lists its fields.

    `array` may be filled in afterwards, so that no Ctrl-C comes between making it and owning it.
    """

    __slots__ = ()

    def __init__(self, connection: Connection, array: CArray, kind: ArrayType, exponent: int = 0):
        self.connection, self.type, self._exponent = connection, kind, exponent
        self._held = connection._held
        self._own(array, ctypes.addressof(array))

    def check(self) -> None:
        if lost := self.lost:
            raise type(lost)(f"this array has no values, because a run failed: {lost}", lost.status)
        if self.lender is not None:
            self.lender.check()

    def _wait(self) -> None:
        if self.pending:
            self.connection._queue.wait()
        self.check()

    @property
    def array(self) -> CArray:
        """For calls outside the connection's queue, so it waits until the array has been made."""
        self._wait()
        return CArray(self._id) if self._cell is None else self._cell

    @property
    def exponent(self) -> int:
        self._wait()
        return self._exponent

    @classmethod
    def upload(cls, connection: Connection, data: NDArray[Any]) -> Handle:
        link, kind, array = connection._link, ArrayType.of(data), CArray()
        handle = cls(connection, array, kind)
        with connection._stage(data) as stage:
            if stage is None:
                lib.c32_upload(link, kind.to_c(), data.ctypes.data, ctypes.byref(array))
                return handle
            lib.c32_array_create(link, kind.to_c(), ctypes.byref(array))
            for offset, piece in _pieces(data):
                stage[: piece.size] = piece
                lib.c32_array_write(link, array, offset, stage.ctypes.data, piece.size)
            return handle

    @classmethod
    def open(cls, connection: Connection, name: str) -> Handle:
        link, kind, array = connection._link, CType(), CArray()
        handle = cls(connection, array, ArrayType("", ()))
        lib.c32_name_open(link, name, ctypes.byref(array))
        info = ask(lib.c32_array_describe, link, array, ctypes.byref(kind))
        handle.type, handle._exponent = ArrayType.from_c(kind), info["type"]["exponent"]
        return handle

    def exists(self) -> bool:
        try:
            array = CArray(self._id) if self._cell is None else self._cell
            lib.c32_array_describe(self.connection._link, array, None, None)
        except Error as error:
            return error.status != "not_found"
        return True

    def read(self, into: NDArray[Any]) -> NDArray[Any]:
        link = self.connection._link
        with self.connection._stage(into) as stage:
            if stage is None:
                lib.c32_array_read(link, self.array, 0, into.ctypes.data, into.nbytes)
                return into
            for offset, piece in _pieces(into):
                lib.c32_array_read(link, self.array, offset, stage.ctypes.data, piece.size)
                piece[:] = stage[: piece.size]
            return into


core.configure(handle_class=Handle)

_default: Connection | None = None
_default_options: dict[str, Any] = {}
_default_lock = threading.RLock()
_chosen: ContextVar[Connection | None] = ContextVar("c32 connection", default=None)


def connect(url: str | None = None, **options: Any) -> Connection:
    """Makes a Connection, and makes it the default of this process."""
    global _default, _default_options
    connection = Connection(url, **options)
    _default, _default_options = connection, {"url": url, **options}
    return connection


def renew(dead: Connection) -> None:
    """If this is the default of the process, replaces it with a connection made the same way."""
    with _default_lock:
        if _default is dead:
            connect(**_default_options)


@contextlib.contextmanager
def using(connection: Connection, /) -> Iterator[Connection]:
    """Makes the connection the default of this thread or task, for the length of the block."""
    token = _chosen.set(connection)
    try:
        yield connection
    finally:
        _chosen.reset(token)


def existing() -> Connection | None:
    connection = _chosen.get() or _default
    return connection if connection and connection._held else None


def current() -> Connection:
    """The default connection, which is made at first use."""
    if connection := _chosen.get() or _default:
        return connection
    with _default_lock:
        return _default or connect()


def synchronize() -> None:
    """Waits until the default connection's server has finished all that has been queued. Raises
    the error of a run that failed, and gives its warnings."""
    if connection := existing():
        connection._queue.wait(of_every_thread=True)


def shared_empty(shape: int | tuple[int, ...], dtype: Any) -> NDArray[Any]:
    """A NumPy array in memory that the local daemon maps too, so that a transfer is one copy."""
    layout = np.broadcast_to(np.empty((), dtype_object(dtype_name(dtype))), shape)
    return current()._link.shared_bytes(layout.nbytes).view(layout.dtype).reshape(layout.shape)
