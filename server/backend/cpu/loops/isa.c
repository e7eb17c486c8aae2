#include "server/backend/cpu/loops/isa.h"

extern const struct isa isa_baseline, isa_avx2, isa_avx512;

const struct isa *isa_supported(int rank)
{
    const struct isa *sets[3];
    int count = 0;
#ifdef C32_AVX
    /* Every processor with these two has F16C. */
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    if (avx2 && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw"))
        sets[count++] = &isa_avx512;
    if (avx2)
        sets[count++] = &isa_avx2;
#endif
    sets[count++] = &isa_baseline;
    return rank < count ? sets[rank] : NULL;
}
