"""solve, inv and cholesky against NumPy in double precision."""

import numpy as np
import pytest

from support import random_array, rel_error, stored, widen

TOLERANCE = {"complex64": 5e-6, "complex128": 1e-14, "float32": 5e-6, "float64": 1e-14}
# (batch, order): in registers, by the batched routines, and matrix by matrix.
SIZES = [((300,), 1), ((2, 51), 4), ((9,), 7), ((5,), 16), ((6,), 17), ((), 90), ((2,), 150)]


def exact(x):
    return x.astype(np.result_type(x, np.float64))


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def regular(rng, batch, order, dtype):
    """Well conditioned, but with its large entries off the diagonal, so that it needs pivots."""
    a = random_array(rng, (*batch, order, order), dtype) / (8 * order**0.5)
    return (a + np.roll(np.eye(order), 1, axis=0)).astype(dtype)


def positive(rng, batch, order, dtype):
    a = regular(rng, batch, order, dtype)
    return a @ adjoint(a)


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("batch, order", SIZES)
def test_solve_and_inv(daemon, rng, batch, order, dtype):
    a, b = regular(rng, batch, order, dtype), random_array(rng, (*batch, order, 37), dtype)
    result = daemon.run("x = solve(a, b); y = inv(a); z = a", {"a": a, "b": b}, ["x", "y", "z"])
    assert (result.dtype, result.warnings) == (dtype, [])
    assert rel_error(result["x"], np.linalg.solve(exact(a), b)) < TOLERANCE[dtype]
    assert rel_error(result["y"], np.linalg.inv(exact(a))) < TOLERANCE[dtype]
    assert np.array_equal(result["z"], a)


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("batch, order", SIZES)
def test_cholesky_reads_the_lower_triangle(daemon, rng, batch, order, dtype):
    a = positive(rng, batch, order, dtype)
    result = daemon.run("cholesky(a)", {"a": np.where(np.tri(order, dtype=bool), a, np.nan)})
    assert (result.dtype, result.warnings) == (dtype, [])
    assert rel_error(result.value, np.linalg.cholesky(exact(a))) < TOLERANCE[dtype]
    assert not np.triu(result.value, 1).any()


@pytest.mark.parametrize(
    "batch, right", [((), (5,)), ((3,), (5,)), ((3, 1), (2, 5, 4)), ((), (6, 5, 1))]
)
def test_solve_broadcasts(daemon, rng, batch, right):
    a, b = regular(rng, batch, 5, "complex64"), random_array(rng, right, "complex64")
    got = daemon.eval("solve(a, b)", a=a, b=b)
    assert rel_error(got, np.linalg.solve(exact(a), b)) < TOLERANCE["complex64"]


def test_complex32_is_solved_in_complex64(daemon, rng):
    a = stored(regular(rng, (40,), 4, "complex64"), "complex32")
    got = daemon.eval("astype(inv(a), complex64)", a=a)
    assert rel_error(got, np.linalg.inv(exact(widen(a)))) < TOLERANCE["complex64"]


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_pivots_do_not_overflow_when_squared(daemon, rng, scale):
    a = regular(rng, (10,), 4, "complex64") * np.float32(scale)
    assert rel_error(daemon.eval("inv(a)", a=a), np.linalg.inv(exact(a))) < TOLERANCE["complex64"]


@pytest.mark.parametrize("order", [3, 16, 20, 300])
@pytest.mark.parametrize(
    "function, complaint", [("inv", "singular"), ("cholesky", "positive definite")]
)
def test_a_bad_matrix_spoils_only_itself(daemon, rng, function, complaint, order):
    a = positive(rng, (4,), order, "complex64")
    a[1] = 0
    a[3, -1] = a[3, :, -1] = 0
    result = daemon.run(f"{function}(a)", {"a": a})
    want = getattr(np.linalg, function)(exact(a[::2]))
    assert rel_error(result.value[::2], want) < TOLERANCE["complex64"]
    assert np.isnan(result.value[1::2]).all()
    assert len(result.warnings) == 1
    assert "2 " in result.warnings[0] and complaint in result.warnings[0]


@pytest.mark.parametrize("order", [4, 20])
@pytest.mark.parametrize("function", ["inv", "cholesky"])
def test_nan_stays_in_its_matrix(daemon, rng, function, order):
    a = positive(rng, (3,), order, "complex64")
    a[1, 1, 0] = np.nan
    got = daemon.eval(f"{function}(a)", a=a)
    want = getattr(np.linalg, function)(exact(a[::2]))
    assert np.isnan(got[1, -1, -1])
    assert rel_error(got[::2], want) < TOLERANCE["complex64"]


@pytest.mark.parametrize("dtype", ["complex64", "float64"])
@pytest.mark.parametrize("batch, order", [(3, 4), (3, 20), (2, 100)])
def test_nan_is_not_positive_definite(daemon, rng, batch, order, dtype):
    a = positive(rng, (batch,), order, dtype)
    a[1, 2, 1] = np.nan
    result = daemon.run("cholesky(a)", {"a": a})
    assert np.isnan(result.value[1]).all() and np.isfinite(result.value[::2]).all()
    assert len(result.warnings) == 1 and result.warnings[0].startswith("1 ")


@pytest.mark.parametrize("dtype", TOLERANCE)
def test_nan_spreads_under_openblas_kernels_that_drop_it(start_daemon, rng, dtype):
    daemon = start_daemon(devices="cpu", env={"OPENBLAS_CORETYPE": "Prescott"})
    rows, columns = np.tril_indices(6)
    a = positive(rng, rows.shape, 6, dtype)
    a[np.arange(rows.size), rows, columns] = np.nan
    inputs = {"a": a, "b": random_array(rng, (6, 2), dtype)}
    result = daemon.run("x = solve(a, b); y = inv(a); c = cholesky(a)", inputs, ["x", "y", "c"])
    assert all(np.isnan(value).all() for value in result.values)
    (warning,) = result.warnings
    assert warning.startswith(f"{rows.size} ")


@pytest.mark.full
@pytest.mark.parametrize("batch, order", [((70000,), 17), ((), 2000)])
def test_large(daemon, rng, batch, order):
    a = positive(rng, batch, order, "complex64")
    b = random_array(rng, (*batch, order, 1), "complex64")
    result = daemon.run("x = solve(a, b); c = cholesky(a)", {"a": a, "b": b}, ["x", "c"])
    assert rel_error(exact(a) @ result["x"], b) < TOLERANCE["complex64"]
    assert rel_error(result["c"] @ adjoint(result["c"]), a) < TOLERANCE["complex64"]
