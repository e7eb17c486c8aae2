"""Products in the shapes that arrays of sensors give."""

from .program import Many, complex_, program, real


@program(w=complex_(16), x=complex_(16, Many(1 << 21)))
def one_beam(xp, w, x):
    return xp.conj(w) @ x


@program(w=complex_(16, 16), x=complex_(16, Many(1 << 21)))
def noise_prewhitening(xp, w, x):
    return w @ x


@program(w=complex_(256, 12), x=complex_(12, Many(1 << 17)))
def many_beams(xp, w, x):
    return w @ x


@program(x=complex_(8, Many(1 << 22)))
def array_covariance(xp, x):
    return x @ xp.conj(x).T


@program(x=complex_(Many(1 << 20), 32))
def coil_covariance(xp, x):
    return xp.conj(x).T @ x


@program(w=complex_(Many(16384), 16, 64), x=complex_(Many(16384), 64, 14))
def massive_mimo_combining(xp, w, x):
    return w @ x


@program(a=complex_(Many(16384), 32, 32), b=complex_(Many(16384), 32, 32))
def transfer_matrices(xp, a, b):
    return a @ b


@program(a=complex_(Many(8192), 4096), y=complex_(Many(8192)), x=complex_(4096))
def normal_equations_residual(xp, a, y, x):
    return xp.conj(a).T @ (y - a @ x)


@program(basis=real(64, 512), x=complex_(512, Many(65536)))
def real_basis(xp, basis, x):
    return basis @ x


@program(w=complex_(256, 256, 12, 12), x=complex_(Many(32), 256, 256, 12))
def voxelwise_operator(xp, w, x):
    return xp.einsum("xyij,nxyj->nxyi", w, x)


@program(x=complex_(16, Many(16), 96, 96))
def voxelwise_covariance(xp, x):
    return xp.einsum("itxy,jtxy->xyij", x, xp.conj(x))


@program(t=real(Many(8192)), r=real(4096), x=complex_(4096, 16))
def direct_nudft(xp, t, r, x):
    return xp.exp(-40j * xp.outer(t, r)) @ x


@program(s=complex_(Many(1 << 17), 32), r=complex_(32, 32))
def bartlett_spectrum(xp, s, r):
    return ((xp.conj(s) @ r) * s).sum(axis=1).real


@program(a=complex_(Many(1 << 22), 3), b=complex_(Many(1 << 22), 3))
def poynting_vector(xp, a, b):
    return xp.cross(a, xp.conj(b)).real


@program(a=complex_(Many(1 << 21), 2, 2))
def invert_jones(xp, a):
    return xp.linalg.inv(a + 9 * xp.eye(2, dtype=a.dtype))


@program(x=complex_(Many(1 << 18), 96), mix=real(96, 24))
def real_projection(xp, x, mix):
    return x @ mix


@program(steering=complex_(Many(2048), 8), x=complex_(8, 16384))
def scan_many_angles(xp, steering, x):
    return (abs(steering @ x) ** 2).mean(axis=1)


@program(a=complex_(Many(1 << 20), 3, 3), b=complex_(Many(1 << 20), 3, 3))
def wishart_distance(xp, a, b):
    return xp.trace(a @ b, axis1=1, axis2=2).real


@program(a=complex_(Many(1 << 18), 3, 3))
def scattering_entropy(xp, a):
    return xp.linalg.eigvalsh(a @ xp.conj(a).swapaxes(1, 2))


@program(w=complex_(Many(2048), 4, 64), x=complex_(Many(2048), 64, 256))
def subcarrier_beams(xp, w, x):
    return w @ x


@program(w=complex_(Many(4096), 24, 6), x=complex_(Many(4096), 6, 300))
def precode(xp, w, x):
    return w @ x


@program(a=complex_(Many(96), 96), b=complex_(64, 48))
def planar_array_manifold(xp, a, b):
    return xp.kron(a, b)


@program(u=complex_(Many(65536), 20), s=real(20), v=complex_(20, 400))
def low_rank_series(xp, u, s, v):
    return (u * s) @ v


@program(x=complex_(Many(64), 20, 160, 160), w=complex_(10, 20))
def virtual_coils(xp, x, w):
    return xp.einsum("vc,ncxy->nvxy", w, x)


@program(a=complex_(Many(1000), 1001), b=complex_(1001, 999))
def odd_product(xp, a, b):
    return a @ xp.conj(b)
