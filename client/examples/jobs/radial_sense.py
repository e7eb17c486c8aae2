"""Reconstructs a phantom from 8 coils and golden-angle spokes, a third of what one coil needs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import c32
from cg_sense import HEIGHT, WIDTH, scene
from common import Verdict, distance, noise, program, store

SPOKES, SAMPLES, GOLDEN_ANGLE = 50, 2 * HEIGHT, np.pi * (5**0.5 - 1) / 2


def blurred(image: NDArray[Any]) -> NDArray[Any]:
    """Spokes miss the corners of k-space, so this leaves nothing there."""
    radius = np.hypot(np.fft.fftfreq(HEIGHT)[:, None], np.fft.fftfreq(WIDTH))
    return np.fft.ifft2(np.fft.fft2(image) * np.cos(np.pi * np.minimum(radius, 0.5)))


def scan(images: NDArray[Any], ky: NDArray[Any], kx: NDArray[Any]) -> NDArray[Any]:
    """What each coil receives, by the Fourier sums themselves."""
    down = np.exp(-1j * ky.reshape(-1, 1) * (np.arange(HEIGHT) - HEIGHT // 2))
    across = np.exp(-1j * kx.reshape(-1, 1) * (np.arange(WIDTH) - WIDTH // 2))
    return np.asarray(np.sum(down @ images * across, axis=-1)).reshape(-1, *kx.shape)


def run(rng: np.random.Generator, scaled: bool) -> Verdict:
    sharp, sensitivities = scene()
    phantom = blurred(sharp)
    radius = 2 * np.pi * (np.arange(SAMPLES) + 0.5 - SAMPLES / 2) / SAMPLES
    trajectory = radius * np.exp(1j * GOLDEN_ANGLE * np.arange(SPOKES))[:, None]
    received = scan(sensitivities * phantom, trajectory.imag, trajectory.real)
    received += 1e-3 * received.std() * noise(rng, *received.shape)

    ky, kx = c32.asarray(trajectory.imag), c32.asarray(trajectory.real)
    weights = c32.asarray(abs(radius) / (2 * SAMPLES * SPOKES), c32.float32)
    kspace, maps = store(received, scaled), store(sensitivities, scaled)
    coils = c32.nufft1(weights * kspace, ky, kx, shape=(HEIGHT, WIDTH), eps=1e-4)
    streaked = c32.sum(c32.conj(maps) * coils, axis=0).compute()
    energy = c32.sum(c32.abs2(streaked))
    loop = program("radial_sense", "image").repeat(
        60,
        until="converged",
        maps=maps,
        ky=ky,
        kx=kx,
        weights=weights,
        goal=1e-8 * energy,
        image=store(np.zeros_like(phantom), scaled),
        residual=streaked,
        direction=streaked,
        energy=energy,
    )

    error, at_first = distance(loop.outputs["image"], phantom), distance(streaked, phantom)
    return Verdict(
        loop.met and error < 0.02,
        f"an error of {error:.2%} after {loop.steps} steps, from {at_first:.0%} by gridding alone",
    )
