# Generated from the op table by tests/surface/test_stubs.py.
# ruff: noqa
# fmt: off
from typing import Any

from .._array import Array

__all__ = [
    'barthann',
    'bartlett',
    'blackman',
    'blackmanharris',
    'bohman',
    'boxcar',
    'chebwin',
    'cosine',
    'exponential',
    'flattop',
    'gaussian',
    'general_cosine',
    'general_gaussian',
    'general_hamming',
    'get_window',
    'hamming',
    'hann',
    'kaiser',
    'kaiser_bessel_derived',
    'lanczos',
    'nuttall',
    'parzen',
    'taylor',
    'triang',
    'tukey',
]

def barthann(M: Any, sym: Any = True, **keywords: Any) -> Array:
    'The Bartlett-Hann window.'
def bartlett(M: Any, sym: Any = True, **keywords: Any) -> Array:
    'A triangle with zeros at its ends.'
def blackman(M: Any, sym: Any = True, **keywords: Any) -> Array:
    'The Blackman window.'
def blackmanharris(M: Any, sym: Any = True, **keywords: Any) -> Array:
    'The four-term Blackman-Harris window.'
def bohman(M: Any, sym: Any = True, **keywords: Any) -> Array:
    'The Bohman window.'
def boxcar(M: Any, sym: Any = True, **keywords: Any) -> Array:
    'The rectangular window.'
def chebwin(M: Any, at: Any, sym: Any = True, **keywords: Any) -> Array:
    'The Dolph-Chebyshev window, with all sidelobes `at` decibels down.'
def cosine(M: Any, sym: Any = True, **keywords: Any) -> Array:
    'Half a period of a sine.'
def exponential(M: Any, center: Any = None, tau: Any = 1.0, sym: Any = True, **keywords: Any) -> Array:
    'A decay to both sides, by a factor of e in tau samples.'
def flattop(M: Any, sym: Any = True, **keywords: Any) -> Array:
    'A window with a flat main lobe, for reading amplitudes.'
def gaussian(M: Any, std: Any, sym: Any = True, **keywords: Any) -> Array:
    'A Gaussian, with std in samples.'
def general_cosine(M: Any, a: Any, sym: Any = True, **keywords: Any) -> Array:
    'A sum of cosines with the weights a.'
def general_gaussian(M: Any, p: Any, sig: Any, sym: Any = True, **keywords: Any) -> Array:
    'A Gaussian whose square is replaced by the power 2p.'
def general_hamming(M: Any, alpha: Any, sym: Any = True, **keywords: Any) -> Array:
    'alpha, plus a cosine of weight 1 - alpha.'
def get_window(window: Any, Nx: Any, fftbins: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'A window by its name, or by a tuple of its name and parameters. It is periodic if fftbins.'
def hamming(M: Any, sym: Any = True, **keywords: Any) -> Array:
    'The Hamming window.'
def hann(M: Any, sym: Any = True, **keywords: Any) -> Array:
    'The Hann window.'
def kaiser(M: Any, beta: Any, sym: Any = True, **keywords: Any) -> Array:
    'The Kaiser window.'
def kaiser_bessel_derived(M: Any, beta: Any, sym: Any = True, **keywords: Any) -> Array:
    'The Kaiser-Bessel derived window, for the MDCT.'
def lanczos(M: Any, sym: Any = True, **keywords: Any) -> Array:
    'The main lobe of sinc.'
def nuttall(M: Any, sym: Any = True, **keywords: Any) -> Array:
    "Nuttall's four-term window."
def parzen(M: Any, sym: Any = True, **keywords: Any) -> Array:
    'The Parzen window, a cubic spline.'
def taylor(M: Any, nbar: Any = 4, sll: Any = 30, norm: Any = True, sym: Any = True, **keywords: Any) -> Array:
    'The Taylor window, whose nearest nbar sidelobes are about sll decibels down.'
def triang(M: Any, sym: Any = True, **keywords: Any) -> Array:
    'A triangle that does not reach zero.'
def tukey(M: Any, alpha: Any = 0.5, sym: Any = True, **keywords: Any) -> Array:
    'A flat top, with cosine tapers over the fraction alpha.'
