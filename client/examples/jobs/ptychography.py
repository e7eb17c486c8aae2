"""Images a specimen from its diffraction patterns, which a stage with errors has scanned."""

import numpy as np
from numpy.typing import NDArray

from common import Verdict, distance, noise, phasor, program, store

PATCH, STEP, SCANS = 32, 5, 7  # in pixels, and along each side
SIDE = PATCH + STEP * (SCANS - 1)
STAGE_ERROR, PHOTONS = 0.6, 1e8  # in pixels, and for each pattern


def texture(rng: np.random.Generator) -> NDArray[np.float64]:
    """Smooth random values of variance 1."""
    f = np.fft.fftfreq(SIDE)
    blurred = np.fft.ifft2(noise(rng, SIDE, SIDE) * np.exp(-60 * (f**2 + f[:, None] ** 2))).real
    return np.asarray(blurred / blurred.std())


def beam(down: NDArray[np.float64], across: NDArray[np.float64]) -> NDArray[np.complex128]:
    """A Gaussian beam out of focus, at these distances from its middle."""
    squares = down**2 + across**2
    return np.asarray(np.exp(-squares / 36) * phasor(squares / 100))


def run(rng: np.random.Generator, scaled: bool) -> Verdict:
    truth = np.exp(-0.2 + 0.1 * texture(rng) + 0.5j * texture(rng))
    rows, columns = STEP * np.indices((SCANS, SCANS)).reshape(2, -1)
    errors = rng.normal(scale=STAGE_ERROR, size=(2, SCANS**2))
    errors -= errors.mean(axis=1, keepdims=True)

    pixels = np.arange(PATCH, dtype=np.float64) - PATCH / 2
    waves = [
        truth[i : i + PATCH, j : j + PATCH] * beam(pixels[:, None] - di, pixels - dj)
        for i, j, di, dj in zip(rows, columns, *errors)
    ]
    probe = beam(pixels[:, None], pixels)
    gain = PHOTONS / (abs(probe) ** 2).sum()
    counts = rng.poisson(gain * abs(np.fft.fft2(waves, norm="ortho")) ** 2)

    found = program("ptychography", "loss").repeat(
        150,
        until=None,
        probe=store(probe, scaled),
        rows=rows,
        columns=columns,
        measured=np.sqrt(counts / gain).astype(np.float32),
        specimen=store(np.ones_like(truth), scaled),
        shifts=np.zeros(errors.shape, np.float32),
        momentum=store(np.zeros_like(truth), scaled),
        drift=np.zeros(errors.shape, np.float32),
    )
    missed = float(np.sqrt(np.mean((np.asarray(found.outputs["shifts"]) - errors) ** 2)))

    # The patterns say nothing of the specimen's overall phase, nor of its unlit rim.
    lit = (slice(PATCH // 2, -PATCH // 2),) * 2
    image, wanted = np.asarray(found.outputs["specimen"])[lit], truth[lit]
    error = distance(image * np.exp(1j * np.angle(np.vdot(image, wanted))), wanted)
    return Verdict(
        error < 0.02 and missed < 0.05,
        f"image within {error:.2%}; positions within {missed:.3f} pixels, from {errors.std():.2f}",
    )
