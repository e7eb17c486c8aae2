"""Tests that read the op table. C32_UPDATE=1 rewrites the table in docs/reference/ops.md."""

import itertools
import os
import re

import numpy as np
import pytest
import test_analysis
import test_assignment
import test_manipulation
import test_stages
from reference import NAMES, check
from test_ops import PROGRAMS

import c32
from support import ROOT, random_array

POINTWISE = "Element by element"
TABLES_BEGIN = "<!-- The rest of this page is made from the op table. -->\n"

# These are spelled as syntax, or have no counterpart in NumPy and so have tests of their own.
TESTED_ELSEWHERE = {"input", "constant", "tuple", "list", "slice", "getitem", "size", "ndim"}
TESTED_ELSEWHERE |= {"astype", "int", "normal", "uniform", "launch", "weak", "unpack", "setitem"}
# test_elementwise.py has these, which give two results or depend on the dtype's own bits.
TESTED_ELSEWHERE |= {"divmod", "modf", "frexp", "nextafter", "ldexp", "view"}
# In test_factorisations.py and test_qr.py.
TESTED_ELSEWHERE |= {"qr", "det", "slogdet", "solve_triangular", "matrix_power", "multi_dot"}
TESTED_ELSEWHERE |= {"tensorsolve", "tensorinv", "lstsq"}
# In test_spectral.py.
TESTED_ELSEWHERE |= {"eigh", "eigvalsh", "eig", "eigvals", "svd", "svdvals", "pinv", "cond"}
TESTED_ELSEWHERE |= {"matrix_rank"}
TESTED_ELSEWHERE |= {"nufft1", "nufft2"}  # in test_nufft.py
TESTED_ELSEWHERE |= {"scan", "while_loop", "parameters", "function"}  # in test_scan.py
TESTED_ELSEWHERE |= {"grad", "vjp", "stop_gradient"}  # in test_gradients.py
# In tests/python/test_signal.py and test_peaks.py.
TESTED_ELSEWHERE |= {*c32.signal.windows.__all__, "periodogram", "csd", "coherence", "spectrogram"}
TESTED_ELSEWHERE |= {"stft", "istft", "hilbert", "resample", "resample_poly", "czt", "zoom_fft"}
TESTED_ELSEWHERE |= {"fftconvolve", "oaconvolve", "detrend", "medfilt"}
TESTED_ELSEWHERE |= {"find_peaks", "peak_prominences", "peak_widths"}
TESTED_ELSEWHERE |= {"dct", "idct", "dctn", "idctn", "dst", "idst", "dstn", "idstn"}
TESTED_ELSEWHERE |= {*c32.ndimage.__all__, "convolve2d", "correlate2d"}  # in test_images.py
# In test_iir.py.
TESTED_ELSEWHERE |= {"lfilter", "sosfilt", "lfilter_zi", "sosfilt_zi", "filtfilt", "sosfiltfilt"}
TESTED_ELSEWHERE |= {"decimate", "freqz", "freqz_sos", "butter", "cheby1"}
# In test_distributions.py.
TESTED_ELSEWHERE |= {"standard_normal", "random", "exponential", "rayleigh", "poisson", "integers"}
TESTED_ELSEWHERE |= {"permutation", "choice"}


@pytest.fixture
def ops(daemon):
    return [
        {"aliases": [], "namespaces": []} | op for op in daemon.ctl("--json", "ops").json["ops"]
    ]


def operand_count(op):
    required = sum("=" not in parameter for parameter in op["parameters"].split(", "))
    return 3 if op["name"] == "clip" else required


def test_every_op_is_compared_with_numpy(ops):
    compared = set(re.findall(r"\w+", " ".join(PROGRAMS + test_manipulation.PROGRAMS)))
    compared |= set(re.findall(r"\w+", test_assignment.FUNCTIONS))
    compared |= set(re.findall(r"\w+", " ".join(test_stages.PROGRAMS + test_analysis.PROGRAMS)))
    named = {op["name"].rpartition(".")[2] for op in ops if op["group"] != POINTWISE}
    assert named - compared - TESTED_ELSEWHERE == set()


def takes(op, operands):
    """Whether c32 has the op for these: where NumPy has, but for a few ops on complex values."""
    real_only = {"complex", "polar", "sinc"}
    if op["name"] in real_only and any(np.iscomplexobj(x) or x.dtype.names for x in operands):
        return False
    try:
        with np.errstate(all="ignore"):
            NAMES[op["name"]](*(np.ones(1, "c16" if x.dtype.names else x.dtype) for x in operands))
    except TypeError:
        return False
    return True


@pytest.mark.parametrize(
    "dtype",
    [
        *["complex64", "float32", "int64"],
        *(
            pytest.param(dtype, marks=pytest.mark.full)
            for dtype in ["complex32", "bcomplex32", "complex128", "float16", "float64"]
        ),
    ],
)
def test_pointwise_ops_match_numpy(daemon, rng, ops, dtype):
    for op in ops:
        if op["group"] != POINTWISE or op["name"] in TESTED_ELSEWHERE:
            continue
        shapes = [(3, 33), (33,), (3, 1)][: operand_count(op)]
        operands = [random_array(rng, shape, dtype) for shape in shapes]
        if dtype == "int64":
            operands = [abs(x) % 6 + (op["name"] == "reciprocal") for x in operands]
        inputs = dict(zip("xyz", operands))
        program = f"{op['name']}({', '.join(inputs)})"
        print(program)
        if takes(op, operands):
            check(daemon, program, inputs)
        else:
            with pytest.raises(c32.Error, match="takes (no complex|only integers)"):
                daemon.run(program, inputs)


def markdown(ops):
    for family, members in itertools.groupby(ops, lambda op: op["group"]):
        yield from ["", f"## {family}", "", "| Op | Gives | Also named |", "|---|---|---|"]
        for op in members:
            dotted = [f"{module}.{op['name']}" for module in op["namespaces"]]
            aliases = ", ".join(f"`{alias}`" for alias in op["aliases"] + dotted)
            summary = re.sub(r"([|*<])", r"\\\1", op["summary"])
            yield f"| `{op['name']}({op['parameters']})` | {summary} | {aliases} |"


def test_the_reference_page_is_current(ops):
    page = ROOT / "docs/reference/ops.md"
    text = page.read_text().partition(TABLES_BEGIN)[0] + TABLES_BEGIN
    text += "\n".join(markdown(ops)) + "\n"
    if os.environ.get("C32_UPDATE"):
        page.write_text(text)
    assert page.read_text() == text
