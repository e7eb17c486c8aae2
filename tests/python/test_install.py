"""pip installs the package, with its own libc32, in new virtual environments."""

import shutil
import subprocess
import sys

import pytest

from support import ROOT
from support.settings import environment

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


def run(*command, cwd, **env):
    subprocess.run(command, cwd=cwd, env=environment(env | {"PYTHONPATH": ""}), check=True)


@pytest.fixture
def repository(tmp_path):
    """The working tree, committed somewhere else."""
    folder = tmp_path / "repository"
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0")[:-1]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    author = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    for command in ["init", "-q"], ["add", "."], [*author, "commit", "-qm", "Test"]:
        run("git", *command, cwd=folder)
    return folder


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
