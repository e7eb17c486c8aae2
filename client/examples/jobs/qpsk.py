"""Receives QPSK on channels that differ in level by 30 dB, each with its own carrier offset."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from common import Verdict, decibels, noise, phasor, program, store

CHANNELS, SYMBOLS, SPS, SPAN, ROLLOFF = 16, 8000, 4, 16, 0.35
SNR = 10.0  # Es / N0, at which about 1.6 symbols in 1,000 are wrong


def root_raised_cosine() -> NDArray[Any]:
    """From its spectrum, with unit energy."""
    excess = (abs(np.fft.fftfreq(1024, 1 / SPS)) - (1 - ROLLOFF) / 2) / ROLLOFF
    whole = np.fft.ifft(np.cos(np.pi / 2 * np.clip(excess, 0, 1))).real
    pulse = np.roll(whole, SPAN * SPS // 2)[: SPAN * SPS + 1]
    return np.asarray(pulse / np.linalg.norm(pulse), np.float32)


def run(rng: np.random.Generator, scaled: bool) -> Verdict:
    sent = phasor((rng.integers(4, size=(CHANNELS, SYMBOLS)) + 0.5) / 4)
    pulse = root_raised_cosine()
    impulses = np.kron(sent, np.eye(SPS)[0])
    shaped = np.array([np.convolve(row, pulse) for row in impulses])
    level = np.geomspace(0.1, 3, CHANNELS)
    offset = np.linspace(-2e-3, 2e-3, CHANNELS)  # in cycles a symbol
    turns = np.outer(offset, np.arange(shaped.shape[1]) / SPS) + rng.random((CHANNELS, 1))
    x = level[:, None] * (shaped * phasor(turns) + noise(rng, *shaped.shape) / SNR**0.5)

    receiver = program("qpsk", "symbols", "gain", "offset")
    results = receiver(x=store(x, scaled), pulse=pulse, sps=SPS, attack=0.01, bandwidth=0.005)
    symbols, gain, found = (np.asarray(results[name]) for name in ("symbols", "gain", "offset"))

    # A Costas loop locks in any of four phases.
    relative = (symbols * sent.conj())[:, SYMBOLS // 2 :]
    relative *= phasor(-np.rint(4 * np.angle(relative.mean(1, keepdims=True)) / (2 * np.pi)) / 4)
    errors = np.mean(abs(np.angle(relative)) > np.pi / 4)
    theory = 1 - (1 - math.erfc(math.sqrt(SNR / 2)) / 2) ** 2
    loss = decibels(SNR * relative.var() / abs(relative.mean()) ** 2)
    # Noise raises the mean magnitude by about 1 / (4 SNR).
    gain_error = abs(gain * level * (1 + 1 / (4 * SNR)) - 1).max()
    offset_error = abs(found - offset).max()
    return Verdict(
        0.7 < errors / theory < 1.6
        and abs(loss) < 0.3
        and gain_error < 0.02
        and offset_error < 2e-5,
        f"symbol error rate {errors:.2e} (theory {theory:.2e}), {loss:.2f} dB lost; "
        f"gains within {gain_error:.1%}, offsets within {offset_error:.0e} cycles a symbol",
    )
