"""Rows that are reduced and then used again: on a GPU, one kernel goes over them several times."""

import numpy as np
import pytest
from reference import check

import c32
from support import Spec, random_array
from support.nvrtc import compile_sources

NORMALISE = "x / max(abs(x), AXIS, keepdims=True)"
SOFTMAX = "e = exp(x.real - max(x.real, AXIS, keepdims=True)); e / sum(e, AXIS, keepdims=True)"
STANDARDISE = "(x - mean(x, AXIS, keepdims=True)) / std(x, AXIS, keepdims=True)"
# The first sweep stores what the second loads.
STORED = "y = sin(x) * tan(x) * arcsinh(x); y / sum(abs(y), AXIS, keepdims=True)"
TWO_AXES = "x * x[:1] - sum(x * x[..., :1], AXIS, keepdims=True)"

FUSED = [
    (NORMALISE, (5, 4096), 1),
    (NORMALISE, (300, 7), 1),
    (NORMALISE, (8, 30, 35), 0),
    (NORMALISE, (100,), 0),
    (SOFTMAX, (9, 1001), 1),
    (SOFTMAX, (3, 50, 22), 1),
    (STANDARDISE, (6, 20, 30), (1, 2)),
    (STORED, (40, 8), 1),
    (STORED, (6, 130), 0),
    (TWO_AXES, (4, 6, 10), 2),
    (TWO_AXES, (4, 6, 10), 0),
    ("var(x, AXIS)", (70, 90), 1),
]
# A row of these needs the results of other rows.
UNFUSED = [
    "x - sum(x, 1)",
    "x - sum(x, 1, keepdims=True)[::-1]",
    "m = sum(x, 1, keepdims=True); x * m - roll(m, 1)",
    "m = sum(x, 1, keepdims=True); x * m - m.T",
    "y = sin(x) * tan(x) * arcsinh(x); y[::-1] / sum(abs(y), 1, keepdims=True) + y",
]


def gpu_plan(daemon, program, shape, dtype="complex64", **options):
    return daemon.explain(program, {"x": Spec(dtype, shape)}, target="cuda", **options)


@pytest.mark.parametrize(("program", "shape", "axis"), FUSED)
def test_sweeps_are_one_kernel(daemon, rng, program, shape, axis):
    program = program.replace("AXIS", str(axis))
    check(daemon, program, {"x": random_array(rng, shape, "complex64")})
    assert gpu_plan(daemon, program, shape).kernels == 1


@pytest.mark.parametrize("program", UNFUSED)
def test_rows_that_depend_on_others(daemon, rng, program):
    check(daemon, program, {"x": random_array(rng, (200, 200), "complex64")})
    assert gpu_plan(daemon, program, (200, 200)).kernels > 1


@pytest.mark.parametrize(
    ("shape", "axis", "kernels"),
    [
        ((16384, 4096), 1, 1),
        ((4096, 16384), 1, 1),
        ((512, 1 << 17), 0, 1),
        ((16384, 4096), 0, 2),
        ((64, 1 << 20), 1, 2),
        ((4, 32768), 1, 2),
    ],
)
def test_rows_must_fit_the_cache_and_fill_the_gpu(daemon, shape, axis, kernels):
    assert gpu_plan(daemon, NORMALISE.replace("AXIS", str(axis)), shape).kernels == kernels


@pytest.mark.parametrize("rows", [slice(None), slice(None, None, -1)])
def test_sweeps_in_place(daemon, rng, rows):
    want = random_array(rng, (2000, 64), "float32")
    with daemon.connect() as connection, c32.using(connection):
        (x,) = c32.compute(c32.asarray(want) * 1)
        for array in x, want:
            array -= array[rows].mean(1, keepdims=True)
        np.testing.assert_allclose(np.asarray(x), want, atol=1e-6)


def test_the_gpu_kernel_compiles_without_spills(daemon):
    program = STANDARDISE.replace("AXIS", "1")
    listing = gpu_plan(daemon, program, (16384, 4096), "complex32", source=True).text
    (log,) = compile_sources(listing, "sm_90a")
    assert "c32_sweeps" in log and " 0 bytes spill stores" in log
