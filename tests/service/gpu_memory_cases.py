"""Run by test_gpu_memory.py, in a process whose CUDA driver is simulated_driver.c. That makes GPU
memory readable from the host, and calls the daemon's cuda:0 GPU 1."""

import ctypes
import gc
import os
import time
import weakref
from pathlib import Path

import numpy as np
import pytest

import c32
from c32 import _dlpack, _job
from c32._dtypes import ArrayType
from c32._library import CArray, lib
from support import BUILD, random_array, widen

from .faults import Fault

driver = ctypes.CDLL(str(BUILD / "tests/simulated/libcuda.so.1"))
driver.simulated_malloc.restype = ctypes.c_void_p
driver.simulated_malloc.argtypes = ctypes.c_size_t, ctypes.c_int, ctypes.c_bool
driver.simulated_free.argtypes = (ctypes.c_void_p,)
driver.cuMemcpyAsync.argtypes = ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_void_p
# Only the extension calls these.
lib.c32_job_fetch_gpu.argtypes, lib.c32_gpu_free.argtypes = [ctypes.c_void_p] * 5, [ctypes.c_void_p]
GPU = 1


class Block:
    def __init__(self, size, ordinal, ipc):
        self.address = driver.simulated_malloc(size, ordinal, ipc)
        self.__array_interface__ = {
            "version": 3,
            "data": (self.address, False),
            "shape": (size,),
            "typestr": "|u1",
        }

    def __del__(self):
        driver.simulated_free(self.address)


def on_gpu(values, ordinal=GPU, ipc=True):
    """A NumPy array in simulated GPU memory."""
    values = np.asarray(values)
    memory = np.asarray(Block(values.nbytes, ordinal, ipc)).view(values.dtype).reshape(values.shape)
    memory[...] = values
    return memory


def set_device(capsule, device):
    header = _dlpack._header_of(capsule)
    header.device_type, header.ordinal = device


class Tensor:
    """Another library's tensor."""

    def __init__(self, memory, ordinal=GPU):
        self.memory, self.device = memory, (_dlpack.CUDA, ordinal)

    def __dlpack_device__(self):
        return self.device

    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
        if dl_device == _dlpack.HOST:
            return _dlpack.export(self.memory.copy(), max_version=max_version)
        capsule = _dlpack.export(self.memory, max_version=max_version)
        set_device(capsule, self.device)
        return capsule


class OldTorchTensor(Tensor):
    _version = 0

    def __dlpack__(self, stream=None):
        return super().__dlpack__()

    def cpu(self):
        return self.memory.copy()

    def is_inference(self):
        return False


def consume(x, **options):
    """What a library on the GPU gets, as a NumPy array in that memory."""
    capsule = x.__dlpack__(stream=1, max_version=(1, 0), **options)
    tensor = _dlpack._capsule_pointer(capsule, b"dltensor_versioned") + 32
    device = tuple((ctypes.c_int32 * 2).from_address(tensor + 8))
    assert device == options.get("dl_device", x.__dlpack_device__())
    assert device[0] == _dlpack.CUDA
    set_device(capsule, _dlpack.HOST)
    methods = {
        "__dlpack__": lambda *_, **__: capsules.pop(),
        "__dlpack_device__": lambda _: _dlpack.HOST,
    }
    capsules = [capsule]
    return _dlpack.view(type("Consumer", (), methods)())


@pytest.fixture
def server(start_simulated):
    daemon = start_simulated("--listen", "tcp://127.0.0.1:0", "--threads", 2, devices="cuda:0")
    with daemon.connect() as connection, c32.using(connection):
        daemon.client = connection
        yield daemon


@pytest.fixture(params=["cudaMalloc", "pool", "container"])
def allocate(request, monkeypatch):
    if request.param == "container":
        monkeypatch.setenv("SIMULATED_CONTAINER", "1")
    return lambda values: on_gpu(values, ipc=request.param != "pool")


def used(server, key="used_bytes"):
    return server.client.status()["devices"][0][key]


def mappings(process):
    return Path(f"/proc/{process}/maps").read_text().count("simulated GPU")


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def same(found, expected):
    np.testing.assert_array_equal(found, expected, strict=True)


def test_dtypes_and_layouts_never_touch_the_host(server, allocate, rng, monkeypatch):
    for name in ("c32_upload", "c32_array_write", "c32_array_read"):
        monkeypatch.setattr(lib, name, None)
    for dtype in ("bool", "int16", "float16", "complex32", "complex128"):
        t = allocate(random_array(rng, (4, 5, 6), dtype))
        for view in (
            t,
            t[1],
            t[1, 2, 3, ...],
            t.transpose(2, 0, 1),
            t[::-1, 1::2, 3],
            t[:, None, 0],
        ):
            same(consume(c32.from_dlpack(Tensor(view))), view)


def test_a_capsule_keeps_its_memory_until_it_is_dropped_unused(server):
    x = c32.arange(5.0)
    for options in {}, {"max_version": (1, 1)}:
        tensor = c32._gpu.give(x, GPU, None)
        memory = weakref.ref(tensor.owner)
        capsule = _dlpack.export_gpu(tensor, GPU, options.get("max_version"))
        del tensor
        assert _dlpack._capsule_name(capsule).endswith(b"_versioned") == bool(options)
        assert memory() is not None
        del capsule
        assert memory() is None


def test_a_capsule_that_does_not_fit_is_refused(server):
    class Unfit(Tensor):
        dtype = "bfloat16"

        def __dlpack__(self, **options):
            capsule = super().__dlpack__(**options)
            _dlpack._header_of(capsule).dtype = 4 | 16 << 8 | 1 << 16
            return capsule if self.memory.ndim else "text"

    with pytest.raises(TypeError, match="no dtype like bfloat16"):
        c32.from_dlpack(Unfit(on_gpu(np.zeros(3, np.float16))))
    with pytest.raises(BufferError, match="no unused capsule"):
        c32.from_dlpack(Unfit(on_gpu(np.float16(0))))


def test_empty_arrays_constants_and_own_dtypes(server, rng):
    assert consume(c32.asarray(Tensor(on_gpu(np.ones((0, 3)))))).shape == (0, 3)
    same(consume(c32.asarray(np.float32(3))), np.array(3, np.float32))
    same(consume(c32.arange(9)[c32.arange(9) > 6]), np.array([7, 8]))
    for name in ("ci16", "bcomplex32"):
        samples = random_array(rng, 5, name)
        same(consume(c32.asarray(samples)), widen(samples))
    large = c32.asarray([2**15 * 1j], c32.complex32) * 32
    same(consume(large), np.array([2**20 * 1j], np.complex64))
    assert np.from_dlpack(c32.arange(3)).tolist() == [0, 1, 2]


def test_a_tensor_is_an_operand_and_an_argument(server):
    t = Tensor(on_gpu(np.arange(6.0).reshape(2, 3)).T)
    same(consume(c32.ones(2) + t), t.memory + 1)
    same(consume(c32.prepare(lambda x: x * 2)(t)), t.memory * 2)


def test_no_write_of_the_other_side_reaches_an_array(server, allocate):
    t = allocate(np.ones(1000))
    x = c32.from_dlpack(Tensor(t))
    doubled = x * 2
    t[...] = 0
    for array, value in ((doubled, 2), (doubled, 2), (x, 1), (x, 1)):
        out = consume(array)
        same(out, np.full(1000, float(value)))
        out[...] = -1


def test_a_result_is_computed_in_its_tensor_from_the_borrowed_one(server):
    t = on_gpu(np.arange(1 << 22, dtype=np.float32))
    x = c32.from_dlpack(Tensor(t), copy=False)
    same(consume(x * 2), t * 2)
    assert used(server, "peak_bytes") < t.nbytes / 8
    assert consume(x, copy=False).ctypes.data == t.ctypes.data
    with pytest.raises(ValueError, match="not dense"):
        c32.from_dlpack(Tensor(t[::2]), copy=False)


def test_borrowed_memory_is_sorted_masked_and_indexed(server, rng):
    t = on_gpu(rng.random(1000))
    x = c32.from_dlpack(Tensor(t), copy=False)
    same(consume(c32.sort(x)), np.sort(t))
    same(consume(x[x > 0.5]), t[t > 0.5])
    same(consume(x[c32.argsort(-x)]), np.sort(t)[::-1])


def test_borrowed_memory_is_neither_updated_nor_named(server):
    t = on_gpu(np.ones(1 << 18))
    x = c32.from_dlpack(Tensor(t), copy=False)
    c32.names["ones"] = x
    x[3] = 7
    assert (x.sum().item(), t.sum()) == (t.size + 6, t.size)
    x = c32.from_dlpack(Tensor(t), copy=False)
    x += 1
    assert (x.compute().min().item(), t.max()) == (2, 1)
    t[...] = 0
    consume(c32.names["ones"], copy=False)[...] = 5
    same(np.asarray(c32.names["ones"]), np.ones(t.size))


def test_an_export_with_copy_false_leaves_other_holders_alone(server):
    x = c32.asarray(np.ones(8))
    copy, doubled = x.copy(), x * 2
    out = consume(x, copy=False)
    assert consume(x, copy=False).ctypes.data == out.ctypes.data
    out[...] = 0
    assert (copy.min().item(), doubled.min().item()) == (1, 2)


class JaxTensor(Tensor):
    __module__ = "jaxlib"


@pytest.mark.parametrize("producer", [Tensor, JaxTensor])
def test_an_export_with_copy_false_never_gives_memory_that_came_in_as_a_copy(
    server, allocate, producer
):
    t = allocate(np.ones(8))
    x = c32.from_dlpack(producer(t))
    copy, doubled = x.copy(), x * 2
    consume(x, copy=False)[...] = 0
    assert (t.min(), copy.min().item(), doubled.min().item()) == (1, 1, 2)


def test_a_write_that_pytorch_counts_is_an_error(server):
    t = OldTorchTensor(on_gpu(np.ones(8)))
    x = c32.from_dlpack(t, copy=False)
    assert x.sum().item() == 8
    doubled = x * 2
    t._version += 1
    for use in (
        lambda: np.asarray(doubled),
        lambda: np.asarray(x),
        lambda: consume(x),
        lambda: c32.names.update(a=x),
    ):
        with pytest.raises(ValueError, match="changed after c32 borrowed it"):
            use()


def test_a_loop_that_exports_each_step_keeps_no_chain(server):
    x = c32.asarray(np.zeros(8))
    for step in range(1, 21):
        x = x + 1
        assert consume(x)[0] == step
    assert len(c32._node.in_order([x._node])) < 4


def test_queued_work_comes_first(server):
    t, ones = on_gpu(np.zeros(8)), np.ones(8)
    driver.cuMemcpyAsync(t.ctypes.data, ones.ctypes.data, t.nbytes, None)
    x = c32.from_dlpack(Tensor(t))
    out = consume(x * 2)
    address = out.ctypes.data
    driver.cuMemcpyAsync(t.ctypes.data, address, t.nbytes, 7)
    del out
    assert consume(x * 3).ctypes.data == address
    same(t, ones * 2)


def test_a_run_that_is_no_longer_waited_for_keeps_its_memory(server, faults):
    """The run also overwrites the input of `other`, so the timeout cannot cancel it."""
    with server.connect(timeout=0.5) as connection, c32.using(connection):
        t = on_gpu(np.ones(8))
        y, tensor = c32.from_dlpack(Tensor(t), copy=False) * 2, weakref.ref(t)
        other = c32.asarray(t) + 1
        faults.arm(Fault.SLOW_COMPILE)
        with pytest.raises(c32.Error, match="no reply"):
            consume(y)
        del t, y
        gc.collect()
        later = c32.from_dlpack(Tensor(on_gpu(np.full(8, 7.0), ipc=False)))  # by a staged copy
        was_kept = tensor() is not None
        faults.disarm()
        c32.synchronize()
        same(np.asarray(later), np.full(8, 7.0))
        assert was_kept and tensor() is None
        same(np.asarray(other), np.full(8, 2.0))


def test_mappings_are_reused_and_then_ended(server):
    gc.collect()
    before, t = mappings(os.getpid()), on_gpu(np.ones(1000))
    outs = [consume(c32.from_dlpack(Tensor(t)) + i) for i in range(100)]
    assert [out[0] for out in outs] == list(range(1, 101))
    assert mappings(server.pid) <= 3  # the first trial, the tensor, and one page of results
    del outs, t
    wait_until(lambda: (mappings(server.pid), mappings(os.getpid())) == (0, before))


def test_an_address_that_is_allocated_again_is_mapped_again(server):
    for value in range(3):
        assert c32.from_dlpack(Tensor(on_gpu(np.full(8, value)))).max().item() == value


def test_a_tensor_outlives_the_connection_and_the_daemon(server):
    out = consume(c32.arange(5) * 2)
    server.client.close()
    wait_until(lambda: mappings(server.pid) == 0)
    with server.connect() as connection, c32.using(connection):
        other = consume(c32.arange(5) * 3)
        server.kill()
    assert (out.tolist(), other.tolist()) == ([0, 2, 4, 6, 8], [0, 3, 6, 9, 12])
    server.start()


def test_other_gpus_and_remote_daemons_go_through_the_host(server):
    for kind in (Tensor, OldTorchTensor):
        assert c32.from_dlpack(kind(on_gpu(np.ones(8), 0), 0)).sum().item() == 8
    with pytest.raises(BufferError, match="GPU 0"):
        consume(c32.ones(2), dl_device=(2, 0))
    url = next(url for url in server.urls if url.startswith("tcp"))
    with c32.Connection(url) as connection, c32.using(connection):
        x = c32.from_dlpack(OldTorchTensor(on_gpu(np.ones(8))))
        assert (x.__dlpack_device__(), x.sum().item()) == (_dlpack.HOST, 8)


def test_a_driver_that_cannot_share_goes_through_the_host(server, monkeypatch):
    monkeypatch.setenv("SIMULATED_NO_SHARING", "1")
    x = c32.from_dlpack(Tensor(on_gpu(np.ones(8), ipc=False)))
    assert (x.__dlpack_device__(), x.sum().item()) == (_dlpack.HOST, 8)


def test_an_array_goes_to_the_gpu_that_is_asked_for(start_simulated):
    with (
        start_simulated(devices="cpu,cuda:0,cuda:1").connect() as connection,
        c32.using(connection),
    ):
        x = c32.from_dlpack(Tensor(on_gpu(np.arange(4), 0), 0))
        for ordinal in (0, 1):
            same(consume(x, dl_device=(2, ordinal)), np.arange(4))
            same(consume(x * 2, dl_device=(2, ordinal)), np.arange(4) * 2)


@pytest.mark.parametrize("transport", ["ipc", "tcp"])
def test_the_c_calls(server, allocate, transport):
    t, out = allocate(np.arange(100.0)), allocate(np.zeros(100))
    kind, array = ArrayType.of(t), CArray()
    with c32.Connection(
        next(url for url in server.urls if url.startswith(transport))
    ) as connection:
        link = connection._link
        lib.c32_gpu_upload(link, kind.to_c(), t.ctypes.data, None, ctypes.byref(array))
        t[...] = 0
        lib.c32_gpu_read(link, array, 80, out[1:].ctypes.data, 16, None)
        same(out, np.array([0, 10, 11] + [0] * 97, float))
        with pytest.raises(c32.Error, match="outside the array"):
            lib.c32_gpu_read(link, array, 792, out.ctypes.data, 16, None)
        with pytest.raises(c32.Error, match="not in GPU memory"):
            lib.c32_gpu_read(link, array, 0, np.ones(1).ctypes.data, 8, None)
        with pytest.raises(c32.Error, match="pass the end"):
            lib.c32_gpu_read(link, array, 0, (small := on_gpu([0])).ctypes.data, 800, None)
        assert small[0] == 0
        assert lib.c32_gpu_free(out.ctypes.data) != 0


def test_an_output_writes_only_the_memory_that_it_is_given(server):
    out = on_gpu(np.zeros(64))
    for size, error in ((24, None), (16, "do not fit")):
        request = _job.Request(server.client, _job.Graph("arange(3.) + 1"), {})
        lib.c32_job_fetch_gpu(request.job, 0, out.ctypes.data, size, None)
        if error:
            with pytest.raises(c32.Error, match=error):
                lib.c32_request_wait(request.pointer)
        else:
            lib.c32_request_wait(request.pointer)
        request.free()
        same(out, np.array([1, 2, 3] + [0] * 61, float))


def test_the_folder_of_the_socket_may_be_elsewhere(server):
    elsewhere = server.folder.rename(server.folder.with_name(server.folder.name + "-moved"))
    try:
        with c32.Connection(f"ipc://{elsewhere}/c32d.sock") as connection, c32.using(connection):
            same(consume(c32.arange(3)), np.arange(3))
    finally:
        elsewhere.rename(server.folder)


def test_too_much_memory_is_refused(server):
    with pytest.raises(MemoryError, match="shared GPU memory"):
        consume(c32.zeros(1 << 28))
