"""Pulse compression of a PyTorch tensor on the GPU: from DLPack and back to it, waited for."""

import importlib.util

import c32
from support import Daemon

from .contender import median_us
from .service import Figure

SHARE_OF_PEER = 0.65


def pulse(library, a, h):
    return library.fft.ifft(library.fft.fft(a) * h)


def figures(device, workload, rounds, runs):
    """There are none without a GPU and PyTorch."""
    if device == "cpu" or not importlib.util.find_spec("torch"):
        return
    import torch

    a, h = (
        torch.randn(shape, dtype=torch.complex64, device=device)
        for _, shape in workload.inputs("complex64").values()
    )

    def time(step):
        def run_round(count):
            for _ in range(count):
                step()
                torch.cuda.synchronize()

        return median_us(run_round, rounds, runs)

    expected, peer = pulse(torch, a, h), time(lambda: pulse(torch, a, h))
    with Daemon(devices=device) as daemon, c32.using(daemon.connection):
        kept_h = c32.from_dlpack(h)
        for name, copy in ("tensor_pulse_us", None), ("tensor_pulse_us, copy=False", False):

            def step(copy=copy):
                return torch.from_dlpack(pulse(c32, c32.from_dlpack(a, copy=copy), kept_h))

            assert (step() - expected).norm() < 1e-5 * expected.norm()
            yield Figure(name, "us", time(step), SHARE_OF_PEER * peer, peer)
