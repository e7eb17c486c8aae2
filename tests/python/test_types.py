"""Types, names and mistakes are known at once, with no daemon."""

import inspect
import pydoc

import numpy as np
import pytest

import c32
from c32 import _connection, _signature


@pytest.fixture
def no_daemon(monkeypatch):
    monkeypatch.setattr(_connection, "_default", None)
    monkeypatch.setattr(_connection, "connect", lambda: pytest.fail("it connected"))


@pytest.fixture
def inferences(monkeypatch):
    """The ops that the compiler has been asked about."""
    asked, infer = [], _signature.infer

    def counted(form, scalars):
        asked.append(form[0])
        return infer(form, scalars)

    monkeypatch.setattr(_signature, "infer", counted)
    return asked


@pytest.mark.usefixtures("no_daemon")
@pytest.mark.parametrize(
    "expression",
    [
        "np.fft.rfft(x, n=20, axis=0)",
        "(x * 2.5 + 1j).sum(axis=-1, keepdims=True)",
        "x[1:, None, ::-2] > 0",
        "x @ x.T",
        "x * np.float64(2)",
        "x * np.float32(2)",
        "x * np.sqrt(2)",
        "x / (2 * np.sqrt(np.float32(2)))",
        "x * [1.0, 2, 3, 4, 5, 6]",
        "np.add([1, 2], [3, 4])",
        "np.add(1, 2)",
        "np.zeros((np.int64(2), np.int32(3)), 'f4').sum(axis=np.int64(1))",
        "np.roll(x, np.add(1, 1), 0)",
        "x.reshape(np.add(1, 1), np.int64(12))",
        "np.add.outer(x, x[0])",
        "np.add.reduce(x)",
    ],
)
def test_types_are_numpy_s(expression):
    got, want = (eval(expression, {"np": xp, "x": xp.ones((4, 6), xp.float32)}) for xp in (c32, np))
    assert isinstance(got, c32.Array)
    assert (got.dtype, got.shape) == (want.dtype, want.shape)


@pytest.mark.usefixtures("no_daemon")
def test_plain_results_are_plain():
    x = c32.ones((4, 6))
    assert (c32.shape(x), c32.size(x), c32.ndim(x)) == ((4, 6), 24, 2)
    assert type(c32.unravel_index(c32.arange(3), (2, 2))) is tuple
    assert int(c32.ceil(c32.log2(1000))) == 10 and {c32.sqrt(4): "two"}[2] == "two"


@pytest.mark.usefixtures("no_daemon")
def test_only_what_exists_has_a_name():
    assert not hasattr(c32, "fftt") and not hasattr(c32.ones(1), "fftt")
    assert {"asarray", "fftshift", "asin"} <= set(dir(c32)) and "ifft" in dir(c32.fft)
    assert "axis" in inspect.signature(c32.fft.fft).parameters
    for module in c32, c32.fft, c32.linalg, c32.random, c32.signal:
        assert "FUNCTIONS" in pydoc.render_doc(module, renderer=pydoc.plaintext)


@pytest.mark.usefixtures("no_daemon")
def test_new_floats_integers_and_offsets_need_no_inference(inferences):
    x = c32.ones((301, 7), c32.float32)
    for step in range(129, 256):
        y = (x * (step / 7) + step)[step : step + 32] - x[step]
        assert y.shape == (32, 7)
    assert len(inferences) <= 7


@pytest.mark.usefixtures("no_daemon")
def test_a_value_that_decides_a_shape_is_never_forgotten():
    for _ in range(2):
        assert [len(c32.arange(0, stop, 0.5)) for stop in (1.0, 2.0, 4.0)] == [2, 4, 8]
        assert [c32.ones(8).reshape(n, -1).shape for n in (2, 4)] == [(2, 4), (4, 2)]
        assert [c32.ones(8)[start:].shape for start in (2, 3)] == [(6,), (5,)]


@pytest.mark.usefixtures("connection")
def test_an_array_gives_its_value_where_a_number_must_be_known():
    size, rate = c32.asarray([3, 5]).max(), c32.asarray([8.0]).sum()
    assert c32.ones((size, 2)).shape == (5, 2) and c32.arange(9)[:size].shape == (5,)
    want = np.asarray(c32.firwin(5, 1.0, fs=8.0))
    for fs in rate, np.float64(8), c32.sqrt(64):
        np.testing.assert_array_equal(c32.firwin(size, np.float64(1), fs=fs), want)


@pytest.mark.usefixtures("connection")
def test_a_shape_that_depends_on_data_is_known_after_its_line():
    x = c32.asarray([[3, 0, 1], [0, 5, 3]])
    assert [x[x > limit].shape for limit in (0, 3, 9)] == [(4,), (1,), (0,)]
    rows, columns = c32.nonzero(x)
    assert (len(rows), (10 * rows + columns).tolist()) == (4, [0, 2, 11, 12])
    values, counts = c32.unique(x, return_counts=True)
    assert (values.tolist(), counts.tolist()) == ([0, 1, 3, 5], [2, 1, 2, 1])
    assert c32.bincount(x.ravel()).tolist() == [2, 1, 0, 2, 0, 1]


def test_a_prepared_function_may_have_shapes_that_depend_on_data():
    @c32.prepare
    def strong(x, limit):
        x += 1
        return x[x > limit]

    x, host = c32.asarray([3, 0, 1]), np.array([3, 0, 1])
    assert [strong(each, 1.5).tolist() for each in (x, host)] == [[4, 2], [4, 2]]
    assert x.tolist() == host.tolist() == [4, 1, 2]
    assert [y.tolist() for y in strong.map([x, x], [4.5, 4.5])] == [[5], [6]]
    with pytest.raises(TypeError, match="depends on data"):
        c32.prepare(lambda x: {"x": x[x > 0]}).repeat(2, x)
