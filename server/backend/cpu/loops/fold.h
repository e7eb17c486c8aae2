/* Folds: reductions along one axis of a block, in one pass over its values. Each combines them in a
 * balanced tree whose shape depends only on their number. Only table.c includes this. */
#pragma once

#include <math.h>
#include <string.h>

#include "kernels/math/all.h"
#include "server/backend/cpu/loops/vector.h"

/* A row is taken in groups of FOLD_WAYS vectors, each of which becomes one vector. */
enum { GROUP_PARTS = FOLD_WAYS * VECTOR_LANES, MOST_GROUPS = 2 * FOLD_LONGEST / GROUP_PARTS + 1 };

// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot be in parentheses
#define FOLD_PREFETCH 2048

#define FOLD_CASE(name, n)                                                                         \
    case n:                                                                                        \
        name##_of_rows(to, from, pitch, width, n);                                                 \
        break;

/* `combine` may lose a NaN, if `unordered` tells that one of two values is NaN. */
#define FOLDS(name, Part, combine, unordered, identity)                                            \
    /* Combines n vectors that are `pitch` apart, for a constant n of at most FOLD_WAYS. Each step \
     * is a loop of its own, since GCC makes poor code of nested comparisons. */                   \
    C32_INLINE void name##_tree(Part *to, const Part *from, ptrdiff_t pitch, int lanes, int n)     \
    {                                                                                              \
        Part level[FOLD_WAYS][VECTOR_LANES];                                                       \
        UNROLLED for (int k = 0; k < n; k += 2) EACH_OF(lanes) level[k][lane] =                    \
            k + 1 < n ? combine(from[k * pitch + lane], from[(k + 1) * pitch + lane])              \
                      : from[k * pitch + lane];                                                    \
        UNROLLED for (int gap = 2; gap < n; gap *= 2)                                              \
            UNROLLED for (int k = 0; k + gap < n; k += 2 * gap) EACH_OF(lanes) level[k][lane] =    \
                combine(level[k][lane], level[k + gap][lane]);                                     \
        EACH_OF(lanes)                                                                             \
        {                                                                                          \
            bool has_nan = false;                                                                  \
            UNROLLED for (int k = 0; k < n; k += 2) has_nan |=                                     \
                unordered(from[k * pitch + lane], from[least(k + 1, n - 1) * pitch + lane]);       \
            Part all = level[0][lane];                                                             \
            to[lane] = has_nan ? _Generic(all, float : NAN, double : NAN, default : 0) : all;      \
        }                                                                                          \
    }                                                                                              \
    /* The last vector may overlap the one before it. */                                           \
    C32_INLINE void name##_of_rows(Part *to, const Part *from, ptrdiff_t pitch, int width, int n)  \
    {                                                                                              \
        EACH_VECTOR(width)                                                                         \
        {                                                                                          \
            ptrdiff_t at = least(vector, width - VECTOR_LANES);                                    \
            name##_tree(to + at, from + at, pitch, VECTOR_LANES, n);                               \
        }                                                                                          \
    }                                                                                              \
    C32_INLINE void name##_of_few(Part *to, const Part *from, ptrdiff_t pitch, int width, int n)   \
    {                                                                                              \
        switch (n) {                                                                               \
            FOLD_CASE(name, 1)                                                                     \
            FOLD_CASE(name, 2)                                                                     \
            FOLD_CASE(name, 3)                                                                     \
            FOLD_CASE(name, 4)                                                                     \
            FOLD_CASE(name, 5) FOLD_CASE(name, 6) FOLD_CASE(name, 7) FOLD_CASE(name, 8)            \
        }                                                                                          \
    }                                                                                              \
    static void name##_pad(Part *to, const Part *from, int count)                                  \
    {                                                                                              \
        for (int lane = 0; lane < VECTOR_LANES; lane++)                                            \
            to[lane] = lane < count ? from[lane] : (identity);                                     \
    }                                                                                              \
    static void name##_down(void *result, const struct fold_job *job)                              \
    {                                                                                              \
        int width = job->length * job->parts;                                                      \
        ptrdiff_t pitch = job->x.pitch * job->parts;                                               \
        const Part *from = job->x.first;                                                           \
        Part narrow[FOLD_WAYS + 1]                                                                 \
                   [VECTOR_LANES]; /* rows of less than a vector, and their result */              \
        bool is_narrow = width < VECTOR_LANES;                                                     \
        for (int row = 0; is_narrow && row < job->rows; row++)                                     \
            name##_pad(narrow[row], from + row * pitch, width);                                    \
        name##_of_few(is_narrow ? narrow[FOLD_WAYS] : result, is_narrow ? narrow[0] : from,        \
                      is_narrow ? VECTOR_LANES : pitch, (int)most(width, VECTOR_LANES),            \
                      job->rows);                                                                  \
        if (is_narrow)                                                                             \
            memcpy(result, narrow[FOLD_WAYS], width * sizeof(Part));                               \
    }                                                                                              \
    /* Turns each group of vectors into one. Returns how many that leaves. */                      \
    C32_INLINE int name##_groups(Part *to, const Part *from, int vectors)                          \
    {                                                                                              \
        ptrdiff_t whole = vectors / FOLD_WAYS;                                                     \
        for (ptrdiff_t g = 0; g < whole; g++) {                                                    \
            prefetch(from + g * GROUP_PARTS, FOLD_PREFETCH, GROUP_PARTS * sizeof(Part));           \
            name##_tree(to + g * VECTOR_LANES, from + g * GROUP_PARTS, VECTOR_LANES, VECTOR_LANES, \
                        FOLD_WAYS);                                                                \
        }                                                                                          \
        name##_of_few(to + whole * VECTOR_LANES, from + whole * GROUP_PARTS, VECTOR_LANES,         \
                      VECTOR_LANES, vectors % FOLD_WAYS);                                          \
        return (int)divide_up(vectors, FOLD_WAYS);                                                 \
    }                                                                                              \
    /* One row of `length` parts, to its `parts` results. Leaves the groups' vectors in `groups`.  \
     */                                                                                            \
    C32_INLINE void name##_row(Part *result, const Part *x, int length, int parts, Part *groups)   \
    {                                                                                              \
        int count = name##_groups(groups, x, length / VECTOR_LANES), rest = length % VECTOR_LANES; \
        Part *last = groups + count * VECTOR_LANES;                                                \
        if (rest && count) {                                                                       \
            INDEPENDENT for (int lane = 0; lane < VECTOR_LANES; lane++)                            \
            {                                                                                      \
                Part value = x[length - VECTOR_LANES + lane];                                      \
                last[lane] = lane < VECTOR_LANES - rest ? (identity) : value;                      \
            }                                                                                      \
        } else if (!count) {                                                                       \
            name##_pad(last, x, rest);                                                             \
        }                                                                                          \
        _Alignas(CACHE_LINE) Part fewer[(MOST_GROUPS / FOLD_WAYS + 1) * VECTOR_LANES];             \
        const Part *all = groups;                                                                  \
        for (count += rest > 0; count > 1; all = fewer)                                            \
            count = name##_groups(fewer, all, count);                                              \
        Part eight[8], four[4], two[2];                                                            \
        name##_tree(eight, all, 8, 8, 2);                                                          \
        name##_tree(four, eight, 4, 4, 2);                                                         \
        name##_tree(two, four, 2, 2, 2);                                                           \
        if (parts == 2)                                                                            \
            memcpy(result, two, sizeof two);                                                       \
        else                                                                                       \
            name##_tree(result, two, 1, 1, 2);                                                     \
    }                                                                                              \
    static void name##_along(void *result, const struct fold_job *job)                             \
    {                                                                                              \
        _Alignas(CACHE_LINE) Part groups[MOST_GROUPS * VECTOR_LANES];                              \
        for (ptrdiff_t r = 0, parts = job->parts; r < job->rows; r++) {                            \
            const Part *row = (const Part *)job->x.first + r * job->x.pitch * parts;               \
            name##_row((Part *)result + r * parts, row, job->length * (int)parts, (int)parts,      \
                       groups);                                                                    \
            if (job->places)                                                                       \
                job->places[r] = place_of_##Part(((Part *)result)[r], row, job->length, groups);   \
        }                                                                                          \
    }

/* The first place in a row that has its extreme value. The groups' vectors show where to look. An
 * extreme is NaN if any value is, so a NaN always matches. */
#define PLACE_OF(Part, is_nan)                                                                     \
    C32_INLINE int first_##Part(Part wanted, const Part *x, int count)                             \
    {                                                                                              \
        int first = count;                                                                         \
        INDEPENDENT for (int i = 0; i < (count & -VECTOR_LANES); i++)                              \
        {                                                                                          \
            int place = (x[i] == wanted) | is_nan(x[i]) ? i : count;                               \
            first = place < first ? place : first;                                                 \
        }                                                                                          \
        return first;                                                                              \
    }                                                                                              \
    static int place_of_##Part(Part wanted, const Part *row, int length, const Part *groups)       \
    {                                                                                              \
        int whole = length & -VECTOR_LANES, count = (int)divide_up(whole, GROUP_PARTS);            \
        int place = first_##Part(wanted, groups, count * VECTOR_LANES) / VECTOR_LANES;             \
        if (place < count)                                                                         \
            return place * GROUP_PARTS +                                                           \
                   first_##Part(wanted, row + place * GROUP_PARTS,                                 \
                                (int)least(GROUP_PARTS, whole - place * GROUP_PARTS));             \
        for (place = whole; row[place] != wanted && !is_nan(row[place]);)                          \
            place++;                                                                               \
        return place;                                                                              \
    }
// NOLINTEND(bugprone-macro-parentheses)

#define NEVER(...) false
PLACE_OF(int32_t, NEVER)
PLACE_OF(c32_int, NEVER)
PLACE_OF(float, c32_isnan_r_f)
PLACE_OF(double, c32_isnan_r_d)

#define FOLD_MIN(x, y) ((x) < (y) ? (x) : (y))
#define FOLD_MAX(x, y) ((x) > (y) ? (x) : (y))
FOLDS(fold_min_bool, int32_t, FOLD_MIN, NEVER, 1)
FOLDS(fold_max_bool, int32_t, FOLD_MAX, NEVER, 0)
FOLDS(fold_sum_int, c32_int, c32_add_ii, NEVER, 0)
FOLDS(fold_min_int, c32_int, FOLD_MIN, NEVER, INT64_MAX)
FOLDS(fold_max_int, c32_int, FOLD_MAX, NEVER, INT64_MIN)
FOLDS(fold_sum_float, float, c32_add_rr_f, NEVER, -0.0F)
FOLDS(fold_min_float, float, FOLD_MIN, isunordered, INFINITY)
FOLDS(fold_max_float, float, FOLD_MAX, isunordered, -INFINITY)
FOLDS(fold_sum_double, double, c32_add_rr_d, NEVER, -0.0)
FOLDS(fold_min_double, double, FOLD_MIN, isunordered, INFINITY)
FOLDS(fold_max_double, double, FOLD_MAX, isunordered, -INFINITY)

#define FOLD(name)                                                                                 \
    {                                                                                              \
        fold_##name##_down, fold_##name##_along                                                    \
    }
static const struct fold_loops fold_loops[REDUCE_MAX + 1][SCALAR_COUNT] = {
    [REDUCE_SUM] = {FOLD(max_bool), FOLD(sum_int), FOLD(sum_float), FOLD(sum_double),
                    FOLD(sum_float), FOLD(sum_double)},
    [REDUCE_MIN] = {FOLD(min_bool), FOLD(min_int), FOLD(min_float), FOLD(min_double)},
    [REDUCE_MAX] = {FOLD(max_bool), FOLD(max_int), FOLD(max_float), FOLD(max_double)},
};
