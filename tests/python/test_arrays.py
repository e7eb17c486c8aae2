"""Lazy arrays."""

import copy
import operator

import numpy as np
import pytest

import c32
from support import random_array, rel_error, stored, widen

pytestmark = pytest.mark.usefixtures("connection")

ARITHMETIC = "add sub mul truediv pow matmul".split()
ON_INTEGERS = "floordiv mod and_ or_ xor lshift rshift lt le gt ge eq ne".split()


def test_pulse_compression_is_one_graph(connection, rng):
    x, h = random_array(rng, (8, 256), "complex64"), random_array(rng, 256, "complex64")
    runs = connection.status()["devices"][0]["runs"]
    y = c32.fft.ifft(c32.fft.fft(c32.asarray(x)) * h)
    assert (y.shape, y.dtype, y.ndim, y.nbytes, len(y)) == (x.shape, x.dtype, 2, x.nbytes, 8)
    assert rel_error(y, np.fft.ifft(np.fft.fft(x.astype(complex)) * h)) < 1e-6
    assert connection.status()["devices"][0]["runs"] == runs + 1


def test_explain():
    plan = c32.explain(2 * c32.asarray(np.ones(1024)) + 1, target="cuda", source=True)
    assert (plan.kernels, plan.bytes_moved) == (1, 16384) and "__global__" in str(plan)


@pytest.mark.parametrize("name", ARITHMETIC + ON_INTEGERS)
def test_operators_with_numpy_on_either_side(rng, name):
    apply = getattr(operator, name)
    if name in ARITHMETIC:
        a, b = random_array(rng, (2, 4, 4), "complex128")
    else:
        a, b = rng.integers(1, 9, (2, 4, 4))
    for got in apply(c32.asarray(a), b), apply(a, c32.asarray(b)):
        assert isinstance(got, c32.Array)
        np.testing.assert_allclose(got, apply(a, b), rtol=1e-13, strict=True)


@pytest.mark.parametrize(
    "expression",
    [
        "2 - x / 3j",
        "-abs(+x) ** 2",
        "~(x.real > x.imag)",
        "x[1, ::-2, None, ...]",
        "x[np.int64(1) :, [2, 0]]",
        "x[np.array([1, 1, 0])]",
        "x.T",
        "x.mT",
        "x.conj().reshape(6, 4).sum(axis=0, keepdims=True)",
        "x.astype(np.complex128)",
        "x * np.float64(2)",
        "np.exp(x)",
        "np.conjugate(x)",
        "np.mean(x, axis=1)",
        "np.reshape(x, (4, 6))",
        "np.take(x, [2, 0], axis=1)",
        "np.searchsorted(xp.sort(x.real.ravel()), 0.5)",
        "x.astype(np.complex128, copy=False)",
        "divmod(x.real, 0.25)[0]",
        "divmod(7, x.real)[0]",
        "xp.where(x.real > 0, x, 0)",
        "xp.concatenate([x, 2 * x], axis=-1)",
        "xp.linalg.norm(x, axis=1)",
        "xp.fft.fftshift(x, axes=(1, 2))",
    ],
)
@pytest.mark.filterwarnings("ignore:input .* widens the rest")
def test_expressions_mean_what_they_do_in_numpy(rng, expression):
    x = random_array(rng, (2, 3, 4), "complex64")
    got = eval(expression, {"np": np, "xp": c32, "x": c32.asarray(x)})
    want = eval(expression, {"np": np, "xp": np, "x": x})
    assert isinstance(got, c32.Array)
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    assert rel_error(got, want) < 1e-6


@pytest.mark.parametrize(
    "expression",
    [
        "np.spacing(x)",
        "np.negative(x, out=np.zeros((2, 2)), where=x > 2)",
        "operator.iadd(np.ones((2, 2)), x)",
    ],
)
def test_ufuncs_that_the_server_lacks_run_on_the_host(expression):
    x = np.array([[1.0, 2.0], [4.0, 8.0]])
    got, want = (
        eval(expression, {"np": np, "operator": operator, "x": each})
        for each in (c32.asarray(x), x)
    )
    assert type(got) is np.ndarray
    np.testing.assert_array_equal(got, want, strict=True)


@pytest.mark.parametrize(
    "draw",
    [
        lambda: c32.random.normal(size=8),
        lambda: c32.normal(8, seed=None),
        lambda: c32.uniform(0, 1, 8, None),
    ],
)
def test_random_arrays_differ_from_each_other_and_never_change(draw):
    a, b = draw(), draw()
    together = np.asarray(c32.stack([b, a]))
    np.testing.assert_array_equal(together, [b, a])
    assert not np.isin(a, b).any()


def test_a_seed_is_kept_and_compiles_nothing(daemon):
    want = daemon.eval("normal(size=8, seed=5)")
    for got in c32.normal(size=8, seed=5), c32.normal(0, 1, 8, 5):
        np.testing.assert_array_equal(got, want)
    plans = (c32.explain(c32.normal(size=8), target="cuda", source=True) for _ in range(2))
    first, second = (plan.text[plan.text.index("#include") :] for plan in plans)
    assert first == second


def test_python_s_scalars_are_weak_and_constructors_are_not():
    x = c32.asarray(np.ones(1000), c32.complex32)
    ramp = c32.exp(2j * c32.pi * 123.456 * c32.arange(1000))
    assert ((x * 2j).dtype, (x * ramp).dtype) == (c32.complex32, np.complex128)
    x *= ramp
    assert x.dtype == c32.complex32
    assert rel_error(x, np.exp(2j * np.pi * 123.456 * np.arange(1000))) < 3e-4


def test_several_results_unpack():
    rows, columns = c32.unravel_index(c32.asarray([5, 7]), (2, 4))
    assert (rows.tolist(), columns.tolist()) == ([1, 1], [1, 3])


def test_conversions_to_python():
    x = c32.asarray([1.5, 2.5])
    assert (float(x[0]), int(x[1]), complex(x[0] * 1j), x.sum().item()) == (1.5, 2, 1.5j, 4)
    assert "ab"[x.argmax()] == "b"
    assert (f"{x.sum():.2f}", round(x[0]), round(x[0] / 7, 1)) == ("4.00", 2, 0.2)
    assert 2.5 in x[None] and 2 not in x[None]
    assert copy.deepcopy([x])[0].tolist() == [1.5, 2.5]
    assert x[0] < x[1] and not x[0] == x[1]  # noqa: SIM201
    with pytest.raises(ValueError, match="ambiguous"):
        bool(x)


def test_compute_shares_one_run(connection):
    x = c32.exp(c32.asarray([0.0, 1.0]))
    runs = connection.status()["devices"][0]["runs"]
    double, total = c32.compute(2 * x, x.sum())
    np.testing.assert_allclose(double, [2, 2 * np.e])
    np.testing.assert_allclose(total, 1 + np.e)
    assert connection.status()["devices"][0]["runs"] == runs + 1


def test_an_operand_is_copied_when_it_is_used():
    h = np.ones(3)
    y = c32.zeros(3) + h
    h[:] = 7
    assert y.tolist() == [1, 1, 1]


def test_a_chain_may_be_deeper_than_the_stack():
    x = c32.asarray([0])
    for _ in range(3000):
        x = x + 1
    assert x.tolist() == [3000]


@pytest.mark.parametrize(
    "x",
    [
        np.arange(12.0).reshape(3, 4).T,
        np.arange(12, dtype=">c8")[::-3],
        np.array([65535], np.uint16),
        np.zeros((0, 3), np.complex64),
        np.float16(1.5),
        np.broadcast_to(True, (2, 2)),
    ],
    ids=["fortran", "big-endian", "uint16", "empty", "0-d", "broadcast"],
)
def test_any_layout_goes_up_and_down(x):
    got = np.asarray(c32.asarray(x))
    assert got.shape == x.shape and (got == x).all()


@pytest.mark.parametrize(
    "dtype", [c32.complex32, c32.bcomplex32, c32.ci8, c32.cu8, c32.ci16], ids=str
)
def test_own_dtypes_keep_their_bits_and_widen_exactly(rng, dtype):
    records = random_array(rng, (3, 5), dtype.name)
    x = c32.asarray(records)
    assert x.dtype is dtype
    np.testing.assert_array_equal(x.raw(), records, strict=True)
    np.testing.assert_array_equal(np.asarray(x), widen(records), strict=True)


def test_asarray_rounds_once(rng):
    values = random_array(rng, 4096, "complex128")
    np.testing.assert_array_equal(
        c32.asarray(values, "complex32").raw(), stored(values, "complex32")
    )


def test_overflow_warns_and_scaling_cures_it():
    values = np.array([1e6 + 2e6j, -3e6], np.complex64)
    with pytest.warns(c32.ServerWarning, match="scale") as caught:
        c32.asarray(values).astype(c32.complex32).compute()
        c32.synchronize()
    assert caught[0].filename == __file__
    x = c32.asarray(values, c32.complex32, scale="auto")
    assert x.exponent == 7
    np.testing.assert_array_equal(x, widen(stored(values / 128, "complex32")) * 128)


@pytest.mark.parametrize(
    "statement, error, message",
    [
        ("x + x[:2]", ValueError, "^add: .*do not broadcast"),
        ("x[3]", IndexError, "out of bounds for axis 0 with size 3"),
        ("x[[0, -4]]", IndexError, "-4 is out of bounds"),
        ("x[0, 0]", IndexError, "too many indices"),
        ("x[1.0]", IndexError, "valid indices"),
        ("x[::0]", ValueError, "step cannot be zero"),
        ("x[:1.5]", TypeError, "slice indices"),
        ("np.asarray(x + 2**1024)", OverflowError, "too large"),
        ("x.astype('c32')", TypeError, "ambiguous"),
        ("c32.asarray(['a'])", TypeError, "only numbers"),
        ("c32.asarray(np.zeros((1,) * 17))", ValueError, "at most 16 axes"),
        ("x.raw(out=np.empty(4))", ValueError, r"float64 \(3,\)"),
        ("x.raw(out=[0, 0, 0])", ValueError, "out must be"),
        ("len(x[0].compute())", TypeError, "0-d"),
        ("iter(x[0])", TypeError, "0-d"),
        ("x[0][...] = 1", TypeError, "scalar cannot be changed"),
        ("x += 1j", TypeError, "cannot cast complex128 to float64"),
        ("x += x[:, None]", ValueError, r"shape \(3, 3\), but out has \(3,\)"),
        ("c32.broadcast_to(x, (2, 3))[0] = 1", ValueError, "read-only"),
        ("c32.from_dlpack([1])", TypeError, "list has no __dlpack__"),
    ],
)
def test_mistakes_are_named(statement, error, message):
    x = c32.asarray([1.0, 2.0, 3.0])
    with pytest.raises(error, match=message) as caught:
        exec(statement, {"np": np, "c32": c32, "x": x})
    assert isinstance(caught.value, c32.Error)
    assert x.sum().item() == 6


@pytest.mark.parametrize(
    "statement, error, message",
    [
        ("x.fftt()", AttributeError, "'fftt'"),
        ("c32.fftt", AttributeError, "'fftt'"),
        ("x.astype('complex64\\0')", ValueError, "NUL"),
        ("c32.Array([1])", TypeError, "asarray"),
        ("c32.names[1]", TypeError, "not int"),
    ],
)
def test_python_s_own_mistakes_are_named(statement, error, message):
    with pytest.raises(error, match=message):
        exec(statement, {"c32": c32, "x": c32.asarray([1.0])})


@pytest.mark.parametrize("show", [str, repr, format])
@pytest.mark.parametrize(
    "expression",
    [
        "np.asarray([1.5, 2.5])",
        "np.asarray([1.5, 2.5]).sum()",
        "np.asarray(2, np.int32)",
        "np.asarray([[1j]], np.complex64)",
        "np.arange(24000).reshape(20, 3, 400) * 0.5",
        "np.zeros((0, 3))",
    ],
)
def test_values_are_shown_as_numpy_does(show, expression):
    assert show(eval(expression, {"np": c32})) == show(eval(expression, {"np": np}))


def test_printing_a_huge_array_computes_only_its_corners():
    assert str(c32.arange(10**12)).split()[-1] == "999999999999]"
    assert repr(c32.complex32([1j])) == "array([0.+1.j], dtype=c32.complex32)"
