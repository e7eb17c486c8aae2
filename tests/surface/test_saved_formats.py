"""Arrays that a released daemon saved open whole. The files in format-1/ are never made again."""

import shutil
from pathlib import Path

import numpy as np
from numpy.testing import assert_array_equal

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
}


def test_format_1(start_daemon, tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "format-1", tmp_path / "data")
    daemon = start_daemon("--data-dir", folder)
    listed = {each["name"]: each["dtype"] for each in daemon.ctl("--json", "ls").json["arrays"]}
    assert listed == {name: dtype for name, (dtype, _) in FORMAT_1.items()}
    for name, (_, want) in FORMAT_1.items():
        got = daemon.eval(name)
        assert_array_equal(got, np.asarray(want, got.dtype), strict=True)
