"""complex32 results against the complex128 form of the same function, compared on the device."""

import numpy as np

from .sweep import FUNCTIONS, Function

EXACT = "negative conj real imag abs2 proj isnan isinf isfinite".split()
ONE_ARGUMENT = [f for f in FUNCTIONS if f.arity == 1 and not f.real_only]
ONE_ARGUMENT += map(Function, EXACT)

ALL_HALVES = np.arange(2**16, dtype=np.uint16).view(np.float16)

VALUES = """
z = astype(complex(halves[:, None], halves), complex32)
got = astype(astype({name}(z), complex32), complex128)
want = astype({reference}(astype(z, complex128)), complex128)
"""

# As sweep.part_errors has it. `angle` of a real tells -0 from 0. A result may take its sign from a
# NaN, whose own a GPU keeps in double and not in float; test_vectors.py checks those that C fixes.
PART = """
g = clip(where(isnan(z), abs(got.{part}), got.{part}), -65536, 65536)
w = clip(where(isnan(z), abs(want.{part}), want.{part}), -65536, 65536)
size = clip(abs({size}), 2.0**-14, 65504)
error = abs(g - w) * 1024 * exp(-log(2) * floor(log2(size)))
error = where(isnan(g) | isnan(w), where(isnan(g) & isnan(w), 0, inf), error)
{part}_error = max(where({signed} & (angle(g) == pi - angle(w)), inf, error))
"""


def worst_half_error(daemon, function, halves, reference=None):
    """In ulp of float16, over every pair of these halves."""
    program = VALUES.format(name=function.name, reference=reference or function.name)
    for part in "real", "imag":
        size = "nan_to_num(want)" if function.on_norm else "w"
        program += PART.format(part=part, size=size, signed=not function.on_norm)
    return float(daemon.eval(program + "maximum(real_error, imag_error)", halves=halves))
