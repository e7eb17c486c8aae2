"""Turns a Gaussian laser beam into a ring, after checking that a plain beam spreads as it must."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from common import Verdict, phasor, program, store

PIXELS, PITCH, WAVELENGTH, THROW = 128, 8e-6, 633e-9, 10e-3  # lengths are in metres
WAIST, RING = 80e-6, 200e-6


def run(rng: np.random.Generator, scaled: bool) -> Verdict:
    across, frequency = PITCH * np.arange(-PIXELS / 2, PIXELS / 2), np.fft.fftfreq(PIXELS, PITCH)
    radius, tilt = np.hypot(across, across[:, None]), np.hypot(frequency, frequency[:, None])
    source, ring = np.exp(-((radius / 250e-6) ** 2)), np.exp(-(((radius - RING) / 50e-6) ** 2))
    optics = {
        "transfer": store(phasor(THROW * np.sqrt(WAVELENGTH**-2 - tilt**2)), scaled),
        "source": source.astype(np.float32),
        "target": (ring * np.linalg.norm(source) / np.linalg.norm(ring)).astype(np.float32),
    }

    def light_after(rounds: int, field: ArrayLike) -> NDArray[np.float32]:
        search = program("hologram", "screen")
        loop = search.repeat(rounds, until=None, field=store(field, scaled), **optics)
        return np.asarray(abs(loop.outputs["screen"]) ** 2)

    spot = light_after(1, np.exp(-((radius / WAIST) ** 2)))
    width = np.sqrt(2 * np.average(radius**2, weights=spot))
    spread = width / np.hypot(WAIST, THROW * WAVELENGTH / (np.pi * WAIST))

    # A smooth random phase breaks the symmetry, and starts no vortices.
    blur = np.exp(-2 * (np.pi * 8 * PITCH * tilt) ** 2)
    ripple = np.fft.ifft2(blur * np.fft.fft2(rng.normal(size=blur.shape))).real
    light = light_after(40, source * phasor(0.3 * np.tanh(20 * ripple)))
    efficiency = light[abs(radius - RING) < 75e-6].sum() / light.sum()
    return Verdict(
        abs(spread - 1) < 1e-3 and efficiency > 0.9,
        f"beam width {spread:.4f} of theory; {efficiency:.1%} of the light in the ring",
    )
