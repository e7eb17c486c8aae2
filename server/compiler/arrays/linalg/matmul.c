/* Matrix products: as PRIM_MATMUL, or as products and a sum where a fused reduction is faster. */
#include <inttypes.h>

#include "server/compiler/arrays/array.h"

struct array identity_matrix(struct lowering *g, int64_t rows, int64_t columns, int64_t diagonal)
{
    struct array offsets = subtract(g, iota(g, columns), along(g, iota(g, rows), 0, 2));
    return to_kind(g, apply(g, "equal", offsets, weak_int(g, diagonal)), KIND_REAL);
}

static struct array sum_of_products(struct lowering *g, struct array a, struct array b, int back)
{
    struct array products = multiply(g, a, b);
    return sum_in_dtype(g, products, 1U << (rank_of(products) - back));
}

static struct shape with_matrix(struct lowering *g, struct shape batch, int64_t rows,
                                int64_t columns)
{
    shape_push(g, &batch, rows);
    shape_push(g, &batch, columns);
    return batch;
}

struct shape batch_shape(struct lowering *g, struct array a, struct array b)
{
    struct shape a_batch = shape_without(shape_of(a), 3U << (rank_of(a) - 2));
    struct shape b_batch = shape_without(shape_of(b), 3U << (rank_of(b) - 2));
    return broadcast_shapes(g, &a_batch, &b_batch);
}

struct array over_batch(struct lowering *g, struct array matrices, const struct shape *batch)
{
    struct shape shape = with_matrix(g, *batch, extent_of(matrices, -2), extent_of(matrices, -1));
    return broadcast(g, matrices, &shape);
}

static struct array dense_product(struct lowering *g, struct array a, struct array b,
                                  const struct shape *batch, bool tf32)
{
    /* Tensor cores read the stored data, so exponents wait until after the product. */
    struct array exponent = weak_int(g, 0);
    struct array pair[] = {unscale(g, a, &exponent), unscale(g, b, &exponent)};
    promote(g, KIND_REAL, pair, 2);
    for (int i = 0; i < 2; i++)
        pair[i] = over_batch(g, pair[i], batch);
    struct value *value = build_value(
        g, (struct value){.primitive = PRIM_MATMUL,
                          .type = pair[0].value->type,
                          .shape = with_matrix(g, *batch, extent_of(a, -2), extent_of(b, -1)),
                          OPERANDS(pair[0].value, pair[1].value),
                          .tf32 = tf32});
    struct array product = derive(value, pair, 2);
    return exponent.value->primitive == PRIM_CONSTANT ? product
                                                      : apply(g, "ldexp", product, exponent);
}

/* Whether the last batch axis has several vectors and one matrix for them all. */
static bool share_matrix(struct array vectors, struct array matrix)
{
    return rank_of(vectors) > 2 && extent_of(vectors, -3) > 1 &&
           (rank_of(matrix) == 2 || extent_of(matrix, -3) == 1);
}

static struct array without_last_batch_axis(struct lowering *g, struct array matrix)
{
    return rank_of(matrix) > 2 ? select_at(g, matrix, rank_of(matrix) - 3, 0) : matrix;
}

/* A product can be written straight to an output through a reshape, but not through the view that
 * `reshape` would make of this one. */
static struct array as_vectors(struct lowering *g, struct array rows, const struct shape *shape)
{
    struct array vectors = reshape(g, rows, shape);
    if (rows.value->primitive == PRIM_MATMUL)
        vectors.value = build_value(g, (struct value){.primitive = PRIM_RESHAPE,
                                                      .type = rows.value->type,
                                                      .shape = *shape,
                                                      OPERANDS(rows.value)});
    return vectors;
}

static struct array transposed(struct lowering *g, struct array x)
{
    return move_axis(g, x, rank_of(x) - 2, rank_of(x) - 1);
}

static struct array matrix_product(struct lowering *g, struct array a, struct array b, bool tf32)
{
    struct shape batch = batch_shape(g, a, b);

    /* Vectors that share a matrix are the rows of another. */
    struct shape shape = with_matrix(g, batch, extent_of(a, -2), extent_of(b, -1));
    if (extent_of(b, -1) == 1 && share_matrix(b, a)) {
        struct array rows = select_at(g, b, rank_of(b) - 1, 0);
        struct array matrix = transposed(g, without_last_batch_axis(g, a));
        return as_vectors(g, matrix_product(g, rows, matrix, tf32), &shape);
    }
    if (extent_of(a, -2) == 1 && share_matrix(a, b)) {
        struct array rows = select_at(g, a, rank_of(a) - 2, 0);
        return as_vectors(g, matrix_product(g, rows, without_last_batch_axis(g, b), tf32), &shape);
    }

    /* With a single row or column each element is used once, and a fused reduction is faster. */
    if (extent_of(b, -1) == 1)
        return expand(g, sum_of_products(g, a, transposed(g, b), 1), 2U << batch.rank);
    if (extent_of(a, -2) == 1)
        return expand(g, sum_of_products(g, transposed(g, a), b, 2), 1U << batch.rank);
    if (extent_of(a, -1) <= 1 || (kind_of(a) < KIND_REAL && kind_of(b) < KIND_REAL))
        return sum_of_products(g, expand(g, a, 1U << rank_of(a)),
                               expand(g, b, 1U << (rank_of(b) - 2)), 2);
    return dense_product(g, a, b, &batch, tf32);
}

struct array matmul(struct lowering *g, struct array a, struct array b, bool tf32)
{
    if (rank_of(a) == 0 || rank_of(b) == 0)
        refuse(g, "a matrix product takes no 0-d operand; use * instead");
    int64_t rows = extent_of(b, rank_of(b) == 1 ? -1 : -2);
    if (extent_of(a, -1) != rows)
        refuse(g, "shapes %s and %s do not multiply: %" PRId64 " columns against %" PRId64 " rows",
               SHAPE_TEXT(a), SHAPE_TEXT(b), extent_of(a, -1), rows);
    struct array pair[] = {a, b};
    match_precision(g, pair, 2);
    a = pair[0];
    b = pair[1];
    if (rank_of(b) == 1)
        return sum_of_products(g, a, b, 1);
    if (rank_of(a) == 1)
        return sum_of_products(g, expand(g, a, 2), b, 2);
    return matrix_product(g, a, b, tf32);
}
