/* The pulse-pair estimate of a weather radar, with <cuda/std/complex>. Each row holds the echoes of
 * one range gate as complex32, and gives its mean power and its Doppler shift in radians a pulse.
 */
#include <cuda/std/complex>
#include <cuda_fp16.h>

using cuda::std::complex;

/* One warp a row. */
__global__ void pulse_pair(const complex<__half> *echoes, float *power, float *doppler, int pulses)
{
    const complex<__half> *row = echoes + blockIdx.x * (long long)pulses;
    float energy = 0;
    complex<float> lag = 0;
    for (int i = threadIdx.x; i < pulses; i += warpSize) {
        complex<float> echo = row[i];
        energy += norm(echo);
        if (i > 0)
            lag += echo * conj(complex<float>(row[i - 1]));
    }
    for (int step = warpSize / 2; step > 0; step /= 2) {
        energy += __shfl_down_sync(~0U, energy, step);
        lag += complex<float>(__shfl_down_sync(~0U, lag.real(), step),
                              __shfl_down_sync(~0U, lag.imag(), step));
    }
    if (threadIdx.x == 0) {
        power[blockIdx.x] = energy / pulses;
        doppler[blockIdx.x] = arg(lag);
    }
}
