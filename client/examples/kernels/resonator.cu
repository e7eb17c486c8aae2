/* A one-pole filter along each row, y[n] = x[n] + pole * y[n - 1], with CUDA's own cuComplex. */
#include <cuComplex.h>

__global__ void resonate(const cuComplex *x, cuComplex *y, cuComplex pole, long long rows,
                         long long length)
{
    long long row = blockIdx.x * (long long)blockDim.x + threadIdx.x;
    if (row >= rows)
        return;
    cuComplex state = make_cuComplex(0, 0);
    for (long long i = row * length; i < (row + 1) * length; i++)
        y[i] = state = cuCfmaf(pole, state, x[i]);
}
