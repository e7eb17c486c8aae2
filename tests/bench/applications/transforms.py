"""Transforms at the lengths and along the axes that instruments give."""

from .program import Many, complex_, index, program, real


@program(x=complex_(Many(2048), 16368), h=complex_(16368))
def gps_at_16_mhz(xp, x, h):
    return abs(xp.fft.ifft(xp.fft.fft(x) * h))


@program(x=complex_(Many(640), 50000), h=complex_(50000))
def long_pulses(xp, x, h):
    return xp.fft.ifft(xp.fft.fft(x) * h)


@program(x=complex_(Many(1 << 25)))
def whole_capture_spectrum(xp, x):
    return abs(xp.fft.fftshift(xp.fft.fft(x)))


@program(x=real(Many(24_000_000)))
def whole_recording_spectrum(xp, x):
    return xp.fft.rfft(x - 0.5)


@program(x=complex_(Many(3200), 10007))
def prime_rows(xp, x):
    return xp.fft.fft(x)


@program(x=complex_(Many(40000), 839), root=complex_(839))
def random_access_preambles(xp, x, root):
    return xp.fft.ifft(x * xp.conj(root), n=1024)


@program(x=complex_(Many(2_700_000), 12))
def resource_blocks(xp, x):
    return xp.fft.ifft(x)


@program(x=complex_(8, Many(1 << 22)))
def butler_matrix(xp, x):
    return xp.fft.fft(x, axis=0)


@program(x=complex_(Many(1 << 21), 16))
def channels_last(xp, x):
    return xp.fft.fft(x, axis=0)


@program(x=complex_(Many(4096), 4096, 2))
def two_polarisations(xp, x):
    return xp.fft.fft(x, axis=1)


@program(x=complex_(6000, 6000))
def large_scene(xp, x):
    return xp.fft.fft2(x)


@program(x=complex_(Many(128), 513, 513))
def odd_grid(xp, x):
    return xp.fft.fft2(x)


@program(x=complex_(Many(512), 257, 257))
def prime_grid(xp, x):
    return xp.fft.ifft2(x)


@program(x=complex_(Many(128), 64, 64, 64))
def small_volumes(xp, x):
    return xp.fft.fftn(x, axes=(1, 2, 3))


@program(x=complex_(Many(2048), 128, 128))
def detector_frames(xp, x):
    return xp.fft.fft2(x)


@program(x=real(Many(64), 1000, 1000))
def real_images(xp, x):
    return xp.fft.rfft2(x - 0.5)


@program(x=real(Many(65536), 1001))
def odd_real_rows(xp, x):
    return xp.fft.rfft(x - 0.5)


@program(x=real(2048, Many(32768)))
def real_columns(xp, x):
    return xp.fft.rfft(x - 0.5, axis=0)


@program(x=complex_(Many(512), 65537))
def long_real_inverse(xp, x):
    return xp.fft.irfft(x)


@program(x=complex_(Many(8192), 4096))
def corner_turn(xp, x):
    return xp.fft.fft(xp.fft.fft(x).T)


@program(x=complex_(Many(4096), 1000))
def upsampled_peak(xp, x):
    return abs(xp.fft.fft(x, n=16384)).max(axis=1)


@program(x=real(Many(1024), 44100), h=complex_(22051))
def seconds_of_sound(xp, x, h):
    return xp.fft.irfft(xp.fft.rfft(x - 0.5) * h)


@program(x=complex_(Many(8), 1_000_003))
def long_prime(xp, x):
    return xp.fft.fft(x)


@program(x=complex_(Many(2), 1 << 24))
def zoom_spectrometer(xp, x):
    return abs(xp.fft.fft(x)) ** 2


@program(x=complex_(Many(10000), 3125))
def powers_of_five(xp, x):
    return xp.fft.ifft(x)


@program(x=complex_(Many(500_000), 67))
def short_primes(xp, x):
    return xp.fft.fft(x)


@program(x=complex_(Many(300), 320, 360))
def one_volume(xp, x):
    return xp.fft.fftn(x)


@program(x=real(Many(3000), 4000, 3))
def colour_image(xp, x):
    return xp.fft.rfft2(x - 0.5, axes=(0, 1))


@program(x=complex_(Many(64), 768, 513))
def real_screens(xp, x):
    return xp.fft.irfft2(x)


@program(x=complex_(512, 512), h=complex_(512, 512))
def one_small_field(xp, x, h):
    return abs(xp.fft.ifft2(xp.fft.fft2(x) * h)) ** 2


@program(x=complex_(1 << 18), h=complex_(1 << 18))
def one_short_capture(xp, x, h):
    return abs(xp.fft.ifft(xp.fft.fft(x) * xp.conj(xp.fft.fft(h)))).max()


@program(x=complex_(Many(128), 16, 16, 32, 32))
def scan_and_detector_axes(xp, x):
    return xp.fft.fftn(x, axes=(1, 2, 3, 4))


@program(x=complex_(Many(16384), 2048), bins=index(64, below=2048))
def chosen_bins(xp, x, bins):
    return xp.fft.fft(x)[:, bins]


@program(k=complex_(12, Many(8), 512, 512))
def coil_by_coil(xp, k):
    return xp.stack([xp.fft.ifft2(coil) for coil in k])
