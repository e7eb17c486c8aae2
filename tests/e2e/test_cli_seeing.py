"""Pictures, c32ctl info, the man pages and the completion."""

import os
import subprocess

import numpy as np
import pytest
from files import needs, write

from support import BUILD, ctl, random_array

pytestmark = pytest.mark.usefixtures("in_own_folder")


def plotted(daemon, x, options="", source=""):
    """The pixels within the axes."""
    image = pytest.importorskip("PIL.Image")
    np.save("x.npy", x)
    daemon.ctl("plot", "x.npy" + source, "-o", "p.png" + options)
    pixels = np.asarray(image.open("p.png")).astype(int)
    ink = (pixels == 0x22).all(axis=2)
    rows = np.flatnonzero(ink.sum(axis=1) > 400)
    columns = np.flatnonzero(ink[rows[0] : rows[-1]].all(axis=0))
    assert ink[rows[-1] + 8 :].any() and ink[:, : columns[0] - 8].any(), "the axes have no labels"
    return pixels[rows[0] + 1 : rows[-1], columns[0] + 1 : columns[1]]


def place(mask):
    """Of its centre, as fractions of the height and the width."""
    return pytest.approx(list((np.argwhere(mask).mean(axis=0) + 0.5) / mask.shape), abs=0.01)


def brightest(pixels):
    return place(pixels[..., 1] == pixels[..., 1].max())


def top_of_line(pixels):
    blue = pixels[..., 2] > pixels[..., 0] + 40
    return place(blue[[blue.any(axis=1).argmax()]]).expected[1]


@needs("png")
def test_one_peak_among_many_samples_is_drawn(daemon):
    line = np.zeros(100_003)
    line[[30_000, 70_000, 80_000]] = 5, np.inf, np.nan
    assert top_of_line(plotted(daemon, line)) == pytest.approx(0.3, abs=0.01)
    image = np.zeros((1, 901, 1001), "c8")
    image[0, 180, 700] = -3j
    assert brightest(plotted(daemon, image)) == [0.2, 0.7]


@needs("png")
def test_decibels_are_even_steps_of_lightness(daemon):
    pixels = plotted(daemon, np.tile(10 ** (np.linspace(-80, 0, 768) / 20), (2, 1)), ",db=40")[0]
    assert (pixels[:384] == pixels[0]).all()
    lightness = np.cbrt((pixels[384::48] / 255) ** 2.2 @ [0.21, 0.72, 0.07])
    assert np.diff(lightness) == pytest.approx(np.diff(lightness).mean(), rel=0.25)


@needs("png")
def test_views_of_a_signal(daemon):
    n = np.arange(40_000)
    burst = np.exp(2j * np.pi * 0.25 * n - ((n - 10_000) / 2000) ** 2)
    assert top_of_line(plotted(daemon, burst, ",view=spectrum")) == pytest.approx(0.75, abs=0.01)
    assert top_of_line(plotted(daemon, burst.real, ",view=spectrum")) == pytest.approx(
        0.5, abs=0.01
    )
    assert brightest(plotted(daemon, burst, ",view=waterfall,db=20")) == [0.25, 0.75]
    points = np.array([0.55 + 0.55j] * 3000 + [-1, np.nan])
    assert brightest(plotted(daemon, points, ",view=constellation")) == [0.25, 0.75]


@needs("png")
def test_the_rate_and_frequency_reach_the_axes(daemon):
    def drawn(source, options):
        return daemon.ctl("eval", "x", f"x={source}", "-o", f"-,format=png{options}").data

    tuning = ",rate=2e6,frequency=1e8"
    write(daemon, np.exp(1j * np.arange(64)), "r.sigmf" + tuning)
    recorded = drawn("r", ",view=spectrum")
    assert recorded == drawn("given.npy", ",view=spectrum" + tuning)
    assert recorded != drawn("given.npy", ",view=spectrum,rate=2e6")
    assert drawn("r", "") == drawn("given.npy", "") != drawn("given.npy", tuning)


@needs("png")
@pytest.mark.parametrize("view", ["values", "spectrum"])
def test_a_row_is_drawn_as_a_vector_is(daemon, view):
    x = np.exp(1j * np.arange(64))
    row, vector = (plotted(daemon, y, f",view={view}", ",rate=8e3") for y in (x[None], x))
    assert np.array_equal(row, vector)
    assert daemon.ctl("--json", "plot", "x.npy", "--view", view).json == {
        "source": "x.npy",
        "dtype": "complex128",
        "shape": [64],
        "target": "plot.png",
    }


@needs("png")
def test_phase_is_hue(daemon):
    pixels = plotted(daemon, np.array([[1, -1], [0, 1]], "c8"), ",view=phase")
    assert pixels[9, 9].argmax() == 0 and pixels[9, -9].argmin() == 0 and not pixels[-9, 9].any()


@needs("png")
@pytest.mark.parametrize("view", ["values", "spectrum", "waterfall", "constellation", "phase"])
def test_dull_arrays_can_be_drawn(daemon, view):
    for x in np.zeros(9, bool), np.full(9, np.nan), np.array([1e308, -1e308] * 4), np.ones(9, "i1"):
        assert plotted(daemon, x, f",view={view},title=\udcff, 1/2").shape[0] == 432


@needs("png")
def test_what_cannot_be_drawn(daemon):
    for shape, view, part in [
        ((3, 3, 3), "values", "x[0, :, :]"),
        ((1, 9, 9, 2), "phase", "x[0, :, :, 0]"),
        ((2, 99), "spectrum", "x[0, :]"),
        ((99, 2), "spectrum", "x[:, 0]"),
    ]:
        error = write(daemon, np.ones(shape), f"p.png,view={view}", status=1).stderr
        assert "too many axes" in error and part in error
    assert "nothing to draw" in write(daemon, np.ones(0), "p.png", status=1).stderr
    assert "unknown view" in write(daemon, np.ones(3), "p.png,view=pie", status=2).stderr
    assert "only for format=png" in write(daemon, np.ones(3), "p.npy,db=3", status=2).stderr
    assert (
        "stream"
        in daemon.ctl("eval", "x", "x=given.npy", "--chunk", 2, "-o", "p.png", status=1).stderr
    )
    assert os.listdir() == ["given.npy"]


@pytest.mark.parametrize("scale, fits", [(1, True), (1e5, False), (1e-7, False), (1e300, False)])
def test_info_of_a_file_and_of_an_array(daemon, rng, scale, fits):
    good = random_array(rng, (9000,), "complex128")
    np.save("x.npy", np.append(good * scale, [np.nan, complex(np.nan, np.inf), np.inf]))
    expected = {
        "dtype": "complex128",
        "shape": [9003],
        "bytes": 9003 * 16,
        "peak": pytest.approx(abs(good).max() * scale, rel=1e-14, abs=0),
        "rms": pytest.approx(np.sqrt(np.mean(abs(good) ** 2)) * scale, rel=1e-12, abs=0),
        "nans": 2,
        "infinities": 1,
        "fits_complex32": fits,
    }
    assert ctl("--json", "info", "x.npy").json == expected | {"source": "x.npy"}
    daemon.ctl("put", "cli_info", "x.npy")
    assert daemon.ctl("--json", "info", "@cli_info").json == expected | {"source": "@cli_info"}
    daemon.ctl("rm", "cli_info")
    assert ("takes an exponent" in ctl("info", "x.npy").stdout) != fits


def built(path):
    if not (BUILD / "share").exists():
        pytest.skip("the manual was not built")
    return BUILD / "share" / path


@pytest.mark.parametrize(
    "page, words",
    [
        ("man1/c32ctl.1", ["--until NAME", ",db=RANGE", "$C32_SERVER"]),
        ("man8/c32d.8", ["--listen URL"]),
    ],
)
def test_man_pages(page, words):
    done = subprocess.run(
        ["groff", "-man", "-ww", "-Tascii", "-P-cbu", built(f"man/{page}")],
        capture_output=True,
        text=True,
        check=True,
    )
    assert not done.stderr and all(word in done.stdout for word in words)


@pytest.mark.parametrize(
    "line, expected",
    [
        ("--json ex", "explain"),
        ("eval --ch", "--chunk"),
        ("ls --ch", ""),
        ("plot --view w", "waterfall"),
        ("info e", ""),
    ],
)
def test_completion(line, expected):
    script = f'. "$0"; COMP_WORDS=(c32ctl {line}); COMP_CWORD={len(line.split())}; _c32ctl; '
    script += 'echo "${COMPREPLY[*]}"'
    path = built("bash-completion/completions/c32ctl")
    assert subprocess.check_output(["bash", "-c", script, path], text=True).strip() == expected
