"""Shifted reads: they share tiles, whether they are slices, rolls, pads or windows."""

import math

import numpy as np
import pytest
from reference import check

from support import Spec, random_array
from support.nvrtc import compile_sources


def box(name, size):
    ends = [f"{start}:{start + 1 - size or ''}" for start in range(size)]
    return " + ".join(f"{name}[..., {rows}, {columns}]" for rows in ends for columns in ends)


def ring(name):
    steps = [(i, j) for i in (-1, 0, 1) for j in (-1, 0, 1)]
    return " + ".join(f"roll({name}, {step}, (-2, -1))" for step in steps)


# Each program, and the tiles of the one kernel that it is.
STENCILS = [
    (box("x", 5), 1),
    (box("x", 7), 1),
    (f"{ring('x')} - 9 * x", 1),
    (f"p = pad(x, 1, 'edge'); ({box('p', 3)}) * x", 1),
    (f"p = pad(x, 2, 'reflect'); abs({box('p', 5)})", 1),
    (f"p = pad(exp(x), 1); {box('p', 3)}", 1),
    ("e = exp(1j * abs(x)); e[1:, 1:] * e[:-1, 1:] * e[1:, :-1]", 1),
    (f"u = ({ring('x')}) / 9; {ring('u')}", 2),
    (f"u = sqrt({box('x', 3)}); y = x[1:-1, 1:-1] * 3; ({box('u', 3)}) * ({box('y', 3)})", 3),
    ("sum(sliding_window_view(x, (4, 6)), (-2, -1))", 1),
    ("m = abs(x); max(sliding_window_view(m, 9, 0), -1)", 1),
]


def plan_of(daemon, program, dtype="complex64", shape=(4096, 4096), **options):
    inputs = {"x": Spec(dtype, shape), "w": Spec("float32", (7, 7))}
    inputs = {name: spec for name, spec in inputs.items() if name == "x" or "w," in program}
    return daemon.explain(program, inputs, **{"target": "cuda"} | options).text


@pytest.mark.parametrize("program", [program for program, _ in STENCILS])
def test_stencils_match_numpy(daemon, rng, program):
    check(daemon, program, {"x": random_array(rng, (131, 150), "complex64")})


@pytest.mark.parametrize(("dtype", "shape"), [("float32", (3, 80, 91)), ("int64", (400, 9, 9))])
def test_batches_of_stencils(daemon, rng, dtype, shape):
    for program in box("x", 3), ring("x"):
        check(daemon, program, {"x": random_array(rng, shape, dtype)})


def test_a_tile_takes_the_slow_path(daemon, rng):
    x = random_array(rng, (131, 150), "float32")
    x[::50, ::70] = 1e30
    check(daemon, f"s = sin(x); cos(x[2:, 2:]) + {box('s', 3)}", {"x": x})


@pytest.mark.parametrize(
    ("program", "tiles"),
    [
        *STENCILS,
        ("scipy.signal.convolve2d(x, w, 'same')", 1),
        ("scipy.ndimage.convolve(x * x, w, mode='mirror') + x", 1),
        ("scipy.ndimage.uniform_filter(x, 9)", 1),
        ("scipy.ndimage.maximum_filter(x.real, 19)", 2),
        ("p = abs(x) ** 2; p > 3 * scipy.ndimage.gaussian_filter(p, 2, mode='constant')", 2),
        ("hypot(scipy.ndimage.sobel(x.real, 0), scipy.ndimage.sobel(x.real, 1))", 4),
    ],
)
@pytest.mark.parametrize("target", ["cuda", "cpu"])
def test_a_stencil_is_one_kernel(daemon, program, tiles, target):
    plan = plan_of(daemon, program, target=target)
    assert plan.count("kernel over") == 1 and plan.count(" is v") == tiles, plan


@pytest.mark.parametrize("target", ["cuda", "cpu"])
@pytest.mark.parametrize(
    ("program", "dtype", "shape"),
    [
        ("uniform_filter(x, 9)", "complex64", (4096, 4096)),
        ("uniform_filter(x, 301)", "complex64", (4096, 4096)),
        ("gaussian_filter(x, 2)", "uint8", (4096, 4096)),
        ("gaussian_filter(x, 20)", "uint8", (4096, 4096)),
        ("gaussian_filter(x, 2)", "float32", (256, 256, 256)),
        ("maximum_filter(x, 41)", "uint8", (4096, 4096)),
        ("convolve2d(x, ones((101, 101), float32))", "float32", (4096, 4096)),
        ("map_coordinates(x, stack([x, x]) * 0.9)", "float32", (4096, 4096)),
    ],
)
def test_memory_is_within_twice_the_input_and_result(daemon, program, dtype, shape, target):
    size = math.prod(shape) * np.dtype(dtype).itemsize
    plan = daemon.explain(program, {"x": Spec(dtype, shape)}, target=target)
    assert size + plan.peak_bytes <= 4.02 * size


def test_a_loop_reads_a_filter_that_is_also_filtered(daemon, rng):
    x = random_array(rng, (131, 150), "float32")
    program = (
        "u = sum(sliding_window_view(x, 3, 0), -1); v = sum(sliding_window_view(u, 3, 1), -1); "
        "v + scan(lambda c, _: (c + sum(u @ u.T), c), float32(0), length=2)[0]"
    )
    u = x[:-2].astype(float) + x[1:-1] + x[2:]
    want = u[:, :-2] + u[:, 1:-1] + u[:, 2:] + 2 * (u @ u.T).sum()
    np.testing.assert_allclose(daemon.eval(program, x=x), want, rtol=1e-5)


def test_a_few_cheap_shifts_need_no_tile(daemon):
    assert "tile" not in plan_of(daemon, "x[1:] * conj(x[:-1])")


def test_wide_passes_are_not_fused(daemon):
    assert plan_of(daemon, "scipy.ndimage.gaussian_filter(x, 30)").count("kernel over") == 2


@pytest.mark.parametrize(
    ("program", "dtype", "architecture"),
    [
        (box("x", 5), "complex64", "sm_90a"),
        ("scipy.ndimage.convolve(x, w, mode='wrap')", "complex32", "sm_90a"),
        ("scipy.ndimage.maximum_filter(abs(x), 5)", "complex128", "sm_75"),
    ],
)
def test_gpu_kernels_compile_without_spills(daemon, program, dtype, architecture):
    listing = plan_of(daemon, program, dtype, source=True)
    (log,) = compile_sources(listing, architecture)
    assert "c32_stencil" in log and " 0 bytes spill stores" in log
