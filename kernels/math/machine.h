/* Constants, and what the processor does in an instruction or a few. */
#if !defined(C32_PRECISION) && !defined(C32_MATH_MACHINE_H)
#define C32_MATH_MACHINE_H
#include "kernels/math/types.h"

/* A function of the C library, at the current precision. */
#ifdef __CUDA_ARCH__
#define C32_LIBM(name) PICK(::name##f, ::name)
#else
#define C32_LIBM(name) PICK(__builtin_##name##f, __builtin_##name)
#endif

#define C32_PI 3.14159265358979323846
#define C32_LN2 0.693147180559945309417
#define C32_LOG2E 1.44269504088896340736
#define C32_LOG10E 0.434294481903251827651

#define C32_EPSILON PICK(1.1920928955078125e-7f, 2.220446049250313e-16)
#define C32_MIN_NORMAL PICK(1.17549435e-38f, 2.2250738585072014e-308)
#define C32_MAX_FINITE PICK(3.40282347e38f, 1.7976931348623157e308)
#define C32_EXPONENT_BIAS PICK(127, 1023)
#define C32_INFINITY F(from_bits)(PICK(0x7f800000U, 0x7ff0000000000000ULL))
#define C32_NAN F(from_bits)(PICK(0x7fc00000U, 0x7ff8000000000000ULL))

#define C32_TEMPLATE "kernels/math/machine.h"
#include "kernels/math/precisions.h"
#elif defined(C32_PRECISION)

C32_INLINE COMPLEX F(complex_rr)(REAL re, REAL im)
{
    COMPLEX z = {re, im};
    return z;
}

C32_INLINE BITS F(bits)(REAL x)
{
#ifdef __CUDA_ARCH__
    return PICK(__float_as_uint, __double_as_longlong)(x);
#else
    BITS bits;
    __builtin_memcpy(&bits, &x, sizeof x);
    return bits;
#endif
}

C32_INLINE REAL F(from_bits)(BITS bits)
{
#ifdef __CUDA_ARCH__
    return PICK(__uint_as_float, __longlong_as_double)(bits);
#else
    REAL x;
    __builtin_memcpy(&x, &bits, sizeof x);
    return x;
#endif
}

C32_INLINE REAL F(fma)(REAL a, REAL b, REAL c)
{
    return C32_LIBM(fma)(a, b, c);
}

C32_INLINE REAL F(abs_r)(REAL x)
{
    return C32_LIBM(fabs)(x);
}

C32_INLINE REAL F(copysign)(REAL magnitude, REAL sign)
{
    return C32_LIBM(copysign)(magnitude, sign);
}

C32_INLINE REAL F(sqrt_r)(REAL x)
{
#if defined(__CUDA_ARCH__) && C32_PRECISION == 24
    /* As exact as sqrtf, whose branch would keep the loads of several points from overlapping. */
    bool is_tiny = x < 0x1p-100f;
    float scaled = is_tiny ? x * 0x1p64f : x, reciprocal;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(reciprocal) : "f"(scaled));
    float guess = scaled * reciprocal;
    float root = F(fma)(F(fma)(-guess, guess, scaled), 0.5f * reciprocal, guess);
    return ((x == 0) | (x > C32_MAX_FINITE)) ? x : is_tiny ? root * 0x1p-32f : root;
#else
    return C32_LIBM(sqrt)(x);
#endif
}

C32_INLINE bool F(isnan_r)(REAL x)
{
    return x != x;
}

C32_INLINE bool F(isinf_r)(REAL x)
{
    return F(abs_r)(x) > C32_MAX_FINITE;
}

C32_INLINE bool F(isfinite_r)(REAL x)
{
    return F(abs_r)(x) <= C32_MAX_FINITE;
}

C32_INLINE bool F(isnan_c)(COMPLEX x)
{
    return F(isnan_r)(x.re) | F(isnan_r)(x.im);
}

C32_INLINE bool F(isinf_c)(COMPLEX x)
{
    return F(isinf_r)(x.re) | F(isinf_r)(x.im);
}

C32_INLINE bool F(isfinite_c)(COMPLEX x)
{
    return F(isfinite_r)(x.re) & F(isfinite_r)(x.im);
}

#endif
