"""Programs that users bring from radar, radio, MRI and optics."""

import numpy as np

from .workloads import CELLS, N, Target, Workload, pulse


def measured(peer, goal):
    return {"complex64": Target(goal / peer, goal)}


def fir(name, program, samples, taps, outputs, targets):
    sizes = {"n": samples, "k": taps, "m": outputs}
    return Workload(name, program, {"a": "n", "w": "k"}, "m", sizes, targets, local=True)


def image(name, program, targets, window=0, lost=0):
    """The result is shorter than the image by `lost` along each axis."""
    axes = {"a": "ij", "w": "kk"} if window else {"a": "ij"}
    sizes = {"i": 8192, "j": 8192, "k": window, "m": f"i - {lost}", "n": f"j - {lost}"}
    return Workload(name, program, axes, "mn", sizes, targets, stencil=True, shrinks="ij")


def shifted_slices(size):
    ends = [f"{start}:{start + 1 - size or ''}" for start in range(size)]
    return " + ".join(f"a[{rows}, {columns}]" for rows in ends for columns in ends)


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


def rebuild_eigh(a, w, v):
    """Only the lower triangle is read, and of the diagonal only the real part."""
    lower = np.tril(a, -1) + np.eye(a.shape[-1]) * a.real / 2
    return v * w[..., None, :] @ v.conj().mT, lower + lower.conj().mT


def rebuild_svd(a, u, s, vh):
    return u * s[..., None, :] @ vh, a


def rebuild_qr(a, q, r):
    return q @ r, a


def rebuild_solve(a, b, x):
    """Their relative difference is the backward error, which the condition number leaves alone."""
    size = np.linalg.norm(a) * np.linalg.norm(x)
    return 1 + np.linalg.norm(a @ x - b) / size, 1.0


def eigh(name, batch, order, targets):
    n = "n" if batch else ""
    return Workload(
        name,
        "w, v = eigh(a); w, v",
        {"a": f"{n}kk"},
        f"{n}kk",
        {"n": batch, "k": order},
        targets,
        dict.fromkeys(n, 8),
        factors=(f"{n}k", f"{n}kk"),
        rebuild=rebuild_eigh,
        shrinks=n or "k",
        memory_bound=False,
    )


def svd(name, axes, sizes, targets):
    batch = axes[:-2]
    return Workload(
        name,
        "u, s, vh = svd(a, full_matrices=False); u, s, vh",
        {"a": axes},
        axes,
        sizes,
        targets,
        {"n": 8},
        factors=(axes, f"{batch}k", f"{batch}kk"),
        rebuild=rebuild_svd,
        memory_bound=False,
    )


def solve(name, batch, order, sides, targets):
    n = "n" if batch else ""
    return Workload(
        name,
        "solve(a, b)",
        {"a": f"{n}kk", "b": f"{n}ks"},
        f"{n}ks",
        {"n": batch, "k": order, "s": sides},
        targets,
        dict.fromkeys(n, 8),
        factors=(f"{n}ks",),
        rebuild=rebuild_solve,
        shrinks=n or "k",
        memory_bound=False,
    )


def gradient(name, loss, by, by_hand, axes, sizes, targets, real):
    names = ", ".join(f"by_{x}" for x in by)
    return Workload(
        name,
        f"{names}, = grad({loss}, ({', '.join(by)},)); {names}",
        axes,
        axes[by[0]],
        sizes,
        targets,
        {"n": 2},
        loss=loss,
        by=by,
        by_hand=by_hand,
        fixed=dict.fromkeys(real, "float32"),
        real_result=by[0] in real,
    )


SOSFILT = "sosfilt(butter(8, 0.25, 'high', output='sos').astype(a.real.dtype), a)"

FIELD = [
    pulse("long_64k", 1 << 16, measured(2295, 1250)),
    pulse("long_1m", 1 << 20, measured(2372, 1280)),
    Workload(
        "prime",
        "ifft(fft(a) * h)",
        {"a": "nk", "h": "k"},
        "nk",
        {"n": 16384, "k": 4099},
        measured(9927, 2500),
        {"n": 3},
        memory_bound=False,
    ),
    Workload(
        "gps",
        "max(abs(ifft(fft(a) * h))**2, axis=1)",
        {"a": "nk", "h": "k"},
        "n",
        {"n": 32768, "k": 2046},
        measured(2495, 900),
        {"n": 16},
        real_result=True,
        memory_bound=False,
    ),
    Workload(
        "real_filter",
        "irfft(rfft(a) * h)",
        {"a": "nk", "h": "j"},
        "nk",
        {"n": 32768, "k": 4096, "j": 2049},
        measured(1906, 420),
        {"n": 3},
        fixed={"a": "float32"},
        real_result=True,
    ),
    Workload(
        "patches_128",
        "f = fft2(a * p); ifft2(f / abs(f) * w)",
        {"a": "nij", "p": "ij", "w": "nij"},
        "nij",
        {"n": 4096, "i": 128, "j": 128},
        measured(2653, 750),
        {"n": 3},
    ),
    Workload("cumsum", "cumsum(a)", {"a": "n"}, "n", {"n": N}, measured(752, 430)),
    Workload("sosfilt_long", SOSFILT, {"a": "n"}, "n", {"n": N}, measured(51999, 900), local=True),
    Workload(
        "sosfilt_rows",
        SOSFILT,
        {"a": "nk"},
        "nk",
        {"n": 4096, "k": 16384},
        measured(12997, 700),
        {"n": 3},
    ),
    fir("fir_33", "convolve(a, w, mode='same')", N, 33, "n", measured(1977, 420)),
    fir("fir_1025", "convolve(a, w, mode='same')", N, 1025, "n", measured(3459, 620)),
    fir("decimate_10", "upfirdn(w, a, 1, 10)", N, 201, "(n + 209) // 10", measured(1495, 330)),
    fir("resample_3_2", "upfirdn(w, a, 3, 2)", N // 2, 61, "(3*n + 59) // 2", measured(724, 350)),
    image("box_5x5", shifted_slices(5), measured(473, 430), lost=4),
    image("uniform_filter", "uniform_filter(a, 9)", measured(2411, 500)),
    image("convolve2d", "convolve2d(a, w, mode='same')", measured(2644, 500), window=7),
    Workload(
        "stft",
        "stft(a, nperseg=1024, noverlap=768, return_onesided=False)[2]",
        {"a": "n"},
        "km",
        {"n": N // 4, "k": 1024, "m": "(n + 255) // 256 + 1"},
        measured(692, 300),
        local=True,
    ),
    Workload(
        "hilbert",
        "hilbert(a)",
        {"a": "nk"},
        "nk",
        {"n": 16384, "k": 4096},
        measured(1830, 400),
        {"n": 3},
        fixed={"a": "float32"},
    ),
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
    eigh("eigh_8", 65536, 8, measured(3457, 700)),
    eigh("eigh_32", 8192, 32, measured(4944, 3500)),
    eigh("eigh_2048", 0, 2048, measured(28998, 30000)),
    svd("svd_32x8", "nmk", {"n": 16384, "m": 32, "k": 8}, measured(12590, 1000)),
    svd("svd_tall", "nk", {"n": 1 << 20, "k": 32}, measured(9602, 2500)),
    solve("solve_32", 16384, 32, 1, measured(660, 330)),
    solve("solve_4096", 0, 4096, 16, measured(18843, 19500)),
    Workload(
        "qr_64x16",
        "q, r = qr(a); q, r",
        {"a": "nmk"},
        "nmk",
        {"n": 4096, "m": 64, "k": 16},
        measured(2592, 300),
        {"n": 8},
        factors=("nmk", "nkk"),
        rebuild=rebuild_qr,
        memory_bound=False,
    ),
    Workload(
        "backproject",
        "r = sqrt((x - u[:, None, None])**2 + (y[:, None] - v[:, None, None])**2 + 1); "
        "t = 32 * r; k = floor(t); i = astype(k, int64); f = t - k; "
        "near = take_along_axis(a[:, None], i, 2); far = take_along_axis(a[:, None], i + 1, 2); "
        "sum((near * (1 - f) + far * f) * exp(40j * r), axis=0)",
        {"a": "nm", "u": "n", "v": "n", "y": "j", "x": "k"},
        "jk",
        {"n": 256, "m": 128, "j": 1024, "k": 512},
        measured(2687, 550),
        {"j": 16, "k": 16},
        fixed=dict.fromkeys("uvxy", "float32"),
        memory_bound=False,
    ),
    Workload(
        "normalise",
        "a / max(abs(a), axis=1, keepdims=True)",
        {"a": "nk"},
        "nk",
        {"n": 16384, "k": 4096},
        measured(536, 380),
        {"n": 3},
    ),
    Workload(
        "beamform",
        "abs(b @ a)**2",
        {"a": "kn", "b": "mk"},
        "mn",
        {"m": 32, "k": 64, "n": 1 << 20},
        measured(548, 420),
        {"n": 64},
        real_result=True,
        memory_bound=False,
    ),
    gradient(
        "grad_hologram",
        "mean((abs(ifft2(fft2(exp(1j * a)) * h))**2 - t)**2)",
        ("a",),
        "x = exp(1j * a); u = ifft2(fft2(x) * h); y = ifft2(fft2((abs(u)**2 - t) * u) * conj(h)); "
        "(y * conj(x)).imag * (4 / len(a.ravel()))",
        {"a": "nij", "h": "ij", "t": "nij"},
        {"n": 16, "i": 1024, "j": 1024},
        measured(1782, 750),
        real="at",
    ),
    gradient(
        "grad_ptycho",
        "sum((abs(fft2(a * p)) - m)**2)",
        ("a", "p"),
        "f = fft2(a * p); y = ifft2(f - m * f / abs(f)) * (2 * len(p.ravel())); "
        "y * conj(p), sum(y * conj(a), axis=0)",
        {"a": "nij", "p": "ij", "m": "nij"},
        {"n": 4096, "i": 128, "j": 128},
        measured(3115, 1100),
        real="m",
    ),
]
