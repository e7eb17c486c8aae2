"""Tunes to a weak FM signal beside a strong carrier, ten seconds into an 8-bit capture."""

import numpy as np

import c32
from common import FOLDER, Verdict, noise, phasor, store, strongest_tone

RATE, CENTRE, NEIGHBOUR, TONE, DEVIATION = 2_048_000, 312_700, -400_000, 1000, 5000  # in Hz
CHUNK, START = 1 << 15, 10 * RATE


def run(rng: np.random.Generator, scaled: bool) -> Verdict:
    time = (START + np.arange(4 * CHUNK)) / RATE
    swing = DEVIATION / TONE * np.sin(2 * np.pi * TONE * time) / (2 * np.pi)
    x = 0.02 * phasor(CENTRE * time + swing) + 0.7 * phasor(NEIGHBOUR * time)
    counts = np.round(128 * (x + 0.005 * noise(rng, len(x))) + 0.5 + 0.5j) - (0.5 + 0.5j)

    # `c32ctl eval --chunk` does the same for a file or a pipe: see fm.c32.
    text = (FOLDER / "downconverter.c32").read_text()
    tune = c32.stream(text, centre=CENTRE / RATE, start=START)
    pieces = tune.map(store(chunk, scaled) for chunk in np.split(counts, 4))

    settled = RATE * np.concatenate([np.asarray(piece) for piece in pieces])[-63 * 128 :]
    tone, deviation = strongest_tone(settled, RATE / 16)
    return Verdict(
        abs(tone - TONE) < 1 and abs(deviation - DEVIATION) < 50,
        f"a tone of {tone:.0f} Hz, with a deviation of {deviation:.0f} Hz",
    )
