"""Finds 8 coils' maps by ESPIRiT, and with them reconstructs an image by SENSE.

For a scan of your own, run `espirit.py FILE.npy`. It holds k-space as (coils, y, x), with zero
frequency in the middle, the 24 by 24 around it measured, and zeros where nothing was.
"""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

import c32
from cg_sense import UNIT, scene
from common import Verdict, distance, noise, program, store

SPATIAL = -2, -1


def reconstruct(kspace: NDArray[Any], goal: float, scaled: bool) -> tuple[NDArray[Any], ...]:
    """The maps and the image, centred. `goal` is the residual's energy, as a share of the first."""
    start = program("espirit", "maps", "aliased", "energy")(kspace=store(kspace, scaled))
    loop = program("cg_sense", "image").repeat(
        40,
        until="converged",
        maps=start["maps"],
        sampled=np.fft.ifftshift(kspace.any(axis=0)),
        goal=goal * start["energy"],
        image=c32.zeros_like(start["aliased"]),
        residual=start["aliased"],
        direction=start["aliased"],
        energy=start["energy"],
    )
    results = start["maps"], loop.outputs["image"]
    return tuple(np.fft.fftshift(np.asarray(x), SPATIAL) for x in results)


def to_kspace(views: NDArray[Any]) -> NDArray[Any]:
    return np.fft.fftshift(np.fft.fft2(np.fft.ifftshift(views, SPATIAL)), SPATIAL)


def run(rng: np.random.Generator, scaled: bool) -> Verdict:
    """A phantom, from every second line. Maps and image are known up to a phase in each pixel."""
    phantom, sensitivities = scene()
    line = np.arange(len(phantom))[:, None] - len(phantom) // 2
    views = sensitivities * phantom + 1e-3 * UNIT * noise(rng, *sensitivities.shape)
    maps, image = reconstruct(
        ((line % 2 == 0) | (abs(line) <= 12)) * to_kspace(views), 1e-7, scaled
    )

    inside = phantom != 0
    overlap = (maps.conj() * sensitivities).sum(axis=0)
    miss = distance((maps * overlap)[:, inside], sensitivities[:, inside])
    error = distance(abs(image), abs(phantom))
    return Verdict(
        max(miss, error) < 0.02, f"errors of {miss:.1%} in the maps, {error:.1%} in the image"
    )


def check_scan(kspace: NDArray[Any], rng: np.random.Generator) -> Verdict:
    """A scan has no truth but its samples. So a tenth of those outside the centre is held back, and
    must follow from the maps and the image. Filling in zeros would miss all of their energy."""
    y, x = (np.arange(size) - size // 2 for size in kspace.shape[1:])
    outside = np.maximum(abs(y)[:, None], abs(x)) > 12
    held = kspace.any(axis=0) & outside & (rng.random(outside.shape) < 0.1)
    # Many more steps would fit the noise, and spoil what is not measured.
    maps, image = reconstruct(kspace * ~held, 1e-5, scaled=False)

    predicted, used = to_kspace(maps * image), kspace.any(axis=0) & ~held
    fit, guess = (distance(predicted[:, part], kspace[:, part]) ** 2 for part in (used, held))
    return Verdict(
        fit < 0.02 and guess < 0.25,
        f"it misses {fit:.1%} of the samples' energy, and {guess:.0%} of those held back",
    )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    verdict = check_scan(np.load(sys.argv[1]), np.random.default_rng(0))
    print("pass" if verdict.passed else "FAIL", verdict.finding)
    sys.exit(not verdict.passed)
