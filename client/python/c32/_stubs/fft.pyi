# Generated from the op table by tests/surface/test_stubs.py.
# ruff: noqa
# fmt: off
from typing import Any

from .._array import Array

__all__ = [
    'fft',
    'fft2',
    'fftfreq',
    'fftn',
    'fftshift',
    'hfft',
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
