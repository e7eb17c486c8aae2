"""The tarball and the .deb, used away from the checkout."""

import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from support import BUILD, DEVICE, ROOT, random_array, rel_error

from .tools import check_notices, run, tool

FILES = """
    bin/c32d bin/c32ctl lib/libc32.so lib/libc32.so.0 include/c32.h include/c32/complex.cuh
    share/c32/c32.proto lib/pkgconfig/c32.pc lib/cmake/c32/c32-config.cmake
    share/man/man1/c32ctl.1 share/man/man8/c32d.8 share/bash-completion/completions/c32ctl
    lib/systemd/system/c32d.service lib/sysusers.d/c32.conf
""".split()


def check_main_job(prefix, folder, rng):
    """Through the daemon that c32ctl starts for itself, and through one of its modules."""
    x, h = (random_array(rng, shape, "complex64") for shape in [(8, 4096), (4096,)])
    np.save(folder / "x.npy", x)
    np.save(folder / "h.npy", h)
    for arguments in [
        ["ifft(fft(x) * h)", "x=x.npy", "h=h.npy", "-o", "y.h5"],
        ["y", "y=y.h5", "-o", "y.npy"],
    ]:
        command = prefix / "bin/c32ctl", "eval", *arguments
        run(*command, cwd=folder, XDG_RUNTIME_DIR=folder, C32_DEVICES=DEVICE)
    expected = np.fft.ifft(np.fft.fft(x.astype(complex)) * h)
    assert rel_error(np.load(folder / "y.npy"), expected) < 1e-6


def search_path(file):
    found = re.findall(r"\(R(?:UN)?PATH\).*\[(.*)\]", run("readelf", "--dynamic", file))
    return [folder for path in found for folder in path.split(":")]


def test_tarball(prefix, tmp_path, rng):
    modules = [module.relative_to(BUILD) for module in BUILD.glob("lib/c32/*.so")]
    assert [name for name in FILES + modules if not (prefix / name).exists()] == []
    check_main_job(prefix, tmp_path, rng)


def test_notices(prefix):
    if not (prefix / "lib/c32/private").exists():
        pytest.skip("this build carries no shared libraries")
    check_notices(prefix / "lib/c32/private", prefix / "share/doc/c32/licenses")


@pytest.mark.parametrize(
    "layout, options, installed",
    [
        ("share/licenses/sample/LICENSE", [], {"LICENSE", "Apache-2.0"}),
        ("share/doc/libsample1/copyright", [], {"copyright", "Apache-2.0"}),
        ("cache/info/licenses/LICENSE.txt", [], {"LICENSE.txt", "Apache-2.0"}),
        ("elsewhere", ["-DC32_LICENSE_SAMPLE={}/elsewhere"], {"elsewhere", "Apache-2.0"}),
        ("elsewhere", [], set()),
    ],
    ids=["fedora", "debian", "conda", "named", "missing"],
)
def test_where_notices_are_found(tmp_path, layout, options, installed):
    if not Path("/usr/share/common-licenses").exists():
        pytest.skip("needs Debian's common licences")
    files = {
        layout: "The text is in /usr/share/common-licenses/Apache-2.0.",
        "conda-meta/sample-1.0-0.json": json.dumps({"extracted_package_dir": f"{tmp_path}/cache"}),
        "CMakeLists.txt": f"""
            cmake_minimum_required(VERSION 3.22)
            project(sample NONE)
            set(nng_DIR {tmp_path}/lib/x86_64-linux-gnu/cmake/nng)
            include({ROOT}/cmake/Notices.cmake)
            c32_install_notices(. Unspecified sample)
            """,
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    run("cmake", "-B", "build", *(each.format(tmp_path) for each in options), cwd=tmp_path)
    printed = run("sh", "-c", "cmake --install build --prefix out 2>&1", cwd=tmp_path)
    assert {file.name for file in tmp_path.glob("out/sample/*")} == installed
    assert ("No licence file of sample" in printed) == (not installed)


def test_libraries_are_its_own_or_the_systems(prefix):
    for name in "bin/c32d", "bin/c32ctl", "lib/libc32.so":
        assert search_path(prefix / name) == ["$ORIGIN/../lib/c32/private"]
        listing = run("ldd", prefix / name)
        assert "libnng" in listing or not (prefix / "lib/c32/private").exists()
        for found in re.findall(r"=> (\S+)", listing):
            assert found.startswith((str(prefix), "/lib", "/usr/lib")), listing


def test_cuda_module_finds_the_toolkit_and_no_stub(prefix):
    module = prefix / "lib/c32/cuda.so"
    if not module.exists():
        pytest.skip("built without CUDA")
    [folder] = map(Path, search_path(module))
    assert list(folder.glob("libnvrtc.so.*")) and "stubs" not in folder.parts
    assert not list(prefix.rglob("libcuda*"))


def test_library_has_a_soname_and_only_public_names(prefix):
    library = prefix / "lib/libc32.so"
    assert "soname: [libc32.so.0]" in run("readelf", "--dynamic", library)
    symbols = run("nm", "--dynamic", "--defined-only", library)
    names = re.findall(r" [B-Z] (\w+)", symbols)
    assert "c32_run" in names and all(name.startswith("c32_") for name in names)


@pytest.mark.full
def test_installed_complex_header_is_whole(prefix, tmp_path):
    (tmp_path / "own.cu").write_text("#include <c32/complex.cuh>\n")
    run(tool("nvcc"), "-std=c++17", "-I", prefix / "include", "--ptx", "own.cu", cwd=tmp_path)


@pytest.mark.full
def test_deb(pack, tmp_path, rng):
    tool("dpkg-shlibdeps")
    package = pack("DEB")
    depends = run("dpkg-deb", "--field", package, "Depends")
    assert all(name in depends for name in ["libfftw3", "libopenblas", "libprotobuf-c", "libuv"])
    run("dpkg-deb", "--extract", package, tmp_path)
    check_main_job(tmp_path / "usr", tmp_path, rng)
    check_notices(tmp_path / "usr/lib/c32/private", tmp_path / "usr/share/doc/c32/licenses")


# ---- Other people's C projects ----


@pytest.fixture
def consumer(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "consumer", tmp_path / "consumer")
    shutil.copy(ROOT / "client/examples/radar.c", folder)
    return folder


def check_radar(program, **env):
    assert not re.search("cuda|fftw|blas", run("ldd", program))
    assert "Found a target" in run(program, C32_DEVICES=DEVICE, **env)


def test_pkg_config(prefix, consumer):
    flags = run("pkg-config", "--cflags", "--libs", "c32", PKG_CONFIG_PATH=prefix / "lib/pkgconfig")
    run("cc", "radar.c", *flags.split(), "-lm", cwd=consumer)
    check_radar(consumer / "a.out")


def test_find_package(prefix, consumer):
    run("cmake", "-B", "build", cwd=consumer, CMAKE_PREFIX_PATH=prefix)
    run("cmake", "--build", "build", cwd=consumer)
    check_radar(consumer / "build/radar")


@pytest.mark.full
def test_fetch_content(prefix, consumer, repository):
    run("cmake", "-B", "build", f"-DREPOSITORY=file://{repository}", cwd=consumer)
    cache = (consumer / "build/CMakeCache.txt").read_text()
    assert not re.search("CUDAToolkit|fftw|openblas", cache)
    run("cmake", "--build", "build", cwd=consumer)
    check_radar(consumer / "build/radar", PATH=f"{prefix}/bin:{os.environ['PATH']}")
