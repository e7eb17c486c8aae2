"""Updates, views and copies: each program must leave the same values as in NumPy."""

import numpy as np
import pytest

import c32

pytestmark = pytest.mark.usefixtures("connection")

START = """
x = np.arange(24.0).reshape(4, 6) % 7
z = x[:2, :4] + 1j * x[2:, 2:]
"""

WHOLE_ARRAYS = [
    "y = x; x += 1; x *= y",
    "def step(o, g): o -= g\nstep(x, 2 * x)",
    "y = x + 0; x -= 1",
    "y = x.astype(np.float32); y += x",
    "y = np.array(x); w = np.asarray(x); c = x.copy(); x += 1",
    "y = x.astype(np.float64); w = x.astype(np.float64, copy=False); x += 1",
    "y = x[1:, ::2].T; c = y.copy(); x += 1",
    "y = x.T.reshape(-1); w = x.T.ravel(); v = x.reshape(-1); u = x.flatten(); x += 1",
    "y = z.real.ravel(); y -= 1",
    "s = x[1, 2]; t = s; s += 1; x += 1",
    "s = x.sum(); t = s; s += 1j",
    "s = np.asarray(2.0); t = s; s += 1",
    "y = x[[0, 1]]; y += 1",
    "y = x[0]; x.sort(); z.real += 1",
    "y = np.zeros(6); w = np.sum(x, axis=0, out=y); w += 1",
    "np.add(x, 1, x); np.multiply(x[0], 2, out=x, where=x > 3)",
    "y = np.add.accumulate(x, 1); w = np.maximum.reduce(x); v = np.subtract.reduce(x)",
    "y = np.multiply(x, 2, dtype=np.float32); w = np.abs(z, dtype=np.float64)",
    "z.imag = x[:2, :4]; y = x.real; y += 1",
    "y, w = np.broadcast_arrays(x, x[0]); x += 1",
    "y = x + 0; y.resize(5, 5); w = x + 0; w.resize((2, 3))",
    "y = np.concatenate([[1.0] * 20, [2.0] * 3, x[0]])",
    "y = np.asarray([1.0] * x[0].argmax()); w = x.compress([True, False, True], axis=0)",
    "np.copyto(x, x[::-1], where=x > 2)",
]

PARTS = [
    "x[1] = 7; x[-1, -2] = 3; x[:, ::-2] = [1, 2, 3]; x[2:2] = 1",
    "x[1:] = x[:-1]; x[:, 1:] += x[:, :-1]",
    "x[0], x[1] = x[1], x[0]",
    "x[x > 3] = 0; x[[0, 2], [1, 3]] = -1; x[np.asarray([3])] += 2",
    "y = x[1:3]; y *= 0; w = y[::-1, 2]; w += 5",
    "y = x.T[1:].T[::-1]; y[1:, 0] = 9",
    "y = x.reshape(2, 12)[:, 3:9]; y += 1; x += y[0]",
    "y = x[:, :4].reshape(2, 2, 4); y -= 3",
    "y = x[:, :4].reshape(-1); y -= 3",
    "y = np.flip(np.swapaxes(x[None], 0, 2), 1); y[2] = np.arange(4)[:, None]",
    "y = x[x[:, 0].argmax()]; y[1:] = -1; x[x[0].argmin()] += 2",
    "y = x[1, 2, ...]; y += 1",
    "for y in x: y /= y.max()",
    "z.real[0] = 5; z[:, 1:].imag *= 2; z.T.imag[1] = 7",
    "y = np.diagonal(x); x[1, 1] = 50",
    "x[1:].fill(2); x[0, ::-1].sort()",
    "np.add.at(x, ([0, 0, 1], [1, 1, 2]), 1); np.subtract.at(x[1:], [0, 0], x[0] * 1)",
    "y, w = np.split(x, np.asarray([2]), axis=1); w[0] = 9; np.rot90(y)[0] = -1",
    "np.fill_diagonal(x[:, 1:], 9); x.put([0, 7], -1); np.putmask(x[3], x[3] > 2, 0)",
    "x[x > 3] *= 2; y = x[x[:, 0] > 0, 1:]; y += 1; v = np.nonzero(x)[1]",
    "y = x[1, 2, ...]; w = np.flip(y); y += 1",
    "y = z.view(np.float64); y[0, 1::2] = 9; w = x[1:].view(np.complex128); w *= 1j",
    "np.multiply.at(x, [0, 0], 2)",
    "np.sqrt(x[0], out=x[1])",
    "y = np.arange(4); y[1:3] = [1.9, -2.9]; y[0] = x[0, 1] / 2",
    "y = x.ravel()\nfor _ in range(20): y = y[1:]; y[0] += 1",
]


@pytest.mark.parametrize("program", WHOLE_ARRAYS + PARTS)
@pytest.mark.parametrize("eager", [False, True], ids=["lazy", "computed"])
def test_as_in_numpy(program, eager):
    got, want = {"np": c32}, {"np": np}
    for statement in (START + program.replace("; ", "\n", 0 if "for" in program else -1)).split(
        "\n"
    ):
        exec(statement, got)
        exec(statement, want)
        if eager:
            c32.compute(*(x for x in got.values() if isinstance(x, c32.Array)))
    for name, value in want.items():
        if isinstance(value, np.ndarray | np.generic):
            assert isinstance(got[name], c32.Array)
            np.testing.assert_allclose(got[name], value, rtol=1e-15, strict=True, err_msg=name)


def test_numpy_s_own_functions_write_to_out():
    x, out = c32.asarray([[1.0, 2], [3, 4]]), c32.zeros(2)
    assert np.sum(x, axis=0, out=out) is out and out.tolist() == [4, 6]
    assert np.negative(np.ones(2), out=out) is out and out.tolist() == [-1, -1]
    assert np.spacing(x[0], out=out) is out and out.tolist() == [2**-52, 2**-51]
    host = np.zeros(2)
    assert c32.add(x[0], 1, out=host) is host and host.tolist() == [2, 3]


def test_complex32_keeps_its_dtype_and_range():
    x = c32.asarray([1 + 1j, 2], c32.complex32)
    x *= np.float32([2**20, 2**19])
    assert x.dtype == c32.complex32 and x.tolist() == [2**20 * (1 + 1j), 2**20]
