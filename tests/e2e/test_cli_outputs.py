"""Where eval's outputs go: all of them, or none."""

import os
import select
import subprocess
from pathlib import Path

import numpy as np
import pytest
from files import needs

from support import BUILD
from support.settings import environment

pytestmark = pytest.mark.usefixtures("in_own_folder")


def run(daemon, *arguments, **files):
    command = [BUILD / "bin/c32ctl", "--server", daemon.url, *arguments]
    return subprocess.run(command, env=environment(), stderr=subprocess.PIPE, timeout=60, **files)


@pytest.mark.parametrize("bad", ["@-bad", "/dev/full", "b.wav"])
def test_a_failed_eval_changes_no_name_and_no_file(daemon, bad):
    daemon.ctl("eval", "a = 1", "-o", "a=@acc", "-o", "a=acc.npy")
    outputs = ["-o", "a=@acc", "-o", "a=acc.npy", "-o", f"b={bad}"]
    daemon.ctl("eval", "a = acc + 1; b = ones(3)", *outputs, status=1)
    assert daemon.ctl("get", "acc").stdout == "1\n"
    assert np.load("acc.npy") == 1 and os.listdir() == ["acc.npy"]
    daemon.ctl("rm", "acc")


def test_a_report_that_cannot_be_printed_binds_no_name(daemon):
    with open("/dev/full", "wb") as full:
        assert run(daemon, "--json", "eval", "1", "-o", "@unreported", stdout=full).returncode == 1
    daemon.ctl("get", "unreported", status=1)


def test_several_names_get_their_arrays_as_they_are(daemon):
    np.arange(4, dtype=np.int16).tofile("x.cs16")
    program = "a = x; b = astype(x * 1e9, complex32, scale='auto'); c = arange(3)"
    daemon.ctl("eval", program, "x=x.cs16", "-o", "a=@one", "-o", "b=@two", "-o", "c=@three")
    for value, name in ("a", "one"), ("b", "two"), ("c", "three"):
        daemon.ctl("eval", program, "x=x.cs16", "-o", f"{value}=@alone")
        alone, together = (daemon.ctl("--json", "get", each).json for each in ("alone", name))
        assert alone | {"name": name} == together
    daemon.ctl("rm", "one", "two", "three", "alone")


@pytest.mark.parametrize("obstacle", ["a.npy", "b.npy", "c.npy", "daemon"])
def test_files_come_back_if_the_last_step_fails(start_daemon, obstacle):
    daemon = start_daemon()
    np.save("b.npy", 7)
    os.mkfifo("gate")
    outputs = [f"--output=y={name}" for name in ("a.npy", "b.npy", "c.npy", "@y", "gate")]
    # The last output is a few bytes more than a pipe holds, so eval waits just before its end.
    command = [BUILD / "bin/c32ctl", "--server", daemon.url, "eval", "y = ones(8200)", *outputs]
    descriptor = os.open("gate", os.O_RDONLY | os.O_NONBLOCK)
    with subprocess.Popen(command, env=environment()) as process, open(descriptor, "rb", 0) as gate:
        assert select.select([gate], [], [], 60)[0]
        os.set_blocking(gate.fileno(), True)
        if obstacle == "daemon":
            daemon.kill()
        else:
            Path(obstacle).unlink(missing_ok=True)
            os.mkdir(obstacle)
        gate.readall()
        assert process.wait(60) in (1, 3)
    assert set(os.listdir()) == {"b.npy", "gate", obstacle} - {"daemon"}
    assert obstacle == "b.npy" or np.load("b.npy") == 7
    assert obstacle == "daemon" or daemon.ctl("ls").stdout == ""


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize(
    "first, second",
    [
        ("p.npy", "./p.npy"),
        ("p.npy", "here/p.npy"),
        ("p.npy", "link.npy"),
        ("p.sigmf", "p.sigmf-meta,format=npy"),
        ("-", "/dev/stdout"),
    ],
)
def test_two_names_for_one_file_are_refused(daemon, first, second, exists):
    os.symlink(".", "here")
    os.symlink("p.npy", "link.npy")
    if exists:
        np.save("p.npy", 7)
    done = daemon.ctl(
        "eval", "a = ones(2); b = 2 * a", f"--output=a={first}", f"--output=b={second}", status=2
    )
    assert "two outputs go to" in done.stderr and len(os.listdir()) == 2 + exists


def test_links_and_dev_null(daemon):
    os.symlink("new.npy", "link.npy")
    np.save("one.npy", 0)
    os.link("one.npy", "other.npy")
    outputs = ["a=link.npy", "a=one.npy", "b=other.npy", "a=/dev/null", "b=/dev/null"]
    daemon.ctl("eval", "a = 1; b = 2", *(f"--output={output}" for output in outputs))
    assert [np.load(f"{name}.npy") for name in ("new", "one", "other")] == [1, 1, 2]
    assert os.path.islink("link.npy")


@pytest.mark.parametrize("path", ["-", "/dev/stdout", "/dev/fd/{}", "/proc/self/fd/{}"])
def test_a_descriptor_is_appended_to(daemon, path):
    for value in "12":
        with open("f", "ab") as file:
            target = path.format(file.fileno()) + ",format=f32"
            done = run(daemon, "eval", value, "-o", target, stdout=file, pass_fds=[file.fileno()])
        assert done.returncode == 0
    assert np.fromfile("f", "f4").tolist() == [1, 2]


@needs("hdf5", "wav")
@pytest.mark.parametrize("target", ["/dev/stdout,format=h5", "-,format=wav,rate=8e3"])
def test_a_format_that_cannot_be_appended_is_refused(daemon, target):
    Path("f").write_bytes(b"old")
    with open("f", "ab") as file:
        assert b"cannot be appended" in run(daemon, "eval", "1", "-o", target, stdout=file).stderr
    assert Path("f").read_bytes() == b"old"
