# Generated from the op table by tests/surface/test_stubs.py.
# ruff: noqa
# fmt: off
from typing import Any

from .._array import Array

__all__ = [
    'convolve',
    'correlate',
    'firwin',
    'upfirdn',
    'welch',
]

def convolve(in1: Any, in2: Any, mode: Any = 'full', method: Any = 'auto', axis: Any = -1, **keywords: Any) -> Any:
    "SciPy's convolve, where mode='same' is as long as in1."
def correlate(in1: Any, in2: Any, mode: Any = 'full', method: Any = 'auto', axis: Any = -1, **keywords: Any) -> Any:
    "SciPy's correlate, which is full by default."
def firwin(numtaps: Any, cutoff: Any, width: Any = None, window: Any = 'hamming', pass_zero: Any = True, scale: Any = True, fs: Any = None, dtype: Any = None, **keywords: Any) -> Any:
    'Designs an FIR filter by the window method.'
def upfirdn(h: Any, x: Any, up: Any = 1, down: Any = 1, axis: Any = -1, method: Any = 'auto', **keywords: Any) -> Any:
    'Upsamples, filters with h, and downsamples.'
def welch(x: Any, fs: Any = 1.0, window: Any = 'hann', nperseg: Any = None, noverlap: Any = None, nfft: Any = None, detrend: Any = 'constant', return_onesided: Any = True, scaling: Any = 'density', axis: Any = -1, average: Any = 'mean', **keywords: Any) -> Any:
    'Frequencies, and the power spectrum averaged over overlapping segments.'
