"""Published hard cases: CPython's for cmath, Baudin and Smith's divisions, and peers' faults."""

import json

import numpy as np
import pytest

from accuracy.arguments import joined
from accuracy.sweep import part_errors
from support import shared, stored

CMATH_COUNTS = {
    **{"acos": 153, "acosh": 151, "asin": 141, "asinh": 153, "atan": 142, "atanh": 154},
    **{"cos": 77, "cosh": 79, "sin": 77, "sinh": 79, "tan": 71, "tanh": 71},
    **{"exp": 91, "log": 151, "log10": 151, "sqrt": 131, "rect": 53, "polar": 38},
}
PROGRAMS = {"rect": "polar(z.real, z.imag)", "polar": "complex(abs(z), angle(z))"}
CHANGED_BY_C17 = {"acosh1006", "acosh1008"} | {
    f"{name}{row}" for name in ("tan", "tanh") for row in (1001, 1003, 1018, 1031, 1033, 1044)
}


def read_cases(file, name):
    """Gives the ids, the complex numbers of each case with its result last, and its flags."""
    ids, numbers, flags = [], [], []
    for line in shared(f"vectors/{file}").read_text().splitlines():
        given, _, wanted = (side.split() for side in line.partition("->"))
        if not line.startswith("--") and given[1:2] == [name] and given[0] not in CHANGED_BY_C17:
            ids.append(given[0])
            numbers.append([float(word) for word in given[2:] + wanted[:2]])
            flags.append(wanted[2:])
    return np.array(ids), np.array(numbers).view(np.complex128).T.copy(), flags


def wrong(got, want, flags):
    """Whether either part is more than 4 ulp out, or has the wrong sign where that is specified."""
    errors = []
    for part in "real", "imag":
        unsigned = np.array([f"ignore-{part}-sign" in row for row in flags])
        g, w = (np.where(unsigned, abs(getattr(z, part)), getattr(z, part)) for z in (got, want))
        same_class = (np.isinf(g) == np.isinf(w.astype(g.dtype))) & ((w != 0) | (g == 0))
        errors.append(np.where(same_class, part_errors(g, w), np.inf))
    return np.maximum(*errors) > 4


@pytest.mark.parametrize("name", CMATH_COUNTS)
@np.errstate(over="ignore")
def test_cmath_cases(daemon, name):
    ids, (z, want), flags = read_cases("cmath_testcases.txt", name)
    assert len(ids) == CMATH_COUNTS[name]
    program = PROGRAMS.get(name, f"{name}(z)")
    got = daemon.eval(program, z=z)
    assert [(ids[i], got[i]) for i in np.flatnonzero(wrong(got, want, flags))] == []

    # A case whose input is exact in single precision holds there too.
    single = z.astype(np.complex64)
    usable = np.isclose(single.view(np.float32), z.view(float), 0, 0, True).reshape(-1, 2).all(1)
    got = daemon.eval(program, z=single)
    assert [(ids[i], got[i]) for i in np.flatnonzero(wrong(got, want, flags) & usable)] == []


def test_hard_divisions(daemon):
    ids, (x, y, want), flags = read_cases("hard_divisions.txt", "div")
    assert len(ids) == 10
    assert ids[wrong(daemon.eval("x / y", x=x, y=y), want, flags)].tolist() == []


def array_of(entry):
    """One value fills the shape."""
    values = joined(*(np.array(entry[part], float) for part in ("re", "im")))
    return np.resize(values, entry["shape"])


@pytest.mark.parametrize("heavy", [False, pytest.param(True, marks=pytest.mark.full)])
def test_faults_reported_in_peers(daemon, heavy):
    cases = json.loads(shared("vectors/hard_cases.json").read_text())
    cases = [case for case in cases if case["id"].startswith("heavy") == heavy]
    assert cases
    for case in cases:
        inputs = {
            name: stored(array_of(x) if "complex" in x["dtype"] else array_of(x).real, x["dtype"])
            for name, x in case["inputs"].items()
        }
        result, want = daemon.run(case["expr"], inputs), array_of(case["expect"])
        assert (result.dtype, result.value.shape) == (case["expect"]["dtype"], want.shape)
        for part in np.real, np.imag:
            g, w = part(result.value), part(want)
            np.testing.assert_allclose(g, w, rtol=case["rtol"], err_msg=case["id"])
            assert not case["signed_zero"] or (np.signbit(g) == np.signbit(w)).all(), case["id"]
