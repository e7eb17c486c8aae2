"""Counts and locates up to three sources with 8 antennas. Two are half a beamwidth apart."""

import numpy as np

from common import Verdict, noise, phasor, program, store

DWELLS, ANTENNAS, SAMPLES, AMPLITUDE = 200, 8, 256, 10 ** (15 / 20)
OFFSETS = np.array([0, 6, 40])  # in degrees


def run(rng: np.random.Generator, scaled: bool) -> Verdict:
    counts = np.arange(DWELLS) % 4
    present = np.arange(len(OFFSETS)) < counts[:, None]
    bearings = rng.uniform(-25, 5, (DWELLS, 1)) + OFFSETS
    steering = phasor(np.arange(ANTENNAS)[:, None] * np.sin(np.radians(bearings))[:, None] / 2)
    signals = AMPLITUDE * present[..., None] * noise(rng, DWELLS, len(OFFSETS), SAMPLES)
    snapshots = steering @ signals + noise(rng, DWELLS, ANTENNAS, SAMPLES)

    found = program("music", "count", "bearings")(
        snapshots=store(snapshots, scaled), grid=np.linspace(-90, 90, 1801, dtype=np.float32)
    )

    right = np.asarray(found["count"]) == counts
    errors = np.sort(np.asarray(found["bearings"]))[:, : len(OFFSETS)] - bearings
    error = float(abs(errors[present & right[:, None]]).max())
    return Verdict(
        right.mean() > 0.98 and error < 0.75,
        f"{right.sum()} of {DWELLS} counts right; bearings within {error:.2f} degrees",
    )
