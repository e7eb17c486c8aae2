"""Shifted reads: on a GPU they share tiles, whether they are slices, rolls, pads or windows."""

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


def gpu_plan(daemon, program, dtype="complex64", shape=(4096, 4096), **options):
    inputs = {"x": Spec(dtype, shape), "w": Spec("float32", (7, 7))}
    inputs = {name: spec for name, spec in inputs.items() if name == "x" or "w," in program}
    return daemon.explain(program, inputs, target="cuda", **options).text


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
        ("scipy.ndimage.uniform_filter(x, 9)", 2),
        ("p = abs(x) ** 2; p > 3 * scipy.ndimage.gaussian_filter(p, 2, mode='constant')", 2),
        ("hypot(scipy.ndimage.sobel(x.real, 0), scipy.ndimage.sobel(x.real, 1))", 4),
    ],
)
def test_a_stencil_is_one_kernel(daemon, program, tiles):
    plan = gpu_plan(daemon, program)
    assert plan.count("kernel over") == 1 and plan.count(" is v") == tiles, plan


def test_a_few_cheap_shifts_need_no_tile(daemon):
    assert "tile" not in gpu_plan(daemon, "x[1:] * conj(x[:-1])")


def test_wide_passes_are_not_fused(daemon):
    assert gpu_plan(daemon, "scipy.ndimage.gaussian_filter(x, 30)").count("kernel over") == 2


@pytest.mark.parametrize(
    ("program", "dtype", "architecture"),
    [
        (box("x", 5), "complex64", "sm_90a"),
        ("scipy.ndimage.convolve(x, w, mode='wrap')", "complex32", "sm_90a"),
        ("scipy.ndimage.maximum_filter(abs(x), 5)", "complex128", "sm_75"),
    ],
)
def test_gpu_kernels_compile_without_spills(daemon, program, dtype, architecture):
    listing = gpu_plan(daemon, program, dtype, source=True)
    (log,) = compile_sources(listing, architecture)
    assert "c32_stencil" in log and " 0 bytes spill stores" in log
