"""Runs the manual's examples as they are written.

Those that need a GPU are in e2e/test_own_kernels.py, and those that install are in install/.
"""

import doctest
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from google.protobuf import text_format

from e2e.files import needs
from service.wire import Client, join_frame, pb
from support import BUILD, DEVICE, ROOT, ctl, random_array, rel_error
from support.settings import environment

from .pages import blocks, examples

pytestmark = pytest.mark.usefixtures("in_own_folder")

LIBRARY = Path(os.environ["C32_LIBRARY"])  # built with no sanitizer
PYTHON = {"PYTHONPATH": ROOT / "client/python", "C32_LIBRARY": LIBRARY}
PROLOGUE = """
set -eo pipefail
trap '[[ -z $! ]] || { kill $!; wait $!; }' EXIT
rtl_sdr() { cat capture.cu8; }
"""
# A reader waits for the daemon between two blocks, but not within one that they paste.
START_DAEMON = "c32d & until c32ctl status >/dev/null 2>&1; do kill -0 $!; sleep 0.05; done"
COMMAND_AND_OUTPUT = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.M)


def follow(page, start=""):
    """Does what the page's blocks say, in one shell, and checks what its `console` blocks show."""
    script, shown = [PROLOGUE, start], []
    for language, text in blocks(page):
        if language == "sh" and "deploy/dev" not in text:
            assert not re.search(r"^c32d &.*\n.", text, re.M), "the next line outruns the daemon"
            script.append(re.sub(r"^c32d &\n\Z", START_DAEMON, text, flags=re.M))
        elif language == "python":
            script.append(shlex.join([sys.executable, "-c", text]))
        elif language == "console":
            for command, output in COMMAND_AND_OUTPUT.findall(text):
                script.append(f"{command} >shown{len(shown)} 2>&1 || true")
                shown.append(output)
    with tempfile.TemporaryDirectory(prefix="c32-") as runtime:
        path = f"{BUILD}/bin:{os.environ['PATH']}"
        settings = {"PATH": path, "XDG_RUNTIME_DIR": runtime, "C32_DEVICES": DEVICE}
        subprocess.run(
            ["bash", "-xc", "\n".join(script)], env=environment(PYTHON | settings), check=True
        )
    for number, want in enumerate(shown):
        got = Path(f"shown{number}").read_text()
        # A line of dots alone may stand for the first lines, which doctest does not allow.
        assert doctest.OutputChecker().check_output(f"$\n{want}", f"$\n{got}", doctest.ELLIPSIS), (
            got
        )


@pytest.fixture
def readers_files(rng):
    """What the pages take their reader to have."""
    files = {"echo": (8, 4096), "chirp": (256,), "kspace": (4, 32, 32)}
    arrays = {name: random_array(rng, shape, "complex64") for name, shape in files.items()}
    for name, array in arrays.items():
        np.save(name, array)
    rng.integers(256, size=200_000, dtype=np.uint8).tofile("capture.cu8")
    ctl("eval", "x", "x=capture.cu8,rate=2.4e6", "-o", "capture.sigmf")
    return arrays


def assert_compressed(echo, chirp, **_):
    want = np.fft.ifft(np.fft.fft(echo.astype(complex)) * np.fft.fft(chirp, 4096).conj())
    assert rel_error(np.load("compressed.npy"), want) < 1e-6


def assert_pictures(*names):
    assert all(Path(name).read_bytes().startswith(b"\x89PNG") for name in names)


@needs("png")
def test_readme(readers_files):
    follow("README.md")
    assert_compressed(**readers_files)
    assert_pictures("spectrum.png", "image.png")


@needs("png")
def test_tutorial():
    follow("docs/guide/tutorial.md")
    assert_pictures("map.png")


def test_command_line(readers_files):
    follow("docs/reference/cli.md", START_DAEMON)
    assert_compressed(**readers_files)
    assert len(np.fromfile("filtered.cf32", np.complex64)) == 25_000


def test_loops():
    follow("docs/guide/loops.md", START_DAEMON)


def test_streams(readers_files):
    follow("docs/guide/streams.md", START_DAEMON)
    assert len(np.fromfile("frequency.f32", np.float32)) == 25_007


def test_gradients():
    follow("docs/guide/gradients.md", START_DAEMON)


@needs("png", "hdf5", "wav")
def test_files(readers_files):
    with pytest.importorskip("h5py").File("scan.h5", "w") as scan:
        scan["kspace"] = readers_files["kspace"]
    follow("docs/reference/files.md")
    assert_pictures("waterfall.png")
    want = np.fft.fftshift(np.fft.ifft2(readers_files["kspace"].astype(complex)), axes=(1, 2))
    assert rel_error(np.fromfile("coils.cfl", np.complex64), want.ravel("F")) < 1e-6


def test_python(daemon):
    """Its blocks are one program, and have their own assertions."""
    program = "\n".join(examples("docs/guide/python.md", "python"))
    subprocess.run(
        [sys.executable, "-W", "error::RuntimeWarning", "-c", program],
        env=environment(PYTHON | {"C32_SERVER": daemon.url}),
        check=True,
    )


@pytest.mark.full
def test_dask(tmp_path):
    """Its blocks are one program, in which each process starts a private daemon."""
    pytest.importorskip("distributed")
    site = Path(pytest.importorskip("xarray").__file__).parents[1]
    program = "\n".join(examples("docs/guide/dask.md", "python"))
    path = f"{BUILD}/bin:{os.environ['PATH']}"
    settings = {"PATH": path, "XDG_RUNTIME_DIR": tmp_path, "C32_DEVICES": DEVICE}
    settings["PYTHONPATH"] = f"{PYTHON['PYTHONPATH']}:{site}"
    subprocess.run([sys.executable, "-c", program], env=environment(PYTHON | settings), check=True)


def output_of_c(source):
    flags = ["-Wall", "-Wextra", "-Werror", "-I.", f"-I{ROOT}/client/include"]
    link = [LIBRARY, f"-Wl,-rpath,{LIBRARY.parent}", "-Wl,--allow-shlib-undefined"]
    subprocess.run(["cc", *flags, source, *link], check=True)
    return subprocess.check_output("./a.out", env=environment({"C32_DEVICES": DEVICE}), text=True)


def test_readme_in_c():
    (text,) = examples("README.md", "c")
    Path("readme.inc").write_text(text)
    assert output_of_c(ROOT / "tests/docs/readme.c") == "3.000\n"


def test_c_api():
    parts = "graphs", "requests", "streams", "descriptions", "kernels"
    names = "whole.c", *(f"{part}.inc" for part in parts)
    for name, text in zip(names, examples("docs/reference/c-api.md", "c"), strict=True):
        Path(name).write_text(text)
    assert output_of_c("whole.c") == "16\n"
    assert output_of_c(ROOT / "tests/docs/fragments.c").split() == ["4", "2", "2", "5", DEVICE]


def test_protocol(daemon):
    (text,) = examples("docs/reference/protocol.md", "textproto")
    message = text_format.Parse(text, pb.Request()).SerializeToString()
    x = np.array([1, 1j, -1, -1j], np.complex64)
    with Client(daemon.url, lease=b"") as client:
        frame = join_frame(message, x.tobytes())
        assert client.receive(client.send_frame(frame)).value().tolist() == [0, 4, 0, 0]
