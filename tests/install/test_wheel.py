"""pip installs all of c32 in new virtual environments, outside the checkout."""

import shutil
import sys

import pytest

from docs.pages import examples
from support import BUILD, DEVICE, ROOT
from support.standin import standin

from .tools import check_notices, run

pytestmark = pytest.mark.full

PULSE = """
import numpy as np, c32
x, h = np.exp(1j * np.arange(512.0).reshape(4, 128) ** 2), np.arange(128.0)
y = c32.fft.ifft(c32.fft.fft(c32.asarray(x)) * h)
np.testing.assert_allclose(y, np.fft.ifft(np.fft.fft(x) * h), rtol=1e-12)
"""
ON_EVERY_SYSTEM = set("libc libm libdl libpthread libresolv librt libgcc_s libstdc++ libz".split())
READERS_FILES = """
import numpy as np
np.save("echo", np.ones((8, 4096), np.complex64)), np.save("chirp", np.ones(256, np.complex64))
"""
# Prints the files that the private daemon has mapped, once it has compiled two kernels.
ON_STANDIN = """
import c32, glob, os
connection = c32.connect()
assert connection.status()["devices"][0]["name"] == "cuda:0", connection.status()
abs(c32.fft.fft(c32.ones((4, 1024), c32.complex64))).raw()
try:
    headers = "#include <cuComplex.h>\\n#include <cuda/std/complex>\\n#include <cuda_fp16.h>\\n"
    c32.Kernel(headers + "__global__ void f(float *y) {}", "f(out float32)")(grid=1, block=1)
except c32.Error as error:
    assert "does not compile" not in str(error), error
for children in glob.glob(f"/proc/{os.getpid()}/task/*/children"):
    for child in open(children).read().split():
        print(open(f"/proc/{child}/maps").read())
"""


@pytest.fixture
def venv(tmp_path):
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    return tmp_path / "venv"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(ROOT / "deploy/wheel.sh", folder)
    [wheel] = folder.iterdir()
    return wheel


def pip(venv, *arguments):
    run(venv / "bin/python", "-m", "pip", "--quiet", "--disable-pip-version-check", *arguments)


def inside(venv, *command, **env):
    """Runs it with nothing else on PATH, and with no daemon to find."""
    alone = {"PATH": venv / "bin", "XDG_RUNTIME_DIR": venv.parent, "C32_DEVICES": DEVICE}
    return run(venv / "bin" / command[0], *command[1:], cwd=venv.parent, **alone | env)


def check_installed(venv):
    inside(venv, "python", "-c", PULSE)
    inside(venv, "python", "-c", "\n".join([READERS_FILES, *examples("README.md", "python")]))
    inside(venv, "c32ctl", "eval", "fft(x)", "x=echo.npy", "-o", "spectra.h5")
    assert inside(venv, "c32ctl", "eval", "x[0, 0].real", "x=spectra.h5").strip() == "4096.0"
    assert inside(venv, "c32d", "--version").startswith("c32d")

    [native] = venv.glob("lib/*/site-packages/c32/_native")
    modules = {module.name for module in BUILD.glob("lib/c32/*.so")}
    assert {module.name for module in native.glob("lib/c32/*.so")} == modules
    assert "fftw" not in run("ldd", native / "bin/c32d")
    [licenses] = native.parents[1].glob("c32-*.dist-info/licenses")
    check_notices(native / "lib/c32/private", licenses)
    return native, licenses


def test_git_url(venv, repository):
    pip(venv, "install", f"git+file://{repository}#subdirectory=client/python")
    shutil.rmtree(repository)
    check_installed(venv)


def test_the_wheel_carries_its_libraries_and_their_licences(venv, wheel):
    pip(venv, "install", wheel)
    native, licenses = check_installed(venv)
    assert "General Public License" in (licenses / "libfftw3-single3/copyright").read_text()
    programs = [native / "bin/c32d", native / "bin/c32ctl", *native.glob("lib/c32/*.so")]
    needed = {line for line in run("ldd", *programs).splitlines() if "=>" in line}
    outside = {line.split(".")[0].strip() for line in needed if str(venv) not in line}
    assert "libc" in outside and outside <= ON_EVERY_SYSTEM | {"libcuda"}


@pytest.mark.parametrize(
    "extra, driver, pins",
    [
        ("cuda12", 12040, []),
        ("cuda13", 13000, []),
        ("cuda13", 13000, ["nvidia-cuda-nvrtc==13.0.88"]),  # as PyTorch pins it
    ],
)
def test_nvidias_wheels_are_all_that_a_driver_needs(venv, wheel, extra, driver, pins):
    machine = standin(version=driver) | {"C32_DEVICES": "auto", "C32_CACHE_DIR": "none"}
    pip(venv, "install", f"{wheel}[{extra}]", *pins)
    maps = inside(venv, "python", "-c", ON_STANDIN, **machine).splitlines()
    nvrtc = [line for line in maps if "libnvrtc" in line]
    assert nvrtc and all(str(venv) in line for line in nvrtc)
    assert not any("libcufft" in line or "libcublas" in line for line in maps)
    shutil.rmtree(venv)  # which has taken 2 GB
