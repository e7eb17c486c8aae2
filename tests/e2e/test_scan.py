"""scan and while_loop in program text. Python runs the same text, with plain loops for them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import c32
from support import random_array, rel_error, stored


def map_tree(function, *trees):
    if isinstance(trees[0], tuple | list):
        return type(trees[0])(map_tree(function, *items) for items in zip(*trees))
    return None if trees[0] is None else function(*trees)


def scan(f, init, xs=None, length=None, reverse=False):
    lengths = []
    map_tree(lambda x: lengths.append(len(x)), xs)
    carry, ys = init, {}
    for t in range(lengths[0] if lengths else length)[:: -1 if reverse else 1]:
        carry, ys[t] = f(carry, map_tree(lambda x, t=t: x[t], xs))
    rows = [ys[t] for t in sorted(ys)]
    return carry, map_tree(lambda *y: np.stack(np.broadcast_arrays(*y)), *rows)


def while_loop(cond_fun, body_fun, init_val):
    while cond_fun(init_val):
        init_val = body_fun(init_val)
    return init_val


def put(x, index, value):
    x = x.copy()
    x[index] = value
    return x


PUT = "def put(x, index, value):\n    x[index] = value\n    return x\n"
NUMPY = {name: getattr(np, name) for name in dir(np) if not name.startswith("_")}
NUMPY |= {"fft": np.fft.fft, "ifft": np.fft.ifft, "scan": scan, "while_loop": while_loop}
NUMPY["sliding_window_view"] = np.lib.stride_tricks.sliding_window_view


def check(daemon, program, inputs, tolerance=1e-12):
    """The program's last line is a tuple of arrays."""
    *statements, last = program.strip().splitlines()
    scope = NUMPY | inputs | {"put": put}
    exec("\n".join(statements), scope)
    wanted = eval(last, scope)
    got = daemon.run(PUT + program, inputs).values
    assert len(got) == len(wanted)
    for ours, theirs in zip(got, wanted):
        assert ours.shape == np.shape(theirs)
        assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)


def count_loops(daemon, program, inputs):
    plan = daemon.explain(PUT + program, inputs, target="cuda")
    return plan.text.count("c32_scan"), plan.text.count("= loop("), plan.kernels


@pytest.fixture
def inputs(rng):
    return {
        "x": random_array(rng, (70, 37), "complex128"),
        "r": rng.normal(size=(70, 3, 5)),
        "v": rng.normal(size=37),
        "i": rng.integers(-8, 8, size=(70, 37)),
    }


AGC = """
def agc(gain, z):
    y = gain * z
    return gain + 0.01 * (1 - abs(y)), y
"""
COSTAS = """
def costas(state, z):
    phase, frequency = state
    y = z * exp(-1j * phase)
    error = sign(y.real) * y.imag - sign(y.imag) * y.real
    frequency = frequency + 0.001 * error
    return (phase + frequency + 0.05 * error, frequency), y
"""
ELEMENTWISE = {
    "agc": AGC + "c, y = scan(agc, 1.0, x)\nc, y",
    "costas": COSTAS + "c, y = scan(costas, (0, 0), x)\nc[0], c[1], y",
    "one channel": AGC + "c, y = scan(agc, 1.0, x.reshape(-1))\nc, y",
    "transposed": AGC + "c, y = scan(agc, 1.0, x.T)\nc, y.T",
    "fused neighbours": AGC + "c, y = scan(agc, abs(v), x * exp(1j * i))\n2 * c, abs(y)**2",
    "reversed": "c, y = scan(lambda c, z: (c / 2 + z, c), v * 0j, x, reverse=True)\nc, y",
    "two axes": "c, y = scan(lambda c, z: (maximum(c, z), c - z), r[0], r[:, ::-1])\nc, y",
    "swapped": "c, y = scan(lambda c, z: ((c[1], c[0] + z), c[0]), (v, -v), x.real)\nc[0], c[1], y",
    "shared counter": "c, y = scan(lambda c, z: ((c[0] + 1, c[1] + z * c[0]), (c[0], c[1])), "
    "(0, v), x.real)\nc[0], c[1], y[0], y[1]",
    "no xs": "c, y = scan(lambda c, _: (cos(c) * v / 4, c), v, length=100)\nc, y",
    "no ys": "c, y = scan(lambda c, z: (c * 0.9 + z[0] * z[1], None), v, (i, x.real))\nc,",
    "one step": "c, y = scan(lambda c, z: (c + z, c * z), v, x.real[:1])\nc, y",
    "rows as views": "c, y = scan(lambda c, z: (c + z[1:] * z[:-1], c), v[1:], x.real)\nc, y",
    "integers": "c, y = scan(lambda c, k: ((c * 5 + k) % 64, c > 9), 1, i)\nc, y",
    "slow paths": "c, y = scan(lambda c, z: (c + sin(c * 0 + z * 1e12), abs(c * 1e-300 + 0j)), "
    "v, x.real)\nc, y",
}


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_an_elementwise_scan_is_one_kernel(daemon, inputs, name):
    check(daemon, ELEMENTWISE[name], inputs, 1e-10)
    assert count_loops(daemon, ELEMENTWISE[name], inputs) == (1, 0, 1)


LOOKUP = "c, y = scan(lambda c, k: ((c + k) % size, v[:8][c]), 0 * i[0], i)\nc, y"


def test_a_step_may_look_up_a_table_and_its_indices_are_checked(daemon, inputs):
    check(daemon, LOOKUP, inputs | {"size": 8})
    assert count_loops(daemon, LOOKUP, inputs | {"size": 8})[:2] == (1, 0)
    with pytest.raises(IndexError, match="out of range"):
        daemon.run(LOOKUP, inputs | {"size": 9})


STEPWISE = {
    "sum": "c, y = scan(lambda c, z: (c / 2 + z * sum(c) / 99, sum(z)), v * 1j, x)\nc, y",
    "fft": "c, y = scan(lambda c, z: (ifft(fft(c) * fft(v) / 20) + z, fft(c)), x[0], x)\nc, y",
    "reversed": "c, y = scan(lambda c, z: (roll(c, 1) + z, c), v, x.real, reverse=True)\nc, y",
    "transposed carry": "c, y = scan(lambda c, z: (c.T + z[:, :3], c), r[0, :, :3], r)\nc, y",
    "outer": "c, y = scan(lambda c, z: (c + z, c[:, None] * z), v, x.real)\nc, y",
    "unused ys": "c, y = scan(lambda c, z: (c[::-1] + z, (c, z * c)), v, x.real)\nc, y[1]",
    "literal xs": "c, y = scan(lambda c, k: (c[::-1] * k, c[0]), v, array([1, 2, 3]))\nc, y",
    "windows": "c, y = scan(lambda c, z: (c[::-1] / 2 + z[0] * z[1], c), v[:9], "
    "(sliding_window_view(cos(v), 9)[::-1], arange(29) / 3))\nc, y",
    "gathered rows": "c, y = scan(lambda c, z: (c[::-1] + z, c), v[:9], "
    "v[arange(20)[:, None] + arange(9)])\nc, y",
    "update": "c, y = scan(lambda c, k: (put(c, k[0], c[k[1]] + 1), c[0]), v, i)\nc, y, v",
    "update in place": "c, y = scan(lambda c, k: (put(c, k[0], k[1]), None), 2 * v, i)\nc + 1,",
    "empty parts": "c, y = scan(lambda c, z: ((c[0], c[1][::-1]), z), (v[:0], v), x[:, :0])\n"
    "c[0], c[1], y",
    "passed through": "c, y = scan(lambda c, z: ((c[0], c[1] + sum(c[0] * z)), None), (v, 0.0), "
    "x.real)\nc[0], c[1]",
    "lms": """
def lms(w, pair):
    u, d = pair
    error = d - sum(conj(w) * u)
    return w + 0.01 * u * conj(error), error
w, errors = scan(lms, zeros(36, complex), (x[:, 1:], x[:, 0]))
w, errors""",
    "while": "n, y = while_loop(lambda s: max(abs(s[1])) > 1e-3, lambda s: (s[0] + 1, s[1] / 2), "
    "(0, x))\nn, y",
    "no step": "y = while_loop(lambda y: sum(y) > 1e9, lambda y: y + 1, v)\ny, v",
    "one step": "y = while_loop(lambda y: y[0] == v[0], lambda y: y + 1, v)\ny,",
    "while with an update": "n, y = while_loop(lambda s: s[0] < 37, "
    "lambda s: (s[0] + 1, put(s[1], s[0], s[1][s[0] - 1] + s[0])), (0, v))\nn, y",
    "scan in scan": """
def row(c, z):
    last, ys = scan(lambda a, b: (a / 2 + b * c, a), 0j, z)
    return cos(last.real), ys
c, y = scan(row, 1.0, x)
c, y""",
    "while in scan": """
def halve(total, z):
    n, rest = while_loop(lambda s: s[1] > 0.1, lambda s: (s[0] + 1, s[1] / 2), (0, abs(z[0])))
    return total + n, rest
c, y = scan(halve, 0, x)
c, y""",
    "scan in while": """
def sweep(s):
    y, _ = scan(lambda y, k: (put(y, k, y[k] / 2 + y[k - 1] / 4), None), s[1], arange(5))
    return s[0] + 1, y
n, y = while_loop(lambda s: s[0] < 4, sweep, (0, v))
n, y""",
    "in a row": """
a = while_loop(lambda y: max(y) < 50, lambda y: y + abs(y), v)
b, y = scan(lambda c, z: (c[::-1] + a, c), fft(a).real, x)
c = while_loop(lambda y: max(abs(y)) > 1, lambda y: y / 3, b)
a, c + sum(y)""",
}


@pytest.mark.parametrize("name", STEPWISE)
def test_larger_steps(daemon, inputs, name):
    check(daemon, STEPWISE[name], inputs, 1e-9)
    assert count_loops(daemon, STEPWISE[name], inputs)[1] > 0


class RandomLoops:
    """Writes loops in loops, among ops that may fuse with them. Every value is bounded, and has a
    shape that broadcasts to that of a row of x."""

    MIXING = (
        "roll({0} + 0 * v, 1, -1)",
        "({0} + 0 * v)[::-1]",
        "mean({0} + 0 * v)",
        "ifft(fft({0} + 0 * v) * 0.5j).imag",
        "put({0} + 0 * x[0], (-1, 1), 0.25)",
        "cumsum({0} + 0 * v, -1) / 9",
        "({0} + 0 * x[0]) @ eye(len(v))",
    )
    ELEMENTWISE = (
        "sin({0} + {1})",
        "{0} * 0.5 - {1} * 0.25",
        "where({0} > 0.123, {1}, {0} / 2)",
        "abs({0} + 1j * {1}) / 2",
        "(exp(1j * {0}) * {1}).real",
        "v[(abs({0}) > 0.321) * 1]",
        "{0}",
    )
    SEQUENCES = (
        "{0}",
        "{0}[::-1]",
        "roll({0}, 2, 0)",
        "cumsum({0}, 0) / len(x)",
        "cos({0}) * {0}[0]",
        "{0}.T.copy().T",
        "put({0}, -1, 0.5)",
        "concatenate([{0}[1:], {0}[:1]])",
        "(roll({0}, 1, 0) + roll({0}, 2, 0) + roll({0}, -1, 0) + roll({0}, -2, 0) + {0}) / 5",
    )
    SUMMARIES = ("+{0}", "{0}.T", "{0}[::2]", "{0}[-1]", "sum({0}, 0)", "max({0})", "fft({0}.T)")

    def __init__(self, rng):
        self.rng, self.lines, self.count = rng, [], 0

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def name(self):
        self.count += 1
        return f"n{self.count}"

    def assign(self, depth, text):
        self.lines.append("    " * depth + f"{(name := self.name())} = {text}")
        return name

    def step(self, depth, carries, rows, outer, sequences):
        """The next carries, which are whole rows, and some other values."""
        forms = self.ELEMENTWISE + (self.MIXING if self.rng.random() < 0.35 else ())
        own = carries + rows
        for _ in range(self.rng.integers(1, 6)):
            if depth < 3 and self.rng.random() < 0.06:
                own += self.loop(depth, own + outer, list(sequences))
            operands = self.pick(own), self.pick(own + outer)
            own.append(self.assign(depth, self.pick(forms).format(*operands)))
        following = [self.pick(own[-2:] * 3 + own) for _ in carries]
        return [x if x in carries else f"{x} + zeros_like(x[0])" for x in following], own

    def loop(self, depth, values, sequences):
        """Gives the last carries, and adds any ys to `sequences`."""
        indent, function = "    " * depth, self.name()
        carries = [self.name() for _ in range(self.rng.integers(1, 4))]
        first = "".join(f"{self.pick(values)} + zeros_like(x[0]), " for _ in carries)
        is_scan = self.rng.random() < 0.8
        rows = [self.name() for _ in range(self.rng.integers(3) * is_scan)]
        self.lines.append(f"{indent}def {function}(c{', z' * is_scan}):")
        self.lines += [f"{indent}    {x} = c[{i + 1}]" for i, x in enumerate(carries)]
        self.lines += [f"{indent}    {x} = z[{i}]" for i, x in enumerate(rows)]
        following, own = self.step(depth + 1, carries, rows, values, sequences)
        carry = f"(c[0] + 1, {', '.join(following)})"
        if is_scan:
            self.lines.append(f"{indent}    return {carry}, ({self.pick(own)}, {own[-1]} * c[0])")
            xs = "".join(
                self.pick(self.SEQUENCES).format(self.pick(sequences)) + ", " for _ in rows
            )
            call = f"scan({function}, (0, {first}), ({xs}), len(x), {self.rng.random() < 0.3})"
            result = self.assign(depth, call)
            sequences += [self.assign(depth, f"sin({result}[1][{i}])") for i in range(2)]
            result += "[0]"
        else:
            self.lines.append(f"{indent}    return {carry}")
            test = f"lambda c: c[0] < {self.rng.integers(4)}"
            result = self.assign(depth, f"while_loop({test}, {function}, (0, {first}))")
        return [f"{result}[{i + 1}]" for i in range(len(carries))]

    def program(self):
        values, sequences = ["v", "x[0]", "x[-1, :, :1]", "v[0]"], ["x", "x[:, 0]", "x[:, 0, 0]"]
        for _ in range(self.rng.integers(1, 3)):
            values += self.loop(0, values, sequences)
        results = [self.pick(self.SUMMARIES).format(self.pick(sequences[-3:])) for _ in range(2)]
        results.append(self.pick(values[4:]))
        return "\n".join([*self.lines, ", ".join(results[self.rng.integers(3) :]) + ","])


@pytest.mark.parametrize("count", [12, pytest.param(600, marks=pytest.mark.full)])
def test_random_loops(daemon, rng, count):
    for _ in range(count):
        shape = rng.choice([1, 2, 7]), rng.choice([1, 3]), rng.choice([2, 5, 50])
        program = RandomLoops(rng).program()
        print(shape, program, sep="\n")
        check(daemon, program, {"x": rng.random(shape), "v": rng.random(shape[-1])}, 1e-7)


@pytest.mark.parametrize("shape", [(1, 1), (5000, 1), (300, 5), (129, 33), (3, 9000), (40, 8500)])
@pytest.mark.parametrize("layout", ["x", "x.T"])
def test_layouts_and_sizes(daemon, rng, shape, layout):
    x = random_array(rng, shape if layout == "x" else shape[::-1], "complex64")
    result = daemon.run(AGC + f"c, x = scan(agc, 1.0, {layout})\nc, {layout}", {"x": x})
    scope = {"abs": abs}
    exec(AGC, scope)
    c, y = scan(scope["agc"], 1.0, eval(layout, {"x": x.astype(complex)}))
    assert result.dtypes == ["float32", "complex64"]
    assert rel_error(result.values[0], c) < 1e-5
    assert rel_error(result.values[1], eval(layout, {"x": y})) < 1e-5


@pytest.mark.parametrize("function", ["divide(a, b)", "sqrt(a)", "remainder(a, b)", "a // b"])
@pytest.mark.parametrize("spread", [3, 40, 140])
def test_a_step_divides_as_exactly_as_numpy(daemon, rng, function, spread):
    with np.errstate(all="ignore"):
        x = rng.normal(size=(2, 64, 999)) * 2.0 ** rng.integers(-spread, spread, (2, 64, 999))
        a, b = x = x.astype(np.float32)
        x[:, 0, :9] = np.reshape(np.meshgrid([0.0, -0.0, 3], [0.0, 1, -3]), (2, 9))
        wanted = eval(function, NUMPY | {"a": a, "b": b})
    # The comparison is never true. It makes the function wait for the carry.
    step = f"lambda c, z, f=lambda a, b: {function}: (f(where(c == 0.1, c, z[0]), z[1]), c)"
    c, y = daemon.run(f"c, y = scan({step}, a[0] * 0, (a, b))", {"a": a, "b": b}).values
    got = np.vstack([y[1:], c])
    # NumPy rounds twice on the way to a large whole quotient.
    compared = ~(("//" in function) & (abs(wanted) > 2**22))
    assert_array_equal(got[compared], wanted[compared])
    assert_array_equal(*(np.signbit(each[compared & (wanted == 0)]) for each in (got, wanted)))


def test_no_steps(daemon, inputs):
    c, y = daemon.run("c, y = scan(lambda c, z: (c + z, fft(c)), v, x.real[:0])", inputs).values
    assert_array_equal(c, inputs["v"])
    assert (y.shape, y.dtype) == ((0, 37), np.complex128)


@pytest.mark.parametrize("step", ["c + z", "c[::-1] + z"])
@pytest.mark.parametrize("size", [1, 1e-9, 3e4])
def test_complex32_is_rounded_once_and_keeps_its_range(daemon, step, size):
    x = c32.asarray(
        np.full((3000, 4), 1j * size), c32.complex32, scale="auto" if size < 1 else None
    )
    program = c32.prepare(f"c, y = scan(lambda c, z: ({step}, c), zeros(4), x)")
    c, y = program(x)
    assert c.dtype == y.dtype == c32.complex32
    assert rel_error(np.asarray(y)[:, 0], 1j * size * np.arange(3000)) < 1e-3


@pytest.mark.parametrize(
    ("init", "xs", "dtype"),
    [
        ("0", "float32", "float32"),
        ("0", "int64", "int64"),
        ("0.5", "int8", "float64"),
        ("zeros(2)", "complex64", "complex64"),
        ("zeros(2, float64)", "float32", "float64"),
    ],
)
def test_the_dtype_of_a_carry(daemon, init, xs, dtype):
    x = np.full((100, 2), 3, xs)
    result = daemon.run(f"scan(lambda c, z: (c + z, None), {init}, x)[0]", {"x": x})
    assert result.dtypes == [dtype]
    assert_array_equal(result.value, eval(init, NUMPY) + x.sum(0, dtype))


@pytest.mark.parametrize("draw", ["normal(500)", "normal(500) + 0 * sum(c)"])
def test_each_step_draws_other_random_values(daemon, draw):
    program = f"""
def walk(c, _):
    d = {draw}
    return c + d, d
a, b = scan(walk, zeros(500), length=9)[1], scan(walk, zeros(500), length=9)[1]
concatenate([a, b, scan(lambda c, _: (c, scan(walk, c, length=2)[1][1]), a[0], length=9)[1]])"""
    correlations = np.corrcoef(daemon.eval(program)) - np.eye(27)
    assert abs(correlations).max() < 0.3


def test_what_no_step_changes_is_computed_once(daemon, inputs):
    program = "scan(lambda c, z: (roll(c, 1) * fft(v) + z, None), x[0], x)[0]"
    before, each = daemon.explain(program, inputs).text.split("At every step:")
    assert "fft" in before and "fft" not in each.split("\nlaunch")[0]


@pytest.mark.parametrize("xs", ["arange(n)", "normal((n, 37))", "broadcast_to(v, (n, 37))"])
def test_memory_does_not_grow_with_the_steps(daemon, inputs, xs):
    program = f"scan(lambda c, z: (fft(c).real + z, None), v, {xs})[0]"
    few, many = (daemon.explain(program, inputs | {"n": n}).peak_bytes for n in (100, 10**9))
    assert few == many


@pytest.mark.parametrize("reverse", [False, True])
def test_a_long_scan_is_launched_in_segments(daemon, reverse):
    n = 2**24 + 12345
    program = f"""
(total, count), (in_order, _) = scan(lambda c, k: ((c[0] + k, c[1] + 1), (c[1] == k, c)), (5, 0),
                                arange({n})[::{-1 if reverse else 1}], reverse={reverse})
total, count, sum(in_order)"""
    assert "of 17 steps" in daemon.explain(program).text
    assert daemon.run(program).values == [5 + n * (n - 1) // 2, n, n]


def test_a_step_that_runs_ahead_is_never_seen(daemon, inputs):
    """One more step would index out of range."""
    program = "while_loop(lambda s: s[0] < 37, lambda s: (s[0] + 1, s[1] + v[s[0]]), (0, 0.0))[1]"
    assert daemon.eval(program, **inputs) == pytest.approx(inputs["v"].sum())
    with pytest.raises(IndexError, match="out of range"):
        daemon.eval(program.replace("< 37", ">= 0"), **inputs)


def test_a_size_may_depend_on_data_that_no_step_changes(daemon, inputs):
    check(daemon, "c, y = scan(lambda c, z: (c + sum(z[v > 0]), z[v > 0]), 0j, x)\nc, y", inputs)


def test_a_scan_in_a_repeat(daemon, inputs):
    program = "v = scan(lambda c, z: (c / 2 + z * iteration, None), v, x.real)[0]"
    wanted = inputs["v"]
    for k in range(4):
        wanted = scan(lambda c, z, k=k: (c / 2 + z * k, None), wanted, inputs["x"].real)[0]
    assert_allclose(daemon.run(program, inputs, repeat=4).values[0], wanted)


REFUSALS = {
    "scan(v, 0, x)": "f must be a function",
    "scan(lambda c: c, 0, x)": "f must have 2 parameters, not 1",
    "scan(lambda c, z: c, 0, x)": "must return a pair",
    "scan(lambda c, z: (c, z), 0)": "length must be given",
    "scan(lambda c, z: (c, z), 0, (x, v))": "70 steps, but xs has an array of shape (37,)",
    "scan(lambda c, z: (c, z), 0, x, length=3)": "3 steps",
    "scan(lambda c, z: (c, z), 0, 1)": "an axis to scan along",
    "scan(lambda c, z: ((c, c), z), 0, x)": "nested as init is",
    "scan(lambda c, z: (c + z, z), v, x)": "turns float64 (37,) into complex128 (37,)",
    "scan(lambda c, z: (c[1:], z), v, x)": "turns float64 (37,) into float64 (36,)",
    "scan(lambda c, z: (c, c[c > 0]), v, x)": "every step must have the same shapes",
    "scan(lambda c, z: (c + z[:3], z), v, x)": "do not broadcast\n  at line 1, column 22",
    "while_loop(lambda y: y > 0, lambda y: y - 1, v)": "must be one bool",
    "sum(lambda: 1)": "not a function",
    "parameters(1)": "has no end",
    "p = parameters(1); y = p[0]; function(p, y); y": "inside a function",
    "function(1, 2)": "must end the latest function",
}


@pytest.mark.parametrize("program", REFUSALS)
def test_refusals(daemon, inputs, program):
    with pytest.raises(c32.Error) as raised:
        daemon.run(program, inputs)
    assert REFUSALS[program] in str(raised.value)


def test_nesting_is_bounded(daemon):
    lines = ["def f0(c, z): return c + 1, None"]
    lines += [f"def f{n + 1}(c, z): return scan(f{n}, c, length=2)[0], None" for n in range(17)]
    assert daemon.eval("\n".join([*lines, "scan(f9, 0, length=2)[0]"])) == 2**10
    with pytest.raises(c32.Error, match="nested 16 deep"):
        daemon.eval("\n".join([*lines, "scan(f17, 0, length=2)[0]"]))


def test_ys_keep_the_sample_rate(daemon, tmp_path):
    np.save(tmp_path / "x.npy", stored(np.ones(64), "complex64"))
    program = "scan(lambda c, z: (c + z, c), 0, x[::2])[1]"
    daemon.ctl("eval", program, f"x={tmp_path}/x.npy,rate=8e3", "-o", tmp_path / "y.sigmf")
    assert daemon.ctl("--json", "info", tmp_path / "y.sigmf").json["rate"] == 4e3
