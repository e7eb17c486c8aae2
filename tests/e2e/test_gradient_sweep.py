"""The gradient of every op, and the gradient of that, against finite differences."""

import re

import numpy as np
import pytest
import test_analysis
import test_assignment
import test_manipulation
import test_ops
import test_stages
from differences import check_gradients
from test_op_table import POINTWISE, operand_count, ops  # noqa: F401

import c32
from support import random_array


def split(text):
    return [program.strip() for program in re.split(r"\|\||\n", text.strip())]


# m is square, t is tall, u is wide, and p is positive definite.
MATRICES = split("""
solve(m, t[:, :4]) || solve(m[0], t[:, :4]) || inv(m) || det(m) || slogdet(m)[0] || slogdet(m)[1]
solve_triangular(m, t[:, :4]) || solve_triangular(m, t[:, :4], trans='C', lower=True)
solve_triangular(m, t[:, :4], unit_diagonal=True) || lstsq(t[0], t[1])[0] || lstsq(u[0], m[0])[0]
tensorsolve(m[0].reshape(2, 2, 4), m[1, :2, :2]) || tensorinv(m[0].reshape(2, 2, 2, 2))
cholesky(p) || cholesky(p, upper=True) || matrix_power(m, 3) || matrix_power(m, -2)
multi_dot([t[0], m[0], u[0]]) || t @ m[0] || m[0] @ u || t[:, None] @ u || m[0] @ m[:, :, :1]
qr(t)[0] || qr(t)[1] || qr(u)[0] || qr(u)[1] || qr(t, 'r') || qr(t, 'complete')[0][..., :3]
q = qr(t, 'complete')[0][..., 4:]; q @ q.mT.conj() || qr(s.reshape(1500, 2))[0] || eigh(p)[0]
eigh(p)[1] || eigh(m, 'U')[1] || eigvalsh(m) || svdvals(t) || svd(m)[0] || svd(m)[2]
svd(t, False)[0] || svd(t, False)[2] || svd(u, False)[0] || svd(u, False)[2] || svd(t)[1]
svd(u)[2][:, :4] || svd(s.reshape(1000, 3), False)[0] || svd(m, hermitian=True)[0] || pinv(t)
cond(m) || cond(m, 'fro') || norm(t, 'nuc', (1, 2)) || norm(t, 2, (1, 2)) || norm(t, -2, (1, 2))
""")

# r is real, h has the taps of a filter, and z is a state.
SIGNALS = split("""
convolve(s, h) || convolve(s, s[:700], 'same') || convolve(s, s[:700], method='direct')
convolve(s.reshape(1000, 3), h, 'valid', axis=0) || correlate(s, r, 'full') || convolve(real(s), v)
upfirdn(v, s, 3, 2) || upfirdn(h, s, 1, 4) || upfirdn(r, s, 5) || upfirdn(s[:500], s, 2, 7)
convolve(s, v, method='fft') || fftconvolve(a, a[:2, :3], 'same') || oaconvolve(s, v)
scipy.signal.convolve(a, a[:2, :2, :3]) || scipy.signal.correlate(a, a[:2, :2, :3], 'same')
hilbert(r) || resample(v, 50) || resample(r, 20) || resample_poly(s, 3, 2) || decimate(s, 4)
czt(v, 20) || decimate(s, 3, ftype='fir') || zoom_fft(v, 0.3) || detrend(a) || medfilt(r, 5)
medfilt(r, 31) || medfilt(real(s).reshape(50, 60), (7, 9))
welch(s, nperseg=64, return_onesided=False)[1] || periodogram(r)[1]
csd(real(s), imag(s + 1j), nperseg=64)[1] || stft(real(s), nperseg=64)[2]
coherence(real(s), real(s[::-1]), nperseg=64)[1] || spectrogram(real(s), nperseg=64)[2]
istft(s[:990].reshape(33, 30))[1] || dct(a) || idct(a, 3) || dctn(a, 1) || idctn(a, 4) || dst(a)
idst(a, 1) || dstn(a, 4) || idstn(a, norm='ortho') || rfft(r, 50) || irfft(v, 37) || irfft(v, 100)
irfftn(rfftn(real(a)) * a[..., :4]) || irfft(rfft(r) * v[:19], 37) || fft(a, 9, axis=1)[1:3, 2:]
lfilter(h[:3], [2, 0.3 * h[3], 0.1 * h[4]], a) || lfilter(h, [1, 0.2 * r[0]], a, axis=1)
lfilter(r[:3], [1, -0.5, 0.1 * r[3]], a, zi=z)[0] || lfilter(h[:3], [1, 0.2 * h[3]], a, zi=z)[1]
lfilter(r[:9], [1, 0.2 * r[9]], v[:3], zi=h[:8])[1] || sosfilt(butter(6, 0.3, output='sos'), s)
sosfilt(butter(4, 0.3, output='sos') + 0.01 * r[:12].reshape(2, 6) * [1, 1, 1, 0, 1, 1], v)
sosfilt(butter(4, 0.3, output='sos'), v, zi=z[0, :2])[1] || lfilter_zi(r[:3], [1, 0.2 * r[3], 0.1])
sosfilt_zi(butter(4, 0.3, output='sos') * (1 + r[:6] * [1, 1, 1, 0, 0, 0]))
filtfilt(r[:3], [1, 0.2 * r[3]], v) || sosfiltfilt(butter(4, 0.3, output='sos'), v)
freqz(h, [1, 0.2 * r[0]], 16)[1]
freqz_sos(butter(2, 0.3, output='sos') + r[0] * [1., 0, 0, 0, 0, 0])[1] || kaiser(16, 5 + r[0])
i0(r * 15) || sinc(r / 20) || linspace(r[0], r[1], 7) || fftfreq(8, r[0])
nufft1(v, r, shape=(12,), eps=1e-13) || nufft2(a[0], r, r[::-1], eps=1e-13) || cumprod(v * (r > -1))
find_peaks(r, height=-9)[1]['peak_heights'] || v.view(float64)
normal(r, r**2, seed=1) || uniform(r, 9 + r**2, seed=1) || np.random.exponential(r**2, seed=1)
np.random.rayleigh(r**2, seed=1) || np.random.permutation(v, seed=1)
np.random.choice(v, 9, seed=1) || scipy.signal.windows.general_cosine(8, r[:3])
prod(a * (real(a) > -1.5), 1) || prod(a * (real(a) > -1.5), (0, 2)) || median(real(s))
""")

IMAGES = split("""
scipy.ndimage.correlate(a[0], a[1, :3, :2])
scipy.ndimage.convolve(a[0], a[1, :3, :3], mode='wrap') || correlate1d(a, r[:4], mode='nearest')
convolve1d(a, r[:3], 0, mode='mirror') || scipy.ndimage.sobel(a) || gaussian_filter(a, 1.2)
gaussian_filter1d(s, 9, order=1) || uniform_filter(a, 3) || uniform_filter1d(s, 51)
maximum_filter(real(a), 3) || maximum_filter1d(r, 5) || scipy.ndimage.laplace(a)
minimum_filter(real(a), (1, 2, 3), mode='constant') || minimum_filter1d(real(s), 41)
convolve2d(a[0], a[1, :3, :3], 'same', 'symm') || correlate2d(s.reshape(50, 60), a[0])
map_coordinates(a[0], 2 + r[:36].reshape(2, 18))
map_coordinates(a[0], 2 + r[:8].reshape(2, 4), order=1)
map_coordinates(v, 9 * r[None], order=5, mode='grid-wrap') || scipy.ndimage.shift(a[0], (0.3, -1.2))
scipy.ndimage.zoom(a[0], 1.5) || spline_filter(real(a)) || spline_filter1d(r, 4)
""")

# Views that overlap, repeat or skip, in ways that no single op makes.
VIEWS = split("""
frames(v, 30, 2) || frames(v, 12, 1)[::3, ::2] || frames(frames(s, 50, 7), 20, 3)[::-2, ::3, ::-4]
frames(tile(v, 3), 8, 5) || frames(pad(v, 9, 'edge'), 4, 3) || diagonal(frames(v, 9, 2))
einsum('iii->i', s[:27].reshape(3, 3, 3)) || diagonal(a[:, ::-1], 1, 1, 2) || roll(v, 5)[2:9]
sum(frames(frames(a, 3, 1, axis=1), 4, 1, axis=3)[::-1] * v[:4] * r[:3, None, None], (2, 4))
sum(frames(tile(v, 2), 9, 1), 1) || sum(frames(s, 9, 1)[::2, ::2], 1)
take_along_axis(a[:1], i.reshape(6, 1, 1) * ones((1, 5, 6), int64), 1)
""")

# o is all zeros, at which these are smooth.
AT_ZERO = split("""
convolve2d(a[0], o.reshape(2, 3)) || scipy.ndimage.correlate(a[0], o.reshape(3, 2)) || abs(o)**2
correlate1d(a, o[:1]) || convolve1d(a, o) || convolve(s, pad(o, 300)) || convolve(pad(o, 900), s)
lfilter(o[:3], [1, o[3], o[4]], v) || sinc(o) || i0(o) || logaddexp(o, o[::-1])
polyval(o, v) || polyval(v[:5], o) || o ** arange(6) || prod(o[:2]) || cumprod(o) || var(o)
mean(o) || map_coordinates(a[0], 2 + o.reshape(2, 3))
scipy.ndimage.shift(a[0], o[:2], mode='nearest') || interp(r[:6] / 9, [-3, 3], o[:2])
solve(m[0], o[:4]) || linspace(o[0], o[1], 4) || expm1(o * 1j) || cholesky(eye(6) + o)
det(eye(6) + o) || lstsq(eye(6, 3) + o[:, None], v[:6])[0] || pinv(eye(6) * 2 + o)
eigvalsh(diag(arange(6.)) + o) || nufft2(v, o, eps=1e-13) || welch(o, nperseg=4)[1]
trapezoid(v[:6], o)
svd(outer(r + o[0], v[:6] + o) + o[::-1])[1][0]
lstsq(t[0], t[0] @ v[:4] + o)[0] || lstsq(t[0] + o[:4], v[:6])[1] || pinv(outer(r[:5], v[:4]))
""")

OWN = MATRICES + SIGNALS + IMAGES + VIEWS


def sample_inputs(rng, dtype):
    shapes = {"m": (2, 4, 4), "t": (2, 6, 4), "u": (2, 4, 7), "h": 12, "z": (4, 5, 2)}
    inputs = {name: random_array(rng, shape, dtype) for name, shape in shapes.items()}
    inputs["p"] = inputs["m"] @ inputs["m"].conj().mT + np.eye(4)
    inputs |= test_ops.sample_inputs(rng, "complex128")
    return {name: x.real.copy() if dtype == "float64" else x for name, x in inputs.items()}


@pytest.mark.parametrize(
    ("dtype", "twice"),
    [
        ("complex128", False),
        *(pytest.param(d, True, marks=pytest.mark.full) for d in ("complex128", "float64")),
    ],
)
@pytest.mark.parametrize("program", OWN)
def test_routines_and_filters(daemon, rng, program, dtype, twice):
    assert check_gradients(daemon, rng, program, sample_inputs(rng, dtype), twice=twice)


@pytest.mark.parametrize("program", AT_ZERO)
def test_shortcuts_for_zeros_keep_the_gradient(daemon, rng, program):
    inputs = sample_inputs(rng, "complex128") | {"o": np.zeros(6)}
    assert check_gradients(daemon, rng, program, inputs)


@pytest.mark.parametrize("dtype", ["complex128", "float64"])
def test_pointwise_ops(daemon, rng, ops, dtype):  # noqa: F811
    checked = 0
    for op in ops:
        if op["group"] != POINTWISE or op["name"] in ("astype", "ldexp", "nextafter"):
            continue
        shapes = [(3, 7), (7,), (3, 1)][: operand_count(op)]
        inputs = {name: random_array(rng, shape, dtype) for name, shape in zip("xyz", shapes)}
        program = f"{op['name']}({', '.join(inputs)})"
        program += {"divmod": "[1]", "modf": "[0]", "frexp": "[0]"}.get(op["name"], "")
        print(program)
        try:
            daemon.run(program, inputs)
        except c32.Error:
            continue  # it takes no such dtype
        checked += check_gradients(daemon, rng, program, inputs)
    assert checked > 40


@pytest.mark.parametrize(
    "program",
    [
        "svd(outer(s[:600], v[:3]) + r[:3] * o[:3], False)[0][:, 0]",
        "svd(outer(s[:600], v[:3]) + o[:3])[1][0]",
        "svd(m[0, :, :3] @ m[1, :3] + o[:4])[0][:, -1]",
    ],
)
def test_matrices_of_low_rank(daemon, rng, program):
    inputs = sample_inputs(rng, "complex128") | {"o": np.zeros(6)}
    assert check_gradients(daemon, rng, program, inputs, twice=False)


def other_tests_programs():
    def general(rng):
        return test_ops.sample_inputs(rng, "complex128")

    def masked(rng):
        return general(rng) | {"m": np.arange(20).reshape(4, 5) % 3 != 1}

    for program in test_ops.PROGRAMS + test_manipulation.PROGRAMS:
        yield program, general
    for program in test_stages.PROGRAMS:
        if program != "arange(max(r) * 3)":  # which is refused
            yield program, masked
    for program in test_analysis.PROGRAMS:
        several = "returned" in program or "histogram" in program or "True, keepdims" in program
        yield program + "[0]" * several, lambda rng: test_analysis.sample_inputs(rng, "float64")
    for program in test_assignment.STATEMENTS:
        yield f"{program}; x", lambda _: test_assignment.sample_inputs("complex128")


# These make values from numbers alone, give integers, or are refused.
WITHOUT_GRADIENT = """standard_normal random poisson integers matrix_rank get_window cheby1
eig eigvals peak_prominences peak_widths launch"""


def test_every_op_is_swept(ops):  # noqa: F811
    programs = [*OWN, *AT_ZERO, *(program for program, _ in other_tests_programs())]
    named = set(re.findall(r"\w+", " ".join([*programs, WITHOUT_GRADIENT])))
    named |= {"getitem", "setitem"}  # as brackets
    apart = POINTWISE, "Windows", "Loops", "Gradients", "Syntax and attributes"
    names = {op["name"].rpartition(".")[2] for op in ops if op["group"] not in apart}
    assert names - named == set()


@pytest.mark.full
@pytest.mark.parametrize(
    ("program", "inputs"), [pytest.param(*case, id=case[0]) for case in other_tests_programs()]
)
def test_the_programs_that_are_compared_with_numpy(daemon, rng, program, inputs):
    check_gradients(daemon, rng, program, inputs(rng))
