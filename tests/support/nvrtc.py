"""Compiles the sources that `explain` shows, as the CUDA module would."""

import ctypes
import re
import shutil
from functools import cache
from pathlib import Path

import pytest

from support import ROOT


def toolkit():
    nvcc = shutil.which("nvcc")
    if not nvcc:
        pytest.skip("the CUDA toolkit is not installed")
    return Path(nvcc).resolve().parents[1]


@cache
def library():
    return ctypes.CDLL(str(toolkit() / "lib64" / "libnvrtc.so"))


def without_cache():
    """Where there is a driver, NVRTC 12.9 and later keep what they compile. A hit has no log."""
    major, minor = ctypes.c_int(), ctypes.c_int()
    library().nvrtcVersion(ctypes.byref(major), ctypes.byref(minor))
    return ["--no-cache"] if (major.value, minor.value) >= (12, 9) else []


def compile_source(source, architecture, from_user=False):
    """Returns the compiler's log, with each function's registers and spills."""
    nvrtc, program, size = library(), ctypes.c_void_p(), ctypes.c_size_t()
    words = [f"-arch={architecture}", f"-I{ROOT}", "-std=c++17", "-Xptxas=-v", *without_cache()]
    folders = ROOT / "kernels", toolkit() / "include", toolkit() / "include/cccl"
    theirs = ["-default-device", *(f"-I{folder}" for folder in folders)]
    words += theirs if from_user else ["-fmad=false", "-minimal"]
    options = (ctypes.c_char_p * len(words))(*(word.encode() for word in words))
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"kernel.cu", 0, None, None)
    failed = nvrtc.nvrtcCompileProgram(program, len(options), options)
    nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(size))
    log = ctypes.create_string_buffer(size.value)
    nvrtc.nvrtcGetProgramLog(program, log)
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    assert not failed, f"{log.value.decode()}\n{source}"
    assert b"ptxas" in log.value, "the log says nothing of registers and spills"
    return log.value.decode()


def compile_sources(listing, architecture):
    sources = re.split(r"^(?:// launch \d+|At every \w+):.*$", listing, flags=re.MULTILINE)
    distinct = dict.fromkeys(source for source in sources[1:] if "__global__" in source)
    return [compile_source(source, architecture) for source in distinct]
