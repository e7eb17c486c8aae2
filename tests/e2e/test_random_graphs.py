"""Seeded random graphs against NumPy in double precision, and the rules for their dtypes.

How far a result may be off is found from the graph itself: it is also evaluated a few times with
every operand and result disturbed by one rounding error.
"""

import math
from dataclasses import dataclass

import numpy as np
import pytest
from reference import NAMES, doubled

from support import random_array

DTYPES = ["complex32", "complex64", "complex128"] * 3 + [
    *["bcomplex32", "float16", "float32", "float32", "float64"],
    *["int32", "int64", "bool", "ci8", "cu8", "ci16"],
]
EXTENTS = [1, 2, 3, 4, 5, 7, 8, 12, 16, 17, 31, 32, 33, 64, 100, 129, 256, 1000]
MOST_ELEMENTS = 40_000
DISTURBED_RUNS = 3
MARGIN = 12  # over the error of the worst disturbed run
STORAGE_ERROR = {"float16": 2.0**-11, "complex32": 2.0**-11, "bcomplex32": 2.0**-8}
FLOAT16_RANGE = 2.0**-24, 60_000


def is_single(sources):
    return bool(sources) and not any(name.endswith(("float64", "complex128")) for name in sources)


@dataclass
class Value:
    name: str
    true: np.ndarray
    disturbed: list
    sources: frozenset  # the dtypes of the floating inputs that it depends on; "0-d " marks those
    exact: bool  # only moved about, so that comparing it is safe
    numpys: np.dtype  # what NumPy gives for operands of c32's dtypes

    @property
    def single(self):
        return is_single(self.sources)

    def operand_dtype(self, narrow):
        """With `narrow`, for a transform or product of single-precision data."""
        if self.true.dtype.kind == "c":
            return np.complex64 if self.single or narrow else np.complex128
        return np.float32 if narrow and self.numpys.itemsize >= 4 else self.numpys

    @property
    def dtype(self):
        kind = self.true.dtype.kind
        arrays = {source for source in self.sources if not source.startswith("0-d")}
        if kind != "c":
            return self.numpys.name
        if not self.single:
            return "complex128"
        if arrays - {"float16"} == {"complex32"}:
            return "complex32"
        return "bcomplex32" if arrays == {"bcomplex32"} else "complex64"


class Graph:
    def __init__(self, rng):
        self.rng = rng
        self.inputs, self.values, self.lines = {}, [], []

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def random_shape(self):
        while True:
            shape = [self.pick(EXTENTS) for _ in range(self.pick([0, 1, 1, 2, 2, 2, 3, 3, 4, 5]))]
            if shape and self.rng.random() < 0.04:
                shape[self.rng.integers(len(shape))] = 0
            if math.prod(shape) <= MOST_ELEMENTS:
                return tuple(shape)

    def add_input(self, shape):
        name, dtype = f"x{len(self.inputs)}", self.pick(DTYPES)
        self.inputs[name] = random_array(self.rng, shape, dtype)
        true = doubled(self.inputs[name])
        source = f"0-d {dtype}" if true.ndim == 0 and true.dtype.kind == "f" else dtype
        sources = frozenset([source] if true.dtype.kind in "fc" else [])
        numpys = np.dtype("complex64" if self.inputs[name].dtype.names else dtype)
        return Value(name, true, [true] * DISTURBED_RUNS, sources, True, numpys)

    def partner(self, x):
        """Something that broadcasts with x: an earlier value, or a new input."""
        shape = x.true.shape
        earlier = [y for y in self.values if y is not x and y.true.shape == shape[-y.true.ndim :]]
        if earlier and self.rng.random() < 0.5:
            return self.pick(earlier)
        if self.rng.random() < 0.5:
            shape = shape[self.rng.integers(len(shape) + 1) :]
            shape = tuple(1 if self.rng.random() < 0.3 else extent for extent in shape)
        return self.add_input(shape)

    def disturb(self, x, single, evenly=False):
        if x.dtype.kind not in "fc" or x.size == 0:
            return x
        noise = self.rng.standard_normal(x.shape)
        if x.dtype.kind == "c":
            noise = noise + 1j * self.rng.standard_normal(x.shape)
        size = np.sqrt(np.mean(abs(x) ** 2)) if evenly else x
        return np.asarray(x + size * noise * (2.0**-24 if single else 2.0**-52))

    def add(self, template, *operands, exact=False):
        """Appends a statement, unless NumPy refuses it or its values get out of hand."""
        text = template.format(*(x.name for x in operands))

        def run(values):
            scope = {x.name: value for x, value in zip(operands, values, strict=True)}
            with np.errstate(all="raise", under="ignore"):
                return np.asarray(eval(text, NAMES, scope))

        try:
            true = run([x.true for x in operands])
        except (ValueError, TypeError, IndexError, FloatingPointError):
            return
        if true.size > MOST_ELEMENTS or np.abs(true * 1.0).max(initial=0) > FLOAT16_RANGE[1]:
            return
        if true.dtype not in (bool, np.int32, np.int64, np.float64, np.complex128):
            return
        floating = true.dtype.kind in "fc"
        sources = frozenset().union(*(x.sources for x in operands if floating))
        exact = not floating or (exact and all(x.exact for x in operands))
        narrow = is_single(sources) and ("@" in text or ("fft" in text and "shift" not in text))
        with np.errstate(all="ignore"):
            typed = {x.name: x.true.astype(x.operand_dtype(narrow)) for x in operands}
            numpys = np.asarray(eval(text, NAMES, typed)).dtype
        name = f"v{len(self.lines)}"
        result = Value(name, true, [true] * DISTURBED_RUNS, sources, exact, numpys)
        mixes = "fft" in text and "shift" not in text  # a transform spreads its errors evenly
        for i in range(0 if exact else DISTURBED_RUNS):
            values = [self.disturb(x.disturbed[i], x.single or result.single) for x in operands]
            result.disturbed[i] = self.disturb(run(values), result.single, evenly=mixes)
            if "'ortho'" in text and result.single:  # one rounded factor scales every value alike
                result.disturbed[i] = np.asarray(result.disturbed[i] * (1 + 2.0**-26))
        self.lines.append(f"{result.name} = {text}")
        self.values.append(result)

    def axis(self, x):
        return int(self.rng.integers(-x.true.ndim, max(x.true.ndim, 1)))

    def axes(self, x):
        order = self.rng.permutation(x.true.ndim)
        return tuple(int(axis) for axis in order[: self.rng.integers(x.true.ndim + 1)])

    # ---- One kind of statement each ----

    def unary(self, x):
        templates = [
            *["conj({0} * 1)", "real({0})", "imag({0} * 1)", "abs({0})", "abs2({0} * 1)", "-{0}"],
            *["{0} * 0.5", "{0} + 2j", "1 - {0}", "{0} / 3", "({0} * 1) ** 2", "abs({0} * 1) ** 2"],
            *["sqrt(abs({0}) + 1)", "log(abs({0}) + 2)", "exp(0.25j * real({0}))"],
            *["sin({0} / 64)", "cos({0} / 64)", "exp({0} / 64)", "polar(2, real({0}) * 1.0)"],
        ]
        self.add(self.pick(templates), x)

    def binary(self, x):
        templates = [
            *["{0} + {1}", "{0} * 1 - {1}", "{0} * {1}", "{0} * conj({1} * 1)"],
            *["{0} / (abs({1}) + 1)", "{0} / (real({1}) + 2j)", "complex(real({0}), real({1}))"],
            *["maximum(real({0}), real({1}))", "minimum(abs({0}), abs({1}))"],
        ]
        self.add(self.pick(templates), x, self.partner(x))

    def choice(self, x):
        condition = self.partner(x)
        if condition.exact:
            self.add("real({0}) > 0.25", condition)
            mask = self.values[-1]
            self.add("where({0}, {1}, {2})", mask, x, self.partner(x))

    def index(self, x):
        def item(extent):
            start, stop = (
                self.pick(["", "", self.rng.integers(-extent - 1, extent + 2)]) for _ in range(2)
            )
            part = f"{start}:{stop}:{self.pick(['', '', '', 2, 3, -1, -2])}"
            return self.pick([":", ":", part, part, part, "None, :", f"{extent // 2 - extent}"])

        items = [item(extent) for extent in x.true.shape]
        skipped = self.rng.integers(len(items) + 1)
        self.add(f"{{0}}[{', '.join(['...', *items[skipped:]])}]", x, exact=True)

    def rearrange(self, x):
        size, order = x.true.size, tuple(int(axis) for axis in self.rng.permutation(x.true.ndim))
        factor = self.pick([n for n in range(1, 40) if size % n == 0])
        templates = [
            f"transpose({{0}}, {order})",
            "{0}.T",
            f"swapaxes({{0}}, {self.axis(x)}, {self.axis(x)})",
            "ravel({0})",
            f"reshape({{0}}, ({factor}, {size // factor}))",
            f"reshape({{0}}, {x.true.shape[::-1]})",
            f"broadcast_to({{0}}, {(self.pick([1, 2, 3]), *x.true.shape)})",
            f"roll({{0}}, {self.rng.integers(-40, 40)}, {self.pick([None, self.axis(x)])})",
            f"flip({{0}}, {self.axes(x)})",
        ]
        if x.true.ndim and x.true.size:
            places = self.rng.integers(-2, 2, self.pick([3, (2, 2)])).tolist()
            templates += [f"take({{0}}, {places}, {self.axis(x)})"]
        if x.true.ndim:
            widths = self.rng.integers(0, 4, (x.true.ndim, 2)).tolist()
            mode = self.pick(["constant", "edge", "wrap", "reflect", "symmetric"])
            templates += [
                f"{self.pick(['fftshift', 'ifftshift'])}({{0}}, {self.axes(x) or None})",
                f"pad({{0}}, {widths}, '{mode}')",
                f"frames({{0}}, {self.pick([2, 4, 7])}, {self.pick([1, 2, 5])}, {self.axis(x)})",
                f"tile({{0}}, {self.pick([2, (2, 1), (1, 3)])})",
            ]
        self.add(self.pick(templates), x, exact=True)

    def join(self, x):
        function = self.pick(["concatenate", "stack"] if x.true.ndim else ["stack"])
        self.add(f"{function}([{{0}}, {{1}}, {{0}}], {self.axis(x)})", x, self.partner(x))

    def reduction(self, x):
        axes = self.pick([None, self.axes(x), self.axes(x)])
        options = f"axis={axes}, keepdims={self.pick([False, True])}"
        templates = [f"sum({{0}}, {options})"] * 3 + [
            f"{function}({operand}, {options})"
            for function, operand in [("max", "abs({0})"), ("min", "real({0})")]
        ]
        if x.true.size:
            templates += [f"mean({{0}}, {options})"] * 2
        if x.true.size < 100 and x.true.dtype.kind in "fc":
            templates += [f"prod({{0}} / 128 + 1, {options})"]
        if x.exact and x.true.ndim:
            templates += [f"argmax(real({{0}}), {self.axis(x)})", "argmin(real({0}))"]
        self.add(self.pick(templates), x)

    def transform(self, x):
        if x.true.ndim == 0:
            return
        norm = self.pick([None, None, "ortho", "forward"])
        line = f"{self.pick([None, None, None, *EXTENTS])}, {self.axis(x)}, {norm!r}"
        grid = f"axes={self.axes(x) or None}, norm={norm!r}"
        templates = [
            *[f"fft({{0}}, {line})", f"ifft({{0}}, {line})"] * 2,
            *[f"rfft(real({{0}}), {line})", f"irfft({{0}} + 0j, {line})"],
            *[f"fftn({{0}}, {grid})", f"ifftn({{0}}, {grid})", f"rfftn(real({{0}}), {grid})"],
        ]
        self.add(self.pick(templates), x)

    def filtering(self, x):
        if x.true.ndim:
            axis = self.axis(x)
            self.add(f"ifft(fft({{0}}, axis={axis}) * {{1}}, axis={axis})", x, self.partner(x))

    def product(self, x):
        if x.true.ndim and x.true.shape[-1] <= 256:
            shape = (x.true.shape[-1], *self.pick([(), (1,), (3,), (16,), (33,)]))
            self.add("{0} @ {1}", x, self.add_input(shape))

    def grow(self, statements):
        kinds = [self.unary, self.binary, self.index, self.rearrange] * 3
        kinds += [self.binary, self.reduction, self.transform] * 2
        kinds += [self.choice, self.join, self.filtering, self.product]
        self.values.append(self.add_input(self.random_shape()))
        while len(self.lines) < statements:
            recent = self.rng.random() < 0.75
            self.pick(kinds)(self.values[-1] if recent else self.pick(self.values))

    def grow_one_kernel(self):
        """A transform or a product, with the kinds of work that fuse with it."""
        work = [self.unary, self.binary, self.binary, self.index, self.rearrange]
        heavy = [self.transform, self.transform, self.filtering, self.filtering, self.product]
        while len(shape := self.random_shape()) < 2:
            pass
        self.values.append(self.add_input(shape))
        for kinds in work, heavy, work[:4], [self.reduction]:
            self.pick(kinds)(self.values[-1])


def allowed_error(value):
    error = MARGIN * max(np.linalg.norm((x - value.true).ravel()) for x in value.disturbed)
    rounding = STORAGE_ERROR.get(value.dtype, 2.0**-22 if value.single else 2.0**-51)
    underflow = (
        FLOAT16_RANGE[0] * value.true.size**0.5 if value.dtype in ("complex32", "float16") else 0
    )
    return error + rounding * np.linalg.norm(value.true.ravel()) + underflow


def check(daemon, graph):
    others = [graph.pick(graph.values[1:]) for _ in range(graph.pick([0, 0, 1, 2]))]
    outputs = {value.name: value for value in [graph.values[-1], *others]}
    program = "\n".join(graph.lines)
    inputs = {name: x for name, x in graph.inputs.items() if name in program_names(program)}
    print(program, {name: (x.dtype, x.shape) for name, x in inputs.items()}, [*outputs], sep="\n")

    result = daemon.run(program, inputs, list(outputs))
    for name, got, dtype in zip(result.names, result.values, result.dtypes, strict=True):
        value = outputs[name]
        assert (name, dtype, got.shape) == (name, value.dtype, value.true.shape)
        if got.dtype.kind in "bi":
            np.testing.assert_array_equal(got, value.true, name)
        else:
            assert np.linalg.norm((got - value.true).ravel()) <= allowed_error(value), name


def run_random_graph(daemon, rng):
    graph = Graph(rng)
    graph.grow(rng.integers(1, 11))
    check(daemon, graph)


def program_names(program):
    return compile(program, "program", "exec").co_names


@pytest.mark.parametrize("number", range(200))
def test_random_graph(daemon, rng, number):
    run_random_graph(daemon, rng)


@pytest.mark.full
@pytest.mark.parametrize("number", range(3000))
def test_more_random_graphs(daemon, rng, number):
    run_random_graph(daemon, rng)


@pytest.mark.parametrize(
    "number", [n if n < 30 else pytest.param(n, marks=pytest.mark.full) for n in range(400)]
)
def test_random_fused_kernel(daemon, rng, number):
    graph = Graph(rng)
    graph.grow_one_kernel()
    check(daemon, graph)
