"""The Python package's type stubs match the op table. C32_UPDATE=1 rewrites them."""

import inspect
import math
import os

import pytest

import c32
from c32._namespace import functions_in
from c32._ops import OPS, UFUNCS
from support.settings import ROOT

STUBS = ROOT / "client/python/c32/_stubs"
HEAD = "# Generated from the op table by tests/surface/test_stubs.py.\n# ruff: noqa\n# fmt: off\n"

# An op of these groups gives one array, apart from the exceptions. Others are declared to give Any.
ONE_ARRAY = {
    OPS[op].group
    for op in "add zeros reshape stack take sort sum median cumsum norm normal fft dot".split()
} | {OPS["nufft1"].group, OPS["get_window"].group, OPS["ndimage.convolve"].group}
EXCEPTIONS = """
    divmod modf frexp where int linspace meshgrid indices ix_ atleast_1d atleast_2d atleast_3d
    broadcast_arrays broadcast_shapes split array_split vsplit hsplit dsplit unstack unravel_index
    top_k average allclose array_equal
""".split()
ALSO = {"matmul", "einsum", "solve", "inv", "cholesky", "convolve", "correlate", "diff"}
ALSO |= {
    "hilbert",
    "resample_poly",
    "fftconvolve",
    "oaconvolve",
    "czt",
    "zoom_fft",
    "detrend",
    "medfilt",
}


def parameters(signature, is_method):
    listed = list(signature.parameters.values())
    words, optional, starred = ["self"] * is_method, False, False
    if is_method and listed and listed[0].kind != listed[0].VAR_POSITIONAL:
        del listed[0]
    for each in listed:
        if each.kind == each.VAR_POSITIONAL:
            words.append(f"*{each.name}: Any")
            starred = True
            continue
        if each.kind == each.KEYWORD_ONLY and not starred:
            words.append("*")
            starred = True
        is_literal = each.default is not each.empty and each.default not in (math.inf, -math.inf)
        optional = each.default is not each.empty or (optional and not starred)
        default = f" = {each.default!r}" if is_literal else " = ..." if optional else ""
        words.append(f"{each.name}: Any{default}")
    return ", ".join([*words, "**keywords: Any"])  # NumPy's other names for them


def declaration(name, function, namespace, is_method=False):
    op = OPS.get(f"{namespace}.{name}") or OPS[name]
    one = (op.group in ONE_ARRAY and op.name not in EXCEPTIONS) or op.name in ALSO
    signature = op.signature() if is_method else inspect.signature(function)
    head = f"def {name}({parameters(signature, is_method)}) -> {'Array' if one else 'Any'}"
    if is_method:
        return f"    {head}: ...\n"
    decorator = "@ufunc\n" if name in UFUNCS and not namespace else ""
    return f"{decorator}{head}:\n    {op.summary!r}\n"


def stub(name):
    text = HEAD + "from typing import Any\n\nfrom .._array import Array\n"
    if name == "methods":
        text += "from .._variable import Variable\n\nclass Methods(Variable):\n"
        ops = {op: f for op, f in functions_in("").items() if vars(c32.Array).get(op) is f}
        return text + "".join(declaration(op, ops[op], "", True) for op in sorted(ops))
    if name == "package":
        ops = {op: f for op, f in functions_in("").items() if getattr(c32, op) is f}
        text += "from .ufunc import ufunc\n"
    else:
        ops = functions_in(name)
    namespace = "" if name == "package" else name
    names = "".join(f"    {op!r},\n" for op in sorted(ops))
    declared = "".join(declaration(op, ops[op], namespace) for op in sorted(ops))
    return f"{text}\n__all__ = [\n{names}]\n\n{declared}"


@pytest.mark.parametrize(
    "name", ["package", "methods", "fft", "linalg", "ndimage", "random", "signal", "windows"]
)
def test_the_stub_is_current(name):
    path = STUBS / f"{name}.pyi"
    if os.environ.get("C32_UPDATE"):
        path.write_text(stub(name))
    assert path.read_text() == stub(name), "run with C32_UPDATE=1"
