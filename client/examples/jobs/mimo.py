"""Separates four layers of 64-QAM in a 5G uplink, whose antennas are strongly correlated."""

import numpy as np

from common import Verdict, distance, noise, program, store

SUBCARRIERS, BINS, PREFIX, ANTENNAS, SYMBOLS = 3276, 4096, 288, 4, 2
NOISE, CORRELATION = 1e-5, 0.9
SPACING = 2 / np.sqrt(42)  # of the constellation, for a mean power of 1


def run(rng: np.random.Generator, scaled: bool) -> Verdict:
    used, antenna = np.arange(SUBCARRIERS) - SUBCARRIERS // 2, np.arange(ANTENNAS)
    coupling = np.linalg.cholesky(CORRELATION ** abs(antenna - antenna[:, None]))
    paths = coupling @ noise(rng, 16, ANTENNAS, ANTENNAS) @ coupling.T / 4
    channel = np.fft.fft(paths, BINS, axis=0)[used]
    levels = rng.integers(-4, 4, (SUBCARRIERS, ANTENNAS, SYMBOLS, 2))
    sent = SPACING * (levels + 0.5) @ [1, 1j]
    grid = np.sqrt(NOISE) * noise(rng, BINS, ANTENNAS, SYMBOLS)
    grid[used] += channel @ sent
    received = np.fft.ifft(grid, axis=0, norm="ortho")[np.arange(-PREFIX, BINS)]

    equalise = program("mimo")
    symbols = np.asarray(
        equalise(received=store(received, scaled), channel=store(channel, scaled), noise=NOISE)
    )

    decided = np.floor(np.stack([symbols.real, symbols.imag], axis=-1) / SPACING).clip(-4, 3)
    wrong, evm = np.mean((decided != levels).any(axis=-1)), distance(symbols, sent)
    theory = np.sqrt(np.mean(NOISE / (np.linalg.svdvals(channel) ** 2 + NOISE)))
    return Verdict(
        evm < 1.25 * theory and wrong < 0.1,
        f"{wrong:.2%} of symbols wrong; error vector {evm:.1%} (theory {theory:.1%})",
    )
