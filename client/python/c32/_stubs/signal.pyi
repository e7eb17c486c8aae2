# Generated from the op table by tests/surface/test_stubs.py.
# ruff: noqa
# fmt: off
from typing import Any

from .._array import Array

__all__ = [
    'butter',
    'cheby1',
    'coherence',
    'convolve',
    'convolve2d',
    'correlate',
    'correlate2d',
    'csd',
    'czt',
    'decimate',
    'detrend',
    'fftconvolve',
    'filtfilt',
    'find_peaks',
    'firwin',
    'freqz',
    'freqz_sos',
    'get_window',
    'hilbert',
    'istft',
    'lfilter',
    'lfilter_zi',
    'medfilt',
    'oaconvolve',
    'peak_prominences',
    'peak_widths',
    'periodogram',
    'resample',
    'resample_poly',
    'sosfilt',
    'sosfilt_zi',
    'sosfiltfilt',
    'sosfreqz',
    'spectrogram',
    'stft',
    'upfirdn',
    'welch',
    'zoom_fft',
]

def butter(N: Any, Wn: Any, btype: Any = 'low', analog: Any = False, output: Any = 'ba', fs: Any = None, **keywords: Any) -> Any:
    'Designs a Butterworth filter, as ba, zpk or sos.'
def cheby1(N: Any, rp: Any, Wn: Any, btype: Any = 'low', analog: Any = False, output: Any = 'ba', fs: Any = None, **keywords: Any) -> Any:
    'Designs a Chebyshev filter with rp dB of ripple in its pass band.'
def coherence(x: Any, y: Any, fs: Any = 1.0, window: Any = 'hann', nperseg: Any = None, noverlap: Any = None, nfft: Any = None, detrend: Any = 'constant', axis: Any = -1, **keywords: Any) -> Any:
    'Frequencies, and the magnitude-squared coherence.'
def convolve(in1: Any, in2: Any, mode: Any = 'full', method: Any = 'auto', axis: Any = -1, **keywords: Any) -> Any:
    "SciPy's convolve, where mode='same' is as long as in1."
def convolve2d(in1: Any, in2: Any, mode: Any = 'full', boundary: Any = 'fill', fillvalue: Any = 0, **keywords: Any) -> Array:
    'Convolves the last two axes with a matrix. The boundaries are fill, wrap and symm.'
def correlate(in1: Any, in2: Any, mode: Any = 'full', method: Any = 'auto', axis: Any = -1, **keywords: Any) -> Any:
    "SciPy's correlate, which is full by default."
def correlate2d(in1: Any, in2: Any, mode: Any = 'full', boundary: Any = 'fill', fillvalue: Any = 0, **keywords: Any) -> Array:
    "Slides conj(in2) over the last two axes, with convolve2d's modes and boundaries."
def csd(x: Any, y: Any, fs: Any = 1.0, window: Any = 'hann', nperseg: Any = None, noverlap: Any = None, nfft: Any = None, detrend: Any = 'constant', return_onesided: Any = True, scaling: Any = 'density', axis: Any = -1, average: Any = 'mean', **keywords: Any) -> Any:
    'Frequencies, and the cross spectrum conj(X) * Y, averaged as in welch.'
def czt(x: Any, m: Any = None, w: Any = None, a: Any = 1, axis: Any = -1, **keywords: Any) -> Array:
    'The z-transform at the m points a * w**-k. By default it is the fft.'
def decimate(x: Any, q: Any, n: Any = None, ftype: Any = 'iir', axis: Any = -1, zero_phase: Any = True, **keywords: Any) -> Any:
    'Low-pass filters, and keeps one sample in q.'
def detrend(data: Any, axis: Any = -1, type: Any = 'linear', bp: Any = 0, overwrite_data: Any = False, **keywords: Any) -> Array:
    'Subtracts the mean, or the least-squares line between each two breakpoints bp.'
def fftconvolve(in1: Any, in2: Any, mode: Any = 'full', axes: Any = None, **keywords: Any) -> Array:
    'Convolves two arrays of one rank by FFTs, over axes or all of them.'
def filtfilt(b: Any, a: Any, x: Any, axis: Any = -1, padtype: Any = 'odd', padlen: Any = None, method: Any = 'pad', irlen: Any = None, **keywords: Any) -> Any:
    'lfilter forwards and then backwards, which leaves the phase as it is.'
def find_peaks(x: Any, height: Any = None, threshold: Any = None, distance: Any = None, prominence: Any = None, width: Any = None, wlen: Any = None, rel_height: Any = 0.5, plateau_size: Any = None, **keywords: Any) -> Any:
    "The indices of a vector's local maxima that meet the conditions, and their properties by name."
def firwin(numtaps: Any, cutoff: Any, width: Any = None, window: Any = 'hamming', pass_zero: Any = True, scale: Any = True, fs: Any = None, dtype: Any = None, **keywords: Any) -> Any:
    'Designs an FIR filter by the window method.'
def freqz(b: Any, a: Any = 1, worN: Any = 512, whole: Any = False, plot: Any = None, fs: Any = 6.283185307179586, include_nyquist: Any = False, **keywords: Any) -> Any:
    'Frequencies, and the response of b(z) / a(z) at them.'
def freqz_sos(sos: Any, worN: Any = 512, whole: Any = False, fs: Any = 6.283185307179586, **keywords: Any) -> Any:
    'freqz of second-order sections.'
def get_window(window: Any, Nx: Any, fftbins: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'A window by its name, or by a tuple of its name and parameters. It is periodic if fftbins.'
def hilbert(x: Any, N: Any = None, axis: Any = -1, **keywords: Any) -> Array:
    'The analytic signal of real values, which are cut or zero-padded to N.'
def istft(Zxx: Any, fs: Any = 1.0, window: Any = 'hann', nperseg: Any = None, noverlap: Any = None, nfft: Any = None, input_onesided: Any = True, boundary: Any = True, time_axis: Any = -1, freq_axis: Any = -2, scaling: Any = 'spectrum', **keywords: Any) -> Any:
    'Times, and the signal that has this stft.'
def lfilter(b: Any, a: Any, x: Any, axis: Any = -1, zi: Any = None, **keywords: Any) -> Any:
    'Filters by b(z) / a(z). With a first state zi, gives the last state too.'
def lfilter_zi(b: Any, a: Any, **keywords: Any) -> Any:
    "lfilter's steady state for an input of 1."
def medfilt(volume: Any, kernel_size: Any = None, **keywords: Any) -> Array:
    'The median of a window around each element, by default 3 on every axis, with zeros beyond the ends.'
def oaconvolve(in1: Any, in2: Any, mode: Any = 'full', axes: Any = None, **keywords: Any) -> Array:
    'The same as fftconvolve. Both split an axis into blocks where that is faster.'
def peak_prominences(x: Any, peaks: Any, wlen: Any = None, **keywords: Any) -> Any:
    'How far each peak stands above the higher of its two bases, and their indices.'
def peak_widths(x: Any, peaks: Any, rel_height: Any = 0.5, prominence_data: Any = None, wlen: Any = None, **keywords: Any) -> Any:
    "Each peak's width, the height at which that is measured, and its two ends."
def periodogram(x: Any, fs: Any = 1.0, window: Any = 'boxcar', nfft: Any = None, detrend: Any = 'constant', return_onesided: Any = True, scaling: Any = 'density', axis: Any = -1, **keywords: Any) -> Any:
    'welch with the whole signal as its one segment.'
def resample(x: Any, num: Any, t: Any = None, axis: Any = 0, window: Any = None, domain: Any = 'time', **keywords: Any) -> Any:
    'A periodic signal at num samples, by FFTs. With t, also their times.'
def resample_poly(x: Any, up: Any, down: Any, axis: Any = 0, window: Any = 5.0, padtype: Any = 'constant', cval: Any = None, **keywords: Any) -> Array:
    "Resamples by up / down, with a filter of no delay. window is the filter's window, by default Kaiser's with beta 5, or its taps."
def sosfilt(sos: Any, x: Any, axis: Any = -1, zi: Any = None, **keywords: Any) -> Any:
    'lfilter by a cascade of second-order sections, which suits high orders.'
def sosfilt_zi(sos: Any, **keywords: Any) -> Any:
    "sosfilt's steady state for an input of 1."
def sosfiltfilt(sos: Any, x: Any, axis: Any = -1, padtype: Any = 'odd', padlen: Any = None, **keywords: Any) -> Any:
    'sosfilt forwards and then backwards.'
def sosfreqz(sos: Any, worN: Any = 512, whole: Any = False, fs: Any = 6.283185307179586, **keywords: Any) -> Any:
    'freqz of second-order sections.'
def spectrogram(x: Any, fs: Any = 1.0, window: Any = None, nperseg: Any = None, noverlap: Any = None, nfft: Any = None, detrend: Any = 'constant', return_onesided: Any = True, scaling: Any = 'density', axis: Any = -1, mode: Any = 'psd', **keywords: Any) -> Any:
    "Frequencies, times, and the spectrum of each segment. The default window is ('tukey', 0.25)."
def stft(x: Any, fs: Any = 1.0, window: Any = 'hann', nperseg: Any = 256, noverlap: Any = None, nfft: Any = None, detrend: Any = False, return_onesided: Any = True, boundary: Any = 'zeros', padded: Any = True, axis: Any = -1, scaling: Any = 'spectrum', **keywords: Any) -> Any:
    'Frequencies, times, and the short-time Fourier transform, with time last.'
def upfirdn(h: Any, x: Any, up: Any = 1, down: Any = 1, axis: Any = -1, method: Any = 'auto', **keywords: Any) -> Any:
    'Upsamples, filters with h, and downsamples.'
def welch(x: Any, fs: Any = 1.0, window: Any = 'hann', nperseg: Any = None, noverlap: Any = None, nfft: Any = None, detrend: Any = 'constant', return_onesided: Any = True, scaling: Any = 'density', axis: Any = -1, average: Any = 'mean', **keywords: Any) -> Any:
    'Frequencies, and the power spectrum averaged over overlapping segments.'
def zoom_fft(x: Any, fn: Any, m: Any = None, fs: Any = 2, endpoint: Any = False, axis: Any = -1, **keywords: Any) -> Array:
    'The spectrum at m frequencies, over the band fn or from 0 to fn.'
