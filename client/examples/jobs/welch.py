"""Measures a tone 80 dB below a carrier, and the noise floor, in 16-bit samples."""

import numpy as np

from common import Verdict, decibels, noise, phasor, program, store

BINS, CARRIER, TONE, NOISE = 4096, 500.3, 1500, 1e-4


def run(rng: np.random.Generator, scaled: bool) -> Verdict:
    time = np.arange(32 * BINS) / BINS
    x = 0.5 * (phasor(CARRIER * time) + 1e-4 * phasor(TONE * time)) + NOISE * noise(rng, len(time))
    quantised = np.round(x * 2**15) / 2**15

    result = program("welch", "density", "floor")(x=store(quantised, scaled))

    density = np.asarray(result["density"])
    found = 1000 + density[1000:2000].argmax()
    level = decibels(density[TONE] / density[round(CARRIER)])
    excess = decibels(float(result["floor"]) / NOISE**2)
    return Verdict(
        found == TONE and abs(level + 80) < 1 and abs(excess) < 1,
        f"tone at {level:.1f} dBc; noise floor {excess:+.1f} dB from the truth",
    )
