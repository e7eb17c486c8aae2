"""The GPU's kernels for eigh and svd, run on the host by the emulator of tests/fft."""

import ctypes
import subprocess

import numpy as np
import pytest

from support import ROOT
from support.matrices import adjoint, basis, check_eigh, check_svd, hard_matrices

TYPES = {"float32": "float", "complex64": "c32_cfloat", "complex128": "c32_cdouble"}
EIGH = [("complex64", 2), ("complex64", 21), ("float32", 8), ("complex128", 5)]
SVD = [("complex64", 2, 2), ("complex64", 8, 32), ("float32", 17, 17), ("complex128", 3, 4)]
SPLIT = [("complex64", 6, 9)]  # with one block for U and one for V
SVD += SPLIT
PARTS = {(5, 5): 4, (3, 4): 2}  # threads for each column, if more than one


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernels")
    cases = [("eigh", dtype, n, n, matrices) for dtype, n in EIGH for matrices in (0, 1)]
    cases += [("svd", *case, matrices) for case in SVD for matrices in (0, 2)]
    lines = [
        f"KERNEL({name}_{dtype}_{n}_{m}_{count}, {name}, {TYPES[dtype]}, {m}, {n}, {count}, "
        f"{int(count == 2 and (dtype, n, m) in SPLIT)}, {PARTS.get((n, m), 1)})\n"
        for name, dtype, n, m, count in cases
    ]
    (folder / "k.cpp").write_text('#include "tests/e2e/spectral_on_host.cpp"\n' + "".join(lines))
    sources = [folder / "k.cpp", ROOT / "tests/fft/emulator.c"]
    flags = ["-shared", "-fPIC", "-w", "-fno-strict-aliasing", f"-I{ROOT}", "-o", folder / "k.so"]
    subprocess.run(["gcc", *flags, *sources, "-lm", "-lstdc++"], check=True)
    return ctypes.CDLL(str(folder / "k.so"))


def run(kernels, name, a, matrices):
    """The routine's results but for the flags, with the scaling that the op does. Threads that run
    in the opposite order must give the same bits."""
    batch, n, m = a.shape
    exponent = np.frexp(np.maximum(abs(a.real), abs(a.imag)).max(axis=(1, 2)))[1][:, None] - 1
    a = np.ldexp(np.ascontiguousarray(a).view(a.real.dtype), -exponent[..., None]).view(a.dtype)
    runs = []
    for backwards in (False, True):
        results = [np.full((batch, n), np.nan, a.real.dtype), np.ones(batch, np.int32)]
        results += [np.full((batch, n, columns), np.nan, a.dtype) for columns in (m, n)[:matrices]]
        per_block = 1 if (n, m) in PARTS else 4
        fields = (ctypes.c_int64 * 7)(batch, per_block, *(x.ctypes.data for x in [a, *results]))
        getattr(kernels, f"{name}_{a.dtype}_{n}_{m}_{matrices}")(fields, ctypes.c_bool(backwards))
        runs.append(results)
    assert all(map(np.array_equal, *runs))
    values, failures, *vectors = runs[0]
    assert not failures.any()
    return np.ldexp(values, exponent), *vectors


@pytest.mark.parametrize("dtype, n", EIGH)
def test_eigh(kernels, rng, dtype, n):
    names, a = hard_matrices(rng, n, n, dtype)
    a = a / 2 + adjoint(a) / 2
    values, rows = run(kernels, "eigh", np.triu(a), 1)
    check_eigh(names, a, values, adjoint(rows), *run(kernels, "eigh", np.triu(a), 0))


@pytest.mark.parametrize("dtype, n, m", SVD)
def test_svd(kernels, rng, dtype, n, m):
    names, a = hard_matrices(rng, n, m, dtype)
    values, vh, u = run(kernels, "svd", a, 2)
    check_svd(names, a, u, values, vh, *run(kernels, "svd", a, 0))


def test_an_iteration_that_cannot_converge_ends_and_is_flagged(kernels):
    """The op gives the kernels no NaN, so here one stands for any failure to converge."""
    a = np.ones((3, 8, 8), np.float32)
    a[1, 0, 1] = np.nan
    values, failures, vectors = np.zeros((3, 8), np.float32), np.zeros(3, np.int32), a.copy()
    fields = (ctypes.c_int64 * 7)(3, 4, *(x.ctypes.data for x in (a, values, failures, vectors)))
    kernels.eigh_float32_8_8_1(fields, ctypes.c_bool(False))
    assert failures.tolist() == [0, 1, 0]
    assert np.allclose(values[::2], [0] * 7 + [8], atol=1e-5)


def test_the_copies_around_the_library(kernels, rng):
    """NumPy stands in for cuSOLVER."""
    names, a = hard_matrices(rng, 3, 5, "complex64")
    peak = abs(a).max(axis=(1, 2), keepdims=True)
    a = np.where(peak > 0, a / np.where(peak > 0, peak, 1), 1)  # scaled, as by the op
    wide = [
        np.full(x.shape, np.nan, np.result_type(x, float))
        for x in (a, a.real[..., 0], a, a[..., :3])
    ]
    s, vh, u = results = [np.full_like(x, np.nan, "f" if x.ndim == 2 else "F") for x in wide[1:]]
    failures, redo = np.ones((2, len(a)), np.int32)
    redo[-1] = 0
    arrays = [a, *wide, *results, failures, redo]
    fields = (ctypes.c_int64 * 13)(*a.shape, *(x.ctypes.data for x in arrays))
    kernels.copy_to_library(fields)
    assert np.isnan(wide[0][-1]).all() and not failures.any()
    noise = wide[0][names.index("ones")] / 2**30 - 1
    assert abs(noise).max() <= 2**-52 and np.linalg.matrix_rank(noise) > 1
    wide[0][-1] = 1
    wide[3][:], wide[1][:], wide[2][:] = np.linalg.svd(wide[0], full_matrices=False)
    kernels.copy_from_library(fields)
    check_svd(names[:-1], *(x[:-1] for x in (a, u, s, vh, s)))
    assert all(np.isnan(x[-1]).all() for x in results)


def test_the_check_finds_vectors_that_are_not_orthonormal(kernels, rng):
    vectors = np.array([basis(rng, 40, 35, "complex64").T for _ in range(8)], "F", order="C")
    vectors[1, 34, 39] = np.nan
    vectors[4, 0] *= 1 + 2e-5
    vectors[5, 33] += 2e-5j * vectors[5, 7]
    image, redo = np.empty((8, 40), complex), np.zeros(8, np.int32)
    fields = (ctypes.c_int64 * 6)(*vectors.shape, *(x.ctypes.data for x in (vectors, image, redo)))
    kernels.multiply_probe(fields)
    kernels.check_probe(fields)
    assert np.flatnonzero(redo).tolist() == [1, 4, 5]
