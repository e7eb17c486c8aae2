/* Compiles the file that C32_TEMPLATE names twice, for float and for double. A header that is
 * written once for both names itself, and keeps its functions under `#ifdef C32_PRECISION`.
 *
 *     REAL, COMPLEX   the two types
 *     BITS            the unsigned integer as wide as REAL
 *     F(name)         c32_name_f or c32_name_d
 *     C32_FAST(name)  its fast path: c32_name_f_fast or c32_name_d_fast
 *     K(number)       a constant, as REAL
 *     PICK(f, d)      the first for float, the second for double
 */

#if defined(REAL) || defined(COMPLEX) || defined(BITS) || defined(F) || defined(K) || defined(PICK)
#error "include c32's headers before you define REAL, COMPLEX, BITS, F, K or PICK"
#endif

#define REAL PICK(float, double)
#define COMPLEX PICK(c32_cfloat, c32_cdouble)
#define BITS PICK(unsigned, c32_uint)
#define F(name) PICK(c32_##name##_f, c32_##name##_d)
#define C32_FAST(name) PICK(c32_##name##_f_fast, c32_##name##_d_fast)
#define K(number) ((REAL)(number))

/* Tests are joined by & and |, since && and || are branches, which keep a loop from vectorising. */
#ifdef __clang__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wbitwise-instead-of-logical"
#endif

#define C32_PRECISION 24
#define PICK(f, d) f
#include C32_TEMPLATE
#undef PICK
#undef C32_PRECISION

#define C32_PRECISION 53
#define PICK(f, d) d
#include C32_TEMPLATE
#undef PICK
#undef C32_PRECISION

#ifdef __clang__
#pragma clang diagnostic pop
#endif

#undef C32_TEMPLATE
#undef REAL
#undef COMPLEX
#undef BITS
#undef F
#undef C32_FAST
#undef K
