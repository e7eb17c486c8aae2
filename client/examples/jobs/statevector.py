"""Finds the period of a 16-qubit state with a quantum Fourier transform, gate by gate."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

import c32
from common import Verdict, phasor, program, store

QUBITS, PERIOD, SHOTS = 16, 32, 1000
HADAMARD = np.array([[1, 1], [1, -1]]) / np.sqrt(2)


def fourier_circuit() -> Iterator[tuple[ArrayLike, int, int]]:
    """Each gate with its target and control. The result has its qubits in reverse order."""
    for high in reversed(range(QUBITS)):
        yield HADAMARD, 1 << high, 0
        for low in range(high):
            yield np.diag(phasor([0, 0.5 ** (high - low + 1)])), 1 << high, 1 << low


def run(rng: np.random.Generator, scaled: bool) -> Verdict:
    comb = np.arange(1 << QUBITS) % PERIOD == 5
    gates, targets, controls = map(np.array, zip(*fourier_circuit()))

    loop = program("statevector", "state").repeat(
        len(gates),
        gates=store(gates, scaled),
        targets=targets,
        controls=controls,
        state=store(comb / np.sqrt(comb.sum()), scaled),
    )
    state = loop.outputs["state"].reshape([2] * QUBITS).T.ravel()
    cumulative = c32.cumsum(c32.abs2(state), dtype=c32.float64).compute()
    shots = c32.searchsorted(cumulative, rng.random(SHOTS) * cumulative[-1])

    explained = np.count_nonzero(np.asarray(shots) % (len(comb) // PERIOD) == 0)
    total = float(cumulative[-1])
    return Verdict(
        explained == SHOTS and abs(total - 1) < 0.01,
        f"{explained} of {SHOTS} shots fit the period; total probability {total:.4f}",
    )
