# Generated from the op table by tests/surface/test_stubs.py.
# ruff: noqa
# fmt: off
from typing import Any

from .._array import Array

__all__ = [
    'dct',
    'dctn',
    'dst',
    'dstn',
    'fft',
    'fft2',
    'fftfreq',
    'fftn',
    'fftshift',
    'hfft',
    'idct',
    'idctn',
    'idst',
    'idstn',
    'ifft',
    'ifft2',
    'ifftn',
    'ifftshift',
    'ihfft',
    'irfft',
    'irfft2',
    'irfftn',
    'rfft',
    'rfft2',
    'rfftfreq',
    'rfftn',
]

def dct(x: Any, type: Any = 2, n: Any = None, axis: Any = -1, norm: Any = None, overwrite_x: Any = False, workers: Any = None, orthogonalize: Any = None, **keywords: Any) -> Array:
    'The discrete cosine transform of type 1 to 4. overwrite_x and workers have no effect.'
def dctn(x: Any, type: Any = 2, s: Any = None, axes: Any = None, norm: Any = None, overwrite_x: Any = False, workers: Any = None, orthogonalize: Any = None, **keywords: Any) -> Array:
    'dct over axes, by default all.'
def dst(x: Any, type: Any = 2, n: Any = None, axis: Any = -1, norm: Any = None, overwrite_x: Any = False, workers: Any = None, orthogonalize: Any = None, **keywords: Any) -> Array:
    'The discrete sine transform of type 1 to 4.'
def dstn(x: Any, type: Any = 2, s: Any = None, axes: Any = None, norm: Any = None, overwrite_x: Any = False, workers: Any = None, orthogonalize: Any = None, **keywords: Any) -> Array:
    'dst over axes, by default all.'
def fft(x: Any, n: Any = None, axis: Any = -1, norm: Any = None, **keywords: Any) -> Array:
    'The discrete Fourier transform, of x cut or zero-padded to n.'
def fft2(x: Any, s: Any = None, axes: Any = (-2, -1), norm: Any = None, **keywords: Any) -> Array:
    'fft over axes, by default the last two.'
def fftfreq(n: Any, d: Any = 1.0, dtype: Any = None, *, device: Any = None, **keywords: Any) -> Array:
    'The frequency of each bin of fft, for samples d apart.'
def fftn(x: Any, s: Any = None, axes: Any = None, norm: Any = None, **keywords: Any) -> Array:
    'fft over axes, by default all.'
def fftshift(x: Any, axes: Any = None, **keywords: Any) -> Array:
    'Moves zero frequency to the centre.'
def hfft(x: Any, n: Any = None, axis: Any = -1, norm: Any = None, **keywords: Any) -> Array:
    'The real spectrum of a Hermitian signal, from its first half.'
def idct(x: Any, type: Any = 2, n: Any = None, axis: Any = -1, norm: Any = None, overwrite_x: Any = False, workers: Any = None, orthogonalize: Any = None, **keywords: Any) -> Array:
    'The inverse of dct.'
def idctn(x: Any, type: Any = 2, s: Any = None, axes: Any = None, norm: Any = None, overwrite_x: Any = False, workers: Any = None, orthogonalize: Any = None, **keywords: Any) -> Array:
    'The inverse of dctn.'
def idst(x: Any, type: Any = 2, n: Any = None, axis: Any = -1, norm: Any = None, overwrite_x: Any = False, workers: Any = None, orthogonalize: Any = None, **keywords: Any) -> Array:
    'The inverse of dst.'
def idstn(x: Any, type: Any = 2, s: Any = None, axes: Any = None, norm: Any = None, overwrite_x: Any = False, workers: Any = None, orthogonalize: Any = None, **keywords: Any) -> Array:
    'The inverse of dstn.'
def ifft(x: Any, n: Any = None, axis: Any = -1, norm: Any = None, **keywords: Any) -> Array:
    'The inverse of fft.'
def ifft2(x: Any, s: Any = None, axes: Any = (-2, -1), norm: Any = None, **keywords: Any) -> Array:
    'The inverse of fft2.'
def ifftn(x: Any, s: Any = None, axes: Any = None, norm: Any = None, **keywords: Any) -> Array:
    'The inverse of fftn.'
def ifftshift(x: Any, axes: Any = None, **keywords: Any) -> Array:
    'Undoes fftshift.'
def ihfft(x: Any, n: Any = None, axis: Any = -1, norm: Any = None, **keywords: Any) -> Array:
    'The inverse of hfft.'
def irfft(x: Any, n: Any = None, axis: Any = -1, norm: Any = None, **keywords: Any) -> Array:
    'The n real values that have this rfft.'
def irfft2(x: Any, s: Any = None, axes: Any = (-2, -1), norm: Any = None, **keywords: Any) -> Array:
    'The inverse of rfft2.'
def irfftn(x: Any, s: Any = None, axes: Any = None, norm: Any = None, **keywords: Any) -> Array:
    'The inverse of rfftn.'
def rfft(x: Any, n: Any = None, axis: Any = -1, norm: Any = None, **keywords: Any) -> Array:
    'The first n // 2 + 1 bins of the fft of real values.'
def rfft2(x: Any, s: Any = None, axes: Any = (-2, -1), norm: Any = None, **keywords: Any) -> Array:
    'fft2 of real values, halved on the last of the axes.'
def rfftfreq(n: Any, d: Any = 1.0, dtype: Any = None, *, device: Any = None, **keywords: Any) -> Array:
    'The frequency of each bin of rfft.'
def rfftn(x: Any, s: Any = None, axes: Any = None, norm: Any = None, **keywords: Any) -> Array:
    'fftn of real values, halved on the last of the axes.'
