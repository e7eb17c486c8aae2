"""HDF5 and MATLAB files of several arrays: choosing one, and writing one while keeping the rest."""

import fcntl
import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from files import needs, read, refusal, same, write

from support import BUILD
from support.settings import environment

h5py = pytest.importorskip("h5py")
pytestmark = [pytest.mark.usefixtures("in_own_folder"), needs("hdf5", "mat")]

X = np.arange(6).reshape(2, 3) * (1 + 2j)


def refused_whole(daemon, target, array=X):
    """The message, after checking that the refusal left the file as it was."""
    path = Path(target.split(":")[0])
    before = path.read_bytes()
    said = write(daemon, array, target, status=1).stderr
    assert path.read_bytes() == before and not list(Path().glob(".c32ctl*"))
    return said


def start(daemon, *arguments, **options):
    command = [BUILD / "bin/c32ctl", "--server", daemon.url, *arguments]
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, env=environment(), **options
    )


# ---- HDF5 ----


@pytest.mark.parametrize("new", [2 * X, np.arange(5.0)], ids=["same type", "other type"])
def test_hdf5_keeps_other_datasets_and_all_attributes(daemon, new):
    with h5py.File("d.h5", "w") as file:
        file["note"], file["alias"] = "text", h5py.SoftLink("/g/x")
        x = file.create_dataset("g/x", data=X, compression="gzip")
        x.attrs.update(
            {"units": "V", "\u03c9": [1.5, 2], "tags": ["a", "bc"], "no": h5py.Empty("f")}
        )
        file.attrs["author"], file["g"].attrs["run"] = "me", 7
    for target in "d.h5:/g/x", "d.h5:/h/new", "d.h5":
        write(daemon, new, target)
    with h5py.File("d.h5") as file:
        for name in "g/x", "alias", "h/new", "data":
            same(file[name][...], new)
        assert (file["note"][()], file.attrs["author"], file["g"].attrs["run"]) == (
            b"text",
            "me",
            7,
        )
        kept = file["g/x"].attrs
        assert (kept["units"], list(kept["\u03c9"]), list(kept["tags"])) == (
            "V",
            [1.5, 2],
            ["a", "bc"],
        )
        assert kept["no"] == h5py.Empty("f")


def test_hdf5_refuses_what_would_lose_something(daemon):
    with h5py.File("other.h5", "w") as file:
        file["x"] = X
    with h5py.File("d.h5", "w") as file:
        file["g/x"], file["time"], file["far"] = X, [0, 1], h5py.ExternalLink("other.h5", "/")
        file["time"].make_scale()
        file["g/x"].dims[0].attach_scale(file["time"])
    other = Path("other.h5").read_bytes()
    assert "is a group" in refused_whole(daemon, "d.h5:/g")
    assert "is a group" in refused_whole(daemon, "d.h5:/")
    assert "cannot make" in refused_whole(daemon, "d.h5:/time/x")
    assert "is a link" in refused_whole(daemon, "d.h5:/far/x")
    assert Path("other.h5").read_bytes() == other
    assert "dimension scales" in refused_whole(daemon, "d.h5:/g/x", X[0])
    write(daemon, 2 * X, "d.h5:/g/x")
    with h5py.File("d.h5", "a") as file:
        assert file["g/x"].dims[0][0].name == "/time"
        file["y"] = X
        file.attrs["best"] = file["y"].ref
    assert "references" in refused_whole(daemon, "d.h5:/y", X[0])


def test_a_second_hard_link_keeps_the_old_values(daemon):
    with h5py.File("d.h5", "w") as file:
        file["a"] = X
        file["b"] = file["a"]
    write(daemon, 2 * X, "d.h5:a")
    same(read(daemon, "d.h5:a"), 2 * X)
    same(read(daemon, "d.h5:b"), X)


def test_a_dataset_that_cannot_be_opened_is_not_passed_over(daemon):
    with h5py.File("d.h5", "w") as file:
        file["small"], file["signal"] = [1.0], X
        header = h5py.h5o.get_info(file["signal"].id).addr
    with open("d.h5", "r+b") as file:
        datatype = file.read().index(b"r" + bytes(7), header) - 8
        file.seek(datatype)
        file.write(b"\x5b")  # version 5, class 11: the complex numbers of HDF5 2.0
    assert "/signal, which cannot be read" in refusal(daemon, "d.h5")
    assert "cannot open '/signal'" in refusal(daemon, "d.h5:/signal")
    assert "cannot open" in refused_whole(daemon, "d.h5:/signal")
    with h5py.File("e.h5", "w") as file:
        file["small"], file["signal"] = [1.0], h5py.ExternalLink("gone.h5", "/x")
    assert "/signal, which cannot be read" in refusal(daemon, "e.h5")


# ---- MATLAB ----

NESTED = {
    "s": {"iq": X, "inner": {"gain": np.array([[2.5]])}, "name": "text"},
    "runs": np.array([[(X.real,), (X.imag,)]], [("v", "O")]),
    "c": np.array(["text", X.real.astype("i2")], "O"),
}
PLACES = {"s.iq": X, "s.inner.gain": [[2.5]], "runs(2).v": X.imag, "c{2}": X.real}


def save_version_73(path):
    """NESTED and two variables. Classes are NUL-padded strings, as hdf5storage writes them."""

    def put(group, name, value, kind="double"):
        if np.iscomplexobj(value):
            value = np.rec.fromarrays([value.real, value.imag], names="real,imag")
        item = (
            group.create_group(name) if value is None else group.create_dataset(name, data=value.T)
        )
        item.attrs["MATLAB_class"] = np.bytes_(kind)
        return item

    def references(*items):
        return np.array([[item.ref for item in items]], h5py.ref_dtype)

    with h5py.File(path, "w", userblock_size=512) as file:
        put(file, "z", X.astype("c8"), "single").attrs.update(units="V", **{"Python.Shape": [2, 3]})
        put(file, "none", np.array([0, 3], "u8")).attrs["MATLAB_empty"] = np.uint8(1)
        s, hidden = put(file, "s", None, "struct"), file.create_group("#refs#")
        put(s, "iq", X)
        put(put(s, "inner", None, "struct"), "gain", np.array([[2.5]]))
        text = put(hidden, "a", np.array([[104, 105]], "u2"), "char")
        put(file, "c", references(text, put(hidden, "b", X.real.astype("i2"), "int16")), "cell")
        runs = references(put(hidden, "c", X.real), put(hidden, "d", X.imag))
        put(file, "runs", None, "struct")["v"] = runs.T
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(116) + bytes(8) + b"\0\2IM")


@pytest.mark.parametrize("version", ["5", "7", "7.3"])
def test_matlab_fields_and_cells_are_read_and_kept(daemon, version):
    if version == "7.3":
        save_version_73("m.mat")
        same(read(daemon, "m.mat:none"), np.zeros((0, 3)))
    else:
        scipy.io.savemat("m.mat", NESTED | {"z": X}, do_compression=version == "7")
        same(read(daemon, "m.mat"), X)
    same(read(daemon, "m.mat:z"), X)
    assert "s.inner.gain float64 (1, 1)" in refusal(daemon, "m.mat:s.absent")
    for place in "s", "c{1}":
        assert "not a full array" in refusal(daemon, f"m.mat:{place}")

    added = {"z": 3 * X.T, "flags": X.real > 2, "data": np.zeros((2, 0))}
    for name, value in added.items():
        write(daemon, value, f"m.mat:{name}".removesuffix(":data"))
    for place, expected in (PLACES | added).items():
        same(read(daemon, f"m.mat:{place}"), expected)
    if version == "7.3":
        with h5py.File("m.mat") as file:
            same(file["z"]["imag"], 3 * X.imag)
            assert dict(file["z"].attrs) == {"MATLAB_class": b"double", "units": "V"}
            assert file["flags"].attrs["MATLAB_class"] == b"logical"
    else:
        assert sorted(name for name, *_ in scipy.io.whosmat("m.mat")) == sorted(NESTED | added)
        theirs = scipy.io.loadmat("m.mat", simplify_cells=True)
        assert theirs["s"]["name"] == "text"
        same(theirs["z"], added["z"])


def test_a_setting_beside_a_larger_field_is_not_the_default(daemon):
    scipy.io.savemat("m.mat", {"fs": 1e6, "s": {"iq": X}})
    assert "s.iq complex128 (2, 3)" in refusal(daemon, "m.mat")


def test_matlab_files_that_cannot_be_added_to(daemon):
    scipy.io.savemat("old.mat", {"a": X}, format="4")
    same(read(daemon, "old.mat"), X)
    assert "version 5" in refused_whole(daemon, "old.mat:b")
    scipy.io.savemat("cut.mat", {"a": X, "c": X})
    os.truncate("cut.mat", os.path.getsize("cut.mat") - 8)
    assert "truncated" in refused_whole(daemon, "cut.mat:b")


# ---- Both ----


@pytest.mark.parametrize("name", ["d.h5", "d.mat"])
def test_a_file_that_is_busy_or_foreign_is_left_alone(daemon, name):
    Path(name).write_text("notes")
    assert "it is not" in refused_whole(daemon, f"{name}:b")
    Path(name).write_text("")
    write(daemon, X, f"{name}:a")
    with open(name) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        assert "open for writing" in refused_whole(daemon, f"{name}:b")
    daemon.ctl("eval", "2 * x", f"x={name}:a", "-o", f"{name}:a")
    same(read(daemon, name), 2 * X)


@pytest.mark.parametrize("swmr", [False, True])
def test_a_file_that_h5py_is_writing(daemon, swmr):
    with h5py.File("d.h5", "w", libver=("v110", "v110")) as file:
        file["a"] = X
        file.flush()
        if swmr:
            file.swmr_mode = True
        assert "open for writ" in refused_whole(daemon, "d.h5:/c")


def test_a_writer_that_takes_no_lock(daemon):
    write(daemon, X, "d.mat:a")
    with open("d.mat") as file:
        try:
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except OSError:
            pytest.skip("this file system has no leases")
    with open("d.mat", "ab"):
        assert "open for writing" in refused_whole(daemon, "d.mat:b")


@pytest.mark.parametrize("name", ["d.h5", "d.mat"])
def test_a_full_disk_leaves_the_old_file(daemon, name):
    write(daemon, X, f"{name}:a")
    before = Path(name).read_bytes()

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))

    process = start(daemon, "eval", "ones(99999)", "-o", f"{name}:a", preexec_fn=limit)
    assert b"cannot write" in process.communicate()[1] and process.returncode == 1
    assert Path(name).read_bytes() == before and not list(Path().glob(".c32ctl*"))


@pytest.mark.parametrize("event", ["signal", "other writer"])
def test_a_write_that_is_disturbed_midway_loses_nothing(daemon, event):
    write(daemon, X, "d.h5:a")
    process = start(daemon, "eval", "x", "x=-,format=f32", "--chunk", "1000", "-o", "d.h5:b")
    process.stdin.write(bytes(40000))
    process.stdin.flush()
    deadline = time.monotonic() + 20
    while not any(path.stat().st_size for path in Path().glob(".c32ctl*")):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    if event == "signal":
        process.send_signal(signal.SIGINT)
        process.communicate()
    else:
        write(daemon, 2 * X, "d.h5:c")
        assert b"changed it meanwhile" in process.communicate()[1] and process.returncode == 1
        same(read(daemon, "d.h5:c"), 2 * X)
    same(read(daemon, "d.h5:a"), X)
