"""complex32 keeps its range: what c32 itself rounds to it takes an exponent if it needs one."""

import numpy as np
import pytest

import c32
from support import random_array, rel_error, stored, widen

ROUNDING = 4e-4
GAINS = [1e-30, 1e-9, 1e-5, 1e4, 1e9, 1e30]


def wide(x):
    return widen(x).astype(complex)


@pytest.fixture
def noise(rng):
    return random_array(rng, (16, 256), "complex32")


PROGRAMS = {
    "fft(x) * gain": lambda x, gain: np.fft.fft(x) * gain,
    "x * (gain * 100)": lambda x, gain: x * gain * 100,
    "x.T[1:] * (gain * 100)": lambda x, gain: x.T[1:] * gain * 100,
    "sum(x, axis=1) * (gain * 10)": lambda x, gain: x.sum(axis=1) * gain * 10,
}


@pytest.mark.parametrize("program", PROGRAMS)
@pytest.mark.parametrize("gain", GAINS)
def test_results_keep_their_range(daemon, noise, program, gain):
    result = daemon.run(program, {"x": noise, "gain": gain})
    assert (result.dtype, result.warnings) == ("complex32", [])
    assert rel_error(result.value, PROGRAMS[program](wide(noise), gain)) < ROUNDING


@pytest.mark.parametrize(
    ("peak", "exponent"),
    [(0, 0), (2.0**-8, 0), (0.999 * 2.0**-8, -23), (65519, 0), (65520, 2)],
)
def test_only_a_misfit_takes_an_exponent(daemon, peak, exponent):
    x = stored([1j, 0.5], "complex32")
    assert daemon.run("x * peak", {"x": x, "peak": float(peak)}).exponents == [exponent]


@pytest.mark.parametrize("size", [3, 5000])
@pytest.mark.parametrize("gain", [2.0**-30, 2.0**30])
@pytest.mark.parametrize("special", [np.nan, np.inf])
def test_special_values_do_not_hide_the_finite_ones(daemon, size, gain, special):
    """The only finite value that is not zero shares its element with a special one."""
    x = np.zeros(size, complex)
    x[1] = complex(special, 3)
    got = daemon.eval("x * gain", x=stored(x, "complex32"), gain=gain)
    np.testing.assert_array_equal([got[1].real, got[1].imag], [special, 3 * gain])


def test_each_output_has_its_own_exponent(daemon, noise):
    program = "small = x * 1e-8; plain = x * 2; large = x * 1e8; ieee = astype(large, complex32)"
    result = daemon.run(program, {"x": noise}, ["small", "plain", "large", "ieee"])
    assert np.sign(result.exponents).tolist() == [-1, 0, 1, 0]
    for value, gain in zip(result.values, [1e-8, 2, 1e8]):
        assert rel_error(value, wide(noise) * gain) < ROUNDING
    (warning,) = result.warnings
    assert "ieee" in warning and np.isinf(result.values[3]).any()


def test_a_copy_keeps_its_bits(daemon):
    x = stored([1e-6, 2e-3j, 1e-5], "complex32")
    result = daemon.run("x[::-1]", {"x": x})
    assert result.exponents == [0] and np.array_equal(result.raw[0], x[::-1])


def test_a_result_does_not_depend_on_earlier_runs(daemon, noise):
    quiet, loud = noise, stored(wide(noise) * 1000, "complex32")
    first = {}
    for x in (quiet, quiet, loud, loud, quiet, loud, quiet):
        result = daemon.run("fft(x) * 7", {"x": x})
        assert (result.exponents[0] > 0) == (x is loud)
        seen = result.raw[0].tobytes(), result.exponents
        assert first.setdefault(id(x), seen) == seen
        assert rel_error(result.value, np.fft.fft(wide(x)) * 7) < ROUNDING


@pytest.mark.parametrize("gain", [1e-9, 1e9])
@pytest.mark.parametrize("rest", ["", " * 2", "[::2]"])
@pytest.mark.parametrize(
    "constructor",
    [
        "full(8, gain, dtype=complex32)",
        "linspace(gain, 9 * gain, 8, dtype=complex32)",
        "array([gain, 3j * gain], dtype=complex32)",
        "normal(0, gain, size=64, seed=1, dtype=complex32)",
    ],
)
def test_constructors_keep_their_range(daemon, constructor, rest, gain):
    result = daemon.run(constructor + rest, {"gain": gain})
    want = daemon.eval(constructor.replace("complex32", "complex64") + rest, gain=gain)
    assert (result.dtype, result.warnings) == ("complex32", [])
    assert rel_error(result.value, want) < 5e-4


def test_a_constructor_keeps_its_range_on_the_way_to_a_real_result(daemon):
    assert daemon.eval("abs(full(2, 2.0**40, dtype=complex32))").tolist() == [2.0**40] * 2


def test_a_redo_draws_the_same_random_values(daemon):
    """With new ones, only a quarter of the results would be large, and not a half."""
    program = "u = uniform(size=1); y = x * where(u < 0.5, 1e6, 1.0)"
    x, large = stored([1], "complex32"), 0
    for _ in range(300):
        daemon.run(program, {"x": stored([0], "complex32")}, ["u", "y"])  # so it starts plain
        u, y = daemon.run(program, {"x": x}, ["u", "y"]).values
        assert y[0] == pytest.approx(1e6 if u[0] < 0.5 else 1, rel=1e-3)
        large += u[0] < 0.5
    assert 110 < large < 190


# ---- Loops ----


@pytest.mark.parametrize("gain", [0.5, 2.0])
@pytest.mark.parametrize("steps", [1, 2, 40])
def test_a_carried_value_keeps_its_range(daemon, gain, steps):
    s = stored([1, 3j], "complex32")
    result = daemon.run("s = s * gain", {"s": s, "gain": gain}, repeat=steps)
    assert (result.dtype, result.steps, result.warnings) == ("complex32", steps, [])
    assert result.value.tolist() == (wide(s) * gain**steps).tolist()
    assert (result.exponents != [0]) == (steps == 40)


def test_a_loop_that_comes_back_into_range_ends_plain(daemon):
    s = stored([1, 3j], "complex32")
    result = daemon.run("s = s * where(iteration < 50, 2.0, 0.5)", {"s": s}, repeat=100)
    assert result.exponents == [0] and np.array_equal(result.raw[0], s)


def test_a_loop_with_a_weak_start_ends_when_it_should(daemon):
    program = "s = s * 4 + x; done = max(abs(s)) > 1e12"
    result = daemon.run(program, {"s": 0, "x": stored([1], "complex32")}, repeat=99, until="done")
    assert (result.steps, result.met) == (21, True)
    assert result.values[0][0] == pytest.approx(4**21 / 3, rel=2e-3)


def test_a_long_delay_line_passes_an_exponent_on(daemon):
    names = [f"d{i}" for i in range(12)]
    program = "; ".join(f"{a} = {b}" for a, b in zip(names, names[1:])) + "; d11 = d11 * 16"
    inputs = dict.fromkeys(names, stored([1j], "complex32"))
    result = daemon.run(program, inputs, ["d0"], repeat=20)
    assert result.values[0].tolist() == [16.0**9 * 1j]


def test_an_overflow_that_is_redone_fails_no_check(daemon):
    program = "t = take(arange(2), astype(isinf(s), int64) * 9); s = s * 256"
    result = daemon.run(program, {"s": stored([1], "complex32")}, ["s", "t"], repeat=5)
    assert result.values[0].tolist() == [2.0**40]


# ---- Clients ----


@pytest.mark.parametrize("gain", [1e-200, 1e-9, 1e9, 1e200])
def test_python_uploads_keep_their_range(daemon, gain):
    values = np.array([1 + 2j, -3]) * gain
    with c32.using(daemon.connection):
        x = c32.asarray(values, c32.complex32)
        assert x.dtype == c32.complex32 and x.exponent
        np.testing.assert_allclose(np.asarray(x), values, rtol=5e-4)
        np.testing.assert_allclose(np.from_dlpack(x), values, rtol=5e-4)
        assert c32.asarray(values / gain, c32.complex32).exponent == 0


@pytest.mark.parametrize("dtype", ["complex32", "float16"])
def test_astype_warns_of_underflow_inside_a_graph(daemon, dtype):
    result = daemon.run(f"abs(astype(x, {dtype}))", {"x": np.array([1e-9, np.nan, 0])})
    (warning,) = result.warnings
    assert f"below the normal range of {dtype}" in warning and result.value[0] == 0


@pytest.mark.parametrize("target", ["y.npy", "y.cf32"])
def test_each_chunk_of_a_stream_keeps_its_range(daemon, rng, tmp_path, target):
    levels = np.array([1e-2, 1e3, 1e-2, 1e-2, 1e3])[:, None]
    np.save(
        tmp_path / "x.npy",
        x := stored(random_array(rng, (5, 64), "complex128") * levels, "complex32"),
    )
    program = "total = total + x**3; y = x**3"
    words = ["x=x.npy", "total=zeros((1, 64), dtype=complex32)", "--chunk", 1]
    outputs = ["-o", f"y={target}", "-o", "total=total.npy"]
    assert daemon.ctl("eval", program, *words, *outputs, cwd=tmp_path).stderr == ""
    y = np.load(tmp_path / target) if target == "y.npy" else np.fromfile(tmp_path / target, "c8")
    for got, want in zip(y.reshape(5, 64), wide(x) ** 3, strict=True):
        assert rel_error(got, want) < ROUNDING
    assert rel_error(np.load(tmp_path / "total.npy")[0], (wide(x) ** 3).sum(axis=0)) < 2 * ROUNDING


@pytest.mark.parametrize(
    ("program", "itemsize"), [("x * gain", 8), ("astype(x * gain, complex32)", 4), ("x", 4)]
)
def test_a_stream_is_widened_if_a_later_chunk_may_need_it(daemon, tmp_path, program, itemsize):
    np.save(tmp_path / "x.npy", x := stored([1, 2j, 3, 4], "complex32"))
    words = ["x=x.npy", *["gain=1.0"] * ("gain" in program), "--chunk", 2, "-o", "y.npy"]
    daemon.ctl("eval", program, *words, cwd=tmp_path)
    y = np.load(tmp_path / "y.npy")
    assert y.itemsize == itemsize and np.array_equal(widen(y), widen(x))


def test_a_result_is_printed_written_and_saved_with_its_exponent(start_daemon, tmp_path):
    daemon = start_daemon("--data-dir", tmp_path / "data")
    program = ["eval", "x * 1e6", "x=array([1, 2j], dtype=complex32)"]
    assert daemon.ctl(*program).stdout.split() == ["[", "999936.+0.j", "0.+1999872.j]"]
    daemon.ctl(*program, "-o", "@y")
    daemon.ctl("save", "y")
    daemon.stop()
    start_daemon("--data-dir", tmp_path / "data").ctl("get", "y", "y.npy", cwd=tmp_path)
    np.testing.assert_allclose(np.load(tmp_path / "y.npy"), [1e6, 2e6j], rtol=5e-4)
