"""Windows, spectra, resampling, cosine transforms and medians, against SciPy in double."""

import re
import warnings

import numpy as np
import pytest
import scipy.fft
import scipy.signal

import c32
from support import DEVICE, Spec, random_array, rel_error, widen
from support.nvrtc import compile_sources

pytestmark = pytest.mark.usefixtures("connection")

SHAPES = {"x": (500,), "y": (500,), "short": (301,), "m": (3, 120), "n": (3, 1, 7), "v": (40, 2, 9)}
BOUNDS = {"float32": 3e-6, "complex64": 3e-6, "float64": 1e-13, "complex128": 1e-13}


def results(call, signal, fft, inputs):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        made = eval(call, {"np": np} | vars(fft) | vars(signal) | inputs)
        return [np.asarray(x) for x in (made if isinstance(made, tuple) else [made])]


def compare(call, inputs):
    """The dtypes are SciPy's for these inputs, and the values are SciPy's for wider ones."""
    got = results(call, c32.signal, c32.fft, inputs)
    typed = results(call, scipy.signal, scipy.fft, inputs)
    wide = {name: x.astype(np.result_type(x, np.float64)) for name, x in inputs.items()}
    assert [(x.dtype, x.shape) for x in got] == [(x.dtype, x.shape) for x in typed]
    for ours, exact in zip(got, results(call, scipy.signal, scipy.fft, wide)):
        assert rel_error(ours, exact) <= BOUNDS.get(ours.dtype.name, 0)


def noise(rng, dtype):
    return {name: random_array(rng, shape, dtype) for name, shape in SHAPES.items()}


WINDOWS = """barthann bartlett blackman blackmanharris bohman boxcar cosine exponential flattop
    hamming hann lanczos nuttall parzen taylor triang tukey""".split()
WINDOWS += ["rect", "hann_symmetric", "tri_periodic"]
WINDOWS += [4.5, ("kaiser", 9), ("chebwin", 80), ("tukey", 0.3), ("tukey", 0), ("tukey", 2)]
WINDOWS += [
    ("taylor", 6, 45),
    ("taylor", 3, 35, False),
    ("gaussian", 2.5),
    ("general_hamming", 0.6),
]
WINDOWS += [("general gaussian", 1.5, 4), ("general_cosine", [1, 1.9, 1.3, 0.4, 0.03, 0.01])]
WINDOWS += [("exponential", None, 3.0)]


@pytest.mark.parametrize("window", WINDOWS, ids=str)
def test_windows(window):
    for length, periodic in (1, True), (2, False), (16, True), (16, False), (51, True), (51, False):
        got = np.asarray(c32.signal.get_window(window, length, periodic))
        want = scipy.signal.get_window(window, length, periodic)
        np.testing.assert_allclose(got, want, rtol=0, atol=2e-13, strict=True)
        if not periodic and "periodic" not in str(window):
            np.testing.assert_array_equal(got, got[::-1])


ANY_DTYPE = """
windows.kaiser_bessel_derived(20, 6); windows.exponential(9, 2, 3, sym=False); windows.hann(0)
welch(x, 8e3, ('tukey', 0.4), 64, 48, 100); welch(m, window=np.hamming(30), detrend='linear')
welch(v, nperseg=8, axis=0, average='median', scaling='spectrum'); welch(x[:1]); welch(x[:0])
periodogram(x, 2.5); periodogram(m, nfft=50, window='hann'); periodogram(v, nfft=64, axis=0)
stft(x, nperseg=64.9, noverlap=0.7 * 64, nfft=80.5); welch(x, nperseg=64.9, noverlap=44.8)
csd(x, x); csd(x, y); csd(x, y, 3, nperseg=65)
csd(x, short, nperseg=64, average='median', detrend=False)
csd(m, x[:120], nperseg=16, return_onesided=False); csd(v, v[::-1, :1], nperseg=10, axis=0)
coherence(x, x + y, 2, nperseg=32); coherence(x, short, nperseg=50); coherence(m, m[:1], nperseg=9)
stft(x); stft(x, 48e3, ('kaiser', 7), 63, 50, 80, scaling='psd'); stft(x[:100]); stft(x[:0])
stft(m, nperseg=32, boundary='even', detrend='constant'); stft(m, nperseg=31, boundary='odd')
stft(v, nperseg=8, axis=0, boundary='constant', padded=False); stft(x, nperseg=1)
stft(x, nperseg=48, boundary=None, return_onesided=False); stft(v, nperseg=2, axis=1)
spectrogram(x); spectrogram(m, 10, 'hann', 21, mode='complex', scaling='spectrum')
spectrogram(v, nperseg=16, axis=0, mode='magnitude', detrend='linear')
istft(stft(x, nperseg=64)[2], 5); istft(stft(m, nperseg=21, noverlap=19)[2], noverlap=19)[1]
istft(m.T, nperseg=100, noverlap=30, input_onesided=False, window='hamming', boundary=False)
istft(v, time_axis=0, freq_axis=2, scaling='psd', fs=3)[1]; istft(m.T, nperseg=239)
istft(v, time_axis=2, freq_axis=0, window=np.hamming(60), nperseg=60, nfft=90)[1]
resample(x, 800); resample(x, 333); resample(x, 200); resample(short, 400); resample(short, 150)
resample(x, 500); resample(x[:1], 4); resample(x[:2], 3); resample(x, 1); resample(x, 2)
resample(m, 77, axis=1, window='hann'); resample(v, 64, np.arange(40) / 8, window=np.hanning(40))
resample(x, 300, domain='freq'); resample(x, 501, window=('kaiser', 3))
resample_poly(x, 3, 2); resample_poly(x, 2, 6); resample_poly(x, 5, 1); resample_poly(x, 4, 4)
resample_poly(x, 147, 160); resample_poly(m, 2, 3, 1, 'hamming'); resample_poly(x[:1], 3, 2)
resample_poly(x, 3, 7, window=y[:10]); resample_poly(x, 5, 2, window=y[:2])
resample_poly(v, 2, 3, cval=1.5); resample_poly(x[:0], 2, 3)
fftconvolve(x, short); fftconvolve(short, x, 'same'); fftconvolve(x, y[:8], 'same')
fftconvolve(short, x, 'valid'); fftconvolve(m, m[:2, :30], 'same'); fftconvolve(v, n, 'valid')
fftconvolve(m, m[:, :9], axes=1); fftconvolve(m[:1, :9], m, 'same', -1); fftconvolve(x[0], y[0])
fftconvolve(v, n); fftconvolve(m[:, :4], m[:2], 'same')
fftconvolve(x[:0], y); fftconvolve(x, y[:1])
oaconvolve(np.tile(x, 12), y[:40]); oaconvolve(y[:301], np.tile(x, 20), 'valid')
oaconvolve(np.tile(v, (120, 1, 1)), n, 'same'); oaconvolve(np.tile(m, 40), m[:, :6], 'same', 1)
detrend(x); detrend(m, type='constant'); detrend(v, 0); detrend(x + 1, bp=[300, 40, 41, 300])
detrend(m, bp=60); detrend(v, 0, 'l', np.r_[0:41:5, 0:41:4]); detrend(x[:1], type='c')
detrend(x, bp=np.array([7, 90])); detrend(m, bp=[50, 9, 10, 9, 120] * 4)
dct(x); idct(m, n=64); dct(v, 3, 50, 0, 'ortho'); dctn(v, 4); idctn(v, s=(4, -1), axes=(0, 2))
dstn(m, 1); idstn(m, 3, norm='forward'); dct(x[:1]); dst(x[:1], 1); dct(m[:0])
"""
REAL_ONLY = """
hilbert(x); hilbert(short); hilbert(m, 64); hilbert(v, 45, 0); hilbert(x[:1]); hilbert(x[:2])
medfilt(x); medfilt(x, 25); medfilt(x, 27); medfilt(x[:5], 101); medfilt(m); medfilt(m, 5)
medfilt(m.T, (31, 1)); medfilt(v); medfilt(v, (7, 1, 5)); medfilt(x, 1); medfilt(np.tile(x, 9), 51)
"""


def sweep(value):
    """A GPU would compile many more kernels for it."""
    return pytest.param(value, marks=[] if DEVICE == "cpu" else pytest.mark.full)


def calls(text):
    return [call for line in text.strip().splitlines() for call in line.split("; ")]


@pytest.mark.parametrize("dtype", ["float32", sweep("complex128")])
@pytest.mark.parametrize("call", calls(ANY_DTYPE))
def test_as_scipy(rng, call, dtype):
    compare(call, noise(rng, dtype))


@pytest.mark.parametrize("dtype", ["float32", sweep("float64")])
@pytest.mark.parametrize("call", calls(REAL_ONLY))
def test_real_signals(rng, call, dtype):
    compare(call, noise(rng, dtype))


@pytest.mark.parametrize("dtype", ["int16", sweep("int64"), sweep("uint8")])
def test_integers(rng, dtype):
    for call in calls("""welch(x); stft(x); csd(x, y); resample_poly(x, 2, 3); detrend(x); dct(x)
fftconvolve(x, y); medfilt(x); medfilt(x, 31); hilbert(x); resample(x, 9)"""):
        compare(call, noise(rng, dtype))


def test_float16_is_widened_where_scipy_widens_it(rng):
    for call in "resample_poly(x, 2, 3)", "detrend(x)":
        compare(call, {"x": rng.normal(size=50).astype(np.float16)})


@pytest.mark.parametrize(
    "padtype",
    "wrap edge smooth symmetric reflect antisymmetric antireflect line mean median minimum".split(),
)
def test_the_ends_of_resample_poly(rng, padtype):
    for call in (
        "resample_poly(m, 3, 2, 1, padtype={!r})",
        "resample_poly(x[:7], 1, 3, padtype={!r})",
    ):
        compare(call.format(padtype), noise(rng, "float64"))


@pytest.mark.parametrize("kind", [1, 2, 3, 4])
@pytest.mark.parametrize("name", ["dct", "idct", sweep("dst"), sweep("idst")])
def test_cosine_transforms(rng, name, kind):
    for options in "", "n=9, norm='ortho'", "n=2, norm='forward', orthogonalize=True":
        compare(f"{name}(m, {kind}, {options})", noise(rng, "float64"))


@pytest.mark.parametrize("call", ["idct(x)", "dst(x, 3, 2101, norm='ortho')", "idst(x, n=2100)"])
def test_long_cosine_transforms(rng, call):
    compare(call, {"x": random_array(rng, (2, 2187), "float64")})


def test_czt_around_a_circle_takes_little_memory():
    x = c32.asarray(np.ones((4, 1 << 18), np.float32))
    y = c32.signal.czt(x)
    assert c32.explain(y, target="cuda").peak_bytes <= 2 * (x.nbytes + y.nbytes)


def test_cross_spectra_of_many_segments(rng):
    inputs = {name: random_array(rng, (2, 70_003), "float32") for name in "xy"}
    compare("csd(x, x + y, nperseg=4096, noverlap=2048, nfft=65536)", inputs)
    compare("coherence(x.T, (x + y).T, nperseg=4096, noverlap=2048, nfft=65536, axis=0)", inputs)


def test_spectrogram_phases(rng):
    x = random_array(rng, (2, 300), "complex128")
    for mode in "angle", "phase":
        compare(f"spectrogram(x, nperseg=32, detrend=False, mode={mode!r})", {"x": x})


@pytest.mark.parametrize(
    "call",
    calls("""czt(x); czt(x, 77); czt(m, 200, np.exp(-0.01j), np.exp(0.3j)); czt(x[:1], 3)
czt(v, 30, 0.999 * np.exp(-0.1j), 1.02, axis=0); zoom_fft(x, 0.3); zoom_fft(x[:1], 0.5)
zoom_fft(m, [10, 20], 33, fs=100, endpoint=True); zoom_fft(v, (-0.2, 0.1), axis=0)"""),
)
def test_chirp_z(daemon, rng, call):
    """Python has SciPy's complex128, and program text keeps the precision of the data."""
    inputs = noise(rng, "complex64")
    (want,), (got,) = (results(call, s, s, inputs) for s in (scipy.signal, c32.signal))
    assert got.dtype == np.complex128 and rel_error(got, want) < 1e-11
    got = daemon.eval(call, **{name: x for name, x in inputs.items() if f"({name}" in call[:10]})
    assert got.dtype == np.complex64 and rel_error(got, want) < 1e-6


@pytest.mark.parametrize("w", [None, np.exp(-1e-4j), np.exp(1e-6 - 1e-4j)], ids=str)
def test_few_points_of_a_long_signal(daemon, rng, w):
    x, a = random_array(rng, (9001, 2), "complex64"), np.exp(0.3j)
    steps = np.log(w or np.exp(-2j * np.pi / 20)) * np.arange(20) - np.log(a)
    want = np.exp(np.outer(steps, np.arange(len(x)))) @ x
    assert rel_error(c32.signal.czt(x, 20, w, a, axis=0), want) < 1e-11
    got = daemon.eval(f"czt(x, 20, {w}, {a}, 0)", x=x)
    assert got.dtype == np.complex64 and rel_error(got, want) < 1e-6


@pytest.mark.parametrize(
    "call",
    calls("""stft(x, nperseg=64)[2]; resample(x, 600); resample_poly(x, 2, 3); czt(x, 99); dct(x)
fftconvolve(x, x[:50]); detrend(x); detrend(x, bp=[99]); csd(x, x[::-1], nperseg=64)[1]
istft(stft(x)[2], input_onesided=False)[1]"""),
)
def test_complex32_stays_complex32(daemon, rng, call):
    x = random_array(rng, 500, "complex32")
    got = daemon.run(call, {"x": x})
    (want,) = results(call, scipy.signal, scipy.fft, {"x": widen(x).astype(complex)})
    assert got.dtype == "complex32" and rel_error(got.value, want) < 5e-4


@pytest.mark.parametrize("size", [3, 25, 41])
def test_a_nan_reaches_only_its_own_medians(rng, size):
    x = random_array(rng, 300, "float32").round(1)
    x[[100, 200, 250]] = np.nan, np.inf, -np.inf
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, size // 2), size)
    np.testing.assert_array_equal(c32.signal.medfilt(x, size), np.median(windows, axis=1))


def test_a_nan_reaches_only_its_own_segments_and_pieces():
    x = np.ones(1000)
    x[500] = np.nan
    spoilt = np.isnan(c32.signal.stft(x, nperseg=100, noverlap=0, boundary=None)[2]).any(axis=0)
    assert np.flatnonzero(spoilt).tolist() == [5]
    for step in 200, 20:
        assert int(np.isnan(c32.signal.detrend(x, bp=range(0, 1000, step))).sum()) == step


def test_istft_gives_the_times_of_a_batch_and_warns_of_gaps(daemon, rng):
    z = random_array(rng, (2, 9, 5), "complex64")
    assert c32.signal.istft(z, fs=4)[0].tolist() == (np.arange(32) / 4).tolist()
    (warning,) = daemon.run("istft(z, noverlap=0)[1]", {"z": z}).warnings
    assert warning.startswith("4 samples have no weight")


def test_a_function_is_refused_by_name():
    with pytest.raises(TypeError, match="detrend cannot be a function"):
        c32.signal.welch(np.ones(300), detrend=scipy.signal.detrend)
    with pytest.raises(TypeError, match="xp cannot be a module"):
        c32.signal.get_window("hann", 8, xp=np)
    with pytest.raises(TypeError, match="plot cannot be a function"):
        c32.signal.freqz([1, 1], plot=lambda w, h: None)
    with pytest.raises(TypeError, match="ftype cannot be a TransferFunction"):
        c32.signal.decimate(np.ones(300), 2, ftype=scipy.signal.dlti([1], [1, 0.5]))
    assert c32.ndimage.uniform_filter(np.ones(9), output="f4").dtype == np.float32


def test_windows_in_program_text_widen_no_transform(daemon):
    x = np.ones(16, np.complex64)
    got = daemon.eval("fft(x * scipy.signal.windows.taylor(16, sll=35))", x=x)
    want = np.fft.fft(scipy.signal.windows.taylor(16, sll=35))
    assert got.dtype == np.complex64 and rel_error(got, want) < 3e-7


def test_scipy_can_use_the_cosine_transforms(rng):
    x = random_array(rng, 64, "float64")
    with scipy.fft.set_backend(c32.fft, only=True):
        got = scipy.fft.idct(c32.asarray(x), 3, norm="ortho")
    assert isinstance(got, c32.Array) and rel_error(got, scipy.fft.idct(x, 3, norm="ortho")) < 1e-14


@pytest.mark.parametrize(
    ("call", "message"),
    {
        "get_window('dpss', 8)": "there is no window 'dpss'; the windows are barthann",
        "get_window('kaiser', 8)": "needs its parameter beta",
        "get_window(('hann', 2), 8)": "too many parameters",
        "stft(x, boundary='wrap')": "boundary must be one of",
        "stft(x, fs=0)": "fs must be positive",
        "spectrogram(x, nperseg=8, nfft=4)": "nfft must be at least 8",
        "istft(x)": "two axes or more",
        "hilbert(x * 1j)": "x must be real",
        "resample_poly(x, 2, 3, padtype='mean', cval=1)": "cval is only for",
        "fftconvolve(m, m.T, 'valid')": "at least as large on every axis",
        "fftconvolve(m, x)": "as many axes",
        "detrend(x, bp=[9, 501])": "breakpoints lie outside",
        "detrend(x, bp=range(0, 600, 20))": "breakpoints lie outside",
        "medfilt(x, 4)": "kernel_size must be odd",
        "dct(x, 5)": "type must be 1, 2, 3 or 4",
        "dct(x[:1], 1)": "too short",
    }.items(),
)
def test_refusals(rng, call, message):
    with pytest.raises(ValueError, match=message):
        results(call, c32.signal, c32.fft, noise(rng, "float32"))


@pytest.mark.parametrize(
    ("program", "dtype", "shape"),
    [
        ("stft(x, nperseg=1024, noverlap=768)[2]", "complex64", (1 << 24,)),
        ("log10(spectrogram(x, nperseg=512, detrend=False)[2])", "float32", (8, 1 << 20)),
        ("abs(hilbert(x))", "float32", (16384, 4096)),
        ("dct(x, norm='ortho')", "float32", (16384, 4096)),
        ("idct(x)", "float32", (16384, 1000)),
        ("zoom_fft(x, 0.1)", "complex64", (16384, 1000)),
        ("oaconvolve(x, hanning(200))", "float32", (1 << 24,)),
        ("resample_poly(x, 3, 2)", "complex64", (1 << 24,)),
        ("medfilt(x, 5)", "float32", (4096, 4096)),
    ],
)
def test_one_pass_over_memory(daemon, program, dtype, shape):
    explained = daemon.explain(program, {"x": Spec(dtype, shape)}, target="cuda")
    least = np.prod(shape) * np.dtype(dtype).itemsize + explained.outputs[0].nbytes
    assert least <= explained.bytes_moved < 1.01 * least, explained.text


@pytest.mark.parametrize(
    "program",
    calls("""csd(z, w)[1]; coherence(z, w, nperseg=1024, noverlap=896)[1]; zoom_fft(z, 0.1, 1000)
istft(z.reshape(256, -1), nfft=512)[1]; idct(x.reshape(-1, 8192)); sosfiltfilt(ones((4, 6)), z)
decimate(z, 10); detrend(z, bp=[5000]); medfilt(x, 99)"""),
)
def test_memory_is_within_twice_the_data(daemon, program):
    dtypes = {"x": "float32", "y": "float32", "z": "complex64", "w": "complex64"}
    used = {name: dtype for name, dtype in dtypes.items() if re.search(rf"\b{name}\b", program)}
    inputs = {name: Spec(dtype, (1 << 24,)) for name, dtype in used.items()}
    explained = daemon.explain(program, inputs, target="cuda")
    data = sum(np.dtype(dtype).itemsize << 24 for dtype in used.values())
    assert explained.peak_bytes <= 2 * (data + explained.outputs[0].nbytes), explained.text


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
def test_the_wide_median_compiles_for_a_gpu(daemon, dtype):
    listing = daemon.explain(
        "medfilt(x, 99)", {"x": Spec(dtype, (999,))}, target="cuda", source=True
    ).text
    (log,) = compile_sources(listing[listing.rindex("// launch") :], "sm_90")
    assert "sliding_median" in log and " 0 bytes spill stores" in log
