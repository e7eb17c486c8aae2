"""Single steps of larger programs, where a peer has little to lose."""

from .program import Many, complex_, index, program, real


@program(x=complex_(Many(64), 128, 16, 256))
def reorder_cube(xp, x):
    return x.transpose(0, 3, 2, 1) * 2


@program(x=complex_(Many(1 << 22), 8))
def deinterleave_channels(xp, x):
    return xp.conj(x.T).copy()


@program(x=complex_(Many(1 << 25)))
def split_parts(xp, x):
    return xp.stack([x.real, x.imag], axis=-1)


@program(x=complex_(Many(1 << 22)))
def sample_and_hold(xp, x):
    return xp.repeat(x, 8)


@program(x=complex_(Many(128), 500, 500))
def reflect_edges(xp, x):
    return xp.pad(x, ((0, 0), (13, 13), (13, 13)), mode="reflect")


@program(a=complex_(Many(4096), 1000), b=complex_(Many(4096), 3001), c=complex_(Many(4096), 77))
def join_subbands(xp, a, b, c):
    return xp.concatenate([a, c, b, c, a, c, b], axis=1)


@program(x=complex_(Many(128), 511, 513))
def centre_image(xp, x):
    return xp.fft.fftshift(x, axes=(1, 2))


@program(x=complex_(8192, 4096), rows=index(Many(8192), below=8192))
def reorder_lines(xp, x, rows):
    return x[rows]


@program(x=complex_(Many(8192), 4096), order=index(4096, below=4096))
def deinterleaver(xp, x, order):
    return x[:, order]


@program(points=complex_(256), symbols=index(Many(1 << 24), below=256))
def modulate(xp, points, symbols):
    return points[symbols]


@program(x=complex_(Many(8192), 4096))
def strongest_cell(xp, x):
    return abs(x).argmax(), abs(x).max()


@program(x=complex_(Many(128), 512, 512))
def maximum_projection(xp, x):
    return abs(x).max(axis=0), abs(x).max(axis=1), abs(x).max(axis=2)


@program(x=complex_(Many(8192), 4096))
def row_variance(xp, x):
    return x.var(axis=1)


@program(x=complex_(Many(8192), 4096))
def standardise_columns(xp, x):
    return (x - x.mean(axis=0)) / x.std(axis=0)


@program(x=complex_(Many(1 << 22), 7))
def short_norms(xp, x):
    return x / xp.linalg.norm(x, axis=1, keepdims=True)


@program(x=complex_(Many(32), 1024, 1024))
def bin_pixels(xp, x):
    return x.reshape(-1, 256, 4, 256, 4).mean(axis=(2, 4))


@program(x=complex_(Many(8192), 4096))
def integrate_down_columns(xp, x):
    return xp.cumsum(x, axis=0)


@program(x=complex_(Many(1 << 20), 24))
def short_running_sums(xp, x):
    return xp.cumsum(x, axis=1)


@program(x=complex_(Many(8192), 2048))
def noise_floor(xp, x):
    return xp.median(abs(x), axis=1)


@program(x=complex_(Many(1 << 19), 32))
def ordered_statistic(xp, x):
    return xp.sort(abs(x), axis=1)[:, 24]


@program(x=complex_(Many(1 << 25)))
def rapp_amplifier(xp, x):
    return x / (1 + abs(x) ** 4.6) ** (1 / 4.6)


@program(x=complex_(Many(1 << 25)))
def goldstein_weight(xp, x):
    return x**0.75


@program(x=complex_(Many(1 << 25)))
def mix_down(xp, x):
    return x * xp.exp(-0.01j * xp.arange(len(x))).astype(x.dtype)


@program(x=complex_(Many(1 << 25)))
def quantise(xp, x):
    return xp.clip(xp.round(30 * x.real), -127, 127).astype(xp.int8)


@program(n=real(Many(1 << 24)), k=real(Many(1 << 24)))
def thin_film(xp, n, k):
    index = 1 + n + 1j * k
    cosine = xp.sqrt(1 - 0.25 / index**2)
    r, delay = (0.87 - index * cosine) / (0.87 + index * cosine), xp.exp(3j * index * cosine)
    return abs(r * (1 - delay) / (1 - r**2 * delay)) ** 2


@program(x=complex_(Many(128), 512, 512))
def field_gradient(xp, x):
    return tuple(xp.gradient(x, axis=(1, 2)))


@program(x=real(Many(1 << 24)), table=real(1000))
def lookup_curve(xp, x, table):
    return xp.interp(x, xp.arange(1000, dtype=x.dtype) / 512, table)


@program(c=complex_(12), x=complex_(Many(1 << 25)))
def evaluate_polynomial(xp, c, x):
    return xp.polyval(c, x / 4)


@program(x=complex_(Many(32), 1024, 1024))
def circular_aperture(xp, x):
    y = xp.arange(1024) - 512
    return xp.where(y**2 + y[:, None] ** 2 < 400**2, x, 0)


@program(x=complex_(Many(1024), 1024), shifts=real(24))
def phase_steps_last(xp, x, shifts):
    return xp.stack([x * xp.exp(1j * shifts[i]) for i in range(24)], axis=-1)


@program(x=complex_(Many(1 << 20)))
def delay_matrix(xp, x):
    return xp.stack([x[i : len(x) - 31 + i] for i in range(min(32, len(x) // 2))])


@program(x=complex_(Many(32), 1024, 1024))
def swap_quadrants(xp, x):
    top, bottom = x[:, :512], x[:, 512:]
    return xp.block([[bottom[..., 512:], bottom[..., :512]], [top[..., 512:], top[..., :512]]])


@program(x=complex_(Many(8192), 4096))
def phase_at_peak(xp, x):
    peak = abs(x).argmax(axis=1)[:, None]
    return x * xp.conj(xp.take_along_axis(x, peak, 1))


@program(x=complex_(Many(1 << 18), 100))
def log_sum_exp(xp, x):
    score = -(abs(x) ** 2)
    top = score.max(axis=1, keepdims=True)
    return top[:, 0] + xp.log(xp.exp(score - top).sum(axis=1))


@program(x=complex_(Many(1001), 37, 901))
def flagged_mean(xp, x):
    return xp.nanmean(xp.where(abs(x) > 3.001, xp.nan, x.real), axis=1)


@program(x=complex_(Many(1 << 25)))
def amplitude_histogram(xp, x):
    return xp.histogram(x.real + 1e-4, bins=128, range=(-4, 4))[0]


@program(x=complex_(Many(1 << 24)))
def display_limits(xp, x):
    return xp.percentile(abs(x), xp.asarray([1.0, 99.0]))


@program(x=complex_(9, Many(2048), 1024))
def median_stack(xp, x):
    return xp.median(x.real, axis=0)


@program(x=complex_(Many(32768), 512))
def rank_bins(xp, x):
    return xp.sort(x.real, axis=1)


@program(x=complex_(Many(64), 512, 512), ring=index(512 * 512, below=360))
def radial_profile(xp, x, ring):
    return xp.bincount(xp.tile(ring, len(x)), abs(x.reshape(-1)) ** 2, minlength=360)[:360]


@program(x=complex_(Many(128), 512, 512))
def hermitian_part(xp, x):
    return xp.triu(x + xp.conj(x).swapaxes(1, 2))


@program(x=complex_(Many(128), 512, 512))
def rotate_and_flip(xp, x):
    return xp.rot90(x, axes=(1, 2))[:, :, ::-1] + x[:, ::-1]


@program(x=complex_(Many(1 << 25)))
def keep_every_fifth(xp, x):
    return x[::5] * 2


@program(x=complex_(Many(32), 1024, 1024))
def cut_into_tiles(xp, x):
    return x.reshape(-1, 128, 8, 128, 8).swapaxes(2, 3).reshape(-1, 64) + 1


@program(x=complex_(Many(1 << 20), 16))
def product_of_sections(xp, x):
    return (1 + x / 8).prod(axis=1)


@program(steps=real(Many(1 << 24)))
def phase_noise(xp, steps):
    return xp.exp(1j * xp.cumsum((steps.astype(xp.float64) - 0.5) / 64)).astype(xp.complex128)


@program(x=complex_(Many(64), 64, 64, 64))
def laplacian_3d(xp, x):
    return sum(xp.roll(x, step, axis) for axis in (1, 2, 3) for step in (1, -1)) - 6 * x
