/* Compiles the file that C32_TEMPLATE names twice, for float and for double. A header that is
 * written once for both names itself, and keeps its functions under `#ifdef C32_PRECISION`.
 *
 *     REAL, COMPLEX   the two types
 *     BITS            the unsigned integer as wide as REAL
 *     F(name)         c32_name_f or c32_name_d
 *     QUICK(name)     its short path: c32_name_f_quick or c32_name_d_quick
 *     K(number)       a constant, as REAL
 *     PICK(f, d)      the first for float, the second for double
 */

#if defined(REAL) || defined(COMPLEX) || defined(BITS) || defined(F) || defined(QUICK) ||          \
    defined(K) || defined(PICK)
#error "include c32's headers before you define REAL, COMPLEX, BITS, F, QUICK, K or PICK"
#endif

#define REAL PICK(float, double)
#define COMPLEX PICK(c32_cfloat, c32_cdouble)
#define BITS PICK(unsigned, c32_uint)
#define F(name) PICK(c32_##name##_f, c32_##name##_d)
#define QUICK(name) PICK(c32_##name##_f_quick, c32_##name##_d_quick)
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
#undef QUICK
#undef K
