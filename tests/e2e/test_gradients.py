"""What grad and vjp mean in program text, what they refuse, and what their plans cost."""

import numpy as np
import pytest
from differences import check_gradients
from numpy.testing import assert_allclose, assert_array_equal

import c32
from support import Spec, random_array, rel_error

X = np.array([0.5, -1.5, 2.0])


def test_a_complex_gradient_points_uphill(daemon):
    z = np.array([1 + 2j, -3j])
    assert_array_equal(daemon.eval("grad(sum(abs(z)**2), z)", z=z), 2 * z)
    assert_array_equal(daemon.eval("grad(sum(3 * real(z) + 5 * imag(z)), z)", z=z), [3 + 5j] * 2)


def test_the_pull_back_of_a_linear_map_is_its_adjoint(daemon, rng):
    x, v = (random_array(rng, (3, 16), "complex128") for _ in "xv")
    assert rel_error(daemon.eval("vjp(fft(x), x, v)", x=x, v=v), 16 * np.fft.ifft(v)) < 1e-15


@pytest.mark.parametrize(
    ("program", "want"),
    [
        ("y = x * 2; grad(sum(y * y), y)", 4 * X),
        ("y = x * 2; w = x * 2; grad(sum(y * w), y)", 2 * X),  # equal values stay apart
        ("y = x[::-1]; grad(sum(y[1:] * 3), y)", [0, 3, 3]),  # and so do views of views
        ("y = x.copy(); grad(sum(x * y), y)", X),
        ("y = zeros(3); grad(sum(exp(y) * x), y)", X),  # a constant is not folded
        ("y = 1j * x; imag(grad(sum(real(exp(y))), y))", -np.sin(X)),
        ("a, b, c = x; [grad(a * b + c, a), grad(a * b + c, c), grad(a, a)]", [-1.5, 1, 1]),
        ("y = x * x; a, b = grad(sum(y * x), (x, y)); a + b", 3 * X**2 + X),
        ("grad(sum(x * stop_gradient(x)), x)", X),
        ("grad(sum(x - floor(x)), x)", [1, 1, 1]),
        ("grad(sum(grad(sum(grad(sum(x**4), x)), x)), x)", 24 * X),
        ("vjp((x * 2, x > 0, x[0]), x, (x, None, 10))", 2 * X + [10, 0, 0]),
        ("def f(u): return sum(u**3)\ngrad(f(x), x)", 3 * X**2),
        ("grad(sum(x[x > 0] ** 2), x)", [1, 0, 4]),
    ],
)
def test_any_earlier_value_can_be_the_variable(daemon, program, want):
    result = daemon.run(program, {"x": X})
    assert_allclose(result.value, want, rtol=1e-14)
    assert not result.warnings


def test_a_bound_scalar_can_be_the_variable(daemon):
    for w in 2.0, 0.0, 3.5:
        got = daemon.eval("grad(sum(abs(x) ** w + w * x), w)", x=X, w=w)
        assert_allclose(got, np.sum(abs(X) ** w * np.log(abs(X)) + X))


@pytest.mark.parametrize(
    ("loss", "want"),
    [
        ("sum(abs(z))", [0, 0.6 + 0.8j]),
        ("sum(angle(z))", [0, (-4 + 3j) / 25]),
        ("sum(real(sign(z)))", [0, (16 - 12j) / 125]),
        ("norm(z * 0)", [0, 0]),
        ("norm(z, 3) + std(z * 0)", [0, 0.6 + 0.8j]),
        ("real(prod(z))", [3 - 4j, 0]),
        ("sum(where(z != 0, log(abs(z)), 0))", [0, (3 + 4j) / 25]),
        ("sum(sqrt(real(z))[1:])", [0, 0.5 / 3**0.5]),
        ("max(sqrt(real(z)))", [0, 0.5 / 3**0.5]),
        ("max(real(z) * [1, 0] + imag(z) - [0, 4])", [0.5 + 0.5j, 0.5j]),
        ("sum(maximum(real(z), 0) + clip(imag(z), 0, 4))", [0.5 + 1j, 1 + 1j]),
        ("sum(eigvalsh(diag(z - [0, 3 + 4j])))", [1, 1]),
    ],
)
def test_points_without_a_derivative_and_values_that_are_not_chosen(daemon, loss, want):
    got = daemon.eval(f"grad({loss}, z)", z=np.array([0, 3 + 4j]))
    assert_allclose(got, want, rtol=1e-14, atol=1e-15)


def test_equal_eigenvalues_do_no_harm_if_their_vectors_are_not_used(daemon):
    program = "v = eigh(a)[1][:, -1]; grad(v[0] * v[2], a)"
    want = np.zeros((3, 3))
    want[2, 0] = 0.5
    assert_allclose(daemon.eval(program, a=np.diag([1.0, 1, 3])), want, atol=1e-14)
    # The vectors of equal values have no gradient, even where what is made from them has one.
    program = "w, v = eigh(a); grad((v * exp(w) @ v.T)[0, 1], a)"
    assert np.isnan(daemon.eval(program, a=np.eye(3))).any()


@pytest.mark.parametrize("dtype", ["complex32", "bcomplex32", "complex64", "float16", "float32"])
def test_a_gradient_has_the_dtype_of_its_variable(daemon, rng, dtype):
    x = random_array(rng, (4, 64), dtype)
    program = "grad(mean(abs(fft(x * hanning(64))) ** 2), x)"
    result = daemon.run(program, {"x": x})
    wide = daemon.eval("x.astype(complex128)", x=x)
    assert result.dtype == dtype
    limit = {"bcomplex32": 4e-3, "complex32": 5e-4, "float16": 5e-4}.get(dtype, 5e-7)
    assert rel_error(result.value, wide * np.hanning(64) ** 2 / 2) < limit


def test_a_small_complex32_gradient_keeps_its_range(daemon, rng):
    x = random_array(rng, 64, "complex32")
    got = daemon.eval("grad(1e-12 * sum(abs(x)**2), x)", x=x)
    assert rel_error(got * 0.5e12, x) < 5e-4


@pytest.mark.parametrize(
    ("program", "words"),
    [
        ("grad(sum(abs(eigvals(diag(x)))), x)", "eigvals has no gradient"),
        ("grad(sum(qr(diag(x), 'raw')[0]), x)", "qr has no gradient"),
        ("grad(sum(nextafter(x, 9)), x)", "nextafter has no gradient"),
        ("grad(sum(x.view(int64).view(float64)), x)", "view has no gradient"),
        ("grad(sum(peak_prominences(x[[1, 2, 0]], [1])[0]), x)", "peak_prominences has no grad"),
        ("grad(sum(firwin(9, x[0])), x)", r"\(firwin\): it has no gradient by a number"),
        ("grad(argmax(x), x)", "argmax gives int64"),
        ("grad(x * 2, x)", "loss must be one real number"),
        ("grad(sum(x) * 1j, x)", "loss must be one real number"),
        ("i = arange(3); grad(sum(x * i), i)", "x must be a real or complex array"),
        ("grad(sum(x), 2.0)", "x must be a real or complex array"),
        ("grad(sum(x), x[0])", "not computed from x itself"),
        ("vjp(x * 2, x, x[:2])", r"v must have the shape of y, \(3,?\)"),
        ("vjp(x * 2, x, x * 1j)", "v must be real"),
        ("vjp((x, x), x, (x,))", "sequence of 2"),
        ("grad(qr(x[:, None], 'complete')[0][0, 2], x)", "arbitrary vectors that complete a basis"),
    ],
)
def test_refusals(daemon, program, words):
    with pytest.raises(c32.Error, match=words):
        daemon.eval(program, x=X)


def test_what_has_no_gradient_may_be_a_constant(daemon):
    program = "grad(sum(x * stop_gradient(nextafter(x, 9))) + sum(nextafter(y, 0)), x)"
    assert_allclose(daemon.eval(program, x=X, y=X), X)


@pytest.mark.parametrize(
    ("loss", "words"),
    [("sum(floor(x))", "through floor"), ("sum(y[argsort(x)])", "argsort"), ("sum(y)", "not comp")],
)
def test_a_zero_gradient_says_why(daemon, loss, words):
    inputs = {"x": X, "y": X} if "y" in loss else {"x": X}
    result = daemon.run(f"grad({loss}, x)", inputs)
    assert_array_equal(result.value, [0, 0, 0])
    assert len(result.warnings) == 1 and words in result.warnings[0]


def test_a_bad_index_fails_the_gradient_too(daemon):
    for loss in (
        "sum(x[i])",
        *(f"sum(scan(lambda c, k: ({step}, None), x, i)[0])" for step in ("c * x[k]", "c + c[k]")),
    ):
        with pytest.raises(IndexError):
            daemon.eval(f"grad({loss}, x)", x=X, i=np.array([0, 3]))


# ---- Loops ----

LOOPS = [
    "scan(lambda c, x: (0.9 * c + x, c * x), a[0], a)[1]",
    "scan(lambda c, x: (sin(c * (w * 0.3)) + x * b, None), 0, a, reverse=True)[0]",
    "scan(lambda c, x: ((c[1] * x, c[0] + w), abs(c[0])), (b, a[0]), a)[1]",
    "scan(lambda c, x: (fft(c * x, norm='ortho') * b, sum(c)), b, a)[1]",
    "scan(lambda c, x: (tanh(a[:5] @ c / 3), c), b, length=4)[1]",
    "scan(lambda c, x: (c, x * c[0] * w), b, a)[1]",
    "scan(lambda c, x: (None, x * x * b), None, a)[1]",
    "scan(lambda c, k: (c * b[k] + 1, c), w * 1j, array([0, 3, 3, 1]))[1]",
    "scan(lambda c, x: ((c[0] + 1, c[1] * x + c[0]), None), (0, b), a)[0][1]",
    "scan(lambda c, x: (c * stop_gradient(a[0] * 0 + 1) + x, None), b, a[:0])[0]",
    "scan(lambda c, x: (scan(lambda d, y: (d * y * w + 1, d), c[0], x)[1] / 3, c), b, a)[1]",
    "scan(lambda c, x: (c - 0.01 * grad(sum(abs(c * x - w)**4), c), None), b / 4, a)[0]",
    "while_loop(lambda c: sum(abs(c)) < 50, lambda c: c * 1.3 + w * b / 10, a[0])",
    "while_loop(lambda c: sum(abs(c)) < 0, lambda c: c * w, b)",
    "def grow(c, x): return while_loop(lambda d: norm(d) < 9, lambda d: d * w + x / 9, c) / 4, c\n"
    "scan(grow, b, a)[1]",
]


@pytest.mark.parametrize("program", LOOPS)
def test_loops(daemon, rng, program):
    inputs = {"a": random_array(rng, (6, 5), "complex128"), "b": random_array(rng, 5, "complex128")}
    assert check_gradients(daemon, rng, program, inputs | {"w": np.array(1.4)})


@pytest.mark.parametrize(("steps", "reverse"), [(36, False), (41, False), (41, True)])
def test_checkpoints(daemon, rng, steps, reverse):
    step = "lambda c, x: (sin(c) * w + x, sum(c[:9]))"
    program = f"c, ys = scan({step}, tile(b, 12000), xs, reverse={reverse}); ys + mean(c**2)"
    inputs = {"b": rng.normal(size=5), "xs": rng.normal(size=steps), "w": np.array(0.9)}
    assert check_gradients(daemon, rng, program, inputs, twice=False)


def test_a_long_loop_keeps_few_of_its_carries(daemon):
    program = "step = lambda c, _: (ifft(fft(c * exp(1j * abs(c)**2)) * h), None)\n"
    program += "grad(sum(real(scan(step, x, length=1000)[0])), h)"
    x = Spec("complex64", (256, 1024))
    plan = daemon.explain(program, {"x": x, "h": Spec("complex64", (1024,))}, target="cuda")
    assert plan.peak_bytes < 100 * 256 * 1024 * 8


def test_the_gradient_of_an_element_wise_loop_is_element_wise(daemon):
    program = "step = lambda gain, x: (gain + rate * rate * (1 - abs(x * gain)), x * gain)\n"
    program += "grad(sum(abs(scan(step, ones(64), xs)[1] - 1)**2), rate)"
    plan = daemon.explain(
        program, {"xs": Spec("complex64", (9000, 64)), "rate": 0.1}, target="cuda"
    )
    print(plan.text)
    assert plan.kernels <= 5 and "loop" not in plan.text


# ---- Plans ----

HOLOGRAM = "grad(mean((abs(ifft2(fft2(exp(1j*p)) * h))**2 - t)**2), p)"


def test_the_backward_pass_fuses_with_the_forward_one(daemon):
    image = Spec("float32", (16, 1024, 1024))
    inputs = {"p": image, "t": image, "h": Spec("complex64", (1024, 1024))}
    plan = daemon.explain(HOLOGRAM, inputs, target="cuda")
    field_bytes = 16 * 1024 * 1024 * 8
    assert plan.kernels == 5
    assert plan.peak_bytes < 2.6 * field_bytes  # two fields, and the result


def test_an_adjoint_does_not_run_its_operator(daemon):
    inputs = {"x": Spec("complex64", (64, 1000)), "v": Spec("complex64", (64, 1000))}
    program = "vjp(ifft(fft(x, 2048) * h)[:, 24:1024], x, v)"
    plan = daemon.explain(program, inputs | {"h": Spec("complex64", (2048,))}, target="cuda")
    assert plan.kernels == 1
