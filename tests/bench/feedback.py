"""Feedback loops of a receiver, each an element-wise scan, on many channels and on one.

The figure for one channel is the time of a step. NumPy runs the same text to check the result.
"""

import numpy as np

import c32
from support import Daemon, rel_error

from .service import Figure
from .workloads import REFERENCE_CARD

CHANNELS, SAMPLES, LONG = 4096, 16384, 1 << 18
CHECKED_STEPS = 512
MANY_US, GPU_STEP_NS, CPU_STEP_NS = 1500, 100, 500
# A step, and the first carry.
LOOPS = {
    "AGC": (
        """
def step(gain, z):
    y = gain * z
    return gain + 0.01 * (1 - abs(y)), y
""",
        1.0,
    ),
    "Costas loop": (
        """
def step(state, z):
    phase, frequency = state
    y = z * exp(-1j * phase)
    error = sign(y.real) * y.imag - sign(y.imag) * y.real
    frequency = frequency + 0.001 * error
    return (phase + frequency + 0.05 * error, frequency), y
""",
        (0.0, 0.0),
    ),
}


def received(rng, samples, channels):
    """QPSK with a phase error. A few channels repeat, as making them all would take seconds."""
    symbols = np.exp(1j * (np.pi / 2 * (rng.integers(4, size=(samples, min(channels, 8))) + 0.6)))
    noisy = symbols + 0.05 * rng.standard_normal((*symbols.shape, 2)).view(complex)[..., 0]
    return np.tile(noisy.astype(np.complex64), (1, -(-channels // 8)))[:, :channels]


def first_steps(step, carry, x):
    scope = {"exp": np.exp, "sign": np.sign}
    exec(step, scope)
    rows = []
    for z in x[:CHECKED_STEPS].astype(complex):
        carry, y = scope["step"](carry, z)
        rows.append(y)
    return np.array(rows)


def measure(daemon, options, loop, x, turn):
    """`x` has a row for each step, and `turn` is ".T" if the server holds its transpose."""
    step, first = LOOPS[loop]
    program = f"{step}y = scan(step, {first}, x{turn})[1]{turn}"
    got = daemon.eval(f"{program}\ny{turn}[:{CHECKED_STEPS}, -3:]")
    error = rel_error(got, first_steps(step, first, x[:, -3:]))
    assert error < 1e-4, f"the {loop} is wrong by {error:.1e}"
    counts = "--rounds", options.rounds, "--runs", min(options.runs, 10)
    return daemon.ctl("--json", "bench", program, *counts).json["median_us"]


def figures(device, options):
    rng = np.random.default_rng(0)
    many = received(rng, SAMPLES // options.shrink, CHANNELS)
    one = received(rng, LONG // options.shrink, 1)
    with Daemon(devices=device) as daemon, c32.using(daemon.connection):
        on_reference = REFERENCE_CARD in daemon.status()["devices"][0]["model"]
        target = MANY_US if on_reference and options.shrink == 1 else None
        c32.names["x"] = c32.asarray(many)
        for turn, layout in ("", "samples x channels"), (".T", "channels x samples"):
            c32.names["x"] = c32.names["x"].T.copy() if turn else c32.names["x"]
            for loop in LOOPS:
                us = measure(daemon, options, loop, many, turn)
                yield Figure(f"{loop}, {layout}", "us", us, target)
        c32.names["x"] = c32.asarray(one)
        for loop in LOOPS:
            ns = measure(daemon, options, loop, one, "") * 1e3 / len(one)
            target = CPU_STEP_NS if device == "cpu" else GPU_STEP_NS
            yield Figure(f"{loop}, one channel", "ns", ns, target)
