"""Generated arrays in program text, and narrow integers in files, on the server and on a GPU."""

import json
import wave

import numpy as np
import pytest
from reference import NAMES

import c32
from support import Spec, random_array, rel_error

pytestmark = pytest.mark.usefixtures("in_own_folder")

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]


@pytest.mark.parametrize("numpy_rules", [False, True])
@pytest.mark.parametrize(
    "program",
    [
        "(linspace(7e5, 7e5 + .03, 4) + zeros(4, float32)) - 7e5",
        "stack([array([123456789]), array([3.5], float32)])",
        "array([20170103]) < array([20170104], float32)",
        "sum(full(1027, 32767, int16))",
        "arange(5)[array([64, 32], uint8) >> 4]",
        "array([2**64 - 1, 5], uint64) // 3",
        "array([0.1], float16) == 0.1",
    ],
)
def test_exactly_numpys(daemon, program, numpy_rules):
    got, want = daemon.run(program, numpy_rules=numpy_rules).value, eval(program, NAMES)
    np.testing.assert_array_equal(got, want, strict=True)


@pytest.mark.parametrize(
    ("program", "dtype"),
    [
        ("exp(1j * r[0] * arange(2**23 - 64, 2**23))", "complex64"),
        ("x * exp(2j * pi * sqrt(linspace(7e5, 8e5, 64) ** 2 + r**2) / 0.03)", "complex64"),
        ("(x + linspace(1e9, 2e9, 64)) - linspace(1e9, 2e9, 64)", "complex64"),
        ("x * 1e30 * full(64, 1e-50)", "complex64"),
        ("x * 1e-30 * exp(linspace(100, 101, 64))", "complex64"),
        ("fft(x * hanning(64))", "complex64"),
        ("rfft(r * hanning(64))", "complex64"),
        ("abs(x * hanning(64))", "float32"),
        ("r * hanning(64)", "float64"),
        ("r * array(2.0)", "float64"),
        ("r * [2.0]", "float64"),
        ("r * sqrt(2)", "float32"),
        ("r.reshape(8, 8) @ hanning(8)", "float32"),
        ("einsum('i,i', r * r, hanning(64))", "float32"),
        ("tensordot(r * r, hanning(64), 1)", "float32"),
        ("inner(r * r, hanning(64))", "float32"),
        ("norm(x * hanning(64))", "float32"),
        ("convolve(r, firwin(9, 0.2))", "float32"),
        ("welch(r, window=hanning(16))[1]", "float32"),
        ("fft(hanning(64))", "complex128"),
        ("x * astype(hanning(64), float64)", "complex128"),
    ],
)
def test_generated_arrays_widen_only_real_results(daemon, rng, program, dtype):
    inputs = {"x": random_array(rng, 64, "complex64"), "r": random_array(rng, 64, "float32")}
    result = daemon.run(f"x; r; {program}", inputs)
    assert (result.dtype, result.warnings) == (dtype, [])
    assert rel_error(result.value, eval(program, NAMES | inputs)) < 1e-6


@pytest.mark.parametrize("dtype", ["complex32", "complex64", "float32", "ci16"])
@pytest.mark.parametrize("window", ["hanning(1024)", "kaiser(1024, 9)", "firwin(1024, 0.1)"])
def test_a_window_is_rounded_before_it_multiplies(daemon, dtype, window):
    def plan(factor):
        inputs = {"x": Spec(dtype, (4096, 1024))}
        return daemon.explain(f"fft(x * {factor})", inputs, target="cuda", source=True)

    late, early = plan(window), plan(f"astype({window}, float32)")
    assert late.kernels == early.kernels and late.bytes_moved <= early.bytes_moved
    assert "cdouble" not in late.text


@pytest.mark.parametrize(
    ("program", "warns"),
    [("x * w", False), ("sum(x + w)", False), ("fft(x * w)", True), ("x @ w", True)]
    + [("convolve(x, w)", True), ("fft(w)", False)],
)
def test_widening_is_warned_of_in_transforms_and_products(daemon, program, warns):
    inputs = {"x": np.ones(4, np.complex64), "w": np.hanning(4)}
    assert len(daemon.run(f"x; w; {program}", inputs).warnings) == warns


@pytest.mark.parametrize("steps", [["--chunk", "8"], ["--repeat", "3"]])
def test_a_carried_phase_is_exact_and_widens_nothing(daemon, steps):
    np.save("x.npy", np.ones(8 if "--repeat" in steps else 24, np.complex64))
    np.save("w.npy", np.float32(1e6 + 0.5))
    program = "t = p + w * arange(1, 9); p = t[-1] + w; y = x * exp(1j * t)"
    daemon.ctl("eval", program, "x=x.npy", "w=w.npy", "p=0", *steps, "-o", "y=y.npy")
    y = np.load("y.npy")
    assert y.dtype == np.complex64
    assert rel_error(y[-8:], np.exp(1j * (1e6 + 0.5) * np.arange(19, 27))) < 1e-6


def test_a_scalar_parameter_must_fit_each_time(daemon):
    x = np.array([250], np.uint8)
    assert daemon.eval("x + k", x=x, k=10).tolist() == [4]
    with pytest.raises(c32.Error, match="300 is out of bounds for uint8"):
        daemon.eval("x + k", x=x, k=300)
    assert daemon.eval("x < k", x=x, k=300).tolist() == [True]
    with pytest.raises(c32.Error, match="300 is out of bounds for uint8"):
        daemon.eval("array([1, 300], uint8)")


def extremes(dtype):
    return np.array([np.iinfo(dtype).max, np.iinfo(dtype).min, 3], dtype)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_pass_through_files_and_names(daemon, dtype):
    x = extremes(dtype)
    np.save("x.npy", x)
    daemon.ctl("put", "integers", "x.npy")
    for source, target in ("@integers", "a.h5"), ("a.h5", "b.mat"), ("b.mat,shape=-1", "c.npy"):
        daemon.ctl("eval", "~x", f"x={source}", "-o", target)
    daemon.ctl("rm", "integers")
    np.testing.assert_array_equal(np.load("c.npy"), ~x, strict=True)
    daemon.ctl("eval", "x", "x=x.npy", "-o", "x.txt")
    np.testing.assert_array_equal(np.loadtxt("x.txt", dtype), x)
    assert str(x[0]) in daemon.ctl("eval", "x", "x=x.npy").stdout
    values = daemon.ctl("--json", "eval", "x", "x=x.npy").json["outputs"][0]["values"]
    assert list(map(int, values)) == x.tolist()


def write_capture(name, x):
    if name.endswith("wav"):
        with wave.open(name, "wb") as file:
            file.setparams((1, x.itemsize, 8000, 0, "NONE", ""))
            file.writeframes(x.tobytes())
        return
    x.tofile(name)
    if "sigmf" in name:
        datatype = f"r{x.dtype.kind}{8 * x.itemsize}_le"
        with open("x.sigmf-meta", "w") as file:
            json.dump({"global": {"core:datatype": datatype}}, file)


@pytest.mark.parametrize("chunks", [[], ["--chunk", "2"]])
@pytest.mark.parametrize(
    ("name", "dtype"),
    [("x.s16", "i2"), ("x.s8", "i1"), ("x.u8", "u1"), ("x.wav", "i2"), ("x.wav", "i4")]
    + [("x.sigmf-data", dtype) for dtype in ("i2", "u2", "i4")],
)
def test_captures_are_floats_unless_integers_are_asked_for(daemon, name, dtype, chunks):
    x = extremes(dtype)
    write_capture(name, x)
    floats = x.astype(np.float64 if x.itemsize == 4 else np.float32)
    for option, want in ("units=counts", floats * floats), ("samples=integers", x * x):
        daemon.ctl("eval", "x * x", f"x={name},{option}", *chunks, "-o", "y.npy")
        np.testing.assert_array_equal(np.load("y.npy"), want, strict=True)


def test_a_capture_on_the_server_is_narrow_and_still_a_capture(daemon):
    x = extremes("int16")
    x.tofile("x.s16")
    assert daemon.ctl("--json", "put", "capture", "x.s16").json["dtype"] == "int16"
    daemon.ctl("eval", "x + x", "x=@capture", "-o", "y.npy")
    daemon.ctl("get", "capture", "z.npy")
    fetched = daemon.eval("capture")
    daemon.ctl("rm", "capture")
    np.testing.assert_array_equal(np.load("y.npy"), x.astype(np.float32) * 2, strict=True)
    np.testing.assert_array_equal(np.load("z.npy"), x, strict=True)
    np.testing.assert_array_equal(fetched, x.astype(np.float32), strict=True)


def test_integers_are_saved(start_daemon, tmp_path):
    daemon = start_daemon("--data-dir", tmp_path / "data")
    for dtype in INTEGERS:
        np.save("x.npy", extremes(dtype))
        daemon.ctl("put", "--save", f"saved_{dtype}", "x.npy")
    daemon.stop()
    daemon.start()
    for dtype in INTEGERS:
        got = daemon.eval(f"saved_{dtype} // 2")
        np.testing.assert_array_equal(got, extremes(dtype) // 2, strict=True)


def test_a_mean_widens_a_complex_result_no_more_than_a_sum_does(daemon):
    inputs = {"a": np.ones(3, np.float32), "i": np.arange(3), "z": np.ones(3, np.complex64)}
    for reduction in "sum", "mean":
        assert daemon.run(f"z * {reduction}(a + i)", inputs).dtype == "complex64"
