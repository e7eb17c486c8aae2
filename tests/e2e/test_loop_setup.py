"""What a loop computes once, before its first step, gives the same results and the same errors."""

import numpy as np
import pytest
from reference import evaluate

import c32
from support import random_array, rel_error

STEPS = 3


@pytest.mark.parametrize(
    "step",
    [
        "ifft(fft(u) * conj(fft(h)) / 8)",
        "u * exp(1j * linspace(0, 3, 16) ** 2) * hanning(16)",
        "inv(a + 9 * eye(16)) @ u + sort(real(h))",
        "u / norm(h) + cumsum(h)[i]",
        "u * (argmax(abs(h)) > 3) + sin(h)",
        "fft(h)",
    ],
)
def test_steps_match_the_unrolled_program(daemon, rng, step):
    shapes = {"u": 16, "h": 16, "a": (16, 16)}
    inputs = {name: random_array(rng, shape, "complex64") for name, shape in shapes.items()}
    inputs["i"] = rng.permutation(16)
    result = daemon.run(f"u; h; a; i; u = {step}", inputs, ["u"], repeat=STEPS)
    assert rel_error(result["u"], evaluate(f"u = {step}\n" * STEPS + "u", inputs)) < 1e-6


def test_fixed_indices_are_still_checked(daemon):
    inputs = {"u": np.ones(2), "i": np.array([0, 2])}
    with pytest.raises(c32.Error, match="1 indices are out of range"):
        daemon.run("u = u[i]", inputs, ["u"], repeat=STEPS)


def test_a_scaled_value_is_rescaled_at_each_step(daemon, rng):
    x = random_array(rng, 64, "complex64")
    program = "u = u * 1e6 + astype(x, complex32, scale='auto')"
    result = daemon.run(program, {"u": 0, "x": x}, ["u"], repeat=5)
    assert (result.dtype, result.warnings) == ("complex32", [])
    assert rel_error(result["u"], x * 1.000001e24) < 1e-3
