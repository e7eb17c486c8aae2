"""Loads libc32, for ctypes, which releases the GIL for every call, and the package's extension.
Failures become exceptions."""

from __future__ import annotations

import ctypes
import importlib.util
import operator
import os
import sys
import threading
from collections.abc import Callable, Iterator
from ctypes import c_bool, c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._errors import error_for

SONAME, EXTENSION = "libc32.so.0", "_core.abi3.so"
MAX_RANK = 16


class CType(ctypes.Structure):
    _fields_ = (("dtype", c_int), ("rank", c_int), ("shape", c_int64 * MAX_RANK))


class CInputType(ctypes.Structure):
    _fields_ = (
        ("input", c_char_p),
        ("type", CType),
        ("weak", c_bool),
        ("origin", ctypes.c_uint32),
        ("scalar", c_void_p),
    )


class CValue(ctypes.Structure):
    _fields_ = (("id", ctypes.c_uint32),)


class CArray(ctypes.Structure):
    _fields_ = (("id", ctypes.c_uint64),)


class Signals(threading.local):
    """Runs Python's signal handlers while the library waits, and keeps what they raise.

    A plain callback would not do: the handler runs before the function enters its `try`, and
    ctypes drops the exception. A suspended generator is inside its `try` already.
    """

    def __init__(self) -> None:
        self._arm()

    def _arm(self) -> None:
        self.raised: BaseException | None = None
        self.interrupted: Callable[[], bool] = self._watch().__next__
        self.interrupted()

    def _watch(self) -> Iterator[bool]:
        try:
            while True:
                yield False
        except GeneratorExit:
            return
        except BaseException as error:
            self.raised = error
        while True:
            yield True

    def reraise(self) -> None:
        if error := self.raised:
            self._arm()
            raise error


signals = Signals()
Interrupt = ctypes.CFUNCTYPE(c_bool, ctypes.py_object)
interrupt = Interrupt(operator.methodcaller("interrupted"))


def _check(status: int, *_: object) -> None:
    message, kind = (lib.c32_error(), lib.c32_error_kind()) if status else ("", "")
    signals.reraise()
    if status:
        raise error_for(message, lib.c32_status_name(status), kind)


def _decode(text: bytes | None, *_: object) -> str | None:
    return None if text is None else text.decode(errors="replace")


# A result type, and what to do with the result.
STATUS = c_int, _check
TEXT = c_char_p, _decode
P, Text = c_void_p, c_char_p

SIGNATURES: dict[str, tuple[Any, ...]] = {
    "version": (TEXT,),
    "error": (TEXT,),
    "error_kind": (TEXT,),
    "status_name": (TEXT, c_int),
    "dtype_parse": (STATUS, Text, P),
    "dtype_name": (TEXT, c_int),
    "info_kind_of": (c_int, P),
    "info_int": (c_int64, P),
    "info_real": (c_double, P),
    "info_text": (TEXT, P),
    "info_count": (c_size_t, P),
    "info_at": (P, P, c_size_t),
    "info_get": (P, P, P),  # its keys are ours, and come as bytes
    "info_key": (TEXT, P),
    "info_free": (None, P),
    "graph_new": (P,),
    "graph_parse": (P, Text),
    "graph_check": (STATUS, P),
    "graph_use_numpy_rules": (None, P),
    "graph_input": (TEXT, P, c_size_t),
    "graph_output": (TEXT, P, c_size_t),
    "graph_assigns": (c_bool, P, Text),
    "input": (CValue, P, Text),
    "int": (CValue, P, c_int64),
    "real": (CValue, P, c_double),
    "complex": (CValue, P, c_double, c_double),
    "bool": (CValue, P, c_bool),
    "string": (CValue, P, Text),
    "none": (CValue, P),
    "ellipsis": (CValue, P),
    "keyword": (CValue, P, Text, CValue),
    "op": (CValue, P, Text, P, c_size_t),
    "item": (CValue, P, CValue, c_size_t),
    "function_begin": (CValue, P, c_size_t),
    "function_end": (CValue, P, CValue, CValue),
    "parse": (CValue, P, Text),
    "output": (None, P, Text, CValue),
    "ops": (STATUS, P),
    "graph_infer": (STATUS, P, P, c_size_t, P),
    "conn_new": (P,),
    "conn_set_token": (None, P, Text),
    "conn_set_token_file": (STATUS, P, Text),
    "conn_set_tls": (None, P, Text, Text, Text),
    "conn_set_device": (None, P, Text),
    "conn_set_timeout": (None, P, c_int),
    "conn_set_interrupt": (None, P, Interrupt, ctypes.py_object),
    "connect": (STATUS, P, Text),
    "connect_private": (STATUS, P, Text),
    "server_status": (STATUS, P, P),
    "server_ops": (STATUS, P, P),
    "server_names": (STATUS, P, P),
    "upload": (STATUS, P, P, P, P),
    "array_create": (STATUS, P, P, P),
    "array_write": (STATUS, P, CArray, c_size_t, P, c_size_t),
    "array_read": (STATUS, P, CArray, c_size_t, P, c_size_t),
    "array_describe": (STATUS, P, CArray, P, P),
    "name_bind": (STATUS, P, Text, CArray),
    "name_open": (STATUS, P, Text, P),
    "name_exists": (STATUS, P, Text, P),
    "name_remove": (STATUS, P, Text),
    "name_save": (STATUS, P, Text),
    "shared_alloc": (STATUS, P, c_size_t, P),
    "gpu_ordinal": (c_int, P, c_size_t),
    "gpu_upload": (STATUS, P, P, P, P, P),
    "gpu_read": (STATUS, P, CArray, c_size_t, P, c_size_t, P),
    "gpu_borrow": (STATUS, P, P, P, P, P),
    "gpu_alloc": (STATUS, P, c_int, c_size_t, P),
    "gpu_stage": (STATUS, P, P, c_size_t, P, P),
    "prepare": (STATUS, P, P, P),
    "kernel_register": (STATUS, P, Text, Text, P),
    "request_new": (P, P),
    "request_add": (P, P, P),
    "request_add_prepared": (P, P, P),
    "request_send": (STATUS, P),
    "request_wait": (STATUS, P),
    "job_bind": (None, P, Text, CArray),
    "job_set_origin": (None, P, Text, ctypes.c_uint32),
    "job_bind_data": (None, P, Text, P, P),
    "job_bind_int": (None, P, Text, c_int64),
    "job_bind_real": (None, P, Text, c_double),
    "job_bind_complex": (None, P, Text, c_double, c_double),
    "job_bind_bool": (None, P, Text, c_bool),
    "job_fetch": (None, P, c_size_t),
    "job_repeat": (None, P, ctypes.c_uint64, Text),
    "job_explain": (STATUS, P, Text, c_bool, P),
    "job_type": (ctypes.POINTER(CType), P, c_size_t),
    "job_data": (P, P, c_size_t),
    "job_take": (CArray, P, c_size_t),
    "job_exponent": (c_int, P, c_size_t),
    "job_report": (P, P),
    "stream_new": (STATUS, P, P, P, c_size_t, P),
    "stream_next": (P, P, c_int64, c_bool),
    "stream_run": (STATUS, P),
    "stream_holds_samples": (c_bool, P),
}


def _encode(argument: Any) -> bytes | None:
    if argument is None:
        return None
    text = (
        argument.encode(errors="surrogateescape")
        if type(argument) is str
        else os.fsencode(argument)
    )
    if 0 in text:
        raise ValueError("text cannot hold a NUL character")
    return text


def _taking_text(function: Any) -> Callable[..., Any]:
    positions = [i for i, kind in enumerate(function.argtypes) if kind is Text]

    def call(*arguments: Any) -> Any:
        encoded = list(arguments)
        for position in positions:
            encoded[position] = _encode(encoded[position])
        return function(*encoded)

    return call


def _find_library() -> Path:
    """$C32_LIBRARY, else the one that pip installed."""
    return Path(os.environ.get("C32_LIBRARY") or Path(__file__).parent / "_native/lib" / SONAME)


def _load() -> ctypes.CDLL:
    path = _find_library()
    try:
        library = ctypes.CDLL(str(path))
    except OSError as error:
        raise ImportError(f"{error}; install c32 with pip, or set C32_LIBRARY to libc32") from None
    for name, (result, *parameters) in SIGNATURES.items():
        function = getattr(library, "c32_" + name)
        function.argtypes = parameters
        if isinstance(result, tuple):
            function.restype, function.errcheck = result
        else:
            function.restype = result
        if Text in parameters:
            setattr(library, "c32_" + name, _taking_text(function))
    return library


def _load_extension() -> Any:
    """The one that was built with libc32, whose loaded copy it uses."""
    path = _find_library().parent / "c32" / EXTENSION
    spec = importlib.util.spec_from_file_location("c32._core", path)
    if not (path.is_file() and spec and spec.loader):
        raise ImportError(
            f"there is no {path}; install the package with pip, or build the target c32_python, "
            "which needs Python's headers, and set C32_LIBRARY to that build's libc32.so"
        )
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


lib = _load()
if TYPE_CHECKING:
    from . import _core

    core = _core
else:
    core = _load_extension()
core.configure(on_failure=_check)


def int64(value: int) -> int:
    """ctypes would wrap silently."""
    if not -(2**63) <= operator.index(value) < 2**63:
        raise OverflowError(f"{value} does not fit int64")
    return value


def info_value(info: Any, *path: bytes | int) -> Any:
    """A c32_info tree as dicts, lists and scalars, or just the part at those keys and indices."""
    for step in path:
        info = (lib.c32_info_at if isinstance(step, int) else lib.c32_info_get)(info, step)
    kind = ("none", "bool", "int", "real", "text", "list", "record")[lib.c32_info_kind_of(info)]
    if kind in ("list", "record"):
        items = [lib.c32_info_at(info, i) for i in range(lib.c32_info_count(info))]
        if kind == "list":
            return [info_value(item) for item in items]
        return {lib.c32_info_key(item): info_value(item) for item in items}
    if kind == "bool":
        return bool(lib.c32_info_int(info))
    return None if kind == "none" else getattr(lib, "c32_info_" + kind)(info)


def ask(function: Callable[..., None], *arguments: object) -> Any:
    """Calls a function whose last parameter receives a c32_info."""
    info = c_void_p()
    try:
        function(*arguments, ctypes.byref(info))
        return info_value(info)
    finally:
        lib.c32_info_free(info)
