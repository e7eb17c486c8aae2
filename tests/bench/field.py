"""Programs that users bring from radar, radio, MRI and optics."""

from .workloads import CELLS, N, Target, Workload


def measured(peer, goal):
    return {"complex64": Target(goal / peer, goal)}


def fir(name, program, samples, taps, outputs, targets):
    sizes = {"n": samples, "k": taps, "m": outputs}
    return Workload(name, program, {"a": "n", "w": "k"}, "m", sizes, targets, local=True)


def ranking(name, program, count, outputs, targets, result_dtype="float32"):
    sizes = {"n": count, "m": outputs}
    result = "m" if outputs else ""
    return Workload(
        name,
        program,
        {"a": "n"},
        result,
        sizes,
        targets,
        fixed={"a": "float32"},
        result_dtype=result_dtype,
        memory_bound=False,
    )


FIELD = [
    fir("fir_33", "convolve(a, w, mode='same')", N, 33, "n", measured(1977, 420)),
    fir("fir_1025", "convolve(a, w, mode='same')", N, 1025, "n", measured(3459, 620)),
    fir("decimate_10", "upfirdn(w, a, 1, 10)", N, 201, "(n + 209) // 10", measured(1495, 330)),
    fir("resample_3_2", "upfirdn(w, a, 3, 2)", N // 2, 61, "(3*n + 59) // 2", measured(724, 350)),
    Workload(
        "nonzero",
        "nonzero(a > 0.999)[0]",
        {"a": "n"},
        "m",
        {"n": N, "m": "n // 1000"},
        measured(311, 250),
        selects=True,
        fixed={"a": "float32"},
    ),
    ranking("sort_long", "sort(a)", N, "n", measured(1802, 1850)),
    ranking("median", "median(a)", N - 1, 0, measured(1934, 450)),
    ranking("argsort", "argsort(a)", N, "n", measured(3452, 3450), "int64"),
    ranking("top_k", "top_k(a, 100)[0]", N, 100, measured(1389, 300)),
    Workload(
        "gridding",
        f"scatter_add(zeros({CELLS}, a.dtype), i, a)",
        {"i": "n", "a": "n"},
        "m",
        {"n": N // 4, "m": CELLS},
        measured(275, 300),
        fixed={"i": "int64"},
    ),
]
