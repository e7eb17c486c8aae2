import contextlib
import os
import pickle
import subprocess
import sys
import time

import numpy as np
import pytest

import c32
from c32._errors import MISTAKES, error_for
from support import ROOT, random_array, rel_error
from support.settings import environment

PYTHON = {"PYTHONPATH": ROOT / "client/python", "C32_LIBRARY": os.environ["C32_LIBRARY"]}
LOCAL = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}

# ---- c32.map_blocks ----


def test_each_worker_uses_its_own_daemon(start_daemon, tmp_path):
    pytest.importorskip("distributed")
    daemons = [start_daemon(), start_daemon()]
    command = [sys.executable, ROOT / "tests/python/dask_job.py", *(each.url for each in daemons)]
    subprocess.run(command, cwd=tmp_path, env=environment(PYTHON), check=True)
    runs = [daemon.status()["devices"][0]["runs"] for daemon in daemons]
    assert sum(runs) == 32 and min(runs) > 0


def test_keywords_reach_the_function_and_the_dtype_is_kept(connection):
    array = pytest.importorskip("dask.array")

    def numbered(block, gain, block_id=None):
        return block * gain + block_id[0]

    blocks = array.ones(4, chunks=2, dtype=np.float32)
    result = c32.map_blocks(numbered, blocks, dtype=np.complex128, gain=2j)
    want = np.array([2j, 2j, 1 + 2j, 1 + 2j])
    np.testing.assert_array_equal(result.compute(scheduler="sync"), want, strict=True)


def test_a_worker_outlives_its_daemon(start_daemon, monkeypatch):
    array = pytest.importorskip("dask.array")
    daemon = start_daemon()
    monkeypatch.setattr(c32._connection, "_default", None)  # so that it is put back
    c32.connect(daemon.url)
    result = c32.map_blocks(c32.negative, array.arange(6, chunks=2), dtype=np.int64)
    assert result.compute().tolist() == [0, -1, -2, -3, -4, -5]
    daemon.kill()
    daemon.start()
    assert result.compute().tolist() == [0, -1, -2, -3, -4, -5]


# ---- Arrays as chunks ----


@pytest.fixture
def da(daemon, monkeypatch):
    """dask.array, with a lease of the test's own as the default of every thread."""
    with daemon.connect() as connection:
        monkeypatch.setattr(c32._connection, "_default", connection)
        yield pytest.importorskip("dask.array")


@pytest.fixture
def fetches(monkeypatch):
    """The shape of each array of several values that has come to the host."""
    shapes, fetch = [], c32._run.fetch

    def counted(node, *rest):
        if node.type.size > 1:
            shapes.append(node.type.shape)
        return fetch(node, *rest)

    monkeypatch.setattr(c32._run, "fetch", counted)
    return shapes


@pytest.fixture(params=["threads", "distributed"])
def scheduler(request, da):
    """Each of Dask's schedulers, in this process."""
    if request.param == "threads":
        yield
        return
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 1, "threads_per_worker": 2, "protocol": "tcp://"}
    with distributed.Client(processes=False, **options, **LOCAL):
        yield


@pytest.mark.parametrize(
    "modules", ["c32, dask.array, distributed", "distributed, dask.array, c32"]
)
def test_the_order_of_imports_does_not_matter(modules):
    pytest.importorskip("distributed")
    program = f"""
import sys, {modules.split(",")[0]}
assert not ("c32" in sys.modules and "dask" in sys.modules)
import {modules}
assert dask.sizeof.sizeof(c32.zeros(1000, c32.complex32)) == 4000
assert dask.array.chunk_types.is_valid_chunk_type(c32.Array)
assert type(dask.__loader__) is type(c32.__loader__)
"""
    command = [sys.executable, "-W", "error::UserWarning", "-c", program]
    subprocess.run(command, env=environment(PYTHON), check=True)


@pytest.mark.parametrize(
    "text",
    [
        "da.where(x.real > 0, da.exp(x), x.conj() * 2)",
        "a + x",
        "x - np.multiply(a, x)",
        "x - x.mean()",
        "x.sum(0)",
        "x.real.std(1)",
        "x / x.var()",
        "abs(x).argmax(1)",
        "x.cumsum(0)",
        "x[1:7:2, ::-1][[2, 0]]",
        "x[x.real > 0]",
        "da.concatenate([x, x]).rechunk((16, 3))",
        "x @ x.T",
        "a @ x.T",
        "da.tensordot(x, x, axes=(0, 0))",
        "da.fft.fft(da.fft.fft(x.rechunk((4, -1))).rechunk((-1, 4)), axis=0)",
        "x.map_overlap(lambda block: block + np.roll(block, 1, 0), depth=1, boundary='reflect')",
        "(x + 1).persist() * 2",
    ],
)
def test_chunks_give_numpys_values_and_stay_on_the_server(da, rng, fetches, text):
    def result(a):
        return eval(text, {"np": np, "da": da, "a": a, "x": da.from_array(a, chunks=(4, 6))})

    values = random_array(rng, (8, 12), "complex64")
    got, want = result(c32.asarray(values)).compute(), result(values).compute()
    assert type(got) is c32.Array and fetches == []
    np.testing.assert_allclose(np.asarray(got), want, rtol=1e-5, atol=1e-5, strict=True)


def test_percentiles(da):
    x = da.arange(101.0, chunks=-1).map_blocks(c32.asarray)
    assert da.percentile(x, [25, 50]).compute().tolist() == [25, 50]


@pytest.mark.parametrize("is_chunked", [False, True])
def test_xarray(da, rng, fetches, is_chunked):
    xarray = pytest.importorskip("xarray")

    def result(a):
        x = xarray.DataArray(a, dims=("t", "f"), coords={"t": np.arange(8)})
        x = x.chunk(t=4) if is_chunked else x
        y = (a * x - x.mean("t")).where(x.real > 0, 0).sel(t=slice(1, 6))
        return xarray.concat([y.groupby(y.t % 2).sum(), np.exp(x[:2])], "copy").compute().data

    values = random_array(rng, (8, 12), "complex64")
    got = result(c32.asarray(values))
    assert type(got) is c32.Array and fetches == []
    np.testing.assert_allclose(np.asarray(got), result(values), rtol=1e-5, atol=1e-5, strict=True)


@pytest.mark.parametrize(("gain", "scale"), [(1, None), (1, "auto"), (1e9, None), (1e-30, None)])
def test_complex32_survives(da, rng, gain, scale):
    values = random_array(rng, (8, 12), "complex64") * gain
    values[0] *= 1e-6  # subnormal, unless it is scaled
    a = c32.asarray(values, c32.complex32, scale=scale)
    travelled = pickle.loads(pickle.dumps(a))
    assert travelled.exponent == a.exponent and travelled.raw().tobytes() == a.raw().tobytes()

    x = da.from_array(a, chunks=(8, 4))
    y = da.concatenate([x, -x.conj() * 2], 1).rechunk((8, 6))
    got, exact = y.compute(), np.asarray(a)
    assert y.dtype == got.dtype == c32.complex32 and abs(x).dtype == x.real.dtype == np.float32
    assert rel_error(np.asarray(got) / gain, np.hstack([exact, -exact.conj() * 2]) / gain) < 1e-7


class LikeZarr(np.ndarray):
    """Converts what it is given with `astype`, and then takes that for a NumPy array."""

    def __setitem__(self, index, value):
        super().__setitem__(index, np.asanyarray(value.astype(dtype=self.dtype, order="A")))


@pytest.mark.parametrize("target", [np.ndarray, LikeZarr])
@pytest.mark.parametrize("gain", [1, 1e9, 1e-9, 0])
def test_storing_complex32_keeps_both_parts_and_drops_no_exponent(da, gain, target):
    values = np.array([3 + 1j, np.inf, np.nan, 0.5])
    values[[0, 3]] *= gain
    x = da.from_array(values, chunks=2).map_blocks(c32.asarray, c32.complex32, scale="auto")
    records, wide = np.zeros(4, x.dtype).view(target), np.zeros(4, np.complex64)
    if gain in (0, 1):
        da.store(x, records)
        np.testing.assert_array_equal(records["r"], values.real)
        np.testing.assert_array_equal(records["i"], values.imag)
    else:
        with pytest.raises(ValueError, match="need an exponent"):
            da.store(x, records)
    da.store(x.map_blocks(c32.astype, np.complex64), wide)
    np.testing.assert_allclose(wide, values, rtol=1e-3)


@pytest.mark.parametrize("dtype", [c32.complex32, c32.bcomplex32])
def test_storing_keeps_the_bits_of_c32s_own_dtypes(da, dtype):
    records = np.arange(4 * dtype.itemsize, dtype=np.uint8).view(dtype)
    stored = np.zeros_like(records).view(LikeZarr)
    da.store(da.from_array(c32.asarray(records), chunks=2), stored)
    assert stored.tobytes() == records.tobytes()


@pytest.mark.parametrize("scheduler", ["distributed"], indirect=True)
def test_complex32_survives_a_p2p_rechunk(da, scheduler, rng):
    a = c32.asarray(random_array(rng, (8, 8), "complex64") * 1e9, c32.complex32)
    got = da.from_array(a, chunks=(2, -1)).rechunk((-1, 2), method="p2p").compute()
    assert got.dtype == c32.complex32 and got.tolist() == a.tolist()


@pytest.mark.usefixtures("scheduler")
def test_a_finished_chunk_is_computed_and_keeps_no_input(da, daemon):
    before = daemon.used_bytes()
    x = da.ones((512, 512), chunks=(256, -1)).map_blocks(c32.asarray)
    sums = x.sum(1).persist()
    views = x.map_blocks(lambda block: block[:, 0], drop_axis=1).persist()
    for each in sums, views:  # waits for the chunks, and reads no value
        each.map_blocks(lambda block: np.zeros(block.shape), meta=np.empty(0)).compute()
    deadline = time.monotonic() + 5  # a worker drops the inputs when the scheduler says so
    while (used := daemon.used_bytes() - before) > 100_000 and time.monotonic() < deadline:
        c32.zeros(2).tolist()  # frees go with the next request
    assert sums.nbytes + views.nbytes <= used <= 100_000


@pytest.mark.usefixtures("da")
def test_a_compute_within_another_finishes_its_chunks_too():
    import dask

    def inner():
        bad = dask.delayed(lambda: c32.arange(4)[c32.asarray([9])])()
        return dask.compute(dask.delayed(len)(bad), optimize_graph=False, scheduler="sync")

    with pytest.raises(IndexError, match="out of range"):
        dask.delayed(inner)().compute(scheduler="sync")


@pytest.mark.usefixtures("scheduler")
def test_an_error_fails_its_own_task(da):
    import dask

    bad = dask.delayed(lambda: {"chunk": c32.arange(4)[c32.asarray([9])]})()
    with pytest.raises(IndexError, match="out of range"):
        dask.compute(dask.delayed(len)(bad), optimize_graph=False)  # which reads no value
    assert da.arange(4, chunks=2).map_blocks(c32.asarray).sum().compute() == 6


@pytest.mark.parametrize("kind", [*MISTAKES, "no_memory", "unavailable"])
def test_errors_travel(kind):
    distributed = pytest.importorskip("distributed")
    error = error_for("why", "invalid" if kind in MISTAKES else kind, kind)
    got = pickle.loads(distributed.core.error_message(error)["exception"].data)
    assert (type(got), str(got), got.status) == (type(error), "why", error.status)


# ---- More than the daemons hold ----


@contextlib.contextmanager
def worker_process(address, name, daemon, cap, folder):
    """With the settings of the manual's recipe."""
    memory_limit = 4 << 30
    settings = {
        "C32_SERVER": daemon.url,
        "DASK_DISTRIBUTED__WORKER__MEMORY__TARGET": cap / 4 / memory_limit,
        "DASK_DISTRIBUTED__WORKER__MEMORY__TRANSFER": cap / 8 / memory_limit,
        "DASK_DISTRIBUTED__WORKER__TRANSFER__MESSAGE_BYTES_LIMIT": cap // 16,
    }
    command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--name", name]
    command += ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
    command += ["--no-nanny", "--nthreads", "1", "--memory-limit", str(memory_limit)]
    with subprocess.Popen(
        [*command, "--local-directory", folder], env=environment(PYTHON | settings)
    ) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("size", "chunk", "cap"),
    [(768, 48, 4 << 20), pytest.param(4096, 128, 48 << 20, marks=pytest.mark.full)],
)
def test_a_large_transform_outlives_a_worker_and_its_daemon(
    da, start_daemon, tmp_path, size, chunk, cap
):
    distributed = pytest.importorskip("distributed")
    daemons = [start_daemon("--memory", cap) for _ in range(2)]
    x = da.random.default_rng(0).standard_normal((size, 2 * size), chunks=(chunk, -1))
    x = x.astype(np.float32).view(np.complex64)
    assert x.nbytes > cap
    want = np.fft.fft2(x.compute().astype(complex))

    rows = da.fft.fft(x.map_blocks(c32.asarray))
    columns = rows.rechunk((-1, chunk), block_size_limit=cap // 16, method="tasks")
    spectrum = da.fft.fft(columns, axis=0)
    power, sample = (abs(spectrum) ** 2).mean(axis=0), spectrum[::16]

    with contextlib.ExitStack() as stack:
        cluster = stack.enter_context(distributed.LocalCluster(n_workers=0, **LOCAL))
        client = stack.enter_context(distributed.Client(cluster))
        address = cluster.scheduler_address
        workers = [
            stack.enter_context(worker_process(address, f"w{i}", daemon, cap, tmp_path))
            for i, daemon in enumerate(daemons)
        ]
        client.wait_for_workers(2, timeout=60)
        results = client.compute([power, sample])

        def is_halfway():
            tasks = list(cluster.scheduler.tasks.values())
            victims = [w for w in list(cluster.scheduler.workers.values()) if w.name == "w0"]
            done = sum(task.state in ("memory", "released") for task in tasks)
            return done > len(tasks) / 2 and victims[0].nbytes > 0

        while not (is_halfway() or any(result.done() for result in results)):
            time.sleep(0.002)
        workers[0].kill()
        assert not results[0].done(), results[0].exception()
        assert daemons[0].status()["devices"][0]["runs"] > 0
        daemons[0].kill()
        power, sample = client.gather(results)

    assert type(power) is type(sample) is c32.Array
    assert rel_error(np.asarray(sample), want[::16]) < 1e-6
    assert rel_error(np.asarray(power), (abs(want) ** 2).mean(axis=0)) < 1e-6
