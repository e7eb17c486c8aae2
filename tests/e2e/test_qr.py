"""QR factors and least squares: their residuals, and their agreement with NumPy's."""

import numpy as np
import pytest

from support import random_array, rel_error, stored, widen

DTYPES = ["complex64", "complex128", "float32", "float64"]
# In a GPU's registers: in threads, warps and blocks. Then tall, wide, and for its library.
SHAPES = [
    (1, 1),
    (2, 2),
    (5, 3),
    (3, 7),
    (64, 16),
    (45, 45),
    (128, 128),
    (9000, 1),
    (3001, 20),
    (700, 50),
    (6, 900),
    (200, 150),
]


def exact(x):
    return x.astype(np.result_type(x, np.float64))


def hard_matrices(rng, shape, dtype):
    """By name."""
    m, n = shape
    a = random_array(rng, shape, dtype)
    rank = min(m, n) // 2
    repeated = a.copy()
    repeated[:, 1::2] = a[:, :1]
    return {
        "plain": a,
        "graded rows": a * np.logspace(0, -30, m)[:, None],
        "graded columns": a * np.logspace(-15, 15, n),
        "deficient": a[:, :rank] @ a[:rank],
        "repeated": repeated,
        "ones": np.ones(shape),
        "zero": np.zeros(shape),
        "tiny": a * 1e-25,
        "huge": a * 1e25,
    }


def check_factors(a, q, r, name=""):
    """Each column of the residual is small beside that column of a."""
    bound = np.finfo(a.dtype).eps * (10 + 2 * min(a.shape[-2:]))
    a, q, r = exact(a), exact(q), exact(r)
    assert not np.tril(r, -1).any(), name
    assert abs(q.conj().mT @ q - np.eye(q.shape[-1])).max() <= bound * (1 + a.shape[-2] / 500), name
    residual = np.linalg.norm(q @ r - a, axis=-2)
    assert (residual <= bound * (1 + a.shape[-2] / 500) * np.linalg.norm(a, axis=-2)).all(), name


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_hard_matrices_beside_one_with_nan(daemon, rng, shape, dtype):
    matrices = hard_matrices(rng, shape, dtype)
    a = np.stack([*matrices.values(), matrices["plain"]]).astype(dtype)
    a[-1, -1, 0] = np.nan
    result = daemon.run("q, r = qr(a)", {"a": a}, ["q", "r"])
    q, r = result.values
    assert (q.dtype, r.dtype, result.warnings) == (dtype, dtype, [])
    for i, name in enumerate(matrices):
        check_factors(a[i], q[i], r[i], name)
    assert np.isnan(r[-1]).any()
    want = np.linalg.qr(exact(a[0]))  # with the same signs
    bound = 20 * np.finfo(dtype).eps * np.linalg.cond(want.R[:, : shape[0]])
    assert rel_error(q[0], want.Q) < bound and rel_error(r[0], want.R) < bound


@pytest.mark.parametrize("mode", ["reduced", "complete", "r", "raw"])
@pytest.mark.parametrize(
    "shape", [(2, 3, 9, 4), (4, 9), (600, 33), (3, 600), (0, 3), (3, 0), (0, 3, 2)], ids=str
)
def test_modes(daemon, rng, shape, mode):
    a = random_array(rng, shape, "complex64")
    names = ["r"] if mode == "r" else ["q", "r"]
    got = daemon.run(f"{', '.join(names)} = np.linalg.qr(a, '{mode}')", {"a": a}, names).values
    want = np.linalg.qr(a, mode)
    for ours, numpys in zip(got, [want] if mode == "r" else want, strict=True):
        assert (ours.dtype, ours.shape) == (numpys.dtype, numpys.shape)
        np.testing.assert_allclose(ours, numpys, atol=3e-5 * abs(numpys).max(initial=0))


def test_a_triangular_matrix_is_its_own_factor(daemon):
    a = np.triu(np.arange(-5.0, 11).reshape(4, 4))
    q, r = daemon.run("q, r = qr(a)", {"a": a}, ["q", "r"]).values
    assert np.array_equal(q, np.eye(4)) and np.array_equal(r, a)


def test_complex32_and_views(daemon, rng):
    a = stored(random_array(rng, (7, 5, 2000), "complex64"), "complex32")
    program = (
        "q, r = qr(conj(a.mT)[:, ::-1] * 2); q = astype(q, complex64); r = astype(r, complex64)"
    )
    q, r = daemon.run(program, {"a": a}, ["q", "r"]).values
    check_factors(widen(a).conj().mT[:, ::-1] * 2, q, r)


LEAST_SQUARES = "x, residuals, rank, s = np.linalg.lstsq(a, b, {})"
RESULTS = ["x", "residuals", "rank", "s"]


@pytest.mark.parametrize(
    "shape, sides, dtype",
    [
        ((40, 6), (), "float32"),
        ((2000, 12), (3,), "complex64"),
        ((9, 7), (20,), "complex128"),
        ((5, 8), (2,), "float64"),
        ((6, 6), (), "complex64"),
    ],
)
def test_lstsq_of_hard_matrices(daemon, rng, shape, sides, dtype):
    matrices = hard_matrices(rng, shape, dtype)
    b = random_array(rng, (shape[0], *sides), dtype)
    for name in "plain", "deficient", "repeated", "ones", "zero", "tiny", "huge":
        a, rcond = matrices[name].astype(dtype), 1e-5 if name == "deficient" else None
        result = daemon.run(LEAST_SQUARES.format(rcond), {"a": a, "b": b}, RESULTS)
        assert result.warnings == []
        for ours, numpys in zip(result.values, np.linalg.lstsq(a, b, rcond), strict=True):
            assert (ours.dtype, ours.shape) == (numpys.dtype, numpys.shape), name
            bound = 200 * np.finfo(dtype).eps * abs(numpys).max(initial=0)
            np.testing.assert_allclose(ours, numpys, rtol=0, atol=bound, err_msg=name)


@pytest.mark.parametrize("dtype, condition", [("complex64", 1e6), ("float64", 1e10)])
def test_lstsq_does_not_square_the_condition_number(daemon, rng, dtype, condition):
    u, v = (np.linalg.qr(exact(random_array(rng, (m, 8), dtype))).Q for m in (3000, 8))
    a = (u * np.geomspace(1, 1 / condition, 8) @ v).astype(dtype)
    x = exact(random_array(rng, (8,), dtype))
    got = daemon.eval("lstsq(a, b)[0]", a=a, b=(a @ x).astype(dtype))
    assert rel_error(got, x) < condition * np.finfo(dtype).eps


@pytest.mark.parametrize("left, right", [((2, 3), (2, 3)), ((2, 3), ()), ((1, 3), (2, 1))])
def test_lstsq_takes_a_batch(daemon, rng, left, right):
    a, b = (random_array(rng, shape, "complex64") for shape in ((*left, 30, 4), (*right, 30, 2)))
    a[0, 1, :, 3] = a[0, 1, :, 0]
    x, residuals, rank, _ = daemon.run(LEAST_SQUARES.format(None), {"a": a, "b": b}, RESULTS).values
    want = np.linalg.pinv(exact(a), 1e-12) @ b
    assert rel_error(x, want) < 1e-6
    assert rel_error(residuals, (abs(a @ want - b) ** 2).sum(-2)) < 1e-6
    assert np.array_equal(rank, np.linalg.matrix_rank(exact(a)))


def test_lstsq_reports_nan_and_keeps_the_neighbours(daemon, rng):
    a, b = random_array(rng, (3, 30, 4), "float32"), random_array(rng, (30,), "float32")
    a[1, 5, 2] = np.nan
    result = daemon.run("lstsq(a, b)[0]", {"a": a, "b": b})
    assert np.isnan(result.value[1]).all() and result.warnings[0].startswith("1 ")
    assert rel_error(result.value[::2], np.linalg.pinv(exact(a[::2])) @ b) < 1e-6


@pytest.mark.parametrize("m, n, sides", [(0, 3, 2), (4, 0, 2), (9, 2, 0)])
def test_lstsq_of_empty_arrays(daemon, rng, m, n, sides):
    a, b = random_array(rng, (m, n), "float64"), random_array(rng, (m, sides), "float64")
    got = daemon.run(LEAST_SQUARES.format(None), {"a": a, "b": b}, RESULTS).values
    for ours, numpys in zip(got, np.linalg.lstsq(a, b), strict=True):
        np.testing.assert_allclose(ours, numpys, strict=True)


@pytest.mark.full
@pytest.mark.parametrize(
    "shape",
    [(70001, 2, 2), (20001, 8, 5), (4097, 64, 16), (1025, 33, 33), (300, 100, 64), (300_000, 32)],
    ids=str,
)
def test_enough_to_fill_a_gpu(daemon, rng, shape):
    a = random_array(rng, shape, "complex64")
    q, r = daemon.run("q, r = qr(a)", {"a": a}, ["q", "r"]).values
    assert rel_error(exact(q) @ r, a) < 1e-6
    assert abs(exact(q).conj().mT @ q - np.eye(shape[-1])).max() < 3e-6
