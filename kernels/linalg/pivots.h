/* What the pivots of an LU factorisation say: whether the matrix is singular, and its determinant.
 * Both back ends use these pure functions, so that they agree.
 *
 * Elimination rarely takes a singular matrix to an exact zero: [[4, 4], [12, 12]] leaves the
 * rounding error of 4 / 12. Nor does a small pivot prove anything, since the matrix may only be
 * badly scaled. So an entry is compared with the terms l[i][k] u[k][j] that were subtracted from
 * it. It has *cancelled* if one term took it down to that term's own rounding error, and no later
 * term was larger than that. An entry that shrinks step by step, as in a Hilbert matrix, has not.
 *
 * Up to CAREFUL_ORDER, a matrix whose pivots have lost many bits is *suspect*, and is factored
 * again *carefully*: in double precision, and with every cancelled entry set to zero. It is
 * singular if a pivot is then zero. A larger matrix is singular if a pivot is zero or has
 * cancelled. */
#pragma once

#include "kernels/math/scaling.h"

enum { CAREFUL_ORDER = 128 };

/* A matrix is suspect unless each pivot exceeds this share of the terms that were subtracted from
 * it, and of the entries that were eliminated from its row. */
C32_INLINE float suspect_share(bool single)
{
    return single ? 0x1p-10f : 0x1p-40f;
}

/* Takes the sizes of an entry's terms, from the last to the first. */
struct cancellation {
    double tolerance;
    double largest; /* of the entry and the terms so far */
    double cause;   /* the size of the term that cancelled the entry, or 0 */
};

/* `single` is the precision of the matrix, and `careful` says that it was factored in double. The
 * tolerance for one term is under the spacing of floats, so [[1, 1], [1, 1 + eps]] is regular. */
C32_INLINE struct cancellation cancellation_start(double entry, c32_int terms, bool single,
                                                  bool careful)
{
    double roundings = terms < 8 ? (double)terms : 8;
    struct cancellation start = {!single   ? 0x1p-52 * roundings
                                 : careful ? 0x1p-40
                                           : 0x1p-23 * roundings,
                                 entry, 0};
    return start;
}

C32_INLINE void cancellation_add(struct cancellation *so_far, double term)
{
    if (so_far->tolerance * term > so_far->largest)
        so_far->cause = term;
    if (term > so_far->largest)
        so_far->largest = term;
}

/* A product of pivots, which cannot leave the range of a double. Start it as {{1, 0}, 0}. */
struct determinant {
    c32_cdouble significand;
    int exponent;
};

C32_INLINE void determinant_multiply(struct determinant *product, c32_cdouble pivot)
{
    int own = c32_ilogb_d(c32_finite_peak_c_d(pivot));
    c32_cdouble x = product->significand, y = c32_ldexp_ci_d(pivot, -own), z = {x.re * y.re, 0};
    if (x.im != 0 || y.im != 0) { /* or else a real infinity would give NaN */
        z.re -= x.im * y.im;
        z.im = x.re * y.im + x.im * y.re;
    }
    int carry = c32_ilogb_d(c32_finite_peak_c_d(z));
    product->significand = c32_ldexp_ci_d(z, -carry);
    product->exponent += own + carry;
}
