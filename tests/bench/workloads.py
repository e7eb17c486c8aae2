"""What is timed, and the targets."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from c32._dtypes import ArrayType

DTYPES = ("complex32", "complex64", "complex128")
REAL_OF = {"complex32": "float16", "complex64": "float32", "complex128": "float64"}
N = 1 << 26
CELLS = 1 << 20  # an int64 input holds random indices below this

# The card on which targets in microseconds were set. On another, their ratio to a peer holds.
REFERENCE_CARD = "H100 80GB HBM3"


@dataclass(frozen=True)
class Target:
    ratio: float  # to the time of the fastest peer
    reference_us: float | None = None


@dataclass(frozen=True)
class Workload:
    """A program, in the syntax that c32 and Python share.

    `axes` labels the axes of each input and of the result, as einsum does. An input named w is
    real. The result is independent along the `sampled` axes, so a few positions of those can be
    checked alone. A result that depends on all of the data gives `partial` instead: the same sum
    or mean, for each of {blocks} blocks along the first axis. In a `local` one, such as a
    filter's, each value depends on a stretch of axis n, so the two ends can be checked alone. A
    `stencil` is local along every axis of its input a, and is checked in two corners.

    One that `selects` gives indices into its one input, so only a run tells their number.

    A decomposition's results are not unique. `factors` labels their axes, and `rebuild` is
    a function of the inputs and the factors that returns two arrays which must be equal.

    A gradient's `loss` is differentiated `by` some inputs. It is checked against `by_hand`, the
    same results from forward ops alone, which NumPy and SciPy run in its place.

    A size may be an expression of the others.
    """

    name: str
    program: str
    axes: dict
    result: str
    sizes: dict
    targets: dict
    sampled: dict = field(default_factory=dict)
    partial: str | None = None
    local: bool = False
    stencil: bool = False
    selects: bool = False
    factors: tuple = ()
    rebuild: Callable | None = None
    loss: str | None = None
    by: tuple = ()
    by_hand: str | None = None
    real_result: bool = False
    result_dtype: str | None = None  # if it is the same for every dtype of the run
    results: int = 1  # all of one dtype and shape
    fixed: dict = field(default_factory=dict)  # inputs that have a dtype of their own
    shrinks: str = "n"  # the axes that --shrink shortens
    memory_bound: bool = True

    def shape(self, labels):
        return tuple(eval(str(self.sizes[label]), {}, self.sizes) for label in labels)

    def inputs(self, dtype):
        dtypes = {"w": REAL_OF[dtype]} | self.fixed
        return {
            name: ArrayType(dtypes.get(name, dtype), self.shape(labels))
            for name, labels in self.axes.items()
        }

    def result_type(self, dtype):
        if self.selects:
            dtype = "int64"
        if self.real_result:
            dtype = "float64" if dtype == "complex128" else "float32"
        return ArrayType(self.result_dtype or dtype, self.shape(self.result))

    def result_types(self, dtype):
        gradients = [self.inputs(dtype)[name] for name in self.by]
        return gradients or [self.result_type(dtype)] * self.results

    def least_bytes(self, dtype):
        read = sum(kind.nbytes for kind in self.inputs(dtype).values())
        return read + sum(kind.nbytes for kind in self.result_types(dtype))

    def shrunk(self, factor):
        """With 1/factor of the data."""
        each = factor ** (1 / sum(label in self.shrinks for label in self.axes["a"]))
        sizes = {label: max(1, round(self.sizes[label] / each)) for label in self.shrinks}
        return replace(self, sizes=self.sizes | sizes)


def measured(*cells):
    """For each dtype: the fastest peer's microseconds on the reference card, and the target."""
    return {dtype: Target(goal / peer, goal) for dtype, (peer, goal) in zip(DTYPES, cells)}


def pointwise(name, program, inputs, targets):
    axes = dict.fromkeys(inputs, "n")
    return Workload(name, program, axes, "n", {"n": N}, targets, {"n": 4096})


def fft(name, length, targets):
    sizes = {"n": N // length, "k": length}
    return Workload(name, "fft(a)", {"a": "nk"}, "nk", sizes, targets, {"n": 3})


def pulse(name, length, targets):
    axes, sizes = {"a": "nk", "h": "k"}, {"n": N // length, "k": length}
    return Workload(name, "ifft(fft(a) * h)", axes, "nk", sizes, targets, {"n": 3})


SUITE = [
    pointwise("fma", "a*b + c", "abc", measured((526, 360), (684, 700), (1363, 1400))),
    pointwise(
        "chain",
        "a * exp(0.5j * abs(a)**2) * conj(b) / (b + 4)",
        "ab",
        measured((2050, 380), (619, 590), (1208, 1150)),
    ),
    pointwise(
        "special", "sin(a) + sqrt(a) * log(a)", "a", measured((1384, 650), (784, 780), (1473, 1470))
    ),
    Workload(
        "vdot",
        "sum(conj(a) * b)",
        {"a": "n", "b": "n"},
        "",
        {"n": N},
        measured((540, 185), (346, 355), (684, 700)),
        partial="sum(reshape(conj(a) * b, ({blocks}, -1)), axis=1)",
    ),
    Workload(
        "colpower",
        "mean(abs(a)**2, axis=0)",
        {"a": "nk"},
        "k",
        {"n": 16384, "k": 4096},
        measured((404, 100), (186, 185), (370, 370)),
        {"k": 8},
        real_result=True,
    ),
    Workload(
        "transpose",
        "a + conj(b.T)",
        {"a": "ij", "b": "ji"},
        "ij",
        {"i": 8192, "j": 8192},
        measured((756, 295), (551, 555), (1083, 1100)),
        {"i": 128, "j": 128},
        shrinks="ij",
    ),
    fft("fft", 4096, measured((183, 195), (360, 365), (717, 725))),
    pulse("pulse", 4096, measured((785, 310), (1440, 385), (2850, 950))),
    Workload(
        "welch",
        "mean(abs(fft(a * w))**2, axis=0)",
        {"a": "nk", "w": "k"},
        "k",
        {"n": 65536, "k": 1024},
        measured((1006, 165), (924, 220), (2005, 480)),
        partial="mean(reshape(abs(fft(a * w))**2, ({blocks}, -1, 1024)), axis=1)",
        real_result=True,
    ),
    Workload(
        "propagate",
        "ifft2(fft2(a) * h)",
        {"a": "nij", "h": "ij"},
        "nij",
        {"n": 64, "i": 1024, "j": 1024},
        measured((2850, 1000), (2264, 1150), (4689, 2400)),
        {"n": 1},
    ),
    Workload(
        "matmul",
        "a @ b",
        {"a": "ik", "b": "kj"},
        "ij",
        {"i": 4096, "j": 4096, "k": 4096},
        measured((10390, 900), (10301, 10400), (8877, 9900)),
        {"i": 32, "j": 32},
        shrinks="ijk",
        memory_bound=False,
    ),
    Workload(
        "correlate",
        "a @ conj(swapaxes(a, 1, 2))",
        {"a": "nik"},
        "nii",
        {"n": 256, "i": 128, "k": 2048},
        measured((1576, 450), (1260, 1270), (1204, 1220)),
        {"n": 1},
    ),
]

MEAN_TARGETS = {"complex32": 3.1, "complex64": 1.3, "complex128": 1.3}

TWICE_AS_FAST = {"complex64": Target(0.5)}
LENGTHS = [
    *(pulse(f"pulse-{n}", n, TWICE_AS_FAST) for n in (256, 1000, 1536, 4000, 8192)),
    Workload(
        "pulse-axis0",
        "ifft(fft(a, axis=0) * h[:, None], axis=0)",
        {"a": "kn", "h": "k"},
        "kn",
        {"k": 512, "n": N // 512},
        TWICE_AS_FAST,
        {"n": 16},
    ),
    # The peers call cuFFT.
    *(
        fft(f"fft-{n}", n, {"complex64": Target(1.05)})
        for n in (16, 60, 256, 343, 1000, 1536, 4000, 8192, 1 << 16, 1 << 20)
    ),
    # At these lengths the time to match is VkFFT's.
    fft("fft-2046", 2046, {"complex64": Target(571 / 782, 571)}),
    fft("fft-4099", 4099, {"complex64": Target(1501 / 4542, 1501)}),
    Workload(
        "fft-axis0",
        "fft(a, axis=0)",
        {"a": "kn"},
        "kn",
        {"k": 8192, "n": N // 8192},
        {"complex64": Target(1.05)},
        {"n": 16},
    ),
]
