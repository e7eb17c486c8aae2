"""Work before, between and after transforms: its results, and the kernels that it takes."""

import numpy as np
import pytest
from reference import frames

from support import Spec, random_array, rel_error, stored, widen
from support.nvrtc import compile_sources

NUMPY = vars(np) | vars(np.fft) | {"frames": frames}
BOUNDS = {"complex32": 3e-4, "complex64": 1e-6, "complex128": 4e-15}

PULSE = "ifft(fft(a) * b)"
WELCH = "mean(abs(fft(a * real(b)))**2, axis=0)"

# name: program, the shapes of a and b, and how many kernels a GPU needs.
CASES = {
    "pulse": (PULSE, (9, 4096), (4096,), 1),
    "pulse of three primes": (PULSE, (11, 840), (840,), 1),
    "pulse of short rows": (PULSE, (1001, 6), (6,), 1),
    "pulse down columns": ("ifft(fft(a, axis=0) * b, axis=0)", (512, 37), (512, 1), 1),
    "pulse down long columns": ("ifft(fft(a, axis=0) * b, axis=0)", (8192, 5), (8192, 1), 1),
    "two forward": ("fft(fft(a) * b)", (5, 96), (5, 96), 1),
    "padded and cropped": ("ifft(fft(a, n=1152) * b)[:, 7:900]", (6, 1000), (1152,), 1),
    "shifted": ("fftshift(fft(ifftshift(a * b, axes=1)), axes=1)", (33, 125), (125,), 1),
    "shifted and cropped": ("fftshift(fft(a), axes=1)[:, 20:81] * b", (33, 100), (61,), 1),
    "stepped": ("fft(a[::2, ::-3] * b)", (14, 192), (64,), 1),
    "transposed input": ("fft(a.T * b)", (256, 45), (256,), 1),
    "transposed output": ("fft(a * b).T", (45, 256), (256,), 2),
    "propagate": ("ifft2(fft2(a) * b)", (3, 128, 160), (128, 160), 3),
    "welch": (WELCH, (301, 1024), (1024,), 1),
    "welch of many short rows": (WELCH, (40001, 32), (32,), 1),
    "welch of channels": (WELCH, (70, 3, 100), (100,), 1),
    "welch down columns": ("sum(abs(fft(a * b, axis=0))**2, axis=1)", (64, 999), (64, 1), 1),
    "coils": ("sqrt(sum(abs(ifft(a * b, axis=1))**2, axis=0))", (8, 96, 80), (96, 80), 1),
    "sum of pulses": (f"sum({PULSE}, axis=0)", (50, 600), (600,), 1),
    "peak of each row": (f"max(abs({PULSE}), axis=1)", (77, 360), (360,), 1),
    "peak of each column": ("max(abs(fft(a * b, axis=0)), axis=0)", (128, 50), (50,), 1),
    "polyphase": ("fft(mean(frames(a, 6, axis=0) * b, axis=1))", (40, 64), (6, 64), 1),
    "polyphase power": (
        "sum(abs(fft(sum(frames(a, 8, axis=0) * b, axis=1)))**2, axis=0)",
        (2100, 256),
        (8, 256),
        1,
    ),
    "long columns": ("fft(a * b, axis=1)", (2, 8192, 37), (8192, 1), 2),
    "pulse down longer columns": ("ifft(fft(a, axis=0) * b, axis=0)", (16384, 9), (16384, 1), 2),
    "energy": ("sum(abs(fft(a * b))**2)", (700, 256), (256,), 1),
    "energy in a band": ("sum(abs(fft(a * b)[:, 10:50])**2, axis=0)", (90, 128), (128,), 1),
}


def reference(program, inputs):
    exact = {name: widen(x).astype(np.clongdouble) for name, x in inputs.items()}
    return eval(program, NUMPY | exact)


@pytest.mark.parametrize("dtype", BOUNDS)
@pytest.mark.parametrize("name", CASES)
def test_result(daemon, rng, name, dtype):
    program, a, b, _ = CASES[name]
    inputs = {"a": random_array(rng, a, dtype), "b": random_array(rng, b, dtype)}
    got = daemon.eval(program, **inputs)
    assert rel_error(got, reference(program, inputs)) < BOUNDS[dtype]
    assert daemon.eval(program, **inputs).tobytes() == got.tobytes()


@pytest.mark.parametrize("name", CASES)
def test_kernel_count(daemon, name):
    program, a, b, kernels = CASES[name]
    inputs = {"a": Spec("complex32", a), "b": Spec("complex32", b)}
    explained = daemon.explain(program, inputs, target="cuda")
    assert explained.kernels == kernels, explained.text


@pytest.mark.parametrize(("dtype", "length"), [("complex64", 8192), ("complex128", 4096)])
@pytest.mark.parametrize("axis", [0, 1])
def test_longest_promised_length_is_one_kernel(daemon, dtype, length, axis):
    inputs = {"a": Spec(dtype, (length, length)), "b": Spec(dtype, (length,))}
    program = f"ifft(fft(a, axis={axis}) * b, axis={axis})"
    assert daemon.explain(program, inputs, target="cuda").kernels == 1


def test_more_sums_than_fit_beside_a_long_line(daemon, rng):
    inputs = {"a": random_array(rng, (3, 7**5), "complex64")}
    program = (
        " + ".join(
            f"{name}({part}(fft(a)), axis=1)"
            for name in ("argmax", "argmin")
            for part in ("abs", "real", "imag")
        )
        + " + max(abs(fft(a)), axis=1)"
    )
    assert daemon.explain(program, inputs, target="cuda").kernels > 1
    assert rel_error(daemon.eval(program, **inputs), reference(program, inputs)) < 1e-6


@pytest.mark.parametrize("axis", [0, 1, None])
def test_place_of_the_peak(daemon, rng, axis):
    inputs = {"a": random_array(rng, (333, 200), "complex128")}
    program = f"argmax(abs(fft(a)), axis={axis})"
    assert np.array_equal(daemon.eval(program, **inputs), reference(program, inputs))


@pytest.mark.parametrize("axis", [0, 1, None])
@pytest.mark.parametrize(
    ("transform", "length"), [("fft(a)", 2), ("fft(a)", 360), ("ifft(fft(a) * a)", 48)]
)
def test_reductions_that_do_not_start_from_zero(daemon, rng, transform, length, axis):
    """At 2 and 48 each thread of a GPU closes several butterflies. 360 takes several blocks."""
    inputs = {"a": random_array(rng, (31, length), "complex128")}
    for form in "min(abs({}), {})", "argmax(-abs({}), {})", "prod(1 + {} / 4096, {})":
        program = form.format(transform, f"axis={axis}")
        assert rel_error(daemon.eval(program, **inputs), reference(program, inputs)) < 1e-13


def test_samples_are_decoded_in_the_kernel(daemon, rng):
    inputs = {"a": random_array(rng, (20, 500), "ci16")}
    assert rel_error(daemon.eval("fft(a)", **inputs), reference("fft(a)", inputs)) < 5e-7
    assert daemon.explain("fft(a)", inputs, target="cuda").kernels == 1


def test_every_stage_stores_and_counts_overflows_once(daemon):
    """Seven rows leave a block part full, and its spare threads repeat the last row."""
    a = np.zeros((7, 60))
    a[:, 0] = 1000
    program = "x = a * 100; y = fft(x); z = ifft(y * 2)"
    program += "".join(f"; {name} = astype({name}, complex32)" for name in "xyz")
    result = daemon.run(program, {"a": stored(a, "complex32")}, ["x", "y", "z"])
    assert [np.isinf(value).sum() for value in result.values] == [7, 420, 7]
    for warning, count in zip(result.warnings, [7, 420, 7], strict=True):
        assert f" {count} " in warning


@pytest.mark.parametrize(
    ("program", "length", "by_library"),
    [
        ("fft(a)", 4096, False),
        ("fft(a)", 2401, True),
        ("ifft(a)", 2401, False),
        ("fft(a)", 13, False),
        ("fft(a)", 4099, False),
        ("ifft(a)", 1048573, True),
    ],
)
def test_explain_names_the_library(daemon, program, length, by_library):
    text = daemon.explain(program, {"a": Spec("complex64", (9, length))}, target="cuda").text
    assert ("cuFFT" in text) == by_library


@pytest.mark.parametrize("axis", [1, 2])
def test_large_operand_shared_by_a_batch(daemon, rng, axis):
    """A GPU takes the lines of such a batch in strips."""
    program = f"ifft(fft(a, axis={axis}) * b, axis={axis})"
    a, b = (random_array(rng, shape, "complex128") for shape in [(2, 576, 960), (576, 960)])
    assert (
        "strip = 0"
        not in daemon.explain(program, {"a": a, "b": b}, target="cuda", source=True).text
    )
    assert rel_error(daemon.eval(program, a=a, b=b), eval(program, NUMPY, {"a": a, "b": b})) < 4e-15


@pytest.mark.parametrize("size", [1, 1e30])
def test_dear_functions_around_a_transform(daemon, rng, size):
    """Huge values leave the functions' short paths."""
    a = random_array(rng, (7, 120), "complex64") * np.float32(size)
    for program in (
        "sqrt(ifft(sign(fft(a / abs(a)))))",
        "fft(arcsinh(sqrt(a)) + log(a) * tanh(a / a))",
    ):
        assert rel_error(daemon.eval(program, a=a), reference(program, {"a": a})) < 2e-6


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
def test_compiles_without_spills(daemon, architecture):
    inputs = {"a": Spec("complex32", (4096, 256)), "b": Spec("complex32", (256,))}
    for program in PULSE, WELCH:
        listing = daemon.explain(program, inputs, target="cuda", source=True).text
        (log,) = compile_sources(listing, architecture)
        assert " 0 bytes spill stores" in log, log


@pytest.mark.parametrize(
    ("groups", "lines", "length", "axes"),
    [(1, 1 << 22, 2, (1,)), (1, 1 << 16, 64, (1, 2)), (600, 4000, 4, (1,)), (600, 900, 16, (1, 2))],
)
def test_long_sums_do_not_drift(daemon, rng, groups, lines, length, axes):
    """Equal terms are the worst case, since all of their rounding errors have one sign."""
    x = random_array(rng, (groups, 1, length), "complex64")
    spectra = f"fft(broadcast_to(x, ({groups}, {lines}, {length})))"
    power = daemon.eval(f"abs({spectra}[:, :1])**2", x=x).astype(np.float64)
    got = daemon.eval(f"sum(abs({spectra})**2, axis={axes})", x=x)
    np.testing.assert_allclose(got, lines * power.sum(axes), rtol=1e-6)
