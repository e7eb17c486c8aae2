/* The GPU's kernels for eigh and svd, compiled for the host. test_spectral_on_host.py appends a
 * KERNEL line for each case. */
#define spectral_shared fft_shared /* the emulator's shared memory */
#include "tests/fft/device.hpp"

/* Named only by code that these kernels do not reach. */
template <class T>
T __shfl_sync(unsigned, T, int, int);
c32_uint atomicAdd(c32_uint *, c32_uint);

template <class Real>
Real rsqrt(Real x)
{
    return 1 / sqrt(x);
}

#include "kernels/linalg/spectral/decompose.cuh"
#include "kernels/linalg/spectral/library.cuh"

/* What the code generator writes, with a dense operand. */
template <class T, int M, int N, int MATRICES, bool TWO_BLOCKS>
struct Parameters {
    using Value = T;
    static constexpr int ROWS = M, COLUMNS = N, VECTORS = MATRICES > 0, IN_SHARED = true;
    static constexpr int SPLIT = TWO_BLOCKS;
    static constexpr int ELEMENTS =
        SPECTRAL_ELEMENTS(M, N) + (MATRICES == 2 && !SPLIT ? SPECTRAL_ELEMENTS(N, N) : 0);
    static constexpr unsigned BYTES =
        SPECTRAL_STATE_BYTES(N, sizeof(T), sizeof(linalg::spectral::RealOf<T>)) +
        ELEMENTS * sizeof(T);

    c32_int batch, per_block;
    const T *a;
    linalg::spectral::RealOf<T> *result0;
    int *result1;
    T *result2, *result3;

    T operand0(c32_int matrix, int row, int column) const
    {
        return a[(matrix * N + row) * M + column];
    }
};

#define KERNEL(name, function, ...)                                                                \
    extern "C" void name(const Parameters<__VA_ARGS__> *k, bool backwards)                         \
    {                                                                                              \
        using K = Parameters<__VA_ARGS__>;                                                         \
        emulator_run_blocks([](const void *k) { linalg::spectral::function(*(const K *)k); }, k,   \
                            (k->batch + k->per_block - 1) / k->per_block << K::SPLIT,              \
                            k->per_block * K::COLUMNS, k->per_block * K::BYTES, backwards);        \
    }

/* The copies around cuSOLVER's gesvd, for complex64. */
struct Copies {
    static constexpr int RESCALED = true, MATRICES = 2;
    c32_int batch, columns, rows;
    const c32_cfloat *a;
    c32_cdouble *copy;
    double *values;
    c32_cdouble *vectors, *right_vectors;
    float *result0;
    c32_cfloat *result2, *result3;

    c32_cfloat operand0(c32_int matrix, int row, int column) const
    {
        return a[(matrix * columns + row) * rows + column];
    }
};

extern "C" void copy_for_library(const Copies *k, bool back)
{
    void (*to)(const void *) = [](const void *k) {
        linalg::spectral::copy_to_library(*(const Copies *)k);
    };
    void (*from)(const void *) = [](const void *k) {
        linalg::spectral::copy_from_library(*(const Copies *)k);
    };
    emulator_run_blocks(back ? from : to, k, k->batch * k->rows * k->columns / LINALG_THREADS + 1,
                        LINALG_THREADS, 0, false);
}
