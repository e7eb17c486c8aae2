"""Random programs of views, updates and mixed dtypes give NumPy's dtypes, values and strides.

A program grows by a line at a time. Its values are small multiples of 1/4, so that every line is
exact in both. A line after which NumPy's are no longer so is left out. A failure shows the program.
"""

import random

import numpy as np
import pytest

import c32

pytestmark = pytest.mark.usefixtures("connection")

DTYPES = """
    bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 float32 float64
    complex64 complex128
""".split()
NUMBERS = ["2", "-1", "3", "0.5", "True", "1j", "np.float32(2)", "np.int16(-2)", "np.uint8(3)"]
LINES = 14

VIEWS = """
    {a}[{basic}]; {a}[{basic}]; {a}.T; {a}.reshape(-1); {a}.reshape(2, -1); {a}.ravel()
    {a}.ravel('{order}'); {a}.reshape(-1, order='F'); np.flip({a}, {axis}); {a}.real; {a}.imag
    np.swapaxes({a}, 0, {axis}); {a}.squeeze(); {a}.diagonal(); np.asarray({a}, np.{dtype})
    np.ascontiguousarray({a}); np.asfortranarray({a}); {a}.astype(np.{dtype}, copy=False)
"""
VALUES = """
    {a} {op} {b}; {a} {op} {b}; {number} {op} {a}; {a} {compare} {b}; -{a}; ~{a}; {a}.conj()
    {a}.astype(np.{dtype}); {a}.copy('{order}'); np.array({a}); np.zeros_like({a})
    np.maximum({a}, {b}); np.where({a} != 1, {a}, {c}); {a}.flatten('{order}')
"""
# NumPy does not say in which order the results of these lie, so they are copied.
LOOSE = """
    {a}.sum({axis}); {a}.max({axis}, keepdims=True); {a}.cumsum({axis}); {a}.argmin({axis})
    np.sort({a}, {axis}); np.roll({a}, 1, {axis}); np.concatenate([{a}, {b}], {axis}); {a} @ {a}.T
    np.stack([{a}, {b}]); {a}[{advanced}]; np.diff({a}, axis={axis}); {a}.flat[1::2]
"""
UPDATES = """
    {a} {op}= {b}; {a}[{basic}] = {b}; {a}[{basic}] = {number}; {a}[{basic}] {op}= {number}
    {a}[{advanced}] = {number}; {a}[{advanced}] {op}= {number}; {a}[...] = {a}[::-1].copy()
    np.add({a}, {b}, out={a}); np.multiply({a}, 2, out={a}, where={a} != 1); {a}.sort({axis})
    {a}.flags.writeable and np.add.at({a}, [0, -1, 0], 1); {a}.fill(1); {a}.flat[::2] = [1, 0]
"""


def forms(text, pattern="{}"):
    return [pattern.format(each.strip()) for each in text.replace(";", "\n").split("\n") if each]


NEW = "{{new}} = {}"
KINDS = [
    forms(VIEWS, NEW),
    forms(VALUES, NEW) + forms(LOOSE, "{{new}} = ({}).copy()"),
    forms(UPDATES),
]


def arrays(scope):
    return {name: x for name, x in scope.items() if name.startswith("v")}


def first_line(rng, name):
    shape = tuple(rng.choice([1, 2, 2, 3, 4]) for _ in range(rng.choice([1, 2, 2, 3])))
    values = np.reshape([rng.randrange(6) for _ in range(np.prod(shape))], shape).tolist()
    return f"{name} = np.array({values}, np.{rng.choice(DTYPES)}, order='{rng.choice('CCF')}')"


def basic_index(rng, shape):
    items = []
    for extent in shape[: rng.randint(1, max(len(shape), 1))]:
        start = rng.randrange(-extent, extent) if extent else 0
        items.append(rng.choice([f"{start}", f"{start}:", ":", "::-1", "::2", ":-1", "None, :"]))
    return ", ".join(items) or "..."


def next_line(rng, scope):
    names = list(arrays(scope))
    form = rng.choice(rng.choice(KINDS))
    needs_axis = "{axis}" in form or ".flat[" in form or ".fill" in form
    a = rng.choice([name for name in names if scope[name].ndim or not needs_axis])
    return form.format(
        new=f"v{len(names)}",
        a=a,
        b=rng.choice([*names, *names, rng.choice(NUMBERS)]),
        c=rng.choice(names),
        number=rng.choice(NUMBERS),
        op=rng.choice(["+", "+", "-", "*", "*", "//", "%", "&", "^", ">>"]),
        compare=rng.choice(["<", "==", ">="]),
        dtype=rng.choice(DTYPES),
        order=rng.choice("CFAK"),
        axis=rng.choice([0, -1]),
        basic=basic_index(rng, scope[a].shape),
        advanced=rng.choice(["[-1, 0]", "..., [0]", f"{a} != 0", "[0], [-1]"]),
    )


def is_exact(x):
    """Also, no float is negative: NumPy leaves its conversion to unsigned integers undefined."""
    if type(x) is complex:  # Python itself multiplies 1j by a float64 scalar
        return False
    if x.dtype.kind in "biu":
        return True
    quarters = 4 * np.stack([x.real, x.imag]).astype(float)
    return bool(np.all((quarters == quarters.round()) & (quarters >= 0) & (quarters <= 256)))


def in_numpy(lines):
    """The program's variables, or None if it fails or is not exact."""
    scope = {"np": np}
    try:
        with np.errstate(all="raise"):
            exec("\n".join(lines), scope)
    except (ValueError, TypeError, IndexError, ArithmeticError, Warning):
        return None
    return scope if all(map(is_exact, arrays(scope).values())) else None


def program(rng):
    lines = [first_line(rng, f"v{i}") for i in range(2)]
    scope = in_numpy(lines)
    while len(lines) < LINES:
        line = next_line(rng, scope)
        if after := in_numpy([*lines, line]):
            lines, scope = [*lines, line], after
    return lines, scope


def layout(x):
    strides = [stride for stride, extent in zip(x.strides, x.shape) if extent > 1]
    return x.dtype, x.shape, strides if x.size else None


def check(seed):
    rng = random.Random(seed)
    lines, want = program(rng)
    got, text = {"np": c32}, f"seed {seed}:\n" + "\n".join(lines)
    for line in lines:
        try:
            exec(line, got)
            if rng.random() < 0.15:  # when a value is computed must not matter
                rng.choice(list(arrays(got).values())).compute()
        except c32.Error as error:
            pytest.fail(f"{line}: {error}\n{text}")
    c32.compute(*arrays(got).values())
    for name, value in arrays(want).items():
        message = f"{name} of {text}"
        assert layout(got[name]) == layout(value), message
        assert c32.isscalar(got[name]) == np.isscalar(value), message
        assert got[name].tolist() == value.tolist(), message


@pytest.mark.filterwarnings("error::numpy.exceptions.ComplexWarning")
@pytest.mark.parametrize(
    "start", [0, 100, *(pytest.param(n, marks=pytest.mark.full) for n in range(200, 3000, 100))]
)
def test_random_programs(start):
    for seed in range(start, start + 100):
        check(seed)
