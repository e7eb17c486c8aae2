"""c32.grad, value_and_grad, vjp and stop_gradient."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import c32
from support import random_array, rel_error

pytestmark = pytest.mark.usefixtures("connection")

X = np.array([0.5, -1.5, 2.0])


def cubes(x):
    return (x**3).sum()


def test_value_and_grad():
    value, gradient = c32.value_and_grad(cubes)(c32.asarray(X))
    assert_allclose(value, cubes(X))
    assert_allclose(gradient, 3 * X**2)
    assert isinstance(gradient, c32.Array) and c32.grad(cubes).__name__ == "cubes"


def test_argnums_and_keywords():
    def f(x, k, y, scale=1):
        return (x * y**k).sum() * scale

    by_y, by_x = c32.grad(f, (-1, 0))(X, 2, X + 1, scale=3)
    assert_allclose(by_x, 3 * (X + 1) ** 2)
    assert_allclose(by_y, 6 * X * (X + 1))


def test_one_array_in_two_roles():
    x = c32.asarray(X)
    assert_allclose(c32.grad(lambda a, b: (a * b**2).sum())(x, x), X**2)
    assert_allclose(c32.grad(lambda a: (a * x).sum())(x), X)
    assert_array_equal(c32.grad(lambda a: x.sum())(x), [0, 0, 0])


def test_trees_and_aux():
    def f(p):
        y = p["gain"] * p["taps"][0] + p["taps"][1]
        return y.sum(), {"y": y, "count": 3}

    p = {"gain": 2.0, "taps": (X.astype("f4"), X.astype("f4"))}
    gradient, aux = c32.grad(f, has_aux=True)(p)
    assert_allclose(gradient["gain"], X.sum())
    assert_allclose(gradient["taps"], [[2, 2, 2], [1, 1, 1]])
    assert aux["y"].dtype == gradient["taps"][0].dtype == "float32" and aux["count"] == 3
    assert_allclose(aux["y"], 3 * X)


def test_derivatives_of_any_order():
    third = c32.grad(c32.grad(c32.grad(c32.sin)))
    assert_allclose(third(0.3), -np.cos(0.3))
    # The inner gradient is by its own argument, though that has the outer one's value.
    assert c32.grad(lambda x: x * c32.grad(lambda y: x + y)(x))(1.0) == 1


def test_vjp_gives_the_adjoint(rng):
    coils, x = random_array(rng, (3, 8, 8), "complex64"), random_array(rng, (8, 8), "complex64")
    y, pull = c32.vjp(lambda x: c32.fft.fft2(coils * x)[:, ::2], x)
    assert rel_error(np.asarray(y), np.fft.fft2(coils * x)[:, ::2]) < 1e-6
    for _ in range(2):
        full = np.zeros((3, 8, 8), complex)
        full[:, ::2] = v = random_array(rng, y.shape, "complex64")
        (got,) = pull(v)
        assert rel_error(np.asarray(got), (coils.conj() * np.fft.ifft2(full)).sum(0) * 64) < 1e-6


def test_vjp_of_several_results():
    (a, i), pull = c32.vjp(lambda x, y: (x * y, x.argmax()), X, 2.0)
    assert_allclose(a, 2 * X)
    by_x, by_y = pull((X, 0))
    assert_allclose(by_x, 2 * X)
    assert (i, by_y) == (2, X @ X)


def test_y_and_its_pull_back_share_their_noise():
    y, pull = c32.vjp(lambda x: x * c32.random.normal(size=3), np.ones(3))
    assert_array_equal(np.asarray(y), pull(np.ones(3))[0])


def test_writes_views_and_masks():
    def f(x):
        y = c32.zeros(4)
        y[1:] = x
        y[2] *= 10
        x *= 2
        y[y > 1] = 0
        return y.sum() + (x[x > 0] ** 2).sum() + x[np.array([False, True, False])].sum()

    x = c32.asarray(X)
    assert_allclose(c32.grad(f)(x), [1 + 4, 10 + 2, 16])
    assert_array_equal(x, X)


def test_python_may_branch_on_values():
    seen = []

    def f(x):
        while x.sum() < 5:
            x = x * 2
        seen.extend([float(c32.stop_gradient(x.sum())), x])
        return x[int(x.argmax())]

    assert_array_equal(c32.grad(f)(X), [0, 0, 8])
    assert seen[0] == 8
    assert_array_equal(seen[1], 8 * X)


@pytest.mark.parametrize(
    ("f", "words"),
    [
        (lambda x: float(x.sum()) * x[0], "into Python or NumPy has no gradient"),
        (lambda x: np.asarray(x).sum(), "into Python or NumPy has no gradient"),
        (
            lambda x: c32.signal.find_peaks(-x, prominence=0)[1]["prominences"].sum(),
            "peak_prominences has no gradient",
        ),
        (lambda x: c32.signal.firwin(9, x[0]).sum(), "firwin, by cutoff, has no gradient"),
        (lambda x: c32.roots(x).real.sum(), "roots, which runs on the host, has no gradient"),
        (lambda x: c32.nextafter(x, 9).sum(), "nextafter has no gradient"),
        (lambda x: x, "one real number"),
        (lambda x: x.sum() * 1j, "one real number"),
        (lambda x: (x.sum(), x), "one real number"),
        (lambda x: x.argmax(), "one real number, not int64"),
        (c32.prepare("sum(x)"), "being differentiated"),
    ],
)
def test_refusals_come_at_the_call(f, words):
    with pytest.raises(TypeError, match=words):
        c32.grad(f)(X)
    assert_allclose(c32.grad(cubes)(X), 3 * X**2)


@pytest.mark.parametrize(
    "line",
    [
        "np.linalg.lstsq(x.reshape(6, 2), x[:6] ** 2)[:2]",
        "np.linalg.lstsq(x.reshape(6, 2), b=x.reshape(6, 2) ** 2, rcond=1e-9)",
        "np.linalg.lstsq(np.ones((12, 2)), x)",
        "np.compress(x[:3] > 0, x.reshape(4, 3), axis=-1), np.extract(x > 0, x.reshape(4, 3))",
        "np.delete(x.reshape(4, 3), x[:4] > 0, 0), np.delete(x, np.argsort(x)[:2])",
        "x.reshape(4, 3).repeat([1, 0, 2], 1), np.repeat(a=x, repeats=np.argsort(x))",
        "np.insert(x, x > 0, x[0])",
        "np.trim_zeros(np.pad(x, 2)), np.trim_zeros(np.pad(x, (1, 3)), 'b')",
        "np.unique(np.tile(x, 2)), *np.unique(x.reshape(4, 3), True, False, True, 0)",
        "*np.unique_all(x), *np.unique(x, return_inverse=True), np.union1d(x[:5], 2 * x[3:])",
        "np.intersect1d(x[:7], x[4:]), np.setdiff1d(ar2=x[4:], ar1=x[:7])",
        "np.bincount(np.argsort(x) % 3, x, minlength=5), np.bincount([0, 2], weights=x[:2])",
        "x[np.nonzero(x)], x[np.flatnonzero(x)], x[np.where(x)], x[np.argwhere(x)]",
        "x[signal.find_peaks(x, width=0)[0]]",
        "*signal.find_peaks(x, -9, threshold=0)[1].values(),",
    ],
)
def test_shapes_that_depend_on_data(rng, line):
    def results(x):
        value = eval(f"({line})", {"x": x, "np": c32, "signal": c32.signal})
        return value if isinstance(value, tuple) else (value,)

    def loss(x):
        ys = [c32.ravel(y) for y in results(x)]
        return sum(c32.sin(y + c32.arange(y.size)).sum() for y in ys), results(x)

    x, step = map(c32.asarray, rng.standard_normal((2, 12)))
    gradient, found = c32.grad(loss, has_aux=True)(x)
    for y, wanted in zip(found, results(x), strict=True):
        assert_allclose(np.asarray(y), np.asarray(wanted), atol=1e-12, strict=True)
    slope = (loss(x + 1e-6 * step)[0] - loss(x - 1e-6 * step)[0]) / 2e-6
    assert_allclose(gradient @ step, slope, rtol=1e-6)


def test_bad_arguments():
    with pytest.raises(TypeError, match="not by int64"):
        c32.grad(cubes)(np.arange(3))
    with pytest.raises(TypeError, match="1 positional"):
        c32.grad(cubes, 1)(X)
    with pytest.raises(ValueError, match="twice"):
        c32.grad(cubes, (0, -1))(X)
    with pytest.raises(ValueError, match="shape of y"):
        c32.vjp(c32.sin, X)[1](np.ones(4))


def test_with_prepared_functions_and_loops():
    assert_allclose(c32.prepare(lambda x: c32.grad(cubes)(x))(X), 3 * X**2)
    assert_allclose(c32.prepare(c32.grad(cubes))(X), 3 * X**2)
    assert_allclose(c32.grad(c32.prepare(cubes))(X), 3 * X**2)
    product = c32.grad(lambda x: c32.scan(lambda c, x: (c * x, None), 1.0, x)[0])
    assert_allclose(product(X), X.prod() / X)
    doubled = c32.grad(lambda x: c32.while_loop(lambda c: c < 9, lambda c: c * x, x))
    assert [float(doubled(x)) for x in (2.0, 4.0, 10.0)] == [32, 8, 1]
    descent = c32.scan(lambda x, _: (x - c32.grad(cubes)(x) / 100, None), X, length=2)[0]
    once = X - 0.03 * X**2
    assert_allclose(descent, once - 0.03 * once**2)


def test_a_long_function_is_not_cut():
    def f(x):
        for _ in range(600):
            x = x * 1.001 + 0.5
        return x.sum()

    assert_allclose(c32.grad(f)(X), [1.001**600] * 3)


def test_a_descent_plans_its_step_once(daemon, rng):
    target = c32.asarray(random_array(rng, 64, "complex64"))
    step = c32.value_and_grad(lambda x, weight: weight * (abs(c32.fft.fft(x) - target) ** 2).mean())
    x, counts = c32.zeros(64, "complex64"), []
    for i in range(30):
        loss, gradient = step(x, 1 + i / 100)
        x = x - 0.25 * gradient
        float(loss)
        counts.append(len(c32._connection.current()._recipes))
    assert counts[-1] == counts[4]
    assert rel_error(np.asarray(x), np.fft.ifft(np.asarray(target))) < 1e-5


def test_in_a_stream_it_is_the_gradient_of_each_chunk(rng):
    x, taps = random_array(rng, 4000, "complex64"), random_array(rng, 4, "complex64")
    y = np.convolve(x, taps)[: len(x)]
    program = "h = h - 0.4 * grad(mean(abs(lfilter(h, [1], x) - y)**2), h); fit = h"
    stream = c32.stream(program, ["fit"], h=np.zeros(4, "complex64"))
    for start in range(0, len(x), 100):
        h = stream.push(x=x[start : start + 100], y=y[start : start + 100])["fit"]
    assert rel_error(np.asarray(h), taps) < 1e-5


@pytest.mark.parametrize(
    ("op", "f"),
    [
        ("round", lambda x: c32.round(x, 1)),
        ("heaviside", lambda x: c32.heaviside(x, 0.5)),
        ("copysign", lambda x: c32.copysign(2, x)),
        ("where", lambda x: c32.where(x, 1.0, 2.0)),
    ],
)
def test_a_piecewise_constant_op_is_named(op, f):
    with pytest.warns(c32.ServerWarning, match=f"passes through {op},"):
        assert_array_equal(c32.grad(lambda x: f(x).sum())(X), 0)
