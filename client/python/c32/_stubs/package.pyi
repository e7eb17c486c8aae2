# Generated from the op table by tests/surface/test_stubs.py.
# ruff: noqa
# fmt: off
from typing import Any

from .._array import Array
from .ufunc import ufunc

__all__ = [
    'T',
    'abs',
    'abs2',
    'absolute',
    'acos',
    'acosh',
    'add',
    'add_at',
    'all',
    'allclose',
    'amax',
    'amin',
    'angle',
    'any',
    'append',
    'arange',
    'arccos',
    'arccosh',
    'arcsin',
    'arcsinh',
    'arctan',
    'arctan2',
    'arctanh',
    'argmax',
    'argmin',
    'argpartition',
    'argsort',
    'argwhere',
    'around',
    'array_equal',
    'array_split',
    'asin',
    'asinh',
    'atan',
    'atan2',
    'atanh',
    'atleast_1d',
    'atleast_2d',
    'atleast_3d',
    'average',
    'bartlett',
    'bincount',
    'bitwise_and',
    'bitwise_invert',
    'bitwise_left_shift',
    'bitwise_not',
    'bitwise_or',
    'bitwise_right_shift',
    'bitwise_xor',
    'blackman',
    'block',
    'broadcast_arrays',
    'broadcast_shapes',
    'broadcast_to',
    'butter',
    'cbrt',
    'ceil',
    'cheby1',
    'cholesky',
    'choose',
    'clip',
    'coherence',
    'column_stack',
    'complex',
    'compress',
    'concat',
    'concatenate',
    'cond',
    'conj',
    'conjugate',
    'convolve',
    'convolve1d',
    'convolve2d',
    'copysign',
    'copyto',
    'corrcoef',
    'correlate',
    'correlate1d',
    'correlate2d',
    'cos',
    'cosh',
    'count_nonzero',
    'cov',
    'cross',
    'csd',
    'cummax',
    'cummin',
    'cumprod',
    'cumsum',
    'cumulative_prod',
    'cumulative_sum',
    'czt',
    'dct',
    'dctn',
    'decimate',
    'deg2rad',
    'degrees',
    'delete',
    'det',
    'detrend',
    'diag',
    'diagflat',
    'diagonal',
    'diff',
    'digitize',
    'divide',
    'divmod',
    'dot',
    'dsplit',
    'dst',
    'dstack',
    'dstn',
    'eig',
    'eigh',
    'eigvals',
    'eigvalsh',
    'einsum',
    'empty',
    'empty_like',
    'equal',
    'exp',
    'exp2',
    'expand_dims',
    'expm1',
    'extract',
    'eye',
    'fabs',
    'fft2',
    'fftconvolve',
    'fftfreq',
    'fftn',
    'fftshift',
    'fill_diagonal',
    'filtfilt',
    'find_peaks',
    'firwin',
    'fix',
    'flatnonzero',
    'flatten',
    'flip',
    'fliplr',
    'flipud',
    'float_power',
    'floor',
    'floor_divide',
    'fmax',
    'fmin',
    'fmod',
    'frames',
    'freqz',
    'freqz_sos',
    'frexp',
    'full',
    'full_like',
    'gaussian_filter',
    'gaussian_filter1d',
    'gcd',
    'geomspace',
    'get_window',
    'getitem',
    'gradient',
    'greater',
    'greater_equal',
    'hamming',
    'hanning',
    'heaviside',
    'hfft',
    'hilbert',
    'histogram',
    'histogram2d',
    'hsplit',
    'hstack',
    'hypot',
    'i0',
    'idct',
    'idctn',
    'identity',
    'idst',
    'idstn',
    'ifft',
    'ifft2',
    'ifftn',
    'ifftshift',
    'ihfft',
    'imag',
    'indices',
    'inner',
    'insert',
    'int',
    'interp',
    'intersect1d',
    'inv',
    'invert',
    'irfft',
    'irfft2',
    'irfftn',
    'isclose',
    'iscomplex',
    'isfinite',
    'isin',
    'isinf',
    'isnan',
    'isneginf',
    'isposinf',
    'isreal',
    'istft',
    'ix_',
    'kaiser',
    'kron',
    'launch',
    'lcm',
    'ldexp',
    'left_shift',
    'len',
    'less',
    'less_equal',
    'lfilter',
    'lfilter_zi',
    'linspace',
    'log',
    'log10',
    'log1p',
    'log2',
    'logaddexp',
    'logaddexp2',
    'logical_and',
    'logical_not',
    'logical_or',
    'logical_xor',
    'logspace',
    'lstsq',
    'mT',
    'map_coordinates',
    'matmul',
    'matrix_power',
    'matrix_rank',
    'matrix_transpose',
    'matvec',
    'max',
    'maximum',
    'maximum_filter',
    'maximum_filter1d',
    'mean',
    'medfilt',
    'median',
    'meshgrid',
    'min',
    'minimum',
    'minimum_filter',
    'minimum_filter1d',
    'mod',
    'modf',
    'moveaxis',
    'multi_dot',
    'multiply',
    'nan_to_num',
    'nanargmax',
    'nanargmin',
    'nancumprod',
    'nancumsum',
    'nanmax',
    'nanmean',
    'nanmedian',
    'nanmin',
    'nanpercentile',
    'nanprod',
    'nanquantile',
    'nanstd',
    'nansum',
    'nanvar',
    'negative',
    'nextafter',
    'nonzero',
    'norm',
    'normal',
    'not_equal',
    'nufft1',
    'nufft2',
    'oaconvolve',
    'ones',
    'ones_like',
    'outer',
    'pad',
    'partition',
    'peak_prominences',
    'peak_widths',
    'percentile',
    'periodogram',
    'permute_dims',
    'pinv',
    'place',
    'polar',
    'polyval',
    'positive',
    'pow',
    'power',
    'prod',
    'proj',
    'ptp',
    'put',
    'put_along_axis',
    'put_strided',
    'putmask',
    'qr',
    'quantile',
    'rad2deg',
    'radians',
    'ravel',
    'ravel_multi_index',
    'real',
    'reciprocal',
    'remainder',
    'repeat',
    'resample',
    'resample_poly',
    'reshape',
    'resize',
    'rfft',
    'rfft2',
    'rfftfreq',
    'rfftn',
    'right_shift',
    'rint',
    'roll',
    'rot90',
    'round',
    'rsqrt',
    'scatter_add',
    'searchsorted',
    'select',
    'setdiff1d',
    'setitem',
    'sign',
    'signbit',
    'sin',
    'sinc',
    'sinh',
    'sliding_window_view',
    'slogdet',
    'solve',
    'solve_triangular',
    'sort',
    'sosfilt',
    'sosfilt_zi',
    'sosfiltfilt',
    'sosfreqz',
    'spectrogram',
    'spline_filter',
    'spline_filter1d',
    'split',
    'sqrt',
    'square',
    'squeeze',
    'stack',
    'std',
    'stft',
    'subtract',
    'sum',
    'svd',
    'svdvals',
    'swapaxes',
    'take',
    'take_along_axis',
    'tan',
    'tanh',
    'tensordot',
    'tensorinv',
    'tensorsolve',
    'tile',
    'top_k',
    'trace',
    'transpose',
    'trapezoid',
    'tri',
    'tril',
    'trim_zeros',
    'triu',
    'true_divide',
    'trunc',
    'uniform',
    'uniform_filter',
    'uniform_filter1d',
    'union1d',
    'unique',
    'unique_all',
    'unique_counts',
    'unique_inverse',
    'unique_values',
    'unravel_index',
    'unstack',
    'unwrap',
    'upfirdn',
    'vander',
    'var',
    'vdot',
    'vecdot',
    'vecmat',
    'view',
    'vsplit',
    'vstack',
    'welch',
    'where',
    'zeros',
    'zeros_like',
    'zoom_fft',
]

def T(x: Any, *order: Any, axes: Any = None, **keywords: Any) -> Array:
    'The axes in another order, by default reversed.'
@ufunc
def abs(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The magnitude.'
def abs2(x: Any, **keywords: Any) -> Array:
    'The squared magnitude.'
@ufunc
def absolute(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The magnitude.'
@ufunc
def acos(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The inverse cosine.'
@ufunc
def acosh(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The inverse hyperbolic cosine.'
@ufunc
def add(x: Any, y: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The sum x + y.'
def add_at(x: Any, index: Any, values: Any, **keywords: Any) -> Any:
    "x after NumPy's add.at(x, index, values). Repeats add up, always in the same order."
def all(x: Any, axis: Any = None, keepdims: Any = False, where: Any = True, *, out: Any = None, **keywords: Any) -> Array:
    'Whether every value is true.'
def allclose(a: Any, b: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: Any = False, *, out: Any = None, **keywords: Any) -> Any:
    'Whether isclose holds everywhere.'
def amax(x: Any, axis: Any = None, keepdims: Any = False, initial: Any = None, where: Any = True, *, out: Any = None, **keywords: Any) -> Array:
    'The greatest value, or NaN if there is one.'
def amin(x: Any, axis: Any = None, keepdims: Any = False, initial: Any = None, where: Any = True, *, out: Any = None, **keywords: Any) -> Array:
    'The least value, or NaN if there is one.'
def angle(x: Any, deg: Any = False, **keywords: Any) -> Array:
    'The phase, in radians from -pi to pi.'
def any(x: Any, axis: Any = None, keepdims: Any = False, where: Any = True, *, out: Any = None, **keywords: Any) -> Array:
    'Whether any value is true.'
def append(arr: Any, values: Any, axis: Any = None, **keywords: Any) -> Array:
    'arr followed by values.'
def arange(start: Any = None, stop: Any = None, step: Any = 1, dtype: Any = None, *, device: Any = None, **keywords: Any) -> Array:
    'From start up to stop, in steps. A lone argument is the stop.'
@ufunc
def arccos(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The inverse cosine.'
@ufunc
def arccosh(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The inverse hyperbolic cosine.'
@ufunc
def arcsin(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The inverse sine.'
@ufunc
def arcsinh(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The inverse hyperbolic sine.'
@ufunc
def arctan(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The inverse tangent.'
@ufunc
def arctan2(y: Any, x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The angle of the point (x, y).'
@ufunc
def arctanh(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The inverse hyperbolic tangent.'
def argmax(x: Any, axis: Any = None, keepdims: Any = False, *, out: Any = None, **keywords: Any) -> Array:
    'The first place of the max, in C order over the axes.'
def argmin(x: Any, axis: Any = None, keepdims: Any = False, *, out: Any = None, **keywords: Any) -> Array:
    'The first place of the min, in C order over the axes.'
def argpartition(x: Any, kth: Any, axis: Any = -1, kind: Any = 'introselect', order: Any = None, **keywords: Any) -> Array:
    'The indices that partition x.'
def argsort(x: Any, axis: Any = -1, kind: Any = None, order: Any = None, stable: Any = None, descending: Any = False, **keywords: Any) -> Array:
    'The indices that sort x. Equal values keep their order.'
def argwhere(a: Any, **keywords: Any) -> Any:
    'A row of indices for each nonzero element.'
def around(x: Any, decimals: Any = 0, **keywords: Any) -> Array:
    'The nearest whole number; halves go to the even one.'
def array_equal(a1: Any, a2: Any, equal_nan: Any = False, *, out: Any = None, **keywords: Any) -> Any:
    'Whether two arrays have the same shape and values.'
def array_split(ary: Any, indices_or_sections: Any, axis: Any = 0, **keywords: Any) -> Any:
    'split, where parts may differ in length by one.'
@ufunc
def asin(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The inverse sine.'
@ufunc
def asinh(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The inverse hyperbolic sine.'
@ufunc
def atan(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The inverse tangent.'
@ufunc
def atan2(y: Any, x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The angle of the point (x, y).'
@ufunc
def atanh(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The inverse hyperbolic tangent.'
def atleast_1d(*arys: Any, **keywords: Any) -> Any:
    'Each array with at least one axis.'
def atleast_2d(*arys: Any, **keywords: Any) -> Any:
    'Each array with at least two axes.'
def atleast_3d(*arys: Any, **keywords: Any) -> Any:
    'Each array with at least three axes.'
def average(x: Any, axis: Any = None, weights: Any = None, returned: Any = False, keepdims: Any = False, *, out: Any = None, **keywords: Any) -> Any:
    'The weighted mean, and if asked the sum of the weights.'
def bartlett(M: Any, dtype: Any = None, *, device: Any = None, **keywords: Any) -> Array:
    'The symmetric triangular window, with zeros at its ends.'
def bincount(x: Any, weights: Any = None, minlength: Any = 0, **keywords: Any) -> Any:
    'How often each integer from 0 up occurs, or the sum of its weights.'
@ufunc
def bitwise_and(x: Any, y: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'x & y.'
@ufunc
def bitwise_invert(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    '~x.'
@ufunc
def bitwise_left_shift(x: Any, y: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'x << y.'
@ufunc
def bitwise_not(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    '~x.'
@ufunc
def bitwise_or(x: Any, y: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'x | y.'
@ufunc
def bitwise_right_shift(x: Any, y: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'x >> y, keeping the sign.'
@ufunc
def bitwise_xor(x: Any, y: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'x ^ y.'
def blackman(M: Any, dtype: Any = None, *, device: Any = None, **keywords: Any) -> Array:
    'The symmetric Blackman window.'
def block(arrays: Any, **keywords: Any) -> Array:
    'Joins nested lists of blocks, the innermost along the last axis.'
def broadcast_arrays(*arrays: Any, **keywords: Any) -> Any:
    'Each array in the shape that they all broadcast to.'
def broadcast_shapes(*shapes: Any, **keywords: Any) -> Any:
    'The shape that all of these broadcast to.'
def broadcast_to(x: Any, shape: Any, **keywords: Any) -> Array:
    'Repeats x to fill a shape.'
def butter(N: Any, Wn: Any, btype: Any = 'low', analog: Any = False, output: Any = 'ba', fs: Any = None, **keywords: Any) -> Any:
    'Designs a Butterworth filter, as ba, zpk or sos.'
@ufunc
def cbrt(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The real cube root.'
@ufunc
def ceil(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The nearest whole number that is not below x.'
def cheby1(N: Any, rp: Any, Wn: Any, btype: Any = 'low', analog: Any = False, output: Any = 'ba', fs: Any = None, **keywords: Any) -> Any:
    'Designs a Chebyshev filter with rp dB of ripple in its pass band.'
def cholesky(a: Any, upper: Any = False, **keywords: Any) -> Array:
    'The triangular factor of a Hermitian, positive definite matrix. Any other is reported.'
def choose(a: Any, choices: Any, mode: Any = 'raise', **keywords: Any) -> Any:
    'Each element from the choice that a numbers there.'
def clip(x: Any, min: Any = None, max: Any = None, **keywords: Any) -> Array:
    'x, brought into the range from min to max.'
def coherence(x: Any, y: Any, fs: Any = 1.0, window: Any = 'hann', nperseg: Any = None, noverlap: Any = None, nfft: Any = None, detrend: Any = 'constant', axis: Any = -1, **keywords: Any) -> Any:
    'Frequencies, and the magnitude-squared coherence.'
def column_stack(tup: Any, **keywords: Any) -> Array:
    'Joins along axis 1, with vectors as columns.'
def complex(real: Any, imag: Any, **keywords: Any) -> Array:
    'The complex number with these parts.'
def compress(condition: Any, a: Any, axis: Any = None, **keywords: Any) -> Any:
    'The slices along an axis where a vector of conditions holds.'
def concat(arrays: Any, axis: Any = 0, dtype: Any = None, **keywords: Any) -> Array:
    'Joins arrays along an axis.'
def concatenate(arrays: Any, axis: Any = 0, dtype: Any = None, **keywords: Any) -> Array:
    'Joins arrays along an axis.'
def cond(x: Any, p: Any = None, **keywords: Any) -> Any:
    'The condition number, in the norm of order p.'
@ufunc
def conj(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The complex conjugate.'
@ufunc
def conjugate(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The complex conjugate.'
def convolve(x: Any, h: Any, mode: Any = 'full', axis: Any = -1, method: Any = 'auto', **keywords: Any) -> Array:
    'Convolves with a vector along an axis. The modes are full, valid and same (as the longer).'
def convolve1d(input: Any, weights: Any, axis: Any = -1, output: Any = None, mode: Any = 'reflect', cval: Any = 0.0, origin: Any = 0, **keywords: Any) -> Array:
    'Convolves with the weights along an axis.'
def convolve2d(in1: Any, in2: Any, mode: Any = 'full', boundary: Any = 'fill', fillvalue: Any = 0, **keywords: Any) -> Array:
    'Convolves the last two axes with a matrix. The boundaries are fill, wrap and symm.'
@ufunc
def copysign(x: Any, y: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The magnitude of x with the sign of y.'
def copyto(dst: Any, src: Any, casting: Any = 'same_kind', where: Any = True, **keywords: Any) -> Any:
    'dst with src, broadcast and cast, where a mask is true.'
def corrcoef(x: Any, y: Any = None, rowvar: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The matrix of correlation coefficients.'
def correlate(x: Any, h: Any, mode: Any = 'valid', axis: Any = -1, method: Any = 'auto', **keywords: Any) -> Array:
    "Slides conj(h) along an axis, with convolve's modes."
def correlate1d(input: Any, weights: Any, axis: Any = -1, output: Any = None, mode: Any = 'reflect', cval: Any = 0.0, origin: Any = 0, **keywords: Any) -> Array:
    'Slides conj(weights) along an axis.'
def correlate2d(in1: Any, in2: Any, mode: Any = 'full', boundary: Any = 'fill', fillvalue: Any = 0, **keywords: Any) -> Array:
    "Slides conj(in2) over the last two axes, with convolve2d's modes and boundaries."
@ufunc
def cos(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The cosine.'
@ufunc
def cosh(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The hyperbolic cosine.'
def count_nonzero(x: Any, axis: Any = None, keepdims: Any = False, *, out: Any = None, **keywords: Any) -> Array:
    'How many values are not zero.'
def cov(m: Any, y: Any = None, rowvar: Any = True, bias: Any = False, ddof: Any = None, fweights: Any = None, aweights: Any = None, dtype: Any = None, **keywords: Any) -> Array:
    'The covariance matrix, by default of the rows.'
def cross(a: Any, b: Any, axisa: Any = -1, axisb: Any = -1, axisc: Any = -1, axis: Any = None, **keywords: Any) -> Array:
    'The cross product of vectors with 2 or 3 components.'
def csd(x: Any, y: Any, fs: Any = 1.0, window: Any = 'hann', nperseg: Any = None, noverlap: Any = None, nfft: Any = None, detrend: Any = 'constant', return_onesided: Any = True, scaling: Any = 'density', axis: Any = -1, average: Any = 'mean', **keywords: Any) -> Any:
    'Frequencies, and the cross spectrum conj(X) * Y, averaged as in welch.'
def cummax(x: Any, axis: Any = None, **keywords: Any) -> Array:
    'Running maxima, as maximum.accumulate.'
def cummin(x: Any, axis: Any = None, **keywords: Any) -> Array:
    'Running minima, as minimum.accumulate.'
def cumprod(x: Any, axis: Any = None, dtype: Any = None, include_initial: Any = False, **keywords: Any) -> Array:
    'Running products.'
def cumsum(x: Any, axis: Any = None, dtype: Any = None, include_initial: Any = False, **keywords: Any) -> Array:
    'Running sums.'
def cumulative_prod(x: Any, axis: Any = None, dtype: Any = None, include_initial: Any = False, **keywords: Any) -> Array:
    'Running products.'
def cumulative_sum(x: Any, axis: Any = None, dtype: Any = None, include_initial: Any = False, **keywords: Any) -> Array:
    'Running sums.'
def czt(x: Any, m: Any = None, w: Any = None, a: Any = 1, axis: Any = -1, **keywords: Any) -> Array:
    'The z-transform at the m points a * w**-k. By default it is the fft.'
def dct(x: Any, type: Any = 2, n: Any = None, axis: Any = -1, norm: Any = None, overwrite_x: Any = False, workers: Any = None, orthogonalize: Any = None, **keywords: Any) -> Array:
    'The discrete cosine transform of type 1 to 4. overwrite_x and workers have no effect.'
def dctn(x: Any, type: Any = 2, s: Any = None, axes: Any = None, norm: Any = None, overwrite_x: Any = False, workers: Any = None, orthogonalize: Any = None, **keywords: Any) -> Array:
    'dct over axes, by default all.'
def decimate(x: Any, q: Any, n: Any = None, ftype: Any = 'iir', axis: Any = -1, zero_phase: Any = True, **keywords: Any) -> Any:
    'Low-pass filters, and keeps one sample in q.'
@ufunc
def deg2rad(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'Degrees in radians.'
@ufunc
def degrees(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'Radians in degrees.'
def delete(arr: Any, obj: Any, axis: Any = None, **keywords: Any) -> Array:
    'arr without the indices obj.'
def det(a: Any, **keywords: Any) -> Any:
    'The determinant.'
def detrend(data: Any, axis: Any = -1, type: Any = 'linear', bp: Any = 0, overwrite_data: Any = False, **keywords: Any) -> Array:
    'Subtracts the mean, or the least-squares line between each two breakpoints bp.'
def diag(v: Any, k: Any = 0, *, device: Any = None, **keywords: Any) -> Array:
    'The matrix with a vector as its k-th diagonal, or that diagonal of a matrix.'
def diagflat(v: Any, k: Any = 0, *, device: Any = None, **keywords: Any) -> Array:
    "The matrix with all of v's elements on its k-th diagonal."
def diagonal(x: Any, offset: Any = 0, axis1: Any = 0, axis2: Any = 1, **keywords: Any) -> Array:
    'The diagonal of two axes, as a new last axis.'
def diff(x: Any, n: Any = 1, axis: Any = -1, prepend: Any = None, append: Any = None, **keywords: Any) -> Array:
    'The differences between neighbours, taken n times.'
def digitize(x: Any, bins: Any, right: Any = False, **keywords: Any) -> Any:
    "The number of each value's bin."
@ufunc
def divide(x: Any, y: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The quotient x / y.'
@ufunc
def divmod(x: Any, y: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Any:
    'x // y and x % y.'
def dot(a: Any, b: Any, **keywords: Any) -> Array:
    "Sums of products over a's last axis and b's last but one, with no conjugate."
def dsplit(ary: Any, indices_or_sections: Any, **keywords: Any) -> Any:
    'split along axis 2.'
def dst(x: Any, type: Any = 2, n: Any = None, axis: Any = -1, norm: Any = None, overwrite_x: Any = False, workers: Any = None, orthogonalize: Any = None, **keywords: Any) -> Array:
    'The discrete sine transform of type 1 to 4.'
def dstack(tup: Any, **keywords: Any) -> Array:
    'Joins along axis 2, after atleast_3d.'
def dstn(x: Any, type: Any = 2, s: Any = None, axes: Any = None, norm: Any = None, overwrite_x: Any = False, workers: Any = None, orthogonalize: Any = None, **keywords: Any) -> Array:
    'dst over axes, by default all.'
def eig(a: Any, **keywords: Any) -> Any:
    'The eigenvalues of a square matrix, and its eigenvectors as columns. Both are complex.'
def eigh(a: Any, UPLO: Any = 'L', **keywords: Any) -> Any:
    'The ascending eigenvalues of a Hermitian matrix, and its eigenvectors as columns.'
def eigvals(a: Any, **keywords: Any) -> Any:
    'The eigenvalues of a square matrix, which are complex.'
def eigvalsh(a: Any, UPLO: Any = 'L', **keywords: Any) -> Any:
    'The ascending eigenvalues of a Hermitian matrix.'
def einsum(subscripts: Any, *operands: Any, optimize: Any = False, **keywords: Any) -> Array:
    'Einstein summation over any number of operands, always in a cheap order.'
def empty(shape: Any, dtype: Any = None, order: Any = 'C', *, device: Any = None, **keywords: Any) -> Array:
    'An array of zeros.'
def empty_like(x: Any, dtype: Any = None, order: Any = 'K', subok: Any = True, shape: Any = None, *, device: Any = None, **keywords: Any) -> Array:
    "Zeros in x's shape and dtype."
@ufunc
def equal(x: Any, y: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'Whether x == y.'
@ufunc
def exp(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'e to the power x.'
@ufunc
def exp2(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    '2 to the power x.'
def expand_dims(x: Any, axis: Any = 0, **keywords: Any) -> Array:
    'Adds axes of extent 1.'
@ufunc
def expm1(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'exp(x) - 1, accurate near 0.'
def extract(condition: Any, arr: Any, **keywords: Any) -> Any:
    'The elements where the condition holds, as a vector.'
def eye(N: Any, M: Any = None, k: Any = 0, dtype: Any = None, order: Any = 'C', *, device: Any = None, **keywords: Any) -> Array:
    'An N by M matrix, with ones on its k-th diagonal.'
@ufunc
def fabs(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The magnitude of a real number, as a float.'
def fft2(x: Any, s: Any = None, axes: Any = (-2, -1), norm: Any = None, **keywords: Any) -> Array:
    'fft over axes, by default the last two.'
def fftconvolve(in1: Any, in2: Any, mode: Any = 'full', axes: Any = None, **keywords: Any) -> Array:
    'Convolves two arrays of one rank by FFTs, over axes or all of them.'
def fftfreq(n: Any, d: Any = 1.0, dtype: Any = None, *, device: Any = None, **keywords: Any) -> Array:
    'The frequency of each bin of fft, for samples d apart.'
def fftn(x: Any, s: Any = None, axes: Any = None, norm: Any = None, **keywords: Any) -> Array:
    'fft over axes, by default all.'
def fftshift(x: Any, axes: Any = None, **keywords: Any) -> Array:
    'Moves zero frequency to the centre.'
def fill_diagonal(x: Any, val: Any, wrap: Any = False, **keywords: Any) -> Any:
    'x with val on its main diagonal.'
def filtfilt(b: Any, a: Any, x: Any, axis: Any = -1, padtype: Any = 'odd', padlen: Any = None, method: Any = 'pad', irlen: Any = None, **keywords: Any) -> Any:
    'lfilter forwards and then backwards, which leaves the phase as it is.'
def find_peaks(x: Any, height: Any = None, threshold: Any = None, distance: Any = None, prominence: Any = None, width: Any = None, wlen: Any = None, rel_height: Any = 0.5, plateau_size: Any = None, **keywords: Any) -> Any:
    "The indices of a vector's local maxima that meet the conditions, and their properties by name."
def firwin(numtaps: Any, cutoff: Any, width: Any = None, window: Any = 'hamming', pass_zero: Any = True, scale: Any = True, fs: Any = None, dtype: Any = None, **keywords: Any) -> Any:
    'Designs an FIR filter by the window method.'
def fix(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The nearest whole number towards zero.'
def flatnonzero(a: Any, **keywords: Any) -> Any:
    'The flat indices of the nonzero elements.'
def flatten(x: Any, order: Any = 'C', **keywords: Any) -> Array:
    'All elements along one axis.'
def flip(x: Any, axis: Any = None, **keywords: Any) -> Array:
    'Reverses the order along axes.'
def fliplr(m: Any, **keywords: Any) -> Array:
    'Reverses the order along axis 1.'
def flipud(m: Any, **keywords: Any) -> Array:
    'Reverses the order along axis 0.'
@ufunc
def float_power(x: Any, y: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'x ** y in double precision.'
@ufunc
def floor(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The nearest whole number that is not above x.'
@ufunc
def floor_divide(x: Any, y: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The quotient x // y, rounded down.'
@ufunc
def fmax(x: Any, y: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The larger of two, or NaN only if both are.'
@ufunc
def fmin(x: Any, y: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The smaller of two, or NaN only if both are.'
@ufunc
def fmod(x: Any, y: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The remainder of x / y that has the sign of x.'
def frames(x: Any, length: Any, hop: Any = 1, axis: Any = -1, **keywords: Any) -> Array:
    'Splits an axis into (frames, length), a frame every hop samples. Nothing is copied.'
def freqz(b: Any, a: Any = 1, worN: Any = 512, whole: Any = False, plot: Any = None, fs: Any = 6.283185307179586, include_nyquist: Any = False, **keywords: Any) -> Any:
    'Frequencies, and the response of b(z) / a(z) at them.'
def freqz_sos(sos: Any, worN: Any = 512, whole: Any = False, fs: Any = 6.283185307179586, **keywords: Any) -> Any:
    'freqz of second-order sections.'
@ufunc
def frexp(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Any:
    'The m and e for which x is m * 2 ** e, with abs(m) in [0.5, 1).'
def full(shape: Any, fill_value: Any, dtype: Any = None, order: Any = 'C', *, device: Any = None, **keywords: Any) -> Array:
    'An array of one value.'
def full_like(x: Any, fill_value: Any, dtype: Any = None, order: Any = 'K', subok: Any = True, shape: Any = None, *, device: Any = None, **keywords: Any) -> Array:
    "One value in x's shape and dtype."
def gaussian_filter(input: Any, sigma: Any, order: Any = 0, output: Any = None, mode: Any = 'reflect', cval: Any = 0.0, truncate: Any = 4.0, radius: Any = None, axes: Any = None, **keywords: Any) -> Array:
    'Convolves with a Gaussian, or with a derivative of one.'
def gaussian_filter1d(input: Any, sigma: Any, axis: Any = -1, order: Any = 0, output: Any = None, mode: Any = 'reflect', cval: Any = 0.0, truncate: Any = 4.0, radius: Any = None, **keywords: Any) -> Array:
    'Convolves with a Gaussian along an axis.'
@ufunc
def gcd(x: Any, y: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The greatest common divisor.'
def geomspace(start: Any, stop: Any, num: Any = 50, endpoint: Any = True, dtype: Any = None, axis: Any = 0, *, device: Any = None, **keywords: Any) -> Array:
    'Values from start to stop with a constant ratio.'
def get_window(window: Any, Nx: Any, fftbins: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'A window by its name, or by a tuple of its name and parameters. It is periodic if fftbins.'
def getitem(x: Any, index: Any, **keywords: Any) -> Array:
    'x[index], with integers, slices, None, ..., integer arrays and masks.'
def gradient(f: Any, *varargs: Any, axis: Any = None, edge_order: Any = 1, **keywords: Any) -> Any:
    'The slope along each axis by central differences, given distances or coordinates.'
@ufunc
def greater(x: Any, y: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'Whether x > y.'
@ufunc
def greater_equal(x: Any, y: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'Whether x >= y.'
def hamming(M: Any, dtype: Any = None, *, device: Any = None, **keywords: Any) -> Array:
    'The symmetric Hamming window.'
def hanning(M: Any, dtype: Any = None, *, device: Any = None, **keywords: Any) -> Array:
    'The symmetric Hann window.'
@ufunc
def heaviside(x: Any, y: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    '0 below zero, 1 above, and y at zero.'
def hfft(x: Any, n: Any = None, axis: Any = -1, norm: Any = None, **keywords: Any) -> Array:
    'The real spectrum of a Hermitian signal, from its first half.'
def hilbert(x: Any, N: Any = None, axis: Any = -1, **keywords: Any) -> Array:
    'The analytic signal of real values, which are cut or zero-padded to N.'
def histogram(a: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None, **keywords: Any) -> Any:
    'How many values lie in each bin, and the edges. bins is a number, or the edges.'
def histogram2d(x: Any, y: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None, **keywords: Any) -> Any:
    'How many points lie in each cell, and the edges along x and y.'
def hsplit(ary: Any, indices_or_sections: Any, **keywords: Any) -> Any:
    'split along axis 1, or of a vector.'
def hstack(tup: Any, dtype: Any = None, **keywords: Any) -> Array:
    'Joins along axis 1, or vectors end to end.'
@ufunc
def hypot(x: Any, y: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The square root of x**2 + y**2, without needless overflow.'
def i0(x: Any, **keywords: Any) -> Array:
    'The modified Bessel function of the first kind, of order 0.'
def idct(x: Any, type: Any = 2, n: Any = None, axis: Any = -1, norm: Any = None, overwrite_x: Any = False, workers: Any = None, orthogonalize: Any = None, **keywords: Any) -> Array:
    'The inverse of dct.'
def idctn(x: Any, type: Any = 2, s: Any = None, axes: Any = None, norm: Any = None, overwrite_x: Any = False, workers: Any = None, orthogonalize: Any = None, **keywords: Any) -> Array:
    'The inverse of dctn.'
def identity(n: Any, dtype: Any = None, *, device: Any = None, **keywords: Any) -> Array:
    'The n by n identity matrix.'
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
def imag(x: Any, **keywords: Any) -> Array:
    'The imaginary part.'
def indices(dimensions: Any, dtype: Any = None, sparse: Any = False, *, device: Any = None, **keywords: Any) -> Any:
    'For each axis of a shape, the index of every element along it.'
def inner(a: Any, b: Any, **keywords: Any) -> Array:
    'Sums of products over the last axes, with no conjugate.'
def insert(arr: Any, obj: Any, values: Any, axis: Any = None, **keywords: Any) -> Array:
    'arr with values before the indices obj.'
def int(x: Any, **keywords: Any) -> Any:
    'x as an integer, rounded towards zero.'
def interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None, **keywords: Any) -> Any:
    'Linear interpolation at x, between the values fp at the rising points xp.'
def intersect1d(ar1: Any, ar2: Any, assume_unique: Any = False, return_indices: Any = False, **keywords: Any) -> Any:
    'The distinct values that are in both arrays.'
def inv(a: Any, **keywords: Any) -> Array:
    'The inverse. A singular matrix is reported.'
@ufunc
def invert(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    '~x.'
def irfft(x: Any, n: Any = None, axis: Any = -1, norm: Any = None, **keywords: Any) -> Array:
    'The n real values that have this rfft.'
def irfft2(x: Any, s: Any = None, axes: Any = (-2, -1), norm: Any = None, **keywords: Any) -> Array:
    'The inverse of rfft2.'
def irfftn(x: Any, s: Any = None, axes: Any = None, norm: Any = None, **keywords: Any) -> Array:
    'The inverse of rfftn.'
def isclose(a: Any, b: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: Any = False, **keywords: Any) -> Array:
    'Whether abs(a - b) <= atol + rtol * abs(b).'
def iscomplex(x: Any, **keywords: Any) -> Array:
    'Whether the imaginary part is not 0.'
@ufunc
def isfinite(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'Whether both parts are finite.'
def isin(element: Any, test_elements: Any, assume_unique: Any = False, invert: Any = False, **keywords: Any) -> Any:
    'Whether each element is among the test elements.'
@ufunc
def isinf(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'Whether either part is infinite.'
@ufunc
def isnan(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'Whether either part is NaN.'
def isneginf(x: Any, **keywords: Any) -> Array:
    'Whether x is minus infinity.'
def isposinf(x: Any, **keywords: Any) -> Array:
    'Whether x is plus infinity.'
def isreal(x: Any, **keywords: Any) -> Array:
    'Whether the imaginary part is 0.'
def istft(Zxx: Any, fs: Any = 1.0, window: Any = 'hann', nperseg: Any = None, noverlap: Any = None, nfft: Any = None, input_onesided: Any = True, boundary: Any = True, time_axis: Any = -1, freq_axis: Any = -2, scaling: Any = 'spectrum', **keywords: Any) -> Any:
    'Times, and the signal that has this stft.'
def ix_(*args: Any, device: Any = None, **keywords: Any) -> Any:
    'Vectors of indices, shaped to select every combination.'
def kaiser(M: Any, beta: Any, dtype: Any = None, *, device: Any = None, **keywords: Any) -> Array:
    'The symmetric Kaiser window.'
def kron(a: Any, b: Any, **keywords: Any) -> Array:
    'The Kronecker product.'
def launch(kernel: Any, *arguments: Any, grid: Any, block: Any, shared: Any = 0, shapes: Any = None, **keywords: Any) -> Any:
    "Runs a CUDA kernel of your own. Its outputs have the shapes given, or the first array's."
@ufunc
def lcm(x: Any, y: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The least common multiple.'
@ufunc
def ldexp(x: Any, exponent: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'x * 2 ** exponent, for a whole exponent.'
@ufunc
def left_shift(x: Any, y: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'x << y.'
def len(x: Any, **keywords: Any) -> Any:
    "The length of a sequence, or of an array's first axis."
@ufunc
def less(x: Any, y: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'Whether x < y.'
@ufunc
def less_equal(x: Any, y: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'Whether x <= y.'
def lfilter(b: Any, a: Any, x: Any, axis: Any = -1, zi: Any = None, **keywords: Any) -> Any:
    'Filters by b(z) / a(z). With a first state zi, gives the last state too.'
def lfilter_zi(b: Any, a: Any, **keywords: Any) -> Any:
    "lfilter's steady state for an input of 1."
def linspace(start: Any, stop: Any, num: Any = 50, endpoint: Any = True, retstep: Any = False, dtype: Any = None, axis: Any = 0, *, device: Any = None, **keywords: Any) -> Any:
    'Evenly spaced values, and with retstep their spacing too.'
@ufunc
def log(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The natural logarithm.'
@ufunc
def log10(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The logarithm to base 10.'
@ufunc
def log1p(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'log(1 + x), accurate near 0.'
@ufunc
def log2(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The logarithm to base 2.'
@ufunc
def logaddexp(x: Any, y: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'log(exp(x) + exp(y)), without needless overflow.'
@ufunc
def logaddexp2(x: Any, y: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'log2(2 ** x + 2 ** y), without needless overflow.'
@ufunc
def logical_and(x: Any, y: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'Whether both are true.'
@ufunc
def logical_not(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'Whether x is false.'
@ufunc
def logical_or(x: Any, y: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'Whether either is true.'
@ufunc
def logical_xor(x: Any, y: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'Whether just one is true.'
def logspace(start: Any, stop: Any, num: Any = 50, endpoint: Any = True, base: Any = 10.0, dtype: Any = None, axis: Any = 0, *, device: Any = None, **keywords: Any) -> Array:
    'base to the power of evenly spaced values.'
def lstsq(a: Any, b: Any, rcond: Any = None, **keywords: Any) -> Any:
    '(x, residuals, rank, singular values), for the least x that minimises norm(a @ x - b).'
def mT(x: Any, **keywords: Any) -> Array:
    'Swaps the last two axes.'
def map_coordinates(input: Any, coordinates: Any, output: Any = None, order: Any = 3, mode: Any = 'constant', cval: Any = 0.0, prefilter: Any = True, **keywords: Any) -> Array:
    'Interpolates an image at any points, by a spline of order 0 to 5.'
@ufunc
def matmul(a: Any, b: Any, precision: Any = None, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    "The matrix product a @ b. precision='tf32' trades complex64's accuracy for speed."
def matrix_power(a: Any, n: Any, **keywords: Any) -> Any:
    'a @ a @ ... with n factors, or for a negative n those of the inverse.'
def matrix_rank(A: Any, tol: Any = None, hermitian: Any = False, rtol: Any = None, **keywords: Any) -> Any:
    'How many singular values are over tol, or over rtol times the greatest.'
def matrix_transpose(x: Any, **keywords: Any) -> Array:
    'Swaps the last two axes.'
@ufunc
def matvec(x1: Any, x2: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'Matrices times vectors.'
def max(x: Any, axis: Any = None, keepdims: Any = False, initial: Any = None, where: Any = True, *, out: Any = None, **keywords: Any) -> Array:
    'The greatest value, or NaN if there is one.'
@ufunc
def maximum(x: Any, y: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The larger of two, or NaN if either is.'
def maximum_filter(input: Any, size: Any = None, footprint: Any = None, output: Any = None, mode: Any = 'reflect', cval: Any = 0.0, origin: Any = 0, axes: Any = None, **keywords: Any) -> Array:
    'The largest value in a box or footprint around each element, or NaN if it holds one.'
def maximum_filter1d(input: Any, size: Any, axis: Any = -1, output: Any = None, mode: Any = 'reflect', cval: Any = 0.0, origin: Any = 0, **keywords: Any) -> Array:
    'The moving maximum along an axis.'
def mean(x: Any, axis: Any = None, dtype: Any = None, keepdims: Any = False, where: Any = True, *, out: Any = None, **keywords: Any) -> Array:
    'The mean.'
def medfilt(volume: Any, kernel_size: Any = None, **keywords: Any) -> Array:
    'The median of a window around each element, by default 3 on every axis, with zeros beyond the ends.'
def median(x: Any, axis: Any = None, keepdims: Any = False, overwrite_input: Any = False, **keywords: Any) -> Array:
    'The middle value.'
def meshgrid(*xi: Any, copy: Any = True, sparse: Any = False, indexing: Any = 'xy', device: Any = None, **keywords: Any) -> Any:
    'For each vector, its values over the grid of all of them.'
def min(x: Any, axis: Any = None, keepdims: Any = False, initial: Any = None, where: Any = True, *, out: Any = None, **keywords: Any) -> Array:
    'The least value, or NaN if there is one.'
@ufunc
def minimum(x: Any, y: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The smaller of two, or NaN if either is.'
def minimum_filter(input: Any, size: Any = None, footprint: Any = None, output: Any = None, mode: Any = 'reflect', cval: Any = 0.0, origin: Any = 0, axes: Any = None, **keywords: Any) -> Array:
    'The smallest value in a box or footprint around each element, or NaN if it holds one.'
def minimum_filter1d(input: Any, size: Any, axis: Any = -1, output: Any = None, mode: Any = 'reflect', cval: Any = 0.0, origin: Any = 0, **keywords: Any) -> Array:
    'The moving minimum along an axis.'
@ufunc
def mod(x: Any, y: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The remainder x % y, which has the sign of y.'
@ufunc
def modf(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Any:
    "The fraction and the whole part, both with x's sign."
def moveaxis(x: Any, source: Any, destination: Any, **keywords: Any) -> Array:
    'Moves axes to other places.'
def multi_dot(arrays: Any, **keywords: Any) -> Any:
    'The product of a chain of matrices, in the cheapest order.'
@ufunc
def multiply(x: Any, y: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The product x * y.'
def nan_to_num(x: Any, copy: Any = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None, **keywords: Any) -> Array:
    'x with finite numbers for NaN and infinity, by default 0 and the largest.'
def nanargmax(x: Any, axis: Any = None, keepdims: Any = False, *, out: Any = None, **keywords: Any) -> Array:
    'argmax, skipping NaN.'
def nanargmin(x: Any, axis: Any = None, keepdims: Any = False, *, out: Any = None, **keywords: Any) -> Array:
    'argmin, skipping NaN.'
def nancumprod(x: Any, axis: Any = None, dtype: Any = None, include_initial: Any = False, **keywords: Any) -> Array:
    'cumprod, with NaN as 1.'
def nancumsum(x: Any, axis: Any = None, dtype: Any = None, include_initial: Any = False, **keywords: Any) -> Array:
    'cumsum, with NaN as 0.'
def nanmax(x: Any, axis: Any = None, keepdims: Any = False, initial: Any = None, where: Any = True, *, out: Any = None, **keywords: Any) -> Array:
    'max, skipping NaN.'
def nanmean(x: Any, axis: Any = None, dtype: Any = None, keepdims: Any = False, where: Any = True, *, out: Any = None, **keywords: Any) -> Array:
    'mean, skipping NaN.'
def nanmedian(x: Any, axis: Any = None, keepdims: Any = False, overwrite_input: Any = False, **keywords: Any) -> Array:
    'median, skipping NaN.'
def nanmin(x: Any, axis: Any = None, keepdims: Any = False, initial: Any = None, where: Any = True, *, out: Any = None, **keywords: Any) -> Array:
    'min, skipping NaN.'
def nanpercentile(x: Any, q: Any, axis: Any = None, method: Any = 'linear', keepdims: Any = False, overwrite_input: Any = False, **keywords: Any) -> Array:
    'percentile, skipping NaN.'
def nanprod(x: Any, axis: Any = None, dtype: Any = None, keepdims: Any = False, initial: Any = None, where: Any = True, *, out: Any = None, **keywords: Any) -> Array:
    'prod, skipping NaN.'
def nanquantile(x: Any, q: Any, axis: Any = None, method: Any = 'linear', keepdims: Any = False, overwrite_input: Any = False, **keywords: Any) -> Array:
    'quantile, skipping NaN.'
def nanstd(x: Any, axis: Any = None, dtype: Any = None, ddof: Any = 0, keepdims: Any = False, where: Any = True, mean: Any = None, correction: Any = None, *, out: Any = None, **keywords: Any) -> Array:
    'std, skipping NaN.'
def nansum(x: Any, axis: Any = None, dtype: Any = None, keepdims: Any = False, initial: Any = None, where: Any = True, *, out: Any = None, **keywords: Any) -> Array:
    'sum, skipping NaN.'
def nanvar(x: Any, axis: Any = None, dtype: Any = None, ddof: Any = 0, keepdims: Any = False, where: Any = True, mean: Any = None, correction: Any = None, *, out: Any = None, **keywords: Any) -> Array:
    'var, skipping NaN.'
@ufunc
def negative(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The negation -x.'
@ufunc
def nextafter(x: Any, y: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The next number of the dtype after x, towards y.'
def nonzero(x: Any, size: Any = None, fill_value: Any = 0, **keywords: Any) -> Any:
    'For each axis, the indices of the nonzero elements. With a size, of the first that many, padded with fill_value.'
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: Any = False, **keywords: Any) -> Array:
    'A vector or matrix norm, by default the root of the sum of squares.'
def normal(loc: Any = None, scale: Any = None, size: Any = None, seed: Any = None, dtype: Any = None, **keywords: Any) -> Array:
    'Gaussian noise, by default of mean 0 and total variance 1. A lone argument is the size.'
@ufunc
def not_equal(x: Any, y: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'Whether x != y.'
def nufft1(values: Any, *points: Any, shape: Any, eps: Any = 1e-06, isign: Any = 1, **keywords: Any) -> Array:
    'For each mode k, from -(n // 2) up, the sum of values * exp(1j * k . x) over points x in radians.'
def nufft2(modes: Any, *points: Any, eps: Any = 1e-06, isign: Any = -1, **keywords: Any) -> Array:
    'At each point x, the sum of modes * exp(-1j * k . x) over k: the adjoint of nufft1.'
def oaconvolve(in1: Any, in2: Any, mode: Any = 'full', axes: Any = None, **keywords: Any) -> Array:
    'The same as fftconvolve. Both split an axis into blocks where that is faster.'
def ones(shape: Any, dtype: Any = None, order: Any = 'C', *, device: Any = None, **keywords: Any) -> Array:
    'An array of ones.'
def ones_like(x: Any, dtype: Any = None, order: Any = 'K', subok: Any = True, shape: Any = None, *, device: Any = None, **keywords: Any) -> Array:
    "Ones in x's shape and dtype."
def outer(a: Any, b: Any, **keywords: Any) -> Array:
    'The matrix of all products a[i] * b[j].'
def pad(x: Any, pad_width: Any, mode: Any = 'constant', constant_values: Any = 0, end_values: Any = 0, stat_length: Any = None, reflect_type: Any = 'even', **keywords: Any) -> Array:
    'Extends each axis: constant, edge, wrap, reflect, symmetric, linear_ramp, maximum, minimum, mean, median or empty.'
def partition(x: Any, kth: Any, axis: Any = -1, kind: Any = 'introselect', order: Any = None, **keywords: Any) -> Array:
    'x with no greater value before index kth, and no smaller one after it.'
def peak_prominences(x: Any, peaks: Any, wlen: Any = None, **keywords: Any) -> Any:
    'How far each peak stands above the higher of its two bases, and their indices.'
def peak_widths(x: Any, peaks: Any, rel_height: Any = 0.5, prominence_data: Any = None, wlen: Any = None, **keywords: Any) -> Any:
    "Each peak's width, the height at which that is measured, and its two ends."
def percentile(x: Any, q: Any, axis: Any = None, method: Any = 'linear', keepdims: Any = False, overwrite_input: Any = False, **keywords: Any) -> Array:
    'quantile, with q in percent.'
def periodogram(x: Any, fs: Any = 1.0, window: Any = 'boxcar', nfft: Any = None, detrend: Any = 'constant', return_onesided: Any = True, scaling: Any = 'density', axis: Any = -1, **keywords: Any) -> Any:
    'welch with the whole signal as its one segment.'
def permute_dims(x: Any, axes: Any = None, **keywords: Any) -> Array:
    'The axes in another order, by default reversed.'
def pinv(a: Any, rcond: Any = None, hermitian: Any = False, rtol: Any = 1e-15, **keywords: Any) -> Any:
    'The pseudo-inverse. Singular values up to rtol times the greatest count as zero.'
def place(x: Any, mask: Any, vals: Any, **keywords: Any) -> Any:
    'x with one value after another where mask is true.'
def polar(abs: Any, angle: Any, **keywords: Any) -> Array:
    'The complex number with this magnitude and angle.'
def polyval(p: Any, x: Any, **keywords: Any) -> Array:
    'The polynomial with coefficients p, highest power first, at x.'
@ufunc
def positive(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The value +x, unchanged.'
@ufunc
def pow(x: Any, y: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'x ** y. Small whole powers are multiplications.'
@ufunc
def power(x: Any, y: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'x ** y. Small whole powers are multiplications.'
def prod(x: Any, axis: Any = None, dtype: Any = None, keepdims: Any = False, initial: Any = None, where: Any = True, *, out: Any = None, **keywords: Any) -> Array:
    'The product.'
def proj(x: Any, **keywords: Any) -> Array:
    'x, with every infinity mapped to the one of the Riemann sphere.'
def ptp(x: Any, axis: Any = None, keepdims: Any = False, *, out: Any = None, **keywords: Any) -> Array:
    'The max less the min.'
def put(x: Any, ind: Any, v: Any, mode: Any = 'raise', **keywords: Any) -> Any:
    'x with the values v at flat indices.'
def put_along_axis(x: Any, indices: Any, values: Any, axis: Any, **keywords: Any) -> Any:
    'x with values at indices along an axis, which differ from line to line.'
def put_strided(x: Any, values: Any, offset: Any, strides: Any, **keywords: Any) -> Any:
    'x with element i of values at the flat position offset + sum(i * strides).'
def putmask(x: Any, mask: Any, values: Any, **keywords: Any) -> Any:
    'x with the values at the same flat positions where mask is true.'
def qr(a: Any, mode: Any = 'reduced', **keywords: Any) -> Any:
    "(Q, R), with orthonormal columns and an upper triangle. Other modes: 'complete', 'r', 'raw'."
def quantile(x: Any, q: Any, axis: Any = None, method: Any = 'linear', keepdims: Any = False, overwrite_input: Any = False, **keywords: Any) -> Array:
    "The value that a share q of the values lie below, by any of NumPy's methods."
@ufunc
def rad2deg(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'Radians in degrees.'
@ufunc
def radians(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'Degrees in radians.'
def ravel(x: Any, order: Any = 'C', **keywords: Any) -> Array:
    'All elements along one axis.'
def ravel_multi_index(multi_index: Any, dims: Any, mode: Any = 'raise', order: Any = 'C', **keywords: Any) -> Any:
    'The flat indices that an index for each axis of a shape gives.'
def real(x: Any, **keywords: Any) -> Array:
    'The real part.'
@ufunc
def reciprocal(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The quotient 1 / x.'
@ufunc
def remainder(x: Any, y: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The remainder x % y, which has the sign of y.'
def repeat(x: Any, repeats: Any, axis: Any = None, **keywords: Any) -> Array:
    'Repeats each element along an axis, all equally or each by its own count.'
def resample(x: Any, num: Any, t: Any = None, axis: Any = 0, window: Any = None, domain: Any = 'time', **keywords: Any) -> Any:
    'A periodic signal at num samples, by FFTs. With t, also their times.'
def resample_poly(x: Any, up: Any, down: Any, axis: Any = 0, window: Any = 5.0, padtype: Any = 'constant', cval: Any = None, **keywords: Any) -> Array:
    "Resamples by up / down, with a filter of no delay. window is the filter's window, by default Kaiser's with beta 5, or its taps."
def reshape(x: Any, shape: Any, order: Any = 'C', *, copy: Any = None, **keywords: Any) -> Array:
    'The same elements in another shape, where one extent may be -1. The order is C or F.'
def resize(a: Any, new_shape: Any, **keywords: Any) -> Array:
    "Fills a shape with a's elements, starting again when they run out."
def rfft(x: Any, n: Any = None, axis: Any = -1, norm: Any = None, **keywords: Any) -> Array:
    'The first n // 2 + 1 bins of the fft of real values.'
def rfft2(x: Any, s: Any = None, axes: Any = (-2, -1), norm: Any = None, **keywords: Any) -> Array:
    'fft2 of real values, halved on the last of the axes.'
def rfftfreq(n: Any, d: Any = 1.0, dtype: Any = None, *, device: Any = None, **keywords: Any) -> Array:
    'The frequency of each bin of rfft.'
def rfftn(x: Any, s: Any = None, axes: Any = None, norm: Any = None, **keywords: Any) -> Array:
    'fftn of real values, halved on the last of the axes.'
@ufunc
def right_shift(x: Any, y: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'x >> y, keeping the sign.'
@ufunc
def rint(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'round(x), as a float.'
def roll(x: Any, shift: Any, axis: Any = None, **keywords: Any) -> Array:
    'Shifts along axes, and wraps around. The shift may be computed.'
def rot90(m: Any, k: Any = 1, axes: Any = (0, 1), **keywords: Any) -> Array:
    'Turns by k right angles, from the first axis towards the second.'
def round(x: Any, decimals: Any = 0, **keywords: Any) -> Array:
    'The nearest whole number; halves go to the even one.'
def rsqrt(x: Any, **keywords: Any) -> Array:
    '1 / sqrt(x).'
def scatter_add(x: Any, indices: Any, values: Any, axis: Any = 0, **keywords: Any) -> Any:
    'As add_at, along an axis or at a tuple of indices, but x and values are promoted.'
def searchsorted(x: Any, values: Any, side: Any = 'left', sorter: Any = None, **keywords: Any) -> Array:
    'Where values would go in a sorted vector.'
def select(condlist: Any, choicelist: Any, default: Any = 0, **keywords: Any) -> Any:
    'Each element from the first choice whose condition holds there.'
def setdiff1d(ar1: Any, ar2: Any, assume_unique: Any = False, **keywords: Any) -> Any:
    'The distinct values of ar1 that are not in ar2.'
def setitem(x: Any, index: Any, value: Any, casting: Any = 'unsafe', **keywords: Any) -> Any:
    'x after x[index] = value. Of repeated indices the last wins.'
@ufunc
def sign(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'x / abs(x), or 0 where x is 0.'
@ufunc
def signbit(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'Whether the sign is minus, for zero and NaN too.'
@ufunc
def sin(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The sine.'
def sinc(x: Any, **keywords: Any) -> Array:
    'sin(pi*x) / (pi*x), or 1 where x is 0.'
@ufunc
def sinh(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The hyperbolic sine.'
def sliding_window_view(x: Any, window_shape: Any, axis: Any = None, **keywords: Any) -> Array:
    'Every window of that shape, along new last axes. Nothing is copied.'
def slogdet(a: Any, **keywords: Any) -> Any:
    '(sign, logabsdet) of the determinant, which cannot overflow.'
def solve(a: Any, b: Any, **keywords: Any) -> Array:
    'The x for which a @ x is b. A singular matrix is reported.'
def solve_triangular(a: Any, b: Any, trans: Any = 0, lower: Any = False, unit_diagonal: Any = False, overwrite_b: Any = False, check_finite: Any = True, **keywords: Any) -> Any:
    'solve, with one triangle of a, as in SciPy. The last two options have no effect.'
def sort(x: Any, axis: Any = -1, kind: Any = None, order: Any = None, stable: Any = None, descending: Any = False, **keywords: Any) -> Array:
    'The values in rising order, NaN last.'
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
def spline_filter(input: Any, order: Any = 3, output: Any = 'float64', mode: Any = 'mirror', **keywords: Any) -> Array:
    "An image's spline coefficients, for use with prefilter=False."
def spline_filter1d(input: Any, order: Any = 3, axis: Any = -1, output: Any = 'float64', mode: Any = 'mirror', **keywords: Any) -> Array:
    'The spline coefficients along an axis.'
def split(ary: Any, indices_or_sections: Any, axis: Any = 0, **keywords: Any) -> Any:
    'A list of that many equal parts, or of the parts between indices.'
@ufunc
def sqrt(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The principal square root.'
@ufunc
def square(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The product x * x.'
def squeeze(x: Any, axis: Any = None, **keywords: Any) -> Array:
    'Drops axes of extent 1.'
def stack(arrays: Any, axis: Any = 0, dtype: Any = None, **keywords: Any) -> Array:
    'Joins arrays along a new axis.'
def std(x: Any, axis: Any = None, dtype: Any = None, ddof: Any = 0, keepdims: Any = False, where: Any = True, mean: Any = None, correction: Any = None, *, out: Any = None, **keywords: Any) -> Array:
    'The standard deviation, which is real.'
def stft(x: Any, fs: Any = 1.0, window: Any = 'hann', nperseg: Any = 256, noverlap: Any = None, nfft: Any = None, detrend: Any = False, return_onesided: Any = True, boundary: Any = 'zeros', padded: Any = True, axis: Any = -1, scaling: Any = 'spectrum', **keywords: Any) -> Any:
    'Frequencies, times, and the short-time Fourier transform, with time last.'
@ufunc
def subtract(x: Any, y: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The difference x - y.'
def sum(x: Any, axis: Any = None, dtype: Any = None, keepdims: Any = False, initial: Any = None, where: Any = True, *, out: Any = None, **keywords: Any) -> Array:
    'The sum.'
def svd(a: Any, full_matrices: Any = True, compute_uv: Any = True, hermitian: Any = False, **keywords: Any) -> Any:
    'The singular value decomposition: U, the descending values S, and Vh.'
def svdvals(x: Any, **keywords: Any) -> Any:
    'The singular values, in descending order.'
def swapaxes(x: Any, axis1: Any, axis2: Any, **keywords: Any) -> Array:
    'Swaps two axes.'
def take(x: Any, indices: Any, axis: Any = None, mode: Any = 'raise', **keywords: Any) -> Array:
    'The elements at indices along an axis.'
def take_along_axis(x: Any, indices: Any, axis: Any = -1, **keywords: Any) -> Any:
    "From each line along an axis, the elements at that line's own indices."
@ufunc
def tan(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The tangent.'
@ufunc
def tanh(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The hyperbolic tangent.'
def tensordot(a: Any, b: Any, axes: Any = 2, **keywords: Any) -> Array:
    'Sums of products over the given axes of a and b.'
def tensorinv(a: Any, ind: Any = 2, **keywords: Any) -> Any:
    'The inverse for tensordot over `ind` axes.'
def tensorsolve(a: Any, b: Any, axes: Any = None, **keywords: Any) -> Any:
    'The x for which tensordot(a, x, x.ndim) is b.'
def tile(x: Any, reps: Any, **keywords: Any) -> Array:
    'Repeats the whole of x along each axis.'
def top_k(x: Any, k: Any, axis: Any = -1, **keywords: Any) -> Any:
    'The k greatest values and their indices, greatest first. NaN counts as the greatest.'
def trace(a: Any, offset: Any = 0, axis1: Any = 0, axis2: Any = 1, dtype: Any = None, **keywords: Any) -> Array:
    'The sum along a diagonal, by default of the first two axes.'
def transpose(x: Any, *order: Any, axes: Any = None, **keywords: Any) -> Array:
    'The axes in another order, by default reversed.'
def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: Any = -1, **keywords: Any) -> Array:
    'The integral by the trapezoidal rule.'
def tri(N: Any, M: Any = None, k: Any = 0, dtype: Any = None, *, device: Any = None, **keywords: Any) -> Array:
    'An N by M matrix, with ones on and below its k-th diagonal.'
def tril(x: Any, k: Any = 0, *, device: Any = None, **keywords: Any) -> Array:
    'x with zeros above its k-th diagonal.'
def trim_zeros(filt: Any, trim: Any = 'fb', axis: Any = None, **keywords: Any) -> Any:
    "Without the zeros at the front ('f'), at the back ('b') or at both ends."
def triu(x: Any, k: Any = 0, *, device: Any = None, **keywords: Any) -> Array:
    'x with zeros below its k-th diagonal.'
@ufunc
def true_divide(x: Any, y: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The quotient x / y.'
@ufunc
def trunc(x: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The nearest whole number towards zero.'
def uniform(low: Any = None, high: Any = None, size: Any = None, seed: Any = None, dtype: Any = None, **keywords: Any) -> Array:
    'Uniform noise, by default in [0, 1), in each part. A lone argument is the size.'
def uniform_filter(input: Any, size: Any = 3, output: Any = None, mode: Any = 'reflect', cval: Any = 0.0, origin: Any = 0, axes: Any = None, **keywords: Any) -> Array:
    'The mean of a box around each element.'
def uniform_filter1d(input: Any, size: Any, axis: Any = -1, output: Any = None, mode: Any = 'reflect', cval: Any = 0.0, origin: Any = 0, **keywords: Any) -> Array:
    'The moving mean along an axis.'
def union1d(ar1: Any, ar2: Any, **keywords: Any) -> Any:
    'The distinct values that are in either array.'
def unique(ar: Any, return_index: Any = False, return_inverse: Any = False, return_counts: Any = False, axis: Any = None, equal_nan: Any = True, sorted: Any = True, **keywords: Any) -> Any:
    'The distinct values in rising order, or the distinct slices along an axis.'
def unique_all(x: Any, **keywords: Any) -> Any:
    'unique_values, where each first occurs, the inverse indices and the counts.'
def unique_counts(x: Any, **keywords: Any) -> Any:
    'unique_values, and how often each occurs.'
def unique_inverse(x: Any, **keywords: Any) -> Any:
    'unique_values, and the index in them of each element.'
def unique_values(x: Any, **keywords: Any) -> Any:
    'The distinct values. No two NaNs are equal.'
def unravel_index(indices: Any, shape: Any, order: Any = 'C', **keywords: Any) -> Any:
    'For each axis of a shape, where flat indices lie along it.'
def unstack(x: Any, axis: Any = 0, **keywords: Any) -> Any:
    'A tuple of the slices along an axis.'
def unwrap(p: Any, discont: Any = None, axis: Any = -1, period: Any = 6.283185307179586, **keywords: Any) -> Array:
    'Phases with whole periods added, so that no step exceeds half a period.'
def upfirdn(h: Any, x: Any, up: Any = 1, down: Any = 1, axis: Any = -1, method: Any = 'auto', **keywords: Any) -> Any:
    'Upsamples, filters with h, and downsamples.'
def vander(x: Any, N: Any = None, increasing: Any = False, *, device: Any = None, **keywords: Any) -> Array:
    'The matrix whose columns are the powers of x below N.'
def var(x: Any, axis: Any = None, dtype: Any = None, ddof: Any = 0, keepdims: Any = False, where: Any = True, mean: Any = None, correction: Any = None, *, out: Any = None, **keywords: Any) -> Array:
    'The variance, which is real.'
def vdot(x: Any, y: Any, axis: Any = None, keepdims: Any = False, *, out: Any = None, **keywords: Any) -> Array:
    'The sum of conj(x) * y.'
@ufunc
def vecdot(x1: Any, x2: Any, axis: Any = -1, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'The sum of conj(x1) * x2 along an axis.'
@ufunc
def vecmat(x1: Any, x2: Any, *, out: Any = None, where: Any = True, dtype: Any = None, **keywords: Any) -> Array:
    'Conjugated vectors times matrices.'
def view(x: Any, dtype: Any = None, **keywords: Any) -> Array:
    'The same bytes as another dtype. The last axis grows or shrinks if their sizes differ.'
def vsplit(ary: Any, indices_or_sections: Any, **keywords: Any) -> Any:
    'split along axis 0.'
def vstack(tup: Any, dtype: Any = None, **keywords: Any) -> Array:
    'Joins along axis 0, with vectors as rows.'
def welch(x: Any, fs: Any = 1.0, window: Any = 'hann', nperseg: Any = None, noverlap: Any = None, nfft: Any = None, detrend: Any = 'constant', return_onesided: Any = True, scaling: Any = 'density', axis: Any = -1, average: Any = 'mean', **keywords: Any) -> Any:
    'Frequencies, and the power spectrum averaged over overlapping segments.'
def where(condition: Any, x: Any = None, y: Any = None, **keywords: Any) -> Any:
    'x where the condition holds, and y elsewhere.'
def zeros(shape: Any, dtype: Any = None, order: Any = 'C', *, device: Any = None, **keywords: Any) -> Array:
    'An array of zeros.'
def zeros_like(x: Any, dtype: Any = None, order: Any = 'K', subok: Any = True, shape: Any = None, *, device: Any = None, **keywords: Any) -> Array:
    "Zeros in x's shape and dtype."
def zoom_fft(x: Any, fn: Any, m: Any = None, fs: Any = 2, endpoint: Any = False, axis: Any = -1, **keywords: Any) -> Array:
    'The spectrum at m frequencies, over the band fn or from 0 to fn.'
