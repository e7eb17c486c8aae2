"""What the drivers share."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

import c32

FOLDER = Path(__file__).parent


class Verdict(NamedTuple):
    passed: bool
    finding: str


def program(name: str, *outputs: str) -> c32.Function:
    return c32.prepare((FOLDER / f"{name}.c32").read_text(), outputs)


def store(values: ArrayLike, scaled: bool) -> c32.Array:
    """Complex values on the server, as complex64 or as scaled complex32."""
    if scaled:
        return c32.asarray(values, c32.complex32, scale="auto")
    return c32.asarray(values, c32.complex64)


def noise(rng: np.random.Generator, *shape: int) -> NDArray[Any]:
    """Complex, with a power of 1."""
    return np.asarray(rng.normal(scale=0.5**0.5, size=(*shape, 2)).view(complex)[..., 0])


def phasor(turns: ArrayLike) -> NDArray[Any]:
    return np.asarray(np.exp(2j * np.pi * np.asarray(turns)))


def decibels(ratio: float) -> float:
    return float(10 * np.log10(ratio))


def distance(got: ArrayLike, wanted: NDArray[Any]) -> float:
    """The relative L2 error."""
    return float(np.linalg.norm(np.asarray(got) - wanted) / np.linalg.norm(wanted))


def strongest_tone(audio: NDArray[Any], rate: float) -> tuple[float, float]:
    """Its frequency and amplitude, if the audio holds a whole number of its periods."""
    amplitudes = 2 * abs(np.fft.rfft(audio)) / len(audio)
    return float(amplitudes.argmax() * rate / len(audio)), float(amplitudes.max())
