import os
import subprocess
import sys

import numpy as np
import pytest

import c32
from support import ROOT
from support.settings import environment


def test_each_worker_uses_its_own_daemon(start_daemon, tmp_path):
    pytest.importorskip("distributed")
    daemons = [start_daemon(), start_daemon()]
    env = {"PYTHONPATH": ROOT / "client/python", "C32_LIBRARY": os.environ["C32_LIBRARY"]}
    command = [sys.executable, ROOT / "tests/python/dask_job.py", *(each.url for each in daemons)]
    subprocess.run(command, cwd=tmp_path, env=environment(env), check=True)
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
