"""Runs c32 programs as the Python that they are, with NumPy and SciPy in double precision."""

import ast
from types import SimpleNamespace

import numpy as np
import scipy.signal
from numpy.lib.stride_tricks import sliding_window_view

from support import rel_error, widen

# Relative L2 errors of a few operations, by the dtype of the result.
TOLERANCES = {
    "bool": 0,
    **{f"{sign}int{bits}": 0 for sign in ("", "u") for bits in (8, 16, 32, 64)},
    "float16": 1e-3,
    "complex32": 1e-3,
    "bcomplex32": 8e-3,
    "float32": 2e-6,
    "complex64": 2e-6,
    "float64": 1e-14,
    "complex128": 1e-14,
}


def frames(x, length, hop=1, axis=-1):
    axis %= x.ndim
    if x.shape[axis] < length:
        return np.zeros((*x.shape[:axis], 0, length, *x.shape[axis + 1 :]), x.dtype)
    windows = sliding_window_view(x, length, axis)[
        (slice(None),) * axis + (slice(None, None, hop),)
    ]
    return np.moveaxis(windows, -1, axis + 1)


def scatter_add(x, indices, values, axis=0):
    result = np.array(x, np.result_type(x, np.asarray(values)))
    if not isinstance(indices, tuple):
        indices = (slice(None),) * (axis % result.ndim) + (indices,)
    np.add.at(result, indices, values)
    return result


def nonzero(x, size=None, fill_value=0):
    if size is None:
        return np.nonzero(x)
    return tuple(np.append(i, [fill_value] * size)[:size].astype(int) for i in np.nonzero(x))


def vdot(x, y, axis=None, keepdims=False):
    return np.vdot(x, y) if axis is None else np.sum(np.conj(x) * y, axis, keepdims=keepdims)


def along_lines(function, **options):
    def lines(x, h, *mode, axis=-1, **named):
        x = np.atleast_1d(x)
        return np.apply_along_axis(function, axis, x, np.asarray(h), *mode, **named, **options)

    return lines


def top_k(x, k):
    indices = np.argsort(-x, stable=True)[..., :k]
    return np.take_along_axis(x, indices, -1), indices


def proj(x):
    return np.where(np.isinf(x), np.inf + 1j * np.copysign(0, np.imag(x)), x + 0j)


NAMES = {
    **{name: getattr(np, name) for name in np.__all__},
    **{name: getattr(np.fft, name) for name in np.fft.__all__},
    **{name: getattr(np.linalg, name) for name in ("norm", "solve", "inv", "cholesky")},
    **{name: getattr(scipy.signal, name) for name in ("firwin", "upfirdn", "welch")},
    "abs2": lambda x: np.real(x) ** 2 + np.imag(x) ** 2,
    "complex": lambda real, imag: real + 1j * imag,
    "convolve": along_lines(np.convolve),
    "correlate": along_lines(np.correlate),
    "np": np,
    "scipy": SimpleNamespace(
        signal=SimpleNamespace(
            convolve=along_lines(scipy.signal.convolve, method="direct"),
            correlate=along_lines(scipy.signal.correlate, method="direct"),
        )
    ),
    "frames": frames,
    "nonzero": nonzero,
    "polar": lambda magnitude, angle: magnitude * np.exp(1j * angle),
    "proj": proj,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "scatter_add": scatter_add,
    "sliding_window_view": sliding_window_view,
    "top_k": top_k,
    "vdot": vdot,
}


def doubled(x):
    if type(x) in (bool, int, float, complex):
        return x
    x = widen(x)
    return x.astype({"f": np.float64, "c": np.complex128}.get(x.dtype.kind, x.dtype))


def evaluate(program, inputs):
    """The value of the program's last statement, which is an expression."""
    *statements, last = ast.parse(program).body
    scope = NAMES | {name: doubled(value) for name, value in inputs.items()}
    with np.errstate(all="ignore"):
        exec(compile(ast.Module(statements, []), "program", "exec"), scope)
        return np.asarray(eval(compile(ast.Expression(last.value), "program", "eval"), scope))


def assert_matches(got, dtype, want):
    """Same shape and kind, the same special values, and the others within the dtype's tolerance."""
    assert got.shape == want.shape
    assert got.dtype.kind == want.dtype.kind
    finite = np.isfinite(want)
    np.testing.assert_array_equal(got[~finite], want[~finite])
    if TOLERANCES[dtype] == 0:
        np.testing.assert_array_equal(got, want)
    else:
        assert rel_error(got[finite], want[finite]) <= TOLERANCES[dtype]


def check(daemon, program, inputs):
    """Runs the program on the inputs that it names, and compares it with NumPy's result."""
    named = {node.id for node in ast.walk(ast.parse(program)) if isinstance(node, ast.Name)}
    inputs = {name: value for name, value in inputs.items() if name in named}
    result = daemon.run(program, inputs)
    assert_matches(result.value, result.dtype, evaluate(program, inputs))
    return result
