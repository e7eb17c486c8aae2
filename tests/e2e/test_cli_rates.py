"""Sample rates and SigMF metadata follow a program."""

import copy
import json
import tarfile
from pathlib import Path

import numpy as np
import pytest
from files import needs, read, refusal, same

pytestmark = pytest.mark.usefixtures("in_own_folder")

LENGTH = 1200
META = {
    "global": {
        "core:datatype": "cf32_le",
        "core:version": "1.2.0",
        "core:num_channels": 1,
        "core:sample_rate": 1e6,
        "core:author": "Zo\u00eb, \u221220\u00a0dB",
        "core:recorder": "a radio",
        "core:extensions": [{"name": "lab", "version": "1.0.0", "optional": True}],
        "lab:setup": {"serial": 2**60 + 1, "gain": 0.1},
    },
    "captures": [
        {
            "core:sample_start": 0,
            "core:frequency": 1e8,
            "core:datetime": "2024-12-31T23:59:59.9999Z",
        },
        {"core:sample_start": 600, "core:frequency": 2e8, "core:global_index": 1000, "lab:hop": 1},
    ],
    "annotations": [
        {
            "core:sample_start": 200,
            "core:sample_count": 100,
            "core:label": "burst",
            "core:freq_lower_edge": 1e8 + 1e3,
            "core:freq_upper_edge": 1e8 + 5e3,
        },
        {"core:sample_start": 1000, "core:sample_count": 100, "core:label": "late"},
    ],
}
SAMPLES = np.zeros(LENGTH, np.complex64)
SAMPLES[200:300] = SAMPLES[1000:1100] = 1


def record(name="r", meta=META):
    Path(f"{name}.sigmf-meta").write_text(json.dumps(meta, ensure_ascii=False), encoding="utf-8")
    SAMPLES.tofile(f"{name}.sigmf-data")


@pytest.fixture(autouse=True)
def recording(in_own_folder):
    record()


def result(daemon, program, *arguments, source="r", target="y.sigmf"):
    daemon.ctl("eval", program, f"x={source}", *arguments, "-o", target)
    meta = json.loads(Path("y.sigmf-meta").read_text(encoding="utf-8"))
    pytest.importorskip("sigmf").validate.validate(meta)
    return meta


def spans(meta):
    return [(each["core:sample_start"], each["core:sample_count"]) for each in meta["annotations"]]


def column(meta, key):
    return [capture.get(f"core:{key}") for capture in meta["captures"]]


RATES = {
    "abs(x) / max(abs(x))": 1e6,
    "x[:100]": 1e6,
    "x[::-3]": 1e6 / 3,
    "upfirdn(ones(49), x, 24, 25)": 960e3,
    "upfirdn(ones(3), upfirdn(ones(3), x, 3, 7), 7, 1)[::3]": 1e6,
    "convolve(firwin(31, 0.2), x)[::4]": 250e3,
    "mean(x.reshape(-1, 8), axis=1)": 125e3,
    "frames(x, 32, 10) @ ones(32)": 100e3,
    "fft(frames(x, 32, 16))": 62.5e3,
    "ifft(fft(x, n=2048) * fft(ones(9), n=2048))": 1e6,
    "ifft(fftshift(fft(x))[300:900])": 500e3,
    "irfft(rfft(real(x)), n=2400)": 2e6,
    "stack([real(x), imag(x)], axis=1)": 1e6,
    "angle(x[1:] * conj(x[:-1]))": 1e6,
    "resample_poly(x, 24, 25)": 960e3,
    "resample(x, 300)": 250e3,
    "hilbert(medfilt(real(detrend(x)), 31))": 1e6,
    "fftconvolve(ones(9), x)": 1e6,
    "stft(x, nperseg=32)[2].T": 62.5e3,
    "spectrogram(real(x), nperseg=16, noverlap=6)[2][3]": 100e3,
    "istft(stft(real(x), nperseg=32)[2])[1]": 1e6,
    "idct(dct(x))": 1e6,
    "czt(x)": None,
    "find_peaks(abs(x))[0] * 1.0": None,
    "fft(x)": None,
    "sort(abs(x))": None,
    "x[arange(1200)**2 % 1200]": None,
    "x.reshape(40, 30).T.ravel()": None,
    "x[:600] + x[::2]": None,
    "ones(len(x))": None,
    "welch(x)[1]": None,
}


@pytest.mark.parametrize("program", RATES)
def test_the_rate_is_derived(daemon, program):
    assert result(daemon, program)["global"].get("core:sample_rate") == RATES[program]


def test_the_rate_through_shapes_sources_loops_and_streams(daemon):
    def rate(*arguments, **files):
        return result(daemon, *arguments, **files)["global"].get("core:sample_rate")

    assert rate("x[:, 0]", source="r,shape=-1x4") == 250e3
    assert rate("2 * x", source="r,shape=-1x4", target="y.sigmf,shape=-1") == 1e6
    assert rate("x", target="y.sigmf,shape=-1x2") == 500e3
    assert rate("z[::2] * max(abs(x))", "z=r,rate=8e3") == 4e3
    assert rate("x + z", "z=r,rate=8e3") is None
    assert rate("x = x / 2", "--repeat=3") == 1e6
    assert rate("x = pad(x[::2], (0, 600))", "--repeat=3") is None
    assert rate("upfirdn(ones(1), x, 24, 25)", "--chunk=500") == 960e3
    assert rate("max(abs(x))", "--chunk=100") == 1e4


def test_a_copy_keeps_every_field_even_in_place(daemon):
    meta = copy.deepcopy(META)
    meta["global"]["core:offset"] = 5000
    for item in meta["captures"] + meta["annotations"]:
        item["core:sample_start"] += 5000
    record("y", meta | {"global": meta["global"] | {"core:sha512": "0" * 128}})
    for arguments in [], ["--chunk=500"]:
        assert result(daemon, "2 * x", *arguments, source="y") == meta
        assert '"gain": 0.1\n' in Path("y.sigmf-meta").read_text(encoding="utf-8")


FILTER = "j = concatenate([t, x]); t = j[-20:]; convolve(j, ones(21) / 21, mode='valid')[::4]"


@pytest.mark.parametrize(
    "arguments",
    [
        ["x[250:]"],
        ["x[:1050:7]"],
        ["x[::-1]"],
        ["x[1050:100:-3]"],
        ["pad(x, (33, 5))"],
        ["roll(x, 150)"],
        ["roll(x, -250)[::2]"],
        ["convolve(x, ones(21) / 21)"],
        ["correlate(x, ones(21) / 21, 'valid')"],
        ["upfirdn(firwin(61, 1 / 3) * 3, x, 3, 2)"],
        ["mean(x.reshape(-1, 4), axis=1)"],
        ["concatenate([x[:500], z])", "z=r,offset=100"],
        ["(x + z) / 2", "z=r"],
        [FILTER, "t=zeros(20)", "--chunk=500"],
    ],
    ids=" ".join,
)
def test_annotations_stay_on_their_samples(daemon, arguments):
    meta = result(daemon, *arguments)
    loud = abs(np.fromfile("y.sigmf-data", "c8")) > 0.5
    edges = np.flatnonzero(np.diff(loud, prepend=False, append=False)).reshape(-1, 2)
    marked = np.array([(start, start + count) for start, count in spans(meta)])
    assert marked.shape == edges.shape and abs(marked - edges).max() <= ("upfirdn" in arguments[0])


def test_captures_and_times_move(daemon):
    for meta in result(daemon, "x[150::2]"), result(daemon, "x[::2]", source="r,offset=150"):
        assert column(meta, "sample_start") == [0, 225] and column(meta, "frequency") == [1e8, 2e8]
        assert column(meta, "datetime") == ["2025-01-01T00:00:00.000050Z", None]
        assert column(meta, "global_index") == [75, 500]
    late = result(daemon, "x[700:900]")
    assert late["annotations"] == []
    assert late["captures"] == [
        META["captures"][1] | {"core:sample_start": 0, "core:global_index": 1100}
    ]
    assert column(result(daemon, "pad(x, 3)"), "datetime")[0] == "2024-12-31T23:59:59.999897Z"


def test_frequencies_follow(daemon):
    def edges(meta):
        return [meta["annotations"][0][f"core:freq_{side}_edge"] for side in ("lower", "upper")]

    assert edges(result(daemon, "conj(x)")) == [1e8 - 5e3, 1e8 - 1e3]
    assert edges(result(daemon, "x", target="y.sigmf,frequency=5e8")) == [5e8 + 1e3, 5e8 + 5e3]
    mixed = result(daemon, "x * exp(0.1j * arange(len(x)))")
    assert column(mixed, "frequency") == [None, None] and edges(mixed) == [1e8 + 1e3, 1e8 + 5e3]


@pytest.mark.parametrize("arguments", [["fft(x)"], ["x[:10]", "--chunk=100"]])
def test_annotations_that_have_no_place_are_kept_aside(daemon, arguments):
    meta = result(daemon, *arguments)
    (source,) = meta["global"]["c32:sources"]
    assert source["annotations"] == META["annotations"] and source["captures"] == META["captures"]
    assert meta["annotations"] == [] and meta["global"]["lab:setup"] == META["global"]["lab:setup"]


@pytest.mark.parametrize(
    "program, options, datatype, counts",
    [
        ("x * (300 - 7j)", "bits=16", "ci16_le", [300, -7]),
        ("x * (0.5 - 1j)", "units=fullscale", "ci16_le", [16384, -32768]),
        ("x * 0.25j", "bits=8,units=fullscale", "ci8", [0, 32]),
        ("real(x) * 9", "bits=8", "ri8", [9, 9]),
    ],
)
def test_integer_sigmf(daemon, program, options, datatype, counts):
    meta = result(daemon, f"({program})[200:202]", target=f"y.sigmf,{options}")
    assert meta["global"]["core:datatype"] == datatype
    assert np.fromfile("y.sigmf-data", "i2" if "16" in datatype else "i1")[:2].tolist() == counts


@needs("archive")
@pytest.mark.parametrize("extension", ["sigmf", "sigmf.gz", "sigmf.xz", "sigmf.zip"])
def test_an_archive_of_the_sigmf_package(daemon, extension):
    pytest.importorskip("sigmf").fromfile("r.sigmf-meta").archive(name := f"a.{extension}")
    same(read(daemon, f"{name},offset=250"), SAMPLES[250:])
    assert result(daemon, "x", source=name)["annotations"] == META["annotations"]
    assert "only be read" in daemon.ctl("eval", "x", f"x={name}", "-o", name, status=1).stderr


@needs("archive")
def test_an_archive_of_several_recordings(daemon):
    record("s")
    (2 * SAMPLES).tofile("s.sigmf-data")
    with tarfile.open("r.sigmf", "w") as archive:
        for name in "r.sigmf-data", "r.sigmf-meta", "s.sigmf-meta", "s.sigmf-data":
            archive.add(name, f"day/{name}")
    assert "day/r, day/s" in refusal(daemon, "r.sigmf")
    same(read(daemon, "r.sigmf:s"), 2 * SAMPLES)
    Path("r.sigmf").write_bytes(Path("r.sigmf").read_bytes()[:3000])
    assert "damaged" in refusal(daemon, "r.sigmf:r")
