import os

import numpy as np
import pytest

import c32
from support import ROOT, random_array, rel_error


def test_each_worker_uses_its_own_daemon(start_daemon, rng):
    distributed = pytest.importorskip("distributed")
    import dask.array

    daemons = [start_daemon(), start_daemon()]
    path = os.pathsep.join([str(ROOT / "client/python"), str(ROOT / "tests")])
    local = {"host": "127.0.0.1", "dashboard_address": None}
    workers = {
        daemon.url: {
            "cls": distributed.Nanny,
            "options": {"nthreads": 2, "env": {"C32_SERVER": daemon.url, "PYTHONPATH": path}}
            | local,
        }
        for daemon in daemons
    }
    scheduler = {
        "cls": distributed.Scheduler,
        "options": local | {"dashboard_address": "127.0.0.1:0"},
    }
    x, h = random_array(rng, (256, 128), "complex64"), random_array(rng, 128, "complex64")

    def compress(block):
        return c32.fft.ifft(c32.fft.fft(block) * h)

    with (
        distributed.SpecCluster(workers, scheduler) as cluster,
        distributed.Client(cluster) as client,
    ):
        client.wait_for_workers(2)
        blocks = dask.array.from_array(x, chunks=(8, -1))
        got = c32.map_blocks(compress, blocks, dtype=np.complex64).compute()

    assert got.dtype == np.complex64
    assert rel_error(got, np.fft.ifft(np.fft.fft(x.astype(complex)) * h)) < 1e-6
    runs = [daemon.status()["devices"][0]["runs"] for daemon in daemons]
    assert sum(runs) == 32 and min(runs) > 0
