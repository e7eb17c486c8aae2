"""What is computed once, for a loop or for all runs, gives the same results and the same errors."""

import numpy as np
import pytest
from reference import evaluate

import c32
from support import Spec, random_array, rel_error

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


FILTERED = "ifft(fft(x) * fft(firwin(33, cutoff), 256))"


def test_a_constant_is_kept_for_later_runs(start_daemon, rng):
    daemon, counts = start_daemon(), []
    for cutoff in 0.25, 0.25, 0.5, 0.25:
        inputs = {"x": random_array(rng, (3, 256), "complex64"), "cutoff": cutoff}
        assert rel_error(daemon.eval(FILTERED, **inputs), evaluate(FILTERED, inputs)) < 1e-6
        counts.append(daemon.status()["devices"][0]["runs"])
    assert counts == [2, 3, 5, 6]
    assert daemon.used_bytes() == 0


@pytest.mark.parametrize(
    "program, kept",
    [
        ("x * fft(hanning(256))", True),
        ("x * hanning(256)", False),
        ("x * fft(x[0])", False),
        ("x[0, 0] * fft(arange(1 << 18))", False),
    ],
)
def test_only_small_dear_constants_are_kept(daemon, program, kept):
    text = daemon.explain(program, {"x": Spec("complex64", (3, 256))}).text
    assert text.startswith("Once:") == kept


@pytest.mark.parametrize("scale", ["", ", scale='auto'"])
@pytest.mark.parametrize("operand", ["conj(w)", "conj(w.T)", "conj(w.ravel()).reshape(256, 256)"])
def test_a_kept_operand_stays_on_tensor_cores(daemon, operand, scale):
    program = f"w = astype(fft(eye(256)), complex32{scale}); x @ {operand}"
    text = daemon.explain(program, {"x": Spec("complex32", (4096, 256))}, target="cuda").text
    assert text.startswith("Once:") and "tensor_core_product" in text


def test_constants_take_little_memory(daemon):
    terms = " + ".join(f"x * (g + {n}j)" for n in range(60))
    program = f"w = hanning(65536); g = w / sum(w); {terms}"
    assert daemon.explain(program, {"x": Spec("complex64", ())}).peak_bytes < 4 << 20
