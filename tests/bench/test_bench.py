"""The benchmark runs, and its check of a result can fail."""

import json
import subprocess
import sys
import types
from argparse import Namespace

import numpy as np
import pytest

import c32
from support import DEVICE, ROOT, rel_error

from . import lone, loops, matrices
from .applications import measure
from .applications.program import PROGRAMS
from .contender import TOLERANCE
from .field import FIELD
from .main import WORKLOADS
from .peers import NumPy
from .suite import Cell, complex32_gains
from .workloads import DTYPES, SUITE


def bench(tmp_path, *options):
    command = [sys.executable, ROOT / "tests/bench", "--device", DEVICE, *options]
    subprocess.run([*command, "--rounds=1", "--runs=1", "--json", tmp_path / "out"], check=True)
    return json.loads((tmp_path / "out").read_text())


@pytest.mark.parametrize(
    "rows",
    [
        ["vdot", "pulse", "six-outputs", "decimate_10", "nonzero", "gridding"],
        pytest.param(list(WORKLOADS), marks=pytest.mark.full),
    ],
    ids=["some", "all"],
)
def test_rows_run_beside_a_peer(tmp_path, rows):
    options = "--rows", ",".join(rows), "--shrink=16384", "--dtypes=complex64", "--peers=numpy"
    cells = bench(tmp_path, *options)["cells"]
    assert [cell["workload"] for cell in cells] == rows
    assert all(cell["us"] > 0 and cell["fastest_peer"] == "numpy" for cell in cells)


@pytest.mark.full
def test_service_figures(tmp_path):
    figures = bench(tmp_path, "--rows=service,first-run,memory,python")["figures"]
    assert len(figures) == 13 and all(figure["value"] >= 0 for figure in figures)


def test_compile_figures(tmp_path):
    median, *slowest = bench(tmp_path, "--rows=compile", "--shrink=16384")["figures"]
    assert len(slowest) == 5 and all(row["value"] > max(0, median["value"]) for row in slowest)


def test_nufft_figures(tmp_path):
    figures = bench(tmp_path, "--rows=nufft", "--shrink=1024")["figures"]
    assert len(figures) == 4 and all(figure["value"] > 0 for figure in figures)


def test_lone_figures():
    ops = ["a + a", "argsort(x)"]
    figures = list(lone.figures("cpu", types.SimpleNamespace(rounds=1), ops, sides=[32]))
    assert len(figures) == 2 and all(figure.value > 0 < figure.reference for figure in figures)


@pytest.mark.parametrize("op", lone.OPS)
def test_a_lone_op_agrees_with_numpy(daemon, op):
    lone.check(daemon, op, lone.inputs(op, 208))


def test_feedback_figures(tmp_path):
    figures = bench(tmp_path, "--rows=feedback", "--shrink=256")["figures"]
    assert len(figures) == 6 and all(figure["value"] > 0 for figure in figures)


@pytest.mark.parametrize("loop", loops.LOOPS, ids=lambda loop: loop.name)
def test_a_python_loop_agrees_with_numpy(daemon, loop):
    with daemon.connect() as connection, c32.using(connection):
        assert next(loops.measure(loop, [c32], rounds=1, fraction=64)) > 0


def application_figures(names):
    options = Namespace(peers=["numpy"], dtypes=DTYPES, shrink=1024, rounds=1, runs=1)
    return list(measure.figures(DEVICE, options, names))


@pytest.mark.parametrize(
    "names",
    [["ofdm_receive", "pulse_pair"], pytest.param(list(PROGRAMS), marks=pytest.mark.full)],
    ids=["some", "all"],
)
def test_applications_agree_with_numpy(names):
    figures = application_figures(names)
    assert len(figures) == 3 * (len(names) + 1) and all(figure.value > 0 for figure in figures)


def test_a_wrong_application_is_noticed():
    checks = {("c32", "complex64"): [np.ones(4)], ("numpy", "complex64"): [np.ones(4)]}
    checks["numpy", "complex128"] = [np.full(4, 1.001)]
    [failure] = measure.compare(None, "c32", "program", ["complex64"], checks, ())
    assert failure == "program in complex64 is wrong by 1.0e-03"


def test_a_wrong_loop_is_noticed():
    loop = loops.Loop("wrong", lambda xp, n: lambda steps: 1.0 if xp is np else 1.01, 1, 1)
    with pytest.raises(AssertionError, match="is wrong by"):
        next(loops.measure(loop, [c32], rounds=1))


class Faulty(NumPy):
    """Misreads the last element of each input."""

    def evaluate(self, workload, dtype, inputs):
        damaged = {name: x.copy() for name, x in inputs.items()}
        for x in damaged.values():
            x.flat[-1] += 1
            if workload.name == "median":  # which one value hardly moves
                x.flat[: x.size // 8] += 1
        return super().evaluate(workload, dtype, damaged)


@pytest.mark.parametrize("workload", SUITE + FIELD, ids=lambda workload: workload.name)
def test_a_wrong_result_is_noticed(workload):
    small, tolerance = workload.shrunk(4096), TOLERANCE["complex64"]
    assert NumPy().error(small, "complex64") < tolerance
    assert not Faulty().error(small, "complex64") < tolerance


@pytest.mark.full
def test_whole_jobs_agree_with_a_peer(tmp_path):
    figures = bench(tmp_path, "--rows=jobs", "--shrink=1024", "--peers=numpy")["figures"]
    assert len(figures) == 6 and all(figure["value"] > 0 for figure in figures)


@pytest.mark.parametrize("op", matrices.REBUILDS)
def test_a_case_of_the_matrix_sweep(daemon, op):
    case = matrices.Case(op, 6, 20)
    matrices.check(daemon, case)
    assert matrices.peer_time("numpy", case, 1, 1) > 0
    inputs = case.inputs()
    wrong = [1.001 * x for x in daemon.run(case.program, inputs).values]
    assert rel_error(*matrices.REBUILDS[op](*inputs.values(), *wrong)) > TOLERANCE["complex64"]


def test_complex32_is_compared_with_the_faster_of_two_dtypes():
    def cell(workload, dtype, peer_us):
        return Cell(workload, dtype, us=10, peers={"peer": {"us": peer_us}})

    a, b, unpaired = SUITE[:3]
    cells = [cell(a, "complex32", 80), cell(a, "complex64", 40), cell(unpaired, "complex32", 90)]
    cells += [cell(b, "complex32", 20), cell(b, "complex64", 30)]
    assert complex32_gains(cells) == {a.name: 4, b.name: 2}
