"""Linear systems, determinants and Cholesky factors against NumPy in double precision."""

import numpy as np
import pytest

import c32
from support import Spec, random_array, rel_error, stored, widen

TOLERANCE = {"complex64": 5e-6, "complex128": 1e-14, "float32": 5e-6, "float64": 1e-14}
# (batch, order): for a GPU's threads, warps and blocks, and for its blocked LU.
SIZES = [((300,), 1), ((2, 51), 4), ((9,), 7), ((6,), 17), ((), 90), ((2,), 128)]
SIZES += [((5,), 130), ((2,), 150)]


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


@pytest.mark.parametrize(
    "batch, order, dtype",
    [
        (2, 70, "complex64"),
        (3, 161, "complex64"),
        (1, 145, "complex128"),
        (2, 530, "float32"),
        # On a GPU: clusters of 4 and of 8 blocks, and cuSOLVER.
        pytest.param(3, 1100, "complex128", marks=pytest.mark.gpu),
        pytest.param(1, 2100, "complex64", marks=pytest.mark.gpu),
        pytest.param(1, 4100, "float32", marks=pytest.mark.gpu),
    ],
)
def test_pivots_from_anywhere_in_a_column(daemon, rng, batch, order, dtype):
    a, b = (random_array(rng, (batch, order, n), dtype) for n in (order, 3))
    x, sign = daemon.run("solve(a, b), slogdet(a)[0]", {"a": a, "b": b}).values
    residual = np.linalg.norm(exact(a) @ x - b) / (np.linalg.norm(a) * np.linalg.norm(x))
    assert residual < order**0.5 * np.finfo(dtype).eps
    assert abs(sign - np.linalg.slogdet(exact(a)).sign).max() < 0.1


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
@pytest.mark.parametrize("batch, order", [(10, 4), (3, 40), (1, 140), (5, 140)])
def test_tiny_and_huge_matrices(daemon, rng, batch, order, scale):
    a = positive(rng, (batch,), order, "complex64") * np.float32(scale)
    program = "x = inv(a); c = cholesky(a); t = solve_triangular(a, a)"
    x, c, t = daemon.run(program, {"a": a}, list("xct")).values
    assert rel_error(x, np.linalg.inv(exact(a))) < TOLERANCE["complex64"]
    assert rel_error(c, np.linalg.cholesky(exact(a))) < TOLERANCE["complex64"]
    assert rel_error(t, np.linalg.solve(np.triu(exact(a)), a)) < TOLERANCE["complex64"]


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


@pytest.mark.parametrize("order", [4, 20, 140])
@pytest.mark.parametrize("function", ["inv", "cholesky"])
def test_nan_stays_in_its_matrix(daemon, rng, function, order):
    a = positive(rng, (3,), order, "complex64")
    a[1, 1, 0] = np.nan
    got = daemon.eval(f"{function}(a)", a=a)
    want = getattr(np.linalg, function)(exact(a[::2]))
    assert np.isnan(got[1, -1, -1])
    assert rel_error(got[::2], want) < TOLERANCE["complex64"]


@pytest.mark.parametrize("dtype", ["complex64", "float64"])
@pytest.mark.parametrize("batch, order", [(3, 4), (3, 20), (2, 100), (2, 140)])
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


@pytest.mark.parametrize("dtype", TOLERANCE)
def test_proportional_rows_are_singular(daemon, dtype):
    unit = 1 + 2j if "complex" in dtype else 1
    x, y, ratio = np.meshgrid(np.arange(1, 14), np.arange(1, 9), [3, 5, 7, 11, 49])
    row = np.stack([x, y * unit], -1).reshape(-1, 1, 2)
    a = np.concatenate([row, row * ratio.reshape(-1, 1, 1) * unit], 1).astype(dtype)
    a[0] = [[4, 4], [12, 12]]
    result = daemon.run("x = inv(a); y = solve(a, a[:, :, :1]); d = det(a)", {"a": a}, list("xyd"))
    assert np.isnan(result["x"]).all() and np.isnan(result["y"]).all() and not result["d"].any()
    assert [warning.split(",")[0] for warning in result.warnings] == [
        f"{len(a)} matrices are singular"
    ] * 2


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize("order", [3, 8, 32, 100])
def test_dependent_rows_are_singular_among_regular_neighbours(daemon, rng, order, dtype):
    a = np.rint(9 * random_array(rng, (8, order, order), dtype)) + 40 * np.eye(order, dtype=dtype)
    a[1, 0] = 3 * a[1, -1]
    a[3, :, 1] = 7 * a[3, :, 0]
    a[5, 1] = a[5, 0] + 3 * a[5, 2]
    a[7] = np.eye(order)
    a[7, :3, :3] = [[4, 4, 0], [12, 12, 0], [0, 1, 1]]
    result = daemon.run("inv(a)", {"a": a})
    assert np.isnan(result.value[1::2]).all()
    assert rel_error(result.value[::2], np.linalg.inv(exact(a[::2]))) < 1e-3
    assert result.warnings[0].startswith("4 matrices are singular")


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("batch, order", [(5, 140), (2, 600)])
def test_a_large_matrix_with_a_singular_block(daemon, rng, batch, order, dtype):
    a = regular(rng, (batch,), order, dtype)
    a[1, 70:72] = a[1, :, 90:92] = 0
    a[1, 70:72, 90:92] = [[4, 4], [12, 12]]
    result = daemon.run("solve(a, ones(a.shape[-1]))", {"a": a})
    assert np.isnan(result.value[1]).all() and np.isfinite(result.value[::2]).all()
    assert result.warnings[0].startswith("1 matrices are singular")


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("order", [2, 9, 40, 140])
def test_a_badly_scaled_matrix_is_solved(daemon, rng, order, dtype):
    a = random_array(rng, (order, order), dtype) / (8 * order) + np.eye(order, dtype=dtype)
    scales = np.ldexp(1.0, np.linspace(50, -50, order).astype(int))
    scaled = np.stack([a * scales[:, None], a * scales, a * scales[::-1]]).astype(dtype)
    result = daemon.run("inv(a)", {"a": scaled})
    assert result.warnings == []
    rows, columns, backwards = result.value
    for got in rows * scales, columns * scales[:, None], backwards * scales[::-1, None]:
        assert rel_error(got, np.linalg.inv(exact(a))) < TOLERANCE[dtype]


@pytest.mark.parametrize("dtype", TOLERANCE)
def test_a_nearly_singular_matrix_is_solved(daemon, dtype):
    eps = np.finfo(dtype).eps
    close = daemon.eval("inv(a)", a=np.array([[1, 1], [1, 1 + eps]], dtype))
    assert np.array_equal(close, np.array([[1 + eps, -1], [-1, 1]]) / eps)
    for order in 8, 30:
        hilbert = (1 / (1 + np.add.outer(np.arange(order), np.arange(order)))).astype(dtype)
        b = hilbert.sum(1)
        x = daemon.eval("solve(a, b)", a=hilbert, b=b)
        assert np.linalg.norm(exact(hilbert) @ x - b) < order * eps * np.linalg.norm(x)


@pytest.mark.parametrize("function", ["inv", "cholesky"])
def test_numpys_rules_make_a_bad_matrix_an_error(daemon, function):
    a = np.array([np.eye(2), [[4, 12], [12, 36]]], np.float32)
    with pytest.raises(np.linalg.LinAlgError, match="1 matrices are") as raised:
        daemon.run(f"{function}(a)", {"a": a}, numpy_rules=True)
    assert isinstance(raised.value, c32.Error)


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("batch, order", SIZES)
def test_determinants(daemon, rng, batch, order, dtype):
    a = regular(rng, batch, order, dtype)
    program = "d = det(a); sign, size = slogdet(a * 2.0**80)"
    result = daemon.run(program, {"a": a}, ["d", "sign", "size"])
    want, tolerance = np.linalg.slogdet(exact(a) * 2.0**80), TOLERANCE[dtype] * max(1, order / 8)
    assert (result["d"].dtype, result["size"].dtype) == (a.dtype, a.real.dtype)
    assert rel_error(result["d"], np.linalg.det(exact(a))) < tolerance
    assert rel_error(result["sign"], want.sign) < tolerance
    assert rel_error(result["size"], want.logabsdet) < tolerance


@pytest.mark.parametrize("order", [4, 140])
def test_determinants_at_the_edges(daemon, order):
    a = np.tile(np.eye(order, dtype=np.float32), (3, 1, 1))
    a[0, :4, :4] = np.diag([1e30, -1e30, 1e-30, 1e-30])
    a[1, 2] = 0
    a[2, 1, 0] = np.nan
    result = daemon.run("d = det(a); s, l = slogdet(a)", {"a": a}, list("dsl"))
    assert result.warnings == []
    want = [[-1, 0, np.nan], [-1, 0, np.nan], [0, -np.inf, np.nan]]
    np.testing.assert_allclose(result.values, want, atol=1e-6)


@pytest.mark.parametrize(
    "batch, order, dtype",
    [
        ((70,), 3, "float32"),
        ((), 21, "complex128"),
        ((3,), 99, "complex64"),
        ((), 140, "float64"),
        ((4,), 140, "complex64"),
    ],
)
@pytest.mark.parametrize(
    "trans, lower, unit",
    [(0, False, False), (0, True, True), ("'C'", True, False), (1, False, True)],
)
def test_solve_triangular(daemon, rng, batch, order, dtype, trans, lower, unit):
    a = random_array(rng, (*batch, order, order), dtype) / (4 * order) + 2 * np.eye(
        order, dtype=dtype
    )
    b = random_array(rng, (*batch, order, 5), dtype)
    read = np.tri(order, k=-unit, dtype=bool)
    read = read if lower else read.T
    program = f"solve_triangular(a, b, {trans}, lower={lower}, unit_diagonal={unit})"
    got = daemon.eval(program, a=np.where(read, a, np.nan), b=b)
    triangle = np.where(read, exact(a), np.eye(order))
    triangle = {0: triangle, 1: triangle.mT, "'C'": adjoint(triangle)}[trans]
    assert got.dtype == dtype and rel_error(got, np.linalg.solve(triangle, b)) < TOLERANCE[dtype]


def test_a_zero_on_a_triangles_diagonal_is_singular(daemon):
    a = np.array([[[2, 1], [0, 1]], [[0, 1], [0, 1]]], np.complex64)
    result = daemon.run("solve_triangular(a, [3, 1])", {"a": a})
    assert np.array_equal(result.value[0], [1, 1]) and np.isnan(result.value[1]).all()
    assert result.warnings[0].startswith("1 matrices are singular")


def test_operands_are_computed_as_they_are_loaded(daemon, rng):
    program = "solve(conj(a[::-1, :, 1:].mT) * w + 9 * eye(6), exp(1j * w[::-1]))"
    a, w = (
        stored(random_array(rng, (50, 6, 7), "complex64"), "complex32"),
        random_array(rng, (6,), "float32"),
    )
    want = np.linalg.solve(
        adjoint(exact(widen(a))[::-1, :, 1:]) * w + 9 * np.eye(6), np.exp(1j * w[::-1])
    )
    assert rel_error(daemon.eval(program, a=a, w=w), want) < TOLERANCE["complex64"]
    inputs = {"a": Spec("complex32", (10**6, 6, 7)), "w": w}
    assert daemon.explain(program, inputs, target="cuda").peak_bytes < 6 * 6 * 8 * 10**6 / 2


def test_an_operand_is_read_before_it_is_updated_in_place(daemon, rng):
    a = regular(rng, (5,), 4, "complex64")
    result = daemon.run(
        "t = a + 0.1; t = t @ t; u = t * 2; t[0] = 0; x = inv(u)", {"a": a}, ["t", "x"]
    )
    assert rel_error(result["x"], np.linalg.inv(2 * (exact(a) + 0.1) @ (exact(a) + 0.1))) < 1e-5
    assert not result["t"][0].any()


@pytest.mark.parametrize(
    "program",
    [
        *(f"matrix_power(a, {n})" for n in (0, 1, 2, 13, -1, -6)),
        "matrix_power(i, 5)",
        "matrix_power(i, 0)",
        "det(i)",
        "inv(i)",
        "det(a[:, :0, :0])",
        "slogdet(a[:0])[1]",
        "tensorinv(a[0].reshape(6, 2, 3), 1)",
        "tensorinv(a[0].reshape(2, 3, 6))",
        "tensorsolve(a[0].reshape(2, 3, 3, 2), a[1, :2, :3])",
        "tensorsolve(a[0].reshape(3, 2, 6), a[1, 0], (0, 1))",
        "multi_dot([a[0], a[1]])",
        "multi_dot([a[0, 0], a[1, :, :2], a[0, :2], a[1], a[0, 1]])",
        "multi_dot([a[0], a[1], a[0, 0]])",
    ],
)
def test_the_rest_of_numpy_linalg(daemon, rng, program):
    inputs = {"a": regular(rng, (2,), 6, "complex64"), "i": np.array([[1, 2], [3, 5]], np.int16)}
    got = daemon.run(f"np.linalg.{program}", inputs, numpy_rules=True).value
    want = eval(f"np.linalg.{program}", {"np": np}, inputs)
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    np.testing.assert_allclose(got, want, atol=1e-5)


@pytest.mark.parametrize("call", ["cholesky(a)", "qr(a)", "lstsq(a, a)", "pinv(a)"])
def test_scipys_spelling_is_refused_where_its_results_differ(daemon, call):
    with pytest.raises(c32.Error, match="np.linalg.* has other defaults"):
        daemon.eval(f"scipy.linalg.{call}", a=np.eye(2))
    assert daemon.eval("scipy.linalg.solve_triangular(a, [2, 4])", a=2 * np.eye(2))[1] == 2


def test_multi_dot_takes_the_cheapest_order(daemon):
    inputs = {"u": Spec("float32", (10**5, 2))}
    assert daemon.explain("multi_dot([u, u.T, u, u.T, u])", inputs).peak_bytes < 1e8


@pytest.mark.full
@pytest.mark.parametrize("dtype", ["complex64", "float64"])
@pytest.mark.parametrize("order", [2, 3, 5, 8, 12, 16, 24, 33, 50, 64])
def test_a_batch_that_fills_a_gpu(daemon, rng, order, dtype):
    a = positive(rng, (200_001 // order**2 * 4 + 1,), order, dtype)[:, ::-1].copy()
    a[7] = 1
    result = daemon.run("x = inv(a); d = det(a); c = cholesky(a[:, ::-1])", {"a": a}, list("xdc"))
    assert [warning[:2] for warning in result.warnings] == ["1 "] * 2
    a, x, d, c = (np.delete(each, 7, 0) for each in (exact(a), *result.values))
    assert rel_error(x, np.linalg.inv(a)) < TOLERANCE[dtype]
    assert rel_error(d, np.linalg.det(a)) < TOLERANCE[dtype]
    assert rel_error(c, np.linalg.cholesky(a[:, ::-1])) < TOLERANCE[dtype]


@pytest.mark.full
@pytest.mark.parametrize("batch, order", [((70000,), 17), ((300,), 131), ((), 2000)])
def test_large(daemon, rng, batch, order):
    a = positive(rng, batch, order, "complex64")
    b = random_array(rng, (*batch, order, 1), "complex64")
    result = daemon.run("x = solve(a, b); c = cholesky(a)", {"a": a, "b": b}, ["x", "c"])
    assert rel_error(exact(a) @ result["x"], b) < TOLERANCE["complex64"]
    assert rel_error(result["c"] @ adjoint(result["c"]), a) < TOLERANCE["complex64"]
