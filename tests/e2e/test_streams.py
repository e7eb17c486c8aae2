"""A chunked run equals the one-shot run, or is refused."""

import itertools

import numpy as np
import pytest
import scipy.signal

import c32
from support import DEVICE, random_array

pytestmark = pytest.mark.usefixtures("in_own_folder")

# A GPU compiles kernels for each length and phase of a chunk, so it is given fewer of them.
ON_CPU = DEVICE == "cpu"


@pytest.fixture
def connection(daemon):
    with daemon.connect() as connection, c32.using(connection):
        yield connection


def pieces(x, sizes):
    start = 0
    for size in itertools.cycle(sizes):
        if start >= len(x):
            return
        yield x[start : start + size]
        start += size


def streamed(program, x, sizes, **inputs):
    results = c32.stream(program, **inputs).map(pieces(x, sizes))
    return np.concatenate([np.asarray(y) for y in results if y is not None])


def assert_same(got, want, note=""):
    want = np.asarray(want)
    assert (got.shape, got.dtype) == (want.shape, want.dtype), note
    tolerance = 1e-10 if want.real.dtype == np.float64 else 2e-5
    scale = np.max(abs(want), initial=0)
    np.testing.assert_allclose(got, want, rtol=0, atol=tolerance * scale, err_msg=note)


def assert_streams(program, x, sizes):
    assert_same(streamed(program, x, sizes), c32.prepare(program)(x), f"{program} by {sizes}")


VECTOR_PROGRAMS = [
    *(f"convolve(x, arange(1., {n}), '{m}')" for m in ("full", "same", "valid") for n in (5, 14)),
    "convolve(arange(1., 12), x, 'same')",
    "correlate(x, arange(12.) * 1j, 'same')",
    "scipy.signal.convolve(x, hanning(20), 'same', method='fft')",
    "convolve(x, hanning(90), 'same')",  # the whole signal is shorter than this
    "convolve(x, hanning(90), 'valid')",
    "convolve(x, ones(5))[:len(x)]",
    "convolve(x, ones(5))[2:2 + len(x)]",
    "upfirdn(arange(1., 20), x, 3, 2)",
    "upfirdn(ones(2), x, 5, 3)",
    "upfirdn(hanning(9), x, 4, 6)",
    "frames(x, 8, 3)",
    "frames(x, 3, 7)",
    "abs(fft(frames(x, 8, 4) * hanning(8)))",
    "frames(x, 9, 2) @ hanning(9)",
    "median(frames(abs(x), 5, 2), axis=1)",
    "ravel(ifft(fft(frames(x, 4, 4))))",
    "x[:len(x) - 1] * conj(x[1:])",
    "x[::3]",
    "x[4:-5:3]",
    "x[:-1:2] + x[1::2]",
    "x[2:] - 2 * x[1:-1] + x[:-2]",
    "x - convolve(x, ones(7) / 7, 'same')",
    "mean(x.reshape(-1, 7), axis=1)",
    "repeat(x, 3)",
    "stack([x[1:], x[:-1]], axis=1)",
    "concatenate([zeros(3), x, ones(2)])",
    *(f"pad(x, (3, 4), '{mode}')" for mode in ("constant", "edge", "reflect", "symmetric")),
    "pad(real(x), 3, 'linear_ramp')",
    "pad(x, 2, 'reflect', reflect_type='odd')",
    "diff(x, 3)",
    "diff(x, prepend=1, append=2)",
    "gradient(x, edge_order=2)",
    "unwrap(angle(x))",
    "cumsum(x)",
    "cumsum(real(x) > 0)",
    "cumprod(x / abs(x))",
    "cummax(real(x))",
    "lfilter([1, 0.5], [1, -0.9], x)",
    "lfilter(hanning(12), 1, x)",
    "lfilter(hanning(22), [1, -0.5], x)",
    "lfilter([1, 0.5], [1, -0.9], x, zi=ones(1))[0]",
    "sosfilt(butter(4, 0.2, output='sos'), x[1:])[::2]",
    "decimate(x, 3, zero_phase=False)",
    "decimate(x, 2, ftype='fir')",
    "resample_poly(x, 3, 2)",
    "resample_poly(x, 2, 5, padtype='reflect')",
    "fftconvolve(x, hanning(9), 'same')",
    "oaconvolve(hanning(9), x)",
    "medfilt(real(x), 5)",
    "medfilt(real(x), 27)",
    "spline_filter(repeat(real(x), 3))",
    "maximum_filter1d(real(repeat(x, 9)), 200)",
    "f, t, z = stft(x, nperseg=8, return_onesided=False); z.T * f + t[:, None]",
    "stft(real(x), nperseg=8, noverlap=3, boundary='even')[2].T",
    "stft(real(x), nperseg=8, noverlap=0, boundary=None, padded=False)[2].T",
    "stft(real(x), nperseg=9, noverlap=4, boundary=None)[2].T",  # it pads its last frame
    "stft(real(x), nperseg=8, noverlap=0, boundary=None)[2].T",
    "f, t, p = spectrogram(real(x), nperseg=16); p.T + t[:, None]",
    "z = stft(real(x), nperseg=8)[2]; t, y = istft(z * (abs(z) > 0.3)); y + t",
    "scan(lambda c, v: (0.9 * c + v, c), 0, x)[1]",
    "scan(lambda c, v: (c + v, v - c), x[0], x)[1][::2]",
    "def f(c, v): return (c[0] + 1, c[1] * v[0]), c[0] * c[1] + v[1]\n"
    "diff(scan(f, (0, 1), (x[1:] / abs(x[1:]), x[:-1]))[1])",
    "scan(lambda c, f: (cumsum(f) + c / 2, c), zeros(4), frames(x, 4, 3))[1]",
    "x * exp(0.3j * arange(len(x)))",
    "y = x[3::2]; y * exp(0.3j * arange(1, len(y) + 1))",
    "convolve(x, ones(9), 'same') * arange(x.shape[0])",
    "arange(0, len(x), 4) + x[::4]",
    "y = convolve(x, ones(9), 'same'); arange(len(y))[abs(y) > 2]",
    "x * array([1, 1j, -1, -1j])[arange(len(x)) % 4]",
    "x[arange(len(x)) % 3 == 0]",
    "diff(x.reshape(len(x) // 7, 7).sum(axis=1))",
    "convolve(x[abs(x) > 1], ones(3), 'same')",
    "m = abs(x) > 1; cumsum(x[m] * flatnonzero(m))[::2]",
    "diff(where(abs(convolve(x, ones(9), 'same')) > 2)[0])",
    "argwhere(abs(frames(x, 3, 2)) > 1)",
    "flatnonzero(abs(frames(x, 3, 2)) > 1)",
    "x[flatnonzero(abs(x) > 1)]",
    "m = abs(x); i = flatnonzero(m == maximum_filter1d(m, 7)); stack([i, m[i]], axis=1)",
    "diff(take(x, nonzero(diff(real(x)) > 0)[0]))",
    "convolve(x, ones(5), 'same')[where(abs(x) > 1)]",
    "interp(abs(x), [0, 1, 2], [0, 1, 1.2]) + digitize(real(x), [-1, 0, 1])",
    "searchsorted([-1, 0, 1], real(frames(x, 3, 2))) * isin(int(abs(x[2::2])), [0, 2])[:, None]",
    "y = x; y[abs(x) > 1] = 0; diff(y + zeros(len(x)) + ones_like(x))",
]


@pytest.mark.parametrize("program", VECTOR_PROGRAMS)
def test_any_chunks_give_the_whole_result(connection, rng, program):
    x = random_array(rng, (63,), "complex128")
    for sizes in ([1], [11], [30, 0, 2], [63]) if ON_CPU else ([32],):
        assert_streams(program, x, sizes)


@pytest.mark.parametrize(
    "program",
    [
        "convolve(x, hanning(11), 'same', axis=0)",
        "convolve(x, hanning(11), axis=1)[1:]",
        "upfirdn(hanning(11), x.T, 2, 3).T",
        "diff(cumsum(x, axis=0), axis=1)",
        "diff(cumsum(x, axis=1), axis=0)",
        "unwrap(angle(x), axis=0)",
        "lfilter([1, 0.5], [1, -0.9], x, axis=0)",
        "diff(lfilter([1, 0.5], [1, -0.9], x), axis=0)",
        "diff(hilbert(real(x)), axis=0)",
        "diff(sort(abs(x)), axis=0)",
        "pad(x, 2, 'reflect')",
        *(
            f"scipy.ndimage.convolve(x, eye(4, 2) + 2, mode='{mode}', cval=2)"
            for mode in ("reflect", "mirror", "nearest", "constant")
        ),
        "gaussian_filter(x, 1.5, mode=['reflect', 'wrap'])",
        "uniform_filter(x, (6, 3), origin=(-3, 0))",
        "maximum_filter(real(x), footprint=eye(3), mode='constant')",
        "scipy.ndimage.sobel(x) + scipy.ndimage.laplace(x)",
        "convolve2d(x, ones((3, 2)), boundary='symm')",
        "correlate2d(x, eye(3), 'valid')",
        "map_coordinates(eye(4), stack([abs(x), abs(x) / 2]), order=1)",
        "a, b, c = x.T; a[1:] * b[:-1]",
        "diff(ravel(x))",
        "x[:, 1] = 2 * x[:, 0]; x[::2]",
        "diff(x[:, array([True, False, True])], axis=0)",
        "moveaxis(median(frames(abs(x.T), 5, 2), axis=2), 1, 0)",
        "f = frames(x, 3, 2, axis=0); diff(solve(f @ conj(f.mT) + eye(3), f[..., :1]), axis=0)",
    ],
)
def test_channels(connection, rng, program):
    x = random_array(rng, (40, 3), "complex128")
    for sizes in ([1], [3], [17]) if ON_CPU else ([20],):
        assert_streams(program, x, sizes)


def random_stage(rng):
    a, b, c = (int(rng.integers(1, top)) for top in (14, 5, 4))
    mode = rng.choice(["full", "same", "valid"])
    return rng.choice(
        [
            f"convolve(y, cos(arange({a})), '{mode}')",
            f"correlate(y, exp(1j * arange({a})), '{mode}')",
            f"upfirdn(cos(arange({a})), y, {b}, {c})",
            f"frames(y, {a}, {c}) @ cos(arange({a}))",
            f"y[{a}:] * conj(y[:-{a}]) / (1 + abs2(y[{a}:]))",
            f"y[{b - 1}:-{a}:{c}]",
            f"y - convolve(y, ones({c}), 'same')",
            f"pad(y, ({a}, {b}), '{rng.choice(['constant', 'edge', 'reflect', 'symmetric'])}')",
            f"diff(y, {c})",
            "cumsum(y)",
            f"y[cos({a} * arange(len(y))) > -0.5]",
            f"uniform_filter(y, {a}, mode='{rng.choice(['reflect', 'mirror', 'constant'])}')",
            f"scan(lambda c, v: (c / {b} + v, c * {c} - v), 0, y)[1]",
            f"lfilter(cos(arange({b})), [1, -0.{a}], y)",
            f"resample_poly(y, {b}, {c})",
            f"y * exp({a}j * arange(len(y)))",
            f"repeat(y, {c})",
        ]
    )


def check_random_programs(rng, count):
    for _ in range(count):
        stages = [f"y = {random_stage(rng)}" for _ in range(rng.integers(2, 6))]
        program = "; ".join(["y = x", *stages, "y"])
        x = random_array(rng, (int(rng.integers(100, 200)),), "complex128")
        try:
            want = c32.prepare(program)(x)
        except ValueError:  # so much was decimated that a filter has no input
            continue
        choices = [1, 2, 3, 5, 7, 13, 24, 31, 64] if ON_CPU else [64]
        sizes = rng.choice(choices, rng.integers(1, 4)).tolist()
        assert_same(streamed(program, x, sizes), want, f"{program} by {sizes} of {len(x)}")


def test_random_programs(connection, rng):
    check_random_programs(rng, 25 if ON_CPU else 1)


@pytest.mark.full
def test_many_random_programs(connection, rng):
    check_random_programs(rng, 500 if ON_CPU else 5)


def test_long_filters_match_scipy(connection, rng):
    x = random_array(rng, (30000,), "complex64")
    h = scipy.signal.firwin(1025, 0.1).astype(np.float32)
    got = streamed("upfirdn(h[:61], convolve(x, h, 'same'), 3, 2)", x, [8192], h=h)
    want = scipy.signal.upfirdn(h[:61], np.convolve(x.astype(complex), h, "same"), 3, 2)
    assert_same(got, want.astype(np.complex64))


@pytest.mark.parametrize(
    ("program", "op"),
    [
        ("x[::-1]", "getitem"),
        ("2 * flip(x)", "flip"),
        ("x * conj(roll(x, 1))", "roll"),
        ("sort(abs(x))", "sort"),
        ("pad(x, 3, 'wrap')", "pad"),
        ("pad(x, 3, 'mean')", "pad"),
        ("tile(x, 2)", "tile"),
        ("concatenate([x, x])", "concatenate"),
        ("concatenate([x[:1], diff(x)])", "concatenate"),
        ("filtfilt([1, 1], [1, 0.5], x)", "filtfilt"),
        ("decimate(pad(x, (30, 0)), 2)", "decimate"),
        ("hilbert(real(x))", "hilbert"),
        ("resample(x, 8)", "resample"),
        ("resample(x, 2 * len(x))", "resample"),
        ("resample_poly(x, 2, 1, padtype='mean')", "resample_poly"),
        ("resample_poly(x, 2, 3, padtype='line')", "resample_poly"),
        ("x[arange(len(x)) // 2]", "arange"),
        ("x[maximum(arange(len(x)) - 1, 0)]", "arange"),
        ("x[flatnonzero(x)[:, None] + arange(-2, 1)]", "flatnonzero"),
        ("x[cumsum(abs(x) > 2)]", "getitem"),
        ("stack([x, -x]).ravel()", "ravel"),
        ("scan(lambda c, v: (c + v, c), 0, x, reverse=True)[1]", "scan"),
        ("scan(lambda c, v: (c + 1, c), 0, length=len(x))[1] * x", "scan"),
        ("uniform_filter(x, 3, mode='wrap')", "uniform_filter"),
        ("scipy.ndimage.zoom(x, 2, order=1)", "ndimage.zoom"),
        ("map_coordinates(x, [[1.5, 70.5]], order=1)", "map_coordinates"),
        ("x[10:100]", "getitem"),
        ("x[argsort(abs(x))]", "argsort"),
        ("x[len(x) - 1 - arange(len(x))]", "arange"),
        ("x * exp(1j * arange(len(x)) / len(x))", "arange"),
        ("i = nonzero(x)[0]; x[i] * i", "nonzero"),
        ("x[flatnonzero(x)[1:]]", "flatnonzero"),
        ("x[argwhere(convolve(x, ones(3), 'same'))[:, 0]]", "getitem"),
        ("sort(abs(x[x != 0]))", "sort"),
        ("trim_zeros(x)", "trim_zeros"),
        ("grad(sum(abs2(diff(x))), x)", "grad"),
        ("y = diff(x); vjp(y, x, y)", "vjp"),
        ("detrend(x)", "detrend"),
        ("find_peaks(real(x))[0]", "find_peaks"),
        ("x * hanning(len(x))", "hanning"),
        ("x * linspace(0, 1, len(x))", "linspace"),
        ("x + normal(len(x), seed=1)", "normal"),
        ("x[::4] * arange(len(x) // 4)", "multiply"),
        ("x[:len(x) // 2]", "getitem"),
        ("x[:3] = 0; x", "setitem"),
        ("convolve(x, x)", "convolve"),
        ("convolve(ifft(fft(x)), ones(3), 'same')", "convolve"),
    ],
)
def test_what_needs_the_whole_signal_is_refused_by_name(connection, program, op):
    with pytest.raises(ValueError, match=rf"node \d+ \({op}\)"):
        c32.stream(program).push(np.ones(64, complex))


@pytest.mark.parametrize(
    "program, op",
    [
        ("y = x; y[1:] = x[:-1]; y", "setitem"),
        ("x[::2] * ones(2)", "multiply"),
        ("x * tile([1, -1], len(x) // 2)", "multiply"),
    ],
)
def test_a_lone_sample_is_not_broadcast_to_make_it_fit(connection, program, op):
    with pytest.raises(ValueError, match=rf"node \d+ \({op}\)"):
        streamed(program, np.ones(4), [1])


@pytest.mark.parametrize("rows", [0, 5])
def test_a_mistake_in_the_step_of_a_scan_is_reported(connection, rows):
    program = "scan(lambda c, v: (c + v, ones(2) + ones(3)), 0, x)[1]"
    with pytest.raises(ValueError, match=r"\(add\): shapes"):
        streamed(program, np.ones(5), [rows, 5])


def test_a_short_last_chunk_is_not_judged_before_the_history_is_full(daemon, rng):
    np.save("x.npy", x := rng.normal(size=201))
    daemon.ctl("eval", "stft(x, nperseg=64)[2].T", "x=x.npy", "--chunk", "32", "-o", "y.npy")
    assert_same(np.load("y.npy"), scipy.signal.stft(x, nperseg=64)[2].T)


def test_the_peak_of_each_chunk_has_its_place_in_a_result_that_lags(connection):
    x = np.zeros(40)
    x[19:22] = 1, 2, 1
    program = "y = convolve(x, hanning(7), 'same'); arange(len(y))[argmax(y)][None]"
    assert streamed(program, x, [16])[1] == 20


def test_a_carried_value_that_fills_in_too_little_is_refused(connection):
    stream = c32.stream("y = concatenate([s, x[:-2]]); s = x[-1:]; y", s=np.zeros(1))
    with pytest.raises(ValueError, match="too short"):
        stream.push(np.ones(12))


def test_indices_and_axes_that_would_mislead_are_refused(connection):
    x = np.ones(16)
    with pytest.raises(ValueError, match="needs no offset"):
        c32.stream("offset + flatnonzero(convolve(x, ones(3), 'same'))").push(x)
    with pytest.raises(ValueError, match="captures the signal"):
        c32.stream("scan(lambda i, v: (i + 1, v * x[i]), 0, x)[1]").push(x)
    with pytest.raises(ValueError, match="time runs along its axis 1"):
        c32.stream("stft(x, nperseg=8)[2]").push(x)


@pytest.mark.parametrize(
    "program",
    [
        "max(abs(x))[None]",
        "abs(fft(x * hanning(len(x))))[None]",
        "fft(pad(x, (0, 8)))",
        "ifft(fft(x) * exp(-2j * pi * arange(len(x)) / len(x)))",
        "sort(abs(x))[-3:]",
        "x[:2]",
        "x[flatnonzero(x)[0] + arange(2)]",
        "w = ones(1); grad(sum(abs2(w * x)), w)",
        "welch(real(x), nperseg=4, average='median')[1]",
        "dct(real(x))",
        "find_peaks(abs(fft(x)))[0]",
        "x / max(abs(x))",
        "x * hanning(8)",
        "x[:len(x) // 4 * 4].reshape(-1, 4)",
        "fft(x.reshape(2, -1))",
        "x[arange(0, len(x), 2)]",
    ],
)
def test_results_of_each_chunk(connection, rng, program):
    x = random_array(rng, (32,), "complex128")
    each = c32.prepare(program)
    assert_same(streamed(program, x, [8]), np.concatenate([each(part) for part in pieces(x, [8])]))


OWN_STATE = [
    (
        "j = concatenate([s, x]); s = j[-4:]; convolve(j, h, 'valid')[::2]",
        4,
        "convolve(x, h)[:48:2]",
    ),
    ("j = concatenate([s, x]); s = j[len(x):]; convolve(j, h)[4:-4]", 4, "convolve(x, h)[:48]"),
    (
        "j = concatenate([s, x]); s = j[12:]; ifft(fft(j) * fft(h, 16))[4:]",
        4,
        "convolve(x, h)[:48]",
    ),
    ("y = convolve(x, h) + pad(s, (0, len(x))); s = y[-4:]; y[:-4]", 4, "convolve(x, h)[:48]"),
    ("y, s = lfilter(h[:2], [1, 0.5], x, zi=s); y", 1, "lfilter(h[:2], [1, 0.5], x)"),
    ("s, y = scan(lambda c, v: (c + v, c + v), s, x); y[:, 0]", 1, "cumsum(x)"),
    ("j = append(s, x); s = j[-4:]; convolve(j, h)[4:4 + len(x)]", 4, "convolve(x, h)[:48]"),
    ("y = x - concatenate([s, x[:-1]]); s = x[-1:]; y", 1, "diff(x, prepend=0)"),
    ("y = concatenate([x[:1] - s, x[1:] - x[:-1]]); s = x[-1:]; y", 1, "diff(x, prepend=0)"),
    ("y = concatenate([x[:1] - s, diff(x)]); s = x[-1:]; y", 1, "diff(x, prepend=0)"),
    ("y = x - where(arange(len(x)) == 0, s, roll(x, 1)); s = x[-1:]; y", 1, "diff(x, prepend=0)"),
    (
        "y = convolve(x, h); y = concatenate([y[:4] + s, y[4:]]); s = y[-4:]; y[:-4]",
        4,
        "convolve(x, h)[:48]",
    ),
    # The filter before a tail still gets its history.
    (
        "y = convolve(x, h, 'same'); z = y - append(s, y[:-1]); s = y[-1:]; z",
        1,
        "diff(convolve(x, h, 'same'), prepend=0)",
    ),
    (
        "y = x[1:] * x[:-1]; j = append(s, y); s = y[-1:]; diff(j)",
        1,
        "diff(x[1:] * x[:-1], prepend=0)",
    ),
    ("j = append(s, x); s = j[-4:]; convolve(j, h)[4:len(j)]", 4, "convolve(x, h)[:48]"),
    (
        "j = append(s, x); s = j[-2:]; upfirdn(h, j, 2)[4:4 + 2 * len(x)]",
        2,
        "upfirdn(h, x, 2)[:96]",
    ),
    ("x * arange(offset, offset + len(x))", 0, "x * arange(48)"),
    ("y = diff(x, prepend=s); s = x[-1:]; y", 1, "diff(x, prepend=0)"),
    ("y = s + cumsum(x); s = y[-1:]; y", 1, "cumsum(x)"),
    ("y = s + cumsum(x); s += sum(x); y", 1, "cumsum(x)"),
    ("y = cumsum(concatenate([s, x]))[1:]; s = y[-1:]; y", 1, "cumsum(x)"),
    ("y = x * (s + arange(len(x))); s += len(x); y", 1, "x * arange(48)"),
    ("y = x * exp(1j * arange(len(x))) * exp(1j * s); s += 12; y", 1, "x * exp(1j * arange(48))"),
    ("convolve(x * (offset + arange(len(x))), h)", 0, "convolve(x * arange(48), h)"),
    # A carried gain is no position, so the mixer still goes on.
    (
        "y = x * exp(1j * arange(len(x))) * (1 + s); s *= max(abs(y)); y",
        1,
        "x * exp(1j * arange(48))",
    ),
]


@pytest.mark.parametrize(("program", "length", "whole"), OWN_STATE)
def test_a_program_that_keeps_its_own_state_gets_no_more(connection, rng, program, length, whole):
    x, h = random_array(rng, (48,), "complex128"), rng.normal(size=5)
    start = np.zeros(length, complex)
    got = streamed(program, x, [12], h=h, s=start)
    assert_same(got, c32.prepare(f"x; h; {whole}")(x, h), program)


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("convolve(j, ones(6), 'valid')", r"\(convolve\).*too short.*loses 1 of its 12"),
        ("convolve(j, ones(6))[4:-5]", r"\(convolve\).*too short"),
        ("convolve(j, ones(3), 'same')[4:]", r"\(convolve\).*where the chunks meet"),
        ("convolve(j, ones(6))[4:len(j)]", r"\(convolve\).*too short"),
        ("frames(j, 8, 2)", r"\(frames\).*too short"),
        ("y = convolve(j, ones(5), 'valid'); y[1:] * y[:-1]", r"\(getitem\).*too short"),
        ("convolve(j, ones(5), 'valid')[::5]", "multiple of 5"),
        ("frames(j, 6, 2)[::4]", "multiple of 8"),
        ("ifft(fft(j))[4::5]", "multiple of 5"),
    ],
)
def test_a_tail_that_does_not_fit_is_refused(connection, rest, message):
    stream = c32.stream(f"j = concatenate([s, x]); s = j[-4:]; {rest}", s=np.zeros(4))
    with pytest.raises(ValueError, match=message):
        stream.push(np.ones(12))


@pytest.mark.parametrize("size", [1, 10, 40])
def test_summaries_see_each_sample_once(connection, rng, size):
    x = rng.normal(size=40)
    program = """y = convolve(x, ones(9), 'same'); total += sum(y) + sum(x)
                 peak = maximum(peak, max(y)); count += len(x); min(y)"""
    stream = c32.stream(program, total=0.0, peak=-np.inf, count=0)
    least = min(float(each) for each in stream.map(pieces(x, [size])) if each is not None)
    y = np.convolve(x, np.ones(9), "same")
    found = {name: value.item() for name, value in stream.carried.items()} | {"least": least}
    want = {"total": y.sum() + x.sum(), "peak": y.max(), "count": 40, "least": y.min()}
    assert found == pytest.approx(want)


def test_a_filter_keeps_the_samples_as_their_own_chunk_made_them(connection, rng):
    x = rng.normal(size=40)
    levelled = np.concatenate([part / abs(part).max() for part in pieces(x, [10])])
    got = streamed("convolve(x / max(abs(x)), ones(5), 'same')", x, [10])
    assert_same(got, np.convolve(levelled, np.ones(5), "same"))
    noise, smooth = zip(
        *c32.stream("n = x + normal(len(x)); n, convolve(n, ones(5))").map(pieces(x, [10]))
    )
    assert_same(np.concatenate(smooth), np.convolve(np.concatenate(noise), np.ones(5)))


def test_steady_chunks_share_one_plan(daemon, connection, rng):
    program = "y = upfirdn(hanning(31), x * exp(1j * arange(len(x))), 3, 5); unwrap(angle(y[1:]))"
    stream, misses = c32.stream(program), []
    for _ in range(8):
        stream.push(random_array(rng, (500,), "complex64"))
        misses.append(daemon.status()["devices"][0]["plan_misses"])
    assert misses[-1] == misses[1]


# ---- c32ctl ----


@pytest.mark.parametrize("chunk", [1, 4, 5, 12, 99])
@pytest.mark.parametrize("source", ["x=x.f32", "x=-,format=f32"])
def test_the_ends_of_a_file_and_of_a_pipe(daemon, source, chunk):
    (x := np.ones(12, np.float32)).tofile("x.f32")
    program = 'y = convolve(x, ones(3), mode="same"); peak = max(y); total += sum(y)'
    outputs = [f"--output={name}={name}.npy" for name in ("y", "peak", "total")]
    daemon.ctl("eval", program, source, "total=0", "--chunk", chunk, *outputs, stdin=x.tobytes())
    assert np.load("y.npy").tolist() == [2, *[3] * 10, 2]
    assert np.load("total.npy") == 34 and np.load("peak.npy").max() == 3


@pytest.mark.parametrize(("source", "plans"), [("x=x.f64", 4), ("x=-,format=f64", 5)])
def test_odd_chunks_need_few_plans(daemon, rng, source, plans):
    (x := rng.normal(size=9000)).tofile("x.f64")
    before = daemon.status()["devices"][0]["plan_misses"]
    command = ["eval", "frames(x, 100, 64)", source, "--chunk", 201, "-o", "y.npy"]
    daemon.ctl(*command, stdin=x.tobytes())
    assert daemon.status()["devices"][0]["plan_misses"] - before <= plans
    assert np.array_equal(np.load("y.npy"), np.lib.stride_tricks.sliding_window_view(x, 100)[::64])


@pytest.mark.parametrize(
    "program", ["x[1:] * y[:-1]", "stack([2 * x, y], axis=1)", "convolve(x, h, 'same') + y"]
)
@pytest.mark.parametrize("first", ["x=x.f64", "x=-,format=f64"])
@pytest.mark.parametrize("chunk", [1, 7])
def test_sources_are_cut_in_step(daemon, rng, program, first, chunk):
    x, y = rng.normal(size=(2, 30))
    x.tofile("x.f64"), np.save("y.npy", y), np.save("h.npy", h := rng.normal(size=9))
    sources = [first, "y=y.npy", *["h=h.npy,stream=whole"] * ("h," in program)]
    daemon.ctl("eval", program, *sources, "--chunk", chunk, "-o", "z.npy", stdin=x.tobytes())
    assert_same(np.load("z.npy"), eval(program, vars(np) | {"x": x, "y": y, "h": h}))


def test_a_source_that_only_fits_whole_stays_whole(daemon, rng):
    x, m = rng.normal(size=(2, 12, 12))
    np.save("x.npy", x), np.save("m.npy", m)
    for program, want in ("x @ m", x @ m), ("x * m[offset + arange(len(x))]", x * m):
        daemon.ctl("eval", program, "x=x.npy", "m=m.npy", "--chunk", 5, "-o", "z.npy")
        assert_same(np.load("z.npy"), want)


@pytest.mark.parametrize(("lengths", "short"), [((20, 18), "y"), ((18, 20), "x"), ((16, 17), "x")])
def test_a_source_that_ends_first_is_named(daemon, lengths, short):
    np.save("x.npy", np.ones(lengths[0])), np.save("y.npy", np.ones(lengths[1]))
    sources = ["x=x.npy", "y=y.npy,stream=chunks"]
    done = daemon.ctl("eval", "x * y", *sources, "--chunk", 8, "-o", "z.npy", status=1)
    assert f"'{short}' ends first, after {min(lengths)} rows" in done.stderr


@pytest.mark.parametrize("chunks", [[], ["--chunk", 3]])
def test_a_program_reads_the_rate_and_the_frequency(daemon, chunks):
    np.save("x.npy", np.ones(8))
    program = "rate = x.rate; x * x.frequency + arange(len(x)) / rate"
    daemon.ctl("eval", program, "x=x.npy,rate=4,frequency=100", *chunks, "-o", "y.npy")
    assert np.array_equal(np.load("y.npy"), 100 + np.arange(8) / 4)
    unknown = daemon.ctl("eval", program, "x=x.npy,rate=4", *chunks, status=1)
    assert "x.frequency is not known" in unknown.stderr


# ---- Python functions ----


def test_a_function_streams_as_it_runs_whole(connection, rng):
    taps = scipy.signal.firwin(21, 0.3)

    def receive(x, step):
        mixed = c32.exp(-1j * step * c32.arange(len(x))) * x
        y = c32.convolve(mixed, taps, "same")[::3]
        swing = c32.angle(y[1:] * c32.conj(y[:-1]))
        _, swing = c32.scan(lambda c, v: (c + step * (v - c), c), 0.0, swing)
        return c32.cumsum(swing + c32.zeros(len(y) - 1)).reshape(-1, 1)

    x = random_array(rng, (200,), "complex128")
    for sizes in ([1], [64, 7]) if ON_CPU else ([99],):
        assert_same(streamed(receive, x, sizes, step=0.2), receive(c32.asarray(x), 0.2))


def test_a_function_takes_several_signals_and_carries(connection, rng):
    def correlator(x, y, total):
        product = x[2:] * y[:-2]
        return {"product": product, "total": total + product.sum()}

    x, y = rng.normal(size=(2, 20))
    stream = c32.stream(correlator, total=0.0)
    parts = [stream.push(x[:1], y=y[:1]), stream.push(x[1:], y[1:]), stream.flush()]
    assert_same(np.concatenate([part["product"] for part in parts]), x[2:] * y[:-2])
    assert stream.carried["total"].item() == pytest.approx(x[2:] @ y[:-2])
    with pytest.raises(ValueError, match="has ended"):
        stream.push(x, y)


@pytest.mark.parametrize(
    "function",
    [lambda x: x / float(len(x)), lambda x: x[: len(x) // 2], lambda x: x * np.arange(len(x))],
)
def test_a_function_whose_lengths_cannot_be_followed_is_refused(connection, function):
    with pytest.raises(ValueError, match="uses a chunk's length"):
        c32.stream(function).push(np.ones(8))


def test_a_step_that_fails_leaves_the_stream_where_it_was(connection):
    stream = c32.stream("cumsum(arange(3)[x])")
    assert stream.push(np.array([1, 2])).tolist() == [1, 3]
    with pytest.raises(IndexError):
        stream.push(np.array([1, 7]))
    assert stream.push(np.array([2])).tolist() == [5]
