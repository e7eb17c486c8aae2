"""Generated kernels compile for the oldest GPU and for Hopper. NVRTC needs no GPU for that."""

import time

import pytest

from support import Spec
from support.nvrtc import compile_sources

SQUARE = (512, 512)

PROGRAMS = [
    ("a * exp(0.5j * abs(a)**2) * conj(b) / (b + 4)", "complex32", SQUARE),
    ("where(real(a) > 0, astype(a, complex32), roll(b, 3)) + arange(512)", "complex128", SQUARE),
    ("astype(a + conj(b.T), bcomplex32)", "complex64", SQUARE),
    ("argmax(abs(a), axis=0) * mean(b, axis=0) + prod(a, axis=0)", "complex32", SQUARE),
    ("maximum(a, b).view(float16) * 2", "complex32", SQUARE),
    (
        "exp2(a) + cbrt(a) + fmod(a, b) + nextafter(a, b) + heaviside(trunc(a), b)",
        "float32",
        SQUARE,
    ),
    ("i0(a) + copysign(rint(a), deg2rad(b)) + signbit(a) + gcd(int(a), int(b))", "float64", SQUARE),
    ("sum(conj(a) * b)", "ci16", (1 << 33,)),
    ("(a >> 4) * b + 1", "uint8", SQUARE),
    ("max(a // b, axis=1) * 0.5", "uint64", SQUARE),
    ("cumsum(a, axis=1) + astype(a.T * b, uint16)", "int16", SQUARE),
    ("a[:, 1:] * b[:, :1]", "complex32", (1 << 20, 1 << 12)),
]


@pytest.mark.parametrize(("program", "dtype", "shape"), PROGRAMS)
@pytest.mark.parametrize("architecture", ["sm_75", "sm_90a"])
def test_compiles_without_spills(daemon, architecture, program, dtype, shape):
    inputs = {name: Spec(dtype, shape) for name in "ab"}
    logs = compile_sources(
        daemon.explain(program, inputs, target="cuda", source=True).text, architecture
    )
    assert logs
    assert all(" 0 bytes spill stores" in log for log in logs), logs


def test_clamps_of_clamps_compile_quickly(daemon):
    """The filter's gradient reflects the ends of arrays that it has already padded."""
    program = "vjp(sosfiltfilt(butter(4, 0.3, output='sos'), x), (x,), w)[0]"
    inputs = {name: Spec("float64", (37,)) for name in "xw"}
    launches = daemon.explain(program, inputs, target="cuda", source=True).text.split("// launch")
    stencils = [each for each in launches if "c32_stencil" in each and each.count("clamp(") > 10]
    assert stencils
    for stencil in stencils:
        began = time.process_time()
        compile_sources("// launch" + stencil, "sm_90a")
        assert time.process_time() - began < 5
