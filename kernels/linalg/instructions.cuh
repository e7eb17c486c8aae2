/* The 16-bit tensor-core instructions: wgmma on sm_90, and the same interface over mma.sync on
 * other GPUs. */
#pragma once

#include "kernels/linalg/pipeline.cuh"

namespace linalg
{

/* multiply(sums, a, stage, k) adds a real product of 16-bit values to a warp's sums:
 * (16, 2 * COUNT) += (16, 16) by (16, 2 * COUNT). The second operand is the stage, from `k`.
 * With g = lane / 4 and t = lane % 4, a lane holds
 *   in a[i]        row g + 8 (i % 2), and the pair of columns t + 4 (i / 2);
 *   in sums[i]     row g + 8 (i / 2 % 2), and column 8 (i / 4) + 2 t + i % 2.
 * Four warps call it together, between multiply_begin and multiply_commit. It may go on using the
 * registers and the stage until multiply_wait. */
#ifdef __CUDA_ARCH_FEAT_SM90_ALL

C32_INLINE void multiply_begin()
{
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

C32_INLINE void multiply_commit()
{
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <int PENDING>
C32_INLINE void multiply_wait()
{
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
}

#define SUMS_4(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define SUMS_8(i) SUMS_4(i), SUMS_4(i + 4)
#define SUMS_16(i) SUMS_8(i), SUMS_8(i + 8)
#define SUMS_32(i) SUMS_16(i), SUMS_16(i + 16)
#define SUMS_64(i) SUMS_32(i), SUMS_32(i + 32)
#define NAMES_4 "%0,%1,%2,%3"
#define NAMES_8 NAMES_4 ",%4,%5,%6,%7"
#define NAMES_16 NAMES_8 ",%8,%9,%10,%11,%12,%13,%14,%15"
#define NAMES_32 NAMES_16 ",%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31"
#define NAMES_64                                                                                   \
    NAMES_32 ",%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47"                    \
             ",%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63"
#define WGMMA(count, shape, types, operands)                                                       \
    asm volatile("wgmma.mma_async.sync.aligned." shape ".f32." types " {" NAMES_##count            \
                 "}, " operands ", 1, 1, 1, 0;"                                                    \
                 : SUMS_##count(0)                                                                 \
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(descriptor))
#define WGMMA_FOR(count, shape, operands)                                                          \
    if constexpr (COUNT == count && BFLOAT)                                                        \
        WGMMA(count, shape, "bf16.bf16", operands);                                                \
    else if constexpr (COUNT == count)                                                             \
    WGMMA(count, shape, "f16.f16", operands)

template <bool BFLOAT, int COUNT>
C32_INLINE void multiply(float (&sums)[COUNT], const unsigned (&a)[4], const char *stage, int k)
{
    /* The 128-byte swizzle, the distance between groups of eight rows, and the start, in 16s. */
    unsigned start = (unsigned(__cvta_generic_to_shared(stage)) & 0x3ffff) / 16 + k / 4;
    c32_uint descriptor =
        1ull << 62 | c32_uint(8 * STAGE_ROW_BYTES / 16) << 32 | (start + (1 << 16));
    WGMMA_FOR(4, "m64n8k16", "{%4,%5,%6,%7}, %8");
    WGMMA_FOR(8, "m64n16k16", "{%8,%9,%10,%11}, %12");
    WGMMA_FOR(16, "m64n32k16", "{%16,%17,%18,%19}, %20");
    WGMMA_FOR(32, "m64n64k16", "{%32,%33,%34,%35}, %36");
    WGMMA_FOR(64, "m64n128k16", "{%64,%65,%66,%67}, %68");
}

#else

C32_INLINE void multiply_begin() {}

C32_INLINE void multiply_commit() {}

template <int PENDING>
C32_INLINE void multiply_wait()
{
}

#define MMA(types)                                                                                 \
    asm("mma.sync.aligned.m16n8k8.row.col.f32." types                                              \
        ".f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"                                        \
        : "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])                   \
        : "r"(a[2 * half]), "r"(a[2 * half + 1]), "r"(b))

template <bool BFLOAT, int COUNT>
C32_INLINE void multiply(float (&sums)[COUNT], const unsigned (&a)[4], const char *stage, int k)
{
#pragma unroll
    for (int half = 0; half < 2; half++) {
        const char *first =
            stage + swizzled(threadIdx.x % 32 / 4, 4 * (k + 4 * half + threadIdx.x % 4));
#pragma unroll
        for (int i = 0; i < COUNT; i += 4) {
            unsigned b = *(const unsigned *)(first + 2 * i * STAGE_ROW_BYTES);
            if constexpr (BFLOAT)
                MMA("bf16.bf16");
            else
                MMA("f16.f16");
        }
    }
}

#endif

/* Keeps the compiler from moving other uses of the registers across this point. */
template <int COUNT>
C32_INLINE void pin(float (&sums)[COUNT])
{
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        asm volatile("" : "+f"(sums[i])::"memory");
}

template <int COUNT>
C32_INLINE void pin(unsigned (&a)[COUNT])
{
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        asm volatile("" : "+r"(a[i])::"memory");
}

} // namespace linalg
