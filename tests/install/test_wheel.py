"""pip installs the package, with its own libc32, in new virtual environments."""

import shutil
import sys

import pytest

from .tools import run

pytestmark = pytest.mark.full

MAIN_JOB = """
import sys, c32, numpy as np
x, h = np.exp(1j * np.arange(512.0).reshape(4, 128) ** 2), np.arange(128.0)
y = c32.fft.ifft(c32.fft.fft(c32.asarray(x)) * h)
np.testing.assert_allclose(y, np.fft.ifft(np.fft.fft(x) * h), rtol=1e-12)
with open("/proc/self/maps") as maps:
    loaded = {line.split()[-1] for line in maps if "libc32" in line or "libnng" in line}
assert loaded and all(path.startswith(sys.prefix) for path in loaded), loaded
"""


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_install(daemon, repository, tmp_path, source):
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    python = tmp_path / "venv/bin/python"
    pip = python, "-m", "pip", "--quiet", "--disable-pip-version-check"
    if source == "wheel":
        run(*pip, "wheel", "--no-deps", repository / "client/python", cwd=tmp_path)
        [requirement] = tmp_path.glob("c32-*.whl")
    else:
        requirement = f"git+file://{repository}#subdirectory=client/python"
    run(*pip, "install", requirement, cwd=tmp_path)
    shutil.rmtree(repository)
    run(python, "-c", MAIN_JOB, cwd=tmp_path, C32_SERVER=daemon.url)
