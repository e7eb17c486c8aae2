/* Logarithms. */
#if !defined(C32_PRECISION) && !defined(C32_MATH_LOGARITHM_H)
#define C32_MATH_LOGARITHM_H
#include "kernels/math/log_parts.h"

enum c32_base { C32_BASE_E, C32_BASE_2, C32_BASE_10 };

#define C32_LOGARITHM(name, base)                                                                  \
    C32_INLINE REAL C32_FAST(name##_r)(REAL x, c32_flag * needs_slow)                              \
    {                                                                                              \
        return C32_FAST(real_log)(x, base, needs_slow);                                            \
    }                                                                                              \
    C32_INLINE REAL F(name##_r_slow)(REAL x)                                                       \
    {                                                                                              \
        return F(real_log_slow)(x, base);                                                          \
    }                                                                                              \
    C32_INLINE COMPLEX C32_FAST(name##_c)(COMPLEX z, c32_flag * needs_slow)                        \
    {                                                                                              \
        return C32_FAST(complex_log)(z, base, needs_slow);                                         \
    }                                                                                              \
    C32_INLINE COMPLEX F(name##_c_slow)(COMPLEX z)                                                 \
    {                                                                                              \
        return F(complex_log_slow)(z, base);                                                       \
    }                                                                                              \
    C32_WITH_FALLBACK1(REAL, name##_r, REAL)                                                       \
    C32_WITH_FALLBACK1(COMPLEX, name##_c, COMPLEX)

#define C32_TEMPLATE "kernels/math/logarithm.h"
#include "kernels/math/precisions.h"
#elif defined(C32_PRECISION)

C32_INLINE F(pair) F(log_of_e)(enum c32_base base)
{
    return base == C32_BASE_2
               ? F(pair_of)(K(C32_LOG2E), PICK(1.925963e-08f, 2.0355273740931033e-17))
               : F(pair_of)(K(C32_LOG10E), PICK(-1.010305e-08f, 1.098319650216765e-17));
}

C32_INLINE REAL F(log_round)(F(log_parts) parts, enum c32_base base)
{
    F(pair)
    of_2 = base == C32_BASE_2 ? F(pair_of)(1, 0)
                              : F(pair_of)(K(0.301029995663981195),
                                           PICK(-1.4320989e-08f, -2.8037281277851704e-18));
    return base == C32_BASE_E ? F(log_natural)(parts)
                              : F(log_in_base)(parts, of_2, F(log_of_e)(base));
}

C32_INLINE REAL C32_FAST(real_log)(REAL x, enum c32_base base, c32_flag *needs_slow)
{
    *needs_slow |= !((x >= C32_MIN_NORMAL) & (x <= C32_MAX_FINITE));
    return F(log_round)(F(log_split)(x), base);
}

/* For the arguments that the fast path flags. The only positive finite ones are subnormal. */
C32_OUTLINE REAL F(real_log_slow)(REAL x, enum c32_base base)
{
    if (!(x > 0 && x < 1))
        return x == 0 ? -C32_INFINITY : x > 0 ? x : C32_NAN;
    F(log_parts) parts = F(log_split)(x * F(power_of_two)(C32_PRECISION));
    parts.exponent -= C32_PRECISION;
    return F(log_round)(parts, base);
}

C32_INLINE REAL F(angle_in_base)(REAL angle, enum c32_base base)
{
    return base == C32_BASE_E ? angle : F(copysign)(F(times_pair)(angle, F(log_of_e)(base)), angle);
}

C32_INLINE COMPLEX C32_FAST(complex_log)(COMPLEX z, enum c32_base base, c32_flag *needs_slow)
{
    *needs_slow |= !F(is_safe_square)(F(abs2_c)(z));
    return F(complex_rr)(K(0.5) * F(log_round)(F(log_split_norm)(z), base),
                         F(angle_in_base)(F(unscaled_angle)(z), base));
}

/* log |z|, for any z. */
C32_INLINE REAL F(log_abs)(COMPLEX z, enum c32_base base)
{
    if (F(isinf_c)(z))
        return C32_INFINITY;
    if (!(F(norm1)(z) > 0))
        return F(isnan_c)(z) ? C32_NAN : -C32_INFINITY;
    return K(0.5) * F(log_round)(F(log_split_any_norm)(z), base);
}

C32_OUTLINE COMPLEX F(complex_log_slow)(COMPLEX z, enum c32_base base)
{
    return F(complex_rr)(F(log_abs)(z, base), F(angle_in_base)(F(angle_c_slow)(z), base));
}

C32_LOGARITHM(log, C32_BASE_E)
C32_LOGARITHM(log2, C32_BASE_2)
C32_LOGARITHM(log10, C32_BASE_10)

#endif
