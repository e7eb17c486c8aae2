"""Programs that are not in the suite, to find the shapes and forms at which c32 falls behind."""

from .workloads import N, Target, Workload

KEEPING_UP = {"complex64": Target(1.1)}
ODD = 8191


def row(name, program, signature, sizes, sampled=None, **options):
    """The signature is as einsum's, for the inputs a, b and c: "nk,k->nk"."""
    inputs, result = signature.split("->")
    axes = dict(zip("abc", inputs.split(",")))
    sampled = {"n": 16} if sampled is None else sampled
    return Workload(name, program, axes, result, sizes, KEEPING_UP, sampled, **options)


def rows_of(length, **others):
    return {"n": N // length, "k": length} | others


VARIETY = [
    # Sizes and alignment
    row("odd", "a*b + a", "n,n->n", {"n": N - 5}, {"n": 4096}),
    row("odd-rows", "a*b + a", "nk,k->nk", rows_of(ODD)),
    row("unaligned", "a[:, 1:] * conj(a[:, :-1])", "nk->nj", rows_of(8192, j=8191)),
    row(
        "odd-transpose",
        "a + conj(b.T)",
        "ij,ji->ij",
        {"i": ODD, "j": ODD},
        {"i": 128, "j": 128},
        shrinks="ij",
    ),
    # Short inner axes
    row("short-inner", "a * b[:, None]", "nk,n->nk", rows_of(3)),
    row("interleave", "a + b.T", "nk,kn->nk", rows_of(3)),
    row("small-swaps", "a + swapaxes(a, 1, 2)", "nii->nii", {"n": N // 16, "i": 4}),
    # Stepped slices
    row("even-odd", "a[:, ::2] + a[:, 1::2]", "nk->nj", rows_of(8192, j=4096)),
    row("reversed", "a[:, ::-1] * a", "nk->nk", rows_of(8192)),
    # Broadcasts
    row(
        "broadcasts",
        "a * b[:, None, None] + c[:, None]",
        "nik,n,i->nik",
        {"n": 512, "i": 512, "k": 256},
        {"n": 2},
    ),
    row("outer", "a[:, None] * conj(b)", "n,k->nk", rows_of(8192)),
    # Reductions
    row("sum-middle", "sum(a, axis=1)", "nik->nk", {"n": 256, "i": 256, "k": 1024}, {"n": 2}),
    row("sum-short", "sum(a, axis=1)", "nk->n", rows_of(3)),
    row("sum-odd-rows", "sum(a * b, axis=1)", "nk,k->n", rows_of(ODD)),
    row(
        "sum-to-few",
        "sum(a, axis=0)",
        "nk->k",
        {"n": N // 4, "k": 3},
        partial="sum(reshape(a, ({blocks}, -1, 3)), axis=1)",
    ),
    row("sum-turned", "sum(a * b.T, axis=1)", "nk,kn->n", rows_of(8192)),
    row("coil-combine", "sqrt(sum(abs(a)**2, axis=0))", "kn->n", rows_of(8), real_result=True),
    # Large graphs
    row(
        "six-outputs",
        "a + b, a - b, a * b, a / b, a * conj(b), a * a",
        "n,n->n",
        {"n": N // 2},
        results=6,
    ),
    row("200-ops", "x = a; " + "x = x*b + a; " * 100 + "x", "n,n->n", {"n": N}, memory_bound=False),
    # Other dtypes
    row("mixed", "a * b + c", "n,n,n->n", {"n": N}, fixed={"b": "float32", "c": "float16"}),
    row(
        "ci16",
        "mean(abs(a * b)**2, axis=1)",
        "nk,k->n",
        rows_of(4096),
        fixed={"a": "ci16"},
        real_result=True,
    ),
]
