/* As much of CUDA as the FFT kernels use, for the host's compiler. */
#pragma once

#include <math.h>
#include <string.h>

#include "tests/fft/emulator.h"

#define __device__
#define __global__
#define __shared__
#define __grid_constant__
#define __noinline__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __builtin_assume(condition) static_cast<void>(condition)
#define __syncthreads() emulator_barrier(false)
#define __syncthreads_or emulator_barrier
#define __threadfence()
#define __ldcg(address) (*(address))
#define __stwb(address, value) (*(address) = (value))
#define __umulhi(a, b) static_cast<unsigned>(static_cast<uint64_t>(a) * (b) >> 32)

struct uint2 {
    unsigned words[2];
};

struct uint4 {
    unsigned words[4];
};

/* Named only by code that these kernels do not reach. */
unsigned long long __umul64hi(unsigned long long, unsigned long long);
unsigned __shfl_down_sync(unsigned, unsigned, int);
int __float2int_rz(float);
int __double2int_rz(double);

template <class T>
T min(T a, T b)
{
    return b < a ? b : a;
}

template <class T>
T max(T a, T b)
{
    return a < b ? b : a;
}

inline float __int_as_float(unsigned bits)
{
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

inline unsigned atomicInc(unsigned *counter, unsigned last)
{
    unsigned old = *counter;
    *counter = old < last ? old + 1 : 0;
    return old;
}

#define load load_in_ptx
#include "kernels/loops/memory.cuh"
#undef load

template <class T>
T load(const T *from)
{
    return *from;
}

#define load_pack load_pack_on_host
template <int WIDTH, class Stored>
Pack<Stored, WIDTH> load_pack(const Stored *from)
{
    return *reinterpret_cast<const Pack<Stored, WIDTH> *>(from);
}

template <class K, void (*kernel)(K)>
void call(const void *parameters)
{
    kernel(*static_cast<const K *>(parameters));
}
