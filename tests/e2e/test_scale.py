"""Real data, huge arrays, and the memory that a fused graph takes."""

import numpy as np
import pytest

from support import Spec, rel_error, shared, stored

RECONSTRUCT = "sqrt(sum(abs(fftshift(ifft2(ifftshift(k, axes=(1, 2))), axes=(1, 2)))**2, axis=0))"
FUSED = [
    "a * exp(0.5j * abs(a)**2) * conj(b) / (b + 4)",
    "a + conj(b.T)",
    "sum(conj(a) * b)",
    "mean(abs(a - b)**2, axis=0)",
]


@pytest.mark.parametrize("dtype, tolerance", [("complex64", 1e-6), ("complex32", 1e-3)])
def test_mri_scan(daemon, dtype, tolerance):
    k = np.load(shared("samples/cartesian_ksp.npy"))
    coils = np.fft.ifft2(np.fft.ifftshift(k.astype(np.complex128), axes=(1, 2)))
    want = np.linalg.norm(np.fft.fftshift(coils, axes=(1, 2)), axis=0)

    result = daemon.run(RECONSTRUCT, {"k": stored(k, dtype)})
    error = rel_error(result.value, want)
    print(f"{dtype}: error {error:.2e}")
    assert (result.dtype, result.warnings) == ("float32", [])
    assert error < tolerance


@pytest.mark.parametrize("program", FUSED)
def test_fused_graph_plans_little_extra_memory(daemon, program):
    inputs = dict.fromkeys("ab", Spec("complex32", (8192, 8192)))
    plan = daemon.explain(program, inputs, target="cuda")
    assert 0 <= plan.peak_bytes - plan.outputs[0].nbytes < 16 << 20


@pytest.mark.parametrize("program", FUSED)
def test_fused_graph_uses_little_extra_memory(start_daemon, program):
    """A temporary the size of an input, in complex64, would be twice the allowance."""
    daemon = start_daemon()
    for name in "ab":
        daemon.ctl("eval", "full((2048, 2048), 0.5 + 0.25j, dtype=complex32)", "-o", f"@{name}")
    daemon.ctl("eval", program, "-o", "@result")
    device = daemon.status()["devices"][0]
    assert device["used_bytes"] >= 32 << 20
    assert device["peak_bytes"] - device["used_bytes"] < 16 << 20


@pytest.mark.full
def test_more_than_2_to_the_32_elements(large_daemon):
    """Stores, loads, views and reductions past where a 32-bit index wraps. It takes 8 GiB."""
    count, peak, period = 2**32 + 1029, 2**32 + 77, 2039
    fill = f"i = arange({count}); astype(where(i == {peak}, 4096, i % {period}), float16)"
    large_daemon.ctl("eval", fill, "-o", "@x")

    def expected(index):
        return np.where(index == peak, 4096, index % period)

    for start, stop, step in (
        (2**31 - 9, 2**31 + 9, 1),
        (2**32 - 9, count, 1),
        (5, count, 2**21 + 1),
    ):
        got = large_daemon.eval(f"x[{start}:{stop}:{step}]")
        np.testing.assert_array_equal(got, expected(np.arange(start, stop, step)))
    np.testing.assert_array_equal(
        large_daemon.eval("x[::-1][:2000]"), expected(count - 1 - np.arange(2000))
    )

    whole, rest = divmod(count, period)
    total = whole * period * (period - 1) // 2 + rest * (rest - 1) // 2 + 4096 - peak % period
    assert large_daemon.eval("sum(astype(x, int64))") == total
    assert large_daemon.eval("argmax(x)") == peak
