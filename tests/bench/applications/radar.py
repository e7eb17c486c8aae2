"""Radar and sonar."""

from .program import Many, complex_, program, real


@program(x=complex_(Many(64), 128, 4000))
def mti_canceller(xp, x):
    return abs(x[:, 2:] - 2 * x[:, 1:-1] + x[:, :-2]) ** 2


@program(x=complex_(Many(64), 16, 128, 256), w=real(256), v=real(128))
def fmcw_range_doppler(xp, x, w, v):
    ranges = xp.fft.fft((x - x.mean(axis=-1, keepdims=True)) * w)
    cube = xp.fft.fftshift(xp.fft.fft(ranges * v[:, None], axis=2), axes=2)
    return 10 * xp.log10((abs(cube) ** 2).sum(axis=1))


@program(x=complex_(Many(16), 12, 128, 256))
def fmcw_angles(xp, x):
    return abs(xp.fft.fftshift(xp.fft.fft(x, n=64, axis=1), axes=1))


@program(x=complex_(Many(32), 250, 4096))
def clutter_removal(xp, x):
    return abs(xp.fft.fft(x - x.mean(axis=1, keepdims=True), axis=1))


@program(x=complex_(Many(8192), 4096))
def cfar_by_cumsum(xp, x):
    power = abs(x) ** 2
    total = xp.cumsum(power, axis=1)
    noise = total[:, 16:-21] - total[:, :-37] + total[:, 37:] - total[:, 21:-16]
    return power[:, 19:-18] * 32 / noise


@program(x=complex_(Many(512), 64, 1000))
def pulse_pair(xp, x):
    lag = (x[:, 1:] * xp.conj(x[:, :-1])).mean(axis=1)
    power = (abs(x) ** 2).mean(axis=1)
    return xp.angle(lag), xp.sqrt(abs(xp.log(power / abs(lag))))


@program(x=complex_(4096, 8192), f=real(4096), t=real(8192))
def chirp_scaling(xp, x, f, t):
    s = xp.fft.fft(x, axis=0) * xp.exp(3j * f[:, None] * (t - f[:, None]) ** 2)
    s = xp.fft.ifft(xp.fft.fft(s) * xp.exp(5j * t**2 / (1 + f[:, None])))
    return xp.fft.ifft(s * xp.exp(7j * t * xp.sqrt(1 - f[:, None] ** 2 / 2)), axis=0)


@program(x=complex_(Many(8192), 4096), t=real(Many(8192)))
def range_migration(xp, x, t):
    position = xp.arange(4000, dtype=t.dtype) + 64 * t[:, None]
    below = xp.floor(position)
    i, share = below.astype(xp.int32), position - below
    return xp.take_along_axis(x, i, 1) * (1 - share) + xp.take_along_axis(x, i + 1, 1) * share


@program(a=complex_(Many(1024), 4, 2048, 2), b=complex_(Many(1024), 4, 2048, 2))
def multilook_coherence(xp, a, b):
    cross = (a * xp.conj(b)).sum(axis=(1, 3))
    return cross / xp.sqrt((abs(a) ** 2).sum(axis=(1, 3)) * (abs(b) ** 2).sum(axis=(1, 3)))


@program(x=complex_(Many(8192), 4096))
def phase_gradient_autofocus(xp, x):
    g = xp.fft.ifft(x)
    phase = xp.cumsum(xp.angle((g[:, 1:] * xp.conj(g[:, :-1])).sum(axis=0) + 100))
    return xp.fft.fft(g * xp.exp(-1j * xp.concatenate([phase[:1] * 0, phase])))


@program(x=complex_(Many(4096), 16, 256), s=complex_(16, 181))
def capon_spectrum(xp, x, s):
    covariance = x @ xp.conj(x).swapaxes(1, 2) / 256
    return 1 / xp.einsum("ia,nij,ja->na", xp.conj(s), xp.linalg.inv(covariance), s).real


@program(x=complex_(Many(2048), 2048, 3))
def polarimetric_coherency(xp, x):
    k = xp.stack([x[..., 0] + x[..., 2], x[..., 0] - x[..., 2], 2 * x[..., 1]], axis=-1)
    return k[..., :, None] * xp.conj(k[..., None, :]) / 2


@program(a=complex_(Many(2048), 8192), b=complex_(Many(2048), 8192))
def cross_ambiguity(xp, a, b):
    lags = xp.fft.ifft(xp.fft.fft(a) * xp.conj(xp.fft.fft(b)))[:, :512]
    return abs(xp.fft.fftshift(xp.fft.fft(lags, axis=0), axes=0))


@program(x=complex_(Many(8192), 4096))
def image_entropy(xp, x):
    share = abs(x) ** 2 / (abs(x) ** 2).sum()
    return -(share * xp.log(share + 1e-30)).sum()


@program(x=complex_(Many(4096), 64, 128), w=complex_(128, 64, 32))
def wideband_beams(xp, x, w):
    return (abs(xp.einsum("tmf,fmb->tbf", x, w)) ** 2).mean(axis=0)


@program(x=complex_(Many(8192), 4096))
def quicklook(xp, x):
    decibels = 20 * xp.log10(abs(x.T) + 1e-6)
    return xp.clip((decibels - decibels.max() + 50) / 50, 0, 1)


@program(x=complex_(Many(32), 256, 3000), chirp=complex_(400), w=real(256, 1))
def pulse_doppler(xp, x, chirp, w):
    matched = xp.fft.ifft(xp.fft.fft(x, n=3456) * xp.conj(xp.fft.fft(chirp, n=3456)))[..., :3000]
    return abs(xp.fft.fftshift(xp.fft.fft(matched * w, axis=1), axes=1))


@program(x=complex_(Many(6000), 5000), t=real(5000))
def stretch_processing(xp, x, t):
    return 10 * xp.log10(abs(xp.fft.fft(x * xp.exp(-50j * t**2))) ** 2 + 1)


@program(x=complex_(Many(8192), 64, 64))
def goldstein_patches(xp, x):
    spectrum = xp.fft.fft2(x)
    return xp.fft.ifft2(spectrum * xp.sqrt(abs(spectrum)))


@program(h=complex_(Many(2048), 8, 1000), v=complex_(Many(2048), 8, 1000))
def dual_polarisation_moments(xp, h, v):
    across, down = (abs(h) ** 2).mean(axis=1), (abs(v) ** 2).mean(axis=1)
    cross = (h * xp.conj(v)).mean(axis=1)
    return xp.stack([10 * xp.log10(across / down), abs(cross) / xp.sqrt(across * down)])


@program(x=complex_(Many(1024), 24, 600), s=complex_(24, 1))
def sample_matrix_inversion(xp, x, s):
    covariance = x @ xp.conj(x).swapaxes(1, 2)
    weights = xp.linalg.solve(covariance, xp.broadcast_to(s, (len(x), 24, 1)))
    return xp.conj(weights).swapaxes(1, 2) @ x


@program(x=complex_(Many(4096), 8192))
def subaperture_looks(xp, x):
    bands = xp.fft.fft(x).reshape(-1, 4, 2048)
    return (abs(xp.fft.ifft(bands)) ** 2).mean(axis=1)
