/* The GPU's kernels for eigh and svd, compiled for the host. test_spectral_on_host.py appends a
 * KERNEL line for each case. */
#define spectral_shared fft_shared /* the emulator's shared memory */
#include "tests/fft/device.hpp"

/* Named only by code that these kernels do not reach. */
c32_uint atomicAdd(c32_uint *, c32_uint);

/* Every warp that is still running must shuffle as often as the others. */
template <class T>
T __shfl_sync(unsigned, T x, int lane, int lanes)
{
    static T offered[1024];
    offered[threadIdx.x] = x;
    __syncthreads();
    x = offered[threadIdx.x / lanes * lanes + lane % lanes];
    __syncthreads();
    return x;
}

#include "kernels/linalg/spectral/decompose.cuh"
#include "kernels/linalg/spectral/library.cuh"

/* What the code generator writes, with a dense operand. */
template <class T, int M, int N, int MATRICES, bool TWO_BLOCKS, int SHARERS>
struct Parameters {
    using Value = T;
    static constexpr int ROWS = M, COLUMNS = N, VECTORS = MATRICES > 0, IN_SHARED = true;
    static constexpr int SPLIT = TWO_BLOCKS, PARTS = SHARERS;
    static constexpr int ELEMENTS =
        N * (SPECTRAL_LEADING(M, PARTS) + (MATRICES == 2 && !SPLIT) * SPECTRAL_LEADING(N, PARTS));
    static constexpr unsigned BYTES =
        SPECTRAL_STATE_BYTES(N, sizeof(linalg::RealOf<T>)) + ELEMENTS * sizeof(T);

    c32_int batch, per_block;
    const T *a;
    linalg::RealOf<T> *result0;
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
                            k->per_block * SPECTRAL_THREADS(K::COLUMNS, K::PARTS),                 \
                            k->per_block * K::BYTES, backwards);                                   \
    }

/* The copies around cuSOLVER's gesvd in double, for the matrices of complex64 that are redone. */
struct Copies {
    static constexpr int RESCALED = true, RETRY = true, MATRICES = 2, FLOOR = -200;
    static constexpr int ASCENDING = false;
    c32_int batch, columns, rows;
    const c32_cfloat *a;
    c32_cdouble *copy;
    double *values;
    c32_cdouble *vectors, *right_vectors;
    float *result0;
    c32_cfloat *result2, *result3;
    int *result1, *redo;

    c32_cfloat operand0(c32_int matrix, int row, int column) const
    {
        return a[(matrix * columns + row) * rows + column];
    }
};

struct Check {
    c32_int batch, columns, rows;
    c32_cfloat *vectors;
    c32_cdouble *image;
    int *redo;
};

#define LIBRARY_KERNEL(name, K, threads_per_matrix)                                                \
    extern "C" void name(const K *k)                                                               \
    {                                                                                              \
        emulator_run_blocks([](const void *k) { linalg::spectral::name(*(const K *)k); }, k,       \
                            k->batch *(threads_per_matrix) / LINALG_THREADS + 1, LINALG_THREADS,   \
                            0, false);                                                             \
    }

LIBRARY_KERNEL(copy_to_library, Copies, k->rows * k->columns)
LIBRARY_KERNEL(copy_from_library, Copies, k->rows * k->columns)
LIBRARY_KERNEL(multiply_probe, Check, 32 * k->rows)
LIBRARY_KERNEL(check_probe, Check, 32 * k->columns)
