"""What c32 and its peers have in common: being checked against NumPy, and being timed."""

import math
import statistics
import time
from functools import cache, partial

import numpy as np
import scipy.ndimage
import scipy.signal

from support import rel_error

from .workloads import CELLS

# By the result's dtype. Rounding one value to complex32 may already cost 2^-11.
TOLERANCE = {
    "complex32": 5e-4,
    "complex64": 1e-5,
    "float32": 1e-5,
    "complex128": 1e-13,
    "float64": 1e-13,
    "int64": 1e-13,
}
FUNCTIONS = (
    "abs conj cumsum exp floor int64 log max mean median nonzero reshape sin sort sqrt sum "
    "swapaxes zeros"
).split()
TRANSFORMS = "fft ifft fft2 ifft2 rfft irfft".split()
DECOMPOSITIONS = "cholesky eigh inv qr solve svd".split()
FILTERS = "convolve convolve2d hilbert sosfilt stft upfirdn".split()
IMAGE_FILTERS = "gaussian_filter maximum_filter uniform_filter".split()
# JAX's and CuPy's argsort are stable as they are.
STABLE = {"numpy": {"kind": "stable"}, "torch": {"stable": True}}


def top_k(library, x, k):
    indices = library.argpartition(x, -k)[-k:]
    indices = indices[library.argsort(-x[indices])]
    return x[indices], indices


def scatter_add(x, indices, values):
    np.add.at(x, indices, values)
    return x


@cache
def butter(library, *arguments, **options):
    """Designed once, so that only the filtering is timed."""
    return library.asarray(scipy.signal.butter(*arguments, **options))


def namespace(library, transforms, signal=None, ndimage=None):
    """The names that programs use, from modules like numpy, numpy.fft and scipy.signal."""
    functions = {name: getattr(library, name) for name in FUNCTIONS}
    functions |= {name: getattr(library.linalg, name) for name in DECOMPOSITIONS}
    functions["argsort"] = partial(library.argsort, **STABLE.get(library.__name__, {}))
    functions["butter"] = partial(butter, library)
    functions["top_k"] = partial(top_k, library)
    filters = {name: getattr(signal, name) for name in FILTERS if hasattr(signal, name)}
    filters |= {name: getattr(ndimage, name) for name in IMAGE_FILTERS if ndimage}
    functions["scatter_add"] = scatter_add
    functions["astype"] = lambda x, dtype: x.astype(dtype)
    functions["take_along_axis"] = getattr(library, "take_along_axis", None)
    return functions | filters | {name: getattr(transforms, name) for name in TRANSFORMS}


def as_function(program, parameters, names):
    """It returns a tuple of the program's results."""
    *statements, last = program.split("; ")
    body = "; ".join([*statements, f"return ({last},)"])
    scope = dict(names)
    exec(f"def program({', '.join(parameters)}): {body}", scope)
    return scope["program"]


def reference(program, inputs):
    return as_function(program, inputs, namespace(np, np.fft, scipy.signal, scipy.ndimage))(
        *inputs.values()
    )


def spread(size, count):
    """About `count` positions, an odd step apart, that end with the last."""
    step = max(1, size // max(1, count - 1) - 1) | 1 if count > 1 else size
    return slice((size - 1) % step, size, step)


def random_counts(shape, seed):
    """What a 12-bit receiver gives, as int16 with a last axis of I and Q."""
    period = np.random.default_rng(seed).integers(-2048, 2048, 1_000_003, np.int16)
    return np.resize(period, (*shape, 2))


def random_indices(shape, seed):
    return np.random.default_rng(seed).integers(0, CELLS, shape)


def median_us(run_round, rounds, runs):
    """run_round(n) makes n runs, and then waits for them."""
    run_round(min(runs, 3))
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        run_round(runs)
        times.append((time.perf_counter() - start) / runs)
    return statistics.median(times) * 1e6


class Contender:
    """A subclass gives:

    random(dtype, shape, seed)  complex normal times 0.25, or real uniform, made on the device
    evaluate(workload, dtype, inputs)  a tuple of the results, on the device
    evaluate_wide(program, inputs)  the same for any program, with the inputs in double precision
    fetch(array, index)  a slice, as a NumPy array
    time(workload, dtype, rounds, runs)  microseconds for a run
    """

    def inputs(self, workload, dtype):
        types = workload.inputs(dtype).items()
        return {name: self.random(*kind, seed) for seed, (name, kind) in enumerate(types)}

    def error(self, workload, dtype):
        """The relative L2 error of the result, against NumPy in double precision."""
        inputs = self.inputs(workload, dtype)
        results = self.evaluate(workload, dtype, inputs)
        if workload.partial:
            return self._error_by_blocks(workload, inputs, *results)
        if workload.selects:
            return self._error_of_indices(workload, inputs, *results)
        if workload.local:
            return self._error_at_ends(workload, inputs, *results)
        if workload.stencil:
            return self._error_in_corners(workload, inputs, *results)
        picks = {axis: spread(workload.sizes[axis], n) for axis, n in workload.sampled.items()}
        if workload.loss:
            pairs = zip(results, self.evaluate_wide(workload.by_hand, inputs), workload.by)
            return max(
                rel_error(*(self._sample(x, workload.axes[name], picks) for x in pair))
                for *pair, name in pairs
            )
        if workload.factors:
            arrays = zip(
                [*inputs.values(), *results],
                [*workload.axes.values(), *workload.factors],
                strict=True,
            )
            return rel_error(*workload.rebuild(*(self._sample(*pair, picks) for pair in arrays)))
        got = [self._sample(result, workload.result, picks) for result in results]
        wanted = self._expected(workload, inputs, picks)
        return float(np.max([rel_error(*pair) for pair in zip(got, wanted, strict=True)]))

    def _error_by_blocks(self, workload, inputs, result):
        """NumPy checks two of the blocks' results, and combines them all."""
        blocks = math.gcd(workload.sizes["n"], 1024)
        length = workload.sizes["n"] // blocks
        [on_device] = self.evaluate_wide(workload.partial.format(blocks=blocks), inputs)
        partials = self.fetch(on_device, ())
        for block in (0, blocks - 1):
            picks = {"n": slice(block * length, (block + 1) * length)}
            error = rel_error(partials[block], *self._expected(workload, inputs, picks))
            if not error < TOLERANCE["complex64"]:
                return error
        whole = getattr(np, workload.partial.partition("(")[0])(partials, axis=0)
        return rel_error(self.fetch(result, ()), whole)

    def _error_at_ends(self, workload, inputs, result):
        """Every decimation by 10 or less, or by 256, has the same phase at a multiple of this
        stretch. The result's last axis runs along n."""
        stretch = 32 * 2520
        last = max(workload.sizes["n"] // stretch - 1, 0) * stretch
        [head] = self._expected(workload, inputs, {"n": slice(stretch)})
        [tail] = self._expected(workload, inputs, {"n": slice(last, None)})
        count, others = head.shape[-1] // 2, (slice(None),) * (head.ndim - 1)
        got = [self.fetch(result, (*others, end)) for end in (slice(count), slice(-count, None))]
        wanted = head[..., :count], tail[..., -count:]
        return rel_error(np.concatenate(got, -1), np.concatenate(wanted, -1))

    def _error_in_corners(self, workload, inputs, result):
        """No window reaches from the outer half of a corner to beyond the corner."""
        got, wanted = [], []
        for corner, half in (slice(256), slice(128)), (slice(-256, None), slice(-128, None)):
            [piece] = self._expected(workload, inputs, dict.fromkeys(workload.axes["a"], corner))
            got.append(self.fetch(result, (half,) * piece.ndim))
            wanted.append(piece[(half,) * piece.ndim])
        return rel_error(np.stack(got), np.stack(wanted))

    def _error_of_indices(self, workload, inputs, result):
        """0 if they are all right, and otherwise 1. NumPy finds them a stretch at a time."""
        [(name, array)], stretch, wanted = inputs.items(), 1 << 22, []
        for start in range(0, workload.sizes["n"], stretch):
            piece = self.fetch(array, (slice(start, start + stretch),)).astype(workload.fixed[name])
            wanted.append(start + reference(workload.program, {name: piece})[0])
        return float(not np.array_equal(self.fetch(result, ()), np.concatenate(wanted)))

    def _sample(self, array, labels, picks):
        values = self.fetch(array, tuple(picks.get(label, slice(None)) for label in labels))
        if values.dtype == np.int64:
            return values
        return values.astype(np.promote_types(values.dtype, np.float64))

    def _expected(self, workload, inputs, picks):
        samples = {name: self._sample(x, workload.axes[name], picks) for name, x in inputs.items()}
        return reference(workload.program, samples)
