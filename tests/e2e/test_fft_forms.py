"""Transforms that the planner rewrites: over several axes, of real values, at awkward lengths, and
with shifts between them. Each case checks the result, and the kernels that a GPU needs."""

import re

import numpy as np
import pytest

from support import Spec, random_array, rel_error, widen

BOUNDS = {"complex32": 3e-4, "complex64": 1e-6, "complex128": 4e-15}
DTYPES = [
    pytest.param(dtype, marks=() if dtype == "complex64" else pytest.mark.full) for dtype in BOUNDS
]
REAL_OF = {"complex32": "float32", "complex64": "float32", "complex128": "float64"}

PULSE = "ifft(fft(a) * h)"
PLANES = "ifft2(fft2(a) * h)"
FILTER = "irfft(rfft(x) * h)"
BOTH = "axes=(1, 2)"


def case(program, *launches, **shapes):
    """Inputs x and y are real. The launches are patterns for the names of a GPU's kernels."""
    return program, launches, shapes


CASES = {
    # Several axes
    "plane": case("fft2(a)", "fft_32x64", a=(5, 32, 64)),
    "planes": case(PLANES, "fft_24x40", a=(7, 24, 40), h=(24, 40)),
    "tiny planes": case(PLANES, "fft_3x4", a=(501, 3, 4), h=(3, 4)),
    "largest planes": case(
        "f = fft2(a * h); ifft2(f / abs(f) * y)",
        "fft_96x128",
        a=(66, 96, 128),
        h=(96, 128),
        y=(66, 96, 128),
    ),
    "few large planes": case(PLANES, *["fft_128"] * 3, a=(2, 128, 128), h=(128, 128)),
    "volumes": case("ifftn(a, axes=(1, 2, 3))", "fft_6x20x16", a=(3, 6, 20, 16)),
    "volume of planes": case(
        "ifftn(fftn(a) * h)", "fft_32x32", "fft_40", "fft_32x32", a=(40, 32, 32), h=(32, 32)
    ),
    "planes of columns": case("fft2(a * h, axes=(0, 1))", "fft_10x36", a=(10, 36, 9), h=(9,)),
    "axes apart": case("fftn(a, axes=(0, 2))", "fft_12x50", a=(12, 5, 50)),
    "padded planes": case("fft2(a, s=(32, 48))", "fft_32x48", a=(5, 20, 30)),
    "sum of planes": case(f"sum({PLANES}, axis=0)", "fft_16x48", a=(300, 16, 48), h=(16, 48)),
    "peak of each plane": case("max(abs(fft2(a)), axis=(1, 2))", "fft_20x64", a=(9, 20, 64)),
    "sum along one axis": case("sum(abs(fft2(a)), axis=1)", "fft_8x32", ".*", a=(9, 8, 32)),
    "real planes": case("irfft2(rfft2(x) * h)", "fft_16x32", x=(9, 16, 32), h=(16, 17)),
    "real inverse planes": case("irfft2(a, s=(12, 21))", "fft_12x21", a=(9, 12, 11)),
    # Shifts, crops and padding
    "centred": case(
        f"k = fftshift(fft2(ifftshift(a, {BOTH})), {BOTH}) * y;"
        f"fftshift(ifft2(ifftshift(k, {BOTH})), {BOTH})",
        "fft_15x32",
        a=(4, 15, 32),
        y=(15, 32),
    ),
    "centred images": case(
        f"ifft2(ifftshift(fftshift(fft2(a), {BOTH}) * h, {BOTH}))",
        *("fft_256", "fft_175", "fft_256"),
        a=(2, 175, 256),
        h=(175, 256),
    ),
    "shifted once": case("ifft(fftshift(fft(a), axes=1) * h)", "fft_64", a=(9, 64), h=(64,)),
    "rolled": case("fft(roll(ifft(a) * h, (2, 7), axis=(0, 1)))", "fft_45", a=(9, 45), h=(45,)),
    "two shifts": case("f = fft(a); ifft(f + roll(f, 1, axis=1))", *["fft_48"] * 2, a=(9, 48)),
    "band": case(
        "ifft(pad(fft(a)[:, 10:50] * h, ((0, 0), (10, 78))))", "fft_128", a=(9, 128), h=(40,)
    ),
    "band moved down": case("ifft(fft(a)[:, 10:50] * h, n=128)", "fft_128", a=(9, 128), h=(40,)),
    "pupil": case(
        f"k = fftshift(fft2(a), {BOTH})[:, 8:24, 4:36] * h;"
        f"ifft2(ifftshift(pad(k, ((0, 0), (8, 8), (4, 4))), {BOTH}))",
        "fft_32x40",
        a=(3, 32, 40),
        h=(16, 32),
    ),
    "edges repeated": case(
        "ifft(pad(fft(a)[:, 4:60], ((0, 0), (4, 4)), mode='edge'))", *["fft_64"] * 2, a=(9, 64)
    ),
    "four transforms": case(
        "ifft(fft(ifft(fft(a) * h) * y) * h)", "fft_360", a=(9, 360), h=(360,), y=(360,)
    ),
    "three transforms": case(f"fft({PULSE} * y)", "fft_512", a=(5, 512), h=(512,), y=(512,)),
    # Real values
    "real": case("rfft(x)", "rfft_4096", x=(3, 4096)),
    "real of odd half": case("rfft(x * y)", "rfft_630", x=(13, 630), y=(630,)),
    "real and short": case("rfft(x)", "rfft_16", x=(777, 16)),
    "real and odd": case("rfft(x)", "fft_63", x=(13, 63)),
    "real and misaligned": case("rfft(x[:, 1:201])", "rfft_200", x=(13, 203)),
    "real columns": case("rfft(x, axis=0)", "rfft_96", x=(96, 45)),
    "real inverse": case("irfft(a)", "rfft_1000", a=(7, 501)),
    "real inverse padded": case("irfft(a, n=128)[:, 3:100]", "rfft_128", a=(7, 40)),
    "real filter": case(FILTER, "rfft_4096", x=(5, 4096), h=(2049,)),
    "real filter of odd half": case(FILTER, "rfft_90", x=(70, 90), h=(46,)),
    "real filter of a prime half": case(FILTER, "rfft_62", x=(70, 62), h=(32,)),
    "real filter of odd length": case("irfft(rfft(x) * h, n=75)", "fft_75", x=(20, 75), h=(38,)),
    "real low pass": case("irfft(rfft(x)[:, :20], n=256)", "rfft_256", x=(9, 256)),
    "real window": case("rfft(irfft(a) * y)", "rfft_512", a=(9, 257), y=(512,)),
    "real power": case("sum(abs(rfft(x))**2, axis=0)", "rfft_256", x=(700, 256)),
    "real energy": case("sum(abs(rfft(x))**2, axis=1)", "rfft_360", x=(30, 360)),
    "sum of real filters": case(f"sum({FILTER}, axis=0)", "rfft_128", x=(300, 128), h=(65,)),
    "envelope spectrum": case("rfft(abs(ifft(a)))", "fft_256", a=(9, 256)),
    "real images": case(
        "irfft2(rfft2(x) * h)", "rfft_256", "fft_160", "rfft_256", x=(2, 160, 256), h=(160, 129)
    ),
    # Larger primes
    "radices 11 and 13": case(PULSE, "fft_1144", a=(5, 1144), h=(1144,)),
    "gps": case(f"max(abs({PULSE})**2, axis=1)", "fft_2046", a=(5, 2046), h=(2046,)),
    "prime": case("fft(a)", "fft_224", a=(9, 101)),
    "prime pulse": case(PULSE, "fft_9216", a=(3, 4099), h=(4099,)),
    "prime columns": case("ifft(a, axis=0)", "fft_80", a=(37, 50)),
    "prime power": case("sum(abs(fft(a))**2, axis=0)", "fft_320", a=(90, 2 * 73)),
    "real prime": case("irfft(rfft(x) * h, n=67)", "fft_144", x=(9, 67), h=(34,)),
    # Long lines
    "long": case("fft(a)", *["fft_256"] * 2, a=(2, 65536)),
    "long peak": case("max(abs(ifft(a)), axis=1)", *[r"fft_\d+"] * 2, a=(2, 100000)),
    "long pulse": case(PULSE, r"fft_\d+", ".*", *[r"fft_\d+"] * 2, a=(2, 65536), h=(65536,)),
    "long correlation": case(
        "ifft(fft(a) * conj(fft(h)))", *[r"fft_\d+"] * 5, a=(30000,), h=(30000,)
    ),
    "long columns": case("fft(a, axis=0)", *[r"fft_\d+"] * 2, a=(8192, 9)),
    "long and real": case("rfft(x)", *[r"fft_\d+"] * 2, x=(80000,)),
    "long prime": case("fft(a)", *[r"fft_\d+"] * 3, a=(15013,)),
}


def dtype_of(name, dtype):
    return REAL_OF[dtype] if name in "xy" else dtype


def reference(program, inputs):
    names = vars(np) | vars(np.fft)
    for name, x in inputs.items():
        names[name] = widen(x).astype(np.longdouble if name in "xy" else np.clongdouble)
    *statements, last = program.split(";")
    exec(";".join(statements), names)
    return eval(last.strip(), names)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", CASES)
def test_result(daemon, rng, name, dtype):
    program, _, shapes = CASES[name]
    inputs = {x: random_array(rng, shape, dtype_of(x, dtype)) for x, shape in shapes.items()}
    assert rel_error(daemon.eval(program, **inputs), reference(program, inputs)) < BOUNDS[dtype]


@pytest.mark.parametrize("name", CASES)
def test_launches(daemon, name):
    program, launches, shapes = CASES[name]
    inputs = {x: Spec(dtype_of(x, "complex64"), shape) for x, shape in shapes.items()}
    text = daemon.explain(program, inputs, target="cuda").text
    names = re.findall(r"^launch \d+: ([^,\n]+)", text, re.MULTILINE)
    assert re.fullmatch(" ".join(launches), " ".join(names)), text


@pytest.mark.parametrize("program", ["rfft(x)", FILTER, "hilbert(x)"])
def test_packing_keeps_rows_apart(daemon, rng, program):
    """Neither a strong row nor a NaN may reach its neighbours."""
    x, h = random_array(rng, (4, 256), "float32"), random_array(rng, (129,), "complex64")
    others = {"h": h} if "h)" in program else {}
    alone = daemon.eval(program, x=x, **others)
    x[0] *= 1e20
    x[2, 5] = np.nan
    assert np.array_equal(daemon.eval(program, x=x, **others)[1::2], alone[1::2])


def test_real_inverse_ignores_the_imaginary_parts_without_a_twin(daemon, rng):
    a = random_array(rng, (5, 65), "complex64")
    want = np.fft.irfft(a.astype(complex))
    a.imag[:, [0, -1]] = 1e30, np.nan
    assert rel_error(daemon.eval("irfft(a)", a=a), want) < 5e-7


def test_bins_that_are_cropped_away_do_not_matter(daemon, rng):
    """The kernel divides them too, by zero."""
    a = random_array(rng, (5, 1), "complex64") * np.ones(64, np.complex64)
    got = daemon.eval("ifft(1 / fft(a)[:, :1], n=64)", a=a)
    assert rel_error(got, 1 / a.astype(complex) / 64**2) < 5e-7


@pytest.mark.parametrize("length", [6, 16, 34, 45, 62, 64, 90, 1009, 2018, 4099])
@pytest.mark.parametrize("axis", [0, 1])
def test_dc_and_nyquist_of_a_real_signal_are_real(daemon, rng, length, axis):
    x = np.moveaxis(rng.standard_normal((length, 40), np.float32) - 1, 0, axis)
    bins = np.moveaxis(daemon.eval(f"rfft(x, axis={axis})", x=x), axis, 0)
    assert (np.angle(bins[0][bins[0].real < 0]) == np.float32(np.pi)).all()
    assert not bins[0].imag.any() and bins[-1].imag.any() == length % 2
