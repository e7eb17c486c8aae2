""".npy and raw files, in and out of c32ctl."""

import io
import os
import pickle
import struct

import numpy as np
import pytest
from files import needs, read, refusal, same, write

from support import random_array, stored, widen

pytestmark = pytest.mark.usefixtures("in_own_folder")


def npy(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def headed(header, data=b""):
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header.encode() + data


def described(descr="'<f4'", shape="(2,)"):
    return headed(f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}, }}\n", bytes(8))


def copied(daemon, source, **options):
    """The array as the server stores it, and as c32ctl then writes it."""
    daemon.ctl("put", "cli_copy", source, **options)
    written = daemon.ctl("get", "cli_copy", "-").data
    daemon.ctl("rm", "cli_copy")
    return np.load(io.BytesIO(written))


@pytest.mark.parametrize("code", "? i1 u1 i2 i4 i8 f2 f4 f8 c8 c16 u2 u4 u8".split())
def test_every_dtype_in_the_other_byte_order_and_layout(daemon, code):
    x = np.arange(30).reshape(2, 3, 5) * (1 + 2j if code[0] == "c" else 3)
    x = np.asfortranarray(x.astype(">" + code))
    np.save("x.npy", x)
    y = copied(daemon, "x.npy")
    assert y.dtype == code
    assert y.flags.c_contiguous and np.array_equal(x, y)


@pytest.mark.parametrize(
    "version, shape", [((1, 0), ()), ((2, 0), (0, 3)), ((3, 0), (1,) * 16), ((1, 0), (70, 9))]
)
def test_versions_and_shapes_down_a_pipe(daemon, rng, version, shape):
    x = np.array(random_array(rng, shape, "complex64"), order="F")
    y = copied(daemon, "-", stdin=npy(x, version))
    assert y.shape == shape and np.array_equal(x, y)


def test_records_are_complex(daemon, rng):
    half = random_array(rng, (5,), "complex32")
    assert (
        copied(daemon, "-", stdin=npy(half.astype(half.dtype.newbyteorder()))).tobytes()
        == half.tobytes()
    )
    counts = np.array([(1, -2), (32767, 4)], [("real", "<i2"), ("imag", "<i2")])
    assert copied(daemon, "-", stdin=npy(counts)).tolist() == [1 - 2j, 32767 + 4j]
    old = headed('{"shape":(1L,),"fortran_order":False,"descr":"<f8"}', struct.pack("<d", 7))
    assert copied(daemon, "-", stdin=old).tolist() == [7]


def test_what_npy_cannot_hold_is_widened_exactly(daemon, rng):
    np.save("x.npy", x := random_array(rng, (9000,), "complex64"))
    daemon.ctl("eval", "astype(x, bcomplex32)", "x=x.npy", "-o", "y.npy")
    assert np.array_equal(np.load("y.npy"), widen(stored(x, "bcomplex32")))
    bits = np.arange(65536, dtype=np.uint16).view(np.float16)
    np.save("h.npy", bits)
    daemon.ctl("eval", "astype(h, float16)", "h=h.npy", "-o", "h.f32")
    assert np.array_equal(np.fromfile("h.f32", "f4"), bits.astype("f4"), equal_nan=True)


@pytest.mark.parametrize("order", "CF")
def test_a_file_of_several_pieces(daemon, order):
    x = np.arange(1001 * 2200).reshape(1001, 2200)
    np.save("x.npy", np.array(x, order=order))
    daemon.ctl("eval", "x + 1", "x=x.npy,offset=3", "-o", "y.npy")
    assert np.array_equal(np.load("y.npy"), x[3:] + 1)


@pytest.mark.parametrize(
    "content, text",
    [
        (b"", "empty"),
        (b"1, 2, 3\n", "not a .npy file"),
        (pickle.dumps([1]), "pickle"),
        (npy(np.array([{}])), "pickled"),
        (b"PK\3\4 and so on", ".npz"),
        (b"\x93NUMPY\4\0\0\0", "version 4"),
        (b"\x93NUMPY\2\0\xff\xff\xff\xff", "too many"),
        (npy(np.ones(4))[:40], "truncated"),
        (npy(np.ones(4))[:-1], "truncated"),
        (npy(np.array(["text"])), "no dtype for '<U4'"),
        (npy(np.zeros(2, [("a", "f4"), ("b", "f4")])), "records"),
        (npy(np.zeros((1,) * 17)), "more than 16 axes"),
        (described(shape="(-2,)"), "damaged"),
        (described(shape=f"({2**40},)"), "truncated"),
        (described(shape=f"({2**40}, {2**40})"), "too large"),
        (described(shape=f"({2**70},)"), "too large"),
        (headed("{'descr': '<f4'}"), "damaged"),
    ],
    ids=range(17),
)
def test_a_bad_file_is_refused_by_name(daemon, tmp_path, content, text):
    (tmp_path / "bad.npy").write_bytes(content)
    message = daemon.ctl("eval", "x + 1", "x=bad.npy", "-o", "y.npy", status=1).stderr
    assert message.startswith("c32ctl: bad.npy: ") and text in message
    assert os.listdir() == ["bad.npy"]


def test_a_pipe_that_ends_early(daemon):
    cut = npy(np.ones(100))[:-9]
    assert "truncated" in daemon.ctl("eval", "x", "x=-", stdin=cut, status=1).stderr


@pytest.mark.parametrize(
    "extension, code, centre",
    [
        ("cfile", "f4", 0),
        ("CF64", "f8", 0),
        ("sc16", "i2", 0),
        ("cs8", "i1", 0),
        ("cu8", "u1", 127.5),
        ("complex", "f4", 0),
        ("complex16s", "i1", 0),
        ("complex16u", "u1", 127.5),
        ("complex32s", "i2", 0),
    ],
)
def test_raw_iq_both_ways(daemon, extension, code, centre):
    parts = np.array([0, 1, 127, 3, 100, 5], code)
    parts.tofile(f"x.{extension}")
    daemon.ctl("eval", "y = x * 1", f"x=x.{extension}", "-o", "y.npy", "-o", f"y=y.{extension}")
    assert np.array_equal(np.load("y.npy"), (parts.astype(float) - centre).view(complex))
    assert np.array_equal(np.fromfile(f"y.{extension}", code), parts)


@pytest.mark.parametrize("path", ["x.bin", "-"])
def test_the_options_of_a_source(daemon, tmp_path, path):
    content = b"head!" + np.arange(20, dtype="i2").tobytes() + b"?"
    (tmp_path / "x.bin").write_bytes(content)

    def show(options, **more):
        source = f"x={path},format=s16,header=5,{options}"
        return daemon.ctl("--json", "eval", "x", source, stdin=content, **more)

    assert show("offset=2,count=4,shape=2x2").json["outputs"][0]["values"] == [[2, 3], [4, 5]]
    rest = show("offset=16,shape=-1x2")
    assert rest.json["outputs"][0]["values"] == [[16, 17], [18, 19]]
    assert "partial sample" in rest.stderr
    assert "(-1, 3)" in show("shape=-1x3", status=1).stderr
    assert "offset=" in show("offset=21", status=1).stderr
    assert "21" in show("count=21", status=1).stderr


def test_writing_integers_rounds_and_saturates(daemon):
    done = daemon.ctl("eval", "array([1.5 + 2.5j, 1e6 - 1e6j, nan])", "-o", "y.cs16")
    assert np.fromfile("y.cs16", "i2").tolist() == [2, 2, 32767, -32768, 0, 0]
    assert "2 samples did not fit ci16" in done.stderr
    assert "is complex" in daemon.ctl("eval", "1j", "-o", "y.f32", status=1).stderr
    assert os.listdir() == ["y.cs16"]


def test_a_target_may_be_the_source_or_a_link(daemon):
    np.save("a,b=1.npy", np.arange(4))
    os.chmod("a,b=1.npy", 0o600)
    os.symlink("a,b=1.npy", "link.npy")
    daemon.ctl("eval", "x[::-1]", "x=a,b=1.npy", "-o", "link.npy,shape=2x-1")
    assert os.path.islink("link.npy") and os.stat("link.npy").st_mode & 0o777 == 0o600
    assert np.load("a,b=1.npy").tolist() == [[3, 2], [1, 0]]


def test_a_file_may_have_the_name_of_a_constant(daemon):
    np.save("e.npy", [4, 5])
    assert copied(daemon, "e.npy").tolist() == [4, 5]
    assert daemon.ctl("--json", "eval", "x * 2", "x=e.npy").json["outputs"][0]["values"] == [8, 10]


def test_put_warns_of_a_dropped_imaginary_part(daemon):
    np.save("x.npy", [1e300 + 2j])
    said = daemon.ctl("put", "cli_real", "x.npy", "--dtype", "float32").stderr
    daemon.ctl("rm", "cli_real")
    assert "drops the imaginary part" in said and said.count("overflow") == 1


@pytest.mark.parametrize(
    "extension, code, zero",
    [
        ("cs16", "i2", 0),
        ("cs8", "i1", 0),
        ("cu8", "u1", 127.5),
        ("s16", "i2", 0),
        ("u8", "u1", 128),
    ],
)
def test_integers_at_full_scale_both_ways(daemon, extension, code, zero):
    limits = np.iinfo(code)
    (parts := np.array([limits.min, limits.max, 0, 64], code)).tofile(f"x.{extension}")
    expected = (parts.astype(float) - zero) / 2 ** (limits.bits - 1)
    x = read(daemon, f"x.{extension},units=fullscale")
    same(x, expected.view(complex) if extension[0] == "c" else expected)
    target = f"y.{extension},units=fullscale"
    assert write(daemon, x, target).stderr == ""
    same(np.fromfile(f"y.{extension}", code), parts)
    assert "1 samples did not fit" in write(daemon, np.array([1, -1, 1.5]), target).stderr


def test_a_signal_of_unit_size_is_not_rounded_away(daemon):
    x = np.array([0.25 - 0.75j])
    assert "units=fullscale" in write(daemon, x, "y.cs16", status=1).stderr
    assert not os.path.exists("y.cs16")
    write(daemon, x, "y.cs16,units=counts")
    same(np.fromfile("y.cs16", "i2"), [0, -1])
    assert write(daemon, np.array([0.5 - 0.5j]), "quiet.cu8").stderr == ""
    same(np.fromfile("quiet.cu8", "u1"), [128, 127])
    assert "only for" in write(daemon, x, "y.npy,units=fullscale", status=2).stderr


@pytest.mark.parametrize("extension, code", [("cf32", ">f4"), ("cs16", ">i2"), ("f64", ">f8")])
def test_big_endian_samples_both_ways(daemon, extension, code):
    (parts := np.arange(-20000, 20000).astype(code)).tofile(f"x.{extension}")
    x = read(daemon, f"x.{extension},endian=big")
    same(x, parts.astype(float).view(complex if extension[0] == "c" else float))
    write(daemon, x, f"y.{extension},endian=big")
    same(np.fromfile(f"y.{extension}", code), parts)


def test_pairs_of_uint16(daemon):
    np.array([0, 65535, 32768, 1], "<u2").tofile("x.complex32u")
    same(read(daemon, "x.complex32u"), [-32767.5 + 32767.5j, 0.5 - 32766.5j])
    same(read(daemon, "x.complex32u,offset=1,units=fullscale"), [(0.5 - 32766.5j) / 32768])
    assert "only be read" in write(daemon, np.ones(2), "y.cu16", status=1).stderr


def test_an_unknown_extension_gets_the_choices(daemon):
    np.arange(9).tofile("x.dat")
    for said in refusal(daemon, "x.dat"), write(daemon, np.ones(2), "y.dat", status=1).stderr:
        assert "format=NAME" in said and "format=cf32" not in said
        assert all(f"\n  {name} " in said for name in ["cf32", "cs16", "cu8", "wav", "txt"])


@needs("archive")
@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz_members(daemon, rng, save):
    x = random_array(rng, (300, 70), "complex64")
    save("one.npz", note="text", signal=x)
    same(read(daemon, "one.npz,offset=200"), x[200:])
    save("many.npz", **{"by_columns": np.asfortranarray(x), "\u03c9": np.arange(3), "o": [{}]})
    same(read(daemon, "many.npz:by_columns,offset=1"), x[1:])
    same(read(daemon, "many.npz:\u03c9.npy"), np.arange(3))
    said = refusal(daemon, "many.npz")
    assert "by_columns complex64 (300, 70)" in said and "o, which cannot be read" in said
    assert "no array 'absent'" in refusal(daemon, "many.npz:absent")
    assert "pickled" in refusal(daemon, "many.npz:o")
    assert "only be read" in write(daemon, x, "one.npz", status=1).stderr

    with open("one.npz", "r+b") as file:
        file.seek(90000)
        file.write(b"damage")
    assert "damaged" in refusal(daemon, "one.npz")
    os.truncate("many.npz", 90000)
    assert "damaged" in refusal(daemon, "many.npz:by_columns")
