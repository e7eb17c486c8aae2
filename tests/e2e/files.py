"""What the tests of c32ctl's file formats share."""

import io

import numpy as np
import pytest

from support import BUILD


def needs(*modules):
    absent = [name for name in modules if not (BUILD / f"lib/c32/{name}.so").exists()]
    return pytest.mark.skipif(bool(absent), reason=f"c32ctl was built without {absent}")


def read(daemon, source, **options):
    """The values that a program sees."""
    return np.load(io.BytesIO(daemon.ctl("eval", "x", f"x={source}", "-o", "-", **options).data))


def write(daemon, array, target, **options):
    np.save("given.npy", array)
    return daemon.ctl("eval", "x", "x=given.npy", "-o", target, **options)


def refusal(daemon, source):
    return daemon.ctl("info", source, status=1).stderr


def same(got, expected):
    np.testing.assert_array_equal(got, expected)
    assert got.shape == np.shape(expected)
