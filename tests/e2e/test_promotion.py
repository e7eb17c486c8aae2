"""Element-wise ops, reductions and products against NumPy, over all pairs of dtypes and scalars.

On a CPU device every pair is run. A GPU compiles a kernel for each, so there only a sample is,
unless the tests marked `full` are asked for.
"""

import contextlib
import itertools
import re
import warnings

import numpy as np
import pytest

import c32
from support import DEVICE

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
DTYPES = ["bool", *INTEGERS, "float16", "float32", "float64", "complex64", "complex128"]
SCALARS = ["True", "3", "-2", "300", "1.5", "2j"]

UNARY = """negative positive square conj real imag reciprocal abs sign sqrt exp expm1 log log2 log10
log1p angle sin cos tan sinh cosh tanh sinc arcsin arccos arctan arcsinh arccosh arctanh isnan isinf
isfinite nan_to_num logical_not invert floor ceil round fabs signbit deg2rad rad2deg cbrt exp2 rint
trunc fix isreal iscomplex isposinf isneginf""".split()
BINARY = """add subtract multiply divide power hypot arctan2 equal not_equal less less_equal greater
greater_equal minimum maximum logical_and logical_or logical_xor bitwise_and bitwise_or bitwise_xor
left_shift right_shift floor_divide remainder isclose copysign heaviside fmod fmin fmax
nextafter float_power logaddexp logaddexp2 gcd lcm""".split()
REDUCTIONS = """sum prod mean min max argmin argmax any all median var std cumsum sort argsort
cumprod ptp average count_nonzero nansum nanprod nanmean nanmin nanmax nanvar""".split()

FORMS = [f"{op}(X)" for op in UNARY + REDUCTIONS] + [f"{op}(X, Y)" for op in BINARY]
FORMS += [f"X.astype('{dtype}')" for dtype in DTYPES]
FORMS += [
    "where(bool_x, X, Y)",
    "clip(X, 1, Y)",
    "stack([X, Y])",
    "array([X[0], Y])",
    "round(X, -1)",
]
FORMS += ["X @ Y", "X.reshape(2, 4) @ Y.reshape(4, 2)", "vdot(X, Y)", "einsum('i,j->i', X, Y)"]
FORMS += ["convolve(X, Y)", "outer(X, Y)", "searchsorted(sort(X), Y)", "fft(X)", "rfft(X)"]
FORMS += ["norm(X)", "zeros_like(X)", "X * hanning(8)", "X * arange(8)", "X * sqrt(2)"]
FORMS += ["diff(X)", "unique(X)", "isin(X, Y)", "append(X, Y)", "tril(X)", "diag(X)"]
FORMS += [
    "pad(X, 1)",
    "full_like(X, 3)",
    "frexp(X)[0]",
    "modf(X)[0]",
    "ldexp(real(X), 2)",
]
FORMS += ["take(X, (bool_x * 3).astype('uint8'))", "repeat(X, bool_x.astype('uint8'))"]
FORMS += ["dot(X, Y)", "inner(X, Y)", "kron(X, Y)", "tensordot(X, Y, 1)", "trace(X.reshape(2, 4))"]
NUMPY = vars(np) | {"fft": np.fft.fft, "rfft": np.fft.rfft, "norm": np.linalg.norm}

# NumPy refuses the first by accident, loses bits in the second, and ignores the third's limit.
UNFAIR = {
    "round(bool_x, -1)",
    "searchsorted(sort(int64_x), uint64_y)",
    "clip(uint64_x, 1, 2**64)",
}

# NumPy takes complex values for this, and c32 does not.
REAL_ONLY = "sinc"


def sample(dtype, second):
    if dtype == "bool":
        values = [0, 1, 1, 0, 1, 0, 0, 1] if second else [1, 1, 0, 0, 1, 0, 1, 1]
    elif dtype in INTEGERS:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        values = [high, low, high - 2, 0, 7, low + 5, 100, high // 2 + 2]
        values = [1, high, 3, 2, 0, high // 2 + 1, 7, low + 3] if second else values
    else:
        values = [1.5, 0.25, -3, 2, 0.75, -1.25, 7, 0.5]
        values = np.array(values if second else [0.5, -0.375, 2.25, 2, -5, 0.875, 3, 1.125])
        values = values + 1j * np.roll(values, 3) if "complex" in dtype else values
    return np.array(values, dtype)


INPUTS = {f"{dtype}_{side}": sample(dtype, side == "y") for dtype in DTYPES for side in "xy"}


def lines_of(form):
    xs, ys = ([f"{dtype}_{side}" for dtype in DTYPES] for side in "xy")
    pairs = list(itertools.product(xs, ys if "Y" in form else [""]))
    if form.split("(")[0] in [*BINARY, "where", "clip", "array"]:
        pairs += itertools.product(xs, SCALARS)
    if form.split("(")[0] in BINARY:
        pairs += itertools.product(SCALARS, ys)
    if form.split("(")[0] in [*BINARY, "where", "clip"] and "logical" not in form:
        pairs += [("uint64_x", "2**63"), ("float64_x", "2**63"), ("uint64_x", "2**64")]
    lines = [form.replace("X", x).replace("Y", y) for x, y in pairs]
    return [line for line in lines if line not in UNFAIR]


def numpy_gives(line):
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        try:
            return np.asarray(eval(line, NUMPY | INPUTS))
        except (TypeError, ValueError, OverflowError) as error:
            return error


def is_defined(line, want):
    """Where NumPy's value is defined, and is not spoilt by rounding to float16 on the way."""
    if ".astype" in line and want.dtype.kind in "iu" and "int" not in line.split(".")[0]:
        return (want.dtype.kind == "i") | (INPUTS[line.split(".")[0]].real >= 0)
    if line.startswith("reciprocal"):
        return INPUTS[line[len("reciprocal(") : -1]] != 0
    if line.startswith("round") and "-1" in line and want.dtype.kind in "iu":
        return np.abs(INPUTS[line[len("round(") :].split(",")[0]].astype(float)) < 101
    return True


def mismatch(line, got, want):
    if got.dtype != want.dtype or got.shape != want.shape:
        return f"{line}: {got.dtype}{got.shape}, not {want.dtype}{want.shape}"
    if want.dtype.kind in "fc":
        rtol = 32 * np.finfo(want.dtype).eps
        rtol *= 1000 if "power" in line and want.dtype.kind == "c" else 1
        mixes = any(
            word in line
            for word in ("@", "dot", "fft", "conv", "inner", "average", "einsum", "sum", "mean")
        )
        with np.errstate(all="ignore"):
            atol = rtol * (np.abs(want[np.isfinite(want)]).max(initial=0) if mixes else 1e-3)
            atol = rtol if line.startswith("sinc") else atol  # NumPy's zeros are not exact
            close = np.isclose(got.astype(complex), want.astype(complex), rtol, atol, True)
        # Which part of a complex overflow is NaN differs between C libraries.
        close |= ~np.isfinite(want) & ~np.isfinite(got) & (want.dtype.kind == "c")
    else:
        close = got == want
    if not np.all(close | np.logical_not(is_defined(line, want))):
        return f"{line}: {got.tolist()}, not {want.tolist()}"
    return None


def run(daemon, lines):
    used = {name: x for name, x in INPUTS.items() if any(name in line for line in lines)}
    program = "; ".join([*used, f"({', '.join(lines)},)"])
    return daemon.run(program, used, numpy_rules=True).values


def check(daemon, form, every):
    wanted, faults = {}, []
    for line in lines_of(form)[::every]:
        want = numpy_gives(line)
        refused = line.startswith(REAL_ONLY) and ("complex" in line or "2j" in line)
        if line.startswith("where"):  # where NumPy's wraps a scalar that does not fit, c32 refuses
            total = numpy_gives(line.replace("where(bool_x, ", "add("))
            want = total if isinstance(total, OverflowError) else want
        if isinstance(want, Exception) or refused:
            with contextlib.suppress(c32.Error):
                faults.append(f"{line}: {run(daemon, [line])[0].dtype}, not {want!r}")
        else:
            wanted[line] = want
    try:
        results = dict(zip(wanted, run(daemon, wanted) if wanted else [], strict=True))
    except c32.Error:
        results = {}
        for line in wanted:
            try:
                results[line] = run(daemon, [line])[0]
            except c32.Error as error:
                faults.append(f"{line}: {str(error).splitlines()[0]}")
    faults += filter(None, (mismatch(line, got, wanted[line]) for line, got in results.items()))
    assert not faults, f"{len(faults)} differ:\n" + "\n".join(faults)


@pytest.mark.parametrize("form", FORMS)
def test_dtypes_and_values_are_numpys(daemon, form):
    check(daemon, form, 1 if DEVICE == "cpu" else 37 if "Y" in form else 5)


@pytest.mark.parametrize("op", ["add", "multiply", "divide"])
def test_text_differs_only_in_complex_results_of_int32_and_int64(daemon, op):
    lines = [line for line in lines_of(f"{op}(X, Y)") if isinstance(numpy_gives(line), np.ndarray)]
    plan = daemon.explain(f"({', '.join(lines)})", INPUTS)
    for line, (dtype, _) in zip(lines, plan.outputs, strict=True):
        narrow = "complex64" in line and re.search(r"\bint(32|64)", line)
        assert dtype == ("complex64" if narrow else numpy_gives(line).dtype), line


@pytest.mark.full
@pytest.mark.gpu
@pytest.mark.parametrize("form", FORMS)
def test_every_pair_on_a_gpu(daemon, form):
    check(daemon, form, 1)
