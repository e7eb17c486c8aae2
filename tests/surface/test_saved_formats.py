"""Arrays that a released daemon saved open whole. The files in format-1/ are as 0.1.0 wrote them,
one or more for each of its dtypes, and are never made again."""

import shutil
from pathlib import Path

import numpy as np
from numpy.testing import assert_array_equal

import c32

FORMAT_1 = {
    "matrix": ("complex64", [[1 + 2j, 3, -4j], [0.5, complex(np.inf, 1), 6e-40]]),
    "double": ("complex128", [0.1 + 1e300j]),
    "half": ("complex32", [65504, -0.25j]),
    "scaled": ("complex32", [3 * 2.0**40, 2.0**30 * 1j]),
    "brain": ("bcomplex32", [2.0**100 - 1.5j]),
    "counts": ("ci16", [-32768 + 32767j, 5]),
    "scalar": ("int64", 2**62 + 1),
    "mask": ("bool", [True, False]),
    "empty": ("float32", np.zeros((0, 3))),
    "int8": ("int8", [-128, 127]),
    "uint8": ("uint8", [0, 255]),
    "int16": ("int16", [-32768, 32767]),
    "int32": ("int32", [-(2**31), 2**31 - 1]),
    "float16": ("float16", [2.0**-24, np.nan, -np.inf]),
    "float64": ("float64", np.reshape([5e-324, -1e308], (1,) * 15 + (2,))),
    "ci8": ("ci8", [-128 + 127j]),
    "cu8": ("cu8", [-127.5 + 127.5j]),
    "subnormal": ("complex32", [2.0**-24, 2.0**-20 * 1j]),  # with no exponent
    "scaled-down": ("complex32", 3j * 2.0**-60),
    "scaled-empty": ("complex32", np.zeros((2, 0))),
    "0_a-b.C": ("float32", [1.5]),
    "half.c32": ("float32", [2.5]),  # named as the file of another array is
    "half.c32-stale": ("float32", [3.5]),
}


def test_format_1(start_daemon, tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "format-1", tmp_path / "data")
    daemon = start_daemon("--data-dir", folder)
    arrays = daemon.ctl("--json", "ls").json["arrays"]
    listed = {each["name"]: each["dtype"] for each in arrays}
    assert listed == {name: dtype for name, (dtype, _) in FORMAT_1.items()}
    assert not any(each.get("stale") for each in arrays)
    with daemon.connect() as connection, c32.using(connection):
        for name, (_, want) in FORMAT_1.items():
            got = np.asarray(c32.names[name])
            assert_array_equal(got, np.asarray(want, got.dtype), name, strict=True)
