"""Pipes a station's 8-bit samples through c32ctl, as rtl_sdr would, and listens to the result."""

import subprocess

import numpy as np

from common import FOLDER, Verdict, noise, phasor, strongest_tone

RATE, AUDIO_RATE, TONE, DEVIATION = 1_200_000, 48_000, 400, 37_500  # in Hz


def run(rng: np.random.Generator, scaled: bool) -> Verdict:
    time = np.arange(RATE // 10) / RATE
    swing = DEVIATION / TONE * np.sin(2 * np.pi * TONE * time) / (2 * np.pi)
    x = 0.3 * phasor(swing) + 0.5 * phasor(400e3 * time) + 0.01 * noise(rng, len(time))
    samples = np.round(127.5 + 128 * x.view(float)).astype(np.uint8)

    source = f"x=-,format=cu8,rate={RATE}"
    command = ["c32ctl", "eval", "-f", f"{FOLDER}/fm.c32", source, "--chunk", "25000", "-o", "-"]
    piped = subprocess.run(command, input=samples.tobytes(), stdout=subprocess.PIPE, check=True)

    audio = np.frombuffer(piped.stdout, np.float32)[
        : AUDIO_RATE // 10
    ]  # the rest is the filters' decay
    tone, level = strongest_tone(audio[AUDIO_RATE // TONE :], AUDIO_RATE)
    expected = DEVIATION / 75e3 / np.hypot(1, 2 * np.pi * TONE * 75e-6)
    return Verdict(
        len(audio) == AUDIO_RATE // 10 and tone == TONE and abs(level / expected - 1) < 0.01,
        f"a tone of {tone:.0f} Hz, at {level:.3f} of full scale (theory {expected:.3f})",
    )
