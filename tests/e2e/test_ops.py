"""Every op against NumPy and SciPy: each program below is also valid Python."""

import re

import numpy as np
import pytest
from reference import check

from support import Spec, random_array

VIEWS = """
a[1]; a[-1, 2]; a[1, 2, 3]; a[1:, ::2]; a[::-1]; a[..., -2:0:-3]; a[:, None, 1]; a[None, ..., None]
a[5:2]; a[-100:100, 2:3]; a[()]; a[...]; v[::2**62]; v[::-2**62]; a[:a.shape[0] // 2]
a[1:][1:][::-1]; reshape(a, (-1, 3)); a.reshape(2, 2, -1); reshape(a, shape=(1, 4, 30, 1))
ravel(a.T); a.flatten(); reshape(a, (-1,) + a.shape[2:])
reshape(v[:32], [2] * 5).transpose().ravel(); reshape(a[:0], (0, 7)); reshape(a, prod(a.shape))
reshape(a, (len(a), a.size // len(a))); ones(a.ndim); array(shape(a)); transpose(a, (1, 2, 0))
a.transpose(2, 0, 1); a.T; a.mT; matrix_transpose(a); swapaxes(a, 0, -1); moveaxis(a, 0, -1)
moveaxis(a, (0, 1), (2, 0)); squeeze(a[:1, :, :1]); squeeze(a[:1, :, :1], -1); expand_dims(a, 1)
expand_dims(a, (0, -1)); broadcast_to(a[:, :1], (2, 4, 3, 6)); flip(a); flip(a, 1); flip(a, (0, 2))
roll(a, 7); roll(a, -13, 1); roll(a, (1, 2), (0, 2)); roll(a, 2, (0, 1)); roll(a, (1, 2), 2)
roll(roll(v, 5), 9)[3:]; roll(v, argmax(r)); roll(a[:0], 1, 0); fftshift(a); ifftshift(a, axes=1)
fftshift(ifftshift(a, (1, 2)), (1, 2)); fftshift(a.T, 1)[1:]; tile(a, 2); tile(v, (2, 3))
tile(a, (2, 1, 0)); tile(roll(v, 3), 2); roll(tile(v, 2), 3); diagonal(a); diagonal(a, 2, 1, 2)
diagonal(a, -1, 2, 0); diagonal(a, 9)
np.linalg.diagonal(a); np.linalg.diagonal(a, offset=-1)
frames(v, 8, 3); frames(v, 37, 5); frames(v, 38, 1)
frames(a, 2, 2, axis=1); frames(v, 2, 9); concatenate([a, b])
concatenate((a, b[..., :2], a), axis=-1); concatenate([a, v], axis=None)
concatenate([zeros(3), v[:0], v, r]); concatenate([v[:0], v[:0]]); concatenate(a); stack([a, b], 2)
stack(a, -1); concatenate(a, 1); concatenate(a, None)
stack([v, r, v], -1); stack([v] * 100); array([[v[0], 1], [2j, v[1]]]); pad(v, 3)
pad(a, ((1, 0), (0, 2), (3, 3))); pad(v, (2, 5), constant_values=(1, 2)); pad(v[:0], 2)
pad(a, 7, 'edge'); pad(a, (7, 2), 'wrap'); pad(a, (11, 2), 'reflect'); pad(a, (2, 11), 'symmetric')
pad(v, 36, 'reflect'); pad(v, 37, 'reflect'); pad(v, 37, 'symmetric'); pad(v, (38, 0), 'symmetric')
pad(v, (0, 37), 'reflect'); pad(v, (0, 38), 'symmetric'); pad(v[:1], 1, 'symmetric')
pad(v[:1], 3, 'reflect'); pad(roll(v, 4), 2, 'edge'); pad(pad(v, 2, 'edge')[::2], 3, 'wrap')
"""

INDICES = """
v[i]; a[i]; a[:, i]; a[..., i]; a[i, i]; a[i, :, i[0]]; a[:, i, i[0]]; a[1, :, i]; a[:, 1, i]
a[[0, 2]]; a[None, i, ..., 1:3]; a[[]]; v[argmax(r)]; a[:, argmin(r) % 5]; a[i[:, :1], i[:1], 2]
take(a, i); take(a, i, axis=1); take(a, -1, 2); take(v, [1, -1]); fft(a)[..., i] * 2
scatter_add(v, i, a[:2, 0, :3]); scatter_add(a, [1, 1, -3], b[:3]); scatter_add(a, i, 1, axis=1)
scatter_add(zeros(4), i % 4, 1); scatter_add(a, i, b[:, :, i], axis=-1); scatter_add(v, i[:0], 1)
nonzero(r > 0, size=37)[0]; stack(nonzero(real(a) > 0, 200, -1)); nonzero(v[:0], size=2)[0]
stack(unravel_index(argmax(real(a)), a.shape)); stack(unravel_index(i % 4 * 7, (5, 6))); sort(r)
sort(real(a), 0); sort(real(a), None); sort(i); sort(r > 0); sort(where(r > 1, nan, r))
argsort(r); argsort(a, 1); argsort(r[0]); argsort(r[:0]); sort(a, kind='stable'); partition(r, 3)[3]
partition(real(a), (1, -1), 0)[1]; argpartition(r, -2)[-2]; top_k(r, 4)[0]; top_k(r, 4)[1]
searchsorted(sort(r), real(a)); searchsorted(sort(r), r); searchsorted(sort(r), r, side='right')
searchsorted(r[:0], r); searchsorted([1, 2, nan], [nan, 2, inf]); searchsorted([1, 2], 2, 'right')
"""

REDUCTIONS = """
sum(a); sum(a, 1); a.sum((0, 2), keepdims=True); sum(a, ()); sum(a[:0], 0); sum(r > 0); sum(i, -1)
sum(a, dtype=complex128); mean(a); mean(a, (1, 2)); mean(i); prod(a, 0); prod(a[:0]); prod(i)
min(r); max(real(a), 1); max(real(a), (0, 1), keepdims=True); max(i); min(r > 0); max(a.shape)
max(where(r > 1, nan, r)); argmin(r); argmax(real(a)); argmax(real(a), 1)
argmin(real(a), 0, keepdims=True); argmax(r > 0); argmax(where(r > 1, nan, r))
argmax(real(a[:1]), 0); argmax(real(a).T); vdot(a, b); vdot(a, ravel(b)); vdot(a, b, axis=(0, 2))
vdot(r, v); vdot(a[:0], b[:0]); any(real(a) > 1, 1); all(real(a) > -1, (0, 1)); any(a[:0])
all(a[:0]); all(a); any(i, keepdims=True); var(a); var(a, 1, ddof=1); std(r)
std(a + 3, (0, 2), keepdims=True); var(i); median(r); median(real(a), 0)
median(real(a), (0, 2), keepdims=True); median(i); median([1, nan, 2]); norm(a); norm(v, 1)
norm(v, inf); norm(v, -inf); norm(v, 0); norm(v, 3); norm(a, axis=1, keepdims=True)
norm(a[0], 'fro'); norm(a[0], 1); norm(a, inf, (2, 0)); norm(a, -1, (0, 1)); norm(i); cumsum(v)
cumsum(a); cumsum(a, 1); cumsum(r > 0); cumsum(r, dtype=float64); cumsum(a[:0], 1)
"""

CONSTRUCTORS = """
array([[1, 1], [1, -1]]) / sqrt(2); array([1, 2.5, 3j]); array([True, False]); array([]); array(3)
asarray([[], []]); array([1, 2], dtype=float32); zeros((2, 3)); ones(4, complex64); zeros(())
ones(0); full((2, 3), 1.5j); full(3, 7); full((2, 37), v); zeros_like(a); ones_like(r)
ones_like(i, float32); arange(5); arange(2, 11, 3); arange(5, 0, -2); arange(3, 1)
arange(0, 1, 0.125); arange(4.0); arange(2**60, 2**60 + 3); arange(3, dtype=float32)
linspace(-1, 2, 7); linspace(0, 1, 8, endpoint=False); linspace(1j, 2, 1); linspace(0, 1, 0)
linspace(v[:2], v[2:4], 5); linspace(-3, 3, 5, dtype=int64); eye(3); eye(2, 4, 1)
eye(4, k=-2, dtype=complex64); fftfreq(8); fftfreq(7, 0.25); rfftfreq(9, d=2); hanning(16)
hamming(15); blackman(32); kaiser(33, 8.6); hanning(1); hamming(0); kaiser(1, 3)
"""

POINTWISE = """
a * b + a[0]; a[:, :1] / b[0]; 2 - a; r * v; v / r; i / 2; i // 2; i % 3; -i; i * 2.5; ~(r > 0)
a ** 2; a ** 3; a ** 0; a ** 1; a ** -1; a ** -2; a ** 7; abs(a) ** 2; abs(a) ** 5; abs(r) ** 0.5
i ** 2; i ** 2.0; 10 ** -3; 2 ** 10; 2 ** r; (a + 4) ** 1.5; abs(r) ** r; (r > 0) ** 2; exp(1j * r)
exp(-r * 0.5j / 3); exp(-(2j * r)); v * exp(2j * pi * 0.123 * arange(10**9, 10**9 + 37) / 2**20)
exp((1j * r)[::-1, None] * r); exp((0.5 + 1j) * r); exp(1j * v); exp(r / 2j)
exp(1j * arange(37) * r / 16); where(r > 0, v, 0); where(v, 1, 2.5); where(i > 0, i, i == 0)
logical_and(v, r > 0); logical_not(i); angle(a, deg=True); clip(r, None, 0.5); clip(r, -0.5, None)
clip(i, -1, 1); round(i * 7, -1); round(v); round(arange(9) / 7, 2)
nan_to_num(where(r > 0, nan, r), nan=2); nan_to_num(i); nan_to_num(r / 0, posinf=3, neginf=-4)
isclose(r, r + 0.5, atol=0.25, rtol=0.5); int(7.9); astype(r * 10, int32); astype(v, complex128)
astype(r, bool); astype(i, float32); astype(r, v.dtype)
abs(r > 0)
"""

TRANSFORMS = """
fft(v); ifft(v); fft(a, 16); fft(a, n=3, axis=0); ifft(a, 9, 1, 'ortho'); fft(r, norm='forward')
ifft(a, norm='forward'); fft(i); fft(a[:0]); fft(v[:0], 4); fft(a, 1); ifft(fft(a) * b[0, 0])
fft2(a); ifft2(a, (4, 8)); fft2(a, axes=(0, 2), norm='ortho'); ifft2(fft2(a) * b[0]); fftn(a)
ifftn(a); fftn(a, (3, 7), (2, 0)); ifftn(a, axes=(1,)); fftn(a, (-1, 4), (0, 1)); rfft(r)
rfft(r, 16); rfft(real(a), 7, 0, 'ortho'); irfft(v); irfft(v, 37); irfft(v, 100); irfft(v, 1)
irfft(a, 4, 1, 'forward'); irfft(r + 0j); rfft2(real(a)); irfft2(a); irfft2(a, (3, 7), (2, 0))
rfftn(real(a)); rfftn(real(a), (4, 9), (2, 0)); irfftn(a); irfftn(a, axes=(2, 1), norm='ortho')
irfft(rfft(r, 64) * rfft(r[:5], 64) + 1); irfft(rfft(real(a)) * b[0, 0, :4], 7)
irfft(v[5:9] * roll(v, 2)[:4], 12); irfft(a[:, ::-2] / 2, 9, 1); irfft(v[:1], 3)
fft2(a, axes=None); irfft2(a, axes=None); np.fft.fft(a=v); np.fft.fftshift(v)
"""

MATRICES = """
a @ b.mT; a[0] @ conj(b).mT; a @ b[0, 0]; b[0, :, 0] @ a; v @ v; a @ b[:, :1].mT; a[:, :1] @ b.mT
a[..., :1] @ b[:, :1]; a[..., :0] @ b[:, :0]; a[:0] @ b[0].T; real(a) @ b.mT; i @ i.T
(i > 0) @ (i.T > 0); matmul(a[:, None], b.mT); array([[1, 1], [1, -1]]) @ a[:, :2]; dot(v, r)
dot(a, b[0].T); dot(2, v); outer(v, r); outer(a[0], [1, 2]); solve(a[:, :, :5] + 6 * eye(5), b)
solve(a[..., :5] + 6 * eye(5), v[:5]); inv(a[..., :5] + 6 * eye(5))
cholesky(a @ conj(a).mT + 9 * eye(5)); inv(a[:0, :, :5])
cholesky(a @ conj(a).mT + 9 * eye(5), upper=True); solve(a[0, :, :5] + 6 * eye(5), b)
einsum('bij,bkj->bik', a, b); einsum('ij,ajb->aib', a[0, :2, :5], b); einsum('i,i', v, r)
einsum('abc,dbe->ceda', a, b); einsum('...j,...j', a, b[0]); einsum('i...,j...->...ji', a, b)
einsum('ii', a[0, :, :5]); einsum('aii->ia', a[..., :5]); einsum('cba', a); einsum('abc->b', a)
einsum('ab, cd -> da', a[0], b[1]); einsum('ab,ab->a', a[0, :1], b[0]); einsum('i,->i', v, 2)
einsum('aij,bkj->bkia', a, b); einsum('ij,kj', i, i); einsum('ij,kj', a[0, :, :0], b[0, :, :0])
solve(a[:, None, :, :5] + 6 * eye(5), b[:3]); solve(a[:1, :, :5] + 6 * eye(5), b[:0])
"""

SIGNALS = """
convolve(v, r[:5]); convolve(v, r[:4], 'same'); convolve(v, v[:6], 'valid'); convolve(i[0], [1, 2])
convolve(r[:4], v, 'valid'); convolve(r[:4], v, 'same'); convolve(a, v[:3], 'same', axis=1)
convolve(s, v); convolve(real(s), r, 'same'); convolve(s, s[:700], 'valid'); convolve(v, s)
convolve(reshape(s, (-1, 2)), hanning(65), axis=0); convolve(s, firwin(101, 0.2), 'same')
correlate(v, v[:5], 'full'); correlate(v, v[:4], 'same'); correlate(s, v, 'valid')
correlate(v[:6], v, 'valid'); correlate(s, v[:36], mode='same'); correlate(v[:5], v[:8], 'same')
upfirdn(r[:7], v); upfirdn(r, s, down=16); upfirdn(r[:9], v, 3); upfirdn(v, s, 3, 2)
upfirdn([1], v, 4, 6); upfirdn(r[:5], a, 2, 3, axis=1); upfirdn(r[:4], a, 1, 2, 0)
upfirdn(s[:200], s, 1, 3); upfirdn([1, 2], i); firwin(31, 0.3)
firwin(257, 20e3, fs=2.048e6, window=('kaiser', 8)); firwin(33, 0.4, pass_zero=False)
firwin(40, [0.2, 0.5], pass_zero='bandpass', window='blackman')
firwin(41, (0.2, 0.5, 0.7), scale=False); firwin(64, 0.25, width=0.1); firwin(21, 0.5, width=0.2)
firwin(1, 0.5); firwin(9, 0.1, window='boxcar'); welch(s)[1]; welch(s, 48e3)[0]
welch(real(s), 10)[1]; welch(real(s), nperseg=99)[0]
welch(real(s), nperseg=99, noverlap=10, nfft=128, scaling='spectrum')[1]; welch(s, window=r)[1]
welch(s, window=('kaiser', 9), nperseg=64, detrend=False)[1]; welch(s, detrend='linear')[1]
welch(real(s), nperseg=65, return_onesided=False)[1]
welch(s, window='flattop', average='median')[1]
welch(reshape(s, (-1, 2, 3)), window='nuttall', nperseg=32, axis=0)[1]
welch(s, window='blackmanharris')[1]
upfirdn(s[:2940], s, 147, 160); upfirdn(s, a, 2003, 1999, 1); upfirdn(r, v, 2, 50)
upfirdn(r, v, 1, 20)
convolve(i[0], arange(12)); convolve(v[:20], r[:10]); convolve(s, r[:9], 'same')
upfirdn(r, v, 5, 5); correlate(v, v[:5]); correlate(v[:4], v, 'same'); convolve(2, v)
scipy.signal.convolve(r[:4], v, 'same'); scipy.signal.convolve(a, v[:3], axis=1)
scipy.signal.correlate(v, r[:5]); scipy.signal.correlate(v[:4], v[:9], 'same')
"""

PROGRAMS = [
    program.strip()
    for group in [
        VIEWS,
        INDICES,
        REDUCTIONS,
        CONSTRUCTORS,
        POINTWISE,
        TRANSFORMS,
        MATRICES,
        SIGNALS,
    ]
    for program in re.split("[;\n]", group.strip())
]

SHAPES = {"a": (4, 5, 6), "b": (4, 5, 6), "v": (37,), "s": (3000,)}
REAL_DTYPES = {"complex32": "float16", "complex64": "float32", "complex128": "float64"}


def sample_inputs(rng, dtype):
    return {name: random_array(rng, shape, dtype) for name, shape in SHAPES.items()} | {
        "r": random_array(rng, 37, REAL_DTYPES[dtype]),
        "i": np.array([[0, -1, 3], [2, 2, -4]], np.int32),
    }


@pytest.mark.parametrize(
    "dtype",
    ["complex64", *(pytest.param(d, marks=pytest.mark.full) for d in ("complex32", "complex128"))],
)
@pytest.mark.parametrize("program", PROGRAMS)
def test_matches_numpy(daemon, rng, program, dtype):
    check(daemon, program, sample_inputs(rng, dtype))


def test_a_real_filter_is_one_kernel(daemon):
    inputs = {"x": Spec("float32", (64, 1024)), "h": Spec("complex64", (513,))}
    assert daemon.explain("irfft(rfft(x) * h)", inputs, target="cuda").kernels == 1


def test_a_shared_matrix_is_not_copied_for_each_solve(daemon):
    inputs = {"a": Spec("complex64", (2000, 2000)), "b": Spec("complex64", (1000, 2000, 1))}
    assert daemon.explain("solve(a, b)", inputs).peak_bytes < 100e6


@pytest.mark.full
@pytest.mark.parametrize("program", PROGRAMS)
def test_every_op_accepts_sources_with_a_rate(daemon, rng, tmp_path, program):
    """Following time must not refuse a valid program, whatever rate it then finds."""
    sources = []
    for name, array in sample_inputs(rng, "complex64").items():
        np.save(tmp_path / name, array)
        sources.append(f"{name}={tmp_path / name}.npy,rate=8e3")
    daemon.ctl("eval", f"({program})", *sources, "-o", "/dev/null")
