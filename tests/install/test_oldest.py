"""c32 builds and runs with the oldest compiler, libuv and CUDA that it supports.

conda-forge has no NNG 1.7. To try one, name its prefix in CMAKE_PREFIX_PATH.
"""

import os
import shutil

import pytest

from support import ROOT, Daemon
from support.standin import standin

from .tools import run

OLDEST = """
    gcc_linux-64=11 libuv=1.43 cuda-version=12.4 cuda-nvcc-impl cuda-cudart-dev
    cuda-driver-dev cuda-nvrtc-dev libcublas-dev libcufft-dev libcusolver-dev libcusparse-dev
""".split()


@pytest.mark.full
def test_the_oldest_versions(tmp_path):
    conda = shutil.which("micromamba") or pytest.skip("this machine has no micromamba")
    old, build = tmp_path / "old", tmp_path / "build"
    run(conda, "create", "-qy", "-p", old, "--override-channels", "-c", "conda-forge", *OLDEST)
    (old / "only").mkdir()
    shutil.copy(old / "lib/pkgconfig/libuv.pc", old / "only")
    # conda's compiler has a C library of its own, and c32's other dependencies need the system's.
    multiarch = run("cc", "-print-multiarch").strip()
    flags = f"--sysroot=/ -B/usr/lib/{multiarch} -idirafter /usr/include/{multiarch}"
    options = [
        f"-DCMAKE_C_COMPILER={old}/bin/x86_64-conda-linux-gnu-gcc",
        f"-DCMAKE_C_FLAGS={flags}",
        f"-DCMAKE_EXE_LINKER_FLAGS=-Wl,-rpath-link,/usr/lib/{multiarch}",
        f"-DCUDAToolkit_ROOT={old}",
        "-DC32_TESTS=OFF",
        "-DC32_WERROR=ON",
    ]
    printed = run(
        "cmake", "-GNinja", "-S", ROOT, "-B", build, *options, PKG_CONFIG_PATH=old / "only"
    )
    assert all(each in printed for each in ["GNU 11.", "libuv, version 1.43", 'version "12.4'])
    run("cmake", "--build", build, "--parallel", str(os.cpu_count()))

    with Daemon(devices="cpu", program=build / "bin/c32d") as daemon:
        assert daemon.eval("sum(abs(fft(ones(8))))") == 8
    machine = standin(version=12040, kind="H100")
    with Daemon(devices="cuda:0", program=build / "bin/c32d", env=machine) as daemon:
        for program in "ifft(fft(x) * x)", "cumsum(x)", "x @ x.T", "qr(x)[1]", "sort(x.real)":
            daemon.eval("x = astype(normal((16, 64), seed=1), complex64); " + program)
