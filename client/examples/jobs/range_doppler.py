"""Finds a moving target whose echo overlaps clutter that is 60 dB stronger."""

import numpy as np

from common import Verdict, noise, phasor, program, store

PULSES, SAMPLES, CHIRP = 66, 1000, 128
DOPPLER, RANGE, CLUTTER_RANGE = 20, 300, 340  # in bins


def run(rng: np.random.Generator, scaled: bool) -> Verdict:
    chirp = phasor(0.4 * np.arange(-CHIRP / 2, CHIRP / 2) ** 2 / CHIRP)
    motion = phasor(DOPPLER * np.arange(PULSES) / (PULSES - 2))
    counts = 4 * noise(rng, PULSES, SAMPLES)
    counts[:, RANGE : RANGE + CHIRP] += 4 * np.outer(motion, chirp)
    counts[:, CLUTTER_RANGE : CLUTTER_RANGE + CHIRP] += 4000 * chirp

    radar = program("range_doppler", "detections")
    result = radar(echo=store(counts.round(), scaled), chirp=store(chirp, scaled))

    detections = result["detections"].tolist()
    listed = "; ".join(f"Doppler {doppler}, range {cell}" for doppler, cell in detections)
    return Verdict(detections == [[DOPPLER, RANGE]], f"detected: {listed or 'nothing'}")
