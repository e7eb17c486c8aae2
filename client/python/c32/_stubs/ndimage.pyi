# Generated from the op table by tests/surface/test_stubs.py.
# ruff: noqa
# fmt: off
from typing import Any

from .._array import Array

__all__ = [
    'convolve',
    'convolve1d',
    'correlate',
    'correlate1d',
    'gaussian_filter',
    'gaussian_filter1d',
    'laplace',
    'map_coordinates',
    'maximum_filter',
    'maximum_filter1d',
    'minimum_filter',
    'minimum_filter1d',
    'shift',
    'sobel',
    'spline_filter',
    'spline_filter1d',
    'uniform_filter',
    'uniform_filter1d',
    'zoom',
]

def convolve(input: Any, weights: Any, output: Any = None, mode: Any = 'reflect', cval: Any = 0.0, origin: Any = 0, axes: Any = None, **keywords: Any) -> Array:
    'Convolves an image with the weights.'
def convolve1d(input: Any, weights: Any, axis: Any = -1, output: Any = None, mode: Any = 'reflect', cval: Any = 0.0, origin: Any = 0, **keywords: Any) -> Array:
    'Convolves with the weights along an axis.'
def correlate(input: Any, weights: Any, output: Any = None, mode: Any = 'reflect', cval: Any = 0.0, origin: Any = 0, axes: Any = None, **keywords: Any) -> Array:
    'Slides conj(weights) over an image. The modes are reflect, mirror, nearest, wrap and constant.'
def correlate1d(input: Any, weights: Any, axis: Any = -1, output: Any = None, mode: Any = 'reflect', cval: Any = 0.0, origin: Any = 0, **keywords: Any) -> Array:
    'Slides conj(weights) along an axis.'
def gaussian_filter(input: Any, sigma: Any, order: Any = 0, output: Any = None, mode: Any = 'reflect', cval: Any = 0.0, truncate: Any = 4.0, radius: Any = None, axes: Any = None, **keywords: Any) -> Array:
    'Convolves with a Gaussian, or with a derivative of one.'
def gaussian_filter1d(input: Any, sigma: Any, axis: Any = -1, order: Any = 0, output: Any = None, mode: Any = 'reflect', cval: Any = 0.0, truncate: Any = 4.0, radius: Any = None, **keywords: Any) -> Array:
    'Convolves with a Gaussian along an axis.'
def laplace(input: Any, output: Any = None, mode: Any = 'reflect', cval: Any = 0.0, axes: Any = None, **keywords: Any) -> Array:
    'The sum of the second differences along the axes.'
def map_coordinates(input: Any, coordinates: Any, output: Any = None, order: Any = 3, mode: Any = 'constant', cval: Any = 0.0, prefilter: Any = True, **keywords: Any) -> Array:
    'Interpolates an image at any points, by a spline of order 0 to 5.'
def maximum_filter(input: Any, size: Any = None, footprint: Any = None, output: Any = None, mode: Any = 'reflect', cval: Any = 0.0, origin: Any = 0, axes: Any = None, **keywords: Any) -> Array:
    'The largest value in a box or footprint around each element, or NaN if it holds one.'
def maximum_filter1d(input: Any, size: Any, axis: Any = -1, output: Any = None, mode: Any = 'reflect', cval: Any = 0.0, origin: Any = 0, **keywords: Any) -> Array:
    'The moving maximum along an axis.'
def minimum_filter(input: Any, size: Any = None, footprint: Any = None, output: Any = None, mode: Any = 'reflect', cval: Any = 0.0, origin: Any = 0, axes: Any = None, **keywords: Any) -> Array:
    'The smallest value in a box or footprint around each element, or NaN if it holds one.'
def minimum_filter1d(input: Any, size: Any, axis: Any = -1, output: Any = None, mode: Any = 'reflect', cval: Any = 0.0, origin: Any = 0, **keywords: Any) -> Array:
    'The moving minimum along an axis.'
def shift(input: Any, shift: Any, output: Any = None, order: Any = 3, mode: Any = 'constant', cval: Any = 0.0, prefilter: Any = True, **keywords: Any) -> Array:
    'Moves an image by any number of samples, as map_coordinates would.'
def sobel(input: Any, axis: Any = -1, output: Any = None, mode: Any = 'reflect', cval: Any = 0.0, **keywords: Any) -> Array:
    'The difference along an axis, smoothed along the others.'
def spline_filter(input: Any, order: Any = 3, output: Any = 'float64', mode: Any = 'mirror', **keywords: Any) -> Array:
    "An image's spline coefficients, for use with prefilter=False."
def spline_filter1d(input: Any, order: Any = 3, axis: Any = -1, output: Any = 'float64', mode: Any = 'mirror', **keywords: Any) -> Array:
    'The spline coefficients along an axis.'
def uniform_filter(input: Any, size: Any = 3, output: Any = None, mode: Any = 'reflect', cval: Any = 0.0, origin: Any = 0, axes: Any = None, **keywords: Any) -> Array:
    'The mean of a box around each element.'
def uniform_filter1d(input: Any, size: Any, axis: Any = -1, output: Any = None, mode: Any = 'reflect', cval: Any = 0.0, origin: Any = 0, **keywords: Any) -> Array:
    'The moving mean along an axis.'
def zoom(input: Any, zoom: Any, output: Any = None, order: Any = 3, mode: Any = 'constant', cval: Any = 0.0, prefilter: Any = True, grid_mode: Any = False, **keywords: Any) -> Array:
    'Resizes an image by a factor, as map_coordinates would.'
