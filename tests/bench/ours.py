"""c32 as a contender: timed by `c32ctl bench`, through the socket."""

import c32
from c32 import _dtypes, _job
from c32._connection import Handle
from c32._library import lib

from .contender import Contender, random_counts, random_indices
from .workloads import REAL_OF


def index_text(index):
    parts = (
        ":".join("" if n is None else str(n) for n in (s.start, s.stop, s.step)) for s in index
    )
    return ", ".join([*parts, "..."])


class C32(Contender):
    def __init__(self, daemon):
        self.daemon = daemon
        self.connection = daemon.connection

    def _run(self, program, inputs, **options):
        outcome = _job.run(self.connection, _job.parse(program), inputs, **options)
        assert not outcome.warnings, outcome.warnings
        return tuple(outcome.outputs.values())

    def random(self, dtype, shape, seed):
        if dtype == "ci16":  # no op makes a sample format
            return Handle.upload(self.connection, random_counts(shape, seed).view(c32.ci16)[..., 0])
        if dtype == "int64":
            return Handle.upload(self.connection, random_indices(shape, seed))
        values = f"uniform(size={shape}, seed={seed})"
        if dtype in REAL_OF:
            computed = "complex128" if dtype == "complex128" else "complex64"
            values = f"0.25 * normal(size={shape}, seed={seed}, dtype={computed})"
        return self._run(f"astype({values}, {dtype})", {})[0]

    def evaluate(self, workload, dtype, inputs):
        results = self._run(workload.program, inputs)
        wanted = workload.result_types(dtype)
        assert workload.selects or workload.factors or [y.type for y in results] == wanted
        return results

    def evaluate_wide(self, program, inputs):
        casts = (f"{x} = astype({x}, {'float64' if x == 'w' else 'complex128'})" for x in inputs)
        return self._run("; ".join([*casts, program]), inputs)

    def fetch(self, array, index):
        return _dtypes.widen(*self._run(f"x[{index_text(index)}]", {"x": array}, fetch=True)[0])

    def time(self, workload, dtype, rounds, runs):
        inputs = self.inputs(workload, dtype)
        for name, handle in inputs.items():
            lib.c32_name_bind(self.connection._link, name, handle.array)
        try:
            counts = "--rounds", rounds, "--runs", runs
            return self.daemon.ctl("--json", "bench", workload.program, *counts).json["median_us"]
        finally:
            for name in inputs:
                lib.c32_name_remove(self.connection._link, name)
