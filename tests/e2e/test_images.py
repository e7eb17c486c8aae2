"""scipy.ndimage and SciPy's convolutions along several axes, against SciPy in double precision."""

import numpy as np
import pytest
import scipy.ndimage
import scipy.signal

import c32
from support import random_array
from support.arrays import widen

MODES = ["reflect", "mirror", "nearest", "wrap", "constant"]
SPLINE_MODES = [*MODES, "grid-wrap", "grid-constant", "grid-mirror"]
TOLERANCES = {"complex32": 1e-3, "float32": 3e-6, "complex64": 3e-6}


def by_scipy(program, inputs):
    return eval(f"scipy.{program}", {**vars(np), "scipy": scipy, **inputs})


def by_c32(daemon, program, **inputs):
    return daemon.eval(f"scipy.{program}", **inputs)


def check(daemon, program, tolerance=None, **inputs):
    """The dtype is SciPy's, and the values are those that it gives for inputs in double."""
    print(program)
    got = by_c32(daemon, program, **inputs)
    exact = {name: widen(x) for name, x in inputs.items()}
    assert got.dtype == by_scipy(program, exact).dtype
    wide = {
        n: x.astype(np.result_type(x, "f8")) if x.dtype.kind in "fc" else x
        for n, x in exact.items()
    }
    want = by_scipy(program, wide)
    assert got.shape == want.shape
    if got.dtype.kind not in "fc":
        return np.testing.assert_array_equal(got, want)
    tolerance = tolerance or TOLERANCES.get(got.dtype.name, 2e-14)
    peak = max(abs(want).max(initial=0), abs(wide["x"]).max(initial=0))
    return np.testing.assert_allclose(got, want, rtol=0, atol=tolerance * peak)


FILTERS = [
    "ndimage.convolve(x, w, mode=MODE, cval=1.5, origin=(1, -2))",
    "ndimage.correlate(x, w, mode=MODE, cval=1.5, origin=(-1, 1))",
    "ndimage.convolve1d(x, w[0], 0, mode=MODE, cval=1.5, origin=1)",
    "ndimage.correlate1d(x, w[0], mode=MODE, cval=1.5, origin=-2)",
    "ndimage.uniform_filter(x, (4, 7), mode=MODE, cval=1.5, origin=(-2, 1))",
    "ndimage.gaussian_filter(x, (1.5, 0.8), (1, 2), mode=MODE, cval=1.5)",
    "ndimage.maximum_filter(x, (3, 6), mode=MODE, cval=1.5, origin=(0, 2))",
    "ndimage.minimum_filter(x, footprint=w > w[0, 0] - 0.5, mode=MODE, cval=-0.5, origin=-1)",
    "ndimage.sobel(x, 1, mode=MODE, cval=1.5)",
    "ndimage.laplace(x, mode=MODE, cval=1.5)",
]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("shape", [(37, 75), (2, 1)])
def test_boundary_modes(daemon, rng, mode, shape):
    x, w = random_array(rng, shape, "float32"), random_array(rng, (3, 4), "float32")
    for program in FILTERS:
        check(daemon, program.replace("MODE", repr(mode)), x=x, w=w)


@pytest.mark.parametrize(
    ("program", "shape", "dtype", "weights", "weight_dtype"),
    [
        ("ndimage.correlate(x, w)", (30, 41), "complex64", (5, 5), "complex64"),
        ("ndimage.convolve(x, w)", (30, 41), "float32", (2, 7), "complex128"),
        ("ndimage.convolve(x, w, mode='constant', cval=2j)", (9, 8), "complex128", (3, 3), "int8"),
        ("ndimage.convolve(x, w)", (50, 70), "float32", (21, 23), "float64"),
        ("ndimage.convolve(x, w)", (9, 20, 33), "float64", (3, 4, 5), "float64"),
        ("ndimage.correlate(x, w)", (5, 6, 7, 8), "float32", (2, 3, 3, 2), "float32"),
        (
            "ndimage.correlate(x, w, origin=(1, 0), axes=(2, 0))",
            (9, 5, 8),
            "float32",
            (2, 3),
            "bool",
        ),
        ("ndimage.convolve(x, w, axes=(0, 1))", (40, 50, 3), "complex64", (3, 3), "float32"),
        ("ndimage.correlate(x, w)", (3001,), "complex64", (150,), "float32"),
        ("ndimage.correlate(x, w)", (20, 30), "uint8", (3, 3), "int16"),
        ("ndimage.correlate(x, w, output='float32')", (20, 30), "int16", (3, 3), "float64"),
        ("ndimage.correlate(x, w, output='float64')", (20, 30), "float32", (1, 1), "float64"),
        ("ndimage.convolve(x, w)", (0, 4), "float32", (3, 3), "float32"),
        ("ndimage.maximum_filter(x, footprint=w)", (20, 30), "uint8", (5, 4), "bool"),
        ("ndimage.minimum_filter(x, footprint=w)", (20, 30), "int64", (5, 4), "bool"),
        ("ndimage.maximum_filter(x, footprint=w)", (9, 10), "uint64", (5, 4), "bool"),
        ("signal.convolve2d(x, w)", (20, 31), "complex64", (7, 7), "float32"),
        ("signal.convolve2d(x, w)", (3, 4), "float32", (20, 11), "complex64"),
        ("signal.convolve2d(x, w, 'same')", (20, 31), "int32", (4, 2), "int8"),
        ("signal.convolve2d(x, w, 'same', 'symm')", (3, 5), "float64", (8, 9), "float32"),
        ("signal.convolve2d(x, w, 'valid')", (3, 4), "float32", (20, 11), "float32"),
        ("signal.convolve2d(x, w, 'full', 'wrap')", (20, 31), "float32", (4, 3), "float32"),
        ("signal.correlate2d(x, w, 'same', fillvalue=3)", (9, 8), "complex64", (4, 2), "complex64"),
        ("signal.correlate2d(x, w, 'valid')", (3, 4), "complex64", (20, 11), "complex64"),
        ("signal.correlate2d(x, w)", (3, 4), "complex64", (20, 11), "complex64"),
        ("signal.convolve(x, w, 'same')", (9, 10, 11), "float32", (2, 3, 4), "float32"),
        ("signal.correlate(x, w, 'same')", (9, 10), "complex64", (4, 2), "complex64"),
        ("signal.correlate(x, w, 'valid', 'direct')", (9, 10), "int16", (4, 2), "int16"),
        ("signal.correlate(x, w, 'same', 'fft')", (9, 10), "complex128", (4, 3), "complex128"),
        ("signal.convolve(x, w, method='fft')", (9, 10), "int32", (4, 3), "int32"),
    ],
)
def test_weights(daemon, rng, program, shape, dtype, weights, weight_dtype):
    x, w = random_array(rng, shape, dtype), random_array(rng, weights, weight_dtype)
    check(daemon, program, x=x, w=w)


@pytest.mark.parametrize(
    ("program", "shape", "dtype"),
    [
        ("ndimage.uniform_filter(x, 9)", (70, 130), "complex64"),
        ("ndimage.uniform_filter(x, 5)", (30, 40), "uint8"),
        ("ndimage.uniform_filter(x, 3, axes=(1, 2))", (50, 8, 8), "float32"),
        (
            "ndimage.uniform_filter(x, (3, 1, 4), mode=['wrap', 'mirror', 'constant'])",
            (9, 8, 7),
            "float64",
        ),
        ("ndimage.uniform_filter1d(x, 300)", (3, 1000), "float32"),
        ("ndimage.uniform_filter1d(x, 1111, origin=7)", (2, 1500), "float64"),
        ("ndimage.uniform_filter(x, (37, 50))", (140, 260), "complex64"),
        ("ndimage.maximum_filter(x, (20, 60))", (70, 90), "uint8"),
        ("ndimage.uniform_filter1d(x, 131, 0, mode='constant')", (500, 9), "complex128"),
        ("ndimage.uniform_filter(x)", (), "float32"),
        ("ndimage.gaussian_filter(x, 1)", (20, 24, 40), "float32"),
        ("ndimage.gaussian_filter(x, 10)", (100, 90), "complex64"),
        ("ndimage.gaussian_filter(x, (2, 0, 1), radius=(3, 1, 2))", (9, 4, 20), "complex128"),
        ("ndimage.gaussian_filter(x, 1.3)", (30, 40), "int16"),
        ("ndimage.gaussian_filter1d(x, 2, 0, 3, truncate=3)", (30, 5), "float64"),
        ("ndimage.maximum_filter(x, 3)", (10, 11, 12), "float64"),
        ("ndimage.maximum_filter(x, 4, mode='constant', cval=7)", (20, 30), "int32"),
        ("ndimage.minimum_filter(x, 2)", (20, 30), "bool"),
        ("ndimage.maximum_filter1d(x, 77, origin=-3)", (2, 500), "float32"),
        ("ndimage.maximum_filter(x, (256, 201))", (300, 250), "float32"),
        ("ndimage.minimum_filter1d(x, 5, 0)", (20, 3), "int64"),
        ("ndimage.sobel(x, 0)", (6, 7, 8), "uint8"),
        ("ndimage.laplace(x, axes=(0, 2))", (6, 7, 8), "complex64"),
        ("ndimage.spline_filter(x)", (30, 7), "float32"),
        ("ndimage.spline_filter1d(x, 5, 0, mode='grid-wrap')", (30, 7), "float64"),
        ("ndimage.shift(x, (1.3, -2.6))", (12, 17), "complex64"),
        ("ndimage.shift(x, 0.37, order=1, mode='grid-constant', cval=3)", (5, 6, 7), "uint8"),
        ("ndimage.zoom(x, (1.7, 0.6), mode='nearest')", (12, 17), "float64"),
        ("ndimage.zoom(x, 2, order=2, mode='grid-wrap', grid_mode=True)", (12, 17), "float32"),
    ],
)
def test_separable_ops(daemon, rng, program, shape, dtype):
    check(daemon, program, x=random_array(rng, shape, dtype))


@pytest.mark.parametrize("mode", SPLINE_MODES)
@pytest.mark.parametrize("order", [0, 1, 3])
def test_map_coordinates(daemon, rng, mode, order):
    x = random_array(rng, (21, 30), "float64")
    at = np.concatenate([rng.uniform(-70, 90, (2, 300)), rng.uniform(-2, 22, (2, 300))], 1)
    at = np.concatenate([at, np.stack([np.arange(-45, 46), np.arange(91) % 30])], 1)
    program = f"ndimage.map_coordinates(x, at, order={order}, mode='{mode}', cval=2.5)"
    check(daemon, program, 1e-13, x=x, at=at)


@pytest.mark.parametrize(
    ("arguments", "shape", "dtype"),
    [
        ("", (9, 10, 11), "complex64"),
        ("order=5, mode='mirror'", (12, 3), "float32"),
        ("order=4, mode='grid-constant', cval=1", (20,), "float32"),
        ("order=2, mode='grid-wrap'", (1, 2), "float32"),
        ("order=1", (4, 5, 6, 7), "float32"),
        ("prefilter=False, mode='nearest'", (9, 10), "float32"),
        ("mode='reflect'", (19, 20), "uint8"),
    ],
)
def test_other_splines(daemon, rng, arguments, shape, dtype):
    at = np.stack([rng.uniform(-2, extent + 1, (7, 40)) for extent in shape]).astype(np.float32)
    x = random_array(rng, shape, dtype)
    check(daemon, f"ndimage.map_coordinates(x, at, {arguments})", x=x, at=at)


@pytest.mark.parametrize("mode", SPLINE_MODES)
def test_splines_pass_through_the_samples_of_short_axes(daemon, rng, mode):
    x = random_array(rng, (2, 3), "float64")
    got = by_c32(daemon, f"ndimage.map_coordinates(x, indices((2, 3)), mode='{mode}')", x=x)
    np.testing.assert_allclose(got, x, atol=1e-14)


@pytest.mark.parametrize("mode", ["mirror", "reflect"])
def test_ties_beyond_the_ends_round_as_in_scipy(daemon, mode):
    program = f"ndimage.map_coordinates(x, at, order=0, mode='{mode}')"
    check(daemon, program, 1e-13, x=np.arange(4.0), at=np.arange(-30, 31)[None] / 2)


def test_coordinates_that_are_not_finite_give_cval(daemon):
    program = "ndimage.map_coordinates(x, [[nan, inf, -1e300, 1]], order=1, cval=7)"
    assert by_c32(daemon, program, x=np.arange(3.0)).tolist() == [7, 7, 7, 1]


@pytest.mark.parametrize(
    "program",
    [
        "ndimage.uniform_filter(x, 5)",
        "ndimage.gaussian_filter(x, 1)",
        "ndimage.convolve(x, [[1, 2], [3, 4.0]])",
        "signal.convolve2d(x, ones((3, 3)) / 9)",
        "ndimage.shift(x, 0.5)",
    ],
)
def test_complex32_stays_complex32(daemon, rng, program):
    x = random_array(rng, (20, 36), "complex32")
    result = daemon.run(f"scipy.{program}", {"x": x})
    assert result.dtypes == ["complex32"]
    want = by_scipy(program, {"x": widen(x)})
    assert abs(result.value - want).max() <= TOLERANCES["complex32"] * abs(want).max()


@pytest.mark.parametrize(
    ("program", "reach"),
    [
        ("ndimage.uniform_filter(x, (9, 41))", 9 * 41),
        ("ndimage.gaussian_filter(x, 2)", 17 * 17),
        ("ndimage.maximum_filter(x, 5)", 25),
        ("ndimage.maximum_filter(x, footprint=eye(5))", 5),
        ("ndimage.convolve(x, eye(5))", 5),
        ("signal.convolve2d(x, eye(5) + 1)", 25),
    ],
)
@pytest.mark.parametrize("spike", [np.nan, np.inf, 1e30])
def test_errors_stay_local(daemon, program, reach, spike):
    x = np.zeros((40, 150), np.float32)
    x[20, 70] = spike
    assert np.count_nonzero(by_c32(daemon, program, x=x)) == reach


def test_flat_images_stay_flat(daemon):
    for value in np.uint8(255), np.int32(-77):
        x = np.full((20, 20), value)
        assert (by_c32(daemon, "ndimage.gaussian_filter(x, 1.7)", x=x) == value).all()
    x = np.full((50, 50), 2.0**127, np.float32)
    assert (by_c32(daemon, "ndimage.uniform_filter(x, 41)", x=x) == x).all()


def test_leading_axes_of_a_convolution_are_a_batch(daemon, rng):
    x, w = random_array(rng, (3, 9, 10), "float64"), random_array(rng, (3, 2), "float64")
    want = [scipy.signal.convolve2d(image, w, "same", "wrap") for image in x]
    got = by_c32(daemon, "signal.convolve2d(x, w, 'same', 'wrap')", x=x, w=w)
    np.testing.assert_allclose(got, want, atol=1e-14)


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("ndimage.convolve(x, ones(3))", "weights must have 2 axes"),
        ("ndimage.convolve(x, ones((3, 0)))", "none of them empty"),
        ("ndimage.convolve(x, x, output=x)", "output must be"),
        ("ndimage.uniform_filter(x, 3, origin=2)", "origin must be from -1 to 1"),
        ("ndimage.uniform_filter(x, (3, 3, 3))", "size must be one value, or one for each"),
        ("ndimage.uniform_filter(x, mode='edge')", "mode must be one of"),
        ("ndimage.uniform_filter(x, cval=1j)", "cval must be a real number"),
        ("ndimage.gaussian_filter(x, 1e9)", "radius"),
        ("ndimage.gaussian_filter(x, nan)", "sigma must be positive"),
        ("ndimage.maximum_filter(x)", "size or a footprint"),
        ("ndimage.maximum_filter(x * 1j, 3)", "no complex"),
        ("ndimage.maximum_filter(x, footprint=x > 1)", "no true element"),
        ("ndimage.map_coordinates(x, x)", "each of the input's 2 axes"),
        ("ndimage.shift(x, 1, order=6)", "order must be from 0 to 5"),
        ("ndimage.zoom(x, -1)", "zoom must be positive"),
        ("signal.convolve2d(x, ones(3))", "in2 must have two axes"),
        ("signal.convolve2d(x, ones((9, 1)), 'valid')", "as large on every axis"),
        ("signal.convolve(x, x, axis=0)", "axis"),
    ],
)
def test_bad_arguments_are_named(daemon, program, message):
    with pytest.raises(c32.Error, match=message):
        by_c32(daemon, program, x=np.ones((4, 4), np.float32))


def test_python_has_the_namespace(daemon, rng):
    x = random_array(rng, (12, 13), "uint8")
    with daemon.connect() as connection, c32.using(connection):
        got = c32.ndimage.gaussian_filter(c32.asarray(x), [1, 2], output=np.float32)
        want = scipy.ndimage.gaussian_filter(x, [1, 2], output=np.float32)
        assert got.dtype == want.dtype
        np.testing.assert_allclose(np.asarray(got), want, rtol=2e-6)
