"""What the daemon makes of other drivers, GPUs and toolkits. No kernel runs here."""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import c32
from support import BUILD
from support.nvrtc import toolkit
from support.standin import standin

MIB = 1 << 20


def names(daemon):
    return [device["name"] for device in daemon.status()["devices"]]


def assert_told(daemon, *phrases):
    """At start, and by status."""
    for phrase in phrases:
        assert phrase in daemon.log and phrase in daemon.ctl("status").stdout


def copy_of_build(folder, *left_out):
    """Gives its c32d."""
    shutil.copytree(BUILD / "lib", folder / "lib", ignore=shutil.ignore_patterns(*left_out))
    (folder / "bin").mkdir()
    return shutil.copy(BUILD / "bin/c32d", folder / "bin")


def test_an_old_and_a_busy_gpu_are_skipped(start_daemon):
    daemon = start_daemon(devices="auto", env=standin(gpus="70 -90 80"))
    assert names(daemon) == ["cuda:2"]
    assert_told(daemon, "Stand-in 0 is sm_70, and c32 needs sm_75", "'cuda:1'", "it is busy")


@pytest.mark.parametrize(
    "machine, phrase",
    [
        ({"gpus": "61"}, "needs sm_75 or later"),
        ({"gpus": "990"}, "cannot compile for this GPU, which is sm_990: install a newer"),
        ({"gpus": ""}, "sees no GPU"),
        ({"version": 12020}, "is for CUDA 12.2, and c32 needs 12.4: install driver 550"),
    ],
)
def test_the_cpu_stands_in(start_daemon, machine, phrase):
    daemon = start_daemon(devices="auto", env=standin(**machine))
    assert names(daemon) == ["cpu"] and daemon.eval("sum(arange(4))") == 6
    assert_told(daemon, phrase)


def test_a_listed_gpu_must_work(start_daemon):
    with pytest.raises(AssertionError, match="it is busy"):
        start_daemon(devices="cuda:0,cuda:1", env=standin(gpus="90 -90"))


def test_an_nvrtc_that_is_newer_than_the_driver(start_daemon):
    if list(toolkit().glob("lib64/libnvrtc.so.12")):
        pytest.skip("this machine has CUDA 12")
    daemon = start_daemon(devices="auto", env=standin(version=12080))
    assert names(daemon) == ["cpu"]
    assert_told(daemon, "NVRTC of CUDA 12 is needed", "pip install 'c32[cuda12]'")


def test_a_build_without_cuda(start_daemon, tmp_path):
    daemon = start_daemon(devices="auto", env=standin(), program=copy_of_build(tmp_path, "cuda.so"))
    assert_told(daemon, "built without CUDA")


def test_a_build_without_fftw(start_daemon, tmp_path):
    daemon = start_daemon(devices="cpu", program=copy_of_build(tmp_path, "fftw.so"))
    assert daemon.eval("sum(arange(4))") == 6
    with pytest.raises(c32.Error, match="needs FFTW, and this c32 was built without it"):
        daemon.eval("fft(arange(4))")


def test_a_virtual_gpu(start_daemon):
    daemon = start_daemon(devices="auto", env=standin(kind="virtual"))
    assert_told(daemon, "cuda:0 cannot be shared with another process")
    x = np.ones((512, 1024), np.complex64)  # so large that it goes through pinned memory
    assert daemon.eval("abs(fft(x))", x=x).shape == x.shape
    assert not re.search("cufft|cublas|cusolver", Path(f"/proc/{daemon.pid}/maps").read_text())


@pytest.mark.parametrize("kind, granted", [("", 60 * MIB), ("jetson", 200 * MIB)])
def test_memory_that_is_the_hosts_is_not_capped_by_what_was_free(start_daemon, kind, granted):
    daemon = start_daemon("--memory", "200M", devices="cuda:0", env=standin(kind=kind))
    assert daemon.status()["devices"][0]["capacity_bytes"] == granted


def test_equal_requests_share_one_compile(start_daemon):
    daemon = start_daemon("--cache-dir", "none", devices="cuda:0", env=standin())
    x = np.ones((4, 4096), np.complex64)

    def run(_):
        with daemon.connect() as connection, c32.using(connection):
            c32.fft.ifft(c32.fft.fft(c32.asarray(x)) ** 2).compute()
            c32.synchronize()

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(run, range(4)))
    device = daemon.status()["devices"][0]
    assert device["plan_misses"] > 1, "the requests did not overlap"
    assert device["kernels_compiled"] == 1
