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

    radar = program("range_doppler", "power", "detected")
    result = radar(echo=store(counts.round(), scaled), chirp=store(chirp, scaled))

    peak = divmod(int(result["power"].argmax()), SAMPLES - CHIRP)
    detections = np.argwhere(np.asarray(result["detected"]))
    misses = abs(detections - (DOPPLER, RANGE)).max(axis=1)
    false_alarms = np.count_nonzero(misses > 3)
    return Verdict(
        peak == (DOPPLER, RANGE) and 0 in misses and false_alarms == 0,
        f"peak at Doppler {peak[0]}, range {peak[1]}; {false_alarms} false alarms",
    )
