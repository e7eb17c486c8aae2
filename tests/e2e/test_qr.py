"""QR factors: their residuals and orthogonality, and their agreement with NumPy's."""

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
