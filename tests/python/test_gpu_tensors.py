"""PyTorch, CuPy and JAX tensors on a real GPU. tests/service/test_gpu_memory.py has the cases that
a simulated one can run."""

import gc
import os
import subprocess
import sys
import time

import numpy as np
import pytest

import c32
from support import DEVICE

pytestmark = [
    pytest.mark.skipif(not DEVICE.startswith("cuda"), reason="needs a GPU"),
    pytest.mark.filterwarnings("ignore:ComplexHalf"),
]

BUSY_CYCLES = 200_000_000  # about 0.1 s


@pytest.fixture
def torch(connection, monkeypatch):
    """Any transfer through the host fails the test."""
    for name in ("c32_upload", "c32_array_write", "c32_array_read"):
        monkeypatch.setattr(c32._library.lib, name, None)
    return pytest.importorskip("torch")


def wait_until(condition):
    deadline = time.monotonic() + 10
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_torch_round_trip_of_each_dtype(torch):
    for name in "bool uint8 int16 int64 float16 float32 float64 complex32 complex128".split():
        for shape in [(), (5,), (700, 1001)]:
            t = torch.randint(0, 9, shape, device="cuda").float().to(getattr(torch, name))
            x = c32.from_dlpack(t)
            back = torch.from_dlpack(x)
            assert (str(x.dtype), back.dtype, back.device) == (name, t.dtype, t.device)
            assert torch.equal(back.to(torch.complex128), t.to(torch.complex128))


def test_torch_layouts(torch):
    t = torch.randn(6, 50, 70, dtype=torch.complex64, device="cuda")
    for view in [t.permute(2, 0, 1), t[1:, 3::2, 5], t[3], t.conj(), t[0, 0].expand(4, 70), t.imag]:
        assert torch.equal(torch.from_dlpack(c32.asarray(view) * 2), view * 2)


def test_torch_writes_reach_no_array(torch):
    t = torch.ones(1 << 24, device="cuda")
    x = c32.from_dlpack(t)
    doubled = x * 2
    t.data.zero_()
    out = torch.from_dlpack(doubled)
    assert out.sum().item() == 1 << 25
    out.zero_()
    torch.from_dlpack(x).zero_()
    assert (doubled.min().item(), x.min().item()) == (2, 1)


def test_torch_copy_false_shares_and_notices_a_write(torch, connection):
    t = torch.ones(1 << 24, device="cuda")
    before = connection.status()["devices"][0]["used_bytes"]
    x = c32.from_dlpack(t, copy=False)
    assert connection.status()["devices"][0]["used_bytes"] <= before
    assert torch.from_dlpack(x.__dlpack__(stream=1, copy=False)).data_ptr() == t.data_ptr()
    assert x.max().item() == 1
    doubled = x * 2
    t[5:].zero_()
    with pytest.raises(ValueError, match="changed after c32 borrowed it"):
        doubled.max().item()


def test_torch_streams_are_heeded(torch):
    t = torch.zeros(1 << 20, device="cuda")
    torch.from_dlpack(c32.from_dlpack(t) + 1), torch.from_dlpack(c32.from_dlpack(t) + 2)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(BUSY_CYCLES)
        t += 3
        x = c32.from_dlpack(t)
        out = torch.from_dlpack(x + 1)
        torch.cuda._sleep(BUSY_CYCLES)
        late = out.clone()
        del out  # its memory is the next export's
        other = torch.from_dlpack(x + 2)
        assert (late.max().item(), other.min().item()) == (4, 5)


def test_torch_may_free_first_and_memory_comes_back(torch):
    size = 1 << 30
    t = torch.ones(size, dtype=torch.uint8, device="cuda")
    x = c32.from_dlpack(t, copy=False)
    del t
    torch.cuda.empty_cache()
    out = torch.from_dlpack(x + 1)
    assert out[-1].item() == 2
    held = torch.cuda.mem_get_info()[0]
    del x, out
    gc.collect()
    torch.cuda.empty_cache()
    wait_until(lambda: torch.cuda.mem_get_info()[0] > held + 1.9 * size)


def test_torch_tensor_outlives_the_daemon(start_daemon):
    torch = pytest.importorskip("torch")
    daemon, t = start_daemon(), torch.arange(1 << 20, device="cuda")
    with daemon.connect() as connection, c32.using(connection):
        out = torch.from_dlpack(c32.from_dlpack(t, copy=False) * 2)
        daemon.kill()
    assert torch.equal(out, t * 2)
    daemon.start()


def test_torch_with_a_remote_daemon(start_daemon):
    torch = pytest.importorskip("torch")
    daemon = start_daemon("--listen", "tcp://127.0.0.1:0")
    url = next(url for url in daemon.urls if url.startswith("tcp"))
    with c32.Connection(url) as connection, c32.using(connection):
        out = torch.from_dlpack(c32.from_dlpack(torch.arange(4, device="cuda")) * 2)
    assert (out.device.type, out.tolist()) == ("cpu", [0, 2, 4, 6])


def test_cupy(connection):
    cupy = pytest.importorskip("cupy")
    values = np.arange(12, dtype=np.complex64).reshape(3, 4)
    with cupy.cuda.Stream(non_blocking=True):
        t = cupy.asarray(values)
        x = c32.from_dlpack(t[::-1])
        t[...] = 0
        assert cupy.from_dlpack(x * 1j).tolist() == (values[::-1] * 1j).tolist()
        assert cupy.from_dlpack(c32.asarray(t[:0])).shape == (0, 4)
    for allocate in (cupy.cuda.MemoryAsyncPool().malloc, cupy.cuda.malloc_managed):
        with cupy.cuda.using_allocator(allocate):
            assert c32.asarray(cupy.arange(1000)).sum().item() == 499500
    assert np.from_dlpack(x).tolist() == values[::-1].tolist()


def test_jax(connection, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jnp = pytest.importorskip("jax.numpy")
    t = jnp.arange(1 << 20, dtype=jnp.float32)
    x = c32.from_dlpack(t)
    assert x._node.handle.lender is not None
    del t
    out = jnp.from_dlpack(x * 2)
    assert out.device.platform == "gpu"
    np.testing.assert_array_equal(out, 2 * np.arange(1 << 20))


CLIENT = """
import os, signal, sys, threading, torch, c32
c32.connect(sys.argv[1])
t = torch.ones(1 << 26, device="cuda")
x = c32.from_dlpack(t, copy=False)
assert torch.from_dlpack(x + 1).min().item() == 2
c32.names["kept"] = x
threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGKILL)).start()
while True:
    torch.from_dlpack(c32.sin(x))
"""


@pytest.mark.parametrize("allocator", ["backend:native", "expandable_segments:True"])
def test_a_client_may_die_in_the_middle_of_a_job(start_daemon, allocator):
    pytest.importorskip("torch")
    daemon = start_daemon()
    env = os.environ | {
        "PYTORCH_CUDA_ALLOC_CONF": allocator,
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    assert subprocess.run([sys.executable, "-c", CLIENT, daemon.url], env=env).returncode == -9
    with daemon.connect() as connection, c32.using(connection):
        assert c32.names["kept"].min().item() == 1
