/* A second-order phase-locked loop along each row, with <c32/complex.cuh>. It turns a carrier back
 * onto the real axis. Samples are stored as complex32, and the loop runs in float. */
#include <c32/complex.cuh>

using sample = c32::complex<c32::half>;

__global__ void phase_lock(const sample *x, sample *y, float gain, long long rows, long long length)
{
    long long row = blockIdx.x * (long long)blockDim.x + threadIdx.x;
    if (row >= rows)
        return;
    c32::complex<float> oscillator = 1;
    float frequency = 0;
    for (long long i = row * length; i < (row + 1) * length; i++) {
        c32::complex<float> mixed = x[i] * conj(oscillator);
        y[i] = sample(mixed);
        float error = arg(mixed);
        frequency += gain * gain / 4 * error;
        oscillator = sign(oscillator * c32::polar(1.0f, frequency + gain * error));
    }
}
