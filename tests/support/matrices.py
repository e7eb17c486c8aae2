"""Matrices that are hard to decompose, and checks that a decomposition is as exact as LAPACK's."""

import numpy as np

from .arrays import random_array


def exact(x):
    return x.astype(np.result_type(x, np.float64))


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def worst(x):
    """The greatest 2-norm of a column, for each matrix."""
    return np.linalg.norm(x, axis=-2).max(axis=-1)


def bound(dtype, *sides):
    return (8 + 2 * max(sides)) * np.finfo(dtype).eps


def basis(rng, rows, columns, dtype):
    return np.linalg.qr(exact(random_array(rng, (rows, columns), dtype)))[0]


def hard_matrices(rng, m, n, dtype):
    k, eps = min(m, n), np.finfo(dtype).eps
    u, v = basis(rng, m, k, dtype), basis(rng, n, k, dtype)
    v = u if m == n else v
    noise, index = exact(random_array(rng, (m, n), dtype)), np.arange(k)
    spectra = {
        "graded": np.geomspace(1, eps**2, k),
        "rank one": index == 0,
        "half rank": index < k / 2,
        "repeated": 1 + index % 2,
        "all equal": np.ones(k),
        "clustered": 1 + 4 * eps * index,
        "opposite": (-1.0) ** index,
    }
    down, across = np.geomspace(1, 1e-12, m)[:, None], np.geomspace(1, 1e-12, n)
    steep = np.geomspace(1, float(np.finfo(dtype).tiny) ** 0.55, max(m, n))  # its squares underflow
    bands = np.eye(m, n, 1) + np.eye(m, n, -1)
    kinds = {name: u * values @ adjoint(v) for name, values in spectra.items()} | {
        "random": noise,
        "zero": 0 * noise,
        "ones": np.ones((m, n)),
        "identity": np.eye(m, n),
        "shift": np.eye(m, n, 1),
        "shift down": np.eye(m, n, -1),
        "no diagonal": bands,
        "Wilkinson": bands + np.eye(m, n) * abs(np.arange(n) - n // 2),
        "falling": down * noise * across,
        "falling to nothing": steep[:m, None] * noise * steep[:n],
        "tiny tail": np.where(np.minimum(*np.indices((m, n))) < k / 2, 1, steep[-1]) * noise,
        "thin first line": np.where(np.minimum(*np.indices((m, n))) == 0, steep[-1], 1) * noise,
        "rising": (down * noise * across)[::-1, ::-1],
        "rising bands": (down * (bands + np.eye(m, n)) * across)[::-1, ::-1],
        "sparse": noise * (rng.random((m, n)) < 1.5 / max(m, n)),
        "tiny": 1e-25 * noise,
        "huge": 1e25 * noise,
        "least": 1e3 * float(np.finfo(dtype).tiny) * noise,
        "greatest": float(np.finfo(dtype).max) / (20 * (m + n)) * noise,
    }
    return list(kinds), np.stack(list(kinds.values())).astype(dtype)


def normalised(a, *values):
    """In double precision, and in units of each matrix's 2-norm."""
    peak = abs(a).max(axis=(1, 2)).astype(float)
    peak[peak == 0] = 1
    norm = np.maximum(np.linalg.norm(exact(a) / peak[:, None, None], 2, axis=(1, 2)), 1) * peak
    return exact(a) / norm[:, None, None], *(exact(x) / norm[:, None] for x in values)


def assert_within(limit, names, **errors):
    found = {
        (what, name): float(error / limit)
        for what, each in errors.items()
        for name, error in zip(names, each, strict=True)
        if not error <= limit
    }
    assert not found


def departure(columns):
    """From being orthonormal."""
    return worst(adjoint(exact(columns)) @ columns - np.eye(columns.shape[-1]))


def check_eigh(names, a, values, vectors, values_alone):
    assert (np.diff(values) >= 0).all()
    unit, w, alone = normalised(a, values, values_alone)
    truth = np.linalg.eigvalsh(unit)
    assert_within(
        bound(a.dtype, *a.shape[1:]),
        names,
        residual=worst(unit @ vectors - vectors * w[:, None]),
        orthogonality=departure(vectors),
        values=abs(w - truth).max(axis=1),
        values_alone=abs(alone - truth).max(axis=1),
    )


def check_svd(names, a, u, values, vh, values_alone):
    assert (np.diff(values) <= 0).all() and (values >= 0).all()
    unit, s, alone = normalised(a, values, values_alone)
    truth = np.linalg.svdvals(unit)
    assert_within(
        bound(a.dtype, *a.shape[1:]),
        names,
        residual=worst(u * s[:, None] @ vh - unit),
        left=departure(u),
        right=departure(adjoint(vh)),
        values=abs(s - truth).max(axis=1),
        values_alone=abs(alone - truth).max(axis=1),
    )
