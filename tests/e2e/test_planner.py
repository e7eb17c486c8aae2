"""What the planner fuses, and that fused programs still give NumPy's results."""

import numpy as np
import pytest

from support import Spec, random_array, rel_error

NUMPY = vars(np) | vars(np.fft)
A, ROW = Spec("complex64", (512, 1024)), Spec("complex64", (1024,))


def run_in_numpy(program, outputs, inputs):
    names = NUMPY | {name: x.astype(np.complex128) for name, x in inputs.items()}
    exec(program, names)
    return [names[name] for name in outputs]


# The program, its outputs, and how many kernels it takes.
FUSED = [
    ("y = exp(a) * conj(b[::-1]) + roll(a, 3, axis=0)", "y", 1),
    ("t = sin(a) * cos(b); y = t + 1; z = t * 2", "yz", 1),
    ("y = a + b; z = a - b", "yz", 1),
    ("y = sqrt(mean(abs(a) ** 2, axis=0))", "y", 1),
    ("y = a - 0.5 * b; z = vdot(y, y)", "yz", 1),
    ("y = sum(a, axis=1) / max(abs(a), axis=1)", "y", 1),
    ("y = a / sum(abs(a))", "y", 1),
    ("y = sum(abs(a - sum(a))); z = sum(abs(a * b - sum(a * b)))", "yz", 2),
    ("y = min(abs(a[..., None] - h[:9]), axis=2)", "y", 1),
    ("y = a * (arange(256) % 3 == 1)", "y", 2),
    ("y = a * exp(sin(h))", "y", 2),
    ("y = (a @ b.T)[:, None]", "y", 1),
    ("y = (a.T * 2).ravel()", "y", 1),
    ("y = fft(a * h) * 2", "y", 1),
    ("y = ifft(fft(a) * h)", "y", 1),
    ("y = ifft(fft(a) * conj(fft(h)))", "y", 2),
    ("y = ifft(fft(a, axis=0) * b, axis=0)", "y", 1),
    ("y = abs(ifft(fft(a) * h)[:, 5:50])", "y", 1),
    ("y = fft(a)[1::2, 1::3] + b[1::2, 1::3]", "y", 1),
    ("y = fftshift(fft(ifftshift(a))) * h", "y", 1),
    ("y = mean(abs(fft(a * h)) ** 2, axis=0)", "y", 1),
    ("y = sum(abs(fft(a)[:, 3:40]), axis=1)", "y", 1),
    ("y = sum(fftshift(fft(a), axes=1), axis=0)", "y", 1),
    ("y = argmax(abs(fftshift(fft(a), axes=1)), axis=1)", "y", 1),
    ("y = abs(ravel(ifft(fft(a) * h)[:, 56:])[7:-9])", "y", 1),
    ("y = ravel(fft(a)[3:, 5:-2])[300::7]", "y", 1),
    ("y = argmax(abs(ravel(fft(a)[:, 56:])[1:]))", "y", 1),
    ("y = sum(fft(a.reshape(4, 16, 256))[..., 6:].reshape(4, -1)[:, 1:], axis=0)", "y", 1),
    ("y = fft(a); z = ifft(y * h)", "yz", 1),
    ("t = fft(a); t[:, 100:] = 0; t[:, 0] = 2j; y = ifft(t)", "y", 1),
    ("t = fft(a) * h; t[3:9, 7:50] = -1; t[-1] = 0; y = t", "y", 1),
    ("t = fft(a); t[:, 1::2] = 0; y = ifft(t)", "y", 3),
    ("y = h[argmin(abs(a[..., None] - h[:9]), axis=2)]", "y", 1),
    ("y = ifft2(fft2(a) * b)", "y", 3),
    ("t = fft(a); y = t / sum(abs(t))", "y", 2),
    ("t = fft(a); y = t + roll(t, 1, axis=1)", "y", 2),
]


@pytest.mark.parametrize(("program", "outputs", "kernels"), FUSED)
def test_fusion(daemon, rng, program, outputs, kernels):
    shapes = {"a": (64, 256), "b": (64, 256), "h": (256,)}
    used = compile(program, "", "exec").co_names
    inputs = {n: random_array(rng, shape, "complex64") for n, shape in shapes.items() if n in used}
    plan = daemon.explain(program, inputs, outputs=list(outputs), target="cuda")
    assert plan.kernels == kernels, plan.text
    got = daemon.run(program, inputs, outputs=list(outputs)).values
    for value, want in zip(got, run_in_numpy(program, outputs, inputs), strict=True):
        assert rel_error(value, want) < 2e-6


def test_a_fused_graph_needs_no_temporaries(daemon):
    plan = daemon.explain("exp(a) * h + a[::-1]", {"a": A, "h": ROW}, target="cuda")
    assert plan.peak_bytes == 8 * 512 * 1024
    assert plan.bytes_moved == 8 * (2 * 512 * 1024 + 1024)


def test_temporaries_are_reused(daemon):
    program = "a = a @ a.T @ a\n" * 10 + "a"
    assert daemon.explain(program, {"a": A}, target="cuda").peak_bytes <= 4 * 8 * 512 * 1024


def test_new_constants_and_batch_sizes_give_the_same_code(daemon):
    def code(program, rows):
        inputs = {"a": Spec("complex32", (rows, 1024)), "h": ROW}
        text = daemon.explain(program, inputs, target="cuda", source=True).text
        return text[text.index("#include") :]

    assert code("a * h + 2.5", 100) == code("a * h + 7.25", 3001)
    assert code("sum(a * h + 2.5, axis=1)", 100) == code("sum(a * h + 7.25, axis=1)", 3001)
    assert code("ifft(fft(a) * h)", 100) == code("ifft(fft(a) * h)", 3001)


@pytest.mark.parametrize(
    "step",
    [
        "x = x * 0.75 + conj(x) * 0.25j",
        "x = (roll(x, 1) + roll(x, -2)) / 2",
        "x = x[1:] - x[:-1] / 9",
    ],
)
def test_long_chains_are_split_and_stay_right(daemon, rng, step):
    x = random_array(rng, 300, "complex128")
    program = f"{step}\n" * 100 + "y = x"
    assert daemon.explain(program, {"x": x}, target="cuda").kernels <= 35
    assert rel_error(daemon.eval(program, x=x), run_in_numpy(program, "y", {"x": x})[0]) < 1e-13


@pytest.mark.parametrize(
    "step", ["x = sin(x)", "x = x + roll(x, 1)", "x = x / sum(x)", "x = fft(x)"]
)
def test_the_largest_graphs_can_be_planned(daemon, step):
    plan = daemon.explain(f"{step}\n" * 5000 + "x", {"x": ROW}, target="cuda")
    assert 1 < plan.kernels <= 10_000


def test_a_large_input_is_read_again_while_it_is_cached(daemon):
    inputs = {"w": Spec("complex64", (4, 32)), "x": Spec("complex64", (32, 512, 256))}
    plan = daemon.explain("sum(w[..., None, None] * x, axis=1)", inputs, target="cuda")
    assert "kernel over (32, 512, 4, 256)" in plan.text
