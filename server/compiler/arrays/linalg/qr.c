/* QR factors of any shape, from the routine `qr`.
 *
 * A tall matrix goes through TSQR (Demmel, Grigori, Hoemmen and Langou, 2012): blocks of its rows
 * are factored side by side, and their R factors, stacked, take their place in a shorter matrix.
 * That is as stable as Householder QR of the whole. At least the first n rows of an (m, n) matrix
 * are left out of the blocks. The signs on R's diagonal depend on those rows, and not on a unitary
 * transform of the others, so they stay LAPACK's. */
#include "kernels/linalg/arguments.h"
#include "server/compiler/arrays/linalg/factorisation.h"
#include "server/compiler/program/arithmetic.h"

enum { BLOCK_ROWS = 256 };

/* One step from a matrix to a shorter one. */
struct qr_level {
    int64_t head;   /* the rows that were left out */
    struct array q; /* of the blocks: (matrices, blocks, rows, columns) */
    const struct qr_level *taller;
};

/* The most rows of that width that a GPU factors in registers. The CPU takes the same blocks, which
 * suit its caches. */
static int64_t register_rows(const struct lowering *g, struct array a, int64_t columns)
{
    int64_t size = (int64_t)dtypes[scalar_dtype(a.value->type)].size, width = power_of_two(columns);
    int64_t rows =
        least(QR_MAX_SLOTS, QR_THREAD_BYTES / size) * least(QR_MAX_PARTS, MAX_GROUP / width);
    size_t shared = g->target ? g->target->shared_bytes : 0;
    while (shared && (size_t)(rows * width * size) > shared * 3 / 4)
        rows /= 2;
    return rows;
}

static struct qr factor_directly(struct lowering *g, struct array a, int64_t q_columns)
{
    struct value **results =
        call_routine(g, CALL(qr, .q_columns = q_columns), ARRAYS(stack_of(g, a)));
    struct qr factors = {.r = unstack(g, results[0], a)};
    if (q_columns)
        factors.top = unstack(g, results[1], a);
    return factors;
}

static struct qr factor_tall(struct lowering *g, struct array a, int64_t direct_rows, bool with_q)
{
    struct array rest = stack_of(g, a);
    int64_t count = extent_of(rest, 0), n = extent_of(rest, 2);
    const struct qr_level *levels = NULL;
    while (extent_of(rest, 1) > direct_rows) {
        int64_t m = extent_of(rest, 1), rows = least(least(BLOCK_ROWS, direct_rows), m - n);
        int64_t blocks = (m - n) / rows, head = m - blocks * rows;
        struct array body =
            reshape(g, slice(g, rest, 1, head, m - head), SHAPE(count, blocks, rows, n));
        struct qr each = factor_directly(g, body, with_q ? n : 0);
        levels = arena_copy(g->arena, &(struct qr_level){head, each.top, levels}, sizeof *levels);
        rest = concatenate(
            g, ARRAYS(slice(g, rest, 1, 0, head), reshape(g, each.r, SHAPE(count, blocks * n, n))),
            1);
    }
    struct qr factors = factor_directly(g, unstack(g, rest.value, a), with_q ? n : 0);
    factors.levels = levels;
    return factors;
}

/* Q comes from the first columns alone. */
static struct qr factor_wide(struct lowering *g, struct array a)
{
    int64_t m = extent_of(a, -2), n = extent_of(a, -1);
    int last = rank_of(a) - 1;
    struct qr factors = factor_directly(g, slice(g, a, last, 0, m), m);
    struct array rest = matmul(g, adjoint(g, factors.top), slice(g, a, last, m, n - m), false);
    factors.r = derive(concatenate(g, ARRAYS(factors.r, rest), last).value, &a, 1);
    return factors;
}

struct qr qr_factor(struct lowering *g, struct array a, enum q_wanted wanted)
{
    int64_t m = extent_of(a, -2), n = extent_of(a, -1), k = least(m, n);
    int64_t q_columns = wanted == COMPLETE_Q ? m : wanted == REDUCED_Q ? k : 0;
    if (size_of(a) == 0)
        return (struct qr){identity_like(g, a, k, n), identity_like(g, a, m, q_columns), NULL};
    int64_t direct_rows = register_rows(g, a, n);
    if (m > direct_rows && direct_rows >= 2 * n && wanted != COMPLETE_Q)
        return factor_tall(g, a, direct_rows, wanted == REDUCED_Q);
    if (m > direct_rows && m < n && m <= register_rows(g, a, m))
        return factor_wide(g, a);
    return factor_directly(g, a, q_columns);
}

/* Multiplies the rows of the shortest matrix by the Q of each level. */
static struct array through_levels(struct lowering *g, const struct qr_level *level,
                                   struct array top)
{
    if (!level)
        return top;
    struct array x = stack_of(g, top);
    int64_t count = extent_of(x, 0), columns = extent_of(x, 2);
    for (; level; level = level->taller) {
        int64_t blocks = extent_of(level->q, 1), n = extent_of(level->q, 3);
        struct array body =
            reshape(g, slice(g, x, 1, level->head, blocks * n), SHAPE(count, blocks, n, columns));
        body = reshape(g, matmul(g, level->q, body, false),
                       SHAPE(count, blocks * extent_of(level->q, 2), columns));
        x = concatenate(g, ARRAYS(slice(g, x, 1, 0, level->head), body), 1);
    }
    return unstack(g, x.value, top);
}

struct array qr_q(struct lowering *g, const struct qr *factors)
{
    return through_levels(g, factors->levels, factors->top);
}

struct array qr_times(struct lowering *g, const struct qr *factors, struct array c)
{
    return through_levels(g, factors->levels, matmul(g, factors->top, c, false));
}
