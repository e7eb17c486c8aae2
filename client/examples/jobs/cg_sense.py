"""Reconstructs a phantom from 8 coils and 40% of k-space, in units too small for plain float16."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import c32
from common import Verdict, distance, noise, program, store

COILS, HEIGHT, WIDTH, UNIT = 8, 96, 80, 1e-5


def scene() -> tuple[NDArray[Any], NDArray[Any]]:
    """An oval with a darker spot, and the maps of a ring of coils."""
    place = np.linspace(-1, 1, WIDTH) + 1j * np.linspace(-1, 1, HEIGHT)[:, None]
    oval, spot = np.hypot(place.real / 0.7, place.imag / 0.9) < 1, abs(place - 0.2) < 0.245
    bearing = np.exp(2j * np.pi * np.arange(COILS) / COILS)[:, None, None]
    maps = bearing * np.exp(-(abs(place - bearing) ** 2) - 1j * (place / bearing).imag)
    phantom = UNIT * oval * (1 - spot / 2) * np.exp(0.5j * place.real)
    return phantom, maps / np.linalg.norm(maps, axis=0)


def run(rng: np.random.Generator, scaled: bool) -> Verdict:
    phantom, sensitivities = scene()
    line = np.fft.fftfreq(HEIGHT, 1 / HEIGHT).round()[:, None]
    sampled = (line % 3 == 0) | (abs(line) < 6)
    received = sensitivities * phantom + 1e-3 * UNIT * noise(rng, COILS, HEIGHT, WIDTH)
    kspace, maps = store(sampled * np.fft.fft2(received), scaled), store(sensitivities, scaled)

    aliased = c32.sum(c32.conj(maps) * c32.fft.ifft2(kspace), axis=0).compute()
    energy = c32.sum(c32.abs2(aliased))
    loop = program("cg_sense", "image").repeat(
        60,
        until="converged",
        maps=maps,
        sampled=sampled,
        goal=1e-8 * energy,
        image=store(np.zeros_like(phantom), scaled),
        residual=aliased,
        direction=aliased,
        energy=energy,
    )

    error = distance(loop.outputs["image"], phantom)
    return Verdict(loop.met and error < 0.02, f"an error of {error:.2%} after {loop.steps} steps")
