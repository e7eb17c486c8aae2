/* Folds that compute their terms as they add them: products, as in a matrix times a vector, and
 * widened values, as in a mean. The terms then never go to a register. Only table.c includes this.
 */
#pragma once

#include "server/backend/cpu/loops/fold.h"

// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot be in parentheses
/* The sum of FOLD_WAYS complex products, a vector apart, from four sums of real products.
 * That needs fewer instructions than adding whole terms, since the signs are applied only once. */
#define SUM_BY_PARTS(p, Complex, Part)                                                             \
    C32_INLINE Complex sum_by_parts_##p(const Complex *x, const Complex *y, const Part *signs)     \
    {                                                                                              \
        Part re_re = -0.0F, im_im = -0.0F, re_im = -0.0F, im_re = -0.0F;                           \
        UNROLLED for (int k = 0; k < GROUP_PARTS; k += VECTOR_LANES)                               \
        {                                                                                          \
            re_re = c32_fma_##p(x[k].re, y[k].re, re_re);                                          \
            im_im = c32_fma_##p(x[k].im, y[k].im, im_im);                                          \
            re_im = c32_fma_##p(x[k].re, y[k].im, re_im);                                          \
            im_re = c32_fma_##p(x[k].im, y[k].re, im_re);                                          \
        }                                                                                          \
        return (Complex){c32_fma_##p(-signs[0] * signs[1], im_im, re_re),                          \
                         c32_fma_##p(signs[1], re_im, signs[0] * im_re)};                          \
    }
SUM_BY_PARTS(f, c32_cfloat, float)
SUM_BY_PARTS(d, c32_cdouble, double)
#define BY_PARTS(p) sum_by_parts_##p(at.x + i, at.y + i, at.signs)
#define BY_TREE(name) name##_tree(at, i)

/* `term` is an expression of x, y and `signs`, and `plain` is the fold that adds terms up. `group`
 * is BY_TREE or BY_PARTS: how a row's terms are added, FOLD_WAYS at a time. */
#define FUSED_SUM(name, In, Sum, Part, add, term, plain, group)                                    \
    struct name##_cursor {                                                                         \
        const In *x, *y;                                                                           \
        ptrdiff_t x_pitch, y_pitch, y_step;                                                        \
        Part signs[2];                                                                             \
    };                                                                                             \
    C32_INLINE Sum name##_term(struct name##_cursor at, ptrdiff_t row, ptrdiff_t i)                \
    {                                                                                              \
        __attribute__((unused)) In x = at.x[row * at.x_pitch + i],                                 \
                                   y = at.y[row * at.y_pitch + i * at.y_step];                     \
        __attribute__((unused)) const Part *signs = at.signs;                                      \
        return term;                                                                               \
    }                                                                                              \
    C32_INLINE Sum name##_four(struct name##_cursor at, ptrdiff_t row, ptrdiff_t i)                \
    {                                                                                              \
        return add(add(name##_term(at, row, i), name##_term(at, row + 1, i)),                      \
                   add(name##_term(at, row + 2, i), name##_term(at, row + 3, i)));                 \
    }                                                                                              \
    /* The sum of FOLD_WAYS rows at place i. */                                                    \
    C32_INLINE Sum name##_tree(struct name##_cursor at, ptrdiff_t i)                               \
    {                                                                                              \
        return add(name##_four(at, 0, i), name##_four(at, 4, i));                                  \
    }                                                                                              \
    C32_INLINE void name##_terms(Sum *to, struct name##_cursor at, ptrdiff_t row, ptrdiff_t first, \
                                 ptrdiff_t count)                                                  \
    {                                                                                              \
        INDEPENDENT for (ptrdiff_t i = 0; i < count; i++) to[i] = name##_term(at, row, first + i); \
    }                                                                                              \
    C32_INLINE struct name##_cursor name##_cursor(const struct fold_job *job, ptrdiff_t y_step)    \
    {                                                                                              \
        return (struct name##_cursor){                                                             \
            job->x.first, job->y.first, job->x.pitch,                                              \
            job->y.pitch, y_step,       {job->x.conjugate ? -1 : 1, job->y.conjugate ? -1 : 1}};   \
    }                                                                                              \
    C32_INLINE void name##_columns(Sum *result, const struct fold_job *job, ptrdiff_t y_step)      \
    {                                                                                              \
        struct name##_cursor at = name##_cursor(job, y_step);                                      \
        int done = job->rows == FOLD_WAYS ? job->length & -VECTOR_LANES : 0;                       \
        EACH_LANE(done)                                                                            \
        result[vector + lane] = name##_tree(at, vector + lane);                                    \
        for (; done < job->length; done += GROUP_PARTS) {                                          \
            Sum terms[FOLD_WAYS][GROUP_PARTS];                                                     \
            struct fold_job rest = {.x = {.first = terms, .pitch = GROUP_PARTS},                   \
                                    .rows = job->rows,                                             \
                                    .parts = job->parts,                                           \
                                    .length = (int)least(job->length - done, GROUP_PARTS)};        \
            for (int row = 0; row < job->rows; row++)                                              \
                name##_terms(terms[row], at, row, done, rest.length);                              \
            plain##_down(result + done, &rest);                                                    \
        }                                                                                          \
    }                                                                                              \
    static void name##_down(void *result, const struct fold_job *job)                              \
    {                                                                                              \
        if (job->y.repeats)                                                                        \
            name##_columns(result, job, 0);                                                        \
        else                                                                                       \
            name##_columns(result, job, 1);                                                        \
    }                                                                                              \
    /* Each row becomes the sums of its whole groups, followed by the terms that are left. */      \
    static void name##_along(void *result, const struct fold_job *job)                             \
    {                                                                                              \
        enum { PARTS = sizeof(Sum) / sizeof(Part) };                                               \
        _Alignas(CACHE_LINE) Sum sums[FOLD_LONGEST / FOLD_WAYS + GROUP_PARTS];                     \
        _Alignas(CACHE_LINE) Part groups[MOST_GROUPS * VECTOR_LANES];                              \
        struct name##_cursor at = name##_cursor(job, 1);                                           \
        at.x_pitch = at.y_pitch = VECTOR_LANES;                                                    \
        ptrdiff_t rest = job->length % GROUP_PARTS, whole = job->length - rest;                    \
        for (ptrdiff_t r = 0; r < job->rows; r++) {                                                \
            at.x = (const In *)job->x.first + r * job->x.pitch;                                    \
            at.y = (const In *)job->y.first + r * job->y.pitch;                                    \
            EACH_VECTOR(whole / FOLD_WAYS)                                                         \
            {                                                                                      \
                prefetch(at.x + vector * FOLD_WAYS, FOLD_PREFETCH, GROUP_PARTS * sizeof(In));      \
                EACH_LANE_OF_VECTOR                                                                \
                {                                                                                  \
                    ptrdiff_t i = vector * FOLD_WAYS + lane;                                       \
                    sums[vector + lane] = group;                                                   \
                }                                                                                  \
            }                                                                                      \
            name##_terms(sums + whole / FOLD_WAYS, at, 0, whole, rest);                            \
            plain##_row((Part *)result + r * PARTS, (const Part *)sums,                            \
                        (int)(whole / FOLD_WAYS + rest) * PARTS, PARTS, groups);                   \
        }                                                                                          \
    }
// NOLINTEND(bugprone-macro-parentheses)

#define SIGNED_PRODUCT(p)                                                                          \
    c32_multiply_cc_##p(c32_complex_rr_##p(x.re, signs[0] * x.im),                                 \
                        c32_complex_rr_##p(y.re, signs[1] * y.im))
FUSED_SUM(dot_float, float, float, float, c32_add_rr_f, (x * y), fold_sum_float, BY_TREE(dot_float))
FUSED_SUM(dot_double, double, double, double, c32_add_rr_d, (x * y), fold_sum_double,
          BY_TREE(dot_double))
FUSED_SUM(dot_cfloat, c32_cfloat, c32_cfloat, float, c32_add_cc_f, SIGNED_PRODUCT(f),
          fold_sum_float, BY_PARTS(f))
FUSED_SUM(dot_cdouble, c32_cdouble, c32_cdouble, double, c32_add_cc_d, SIGNED_PRODUCT(d),
          fold_sum_double, BY_PARTS(d))
FUSED_SUM(wide_bool, int32_t, c32_int, c32_int, c32_add_ii, x, fold_sum_int, BY_TREE(wide_bool))
FUSED_SUM(wide_float, float, double, double, c32_add_rr_d, x, fold_sum_double, BY_TREE(wide_float))
FUSED_SUM(wide_cfloat, c32_cfloat, c32_cdouble, double, c32_add_cc_d, c32_convert_cfloat_cdouble(x),
          fold_sum_double, BY_TREE(wide_cfloat))

#define FUSED(name)                                                                                \
    {                                                                                              \
        name##_down, name##_along                                                                  \
    }
static const struct fold_loops dot_loops[SCALAR_COUNT] = {
    [SCALAR_FLOAT] = FUSED(dot_float), FUSED(dot_double), FUSED(dot_cfloat), FUSED(dot_cdouble)};
static const struct fold_loops wide_sum_loops[SCALAR_COUNT] = {[SCALAR_BOOL] = FUSED(wide_bool),
                                                               [SCALAR_FLOAT] = FUSED(wide_float),
                                                               [SCALAR_CFLOAT] =
                                                                   FUSED(wide_cfloat)};
