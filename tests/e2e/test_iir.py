"""Recursive filters, against SciPy in long double. An error may not be much above SciPy's own."""

import numpy as np
import pytest
import scipy.signal

import c32
from support import Spec, random_array, rel_error, stored, widen
from support.nvrtc import compile_sources

pytestmark = pytest.mark.filterwarnings("ignore:.*widens narrower data")

SOS = scipy.signal.butter(8, 0.1, output="sos")
FILTERS = {
    "leaky": ([1e-5], [1, -0.99999]),
    "integrator": ([1.0], [1, -1]),
    "dc_block": ([1, -1], [1, -0.9999]),
    "resonator": ([1, 0, -1], [1, -1.99998 * np.cos(0.003), 0.99999**2]),
    "double_pole": ([1e-8], np.poly([0.9999, 0.9999])),
    "narrow_low": scipy.signal.butter(8, 0.01),
    "narrow_high": scipy.signal.butter(6, 0.01, "high"),
    "narrow_band": scipy.signal.cheby1(4, 1, [0.2, 0.21], "band"),
    "rotating": ([0.5, 0.1j], [2, -1.9998 * np.exp(0.3j)]),
    "long_numerator": (np.hanning(41)[1:], [1.5, -1.2, 0.3]),
    "taps_alone": (np.hanning(9)[1:], [2.0]),
    "gain_alone": ([3.0], [2.0]),
    "order_20": (np.ones(3), np.r_[1, 0.2, np.zeros(18), 0.7]),
    "comb": ([1, 0.5], np.r_[1, np.zeros(99), -0.9]),
}
CASCADES = {
    "narrow_sections": (scipy.signal.butter(8, 0.01, output="sos"),),
    "very_narrow": (scipy.signal.ellip(5, 0.1, 80, 1e-4, output="sos"),),
    "many_sections": (scipy.signal.butter(11, [0.1, 0.3], "band", output="sos"),),
    "shifted": (SOS[:2] * np.exp(0.7j * np.array([0, 1, 2, 0, 1, 2])),),
}
FILTERS |= CASCADES


@pytest.fixture(autouse=True)
def connection(daemon):
    with daemon.connect() as connection, c32.using(connection):
        yield


def longer(x):
    return x.astype(np.result_type(x, np.longdouble)) if isinstance(x, np.ndarray) else x


def results(function, *arguments, **options):
    out = function(*arguments, **options)
    return [np.asarray(item) for item in (out if isinstance(out, tuple) else [out])]


def error_of(got, want):
    return rel_error(got - want, 0 * got) / max(np.linalg.norm(want.astype(complex)), 1e-300)


def assert_as_exact_as_scipy(name, *arguments, **options):
    theirs = getattr(scipy.signal, name)
    exact = results(theirs, *map(longer, arguments), **{k: longer(v) for k, v in options.items()})
    ours = results(getattr(c32.signal, name), *arguments, **options)
    for got, peer, want in zip(ours, results(theirs, *arguments, **options), exact, strict=True):
        assert (got.dtype, got.shape) == (peer.dtype, peer.shape)
        # A state has too few numbers for its error to be steady.
        factor = 2 if got is ours[0] else 30
        assert error_of(got, want) <= factor * (error_of(peer, want) + np.finfo(got.dtype).eps)


def assert_like_scipy(name, *arguments, bound=1e-11, **options):
    peers = results(getattr(scipy.signal, name), *arguments, **options)
    ours = results(getattr(c32.signal, name), *arguments, **options)
    for got, want in zip(ours, peers, strict=True):
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        assert rel_error(got, want) < bound


def filter_named(name, precision=np.float64):
    parts = [np.asarray(part) for part in FILTERS[name]]
    parts = [
        part.astype(np.result_type(precision, 1j if np.iscomplexobj(part) else 1)) for part in parts
    ]
    return "sosfilt" if name in CASCADES else "lfilter", parts


def state_for(rng, parts, x, axis=-1):
    shape = list(x.shape)
    shape[axis] = 2 if len(parts) == 1 else max(map(len, parts)) - 1
    return random_array(rng, [len(parts[0]), *shape] if len(parts) == 1 else shape, x.dtype.name)


@pytest.mark.parametrize("name", FILTERS)
def test_a_long_line_is_as_exact_as_scipys(rng, name):
    op, parts = filter_named(name)
    x = 1 + random_array(rng, 3000 if name == "comb" else 70_001, "float64")
    assert_as_exact_as_scipy(op, *parts, x)


@pytest.mark.parametrize("name", FILTERS)
def test_states_go_in_and_out(rng, name):
    op, parts = filter_named(name)
    x = random_array(rng, (3, 700), "complex128")
    assert_as_exact_as_scipy(op, *parts, x, zi=state_for(rng, parts, x))


@pytest.mark.parametrize("name", ["leaky", "resonator", "narrow_sections", "rotating", "shifted"])
@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_single_precision_is_rounded_once(rng, name, dtype):
    op, parts = filter_named(name, np.float32)
    x = 1 + random_array(rng, 40_000, dtype)
    got = np.asarray(getattr(c32.signal, op)(*parts, x))
    assert got.dtype == np.result_type(x, *parts)
    assert error_of(got, getattr(scipy.signal, op)(*map(longer, parts), longer(x))) < 4e-8


@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((1,), 0),
        ((300, 5), 1),
        ((7, 130), 1),
        ((2, 13_000), 1),
        ((9000, 2), 0),
        ((2000, 37), 0),
        ((3, 300, 5), 1),
        ((2, 20, 3, 2), -3),
    ],
)
@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_any_axis(rng, shape, axis, dtype):
    sos, x = SOS.astype(np.float32), random_array(rng, shape, dtype)
    assert_as_exact_as_scipy("sosfilt", sos, x, axis, zi=state_for(rng, [sos], x, axis))


@pytest.mark.parametrize("name", ["narrow_band", "long_numerator", "taps_alone", "many_sections"])
def test_chunks_of_any_length_join_up(rng, name):
    op, parts = filter_named(name)
    x = random_array(rng, (300, 2), "float64")
    state, pieces = 0 * state_for(rng, parts, x, 0), []
    for chunk in np.split(x, [1, 1, 4, 204]):
        y, state = getattr(c32.signal, op)(*parts, chunk, 0, state)
        pieces.append(np.asarray(y))
    whole = getattr(scipy.signal, op)(*parts, x, 0)
    assert rel_error(np.concatenate(pieces), whole) < 1e-7


def test_one_state_serves_every_row_and_may_be_complex(rng):
    x = random_array(rng, (4, 50), "float32")
    assert_like_scipy("lfilter", [1, 2], [3, 1, 1], x, zi=np.array([[1, 2j]]))
    assert_like_scipy("lfilter", [1.0], [1, -1], np.arange(9))
    assert c32.signal.sosfilt(SOS, x[:0]).shape == (0, 50)


@pytest.mark.parametrize("name", ["leaky", "narrow_band", "narrow_sections", "long_numerator"])
def test_a_nan_touches_only_later_outputs(rng, name):
    op, parts = filter_named(name)
    x = random_array(rng, (3, 30_000), "float64")
    clean = np.asarray(getattr(c32.signal, op)(*parts, x))
    x[0, 17_001], x[1, 29_999] = np.nan, np.inf
    got = np.asarray(getattr(c32.signal, op)(*parts, x))
    finite = np.isfinite(getattr(scipy.signal, op)(*parts, x))
    np.testing.assert_array_equal(np.isfinite(got), finite)
    assert rel_error(got[finite], clean[finite]) < 1e-14


@pytest.mark.parametrize("a", [[1, -1.5], [1, -2.5, 1.7], [1, 0.1, 0.2, -1.9]])
def test_an_unstable_filter_is_silent_until_it_is_fed(a):
    x = np.zeros(60_000)
    x[50_000] = 1
    got, want = np.asarray(c32.signal.lfilter([1], a, x)), scipy.signal.lfilter([1], a, x)
    assert not got[:50_000].any()
    in_range = np.maximum.accumulate(abs(want)) < 1e290
    envelope = np.maximum.accumulate(abs(want[in_range]))
    assert (abs(got[in_range] - want[in_range]) <= 1e-11 * envelope).all()
    assert not np.isfinite(got[-1000:]).any()


def test_every_run_gives_the_same_bits(rng):
    x = c32.asarray(random_array(rng, 300_000, "float64"))
    runs = {np.asarray(c32.signal.sosfilt(SOS, x)).tobytes() for _ in range(3)}
    assert len(runs) == 1


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("shape", "axis"),
    [((9_000_001,), 0), ((3000, 13_000), 1), ((1_000_000, 6), 0), ((900, 40_000), 0)],
)
def test_more_tiles_than_the_gpu_holds(rng, shape, axis):
    x = rng.random(shape, np.float32)
    sos = CASCADES["narrow_sections"][0].astype(np.float32)
    got = np.asarray(c32.signal.sosfilt(sos, x, axis))
    assert abs(got - scipy.signal.sosfilt(sos, x.astype(float), axis)).max() < 1e-7


def test_designed_coefficients_stay_exact_and_widen_nothing_in_text(daemon, rng):
    x = 1 + random_array(rng, 30_000, "complex64")
    for program, want in [
        ("lfilter([1e-5], [1, -0.99999], x)", scipy.signal.lfilter(*FILTERS["leaky"], x)),
        (
            "sosfilt(butter(30, 0.004, output='sos'), x)",
            scipy.signal.sosfilt(scipy.signal.butter(30, 0.004, output="sos"), x),
        ),
        ("sosfiltfilt(butter(8, 0.1, output='sos'), x)", scipy.signal.sosfiltfilt(SOS, x)),
    ]:
        got = daemon.eval(program, x=x)
        assert got.dtype == np.complex64 and rel_error(got, want) < 1e-7
    assert daemon.eval("lfilter([1], [1, -0.5], real(x))", x=x).dtype == np.float32
    assert daemon.eval("sosfilt(sos, x)", sos=SOS, x=x).dtype == np.complex128


def test_complex32_is_stored_as_such(daemon, rng):
    x = random_array(rng, (2, 5000), "complex32")
    got = daemon.eval("sosfilt(butter(8, 0.1, output='sos'), x)", x=x)
    assert np.array_equal(got, widen(stored(got, "complex32")))
    assert rel_error(got, scipy.signal.sosfilt(SOS, widen(x))) < 3e-4
    loud = daemon.eval("lfilter([1e4], [1, -0.999], x)", x=x)
    assert rel_error(loud, scipy.signal.lfilter([1e4], [1, -0.999], widen(x))) < 3e-4


@pytest.mark.parametrize(
    "program",
    [
        "abs(sosfilt(sos, x * conj(w)))",
        "sosfilt(sos, x[:, ::-1])[:, ::-1] * w",
        "sosfilt(sos, x[:, 1:] * conj(x[:, :-1]))[1:, 7::3]",
        "x - sosfilt(sos, x, 0)",
        "sosfilt(sos, x.T, 0)[-1, -1]",
    ],
)
def test_neighbours_share_the_scans_kernel(daemon, rng, program):
    inputs = {"x": random_array(rng, (5, 600), "complex128"), "sos": SOS}
    inputs["w"] = random_array(rng, 600, "complex128")
    want = eval(program, {"sosfilt": scipy.signal.sosfilt, "conj": np.conj, **inputs})
    assert rel_error(daemon.eval(program, **inputs), want) < 1e-12
    listing = daemon.explain(program, inputs, target="cuda").text
    assert "iir_scan" in listing and "c32_map" not in listing, listing


# ---- Steady states, and filtering both ways ----


@pytest.mark.parametrize("name", ["leaky", "rotating", "long_numerator", "taps_alone", "comb"])
def test_lfilter_zi(name):
    assert_like_scipy("lfilter_zi", *filter_named(name)[1], bound=1e-10)


@pytest.mark.parametrize("name", ["narrow_sections", "shifted"])
def test_sosfilt_zi(name):
    assert_like_scipy("sosfilt_zi", *FILTERS[name])
    assert_like_scipy("sosfilt_zi", SOS.astype(np.float32), bound=1e-5)


@pytest.mark.parametrize(
    "options",
    [{}, {"padtype": "even", "padlen": 99}, {"padtype": "constant"}, {"padtype": None}],
    ids=str,
)
def test_filtering_both_ways(rng, options):
    x = 3 + random_array(rng, (100, 3), "complex128")
    odd = scipy.signal.butter(5, 0.2, output="sos")
    assert_like_scipy("sosfiltfilt", odd, x, 0, **options)
    assert_like_scipy("filtfilt", *scipy.signal.butter(3, 0.2), x.real.T, **options)


def test_filtering_both_ways_with_taps_and_with_the_fewest_samples(rng):
    x = random_array(rng, 400, "float32")
    assert_like_scipy("filtfilt", *FILTERS["long_numerator"], x.astype(float))
    assert_like_scipy("filtfilt", np.hanning(20).astype("f"), np.ones(1, "f"), x, bound=1e-6)
    odd = scipy.signal.butter(5, 0.2, output="sos")
    assert_like_scipy("sosfiltfilt", odd, x[:19].astype(float))
    with pytest.raises(ValueError, match="padlen"):
        np.asarray(c32.signal.sosfiltfilt(odd, x[:18]))


@pytest.mark.parametrize("ftype", ["iir", "fir"])
@pytest.mark.parametrize("zero_phase", [True, False])
def test_decimate(rng, ftype, zero_phase):
    options = {"ftype": ftype, "zero_phase": zero_phase}
    assert_like_scipy(
        "decimate", random_array(rng, (2, 503), "complex64"), 4, bound=1e-5, **options
    )
    assert_like_scipy("decimate", random_array(rng, (90, 2), "int16"), 3, 5, axis=0, **options)


# ---- Designs and responses ----


@pytest.mark.parametrize("output", ["ba", "zpk", "sos"])
@pytest.mark.parametrize(
    ("btype", "edges"), [("low", 30), ("HP", 410), ("band", [9, 330]), ("stop", [100, 120])]
)
def test_designs(btype, edges, output):
    for order in 1, 2, 5, 8:
        assert_like_scipy("butter", order, edges, btype, output=output, fs=1000)
        assert_like_scipy(
            "cheby1", order, 0.5, np.divide(edges, 500).tolist(), btype, False, output
        )
    if output != "sos":
        assert_like_scipy("cheby1", 3, 2, edges, btype, True, output)


def test_a_design_takes_arrays_and_order_zero():
    assert_like_scipy("butter", np.int64(4), np.array([0.1, 0.2]), "bandpass", output="sos")
    assert_like_scipy("cheby1", 0, 1, 0.3, output="sos")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"worN": 9, "whole": True, "fs": 48e3},
        {"worN": 100, "include_nyquist": True},
        {"worN": np.array([[1.0, 20], [30, 49]]), "fs": 100},
        {"worN": 0.3},
        {"worN": 0},
    ],
    ids=str,
)
def test_frequency_responses(rng, options):
    assert_like_scipy("freqz", *scipy.signal.butter(4, 0.3), **options)
    assert_like_scipy("freqz", random_array(rng, 150, "float64"), **options)
    if "include_nyquist" not in options:
        assert_like_scipy("freqz_sos", SOS, **options)


def test_responses_of_a_batch_and_in_single_precision(rng):
    assert_like_scipy("freqz", random_array(rng, (5, 3, 1), "float64"), [1, 0.5], 16)
    assert_like_scipy("sosfreqz", SOS.astype(np.float32), 16, bound=1e-5)


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("lfilter([1], [0, 1], x)", r"a\[0\] = 0"),
        ("lfilter([], [1], x)", "b must be a vector"),
        ("lfilter([1], [1, 2], x, zi=[1, 2])", r"zi must have shape \(1,\)"),
        ("sosfilt(ones((2, 5)), x)", "sos must have shape"),
        ("sosfilt([1, 0, 0, 2, 0, 0], x)", r"sos\[:, 3\]"),
        ("sosfilt(ones((2, 6)), x, zi=ones(4))", r"zi must have shape \(2, 2\)"),
        ("lfilter_zi([1], [1, -1])", "no steady state"),
        ("filtfilt([1], [1, 0.5], x[:6])", "longer than padlen"),
        ("filtfilt([1], [1, 0.5], x, method='gust')", "method"),
        ("decimate(x, 2, ftype='cic')", "ftype"),
        ("butter(4, 600, fs=1000)", "fs / 2, which is 500"),
        ("butter(4, 0.1, 'band')", "two frequencies"),
        ("butter(4, [0.3, 0.1], 'band')", "must rise"),
        ("butter(4, 1, analog=True, output='sos')", "analog"),
        ("butter(1000, 0.1)", "at most 256"),
        ("cheby1(4, -1, 0.1)", "rp"),
        ("freqz([1], plot=1)", "plot"),
    ],
)
def test_bad_arguments_are_named(daemon, program, message):
    with pytest.raises(c32.Error, match=message):
        daemon.eval(program, x=np.ones(40))


@pytest.mark.parametrize(
    ("dtype", "architecture"), [("complex64", "sm_90"), ("complex128", "sm_75")]
)
def test_the_gpu_kernel_compiles_without_spills(daemon, dtype, architecture):
    program, inputs = "sosfilt(butter(8, 0.1, output='sos'), x)", {"x": Spec(dtype, (1 << 24,))}
    listing = daemon.explain(program, inputs, target="cuda", source=True).text
    logs = compile_sources(listing, architecture)
    assert logs and all(" 0 bytes spill stores" in log for log in logs), logs
