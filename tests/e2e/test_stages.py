"""Shapes that depend on data, and the stages that such a graph runs in."""

import json
import re

import numpy as np
import pytest
from reference import check

import c32
from support import Spec, random_array
from support.nvrtc import compile_sources

MASKS = """
v[r > 0]; v[r > 9]; v[r > -9]; v[r == max(r)]; a[real(a) > 0]; a[m]; a[m, 1]; a[m, ::-2]; a[m, None]
a[:, m[0]]; a[..., real(a[0]) > 0]; a[m[:, 0], :, 2]; a[1, m[1]]; a[[True, False, True, False]]
a[[True, False, True, False], :, [1, -1]]; a[[[0], [3]], [True, False, True, False, True]]
a[True]; a[False]; a[:, True, 1]; a[sum(r) > 99]; v[0][True]; v[:0][r[:0] > 0]; a[:, :0][m[:, 0]]
i[i > 0]; m[m]; v[r > 0] * r[r > 0]; mean(v[r > 0]); fft(v[r > 0]); a[nonzero(m)]
nonzero(r > 0)[0]; stack(nonzero(m)); stack(nonzero(a * m[..., None])); nonzero(v[:0])[0]
nonzero(where(r > 0, nan, -0.0))[0]; stack(where(m)); stack(m.nonzero()); nonzero(zeros(3))[0]
flatnonzero(i); flatnonzero(5); flatnonzero([0, 2, 0, 1j]); argwhere(real(a) > 1); argwhere(r > 9)
argwhere(r[0]); argwhere(0); argwhere(a[:0]); compress(m[0], a, 1); compress([0, 1], a, axis=-1)
compress(m[1], a); compress([1, 0, 0, 1, 0, 0], a, 0); extract(m, a); extract(i, i); extract([], v)
bincount(abs(i).ravel()); bincount(abs(i[0]), minlength=9); bincount(i[0, :0], minlength=2)
bincount(abs(i[1]), r[:3]); bincount(m[0]); bincount([0, 0], weights=[1, 2])
trim_zeros(pad(v, (2, 3))); trim_zeros(pad(r, 2), 'f'); trim_zeros(pad(i[0], 2), 'B')
trim_zeros(pad(a, 1)); trim_zeros(pad(a, 1), axis=-1); trim_zeros(r * 0); trim_zeros(r * 0, 'f')
trim_zeros(r * 0, 'b'); trim_zeros(v[:0]); trim_zeros(i * 0); trim_zeros(i * 0, axis=0)
zeros(sum(m)); v[: argmax(r)]; v[argmin(r) :: sum(m)]; arange(sum(m)); arange(max(r) * 3)
sum(a, axis=argmax(r) % 3); fft(v, n=sum(r > 0)); pad(v, sum(m)); ones(len(v[r > 0]))
repeat(v[:3], abs(i[0])); repeat(a, [2, 0, 0, 1], 0); repeat(i, abs(i).ravel()); repeat(v, sum(m))
repeat(a, m[0], axis=1); repeat(v[:2], [0, 0]); repeat(v[:0], i[0, :0]); repeat(i, [0, 3], -2)
delete(v, where(r > 0)); delete(v, r > 0); delete(a, i, 1); delete(v, argmax(r))
insert(v, i.ravel(), v[:6]); insert(v, r > 0, 0); insert(a, argmax(r) % 5, 7, 1)
"""

SETS = """
unique(i); unique(m); unique(round(r)); unique(round(a)); unique(r[:0]); unique(3); unique(r[:1])
unique(i, True)[1]; unique(round(a), return_inverse=True)[1]; unique(m, return_counts=True)[1]
stack(unique(i, True, False, True)); unique(where(r > 1, nan, r))
unique(r[:0], True, True, True)[3]; unique(i[0], axis=0)
unique(where(r > 1, nan, r), equal_nan=False); unique(where(r > 0, nan, v), return_counts=True)[1]
unique(where(r > 0, nan, 0), True)[1]; unique(m, axis=0); unique(m, True, axis=-1)[1]
unique(real(a) > 1.5, axis=2); unique(tile(a, (2, 1, 1)), False, True, axis=0)[1]
unique(tile(i, 3), return_counts=True, axis=1)[1]; unique(a[:0], axis=0); unique(a[:, :0], axis=0)
unique([[nan, 2], [0, 1], [nan, 1], [0, 1]], axis=0); sort(unique_values(i)); unique_counts(i)[1]
unique_counts([nan, 1, nan])[1]; unique_inverse(i)[1]; unique_all(round(r))[1]; unique_all(5)[2]
isin(i, [2, -4, 9]); isin(a, a[1], invert=True); isin(i, []); isin([nan, 1], [1, nan]); isin(2, i)
intersect1d(i, [2.0, 3, 7]); stack(intersect1d(i, -i[::-1] + 2, return_indices=True))
intersect1d(r, r[:0]); union1d(i, round(r)); setdiff1d(i, [2]); setdiff1d(r, r[3:], True)
"""
PROGRAMS = [program.strip() for program in re.split("[;\n]", MASKS + SETS) if program]


@pytest.mark.parametrize("program", PROGRAMS)
def test_matches_numpy(daemon, rng, program):
    inputs = {
        "a": random_array(rng, (4, 5, 6), "complex64"),
        "v": random_array(rng, 37, "complex64"),
        "r": random_array(rng, 37, "float32"),
        "m": np.arange(20).reshape(4, 5) % 3 != 1,
        "i": np.array([[0, -1, 3], [2, 2, -4]], np.int32),
    }
    check(daemon, program, inputs)


@pytest.mark.parametrize("dtype", "bool int8 uint8 int16 uint32 uint64 float32 complex128".split())
def test_dtypes_are_numpys(daemon, dtype):
    x = np.array([3, -1, 0, 3, 100, -1, 2]).astype(dtype)
    for program in [
        "x[x != 0]",
        "flatnonzero(x)",
        *(f"unique_all(x)[{i}]" for i in range(4)),
        "unique(x)",
        "unique(stack([x, x[::-1], x]), axis=0)",
        "intersect1d(x, x[1:4])",
        "isin(x, x[1:3])",
        "trim_zeros(x[2:])",
        "repeat(x, arange(7))",
    ]:
        got, want = daemon.eval(program, x=x), eval(program, vars(np) | {"x": x})
        np.testing.assert_array_equal(got, want, program, strict=True)


@pytest.mark.parametrize("length", [1, 15, 63, 64, 65, 16383, 16384, 16385, 700_001])
@pytest.mark.parametrize("share", [0, 0.001, 0.5, 1])
def test_compaction_across_words_and_tiles(daemon, rng, length, share):
    mask = rng.random(length) < share
    want = np.flatnonzero(mask)
    np.testing.assert_array_equal(daemon.eval("flatnonzero(m)", m=mask), want)
    padded = daemon.eval("nonzero(m, size=40000)[0]", m=mask)
    np.testing.assert_array_equal(padded, np.append(want, np.zeros(40000))[:40000])


@pytest.mark.parametrize(
    ("program", "cause"),
    [
        ("bincount(i)", "1 values are negative"),
        ("bincount(i * 0.5)", "made of integers"),
        ("compress(i, i[:2])", "1 indices are out of range"),
        ("zeros(min(i))", "negative"),
        ("i[i > 0] + i", r"\(2,\) and \(3,\)"),
        ("y = i[i * 9]; y[y > 0]", "3 indices are out of range"),
        ("repeat(i, i)", "1 counts are negative"),
        ("repeat(i, abs(i) * 2**61)", "too"),
        ("insert(i, i * 2, 0)", "1 indices are out of range"),
        ("where(i, i)", "both x and y"),
        ("nonzero(i[0])[0]", "0-d"),
        ("; ".join(f"i = i[i > -{9 + n}]" for n in range(257)) + "; i", "at most 256"),
    ],
    ids=lambda text: text[:24],
)
def test_refusals(daemon, program, cause):
    before = daemon.used_bytes()
    with pytest.raises(c32.Error, match=cause):
        daemon.eval(program, i=np.array([1, -1, 2]))
    assert daemon.used_bytes() <= before


def test_a_stage_keeps_what_is_expensive(daemon):
    program = "f = fft(x); p = f[abs(f) > 3]; p[real(p) > 0] * sum(f)"
    text = daemon.explain(program, {"x": Spec("complex64", (4096,))}).text
    first, *later = re.split(r"Cut at node \d+ \(getitem\)", text)
    assert len(later) == 2
    assert "fft" in first.lower()
    assert "fft" not in "".join(later).lower()


def test_one_mask_cuts_once(daemon):
    text = daemon.explain("x[x > 0] + (2 * x)[x > 0]", {"x": Spec("float32", (99,))}).text
    assert text.count("Cut at") == 1


def test_explain_goes_as_far_as_its_guess_allows(daemon):
    text = daemon.explain("x[x > 0] + x[:3]", {"x": Spec("float32", (99,))}).text
    assert "Cut at" in text
    assert "could not run" in text


def test_random_values_are_the_same_in_every_stage(daemon):
    result = daemon.run("u = uniform(size=999); y = u[u > 0.5]", outputs=["u", "y"])
    np.testing.assert_array_equal(result["y"], result["u"][result["u"] > 0.5])


def test_an_early_stage_warns_once(daemon):
    result = daemon.run("k = nonzero(x, size=2)[0]; k[k > 1]", {"x": np.array([0, 1, 1, 0, 1.0])})
    assert result.value.tolist() == [2]
    assert [text[:30] for text in result.warnings] == ["1 nonzero elements did not fit"]


@pytest.mark.parametrize(
    "program", ["y = array(x * 1e6, dtype=complex32); y[abs(y) < 2.5e6]", "h[abs(x) < 2.5] * 1e6"]
)
def test_complex32_is_redone_from_the_first_stage(daemon, program):
    x = np.array([1, 3, 2j, 4], np.complex64)
    for _ in range(2):
        got = daemon.eval("h = astype(x, complex32); " + program, x=x)
        np.testing.assert_allclose(got, [1e6, 2e6j], rtol=1e-3)


def test_a_loop_carries_a_list_that_shrinks(daemon):
    program = (
        "p = x[0]; x = x[x % p != 0]; primes = concatenate([primes, p[None]]); done = len(x) == 0"
    )
    inputs = {"x": np.arange(2, 50), "primes": np.zeros(0, np.int64)}
    result = daemon.run(program, inputs, ["primes"], repeat=99, until="done")
    assert result["primes"].tolist() == [2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47]
    assert (result.steps, result.met) == (15, True)


def test_a_loop_adds_up_the_warnings_of_its_stages(daemon):
    program = "k = nonzero(x > 9 - iteration, size=2)[0]; total = total + sum(x[: k[0]])"
    result = daemon.run(program, {"x": np.arange(10), "total": 0}, ["total"], repeat=6)
    assert result["total"] == sum(sum(range(start)) for start in (9, 8, 7, 6, 5))
    assert [text[:30] for text in result.warnings] == ["6 nonzero elements did not fit"]


def test_a_long_loop_of_stages_keeps_within_its_quota(start_daemon):
    daemon = start_daemon("--quota", "8M")
    program = "y = x[x > iteration]; x = concatenate([y, x[: len(x) - len(y)] + 1])"
    x = np.arange(65536.0)
    got = daemon.run(program, {"x": x}, ["x"], repeat=100)["x"]
    for iteration in range(100):
        y = x[x > iteration]
        x = np.concatenate([y, x[: len(x) - len(y)] + 1])
    np.testing.assert_array_equal(got, x)


def test_many_counts_do_not_push_other_plans_out(daemon):
    x = np.arange(600)
    daemon.eval("x * 3", x=x)
    daemon.run("n = n + sum(x[x < iteration])", {"x": x, "n": 0}, ["n"], repeat=600)
    before = daemon.status()["devices"][0]["plan_misses"]
    daemon.eval("x * 3", x=x)
    assert daemon.status()["devices"][0]["plan_misses"] == before


@pytest.mark.parametrize("extension", ["npy", "f32", "csv", "txt", "h5", "wav", "sigmf-meta"])
def test_a_stream_appends_lists_of_any_length(daemon, rng, tmp_path, extension):
    x = rng.random(1000, np.float32) / 2
    x[:100] = x[400:600] = x[900:] = 0  # whole chunks give nothing, the first and last among them
    np.save(tmp_path / "x.npy", x[:950])
    source, target = f"x={tmp_path}/x.npy", tmp_path / f"y.{extension}"
    rate = ",rate=8e3" if extension == "wav" else ""
    daemon.ctl("eval", "x[x > 0.25]", source, "--chunk", 100, "-o", f"{target}{rate}")
    daemon.ctl("eval", "astype(y, float32)", f"y={target}", "-o", tmp_path / "back.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "back.npy"), x[x > 0.25])


def test_a_stream_finds_rows_and_carries_a_rest(daemon, tmp_path):
    x = np.arange(1.0, 96) % 7
    np.save(tmp_path / "x.npy", x)
    program = """at = offset + argwhere(x > 3); both = concatenate([rest, x[x > 3]])
whole = len(both) // 4 * 4; rows = reshape(both[:whole], (-1, 4)); rest = both[whole:]"""
    targets = [f"--output={name}={tmp_path / name}.npy" for name in ("at", "rows", "rest")]
    source = f"x={tmp_path}/x.npy,rate=8e3"
    daemon.ctl("eval", program, source, "rest=zeros(0)", "--chunk", 10, *targets)
    np.testing.assert_array_equal(np.load(tmp_path / "at.npy"), np.argwhere(x > 3))
    np.testing.assert_array_equal(np.load(tmp_path / "rows.npy"), x[x > 3][:40].reshape(-1, 4))
    np.testing.assert_array_equal(np.load(tmp_path / "rest.npy"), x[x > 3][40:])


def test_a_selection_has_no_sample_rate(daemon, tmp_path):
    np.save(tmp_path / "x.npy", np.arange(9, dtype=np.float32))
    program = "y = x[:: argmax(x[:4])]; z = x[::3]"
    targets = [f"--output={name}={tmp_path / name}.sigmf-meta" for name in "yz"]
    daemon.ctl("eval", program, f"x={tmp_path}/x.npy,rate=9e3", *targets)
    assert "sample_rate" not in (tmp_path / "y.sigmf-meta").read_text()
    assert json.loads((tmp_path / "z.sigmf-meta").read_text())["global"]["core:sample_rate"] == 3e3


def sources(daemon, program, count):
    """explain supposes that a mask is all true, so its length stands for the count."""
    inputs = {"x": Spec("complex64", (count,)), "m": Spec("bool", (count,))}
    text = daemon.explain(program, inputs, target="cuda", source=True).text
    later = text.partition("Cut at")[2]
    return set(re.findall(r"#include.*?__global__.*?\n}\n", later, re.DOTALL))


@pytest.mark.parametrize(
    "program", ["x[m] * 2", "argwhere(m)", "x[m] / max(abs(x[m]))", "sort(real(x[m]))"]
)
def test_a_new_count_gives_no_new_source(daemon, program):
    """Counts of 0 and 1 have simpler programs, and so kernels of their own."""
    compiled = sources(daemon, program, 5000)
    assert compiled
    for count in [2, 3, 4, 7, 8, 9, 64, 289, 1024, 4999, 8191, 65537]:
        assert sources(daemon, program, count) <= compiled, count


@pytest.mark.gpu
def test_a_new_count_compiles_nothing(daemon):
    x, compiled = np.arange(100_000, dtype=np.float32), set()
    for count in [5000, 2, 3, 7, 64, 289, 4999, 65537, 100_000]:
        got = daemon.eval("y = x[x < n]; y / max(y)", x=x, n=count - 0.5)
        np.testing.assert_allclose(got, x[:count] / (count - 1), rtol=1e-6)
        compiled.add(sum(device["kernels_compiled"] for device in daemon.status()["devices"]))
    assert len(compiled) == 1


def test_compaction_compiles_without_spills(daemon):
    plan = daemon.explain("flatnonzero(m)", {"m": Spec("bool", (99,))}, target="cuda", source=True)
    logs = compile_sources(
        re.sub(r"\nCut at.*?(?=// launch)", "\n", plan.text, flags=re.S), "sm_75"
    )
    assert len(logs) >= 2
    assert all(" 0 bytes spill stores" in log for log in logs), logs
