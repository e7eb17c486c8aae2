"""pip installs the package, with its own libc32, in new virtual environments."""

import shutil
import sys

import pytest

from support import ROOT

from .tools import check_notices, run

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


@pytest.fixture
def python(tmp_path):
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    return tmp_path / "venv/bin/python"


def pip(python, *arguments):
    run(python, "-m", "pip", "--quiet", "--disable-pip-version-check", *arguments)


def check_installed(python, daemon, folder):
    run(python, "-c", MAIN_JOB, cwd=folder, C32_SERVER=daemon.url)
    [package] = folder.glob("venv/lib/*/site-packages/c32")
    [licenses] = package.parent.glob("c32-*.dist-info/licenses")
    assert list(package.glob("libprotobuf-c.so*"))
    check_notices(package, licenses)


def test_git_url(python, daemon, repository, tmp_path):
    pip(python, "install", f"git+file://{repository}#subdirectory=client/python")
    shutil.rmtree(repository)
    check_installed(python, daemon, tmp_path)


def test_wheel_alone_and_on_a_dask_cluster(python, daemon, start_daemon, repository, tmp_path):
    pip(python, "wheel", "--no-deps", "--wheel-dir", tmp_path, repository / "client/python")
    shutil.rmtree(repository)
    [wheel] = tmp_path.glob("c32-*.whl")
    pip(python, "install", wheel)
    check_installed(python, daemon, tmp_path)

    pip(python, "install", f"{wheel}[dask]")
    daemons = [start_daemon(), start_daemon()]
    job = shutil.copy(ROOT / "tests/python/dask_job.py", tmp_path)
    run(python, job, *(each.url for each in daemons), cwd=tmp_path)
    runs = [each.status()["devices"][0]["runs"] for each in daemons]
    assert sum(runs) == 32 and min(runs) > 0
