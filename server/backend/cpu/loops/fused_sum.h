/* Folds that compute their terms as they add them: products, as in a matrix times a vector, and
 * widened values, as in a mean. The terms then never go to a register. Only table.c includes this.
 */
#pragma once

#include "server/backend/cpu/loops/fold.h"

// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot be in parentheses
/* Two ways to define name_rows, the sum of the terms at place i of FOLD_WAYS rows. */
#define BY_TREE(name, Sum, p)                                                                      \
    C32_INLINE Sum name##_four(struct name##_cursor at, ptrdiff_t row, ptrdiff_t i)                \
    {                                                                                              \
        return c32_add_##p(c32_add_##p(name##_term(at, row, i), name##_term(at, row + 1, i)),      \
                           c32_add_##p(name##_term(at, row + 2, i), name##_term(at, row + 3, i))); \
    }                                                                                              \
    C32_INLINE Sum name##_rows(struct name##_cursor at, ptrdiff_t i)                               \
    {                                                                                              \
        return c32_add_##p(name##_four(at, 0, i), name##_four(at, 4, i));                          \
    }
/* Complex products as four sums of real ones, so that the signs are applied only once. */
#define BY_PARTS(name, Sum, p)                                                                     \
    C32_INLINE Sum name##_rows(struct name##_cursor at, ptrdiff_t i)                               \
    {                                                                                              \
        Sum like = {-0.0F, -0.0F}, unlike = like;                                                  \
        UNROLLED for (ptrdiff_t row = 0; row < FOLD_WAYS; row++)                                   \
        {                                                                                          \
            Sum x = at.x[row * at.x_pitch + i], y = at.y[row * at.y_pitch + i * at.y_step];        \
            like = (Sum){c32_fma_##p(x.re, y.re, like.re), c32_fma_##p(x.im, y.im, like.im)};      \
            unlike =                                                                               \
                (Sum){c32_fma_##p(x.re, y.im, unlike.re), c32_fma_##p(x.im, y.re, unlike.im)};     \
        }                                                                                          \
        return (Sum){c32_fma_##p(-at.signs[0] * at.signs[1], like.im, like.re),                    \
                     c32_fma_##p(at.signs[1], unlike.re, at.signs[0] * unlike.im)};                \
    }

/* `term` is an expression of x, y and `signs`, and `plain` is the fold that adds terms up. `way` is
 * one of the two above, and p the suffix of the functions that it calls. */
#define FUSED_SUM(name, In, Sum, Part, way, p, term, plain)                                        \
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
    C32_INLINE Sum name##_rows(struct name##_cursor at, ptrdiff_t i);                              \
    /* A vector of the sums of FOLD_WAYS rows, from place `first` on. */                           \
    C32_INLINE void name##_vector(Sum *to, struct name##_cursor at, ptrdiff_t first)               \
    {                                                                                              \
        EACH_LANE_OF_VECTOR                                                                        \
        to[lane] = name##_rows(at, first + lane);                                                  \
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
        EACH_VECTOR(done)                                                                          \
        name##_vector(result + vector, at, vector);                                                \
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
                name##_vector(sums + vector, at, vector * FOLD_WAYS);                              \
            }                                                                                      \
            name##_terms(sums + whole / FOLD_WAYS, at, 0, whole, rest);                            \
            plain##_row((Part *)result + r * PARTS, (const Part *)sums,                            \
                        (int)(whole / FOLD_WAYS + rest) * PARTS, PARTS, groups);                   \
        }                                                                                          \
    }                                                                                              \
    way(name, Sum, p)
// NOLINTEND(bugprone-macro-parentheses)

#define SIGNED_PRODUCT(p)                                                                          \
    c32_multiply_cc_##p(c32_complex_rr_##p(x.re, signs[0] * x.im),                                 \
                        c32_complex_rr_##p(y.re, signs[1] * y.im))
FUSED_SUM(dot_float, float, float, float, BY_TREE, rr_f, (x * y), fold_sum_float)
FUSED_SUM(dot_double, double, double, double, BY_TREE, rr_d, (x * y), fold_sum_double)
FUSED_SUM(dot_cfloat, c32_cfloat, c32_cfloat, float, BY_PARTS, f, SIGNED_PRODUCT(f), fold_sum_float)
FUSED_SUM(dot_cdouble, c32_cdouble, c32_cdouble, double, BY_PARTS, d, SIGNED_PRODUCT(d),
          fold_sum_double)
FUSED_SUM(wide_bool, int32_t, c32_int, c32_int, BY_TREE, ii, x, fold_sum_int)
FUSED_SUM(wide_float, float, double, double, BY_TREE, rr_d, x, fold_sum_double)
FUSED_SUM(wide_cfloat, c32_cfloat, c32_cdouble, double, BY_TREE, cc_d,
          c32_convert_cfloat_cdouble(x), fold_sum_double)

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
