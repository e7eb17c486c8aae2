"""A graph that cannot be lowered gets a message with the place and the cause."""

import re

import pytest

import c32
from support import Spec

INPUTS = {
    "a": Spec("complex64", (4, 8)),
    "b": Spec("complex64", (4, 7)),
    "r": Spec("float32", (8,)),
    "n": Spec("int64", ()),
}

CASES = {
    "a * b": "(multiply): shapes (4, 8) and (4, 7) do not broadcast",
    "floor(a)": "use abs or real",
    "r & 1": "takes only integers and booleans",
    "sum(a, 2)": "axis 2 is out of range for an array of rank 2",
    "sum(a, (0, -2))": "axis 0 is repeated",
    "max(r[:0])": "empty axis of shape (0,)",
    "a[4]": "index 4 is out of range for a length of 4",
    "a[0, 0, 0]": "3 indices are too many for shape (4, 8)",
    "a[::0]": "step must not be zero",
    "a[0.5]": "an index must be made of integers",
    "a[..., ...]": "only one '...'",
    "a[r > 0]": "a mask of shape (8,) does not match shape (4, 8)",
    "r[r]": "an index must be made of integers",
    "re, im = a; re": "(unpack): 2 names cannot take 4 values\n  at line 1, column 1",
    "rows, columns, depth = a.shape; rows": "3 names cannot take 2 values",
    "take(r[:0], n)": "which is empty",
    "reshape(a, (5, -1))": "cannot reshape (4, 8), which has 32 elements, into (5, -1)",
    "reshape(a, (-1, -1))": "negative extent",
    "transpose(a, (0,))": "must list all 2 axes",
    "broadcast_to(a, (8,))": "shape (4, 8) does not broadcast to (8,)",
    "concatenate([a, b])": "shapes (4, 8) and (4, 7) must match on every axis but 0",
    "stack([a, b])": "cannot stack shapes (4, 8) and (4, 7)",
    "squeeze(a, 0)": "axis 0 has extent 4, not 1",
    "pad(a, -1)": "pad_width must be at least 0, not -1",
    "pad(a, 1, 'mirror')": "constant edge wrap reflect symmetric",
    "frames(r, 4, 0)": "hop must be at least 1, not 0",
    "array([[1, 2], [3]])": "differ in length",
    "zeros((2**40, 2**40))": "too large",
    "zeros([1] * 17)": "more than 16 axes",
    "tile(a, 2**55)": "too large",
    "arange(1e300)": "too large",
    "arange(0, 1, 0)": "step must not be zero",
    "astype(a, 'c32')": "write complex32 (two float16) or complex64",
    "astype(a, ci16)": "sample format",
    "astype(a, complex64, scale='auto')": "only complex32 can be scaled",
    "fft(a, 0)": "n must be at least 1, not 0",
    "fft(a, norm='unit')": "backward ortho forward",
    "fft(sum(a))": "out of range for an array of rank 0",
    "fft2(a, (4,))": "a length for each of the 2 axes",
    "rfft(a)": "x must be real; use fft",
    "a @ b": "8 columns against 4 rows",
    "inv(a)": "must hold square matrices",
    "vdot(a, b)": "differ in size",
    "einsum('ij,kj', a, b)": "subscript 'j' has extents 8 and 7",
    "einsum('ijk', a)": "3 subscripts do not fit shape (4, 8)",
    "einsum('ij->ik', a)": "output subscript 'k'",
    "einsum('i1', a)": "cannot be read from '1'",
    "correlate(r)": "h is missing",
    "np.linalg.fft(r)": "unknown op 'linalg.fft'",
    "convolve(r, a)": "h must have one axis",
    "firwin(32, 0.5, pass_zero=False)": "numtaps must be odd",
    "firwin(31, 600, fs=1000)": "fs / 2, which is 500",
    "welch(r, nperseg=4, noverlap=4)[1]": "noverlap must be less than nperseg",
    "launch(a, grid=1, block=1)": "must be an input that is bound to a kernel",
}


@pytest.mark.parametrize("program", CASES)
def test_the_cause_is_named(daemon, program):
    inputs = {name: INPUTS[name] for name in re.findall(r"\b[abrn]\b", program)}
    with pytest.raises(c32.Error, match=re.escape(CASES[program])) as caught:
        daemon.explain(program, inputs)
    assert caught.value.status in ("invalid", "limit")
