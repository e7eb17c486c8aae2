"""c32.Kernel, and what a faulty kernel can and cannot do."""

import os
import pickle
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import c32
from support import DEVICE, ROOT

UNARY = "f(in float32, out float32)"
COPY = c32.Kernel("__global__ void f(const float *x, float *y) { *y = *x; }", UNARY)
WAIT = """
__device__ unsigned long long now()
{
    unsigned long long nanoseconds;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
    return nanoseconds;
}

__global__ void f(const float *seconds, float *y)
{
    for (auto began = now(); now() - began < *seconds * 1e9;)
        continue;
    *y = 1;
}
"""


def once(kernel, value):
    return kernel(c32.asarray([value], np.float32), grid=1, block=1).item()


@pytest.fixture(autouse=True)
def connected(daemon):
    with daemon.connect() as connection, c32.using(connection):
        yield connection


@pytest.mark.skipif(DEVICE != "cpu", reason="this machine has a GPU")
def test_the_cpu_refuses():
    with pytest.raises(c32.Error, match="GPU"):
        once(COPY, 7)


@pytest.mark.gpu
def test_the_manuals_example():
    (text,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/guide/kernels.md").read_text(), re.S)
    names = {"c32": c32}
    exec(text, names)
    assert_array_equal(names["y"], np.full(1000, 0.5, np.complex64), strict=True)


@pytest.mark.gpu
def test_several_outputs_of_views_and_numpy_arrays():
    kernel = c32.Kernel(
        """__global__ void f(const int *a, int *sums, const int *b, double *first, double offset)
        {
            int i = threadIdx.y * blockDim.x + threadIdx.x;
            sums[i] = a[i] + b[i];
            if (i == 0)
                *first = a[0] + offset;
        }""",
        "f(in int32, out int32, in int32, out float64, scalar float64)",
    )
    a, b = np.arange(3, 9, dtype=np.int32).reshape(3, 2), np.ones((2, 3), np.int32)
    for each in kernel, pickle.loads(pickle.dumps(kernel)):
        sums, first = each(
            c32.asarray(a).T * 2, b, np.float64(0.5), grid=1, block=(3, 2), shapes=[(2, 3), ()]
        )
        assert_array_equal(sums + 1, a.T * 2 + b + 1, strict=True)
        assert first.item() == 6.5


@pytest.mark.gpu
@pytest.mark.parametrize(
    "body", ["__trap();", "y[1ll << 40] = 1;", "*const_cast<float *>(x) = 0; *y = 0;"]
)
def test_a_fault_fails_its_job_alone(daemon, body):
    kept = (c32.arange(1000.0) + 1).compute()
    x = c32.asarray([7], np.float32)
    faulty = c32.Kernel(f"__global__ void f(const float *x, float *y) {{ {body} }}", UNARY)
    with pytest.raises(c32.Error, match="kernel f has faulted"):
        faulty(x, grid=1, block=1)
    assert x.item() == once(COPY, 7) == 7
    assert kept.sum().item() == 500500
    assert daemon.running


@pytest.mark.gpu
def test_an_idle_helper_that_has_died_is_replaced(daemon):
    assert once(COPY, 7) == 7
    lists = Path(f"/proc/{daemon.pid}/task").glob("*/children")
    helpers = [int(word) for each in lists for word in each.read_text().split()]
    assert helpers
    for helper in helpers:
        os.kill(helper, signal.SIGKILL)
    time.sleep(1)
    assert once(COPY, 8) == 8


@pytest.mark.gpu
def test_a_kernel_sees_nothing_of_another_clients(daemon):
    read_past = "__global__ void f(const float *x, float *y) { y[threadIdx.x] = x[threadIdx.x]; }"
    peek = c32.Kernel(read_past, UNARY)
    assert peek(c32.full(1024, 5, np.float32), grid=1, block=1024).sum().item() == 5 * 1024
    with daemon.connect() as other, c32.using(other):
        seen = peek(c32.zeros(1, np.float32), grid=1, block=1024, shapes=[1024])
        assert not seen.any()


@pytest.mark.gpu
def test_a_slow_kernel_holds_up_nobody_and_times_out(daemon):
    wait = c32.Kernel(WAIT, UNARY)

    def wait_too_long():
        with daemon.connect(timeout=8) as connection, c32.using(connection):
            assert once(wait, 0) == 1
            began = time.monotonic()
            with pytest.raises(c32.Error) as failure:
                once(wait, 20)
            assert failure.value.status == "timeout"
            assert once(wait, 0) == 1
            return time.monotonic() - began

    with ThreadPoolExecutor() as threads:
        waiting, answers = threads.submit(wait_too_long), 0
        while not waiting.done():
            answers += (c32.ones(3) + answers).sum().item() == 3 + 3 * answers
        assert answers > 100
        assert waiting.result() < 18
