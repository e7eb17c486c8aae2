"""find_peaks, peak_prominences and peak_widths give SciPy's peaks and properties."""

import re
import warnings

import numpy as np
import pytest
import scipy.signal

import c32
from support import Spec
from support.nvrtc import compile_sources

pytestmark = pytest.mark.usefixtures("connection")

EVERYTHING = dict.fromkeys(
    ["height", "threshold", "prominence", "width", "plateau_size"], (None, None)
)


def compare(x, **conditions):
    peaks, properties = c32.signal.find_peaks(x, **conditions)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        want_peaks, want = scipy.signal.find_peaks(x, **conditions)
    np.testing.assert_array_equal(np.asarray(peaks), want_peaks, strict=True)
    assert type(properties) is dict and list(properties) == list(want)
    for name, values in want.items():
        got = np.asarray(properties[name])
        np.testing.assert_allclose(got, values, rtol=1e-12, atol=1e-11, err_msg=name, strict=True)
    return len(want_peaks)


def signals(rng):
    noise = rng.standard_normal(9000)
    spoilt = noise.copy()
    spoilt[rng.integers(0, 9000, 30)] = np.repeat([np.nan, -np.inf, np.nan], 10)
    return {
        "noise": noise.astype(np.float32),
        "random walk": noise.cumsum(),
        "plateaus": np.repeat(rng.integers(0, 5, 300), rng.integers(1, 70, 300)).astype(np.int16),
        "rising peaks": np.sin(np.arange(9000)) * np.arange(9000),
        "NaNs": spoilt,
    }


@pytest.mark.parametrize("name", ["noise", "random walk", "plateaus", "rising peaks", "NaNs"])
def test_all_properties(rng, name):
    x = signals(rng)[name]
    for options in {}, {"wlen": 40.5, "rel_height": 1}, {"wlen": 3, "rel_height": 0}:
        assert compare(x, **EVERYTHING, **options) > 20


@pytest.mark.parametrize("distance", [1, 2.5, 7, 100, 1e9])
def test_distance(rng, distance):
    for name in "noise", "random walk", "rising peaks":
        x = signals(rng)[name]
        assert compare(x, distance=distance) and compare(x[::-1], distance=distance, height=-1e9)


def test_of_equal_peaks_the_later_stays():
    peaks, _ = c32.signal.find_peaks([0, 1] * 5 + [0], distance=3)
    assert peaks.tolist() == [1, 5, 9]


def test_conditions(rng):
    x = signals(rng)["noise"]
    ramp = np.linspace(0, 2, len(x))
    for conditions in (
        {},
        {"height": 2},
        {"height": (ramp, ramp + 1), "threshold": (0.1, 2)},
        {"height": np.array([1, 1.5]), "threshold": ramp},
        {"prominence": (1, 4), "width": [None, 2], "distance": 5},
        {"width": ramp, "plateau_size": 1},
    ):
        assert compare(x, **conditions) > 20
    assert compare(signals(rng)["plateaus"], plateau_size=(10, 50))
    assert compare(x, height=99, distance=3, width=1) == 0


@pytest.mark.parametrize("x", [[], [1], [1, 2], [1, 2, 1], [1, 2, 2], [2, 2, 1], [3, 3, 3, 3]])
def test_short_signals(x):
    compare(np.array(x, float), distance=2, **EVERYTHING)


def test_prominences_and_widths_of_any_samples(rng):
    x, at = signals(rng)["random walk"], np.arange(0, 9000, 7)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        prominences = scipy.signal.peak_prominences(x, at, 501)
        widths = scipy.signal.peak_widths(x, at, 0.7, prominences)
    ours = c32.signal.peak_prominences(x, at, 501)
    for got, want in zip(ours + c32.signal.peak_widths(x, at, 0.7, ours), prominences + widths):
        np.testing.assert_allclose(np.asarray(got), want, rtol=1e-12, atol=1e-11, strict=True)


def test_properties_by_name_in_program_text(daemon):
    x = np.array([0, 3, 1, 5, 0], np.float32)
    found = "peaks, properties = find_peaks(x, prominence=1); properties"
    assert daemon.eval(f"{found}['prominences']", x=x).tolist() == [2, 5]
    with pytest.raises(c32.Error, match="no 'widths' among the names: 'prominences'"):
        daemon.eval(f"{found}['widths']", x=x)


@pytest.mark.parametrize(
    ("call", "message"),
    {
        "find_peaks([x, x])": "one axis",
        "find_peaks(x, distance=0.5)": "distance must be at least 1",
        "find_peaks(x, height=x[:3])": "an array as long as x",
        "find_peaks(x, width=1, wlen=1)": "wlen must be more than 1",
        "peak_prominences(x, [1, 5])": "peaks are not indices of x",
        "peak_widths(x, [1], prominence_data=([1.0], [2], [3]))": "wrong side",
    }.items(),
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        np.asarray(eval(call, vars(c32.signal) | {"x": np.array([0.0, 3, 1, 5, 0])})[0])


def test_the_gpu_kernels_compile(daemon):
    program = "find_peaks(x, distance=3)[0]"
    listing = daemon.explain(
        program, {"x": Spec("float32", (999,))}, target="cuda", source=True
    ).text
    launches = [each for each in re.split(r"(?=// launch)", listing) if "peaks.cuh" in each]
    assert len(compile_sources("".join(launches), "sm_90")) == 2
