"""Locates a source that is 6 dB under each receiver's noise, by its fringes and by a beam scan."""

import numpy as np

from common import Verdict, phasor, program, store

DUMPS, ANTENNAS, SPECTRA, SAMPLES = 4, 8, 256, 128
DELAY = 0.35  # from each antenna to the next, in samples


def run(rng: np.random.Generator, scaled: bool) -> Verdict:
    frequency, antenna = np.fft.rfftfreq(SAMPLES), np.arange(ANTENNAS)
    source = np.fft.rfft(rng.normal(scale=8, size=(DUMPS, 1, SPECTRA, SAMPLES)))
    arriving = np.fft.irfft(source * phasor(-DELAY * antenna[:, None, None] * frequency))
    voltages = rng.normal(arriving, 16).round().clip(-127, 127).astype(np.int8)
    steering = np.linspace(-1, 1, 41)
    weights = phasor(frequency[:, None, None] * np.outer(steering, antenna)) / ANTENNAS

    loop = program("fx_correlator", "visibilities", "beam_power").repeat(
        DUMPS,
        voltages=voltages,
        weights=store(weights, scaled),
        visibilities=store(np.zeros((len(frequency), ANTENNAS, ANTENNAS)), scaled),
        beam_power=np.zeros(len(steering), np.float32),
    )

    # The phase from one baseline to the next grows with frequency, and its slope is the delay.
    baselines = np.asarray(loop.outputs["visibilities"])[1:-1, 0, 1:].astype(complex)
    turns = np.angle(np.vecdot(baselines[:, :-1], baselines[:, 1:])) / (2 * np.pi)
    delay = turns @ frequency[1:-1] / np.sum(frequency[1:-1] ** 2)
    beam = steering[int(loop.outputs["beam_power"].argmax())]
    return Verdict(
        abs(delay - DELAY) < 0.01 and abs(beam - DELAY) < 0.01,
        f"a delay of {delay:.3f} by the fringes, and {beam:.2f} by the beams",
    )
