"""eigh, eig, svd and what is made from them, on hard matrices and beside NumPy."""

import re

import numpy as np
import pytest

import c32
from support import Spec, random_array, rel_error, stored, widen
from support.matrices import (
    adjoint,
    assert_within,
    basis,
    bound,
    check_eigh,
    check_svd,
    departure,
    exact,
    hard_matrices,
    normalised,
    worst,
)
from support.nvrtc import compile_source

DTYPES = ["complex64", "complex128", "float32", "float64"]
# On a GPU: many matrices to a block, one to a block, and past shared memory.
ORDERS = [1, 2, 3, 8, 13, 32, 50, pytest.param(128, marks=pytest.mark.full)]
ORDERS += [pytest.param(260, marks=pytest.mark.full)]
SHAPES = [(1, 1), (2, 2), (5, 1), (3, 7), (32, 8), (33, 33), (300, 6), (5, 200)]
SHAPES += [
    pytest.param(shape, marks=pytest.mark.full) for shape in [(128, 128), (200, 190), (530, 520)]
]


def reference(columns):
    """The element of each column that the manual says is real and positive."""
    power = abs(exact(columns)) ** 2
    first = np.argmax(power >= power.max(axis=-2, keepdims=True) / np.e, axis=-2, keepdims=True)
    return np.take_along_axis(columns, first, axis=-2)


def in_phase(columns):
    return columns * np.sign(reference(columns)).conj()


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("n", ORDERS)
def test_eigh_of_hard_matrices(daemon, rng, n, dtype):
    names, a = hard_matrices(rng, n, n, dtype)
    a = a / 2 + adjoint(a) / 2
    result = daemon.run("w, v = eigh(a); only = eigvalsh(a)", {"a": a}, ["w", "v", "only"])
    assert [x.dtype for x in result.values] == [a.real.dtype, a.dtype, a.real.dtype]
    assert not result.warnings
    check_eigh(names, a, *result.values)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_svd_of_hard_matrices(daemon, rng, shape, dtype):
    names, a = hard_matrices(rng, *shape, dtype)
    program = "u, s, vh = svd(a, full_matrices=False); only = svdvals(a)"
    result = daemon.run(program, {"a": a}, ["u", "s", "vh", "only"])
    assert [x.dtype for x in result.values] == [a.dtype, a.real.dtype] * 2
    assert not result.warnings
    check_svd(names, a, *result.values)


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("n", [60, 200])
@pytest.mark.parametrize("op", ["eigh", "svd"])
def test_hard_matrices_one_at_a_time(daemon, rng, op, n, dtype):
    """The smaller get several threads for each column, and the larger go to cuSOLVER."""
    names, a = hard_matrices(rng, n, n, dtype)
    a = a / 2 + adjoint(a) / 2 if op == "eigh" else a
    program = {
        "eigh": "w, v = eigh(a); w, v, eigvalsh(a)",
        "svd": "u, s, vh = svd(a); u, s, vh, svdvals(a)",
    }[op]
    results = [daemon.run(program, {"a": matrix}).values for matrix in a]
    (check_eigh if op == "eigh" else check_svd)(names, a, *map(np.stack, zip(*results)))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("n", [1, 2, 5, 24])
def test_eig_of_hard_matrices(daemon, rng, n, dtype):
    names, a = hard_matrices(rng, n, n, dtype)
    kept = [
        i for i, name in enumerate(names) if not name.startswith(("rising", "falling", "tiny tail"))
    ]
    names, a = [names[i] for i in kept], a[kept]  # LAPACK's balancing costs those their residual
    result = daemon.run("w, v = eig(a)", {"a": a}, ["w", "v"])
    assert [x.dtype for x in result.values] == [np.result_type(a, 1j)] * 2
    assert not result.warnings
    (a, w), v = normalised(a, result["w"]), exact(result["v"])
    assert_within(
        bound(dtype, n),
        names,
        residual=worst(a @ v - v * w[:, None]),
        length=abs(np.linalg.norm(v, axis=1) - 1).max(axis=1),
    )


@pytest.mark.parametrize("dtype", ["complex64", "float64"])
def test_eig_agrees_with_numpy(daemon, rng, dtype):
    a = random_array(rng, (2, 5, 9, 9), dtype)
    w, v, only = daemon.run("w, v = eig(a); only = eigvals(a)", {"a": a}, ["w", "v", "only"]).values
    values, vectors = np.linalg.eig(exact(a))
    limit = 10 * bound(dtype, 9)
    assert rel_error(w, values) < limit and rel_error(only, values) < limit
    assert rel_error(v, in_phase(vectors)) < limit
    assert np.array_equal(w.imag == 0, values.imag == 0)


def separated(rng, batch, m, n, dtype):
    """Hermitian if square, with values far enough apart to decide their vectors."""
    k = min(m, n)
    us = np.stack([basis(rng, m, k, dtype) for _ in range(batch)])
    vs = us if m == n else np.stack([basis(rng, n, k, dtype) for _ in range(batch)])
    return (us * np.arange(1, k + 1) @ adjoint(vs)).astype(dtype)


@pytest.mark.parametrize("dtype", ["complex64", "float64"])
@pytest.mark.parametrize("uplo", "LU")
def test_eigh_reads_one_triangle_and_fixes_phases(daemon, rng, uplo, dtype):
    a = separated(rng, 301, 6, 6, dtype).reshape(7, 43, 6, 6)
    given = np.where(np.tri(6, dtype=bool) if uplo == "L" else np.tri(6, dtype=bool).T, a, np.nan)
    if dtype == "complex64":
        given += np.eye(6, dtype=dtype) * 5j
    v = daemon.eval(f"eigh(a, UPLO='{uplo}')[1]", a=given)
    assert rel_error(v, in_phase(np.linalg.eigh(exact(a), uplo)[1])) < 5 * bound(dtype, 6)
    assert (reference(v).real > 0).all() and not reference(v).imag.any()


def test_phases_do_not_hang_on_rounding_where_magnitudes_are_equal(daemon):
    fourier = np.fft.fft(np.eye(8)) / 8**0.5
    a = (fourier * np.arange(8) @ adjoint(fourier)).astype("complex64")
    assert rel_error(daemon.eval("eigh(a)[1]", a=a), fourier) < 1e-5


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("m, n", [(4, 4), (9, 4), (4, 9), (140, 3), (3, 140)])
def test_svd_fixes_phases_and_completes_its_bases(daemon, rng, m, n, full):
    a, k = separated(rng, 3, m, n, "complex64"), min(m, n)
    program = "u, s, vh = svd(a)" if full else "u, s, vh = svd(a, False)"
    u, s, vh = daemon.run(program, {"a": a}, ["u", "s", "vh"]).values
    want = np.linalg.svd(exact(a), full)
    assert [x.shape for x in (u, s, vh)] == [x.shape for x in want]
    assert max(departure(u).max(), departure(adjoint(vh)).max()) < bound("complex64", m, n)
    left, right = want.U[..., :k], adjoint(want.Vh)[..., :k]
    turn = np.sign(reference(right if m > n else left)).conj()
    assert rel_error(u[..., :k], left * turn) < 1e-5
    assert rel_error(adjoint(vh)[..., :k], right * turn) < 1e-5


@pytest.mark.parametrize("shape", [(50, 12, 6), (3000, 6)], ids=str)
def test_the_condition_number_is_not_squared(daemon, rng, shape):
    values = np.geomspace(1, 1e-5, 6)
    a = basis(rng, *shape[-2:], "complex64") * values @ basis(rng, 6, 6, "complex64")
    s = daemon.eval("svdvals(a)", a=np.broadcast_to(a, shape).astype("complex64"))
    assert abs(s / values - 1).max() < 0.03


def test_a_small_block_keeps_its_digits(daemon, rng):
    a = np.zeros((8, 8), "complex64")
    a[:4, :4], a[4:, 4:] = separated(rng, 2, 4, 4, "complex64") * [[[1]], [[1e-12]]]
    want = np.r_[np.arange(1, 5) * 1e-12, 1:5]
    assert abs(daemon.eval("eigvalsh(a)", a=a) / want - 1).max() < 1e-5
    assert abs(daemon.eval("svdvals(a)", a=a) / want[::-1] - 1).max() < 1e-5


@pytest.mark.parametrize(
    "call, shape",
    [("eigh(a)", (n, n)) for n in (4, 40, 180)]
    + [("svd(a, False)", shape) for shape in [(9, 4), (400, 4), (130, 130)]]
    + [("svd(a)", (9, 4)), ("eig(a)", (6, 6))],
    ids=str,
)
def test_a_bad_matrix_spoils_only_itself(daemon, rng, call, shape):
    good = random_array(rng, (5, *shape), "complex64")
    bad = good.copy()
    bad[1, 2, 1], bad[3, 3, 0] = np.nan, complex(0, np.inf)
    outputs = ["x", "y", "z"][: 3 if "svd" in call else 2]
    program = f"{', '.join(outputs)} = {call}"
    clean, result = (daemon.run(program, {"a": a}, outputs) for a in (good, bad))
    for want, got in zip(clean.values, result.values, strict=True):
        assert np.array_equal(got[::2], want[::2]) and np.isnan(got[1::2]).all()
    (warning,) = result.warnings
    assert warning.startswith("2 ") and "converge" in warning and not clean.warnings


def test_views_arithmetic_and_complex32_on_the_way_in(daemon, rng):
    a = stored(random_array(rng, (10, 40, 7), "complex64"), "complex32")
    s = daemon.eval("svdvals(2 * transpose(a, (1, 0, 2))[::2, ::-1] + 1)", a=a)
    want = np.linalg.svdvals(2 * exact(widen(a)).transpose(1, 0, 2)[::2, ::-1] + 1)
    assert s.dtype == "float32" and rel_error(s, want) < 1e-6


PROGRAMS = [
    *("pinv(a)", "pinv(low, rtol=None)", "pinv(a, 0.5)", "pinv(a, rtol=levels)", "pinv(a.mT)"),
    *("pinv(s, hermitian=True)", "pinv(a[:, :0])", "pinv(0 * a)", "pinv(a[:, :1, :1] * ones)"),
    *("matrix_rank(a)", "matrix_rank(low)", "matrix_rank(a, 2)", "matrix_rank(a, rtol=levels)"),
    *("matrix_rank(s, hermitian=True)", "matrix_rank(a[0, 0])", "matrix_rank(0 * a[0, 0])"),
    *("matrix_rank(0 * a)", "cond(a)", "cond(a, -2)", "cond(0 * a)", "cond(ones, 1)"),
    *(f"cond(s, {p})" for p in ["1", "-1", "inf", "-inf", "'fro'", "'nuc'"]),
    *(f"norm(a, {p}, {axes})" for p in ["2", "-2", "'nuc'"] for axes in [(1, 2), (2, 0)]),
    *("norm(a[0], 2, keepdims=True)", "matrix_norm(a, ord='nuc')", "matrix_norm(a, ord=2)"),
    *("svd(s, compute_uv=False, hermitian=True)", "svd(a[:, :0])[2]", "svd(a[:0])[0]"),
    *("svd(a[:, :0])[1]", "eigh(s[:, :0, :0])[1]", "eigvalsh(s[:0])", "eigvalsh(counts)"),
]


@pytest.mark.parametrize("dtype", ["complex64", "float64"])
@pytest.mark.parametrize("program", PROGRAMS)
def test_beside_numpy(daemon, rng, program, dtype):
    a = random_array(rng, (3, 7, 4), dtype)
    inputs = {
        "a": a,
        "s": a[:, :4].copy(),
        "low": a[..., :2] @ a[:, :2],
        "ones": np.ones((3, 3), dtype),
        "levels": np.array([0, 0.4, 0.8]),
        "counts": rng.integers(-5, 5, (4, 4)),
    }
    want = np.asarray(eval(program, vars(np.linalg) | {"inf": np.inf}, inputs))
    result = daemon.run(f"np.linalg.{program}", {k: v for k, v in inputs.items() if k in program})
    assert (result.value.dtype, result.value.shape) == (want.dtype, want.shape)
    np.testing.assert_allclose(result.value, want, rtol=1e-5, atol=1e-6)
    assert not result.warnings


@pytest.mark.parametrize(
    "program, complaint",
    [
        ("eigh(a)", "square"),
        ("eigvals(a)", "square"),
        ("svd(a[0])", "must hold matrices"),
        ("eigh(a[:2], 'X')", "UPLO"),
        ("cond(a, 1)", "square"),
        ("cond(a[:0])", "no condition number"),
        ("pinv(a, 0.1, rtol=0.1)", "both"),
        ("pinv(a, 1j)", "real"),
        ("matrix_rank(a, 0.1, rtol=0.1)", "both"),
    ],
)
def test_refusals(daemon, program, complaint):
    with pytest.raises(Exception, match=complaint):
        daemon.eval(program, a=np.ones((3, 2)))


@pytest.mark.parametrize(
    "program, dtype, shape, architecture",
    [
        ("eigh(2 * a)[1]", "complex32", (1000, 12, 12), "sm_75"),
        ("svd(a)[0]", "complex128", (9, 200, 200), "sm_90a"),
        ("svd(a)[0]", "float32", (600, 600), "sm_90a"),
        ("eigh(a)[1]", "float64", (600, 600), "sm_90a"),
        ("eigvalsh(a)", "complex64", (600, 600), "sm_75"),
        ("eig(a)[1]", "float64", (5, 5), "sm_90a"),
    ],
)
def test_the_gpu_kernels_compile_without_spills(daemon, program, dtype, shape, architecture):
    text = daemon.explain(program, {"a": Spec(dtype, shape)}, target="cuda", source=True).text
    sources = [part for part in re.split(r"(?m)^// launch .*$", text) if "spectral::" in part]
    logs = [compile_source(source, architecture) for source in sources]
    assert logs and all(" 0 bytes spill stores" in log for log in logs)


def test_python_raises_what_numpy_does(daemon):
    with c32.using(daemon.connection):
        assert c32.linalg.eigvalsh(c32.asarray([[2, 1], [1, 2]])).tolist() == pytest.approx([1, 3])
        assert c32.linalg.cond(c32.ones((2, 2)), 1).item() == np.inf
        with pytest.raises(np.linalg.LinAlgError, match="converge"):
            np.asarray(c32.linalg.svd(c32.asarray([[np.nan, 1], [1, 2]]))[0])
