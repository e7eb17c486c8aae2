"""What the functions should give, as long doubles: MPC's values, or one more step from them."""

import ctypes
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from support import BUILD

from .arguments import joined

PI = 4 * np.arctan(np.longdouble(1))


def mpc(name, x, y=0):
    x, y = (np.ascontiguousarray(v, np.complex128) for v in np.broadcast_arrays(x, y))
    results = np.empty(x.shape, np.clongdouble)
    library = ctypes.CDLL(BUILD / "lib/libc32_truth.so")
    library.truth.restype = ctypes.c_bool

    def fill(start):
        piece = [v[start : start + 256] for v in (x, y, results)]
        count = ctypes.c_size_t(piece[0].size)
        return library.truth(name.encode(), count, *(v.ctypes for v in piece))

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        assert all(pool.map(fill, range(0, x.size, 256))), f"no truth for {name}"
    return results


def modulus(z):
    return np.hypot(z.real.astype(np.longdouble), z.imag)


def over(z, divisor):
    return joined(z.real / divisor, z.imag / divisor)


DERIVED = {
    "abs": modulus,
    "angle": lambda z: mpc("log", z).imag,
    "arctan2": lambda y, x: mpc("log", joined(x, y)).imag,
    "hypot": lambda x, y: modulus(joined(x, y)),
    "log2": lambda z: over(mpc("log", z), np.log(np.longdouble(2))),
    "log10": lambda z: over(mpc("log", z), np.log(np.longdouble(10))),
    "reciprocal": lambda z: over(np.conj(z), modulus(z) ** 2),
    "rsqrt": lambda z: over(np.conj(mpc("sqrt", z)), modulus(z)),
    "sign": lambda z: over(z, modulus(z)),
    "sinc": lambda x: mpc("sinpi", x).real / (PI * x) + 0,
    "square": lambda z: mpc("multiply", z, z),
    # MPC's time grows with the argument, and no double can tell these from their limits.
    "tan": lambda z: mpc("tan", joined(z.real, z.imag.clip(-400, 400))),
    "tanh": lambda z: mpc("tanh", joined(z.real.clip(-400, 400), z.imag)),
}


def truth(name, *operands):
    """For real operands it is real, and NaN outside the function's real domain."""
    with np.errstate(all="ignore"):
        want = DERIVED[name](*operands) if name in DERIVED else mpc(name, *operands)
    if any(np.iscomplexobj(x) for x in operands):
        return want
    if name == "power":  # its imaginary part may have underflowed
        x, y = operands
        return np.where((x > 0) | (y == np.rint(y)), want.real, np.nan)
    return np.where(want.imag == 0, want.real, np.nan)
