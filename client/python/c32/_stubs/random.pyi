# Generated from the op table by tests/surface/test_stubs.py.
# ruff: noqa
# fmt: off
from typing import Any

from .._array import Array

__all__ = [
    'choice',
    'exponential',
    'integers',
    'normal',
    'permutation',
    'poisson',
    'random',
    'rayleigh',
    'standard_normal',
    'uniform',
]

def choice(a: Any, size: Any = None, replace: Any = True, p: Any = None, axis: Any = 0, shuffle: Any = True, seed: Any = None, **keywords: Any) -> Array:
    'A sample of a, or of the range up to a number, with the probabilities p.'
def exponential(scale: Any = 1.0, size: Any = None, seed: Any = None, **keywords: Any) -> Array:
    'Exponential values, whose mean is the scale.'
def integers(low: Any, high: Any = None, size: Any = None, dtype: Any = 'int64', endpoint: Any = False, seed: Any = None, **keywords: Any) -> Array:
    'Uniform integers in [low, high). A lone argument is high.'
def normal(loc: Any = None, scale: Any = None, size: Any = None, seed: Any = None, dtype: Any = None, **keywords: Any) -> Array:
    'Gaussian noise, by default of mean 0 and total variance 1. A lone argument is the size.'
def permutation(x: Any, axis: Any = 0, seed: Any = None, **keywords: Any) -> Array:
    'x, or the range up to a number, in random order.'
def poisson(lam: Any = 1.0, size: Any = None, seed: Any = None, **keywords: Any) -> Array:
    'Poisson counts, whose mean is lam.'
def random(size: Any = None, dtype: Any = None, seed: Any = None, **keywords: Any) -> Array:
    'Uniform values in [0, 1).'
def rayleigh(scale: Any = 1.0, size: Any = None, seed: Any = None, **keywords: Any) -> Array:
    'Rayleigh values, whose mode is the scale.'
def standard_normal(size: Any = None, dtype: Any = None, seed: Any = None, **keywords: Any) -> Array:
    'Gaussian noise of mean 0 and total variance 1.'
def uniform(low: Any = None, high: Any = None, size: Any = None, seed: Any = None, dtype: Any = None, **keywords: Any) -> Array:
    'Uniform noise, by default in [0, 1), in each part. A lone argument is the size.'
