"""SigMF, BART, MATLAB, HDF5 and WAV, against the packages that people use for them."""

import json
import os
import shutil
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from files import needs, read, refusal, same, write
from scipy.io import wavfile

from support import BUILD, random_array, shared, widen
from support.settings import environment

pytestmark = pytest.mark.usefixtures("in_own_folder")


@pytest.fixture
def h5py():
    return pytest.importorskip("h5py")


@pytest.fixture
def sigmf():
    return pytest.importorskip("sigmf")


# ---- The public samples ----


def test_the_npy_sample(daemon):
    path = shared("samples/cartesian_ksp.npy")
    same(read(daemon, path), np.load(path))


def test_the_sigmf_sample(daemon, sigmf):
    path = shared("samples/sigmf_logo.sigmf-meta")
    expected = sigmf.fromfile(str(path), autoscale=False).read_samples()
    for name in path, path.with_suffix(".sigmf-data"), path.with_suffix(""):
        same(read(daemon, name), expected)


@needs("mat")
@pytest.mark.parametrize("version", ["v7", "v73"])
def test_the_matlab_samples(daemon, version):
    expected = scipy.io.loadmat(shared("samples/complex_v7.mat"))["imaginary"]
    same(read(daemon, shared(f"samples/complex_{version}.mat")), expected)


@needs("hdf5")
def test_the_hdf5_sample(daemon, h5py):
    path, name = shared("samples/REE_RSLC_out17.h5"), "/science/LSAR/SLC/swaths/frequencyA/HH"
    with h5py.File(path) as file:
        assert read(daemon, f"{path}:{name}").tobytes() == file[name][...].tobytes()
    assert f"{name} complex32 (129, 129)" in refusal(daemon, path)


# ---- SigMF ----


def recording(data, captures=(), **fields):
    meta = {"global": {f"core:{key}": value for key, value in fields.items()}}
    meta["captures"] = [{f"core:{key}": value for key, value in c.items()} for c in captures]
    Path("r.sigmf-meta").write_text(json.dumps(meta))
    Path("r.sigmf-data").write_bytes(data)


@pytest.mark.parametrize("kind", "rc")
@pytest.mark.parametrize("part", "f32 f64 i32 i16 u32 u16 i8 u8".split())
def test_every_sigmf_datatype(daemon, kind, part):
    for order, mark in [("", "|")] if part[1] == "8" else [("_le", "<"), ("_be", ">")]:
        dtype = np.dtype(f"{mark}{part[0]}{int(part[1:]) // 8}")
        limits = np.finfo(dtype) if part[0] == "f" else np.iinfo(dtype)
        parts = np.array([limits.min, limits.max, 1, 2, 3, 100], dtype)
        recording(parts.tobytes(), datatype=kind + part + order)
        expected = parts.astype(float)
        if kind == "c":
            expected = (expected - (limits.max / 2 if part[0] == "u" else 0)).view(complex)
        same(read(daemon, "r"), expected)
        if part[0] != "f":
            full = 2 ** (int(part[1:]) - 1)
            centred = expected - full * (kind + part[0] == "ru")
            same(read(daemon, "r,units=fullscale"), centred / full)


def test_sigmf_channels_headers_and_trailer(daemon):
    x = np.arange(20, dtype="<i2").reshape(10, 2)
    captures = [
        {"sample_start": 50, "header_bytes": 3, "frequency": 1e9},
        {"sample_start": 54, "header_bytes": 5, "frequency": 2e9},
    ]
    data = b"abc" + x[:4].tobytes() + b"defgh" + x[4:].tobytes() + b"the end"
    fields = {"num_channels": 2, "trailing_bytes": 7, "offset": 50, "sample_rate": 8e3}
    recording(data, captures, datatype="ri16_le", dataset="r.dat", **fields)
    os.rename("r.sigmf-data", "r.dat")
    same(read(daemon, "r.sigmf-meta"), x)
    same(read(daemon, "r.sigmf-meta,offset=5,count=3"), x[5:8])
    described = daemon.ctl("--json", "info", "r,offset=5").json
    assert (described["rate"], described["frequency"]) == (8e3, 2e9)


@pytest.mark.parametrize(
    "fields, text",
    [
        ({}, "no core:datatype"),
        ({"datatype": "cf32"}, "_le or _be"),
        ({"datatype": "cf16_le"}, "'cf16_le'"),
        ({"datatype": "ri8", "num_channels": 0}, "core:num_channels"),
        ({"datatype": "ri8", "sample_rate": "fast"}, "core:sample_rate is not a number"),
        ({"datatype": "ri8", "trailing_bytes": 9}, "truncated"),
        ({"datatype": "ri8", "dataset": "../r"}, "beside"),
    ],
)
def test_bad_sigmf(daemon, fields, text):
    recording(bytes(8), **fields)
    assert text in refusal(daemon, "r")


def test_sigmf_that_ends_before_its_last_capture(daemon):
    for start, warned in (8, False), (9, True):
        recording(bytes(8), [{"sample_start": 0}, {"sample_start": start}], datatype="ri8")
        assert ("may be truncated" in daemon.ctl("info", "r").stderr) == warned


@pytest.mark.parametrize("shape, dtype", [((50,), "complex64"), ((9, 3), "float32")])
def test_our_sigmf_is_valid(daemon, sigmf, rng, shape, dtype):
    x = random_array(rng, shape, dtype)
    write(daemon, x, "y.sigmf-meta,rate=2e6,frequency=433.92e6")
    sigmf.validate.validate(json.loads(Path("y.sigmf-meta").read_text()))
    file = sigmf.fromfile("y.sigmf-meta")
    same(file.read_samples(), x)
    assert file.get_global_field("core:sample_rate") == 2e6
    assert file.get_captures()[0]["core:frequency"] == 433.92e6


# ---- BART ----


def test_bart_both_ways(daemon, rng):
    x = random_array(rng, (37, 1, 5, 3), "complex64")
    Path("K.CFL").write_bytes(x.tobytes("F"))
    Path("K.HDR").write_text("# Dimensions\r\n37 1 5 3" + " 1" * 12 + " \r\n# Command\r\nfft 7\r\n")
    same(read(daemon, "K.HDR"), x)
    write(daemon, x, "y.cfl")
    assert Path("y.cfl").read_bytes() == x.tobytes("F")
    assert Path("y.hdr").read_text().split("\n")[:2] == ["# Dimensions", "37 1 5 3 " + "1 " * 12]
    same(read(daemon, "y,offset=30"), x[30:])


@pytest.mark.parametrize(
    "header, text",
    [
        ("# Dimensions\n2 3\n", "truncated"),
        ("# Dimensions\n3\n", "takes 24"),
        (f"# Dimensions\n{2**40} {2**40}\n", "too large"),
        ("# Dimensions\n2 two\n", "k.hdr: line 2: 'two'"),
        ("ENVI\nsamples = 4\n", "not a BART header"),
    ],
)
def test_bad_bart(daemon, header, text):
    Path("k.cfl").write_bytes(bytes(32))
    Path("k.hdr").write_text(header)
    assert text in refusal(daemon, "k")


# ---- MATLAB ----


@needs("mat")
@pytest.mark.parametrize("compressed", [False, True])
def test_matlab_variables(daemon, compressed):
    x = np.arange(24).reshape(2, 3, 4)
    variables = {
        code: (x - 5 * (code[0] != "u")).astype(code) for code in "i1 u1 i2 u2 i4 u4 i8 f4".split()
    }
    variables |= {"c8": (x - 2j * x).astype("c8"), "flag": x > 7}
    scipy.io.savemat("m.mat", variables | {"note": "text"}, do_compression=compressed)
    for name, expected in variables.items():
        same(read(daemon, f"m.mat:{name},offset=1"), expected[1:])
    assert "10 arrays" in refusal(daemon, "m.mat")
    assert "c8 complex64 (2, 3, 4)" in refusal(daemon, "m.mat:absent")
    assert "'note' is not" in refusal(daemon, "m.mat:note")
    os.truncate("m.mat", os.path.getsize("m.mat") - 9)
    assert "truncated" in refusal(daemon, "m.mat:i1")


@needs("mat", "wav")
def test_a_matlab_row_is_one_signal(daemon):
    scipy.io.savemat("m.mat", {"s": (x := np.arange(500.0) / 512)})
    row = "x=m.mat,rate=1000"
    assert "for 0.5 s" in daemon.ctl("info", row[2:]).stdout
    daemon.ctl("eval", "a = x[0]; x[:, ::4].T", row, "-o", "a=whole.wav", "-o", "fourth.sigmf")
    assert daemon.ctl("--json", "info", "whole.wav").json["rate"] == 1000
    assert daemon.ctl("--json", "info", "fourth").json["rate"] == 250

    stream = ["eval", "sum(x)", "--chunk", "250"]
    assert ",shape=-1" in daemon.ctl(*stream, row).stderr
    vector = daemon.ctl(*stream, row + ",shape=-1")
    assert (vector.stdout, vector.stderr) == (f"{x[:250].sum()}\n{x[250:].sum()}\n", "")
    assert ",shape=-1" in daemon.ctl("eval", "x", row, "-o", "y.wav", status=1).stderr
    assert ",shape=-1" in daemon.ctl("eval", "x", row, "-o", "y.sigmf").stderr
    assert "it is a row" in refusal(daemon, "m.mat,count=9")


@needs("mat")
def test_a_matlab_header_that_claims_too_much(daemon):
    scipy.io.savemat("m.mat", {"a": np.ones((3, 7))})
    content = (
        Path("m.mat").read_bytes().replace(struct.pack("2i", 3, 7), struct.pack("2i", 2**20, 2**20))
    )
    Path("m.mat").write_bytes(content)
    assert "too short" in refusal(daemon, "m.mat")


@needs("mat")
@pytest.mark.parametrize(
    "shape, dtype", [((3, 4, 5), "c8"), ((6,), "f8"), ((), "i8"), ((2, 2), "?")]
)
def test_scipy_reads_our_matlab(daemon, rng, shape, dtype):
    x = (
        random_array(rng, shape, "complex64")
        if dtype == "c8"
        else rng.integers(0, 3, shape).astype(dtype)
    )
    write(daemon, x, "y.mat:result")
    same(scipy.io.loadmat("y.mat")["result"], np.atleast_2d(x))


# ---- HDF5 ----


@needs("hdf5")
def test_hdf5_datasets(daemon, h5py):
    x = np.arange(60).reshape(3, 4, 5)
    plain = {code: x.astype(">" + code) for code in "i1 u2 i4 u8 f2 f8 c8".split()} | {
        "flag": x > 7
    }
    swapped = np.rec.fromarrays([-x, x], [("imag", "<i2"), ("real", "<i2")])
    with h5py.File("d.h5", "w") as file:
        for name, array in (plain | {"g/swapped": swapped}).items():
            file.create_dataset(name, data=array, chunks=(2, 3, 2), compression="gzip")
        file["note"], file["large"] = "text", np.array([2**63], "u8")
        file.create_dataset("odd", (9,), "f4", compression=300, allow_unknown_filter=True)
    for name, expected in (plain | {"g/swapped": x - 1j * x}).items():
        same(read(daemon, f"d.h5:/{name},offset=1"), expected[1:])
    assert "/g/swapped ci16 (3, 4, 5)" in refusal(daemon, "d.h5")
    assert "not real or complex" in refusal(daemon, "d.h5:note")
    assert read(daemon, "d.h5:large").tolist() == [2**63]
    assert "needs the HDF5 filter" in refusal(daemon, "d.h5:odd")
    os.truncate("d.h5", os.path.getsize("d.h5") // 2)
    assert "truncated" in refusal(daemon, "d.h5:i1")


@needs("hdf5")
@pytest.mark.parametrize(
    "shape, dtype", [((7, 9), "complex32"), ((), "complex128"), ((0, 2), "float32")]
)
def test_h5py_reads_our_hdf5(daemon, h5py, rng, shape, dtype):
    x = random_array(rng, shape, dtype)
    for _ in range(2):
        write(daemon, x, "y.h5:/a/b")
    with h5py.File("y.h5") as file:
        assert file["a/b"].dtype == x.dtype
        same(widen(file["a/b"][...]), widen(x))


@needs("hdf5")
def test_hdf5_in_pieces_that_end_within_rows(daemon, h5py, rng):
    x = rng.integers(0, 99, (11, 37, 101)).astype(float)
    np.save("x.npy", x)
    daemon.ctl("eval", "x", "x=x.npy", "--chunk", 4, "-o", "y.h5")
    with h5py.File("y.h5") as file:
        same(file["data"][...], x)
    assert daemon.ctl("--json", "info", "y.h5").json["rms"] == pytest.approx(
        np.sqrt(np.mean(x**2)), 1e-12
    )


# ---- WAV ----


def wav(data, bits=16, length=None, after=b""):
    form = struct.pack("<4sIHHIIHH", b"fmt ", 16, 1, 2, 8000, 2000 * bits, bits // 4, bits)
    total = 36 + (len(data) + len(after) if length is None else length)
    chunk = struct.pack("<4sI", b"data", len(data) if length is None else length)
    return (
        struct.pack("<4sI4s", b"RIFF", min(total, 2**32 - 1), b"WAVE") + form + chunk + data + after
    )


PAIRS = np.arange(-20, 20, dtype="<i2") * 700
IQ = PAIRS.astype(float).view(complex) / 32768


@needs("wav")
@pytest.mark.parametrize("code", ["u1", "i2", "i4", "f4", "f8"])
def test_wav_channels(daemon, code):
    x = (np.arange(30).reshape(10, 3) * 8).astype(code)
    counts = x - 128.0 * (code == "u1")
    full = {"u1": 2**7, "i2": 2**15, "i4": 2**31}.get(code, 1)
    for channels, expected in [
        (x[:, 0], counts[:, 0]),
        (x[:, :2], counts[:, 0] + 1j * counts[:, 1]),
        (x, counts),
    ]:
        wavfile.write("x.wav", 8000, channels)
        same(read(daemon, "x.wav"), expected / full)
        same(read(daemon, "x.wav,units=counts"), expected)


@needs("wav")
@pytest.mark.parametrize("length", [0, 16, 4000, 2**31 - 1, 2**32 - 1])
def test_wav_lengths_that_recorders_leave(daemon, length):
    Path("x.wav").write_bytes(wav(PAIRS.tobytes(), length=length))
    same(read(daemon, "x.wav"), IQ)
    assert "the 20 that it has" in daemon.ctl("info", "x.wav").stderr


@needs("wav")
def test_other_forms_of_wav(daemon):
    data = PAIRS.tobytes()
    Path("tagged.wav").write_bytes(wav(data, after=b"LIST\4\0\0\0INFO"))
    three = (PAIRS.astype("<i4") * 99).view("u1").reshape(-1, 4)[:, :3]
    Path("deep.wav").write_bytes(wav(three.tobytes(), bits=24))
    sizes = struct.pack("<4sIQQQI", b"ds64", 28, 72 + len(data), len(data), 20, 0)
    Path("wide.wav").write_bytes(
        b"RF64\xff\xff\xff\xffWAVE" + sizes + wav(data, length=2**32 - 1)[12:]
    )
    same(read(daemon, "tagged.wav"), IQ)
    same(read(daemon, "deep.wav"), IQ * 99 / 256)
    same(read(daemon, "wide.wav,offset=3"), IQ[3:])
    same(read(daemon, "-,format=wav", stdin=wav(data)), IQ)
    same(read(daemon, "-,format=wav", stdin=wav(data, length=2**31 - 1)), IQ)


@needs("wav")
@pytest.mark.parametrize("chunk", [[], ["--chunk", "16"]])
def test_scipy_reads_our_wav(daemon, chunk):
    Path("x.wav").write_bytes(wav(PAIRS.tobytes()))
    command = "eval", "y = x / 2; real(x)[::2]", "x=x.wav", *chunk, "-o", "y=y.wav", "-o"
    daemon.ctl(*command, "z.wav")
    assert "rate=" in daemon.ctl("eval", "fft(x)", "x=x.wav", "-o", "f.wav", status=1).stderr
    for name, rate, expected in ("y", 8000, PAIRS.reshape(-1, 2) / 2), ("z", 4000, PAIRS[::4]):
        assert wavfile.read(f"{name}.wav")[0] == rate
        same(wavfile.read(f"{name}.wav")[1], expected / 32768)


@needs("wav")
@pytest.mark.parametrize("bits", [8, 16, 24, 32])
def test_pcm_wav_is_written_and_copied_exactly(daemon, bits):
    full = 2 ** (bits - 1)
    x = np.array([[0, 0.5], [-1, 1], [1.4 / full, -2.6 / full]])
    counts = np.array([[0, full // 2], [-full, full - 1], [1, -3]])
    assert write(daemon, x, f"y.wav,rate=8000,bits={bits}").stderr == ""
    # SciPy leaves 8 bits unsigned, and puts 24 in the high bits of 32.
    same(wavfile.read("y.wav")[1], {8: counts + 128, 24: counts * 256}.get(bits, counts))
    for units in "", ",units=counts":
        daemon.ctl("eval", "x", f"x=y.wav{units}", "-o", f"z.wav,bits={bits}{units}")
        assert Path("z.wav").read_bytes() == Path("y.wav").read_bytes()


@needs("wav")
def test_clipping_in_wav_is_a_warning(daemon):
    x = np.array([0.25, 3, -2, 0], "f4")
    said = write(daemon, x, "y.wav,rate=8000,bits=16").stderr
    assert "2 values" in said and "were clipped" in said
    same(wavfile.read("y.wav")[1], [8192, 32767, -32768, 0])
    assert "players will clip" in write(daemon, x, "y.wav,rate=8000").stderr
    same(wavfile.read("y.wav")[1], x)


@needs("wav")
def test_counts_are_not_clipped_to_their_signs(daemon):
    PAIRS.tofile("x.cs16")
    command = "eval", "x * 1", "x=x.cs16,rate=8000", "-o"
    assert "units=counts" in daemon.ctl(*command, "y.wav,bits=16", status=1).stderr
    assert not os.path.exists("y.wav")
    daemon.ctl(*command, "y.wav,units=counts")
    same(wavfile.read("y.wav")[1], PAIRS.reshape(-1, 2))


@needs("wav")
@pytest.mark.parametrize("extension, code, gain", [("cs16", "<i2", 1), ("cs8", "i1", 256)])
def test_an_integer_array_becomes_pcm_of_the_same_loudness(daemon, extension, code, gain):
    (parts := np.array([-128, 127, 0, 5], code)).tofile(f"x.{extension}")
    daemon.ctl("put", "cli_pcm", f"x.{extension}")
    daemon.ctl("get", "cli_pcm", "y.wav,rate=8000")
    daemon.ctl("eval", "x", "x=@cli_pcm", "-o", "z.wav,rate=8000")
    daemon.ctl("rm", "cli_pcm")
    for name in "y.wav", "z.wav":
        same(wavfile.read(name)[1], parts.astype(int).reshape(2, 2) * gain)


@needs("wav")
@pytest.mark.parametrize("source", ["x.npy", "@cli_counts"])
def test_counts_held_as_floats_are_not_written_too_loud(daemon, source):
    np.save("x.npy", counts := np.array([16384, -300, 5], "f4"))
    daemon.ctl("put", "cli_counts", "x.npy")
    command = "eval", "-o", "y.wav,rate=8000", "0 - x", f"x={source}"
    assert "reach 16384" in daemon.ctl(*command, status=1).stderr
    assert not os.path.exists("y.wav")
    for units, dtype in ("counts", "i2"), ("fullscale", "f4"):
        daemon.ctl(*command[:2], f"y.wav,rate=8000,units={units}", *command[3:])
        written = wavfile.read("y.wav")[1]
        assert written.dtype == dtype and written.tolist() == (-counts).tolist()
    daemon.ctl("rm", "cli_counts")


@needs("wav")
@pytest.mark.parametrize("chunk", [(), ("--chunk", "1")])
@pytest.mark.parametrize(
    "extension, code, centre, gain",
    [("cs16", "<i2", 0, 1), ("cs8", "i1", 0, 256), ("cu8", "u1", 127.5, 256)],
)
def test_a_copy_of_counts_keeps_its_loudness(daemon, extension, code, centre, gain, chunk):
    (parts := np.array([0, 127, 100, 5], code)).tofile(f"x.{extension}")
    source = f"x=x.{extension},rate=8000"
    assert not daemon.ctl("eval", "y = x; x", source, *chunk, "-o", "x.wav", "-o", "y=y.wav").stderr
    for name in "x.wav", "y.wav":
        same(wavfile.read(name)[1], (parts.astype(int).reshape(2, 2) - centre) * gain)


@needs("wav")
@pytest.mark.parametrize("chunk", [(), ("--chunk", "1")])
@pytest.mark.parametrize("extension", ["cs16", "cu16"])
def test_a_result_in_counts_is_not_written_too_loud(daemon, extension, chunk):
    np.array([16384, -300, 5, 7], "<i2").tofile(f"x.{extension}")
    source, output = f"x=x.{extension},rate=8000", (*chunk, "-o", "y.wav")
    assert "units=fullscale" in daemon.ctl("eval", "x / 2", source, *output, status=1).stderr
    assert not os.path.exists("y.wav")
    for program, units in ("x / 2", ",units=fullscale"), ("x / 65536", ""):
        daemon.ctl("eval", program, source + units, *output)
        assert abs(wavfile.read("y.wav")[1][0, 0]) == pytest.approx(0.25, abs=1e-4)
    daemon.ctl("eval", "angle(x)", source, *output)


@needs("wav", "png")
def test_a_new_shape_keeps_the_duration(daemon):
    wavfile.write("x.wav", 8000, x := np.arange(4000, dtype="f4"))
    np.save("x.npy", x)
    assert "8000 Hz, for 0.5 s" in daemon.ctl("info", "x.wav,shape=-1x100").stdout

    def picture(source, options=""):
        daemon.ctl("plot", source, "-o", f"p.png,title=x{options}")
        return Path("p.png").read_bytes()

    rows = picture("x.npy,shape=-1x100,rate=80")
    assert rows != picture("x.npy,shape=-1x100,rate=8000")
    assert rows == picture("x.wav,shape=-1x100") == picture("x.wav", ",shape=-1x100")


# ---- All of them ----


@needs("mat", "hdf5", "wav")
@pytest.mark.parametrize(
    "name, text", [("x.mat", "MATLAB"), ("x.h5", "HDF5"), ("x.wav", "WAV"), ("x.csv", "binary")]
)
def test_a_file_that_is_not_what_its_name_says(daemon, name, text):
    with open(name, "wb") as file:
        np.save(file, np.arange(99))
    message = refusal(daemon, name)
    assert message.startswith(f"c32ctl: {name}: ") and text in message


@needs("mat", "hdf5", "wav")
@pytest.mark.parametrize("extension", ["npy", "wav", "h5", "mat", "txt"])
def test_another_format_under_a_raw_name(daemon, extension):
    write(daemon, np.arange(99.0) / 128, f"x.{extension},rate=8000")
    os.rename(f"x.{extension}", "x.u8")
    assert "not as raw samples" in refusal(daemon, "x.u8")
    same(read(daemon, "x.u8,format=u8"), np.fromfile("x.u8", "u1"))


def test_a_module_that_is_absent():
    program = shutil.copy(BUILD / "bin/c32ctl", os.makedirs("bin") or "bin")
    done = subprocess.run(
        [program, "info", "x.h5"], capture_output=True, text=True, env=environment()
    )
    assert done.returncode == 1 and "built without the library for hdf5" in done.stderr


@pytest.mark.parametrize("name", ["y.cfl", pytest.param("y.mat", marks=needs("mat"))])
def test_column_major_files_are_written_in_pieces(daemon, name):
    pairs = np.arange(41 * 23 * 19 * 2).astype("<i2")
    pairs.tofile("x.cs16")
    daemon.ctl("put", "cli_pairs", "x.cs16,shape=41x23x19")
    daemon.ctl("get", "cli_pairs", name)
    daemon.ctl("rm", "cli_pairs")
    same(read(daemon, name), pairs.astype(float).view(complex).reshape(41, 23, 19))
