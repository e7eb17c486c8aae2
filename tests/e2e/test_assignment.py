"""Assignment against NumPy. Each program is also Python, and its result is x as NumPy leaves it."""

import ast
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import scatter_add

from support import Spec, stored
from support.nvrtc import compile_sources


def programs(text):
    return [program.strip() for program in re.split(r"\|\||\n", text.strip())]


BASIC = """
x[1] = 5 || x[-1, 2, 3] = 7 || x[1:, ::2] = y[0, 0] || x[::-1] = y || x[..., -2:0:-3] = 1
x[:, None, 1] = y[:, :1, 0:1].reshape(4, 1, 1) || x[5:2] = 3 || x[...] = y[0] || x[()] = 2
x[1:] = x[:-1] || x[:-1] = x[1:] || x[::-1] = x || x[0, 1:] = x[0, :-1] || x[0, 0] = x[0, 0, ::-1]
x[0, :, :5] = x[0, :, :5].T || x[0] = y[None, :1] || x[0, 0] = [1, 2, 3, 4, 5, 6]
x[1:3] += x[:2] * 2 || x[0, 0] *= x[0, 0] || x[0] = 1; x[1] = x[0] + x[1]; x[0, 0] -= x[1, 1]
x[0, 0, 0], x[1, 1, 1] = x[1, 1, 1], x[0, 0, 0] || x[0] = x[1] = 3 || n, x[n] = 1, 2
t = x[0] * 2; x[0] = 0; x[1] = t || t = x * 2; x[0] = 0; x = x + t
x = x * 3; x[0, 1] = 0; x = x[:2] * 2 || x[0, 0] = (x * 2)[1, 1]
u = x * 1; u[0] = 1; w = x * 1; w[1] = 2; x = u - w || x[-2**70:2**70, 0] = 1 || x[k] = 1
x[-k, k] = y[0, 0] || x[k:k + 2, k:k + 3] += y[:2, :3] || x[:, :, k + 3:k - 1:-2] = y[..., :2]
x[k - 3:k + 9] = 4 || x[k:k] = 1 || x = x[k:k + 2, -k, k + 4:k:-3] || x[k, i] = y[:2, :3]
x = x[i, k:k + 2]
"""

ADVANCED = """
x[i] = 0 || x[i] = y[:2, :3, None] || x[:, i] = y[:, :2, :3, None] || x[i, i] = y[:2, :3]
x[i, :, i[0]] = y[:2, :3, :5] || x[1, :, i] = y[:2, :3, :5] || x[:, 1, i] = y[:, :2, :3]
x[[]] = 1 || x[[0, 0, 0]] = y[:3] || x[i] += 1 || x[::-2, i, 1:3] = y[0, :3, :2]
x[i[0, 2], i[1, 0]] = y[0, 0] || x[None, i, ..., 1:3] = y[0, :, :2]
x[:, i, ..., i] = y[:2, :3, :4] || x[[1, 0], 0, 0] = x[[0, 1], 0, 0] || x[m] = 9
x[m] = arange(40) || x[m] = [3] || x[m[:, 0, 0]] = y[0] || x[m[:, :, 0]] = y[0, 0]
x[:, :, m[0, 0]] = y[:, :, :2] || x[1, :, m[0, 0]] = y[0, :2, :5]
x[::2, m[0]] = y[:2, :2, :5].reshape(2, 10) || x[m & ~m] = [] || x[True] = 1 || x[False] = 1
x[m[0, 0, 0], 1] = y[0] || x[[True, False, True, False]] = y[:2]
x[m[:, 0, 0], i[0, :1]] = y[:, 0] || x[m] += y[m]
"""

FUNCTIONS = """
add_at(x, i, 1) || add_at(x, (i, i), y[:2, :3]) || add_at(x, (i, 1, i), y[0, :2, :3])
add_at(x, 1, y[0]) || add_at(x, (..., i), y[:, :, :1, None]) || add_at(x, m, 2)
add_at(x, m, arange(40)) || add_at(x, [], 1)
add_at(x, ([1, 0, 1, 1], [2, 2, 2, 2], [3, 3, 3, 3]), y[0, 0, :4]) || add_at(x, ([1], k), y[0, 0])
put(x, [0, -1, 0, 7], [1, 2, 3]) || put(x, i * 50, y, 'wrap') || put(x, i * 50, y, mode='clip')
put(x, [1], []) || put_along_axis(x, i[:1, :, None], y[:, :3], 1)
put_along_axis(x, i[:1, None], 7, -1) || putmask(x, m, [1, 2, 3, 4, 5, 6, 7]) || putmask(x, m, y)
place(x, m, [1, 2, 3]) || place(x, m, 1) || copyto(x, y[0]) || copyto(x, y[0], where=m[0, 0])
copyto(x, 1.5 * y.real, 'unsafe', m) || fill_diagonal(x[0] * 1, 5)
fill_diagonal(x.reshape(40, 3), [1, 2], True) || fill_diagonal(x.reshape(40, 3), 0)
fill_diagonal(x[:, :4, :4] * 1, y[0, 0]) || scatter_add(x, (i, i), y[:2, :3])
put_strided(x, y[0], 119, (-6, -1)) || put_strided(x, y[0].T, k, (1, 12))
put_strided(x, y[0], k, (1, 1)) || put_strided(x, y[0], 3, (0, 2))
put_strided(x, y[0, 0, 0], k, ()) || put_strided(x, y.T, 0, (1, 6, 30))
"""


def put_strided(x, values, offset, strides):
    for at in np.ndindex(values.shape):
        x.flat[offset + int(np.dot(at, strides))] = values[at]


def returning(function):
    def call(x, *arguments, **keywords):
        function(x, *arguments, **keywords)
        return x

    return call


NAMES = {"arange": np.arange, "scatter_add": scatter_add, "add_at": returning(np.add.at)} | {
    function.__name__: returning(function)
    for function in (
        *(np.put, np.put_along_axis, np.putmask, np.place, np.copyto, np.fill_diagonal),
        put_strided,
    )
}


def sample_inputs(dtype):
    x = np.arange(120).reshape(4, 5, 6)
    y = x * 7 % 31
    if np.dtype(dtype).kind == "c":
        x, y = x + 1j * y, y - 1j * x
    return {
        "x": x.astype(dtype),
        "y": y.astype(dtype),
        "i": np.array([[0, -1, 3], [2, 2, -4]], np.int32),
        "m": np.arange(120).reshape(4, 5, 6) % 3 == 0,
        "k": 1,
    }


def used(program, inputs):
    names = {node.id for node in ast.walk(ast.parse(program)) if isinstance(node, ast.Name)}
    return {name: value for name, value in inputs.items() if name in names}


def check(daemon, program, inputs):
    result = daemon.run(program + "; x", used(program, inputs))
    scope = NAMES | {name: np.copy(x) if np.ndim(x) else x for name, x in inputs.items()}
    exec(program, scope)
    assert (result.value.shape, result.dtype) == (scope["x"].shape, scope["x"].dtype.name)
    assert_array_equal(result.value, scope["x"])


STATEMENTS = programs(BASIC) + programs(ADVANCED) + [f"x = {f}" for f in programs(FUNCTIONS)]


@pytest.mark.parametrize(
    "dtype", ["complex64", "int8", pytest.param("float64", marks=pytest.mark.full)]
)
@pytest.mark.parametrize("program", STATEMENTS)
def test_matches_numpy(daemon, program, dtype):
    check(daemon, program, sample_inputs(dtype))


@pytest.mark.parametrize(
    "to", ["bool", "int16", "uint64", "float16", "int64", "float32", "float64", "complex64"]
)
@pytest.mark.parametrize("source", ["bool", "int64", "float16", "float64"])
def test_values_take_the_dtype_of_the_array(daemon, to, source):
    inputs = {"x": np.ones(8, to), "y": np.array([0, -2.7, 1 / 3, 1000.5]).astype(source)}
    if to == "uint64":  # NumPy leaves a negative float undefined
        inputs["y"] = abs(inputs["y"])
    check(daemon, "x[1:5] = y; x[7] = 2.5", inputs)


@pytest.mark.parametrize(
    ("program", "kind", "words"),
    [
        ("x[4] = 0", IndexError, "out of range"),
        ("x[k + 3] = 0", IndexError, "out of range"),
        ("x[i * 9] = y[0]", IndexError, "out of range"),
        ("x[astype(i, int64) * 2**60] = 1", IndexError, "out of range"),
        ("x[0, 0, 0, 0] = 0", IndexError, "too many"),
        ("x[0.5] = 0", IndexError, "integers"),
        ("x[i / 2]", IndexError, "integers"),
        ("x[i, [0, 1]] = 0", IndexError, "broadcast"),
        ("x[m[0]] = 0", IndexError, "mask"),
        ("x[0] = y", ValueError, "broadcast"),
        ("x[m] = arange(41)", ValueError, "mask"),
        ("x[m] = []", ValueError, "mask"),
        ("x[0] = 1j", TypeError, "complex"),
        ("x[0] += 0.5", TypeError, "same_kind"),
        ("x = astype(x, int8); x[0] = 128", OverflowError, "out of range"),
        ("x = astype(x, uint8); x[0] = -k", OverflowError, "out of range"),
        ("x[0] = nan", ValueError, "NaN"),
        ("x[0] = 2**63 * 2.0", OverflowError, "out of range"),
        ("t = (1, 2); t[0] = x", TypeError, "an array or a list"),
        ("put_strided(x, y[0], k + 90, (6, 1))", IndexError, "outside"),
        ("place(x, m, [])", ValueError, "no value"),
    ],
)
def test_errors(daemon, program, kind, words):
    with pytest.raises(kind, match=words):
        daemon.run(program, used(program, sample_inputs("int64")))


def test_names_do_not_share_updates(daemon):
    x = np.arange(4.0)
    result = daemon.run("y = x; v = x[:2]; x[0] = 9; v[1] = 7; x, y, v", {"x": x})
    assert [list(value) for value in result.values] == [[9, 1, 2, 3], [0, 1, 2, 3], [0, 7]]


def test_the_last_of_many_repeats_wins(daemon, rng):
    inputs = {"x": np.zeros(3000), "i": rng.integers(-99, 99, 50000), "y": np.arange(50000.0)}
    check(daemon, "x[i] = y", inputs)


@pytest.mark.parametrize(("start", "value"), [(0, 2.0**-30), (1, 2.0**-12), (1, 3.0), (1, 2.0**20)])
@pytest.mark.parametrize("repeat", [None, 3])
def test_complex32_keeps_its_range(daemon, start, value, repeat):
    inputs = {"x": stored(np.full(4, start), "complex32"), "v": value}
    for _ in range(3):  # a run starts in the form that the last one needed
        result = daemon.run("x[1] = v; x[2] += v * (v > 1)", inputs, repeat=repeat)
        assert (result.dtype, result.warnings) == ("complex32", [])
        added = (repeat or 1) * value * (value > 1)
        assert_allclose(result.value, [start, value, start + added, start], rtol=2**-11)


def test_a_stream_carries_its_updates(daemon, tmp_path):
    x = np.arange(40.0)
    np.save(tmp_path / "x", x)
    np.save(tmp_path / "seen", np.ones(5))
    program = "y = x; y[x % 3 == 0] = -1; seen[iteration] += sum(y)"
    sources = [f"{name}={tmp_path}/{name}.npy" for name in ("x", "seen")]
    outputs = ["-o", f"y={tmp_path}/y.npy", "-o", f"seen={tmp_path}/seen2.npy"]
    daemon.ctl("eval", program, *sources, "--chunk", "8", *outputs)
    x[::3] = -1
    assert_array_equal(np.load(tmp_path / "y.npy"), x)
    assert_array_equal(np.load(tmp_path / "seen2.npy"), 1 + x.reshape(5, 8).sum(1))


@pytest.mark.parametrize("statement", ["x[abs(x) > 0.5] = 0", "x[:10] = 0", "x[:, 1] = x[:, 0]"])
def test_an_update_keeps_the_sample_rate(daemon, tmp_path, statement):
    np.save(tmp_path / "x", np.ones((40, 2), np.float32))
    daemon.ctl("eval", statement, f"x={tmp_path}/x.npy,rate=8e3", "-o", tmp_path / "y.wav")
    assert int.from_bytes((tmp_path / "y.wav").read_bytes()[24:28], "little") == 8000


def test_a_patch_can_give_complex32_an_exponent(daemon):
    x = stored(np.ones(8), "complex32")
    result = daemon.run("x[2:4] *= 2**17", {"x": x})
    assert result.dtype == "complex32"
    assert_array_equal(result.value, [1, 1, 2**17, 2**17, 1, 1, 1, 1])


@pytest.mark.parametrize("steps", [1, 2, 5, 300])
def test_a_loop_carries_its_updates(daemon, steps):
    body = "y = x * 1; x[iteration % 8] += x[(iteration + 3) % 8] % 5 + 1; x[1:3] = x[:2]"
    scope = {"x": np.arange(8)}
    result = daemon.run(body, scope, ["x", "y"], repeat=steps)
    for iteration in range(steps):
        exec(body, scope := scope | {"iteration": iteration})
    for name, value in zip(result.names, result.values, strict=True):
        assert_array_equal(value, scope[name])


def test_1000_offsets_make_one_plan(daemon):
    def plans():
        return sum(int(device["plan_misses"]) for device in daemon.status()["devices"])

    before, x = plans(), np.arange(48 * 48, dtype=np.float32).reshape(48, 48)
    for offset in range(1000):
        r, c = divmod(offset, 40)
        check(daemon, "x[r:r + 8, c:c + 8] += x[c, r]", {"x": x, "r": r, "c": c})
    assert plans() - before == 1


@pytest.mark.parametrize(
    "statement",
    [
        "x[64:96, 32:64] = p",
        "x[r:r + 32, r:r + 32] += fft2(x[r:r + 32, r:r + 32] * p)",
        "x[1:33, :32] = x[:32, :32]; x[5, :32], x[6, :32] = x[6, :32], x[5, :32]",
        "x[i, i.T] = p",
        "x = add_at(x, (i, i.T), p)",
        "o = x[:32, :32]; x[:32, :32] = p; p = p + o * x[:32, 8:40]; x[0, 0] = p[0, 0]",
    ],
)
def test_an_update_of_a_temporary_costs_its_patch(daemon, statement):
    def cost(program):
        specs = {"a": Spec("complex64", (2048, 2048)), "p": Spec("complex64", (32, 32))}
        specs |= {"i": Spec("int64", (32, 32)), "r": 100}
        explanation = daemon.explain(program, used(program, specs), target="cuda")
        return np.array([explanation.bytes_moved, explanation.peak_bytes])

    assert all(cost(f"x = a * 2; {statement}; x") - cost("a * 2") < 400_000)


def test_literal_offsets_keep_vector_accesses(daemon):
    specs = {"x": Spec("complex64", (2048, 2048)), "p": Spec("complex64", (32, 32))}
    text = daemon.explain("x[64:96, 32:64] = p", specs, target="cuda", source=True).text
    assert "WIDTH = 2;" in text


@pytest.mark.parametrize("program", ["x[i] = p", "x[r:r + 64, r:r + 64] += p.T"])
def test_updates_compile_for_a_gpu(daemon, program):
    specs = {"x": Spec("complex64", (512, 64 if "i" in program else 512)), "r": 3}
    specs |= {"p": Spec("complex64", (64, 64)), "i": Spec("int32", (64,))}
    text = daemon.explain(program, used(program, specs), target="cuda", source=True).text
    assert compile_sources(text, "sm_90a")


def test_a_gpu_sorts_the_indices_of_a_scatter_apart_from_its_values(daemon):
    specs = {"i": Spec("int64", (1 << 24,)), "a": Spec("complex64", (1 << 24,))}
    program = "scatter_add(zeros(2**20, complex64), i, a)"
    text = daemon.explain(program, specs, target="cuda", source=True).text
    once, every_run = text.split("At every run")
    assert once.count("radix_pass<") == 3 and "radix" not in every_run
    assert "input0" not in every_run
    assert compile_sources(text, "sm_90a")


def random_program(rng):
    """Updates of three square arrays, with slices, copies and sums that read them in between."""

    def part(size):
        def bounds():
            start = rng.integers(0, 9 - size)
            return rng.choice([f"{start}:{start + size}", f"k:k + {size}", f"{size - 1}::-1"])

        return f"[{bounds()}, {bounds()}]"

    def statement():
        a, b, c = rng.choice(list("xyz"), 3)
        size = rng.choice([1, 2, 3, 7])
        return rng.choice(
            [
                f"{a}{part(size)} = {b}{part(size)}.T",
                f"{a}{part(size)} += {b}{part(size)} * {c}{part(size)}",
                f"{a}{part(2)} = t",
                f"t = {a}{part(2)} + 1",
                f"{a}{part(size)} = {b}.sum()",
                f"{a}[i, i[::-1]] = {b}[0, :5]",
                f"{a}[{b}[0, :3] % 8, 1] = {c}[2, :3]",
                f"{a} = add_at({a}, (i[:3], i[2:]), {b}[1, :3])",
                f"{a}[{b} % 2 == 0] = {c}[0, 0]",
                f"{a} = {b} * 3",
            ]
        )

    return "; ".join(["t = x[:2, :2] * 1", *(statement() for _ in range(rng.integers(1, 9)))])


@pytest.mark.parametrize("count", [60, pytest.param(1500, marks=pytest.mark.full)])
def test_random_programs(daemon, rng, count):
    for _ in range(count):
        program, steps = random_program(rng), int(rng.integers(1, 4))
        inputs = {name: rng.integers(0, 99, (8, 8)) for name in "xyz"}
        inputs = used(program, inputs | {"i": rng.integers(-2, 2, 5), "k": 1})
        outputs = sorted(inputs.keys() & set("xyz"))
        result = daemon.run(program, inputs, outputs, repeat=steps)
        scope = NAMES | inputs
        for _ in range(steps):
            exec(program, scope)
        for name, value in zip(result.names, result.values, strict=True):
            assert_array_equal(value, scope[name], program)
