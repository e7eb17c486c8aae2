"""Custom CUDA kernels: the examples of docs/guide/kernels.md, and what a kernel may rely on."""

import re
import shlex
import shutil

import numpy as np
import pytest
import scipy.signal

from support import DEVICE, ROOT, random_array, rel_error, stored, widen
from support.nvrtc import compile_source

EXAMPLES = ROOT / "client/examples/kernels"
HEADER_CHECKS = ROOT / "tests/math/complex_checks.cuh"

COPY = """#include <c32/complex.cuh>
template <class T> using C = c32::complex<T>;
__global__ void f(const C<{part}> *x, C<double> *y, C<{part}> offset)
{{
    __shared__ C<{part}> staged[64];
    staged[threadIdx.x] = x[threadIdx.x];
    __syncthreads();
    y[threadIdx.x] = C<double>(staged[threadIdx.x]) + offset;
}}
"""


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
@pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.glob("*.cu")))
def test_examples_compile(name, architecture):
    log = compile_source((EXAMPLES / name).read_text(), architecture, from_user=True)
    assert "Compiling entry function" in log and "warning" not in log


@pytest.fixture
def run_example(daemon, tmp_path):
    """Runs the command that the docs give for an example, and loads the files that it wrote."""

    def run(name, rows, *outputs):
        commands = re.findall(
            r"```sh\n(.*?)```", (ROOT / "docs/guide/kernels.md").read_text(), re.S
        )
        (command,) = (text.replace("\\\n", " ") for text in commands if name in text)
        shutil.copy(EXAMPLES / name, tmp_path)
        np.save(tmp_path / "rows.npy", rows)
        daemon.ctl(*shlex.split(command)[1:], cwd=tmp_path)
        return [np.load(tmp_path / output) for output in outputs]

    return run


def tones(rng, rows, length):
    steps = rng.uniform(-0.1, 0.1, (rows, 1))
    return steps[:, 0], 3 * np.exp(1j * (steps * np.arange(length) + rng.uniform(0, 6, (rows, 1))))


@pytest.mark.gpu
def test_resonator(run_example, rng):
    x = random_array(rng, (70, 301), "complex64")
    (y,) = run_example("resonator.cu", x, "filtered.npy")
    assert rel_error(y, scipy.signal.lfilter([1], [1, -0.9 * np.exp(0.3j)], x)) < 1e-6


@pytest.mark.gpu
def test_pulse_pair(run_example, rng):
    steps, x = tones(rng, 70, 101)
    power, doppler = run_example("pulse_pair.cu", x, "power.npy", "doppler.npy")
    assert rel_error(power, np.mean(abs(widen(stored(x, "complex32"))) ** 2, axis=1)) < 1e-6
    assert abs(doppler - steps).max() < 1e-4


@pytest.mark.gpu
def test_phase_lock(run_example, rng):
    (residual,) = run_example("phase_lock.cu", tones(rng, 70, 400)[1], "residual.npy")
    assert abs(residual[:, 0]).mean() > 1
    assert abs(residual[:, 200:]).max() < 2e-3


@pytest.fixture
def call(daemon, tmp_path):
    """Gives the result, or with a status the error's text."""

    def run(source, signature, program, x, status=0, server=daemon):
        (tmp_path / "k.cu").write_text(source)
        np.save(tmp_path / "x.npy", x)
        words = ["eval", program, f"k=k.cu:{signature}", "x=x.npy", "-o", "y.npy"]
        done = server.ctl(*words, cwd=tmp_path, status=status)
        return done.stderr if status else np.load(tmp_path / "y.npy")

    return run


@pytest.mark.gpu
@pytest.mark.full
def test_the_header_under_nvrtc(call):
    signature, program = "run_checks(in int32, out int32)", "launch(k, x, grid=1, block=1)"
    assert call(HEADER_CHECKS.read_text(), signature, program, np.int32(1)) == 0


@pytest.mark.gpu
@pytest.mark.parametrize(
    "dtype, part",
    [
        ("complex32", "c32::half"),
        ("bcomplex32", "c32::bfloat16"),
        ("complex64", "float"),
        ("complex128", "double"),
    ],
)
@pytest.mark.parametrize("argument", ["x.T", "astype(x.T, complex32, scale='auto')"])
def test_arrays_arrive_dense_unscaled_and_as_declared(call, rng, dtype, part, argument):
    x = widen(random_array(rng, (4, 16), "complex32"))
    signature = f"f(in {dtype}, out complex128, scalar {dtype})"
    program = f"launch(k, {argument}, 0.1 - 3j, grid=1, block=64)"
    want = widen(stored(x.T, dtype)).astype(complex) + widen(stored(0.1 - 3j, dtype))
    assert np.array_equal(call(COPY.format(part=part), signature, program, x), want)


@pytest.mark.gpu
@pytest.mark.parametrize("gain", [1e-9, 1e9])
def test_an_argument_that_complex32_cannot_hold_is_refused(call, gain):
    signature = "f(in complex32, out complex128, scalar complex32)"
    program, x = "launch(k, x, 1, grid=1, block=64)", np.full(64, gain, np.complex64)
    error = call(COPY.format(part="c32::half"), signature, program, x, status=1)
    assert "declare it complex64" in error


FILL = "__global__ void f(const float *x, float *y) { *y = *x; }"
ONCE = "launch(k, x, grid=1, block=1)"


@pytest.mark.gpu
@pytest.mark.parametrize(
    "source, signature, message",
    [
        (
            "#include <c32/complex.cuh>\n\nint x = nope;",
            "f(in float32, out float32)",
            r"\(3\).*nope",
        ),
        (FILL, "g(in float32, out float32)", '"g" is undefined'),
        (FILL, "f(in float32, out float32, scalar int32)", "parameter"),
        (FILL, "f(scalar float32, out float32)", "parameter"),
        (FILL, "f(scalar int64, out float32)", "parameter 1 was declared as scalar int64"),
        (FILL, "f(out float32, in float32)", "parameter 1 was declared as out"),
        (FILL.replace("const", ""), "f(in float32, out float32)", "pointer to const"),
        ("__global__ void f(long long n) {}", "f(scalar float64)", "has another type"),
    ],
)
def test_mistakes_are_named_and_harm_nothing(call, source, signature, message):
    assert re.search(message, call(source, signature, ONCE, np.float32(7), status=1))
    assert call(FILL, "f(in float32, out float32)", ONCE, np.float32(7)) == 7


@pytest.mark.gpu
def test_a_count_too_large_for_its_parameter(call):
    source, signature = "__global__ void f(int n, int *y) { *y = n; }", "f(scalar int32, out int32)"
    program = "launch(k, {}, grid=1, block=1, shapes=x.shape)"
    x = np.ones(1)
    assert call(source, signature, program.format(-(2**31)), x) == -(2**31)
    assert "int32 cannot hold" in call(source, signature, program.format(2**31), x, status=1)


@pytest.mark.parametrize(
    "flags, devices, message",
    [((), DEVICE, "--allow-kernels"), (("--allow-kernels",), "cpu", "GPU")],
)
def test_refusals(call, start_daemon, flags, devices, message):
    server = start_daemon(*flags, devices=devices)
    signature = "f(in float32, out float32)"
    assert message in call(FILL, signature, ONCE, np.float32(7), status=1, server=server)
