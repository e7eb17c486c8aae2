"""A pulse compression of 32 blocks on a local cluster, with a worker for each daemon.

python dask_job.py URL...
"""

import sys

import dask.array
import distributed
import numpy as np

import c32


def main(*urls):
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    scheduler = {"cls": distributed.Scheduler, "options": local}
    workers = {
        url: {
            "cls": distributed.Nanny,
            "options": {"nthreads": 2, "env": {"C32_SERVER": url}} | local,
        }
        for url in urls
    }
    values = np.random.default_rng(0).standard_normal((257, 256), np.float32).view(np.complex64)
    x, h = values[1:], values[0]

    def compress(block):
        return c32.fft.ifft(c32.fft.fft(block) * h)

    with (
        distributed.SpecCluster(workers, scheduler) as cluster,
        distributed.Client(cluster) as client,
    ):
        client.wait_for_workers(len(urls))
        blocks = dask.array.from_array(x, chunks=(8, -1))
        got = c32.map_blocks(compress, blocks, dtype=np.complex64).compute()

    want = np.fft.ifft(np.fft.fft(x.astype(complex)) * h)
    assert got.dtype == np.complex64
    assert np.linalg.norm(got - want) / np.linalg.norm(want) < 1e-6


if __name__ == "__main__":
    main(*sys.argv[1:])
