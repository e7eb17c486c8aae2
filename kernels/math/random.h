/* Random values as a function of a seed and a counter, so that they do not depend on which
 * thread or device makes them. */
#if !defined(C32_PRECISION) && !defined(C32_MATH_RANDOM_H)
#define C32_MATH_RANDOM_H
#include "kernels/math/circular.h"
#include "kernels/math/logarithm.h"

typedef struct c32_random_bits {
    c32_uint first, second;
} c32_random_bits;

/* Philox-4x32-10 (Salmon, Moraes, Dror and Shaw, SC 2011), with the seed as its key. A method
 * that rejects some values gets new bits for each attempt. */
C32_INLINE c32_random_bits c32_philox_again(c32_int seed, c32_int counter, unsigned attempt)
{
    unsigned key0 = (unsigned)seed, key1 = (unsigned)((c32_uint)seed >> 32);
    unsigned a = (unsigned)counter, b = (unsigned)((c32_uint)counter >> 32), c = attempt, d = 0;
    C32_UNROLL
    for (int round = 0; round < 10; round++) {
        c32_uint from_a = 0xD2511F53ULL * a, from_c = 0xCD9E8D57ULL * c;
        a = (unsigned)(from_c >> 32) ^ b ^ key0;
        b = (unsigned)from_c;
        c = (unsigned)(from_a >> 32) ^ d ^ key1;
        d = (unsigned)from_a;
        key0 += 0x9E3779B9U;
        key1 += 0xBB67AE85U;
    }
    c32_random_bits bits = {(c32_uint)b << 32 | a, (c32_uint)d << 32 | c};
    return bits;
}

C32_INLINE c32_random_bits c32_philox(c32_int seed, c32_int counter)
{
    return c32_philox_again(seed, counter, 0);
}

#define C32_TEMPLATE "kernels/math/random.h"
#include "kernels/math/precisions.h"
#elif defined(C32_PRECISION)

/* In [0, 1), from the top bits, so that float and double give nearly the same value. */
C32_INLINE REAL F(unit_interval)(c32_uint bits)
{
    return (REAL)PICK((int), (c32_int))(bits >> (64 - C32_PRECISION)) * (C32_EPSILON / 2);
}

/* Each part is in [0, 1). */
C32_INLINE COMPLEX F(random_complex_uniform_ii)(c32_int seed, c32_int counter)
{
    c32_random_bits bits = c32_philox(seed, counter);
    return F(complex_rr)(F(unit_interval)(bits.first), F(unit_interval)(bits.second));
}

C32_INLINE REAL F(random_uniform_ii)(c32_int seed, c32_int counter)
{
    return F(random_complex_uniform_ii)(seed, counter).re;
}

/* Box and Muller's method. The total variance is 1. */
C32_INLINE COMPLEX F(random_complex_normal_ii)(c32_int seed, c32_int counter)
{
    COMPLEX uniform = F(random_complex_uniform_ii)(seed, counter);
    c32_flag never = 0;
    REAL radius = F(sqrt_r)(-C32_FAST(log_r)(1 - uniform.re, &never));
    return C32_FAST(polar_rr)(radius, K(2 * C32_PI) * uniform.im, &never);
}

C32_INLINE REAL F(random_normal_ii)(c32_int seed, c32_int counter)
{
    return F(random_complex_normal_ii)(seed, counter).re * K(1.41421356237309504880);
}

#endif
