"""A mistake raises the exception that it does in NumPy: each program is also valid Python."""

import re

import numpy as np
import pytest
from reference import evaluate

import c32

INPUTS = {
    "a": np.ones((4, 8), np.complex64),
    "r": np.ones(8, np.float32),
    "i": np.array([0, 9], np.int32),
}

MISTAKES = """
a * r[:3]; r & 1; hypot(a, a); sum(a, 2); sum(a, (0, 0)); max(r[:0]); a[4]; r[i]; a[0, 0, 0]; a[::0]
a[0.5]; r[r]; a[..., ...]; r[1.5:]; r['x']; take(r, i); take(r, r); take(r[:0], i)
take(r, i, mode='x'); unravel_index(i, (2, 2)); a.T[9]; reshape(a, (5, -1)); reshape(a, 1.5)
transpose(a, (0,)); transpose(a, (0, 2)); squeeze(a, 0); expand_dims(a, 3); broadcast_to(a, 8)
concatenate([a, r]); concatenate([a, a], 2); concatenate([a, a], dtype=float32); stack([a, r])
split(r, 3); vsplit(r, 2); block([[1], 2]); block((1, 2)); delete(r, 8); insert(r, 9, 0)
repeat(r, -1); pad(r, -1); pad(r, 1, 'x'); pad(r, 0.5); zeros(-1); zeros(2, 'nothing')
zeros(2, size=2); zeros(); len(sum(r)); linspace(0, 1, -1); geomspace(0, 1); diag(a[None]); rot90(r)
fliplr(r); choose(i, [1, 2]); select([r], [r]); diff(r, -1); take_along_axis(r, i)
take_along_axis(r, r); take_along_axis(a, i); ravel_multi_index((i,), (3,)); gradient(r[:1])
fft(a, 0); fft(a, axis=2); fft(a, norm='x'); rfft(a); a @ a; inv(a); cholesky(r)
matrix_transpose(r); np.linalg.diagonal(r); unstack(sum(r)); i[:1].view(int64); gcd(r, r)
ldexp(r, r); 10**400 * 1.0; i ** -i; convolve(r[:0], r); sliding_window_view(r, 9)
"""


@pytest.mark.parametrize("program", [each.strip() for each in re.split("[;\n]", MISTAKES.strip())])
def test_the_exception_is_numpys(daemon, program):
    inputs = {name: INPUTS[name] for name in re.findall(r"\b[ari]\b", program)}
    with pytest.raises((ValueError, TypeError, IndexError, OverflowError)) as wanted:
        evaluate(program, inputs)
    with pytest.raises(c32.Error) as caught:
        daemon.run(program, inputs)
    kinds = [np.exceptions.AxisError, np.linalg.LinAlgError, TypeError, IndexError, OverflowError]
    kind = next((each for each in kinds if isinstance(wanted.value, each)), ValueError)
    assert isinstance(caught.value, kind)
