"""Matrix products against NumPy in complex128, and what the GPU's plans for them look like."""

import numpy as np
import pytest

import c32
from support import Spec, random_array, rel_error, stored, widen
from support.nvrtc import compile_sources

NARROW = ["complex32", "bcomplex32"]
# Of sums that are not rounded to 16 bits.
TOLERANCE = {
    "complex32": 5e-5,
    "bcomplex32": 5e-5,
    "complex64": 2e-6,
    "complex128": 1e-14,
    "float32": 2e-6,
    "float64": 1e-14,
}
# (batch, m, k, n), which between them reach every way that a back end has.
SHAPES = {
    "gate": ((37,), 2, 2, 8),
    "tiny": ((1001,), 4, 4, 4),
    "tiny-odd": ((5, 7), 3, 5, 3),
    "outer": ((), 70, 1, 45),
    "tall": ((), 5000, 4, 4),
    "matrix-vector": ((), 301, 700, 1),
    "vector-matrix": ((), 1, 700, 300),
    "few-long": ((2,), 3, 50001, 4),
    "square": ((), 200, 136, 264),
    "odd": ((3,), 67, 131, 45),
    "deep": ((), 40, 20000, 24),
    "few-rows": ((2,), 13, 15, 301),
    "few-rows-long": ((3,), 16, 70, 14),
    "short-k": ((), 43, 6, 70),
    "wide": ((), 90, 11, 131),
    "part-of-a-stage": ((), 70, 19, 90),
}
# How an operand is written, and the shape of the array that gives it (rows, columns).
VIEWS = {
    "plain": ("{}", lambda r, c: (r, c)),
    "conj": ("conj({})", lambda r, c: (r, c)),
    "transposed": ("swapaxes({}, -1, -2)", lambda r, c: (c, r)),
    "adjoint": ("conj(swapaxes({}, -1, -2))", lambda r, c: (c, r)),
    "inset": ("{}[..., 1:, 3:]", lambda r, c: (r + 1, c + 3)),
    "stepped": ("{}[..., ::2, ::3]", lambda r, c: (2 * r, 3 * c)),
    "reversed": ("{}[::-1]", lambda r, c: (r, c)),
}


def exact(x):
    x = widen(x)
    return x.astype(np.result_type(x, np.float64))


def in_numpy(expression, inputs):
    return eval(expression, dict(vars(np)), {name: exact(x) for name, x in inputs.items()})


def check(daemon, expression, dtype, **inputs):
    program = f"astype({expression}, complex64)" if dtype in NARROW else expression
    result = daemon.run(program, inputs)
    assert result.dtype == ("complex64" if dtype in NARROW else dtype)
    assert rel_error(result.value, in_numpy(expression, inputs)) < TOLERANCE[dtype]


def operands(rng, shape, a_dtype, b_dtype=None):
    batch, m, k, n = SHAPES[shape]
    return {
        "a": random_array(rng, (*batch, m, k), a_dtype),
        "b": random_array(rng, (*batch, k, n), b_dtype or a_dtype),
    }


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_and_dtype(daemon, rng, shape, dtype):
    check(daemon, "a @ b", dtype, **operands(rng, shape, dtype))


@pytest.mark.parametrize("dtype", ["complex32", "complex64"])
@pytest.mark.parametrize("shape", ["tiny", "square", "odd"])
@pytest.mark.parametrize("left", VIEWS)
def test_views_of_operands(daemon, rng, left, shape, dtype):
    batch, m, k, n = SHAPES[shape]
    for right in dict.fromkeys(["plain", "adjoint", left]):
        a = random_array(rng, batch + VIEWS[left][1](m, k), dtype)
        b = random_array(rng, batch + VIEWS[right][1](k, n), dtype)
        expression = f"{VIEWS[left][0].format('a')} @ {VIEWS[right][0].format('b')}"
        check(daemon, expression, dtype, a=a, b=b)


@pytest.mark.parametrize("dtype", ["complex32", "complex128"])
@pytest.mark.parametrize("m, k, n", [(2, 2, 1), (1, 20, 3), (1, 5, 1), (24, 40, 36)])
@pytest.mark.parametrize(
    "left, right", [((5,), ()), ((), (5,)), ((3, 1), (4,)), ((2, 1, 3), (2, 4, 1))]
)
def test_batches_broadcast(daemon, rng, left, right, m, k, n, dtype):
    a, b = random_array(rng, (*left, m, k), dtype), random_array(rng, (*right, k, n), dtype)
    check(daemon, "conj(a) @ b", dtype, a=a, b=b)


@pytest.mark.parametrize(
    "left, right", [((9,), (9,)), ((9,), (3, 9, 5)), ((3, 5, 9), (9,)), ((4, 0), (0, 3))]
)
def test_vectors_and_empty_sums(daemon, rng, left, right):
    a, b = random_array(rng, left, "complex64"), random_array(rng, right, "complex64")
    check(daemon, "a @ b", "complex64", a=a, b=b)


@pytest.mark.parametrize("shape", ["gate", "matrix-vector", "odd"])
@pytest.mark.parametrize("other", ["complex32", "bcomplex32", "ci16", "cu8", "float32"])
def test_mixed_operands_keep_true_fp32(daemon, rng, other, shape):
    check(daemon, "a @ b", "complex64", **operands(rng, shape, "complex64", other))


@pytest.mark.parametrize("dtype", ["complex32", "complex64"])
@pytest.mark.parametrize(
    "length, hop, columns", [(33, 4, 1), (33, 4, 20), (9, 1, 4), (23, 2, 3), (32, 1, 40)]
)
def test_overlapping_frames(daemon, rng, length, hop, columns, dtype):
    x, h = random_array(rng, 5000, dtype), random_array(rng, (length, columns), dtype)
    got = daemon.eval(f"astype(frames(x, {length}, {hop}) @ h, complex64)", x=x, h=h)
    want = np.lib.stride_tricks.sliding_window_view(exact(x), length)[::hop] @ exact(h)
    assert rel_error(got, want) < TOLERANCE[dtype]


@pytest.mark.parametrize("dtype", ["complex32", "complex64"])
@pytest.mark.parametrize("second", ["a", "conj(a)"])
def test_an_operand_and_its_mirror_share_a_copy(daemon, rng, second, dtype):
    a, expression = random_array(rng, (20, 70, 9), dtype), f"einsum('itf,jtf->fij', a, {second})"
    check(daemon, expression, dtype, a=a)
    assert daemon.explain(expression, {"a": a}, target="cuda").kernels == 2
    over_two_axes = f"einsum('tif,tjf->ij', a, {second})"
    check(daemon, over_two_axes, dtype, a=a)
    assert daemon.explain(over_two_axes, {"a": a}, target="cuda").kernels == 2


@pytest.mark.parametrize(
    "subscripts", ["vc,ncxy->nvxy", "vc,ncxy->nxyv", "vc,cnxy->vnxy", "vc,nxyc->nxyv"]
)
@pytest.mark.parametrize("operands", ["'{},{}->{}', w, x", "'{1},{0}->{2}', x, w"])
def test_einsum_transposes_only_if_it_must(daemon, rng, subscripts, operands):
    parts = subscripts.replace("->", ",").split(",")
    extents = {"v": 10, "c": 20, "n": 3, "x": 8, "y": 12}
    w, x = (random_array(rng, tuple(map(extents.get, part)), "complex64") for part in parts[:2])
    expression = f"einsum({operands.format(*parts)})"
    check(daemon, expression, "complex64", w=w, x=x)
    kernels = daemon.explain(expression, {"w": w, "x": x}, target="cuda").kernels
    assert kernels == 1 + (subscripts == "vc,ncxy->nxyv")


@pytest.mark.parametrize("dtype", ["complex32", "complex64", "complex128"])
@pytest.mark.parametrize("shape", [(33, 50), (3, 131, 45), (300, 77), (70, 9000), (2, 520, 1030)])
def test_an_operand_with_itself(daemon, rng, shape, dtype):
    """A GPU computes one triangle, and mirrors it."""
    a = random_array(rng, shape, dtype)
    for expression in (
        "a @ conj(swapaxes(a, -1, -2))",
        "conj(a[..., ::-2]) @ swapaxes(a[..., ::-2], -1, -2)",
        "swapaxes(a[..., :200], -1, -2) @ a[..., :200]",
        "conj(swapaxes(a[..., 1:200], -1, -2)) @ conj(a[..., 1:200])",
    ):
        check(daemon, expression, dtype, a=a)


@pytest.mark.parametrize("dtype", ["complex32", "complex64", "complex128"])
def test_other_parts_of_one_array_are_not_mirrored(daemon, rng, dtype):
    a = random_array(rng, (2, 300, 300), dtype)
    for expression in (
        "a @ a",
        "a[0, 1:] @ conj(a[0, :-1].T)",
        "a[0] @ a[0, :200].T",
        "a[0, :150] @ a[0, ::2].T",
        "a[0, :, :150] @ a[0, :, ::2].T",
        "a @ conj(a[0].T)",
        "a[:, None] @ swapaxes(a, 1, 2)",
    ):
        check(daemon, expression, dtype, a=a)


def test_overflow_is_counted_in_both_triangles(daemon):
    a = np.ones((300, 64))
    a[7] = 60000
    result = daemon.run("astype(a @ conj(a.T), complex32)", {"a": stored(a, "complex32")})
    assert np.isinf(result.value).sum() == 599
    assert len(result.warnings) == 1 and "599 " in result.warnings[0]


def test_complex128_keeps_a_tiny_imaginary_part(daemon, rng):
    a = rng.standard_normal((100, 64)) + 1e-30j * rng.standard_normal((100, 64))
    assert rel_error(daemon.eval("a @ a.T", a=a).imag, (a @ a.T).imag) < TOLERANCE["complex128"]


@pytest.mark.parametrize("dtype", NARROW)
@pytest.mark.parametrize("shape", ["tiny", "few-long", "odd", "deep"])
def test_narrow_results_are_rounded_once(daemon, rng, shape, dtype):
    inputs = operands(rng, shape, dtype)
    result = daemon.run("a @ b", inputs)
    want = in_numpy("a @ b", inputs)
    assert (result.dtype, result.warnings) == (dtype, [])
    assert rel_error(result.value, want) < 1.05 * rel_error(stored(want, dtype), want)


@pytest.mark.parametrize("order", [2, 40])
def test_weak_matrix_keeps_complex32(daemon, rng, order):
    x = random_array(rng, (order, 500), "complex32")
    expression = f"exp(0.1j * arange({order * order})).reshape({order}, {order}) @ x"
    result = daemon.run(expression, {"x": x})
    want = in_numpy(expression, {"x": x})
    assert result.dtype == "complex32"
    assert rel_error(result.value, want) < 1.05 * rel_error(stored(want, "complex32"), want)


@pytest.mark.parametrize(
    "rows, depth",
    [(40, 4096), (4, 1 << 20), (24, 1 << 18), pytest.param(1536, 16384, marks=pytest.mark.full)],
)
def test_long_coherent_sums_do_not_drift(daemon, rng, rows, depth):
    """Tensor cores round toward zero, which adds up when every term has the same sign."""
    a = stored(rng.uniform(0.5, 1.5, (rows, depth)) * (1 + 0.5j), "complex32")
    check(daemon, "a @ conj(a.T)", "complex32", a=a)


@pytest.mark.gpu
@pytest.mark.parametrize("left", ["plain", "conj", "adjoint"])
@pytest.mark.parametrize("right", ["plain", "conj", "adjoint"])
def test_conjugates_with_every_tensor_core_busy(daemon, rng, left, right):
    """A register that is reused too early only shows when the multiplications queue up."""
    a, b = (random_array(rng, (2048, 2048), "complex32") for _ in range(2))
    expression = f"{VIEWS[left][0].format('a')} @ {VIEWS[right][0].format('b')}"
    check(daemon, expression, "complex32", a=a, b=b)


@pytest.mark.parametrize("depth", [64, 5000])
def test_infinity_stays_in_its_row(daemon, depth):
    a, b = np.ones((40, depth)), stored(np.ones((depth, 24)), "complex32")
    a[3, 1] = np.inf
    got = daemon.eval("astype(a @ b, complex64)", a=stored(a, "complex32"), b=b)
    assert not np.isfinite(got[3]).any()
    assert (np.delete(got, 3, axis=0) == depth).all()


def test_computed_operands_are_not_narrowed(daemon, rng):
    inputs = operands(rng, "square", "complex32")
    got = daemon.eval("astype((a * 1.001 + 1e5) @ b, complex64)", **inputs)
    assert rel_error(got, in_numpy("(a * 1.001 + 1e5) @ b", inputs)) < TOLERANCE["complex64"]


def test_tf32_only_when_asked(daemon, rng):
    inputs = operands(rng, "square", "complex64")
    program = 'matmul(a, b, precision="tf32")'
    assert rel_error(daemon.eval(program, **inputs), in_numpy("a @ b", inputs)) < 1e-3
    assert "in tf32" in daemon.explain(program, inputs, target="cuda").text
    assert "tf32" not in daemon.explain("a @ b", inputs, target="cuda").text
    with pytest.raises(c32.Error, match="tf32"):
        daemon.eval('matmul(a, b, precision="half")', **inputs)


@pytest.mark.parametrize("shape", ["tiny", "square"])
def test_scaled_operands(daemon, rng, shape):
    inputs = operands(rng, shape, "complex64")
    inputs = {"a": inputs["a"] * np.float32(1e12), "b": inputs["b"] * np.float32(1e-3)}
    program = """
        x = astype(a, complex32, scale="auto"); y = astype(b, complex32, scale="auto")
        rounded = conj(x) @ y; sums = astype(conj(x) @ y, complex64)
    """
    result = daemon.run(program, inputs, outputs=["x", "y", "rounded", "sums"])
    want = exact(result["x"]).conj() @ exact(result["y"])
    assert result.warnings == []
    assert rel_error(result["sums"], want) < TOLERANCE["complex32"]
    assert rel_error(result["rounded"], want) < 3e-4


@pytest.mark.parametrize("m, k, n", [(5, 4, 4), (70, 64, 45), (3, 40000, 3), (30, 4096, 21)])
def test_overflow_is_counted(daemon, m, k, n):
    a = np.ones((m, k))
    a[[0, -1]] = 60000
    inputs = {"a": stored(a, "complex32"), "b": stored(np.ones((k, n)), "complex32")}
    assert rel_error(daemon.eval("a @ b", **inputs), a @ np.ones((k, n))) < 1e-3
    result = daemon.run("astype(a @ b, complex32)", inputs)
    assert np.isinf(result.value).sum() == 2 * n
    assert len(result.warnings) == 1 and f"{2 * n} " in result.warnings[0]


@pytest.mark.parametrize("order", [4, 40])
def test_underflow_is_reported(daemon, order):
    a = stored(np.full((order, order), 1e-4), "complex32")
    assert rel_error(daemon.eval("a @ a", a=a), widen(a) @ widen(a)) < 1e-3
    assert len(daemon.run("astype(a @ a, complex32)", {"a": a}).warnings) == 1


@pytest.mark.parametrize("dtype", ["complex32", "complex64"])
@pytest.mark.parametrize("m, k, n", [(3, 3, 3), (37, 37, 41)])
def test_values_beside_an_operand_stay_out(daemon, rng, m, k, n, dtype):
    """Tiles and wide loads reach past the edges of a slice."""
    a, b = np.full((2, 48, 48), np.nan, complex)
    a[:m, :k], b[:k, :n] = rng.standard_normal((m, k)), rng.standard_normal((k, n))
    inputs = {"a": stored(a, dtype), "b": stored(b, dtype)}
    check(daemon, f"a[:{m}, :{k}] @ b[:{k}, :{n}]", dtype, **inputs)


@pytest.mark.parametrize("shape", ["few-long", "deep"])
@pytest.mark.parametrize("dtype", ["complex32", "complex64"])
def test_same_bits_every_time(daemon, rng, dtype, shape):
    inputs = operands(rng, shape, dtype)
    runs = {daemon.eval("astype(a @ b, complex64)", **inputs).tobytes() for _ in range(3)}
    assert len(runs) == 1


@pytest.mark.parametrize(
    "program, a, b, way",
    [
        ("a @ b", ("complex32", (2999, 777)), ("complex32", (777, 1555)), "tensor_core"),
        ("conj(a.T) @ b", ("bcomplex32", (640, 320)), ("bcomplex32", (640, 4096)), "tensor_core"),
        ("conj(a) @ b", ("complex64", (2048, 256)), ("complex64", (256, 1024)), "fp64_core"),
        ("a @ conj(b.T)", ("complex128", (512, 256)), ("complex128", (128, 256)), "cuBLAS"),
        ("b; a @ conj(a.T)", ("complex128", (512, 256)), ("complex128", ()), "symmetric = 1"),
        ("a @ b", ("complex32", (64, 64)), ("complex32", (10**6, 64, 1)), "tensor_core"),
        ("a @ b", ("complex64", (10**6, 4, 4)), ("complex64", (10**6, 4, 4)), "thin_product"),
        ("a @ b", ("complex64", (2, 2)), ("complex32", (1024, 2, 4096)), "thin_product"),
        ("frames(a, 257, 8) @ b", ("ci16", (10**7,)), ("complex64", (257, 2)), "thin_product"),
    ],
)
def test_gpu_needs_one_kernel_and_no_copy(daemon, program, a, b, way):
    plan = daemon.explain(program, {"a": Spec(*a), "b": Spec(*b)}, target="cuda", source=True)
    assert plan.kernels == 1
    assert way in plan.text


@pytest.mark.full
@pytest.mark.gpu
@pytest.mark.parametrize("dtype, order", [("complex32", 2), ("complex32", 32), ("complex64", 32)])
def test_more_than_2_to_the_32_results(large_daemon, rng, dtype, order):
    """Row r of the left factor is r's place in a period of 61, so the last rows are known."""
    rows = (1 << 32) // order + 100
    b = random_array(rng, (order, order), dtype)
    program = f"a = astype(arange({rows})[:, None] % 61 + zeros({order}), {dtype}); (a @ b)[-3:]"
    needed = large_daemon.explain(program, {"b": b}, target="cuda").peak_bytes
    if needed > large_daemon.status()["devices"][0]["capacity_bytes"]:
        pytest.skip(f"needs {needed >> 30} GiB of the GPU's memory")
    want = np.outer(np.arange(rows - 3, rows) % 61, exact(b).sum(axis=0))
    assert rel_error(large_daemon.eval(program, b=b), want) < 5e-4


@pytest.mark.parametrize(
    "program, dtype, shape, architectures",
    [
        ("a @ a", "complex32", (4096, 4096), "sm_75 sm_90a"),
        ("conj(a.T) @ a", "bcomplex32", (99999, 31), "sm_80 sm_90a"),
        ("a @ conj(a.T)", "complex64", (100, 100), "sm_90a"),
        ("conj(a.T) @ a", "complex128", (99, 300), "sm_90a"),
        ("a @ a.T", "complex32", (300, 99), "sm_75 sm_90a"),
        ("a @ a", "complex32", (1 << 33, 4, 4), "sm_75 sm_90a"),
        ("abs(a[:, :40] @ a[:40]) ** 2", "complex64", (2000, 2000), "sm_90a"),
        ("inv(a) + cholesky(a)", "complex64", (1000, 4, 4), "sm_75 sm_90a"),
        ("inv(conj(a) @ a)", "complex128", (1000, 20, 20), "sm_90a"),
        ("det(a)", "float32", (520, 520), "sm_90a"),
        ("qr(a)[0]", "float32", (1000, 20, 6), "sm_75 sm_90a"),
    ],
)
def test_gpu_kernels_compile(daemon, program, dtype, shape, architectures):
    source = daemon.explain(program, {"a": Spec(dtype, shape)}, target="cuda", source=True).text
    for architecture in architectures.split():
        logs = compile_sources(source, architecture)
        assert logs
        assert not any("Performance Loss" in log for log in logs), logs


@pytest.mark.parametrize(
    "program, fused",
    [
        ("abs(w @ a) ** 2", True),
        ("astype(2j * (w @ a), complex32)", True),
        ("real(conj(a[:, :1100].T) @ a[:, :1100])", True),
        ("p = w @ a; abs(p) + abs(p[::-1])", False),
        ("p = w @ a; p[3] *= 2; p", False),
    ],
)
def test_element_wise_work_after_a_product(daemon, rng, program, fused):
    inputs = {
        "w": random_array(rng, (33, 20), "complex64"),
        "a": random_array(rng, (20, 32001), "complex64"),
    }
    assert (daemon.explain(program, inputs, target="cuda").text.count("step ") == 1) == fused
    *statements, last = program.split("; ")
    names = {"astype": lambda x, _: x, "complex32": None, "conj": np.conj, "real": np.real}
    names |= {name: x.astype(np.complex128) for name, x in inputs.items()}
    exec("; ".join([*statements, f"want = {last}"]), names)
    got = widen(daemon.eval(program, **inputs))
    assert rel_error(got, names["want"]) < (5e-4 if "complex32" in program else 2e-6)
