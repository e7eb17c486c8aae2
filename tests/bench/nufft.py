"""The NUFFT of radial MRI: 8 coils, 512 x 512 modes, and 1,024 golden-angle spokes of 1,024 points.

No peer here has a NUFFT. So the references are cuFINUFFT 2.5.1's recorded times, with its points
sorted beforehand. They and the targets hold only on the reference card, at full size.
"""

import math

import numpy as np

import c32
from support import Daemon, rel_error

from .service import Figure
from .workloads import REFERENCE_CARD

COILS, MODES, CHECKED = 8, 512, 16
PROGRAMS = {
    1: "nufft1(values, y, x, shape=modes.shape[1:], eps=%g)",
    2: "nufft2(modes, y, x, eps=%g)",
}
# The type, eps, the peer's measured error and microseconds, and the target.
ROWS = [
    (1, 1e-3, 2e-3, 1250, 550),
    (1, 1e-5, 3e-5, 2308, 1000),
    (2, 1e-3, 2e-3, 391, 260),
    (2, 1e-5, 3e-5, 543, 400),
]


def radial_inputs(length, rng):
    angles = np.pi * (5**0.5 - 1) / 2 * np.arange(2 * length)
    points = np.outer(np.exp(1j * angles), np.pi * (np.arange(2 * length) / length - 1)).ravel()
    inputs = {"y": points.imag.astype("f4"), "x": points.real.astype("f4")}
    for name, shape in ("values", points.shape), ("modes", (length, length)):
        inputs[name] = rng.standard_normal((COILS, *shape, 2), "f4").view("c8")[..., 0]
    return inputs


def sampled_error(kind, result, inputs, rng):
    """Against the sums themselves, at a few modes or points."""
    y, x = inputs["y"].astype(float), inputs["x"].astype(float)
    k = np.arange(inputs["modes"].shape[1]) - inputs["modes"].shape[1] // 2
    if kind == 1:
        rows, columns = rng.integers(len(k), size=(2, CHECKED))
        sums = [
            inputs["values"] @ np.exp(1j * (k[i] * y + k[j] * x)) for i, j in zip(rows, columns)
        ]
        return rel_error(result[:, rows, columns].T, np.array(sums))
    picked = rng.integers(len(x), size=CHECKED)
    sums = [inputs["modes"] @ np.exp(-1j * k * x[j]) @ np.exp(-1j * k * y[j]) for j in picked]
    return rel_error(result[:, picked].T, np.array(sums))


def figures(device, options):
    rng = np.random.default_rng(0)
    inputs = radial_inputs(math.ceil(MODES / options.shrink**0.5), rng)
    with Daemon(devices=device) as daemon:
        comparable = (
            options.shrink == 1 and REFERENCE_CARD in daemon.status()["devices"][0]["model"]
        )
        with c32.using(daemon.connection):
            for name, array in inputs.items():
                c32.names[name] = c32.asarray(array)
        for kind, eps, allowed, peer, target in ROWS:
            program = PROGRAMS[kind] % eps
            named = {name: array for name, array in inputs.items() if name in program}
            error = sampled_error(kind, daemon.eval(program, **named), inputs, rng)
            assert error < allowed, f"{program} is wrong by {error:.1e}"
            counts = "--rounds", options.rounds, "--runs", options.runs
            us = daemon.ctl("--json", "bench", program, *counts).json["median_us"]
            goals = (target, peer) if comparable else (None, None)
            yield Figure(f"nufft{kind}, eps={eps:g}, error {error:.0e}", "us", us, *goals)
