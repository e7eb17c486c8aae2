"""Calls of scipy.signal and scipy.ndimage."""

from .program import Many, complex_, program, real, scipy_like


@program(x=complex_(Many(1 << 24)), preamble=complex_(160))
def find_preamble(xp, x, preamble):
    return abs(xp.correlate(x, preamble, mode="valid"))


@program(x=complex_(Many(32), 1000, 1000), psf=real(1, 63, 63))
def blur_by_fft(xp, x, psf):
    return scipy_like(xp, "signal").fftconvolve(x, psf, mode="same", axes=(1, 2))


@program(x=complex_(Many(1 << 24)))
def welch_spectrum(xp, x):
    return scipy_like(xp, "signal").welch(x, nperseg=256, return_onesided=False)[1]


@program(x=complex_(Many(4096), 4096))
def smooth_interferogram(xp, x):
    return scipy_like(xp, "ndimage").gaussian_filter(x, 3)


@program(x=real(Many(4096), 4096))
def despeckle(xp, x):
    return scipy_like(xp, "signal").medfilt(x, 3)


@program(x=complex_(2048, 2048), at=real(2, Many(2048), 4096))
def polar_reformat(xp, x, at):
    line = xp.arange(4096, dtype=at.dtype) / 2.01
    points = xp.stack([at[0] + line[: at.shape[1], None], at[1] + line])
    return scipy_like(xp, "ndimage").map_coordinates(x, points, order=1)


@program(x=complex_(Many(4096), 4000))
def fourier_resample(xp, x):
    return scipy_like(xp, "signal").resample(x, 6000, axis=1)


@program(x=real(Many(128), 512, 512))
def cosine_transform(xp, x):
    dct = scipy_like(xp, "fft").dct
    return dct(dct(x - 0.5, axis=1), axis=2)


@program(x=complex_(Many(2048), 4096), kernel=complex_(5, 5))
def grappa_kernel(xp, x, kernel):
    return scipy_like(xp, "signal").convolve2d(x, kernel, mode="same")


@program(x=complex_(Many(1 << 23)), y=complex_(Many(1 << 23)))
def long_cross_correlation(xp, x, y):
    return scipy_like(xp, "signal").fftconvolve(x, xp.conj(y[::-1]))


@program(x=complex_(Many(64), 1 << 18), h=real(96))
def resample_channels(xp, x, h):
    return scipy_like(xp, "signal").upfirdn(h, x, 4, 5)


@program(x=real(Many(1 << 24)))
def envelope(xp, x):
    return abs(scipy_like(xp, "signal").hilbert(x - 0.5))


@program(x=real(Many(8192), 4096))
def remove_trend(xp, x):
    return scipy_like(xp, "signal").detrend(x)


@program(x=complex_(Many(4096), 4096))
def local_peaks(xp, x):
    power = abs(x) ** 2
    return scipy_like(xp, "ndimage").maximum_filter(power, 5) - power
