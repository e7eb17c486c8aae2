"""Lets a wave packet swing across a harmonic well, which takes half a period."""

import numpy as np

from common import Verdict, program, store

POINTS, WIDTH, START, STEPS = 512, 24, 3, 2000


def run(rng: np.random.Generator, scaled: bool) -> Verdict:
    dx, dt = WIDTH / POINTS, np.pi / STEPS
    x, k = dx * np.arange(-POINTS / 2, POINTS / 2), 2 * np.pi * np.fft.fftfreq(POINTS, dx)

    loop = program("split_step", "psi").repeat(
        STEPS,
        kick=store(np.exp(-0.25j * dt * x**2), scaled),
        drift=store(np.exp(-0.5j * dt * k**2), scaled),
        psi=store(np.exp(-0.5 * (x - START) ** 2) / np.pi**0.25, scaled),
    )

    probability = dx * abs(np.asarray(loop.outputs["psi"])) ** 2
    centre, total = np.average(x, weights=probability), probability.sum()
    return Verdict(
        abs(centre + START) < 0.01 and abs(total - 1) < 0.01,
        f"from {START} to {centre:.3f}; total probability {total:.4f}",
    )
