"""FIR filters: each output is as exact as a sum over its own window, whatever lies outside it."""

import numpy as np
import pytest
import scipy.signal

from support import ROOT, Spec, random_array
from support.nvrtc import compile_sources

PROMISED = 1e-4  # of the sum of |h||x| over an output's window, in single precision
EPSILON_RATIO = np.finfo(np.float64).eps / np.finfo(np.float32).eps


def wide(x):
    return x.astype(np.result_type(x, np.float64))


def upfirdn(h, x, up=1, down=1, axis=-1):
    """By np.convolve, which sums directly and multiplies nothing that is outside a window."""

    def one_line(line):
        y = np.zeros((len(line) - 1) * up + len(h), np.result_type(h, line))
        for phase in range(min(up, len(h))):
            y[phase::up] = np.convolve(line, h[phase::up])
        return y[::down]

    return np.apply_along_axis(one_line, axis, x)


def assert_local(got, h, x, *rates, bound=PROMISED):
    """Where the sum of |h||x| is zero, that allows no error at all."""
    assert got.dtype == np.result_type(h, x)
    with np.errstate(invalid="ignore"):
        want, sums = upfirdn(wide(h), wide(x), *rates), upfirdn(abs(wide(h)), abs(wide(x)), *rates)
    assert got.shape == want.shape
    finite = np.isfinite(want)
    np.testing.assert_array_equal(np.isfinite(got), finite)
    if got.dtype.kind == "f":
        np.testing.assert_array_equal(got[~finite], want[~finite])
    bound *= 1 if got.real.dtype == np.float32 else EPSILON_RATIO
    excess = abs(got[finite] - want[finite]) - bound * sums[finite]
    assert excess.max(initial=0) <= 0


def test_a_strong_sample_spoils_no_other_window(daemon):
    pulse = "p = astype(1 + 1e10*(arange(4096)==2000), float32)"
    assert daemon.eval(f"{pulse}; min(convolve(p, ones(32)/32, mode='valid'))") == 1


@pytest.mark.parametrize("taps", [3, 9, 600, 5000])
def test_a_nan_reaches_only_its_own_windows(daemon, taps):
    x = np.ones(40000, np.float32)
    x[20000] = np.nan
    assert np.isnan(daemon.eval(f"convolve(x, ones({taps}))", x=x)).sum() == taps


def awkward_signals(rng, length, dtype):
    """A line for each way in which a block can have more range than its transforms."""
    lines = random_array(rng, (9, length), dtype)
    ramp = np.linspace(0, 1, length)
    lines[1, length // 3] = 1e10
    lines[2] *= 10 ** (-12 * ramp)
    lines[3] *= np.sin(9 * ramp) > 0.5
    lines[4, length // 2], lines[4, 5] = np.nan, np.inf
    lines[5] *= 1e-25
    lines[6] *= 1e25
    lines[7] *= np.where(rng.random(length) < 1e-3, 1, 3e-3)
    lines[8] = 0.1
    return lines


@pytest.mark.parametrize(
    ("taps", "samples", "taps_dtype"),
    [
        (33, "complex64", "float32"),
        (300, "float32", "float32"),
        (513, "complex64", "float32"),
        (1000, "complex64", "complex64"),
        (1300, "float32", "float32"),
        (700, "float32", "complex64"),
        (600, "complex128", "float64"),
        (2100, "complex64", "float32"),
        (4200, "complex64", "float32"),
    ],
)
def test_errors_stay_local(daemon, rng, taps, samples, taps_dtype):
    x = awkward_signals(rng, 3 * taps + 3000, samples)
    h = (scipy.signal.firwin(taps, 0.1) * random_array(rng, (), taps_dtype)).astype(taps_dtype)
    assert_local(daemon.eval("convolve(x, h)", x=x, h=h), h, x)


@pytest.mark.parametrize("shape", ["spike", "decay", "tone"])
def test_errors_stay_local_where_a_strong_pulse_only_just_allows_transforms(daemon, rng, shape):
    k = np.arange(1025)
    h = {"spike": 1e-6 + (k == 700), "decay": 0.97**k, "tone": np.exp(0.3j * k)}[shape]
    h = h.astype(np.complex64)
    x = np.exp(2j * np.pi * rng.random((24, 8000))) * np.geomspace(1e-5, 0.3, 24)[:, None]
    x[:, 3000 : 3000 + len(k)] += np.conj(h[::-1])
    x = x.astype(np.complex64)
    assert_local(daemon.eval("convolve(x, h)", x=x, h=h), h, x)


# taps, up, down, the shape of x, and the axis
RESAMPLINGS = [
    (9, 1, 1, (100000,), 0),
    (40, 1, 1, (700, 50), 1),
    (21, 1, 1, (3, 900, 37), 1),
    (1500, 1, 1, (5000, 3), 0),
    (201, 1, 10, (2, 30001), 1),
    (61, 3, 2, (20001,), 0),
    (61, 2, 3, (1000, 5), 0),
    (5, 8, 1, (3, 777), 1),
    (90, 6, 4, (2000,), 0),
    (3201, 160, 147, (3000,), 0),
    (2000, 1, 150, (40000,), 0),
    (9000, 1, 20, (20000,), 0),
    (6000, 1, 3, (9000,), 0),
    (9000, 2, 1, (7000,), 0),
    (5000, 1031, 1000, (2, 90, 3), 1),
    (30, 1, 20, (5000, 2), 0),
    (700, 1, 1, (4, 20), 1),
]


@pytest.mark.parametrize(("taps", "up", "down", "shape", "axis"), RESAMPLINGS)
def test_resampling(daemon, rng, taps, up, down, shape, axis):
    x, h = random_array(rng, shape, "complex64"), random_array(rng, taps, "float32")
    x.flat[x.size // 2], x.flat[x.size // 4] = np.nan, 1e9
    got = daemon.eval(f"upfirdn(h, x, {up}, {down}, {axis})", x=x, h=h)
    assert_local(got, h, x, up, down, axis)


@pytest.mark.full
@pytest.mark.parametrize("number", range(60))
def test_random_filters(daemon, rng, number):
    dtypes = [["float32", "complex64"], ["float64", "complex128"]][number % 4 == 0]
    up, down = (int(rng.choice([1, 1, 1, 2, 3, 7, 16, 100])) for _ in range(2))
    shape = [int(rng.choice([1, 2, 5, 33])) for _ in range(rng.integers(1, 4))]
    axis = int(rng.integers(len(shape)))
    shape[axis] = 1 + int(10 ** rng.uniform(0, 5.5)) // up // int(np.prod(shape))
    x = random_array(rng, tuple(shape), rng.choice(dtypes))
    h = random_array(rng, int(10 ** rng.uniform(0, 3.7)), rng.choice(dtypes))
    x.flat[rng.integers(x.size)] = 1e12
    got = daemon.eval(f"upfirdn(h, x, {up}, {down}, {axis})", x=x, h=h)
    assert_local(got, h, x, up, down, axis)


@pytest.mark.parametrize(("taps", "up"), [(3, 1), (20, 1), (20, 3), (1500, 1)])
def test_an_infinite_tap_meets_no_zero_beyond_the_ends(daemon, rng, taps, up):
    x, h = 1 + rng.random(5000, np.float32), rng.random(taps, np.float32)
    x[1000:4000], h[taps // 2] = 0, np.inf
    assert_local(daemon.eval(f"upfirdn(h, x, {up})", x=x, h=h), h, x, up)


def test_direct_sums_do_not_drift(daemon):
    x, h = np.full(304999, 0.1, np.float32), np.full(300000, 0.3, np.float32)
    got = daemon.eval("convolve(x, h, 'valid', method='direct')", x=x, h=h)
    np.testing.assert_allclose(got, np.full(5000, len(h) * float(x[0]) * float(h[0])), rtol=5e-6)


@pytest.mark.parametrize("method", ["auto", "direct", "fft"])
@pytest.mark.parametrize(("op", "mode"), [("convolve", "same"), ("correlate", "valid")])
def test_methods(daemon, rng, op, mode, method):
    x, h = random_array(rng, 9000, "complex128"), random_array(rng, 700, "complex128")
    program = f"{op}(x, h, '{mode}', method='{method}')"
    want = getattr(scipy.signal, op)(x, h, mode)
    np.testing.assert_allclose(daemon.eval(program, x=x, h=h), want, atol=1e-12)
    steps = daemon.explain(program, {"x": x, "h": h}).text
    assert ("fft" in steps, "filter" in steps) == (method != "direct", method != "fft")


def test_integers_stay_exact_by_fft(daemon, rng):
    x, h = rng.integers(-999, 999, 3000), rng.integers(-999, 999, 200)
    got = daemon.eval("convolve(x, h, method='fft')", x=x, h=h)
    np.testing.assert_array_equal(got, np.convolve(x, h), strict=True)


@pytest.mark.parametrize("taps", [33, 1025])
def test_work_before_and_after_joins_the_filter(daemon, rng, taps):
    x, h = random_array(rng, (3, 20000), "complex64"), random_array(rng, taps, "float32")
    program = "abs(convolve(x * exp(0.1j * arange(20000)), h, 'same')[:, 5::3])**2"
    mixed = x * np.exp(0.1j * np.arange(20000))
    want = abs(scipy.signal.convolve(mixed, h[None], "same")[:, 5::3]) ** 2
    np.testing.assert_allclose(daemon.eval(program, x=x, h=h), want, atol=2e-5 * want.mean())
    steps = daemon.explain(program, {"x": x, "h": h}, target="cuda").text.split("step ")
    assert "filter of" in steps[-1] and "input0[" in steps[-1] and "output0[" in steps[-1]


def test_a_local_coherence_stays_within_one(daemon, rng):
    a, b = random_array(rng, (2, 200, 300), "complex64")
    a[50, 60] = b[50, 60] = 1e6
    box = "convolve(convolve({}, ones(9), 'same'), ones(9), 'same', axis=0)".format
    program = f"abs({box('a * conj(b)')}) / sqrt({box('abs(a)**2')} * {box('abs(b)**2')})"
    coherence = daemon.eval(program, a=a, b=b)
    assert coherence.min() > 0 and 0.999 < coherence.max() < 1 + 1e-6


@pytest.mark.parametrize(
    ("program", "dtype", "taps", "architecture"),
    [
        ("convolve(x, h, 'same')", "complex32", 33, "sm_90a"),
        ("upfirdn(h, x, 1, 1000)", "complex64", 20001, "sm_75"),
        ("convolve(x, h, 'same')", "complex64", 1025, "sm_90a"),
        ("convolve(x, h)", "float64", 1025, "sm_75"),
    ],
)
def test_gpu_kernels_compile(daemon, program, dtype, taps, architecture):
    inputs = {"x": Spec(dtype, (1 << 26,)), "h": Spec("float32", (taps,))}
    listing = daemon.explain(program, inputs, target="cuda", source=True).text
    (log,) = compile_sources(listing[listing.rindex("// launch") :], architecture)
    assert "fir_" in log


def test_the_shipped_cfar_finds_weak_targets_beside_a_strong_one(daemon, rng):
    cfar = (
        (ROOT / "client/examples/jobs/range_doppler.c32").read_text().split("# Cell-averaging")[1]
    )
    power = rng.exponential(size=(64, 4000)).astype(np.float32)
    power[:, 500], power[:, 530], power[::2, 900] = 1e12, 100, 200
    detected = daemon.eval(f"# {cfar}detected", power=power)
    assert detected.sum() == 64 + 64 + 32 and detected[:, 530].all()
