"""Separates two carriers that differ by 60 dB, and measures what leaks into the other channels."""

import numpy as np

from common import Verdict, decibels, noise, phasor, program, store

CHANNELS, STRONG, WEAK = 256, 37, 200


def run(rng: np.random.Generator, scaled: bool) -> Verdict:
    time = np.arange(263 * CHANNELS) / CHANNELS
    x = 0.5 * (phasor((STRONG + 0.1) * time) + 1e-3 * phasor(WEAK * time))
    counts = np.round(2**15 * (x + 1e-4 * noise(rng, len(x))))

    power = np.asarray(program("channelizer")(x=store(counts, scaled)))

    empty = np.delete(power, [STRONG - 1, STRONG, STRONG + 1, WEAK])
    level, leakage = decibels(power[WEAK] / power[STRONG]), decibels(empty.max() / power[STRONG])
    return Verdict(
        power.argmax() == STRONG and abs(level + 60) < 0.2 and leakage < -80,
        f"weak carrier at {level:.1f} dB; leakage {leakage:.0f} dB",
    )
