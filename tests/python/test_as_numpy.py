"""The parts of NumPy that live in Python: each line must give what it gives in NumPy."""

import pickle
import platform
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.fft
import scipy.linalg
import scipy.ndimage
import scipy.signal
import scipy.stats

import c32

pytestmark = pytest.mark.usefixtures("connection")

START = "x = np.arange(24.0).reshape(4, 6) % 7; z = (x + 1j).astype(np.complex64); f = x.T * 2"

EXPRESSIONS = """
    np.mgrid[0:3, -1:1:5j]; np.mgrid[2:9:3]; np.mgrid[:1:0.25, 1:3]; np.mgrid[0:1:3j]
    np.ogrid[-2:2, 0:x.shape[0]:2]; np.ogrid[:x[0].argmax(), 3:1]; np.mgrid[0:1:1j, :2]
    np.r_[1:4, 0, x[0]]; np.r_[0:1:3j, [5, 6]]; np.r_[z[0], 1.5]; np.r_['1,2,0', x[0], x[1]]
    np.r_['0,2', x[0], x[1]]; np.c_[x[0], x[1]]; np.c_[x, x[:, 0]]; np.c_[1:3, 4:6]
    x[np.s_[1:, ::2]]
    np.searchsorted(np.full(2, 0.1, 'f4'), 0.1, 'right'); np.isin(np.full(2, 0.1, 'f4'), 0.1)
    np.setdiff1d(np.full(2, 0.1, 'f4'), 0.1); np.array_equal(np.full((), 0.1, 'f4'), 0.1)
    np.vdot(np.full(1, 100, 'i1'), 3); np.einsum('i,->i', np.full(2, 100, 'i1'), 3)
    isinstance(x, np.ndarray); isinstance(x.sum(), np.ndarray); isinstance(x.max(), np.floating)
    isinstance(x.argmax(), np.integer); isinstance(x[0, 0], float); isinstance(x, np.generic)
    np.isscalar(x[0, 0]); np.isscalar(np.asarray(1)); np.iscomplexobj(z); np.isrealobj([1j])
    np.issubdtype(z.dtype, np.complexfloating); np.isdtype(x.dtype, ('integral', np.float64))
    np.can_cast(z, np.float64); np.promote_types('i1', 'u1'); np.iinfo(np.int8).min; np.intp
    np.allclose(x, x + 1e-9); np.array_equal(x, x.T); np.size(x, 1); np.shape([[1]]); np.ndim(2)
    x.flat[7]; f.flat[3:9]; list(x[0].flat); np.sum(x.flat); x.strides; f.strides
    z.imag[::-2].strides
    x.flags['C_CONTIGUOUS']; f.flags.f_contiguous; x.diagonal().flags.writeable; np.isfortran(f)
    f.tobytes('A'); f.ravel('K'); f.reshape(-1, order='A'); np.ones((2, 3), order='F').strides
    np.fft.fft(f).strides; np.add(x, 1, order='F').strides; x.conj() is x
    np.shares_memory(x[::2], x[1::2]); np.shares_memory(x[0], x[:, 0]); np.may_share_memory(x, f)
    np.shares_memory(z.real, z.imag); np.shares_memory(f, f.ravel())
    np.shares_memory(f, f.T.ravel())
    np.frombuffer(x.tobytes()); np.triu_indices(3); np.apply_along_axis(np.sort, 0, x)
    np.polyfit(x[0], x[1], 1); np.fromfunction(lambda i, j: i + j, (2, 2)); np.real_if_close(z - 1j)
    np.unique_counts(x).counts; np.linalg.slogdet(x[:2, 1:3]).sign; np.linalg.LinAlgError
    np.lib.stride_tricks.as_strided(x[1:], (3, 2), (-8, 48)); np.rollaxis(x, 1)
    np.lib.stride_tricks.sliding_window_view(x[0], 3); np.zeros(2, device=x.device)
    np.max(x, 0, None, True); x.std(0, None, None, 1); np.take(x, [9], 0, None, 'clip')
    np.histogram(x, 'auto'); x == None; x.astype('>f4').tobytes(); x.byteswap(); bytes(x)
    np.frombuffer(b'abcd', '>i2').tobytes(); [float(v) for v in np.nditer(f[::-1])]
    hasattr(x.sum(), '__len__'); x.sum().is_integer(); round(z.real.mean(), 1); round(x.mean())
    isinstance(np.add, np.ufunc); isinstance(np.sum, np.ufunc)
    np.atleast_1d(x) is x; np.atleast_3d(x) is x; x.squeeze() is x; x == 'a'; f'{z[0, 1] / 3}'
    np.var(x, 0, None, None, 1); x.std(0, np.float32).dtype; np.median(x, 0, None, True)
    np.cumulative_sum(x[0]); np.cumulative_prod(x, axis=0); np.vander(x[0].astype('u8'))
    [(x * 9e3 - 1.5).astype(t) for t in ('i1', 'u1', 'i2', 'u2')] if wraps else 0
    [(x - 3.5).astype(t) for t in ('u4', 'u8')] if wraps else 0
    np.linalg.eigvals(np.diag(x[0])).dtype; np.linalg.eig(x[:2, :2]).eigenvectors.dtype
    np.linalg.eigvals([[0, 1], [-1, 0]]).dtype; np.linalg.eigvals(np.eye(2) + 0j).dtype
    (z * np.random.rand()).dtype; type(np.random.poisson()); type(np.random.choice(3))
    type(np.random.default_rng().normal()); np.random.default_rng().random(()).shape
    np.random.choice(z[0]).dtype; np.random.default_rng().integers(3).dtype
    np.dot(z, 2.0); np.outer(1, z[0]); np.kron(z.real, 2); np.convolve(x[0].astype('u1'), 1)
    np.diff(x, 0) is x; np.diff(x, n=1); np.linalg.matrix_power(v := x[:, :4], 1) is v
    np.trim_zeros(x[1, :2], 'b'); np.trim_zeros(x[0] * 0); np.trim_zeros(x[0], trim='f')
    np.zeros(2, device='cpu'); x.__array_namespace__() is np; np.testing.assert_equal(x, x + 0)
"""
PROGRAMS = [
    "x.flat[::5] = [1, 2]; r = x",
    "f.flat = 3; r = f",
    "f.reshape(-1)[0] = 9; r = f",
    "f.T.reshape(-1)[3:15] = 9; f[1:, 2] = -1; r = f",
    "np.rollaxis(x, 1)[0] = 9; r = x",
    "np.lib.stride_tricks.as_strided(f, (3,), (56,))[:] = 9; r = f",
    "v = np.lib.stride_tricks.as_strided(x, (2, 3), (8, 8)); x += 1; r = v",
    "r = np.zeros(6); np.spacing(x[0], out=r)",
    "r = np.zeros((4, 6)); np.cumsum(x, 0, None, r); np.clip(r, 1, 9, r)",
    "r = np.zeros((8, 6)); np.concatenate([x, x], 0, r)",
    "r = np.zeros((2, 4, 6)); np.stack([x, x], 0, r)",
    "r = np.zeros(()), np.zeros(()); np.max(x, None, r[0]); x.sum(None, None, r[1])",
    "r = np.zeros(2, complex); np.fft.fft(x[0, :2], None, -1, None, r)",
    "r = x; np.einsum('ii->i', x[:, :4])[:] += 1; np.einsum('ji', x)[0] = 9",
    "r = x; np.einsum('ij->i', x)[:] = 9; np.einsum('...j->j...', f)[1] = 9; r = x, f",
    "r = np.einsum('ij->ji', x); x += 1",
    "r = x; np.trim_zeros(x[0])[0] = 9",
    "r = x; x[0] = np.nan; np.nan_to_num(x, 0)",
    "r = np.meshgrid(x[0], x[1], copy=False); x += 1",
    "b = bytearray(2); np.frombuffer(b, 'u1')[0] = 3; r = bytes(b)",
    "x.flags.writeable = False; r = x[0].flags.writeable, x.copy().flags.writeable",
    "np.save(path / 'a.npy', f); r = np.load(path / 'a.npy'); r = r, r.strides",
    "np.savez(path / 'a.npz', z=z); r = np.asarray(np.load(path / 'a.npz')['z'])",
    "z.tofile(path / 'a'); r = np.fromfile(path / 'a', np.complex64)",
    "r = pickle.loads(pickle.dumps([f, x.sum()])); r = r, r[0].strides, np.isscalar(r[1])",
    "with np.errstate(divide='ignore', invalid='ignore'): r = 1 / x",
]


def assert_same(got, want):
    if isinstance(want, tuple | list):
        assert type(got) is type(want) and len(got) == len(want)
        for pair in zip(got, want):
            assert_same(*pair)
    elif isinstance(want, np.ndarray | np.generic):
        assert isinstance(got, c32.Array)
        np.testing.assert_allclose(np.asarray(got), want, rtol=1e-15, strict=True)
    else:
        assert type(got) is type(want) and got == want


LINES = [f"r = {each.strip()}" for each in EXPRESSIONS.strip().replace(";", "\n").split("\n")]


@pytest.mark.parametrize("program", LINES + PROGRAMS)
def test_as_in_numpy(program, tmp_path):
    # NumPy's casts of floats that are out of range depend on the processor.
    names = {"path": tmp_path, "pickle": pickle, "wraps": platform.machine() == "x86_64"}
    got, want = ({"np": module, **names} for module in (c32, np))
    for scope in got, want:
        exec(f"{START}\n{program}", scope)
    assert_same(got["r"], want["r"])


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("np.cumulative_sum(x)", ValueError),
        ("np.cumulative_prod(x, axis=None)", ValueError),
        ("np.fft.fft(x, 0)", ValueError),
        ("np.arange(1, 4) ** -1", ValueError),
        ("np.histogram(x, 'auto', weights=x)", TypeError),
        ("np.var(x, 0, 1)", TypeError),
        ("x.std(0, np.int64(1))", TypeError),
        ("np.nanstd(x, 0, 1)", TypeError),
        ("[np.random.normal(0, scale, 3) for scale in (1.0, 2.0, -1.0)]", ValueError),
        ("np.random.default_rng(0).normal(0, np.array([1, -1])).tolist()", ValueError),
    ],
)
@pytest.mark.parametrize("module", [np, c32])
def test_mistakes_raise_as_in_numpy(module, line, error):
    with pytest.raises(error):
        exec(f"{START}\n{line}", {"np": module})


def test_the_ops_own_order_of_arguments():
    x = c32.eye(2)
    assert x.max(0, True).shape == (1, 2)
    assert x.max(0, x.any()).shape == (1, 2)


def test_a_complex_scalar_converts_with_a_warning():
    with pytest.warns(np.exceptions.ComplexWarning):
        assert float(c32.vdot([3 + 4j], [3 + 4j])) == 25


def test_prepared_functions_have_the_same_dtypes():
    x = c32.eye(2, dtype=np.float32)
    assert c32.prepare(lambda x: x * c32.random.rand())(x).dtype == np.float32
    want = np.linalg.eigvals(np.asarray(x)).dtype
    assert c32.prepare(lambda x: c32.linalg.eigvals(x))(x).dtype == want


def test_what_cannot_be_done_raises():
    x = c32.zeros(4)
    with pytest.raises(ValueError, match="does not trap"):
        c32.errstate(divide="raise")
    with pytest.raises(ValueError, match="outside the array's base"):
        c32.lib.stride_tricks.as_strided(x, (3,), (16,))
    with pytest.raises(ValueError, match="a device is a connection"):
        c32.ones(2, device="gpu")
    with pytest.raises(TypeError, match="little-endian"):
        x.view(">i8")
    with pytest.raises(TypeError, match="only numbers, not the dtype <U2"):
        c32.array(["HH", "VV"])
    with pytest.raises(AssertionError):
        c32.testing.assert_allclose(x, 1)
    with pytest.raises(AttributeError, match="'c32' has no attribute 'no_such_name'"):
        _ = c32.no_such_name
    x.setflags(write=False)
    with pytest.raises(ValueError, match="read-only"):
        x[1:] += 1


def test_c32_s_own_dtypes():
    assert c32.issubdtype(c32.complex32, c32.complexfloating)
    assert not c32.issubdtype(c32.complex32, c32.complex64)
    assert c32.isdtype(c32.ci16, "complex floating") and not c32.isdtype(c32.ci16, c32.complex64)
    assert c32.can_cast(c32.complex32, "c8") and not c32.can_cast("c8", c32.complex32)
    for values in [3e6 + 1e6j, 1], [1j]:
        x = c32.asarray(values, c32.complex32)
        copy = pickle.loads(pickle.dumps(x))
        assert copy.dtype == c32.complex32 and copy.tolist() == x.tolist()


def test_devices_are_connections(daemon, connection):
    with daemon.connect() as other:
        x = c32.asarray([1, 2])
        assert x.device is connection and x.to_device(connection) is x
        for y in x.to_device(other), c32.asarray(x, device=other), c32.arange(1, 3, device=other):
            assert y.device is other and y.tolist() == [1, 2]


# ---- Random values ----


def draws(rng):
    return [rng.normal(size=4).tolist(), rng.normal(size=4).tolist(), rng.gamma(2, size=4).tolist()]


def test_a_seed_decides_the_stream():
    first = draws(c32.random.default_rng(1))
    assert first == draws(c32.random.default_rng(1)) != draws(c32.random.default_rng(2))
    assert first[0] != first[1]
    c32.random.seed(1)
    assert draws(c32.random) == first
    rng = c32.random.default_rng(3)
    assert draws(pickle.loads(pickle.dumps(rng))) == draws(rng)


@pytest.mark.parametrize(
    "call",
    """
    normal(1, 2, 4000); standard_normal(4000, np.float32); uniform(-1, [[3]], (1, 4000))
    random(out=np.zeros(4000)); integers(3, 9, 4000, np.uint8, True); poisson(4.0, 4000)
    choice([1, 5], 4000, p=[0.2, 0.8]); permutation(4000); binomial(9, 0.3, 4000)
    rand(4000); randn(2, 2000); randint(5, size=4000); random_sample(4000)
    """.strip()
    .replace(";", "\n")
    .split("\n"),
)
def test_distributions(call):
    maker = (
        "RandomState"
        if call.strip().startswith(("rand(", "randn", "randi", "random_"))
        else "default_rng"
    )
    got, want = (eval(f"np.random.{maker}(0).{call.strip()}", {"np": each}) for each in (c32, np))
    assert isinstance(got, c32.Array) and (got.dtype, got.shape) == (want.dtype, want.shape)
    assert scipy.stats.ks_2samp(np.asarray(got).ravel(), want.ravel()).pvalue > 1e-3


def test_only_the_older_generator_takes_a_downward_range():
    for low in 2, [0, 2], c32.asarray([0.0, 2.0]):
        with pytest.raises(ValueError, match="high must not be below low"):
            c32.random.default_rng(0).uniform(low, high=1)
    assert 1 < c32.random.uniform(2, 1) <= 2
    rng = c32.random.default_rng(0)
    assert 2 <= c32.prepare(lambda x: rng.uniform(x, 3))(2.0) < 3


def test_shuffles():
    rng, x, names = c32.random.default_rng(0), c32.arange(40).reshape(20, 2), list("abcdefghij")
    rng.shuffle(x[5:])
    rng.shuffle(names)
    assert x[:5].ravel().tolist() == list(range(10)) and (x[:, 1] == x[:, 0] + 1).all()
    assert x[:, 0].tolist() != sorted(x[:, 0].tolist()) == list(range(0, 40, 2))
    assert names != sorted(names) == list("abcdefghij") and rng.choice(names) in names


def test_a_prepared_function_draws_anew():
    rng = c32.random.default_rng(0)
    noisy = c32.prepare(lambda x: x + rng.standard_normal(4) + c32.random.randn(4))
    assert noisy(np.zeros(4)).tolist() != noisy(np.zeros(4)).tolist()


# ---- NumPy's and SciPy's own functions ----

VALUES = np.arange(24.0).reshape(4, 6) % 7


@pytest.mark.parametrize(
    ("call", "stays"),
    [
        ("np.fft.fft(x)", True),
        ("np.linalg.norm(x, axis=1)", True),
        ("np.std(x, 0, None, None, 1)", True),
        ("np.max(x, 0, None, True)", True),
        ("np.concatenate([x, VALUES])", True),
        ("np.lib.stride_tricks.sliding_window_view(x, 2, 1)", True),
        ("np.packbits(x > 2)", False),
        ("np.pad(x, 1, lambda *_: None)", False),
        ("scipy.linalg.circulant(x[1])", False),
        ("scipy.linalg.toeplitz(x[1], x[2])", False),
    ],
)
def test_functions_stay_on_the_server_or_fetch(call, stays):
    got, want = (eval(call, globals() | {"x": x}) for x in (c32.asarray(VALUES), VALUES))
    assert isinstance(got, c32.Array) == stays
    np.testing.assert_allclose(np.asarray(got), want, atol=1e-13, strict=True)


@pytest.mark.parametrize(
    "call",
    [
        lambda x, out: scipy.ndimage.gaussian_filter(x, 1, output=out),
        lambda x, out: scipy.ndimage.uniform_filter(out, 3, out),
        lambda x, out: scipy.ndimage.label(x > 0, output=out),
        lambda x, out: scipy.ndimage.binary_dilation(x > 0, output=out),
        lambda x, out: scipy.ndimage.fourier_gaussian(x, 1, output=out),
        lambda x, out: scipy.ndimage.distance_transform_edt(x > 0, distances=out),
    ],
)
def test_scipy_writes_its_output_or_raises(call):
    got, want = VALUES.copy(), VALUES.copy()
    call(c32.asarray(VALUES), got), call(VALUES, want)
    np.testing.assert_array_equal(got, want)
    with pytest.raises(TypeError, match="SciPy cannot write to a c32 array"):
        call(VALUES, c32.asarray(VALUES))


def test_scipy_s_backend():
    x = c32.asarray(VALUES)
    with scipy.fft.set_backend(c32.fft, only=True):
        spectrum, on_host = scipy.fft.rfft(x, 8, workers=2), scipy.fft.fftn(VALUES, axes=[0])
        smooth = scipy.signal.fftconvolve(VALUES[0], [1.0, 1])
    assert isinstance(spectrum, c32.Array) and type(on_host) is np.ndarray
    np.testing.assert_allclose(spectrum, np.fft.rfft(VALUES, 8), atol=1e-13)
    np.testing.assert_allclose(on_host, np.fft.fft(VALUES, axis=0), atol=1e-13)
    np.testing.assert_allclose(smooth, np.convolve(VALUES[0], [1, 1]), atol=1e-13)
    with scipy.fft.set_backend(c32.fft):
        assert np.array_equal(scipy.fft.dct(x), scipy.fft.dct(VALUES))


SCIPY_CALLS = """
import sys, numpy as np, c32, scipy.fft, scipy.linalg
c32.connect(sys.argv[1])
x = c32.asarray([1.0, 2])
assert scipy.fft.fft(x, workers=2).tolist() == [3, -1]
assert scipy.linalg.solve(2 * np.eye(2), x).tolist() == [0.5, 1]
"""


def test_scipy_s_array_api_mode_takes_mixed_arrays(daemon, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    monkeypatch.setenv("PYTHONPATH", str(Path(c32.__file__).parents[1]))
    subprocess.run([sys.executable, "-c", SCIPY_CALLS, daemon.url], check=True)


@pytest.mark.parametrize("name", ["normal", "uniform"])
def test_a_lone_argument_of_a_distribution_is_not_its_size(name):
    for source in c32.random, c32.random.default_rng(1):
        draw = getattr(source, name)
        one = draw(-100)
        assert isinstance(one, float) and -110 < one < (-90 if name == "normal" else 1)
        many = draw(c32.full(3, -100, np.float32))
        assert (many.shape, many.dtype) == ((3,), np.float64)
        assert draw(size=4).shape == draw(4, seed=1).shape == (4,)
