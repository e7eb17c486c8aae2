/* Work across elements: reductions, transforms, matrix products and routines. */
#include <inttypes.h>

#include "server/compiler/arrays/array.h"

/* ---- Reductions ---- */

uint32_t all_axes(struct array x)
{
    return (1U << rank_of(x)) - 1;
}

int64_t count_along(struct array x, uint32_t axes)
{
    struct shape shape = shape_without(shape_of(x), ~axes);
    return shape_count(&shape);
}

void require_order(struct lowering *g, struct array x)
{
    if (kind_of(x) == KIND_COMPLEX)
        refuse(g, "complex values have no order; use abs or real first");
}

/* A reduction as pointwise calls, which fold if x is constant: so prod(x.shape) can be a size. */
static struct array fold(struct lowering *g, enum reducer reducer, struct array x, int axis)
{
    const char *function = (const char *[]){"add", "multiply", "minimum", "maximum"}[reducer];
    struct array result = select_at(g, x, axis, 0);
    for (int64_t i = 1; i < extent_of(x, axis); i++)
        result = apply(g, function, result, select_at(g, x, axis, i));
    return result;
}

struct array reduce(struct lowering *g, enum reducer reducer, struct array x, uint32_t axes)
{
    bool arithmetic = reducer <= REDUCE_PROD, finds_position = reducer >= REDUCE_ARGMIN;
    int64_t count = count_along(x, axes);
    if (!arithmetic)
        require_order(g, x);
    if (!arithmetic && count == 0)
        refuse(g, "there is nothing to choose from along an empty axis of shape %s", SHAPE_TEXT(x));
    if (arithmetic && kind_of(x) == KIND_BOOL)
        x = to_kind(g, x, KIND_INT);

    struct shape shape = shape_without(shape_of(x), axes);
    enum scalar type = finds_position ? SCALAR_INT : x.value->type;
    struct value *value;
    if (count == 0 || (count == 1 && finds_position))
        value = build_convert(g, filled(g, KIND_INT, reducer == REDUCE_PROD, &shape).value, type);
    else if (count == 1)
        value = build_reshape(g, x.value, &shape);
    else if (x.value->primitive == PRIM_TABLE && x.value->type == SCALAR_INT && rank_of(x) == 1 &&
             count <= MAX_RANK && !finds_position)
        value = fold(g, reducer, x, 0).value;
    else
        value = build_value(g, (struct value){.primitive = PRIM_REDUCE,
                                              .type = type,
                                              .shape = shape,
                                              OPERANDS(x.value),
                                              .reduce = {reducer, axes}});

    struct array result = derive(value, &x, 1);
    result.rate = axes >> x.rate.axis & 1 ? (struct rate){0} : x.rate;
    result.rate.axis = __builtin_popcount(~axes & ((1U << result.rate.axis) - 1));
    return result;
}

struct array sum(struct lowering *g, struct array x, uint32_t axes)
{
    return reduce(g, REDUCE_SUM, x, axes);
}

struct value *count_true(struct lowering *g, struct array x)
{
    return sum(g, x, all_axes(x)).value;
}

/* ---- Transforms ---- */

struct array fft_bins(struct lowering *g, int64_t length, bool half)
{
    if (half)
        return iota(g, length / 2 + 1);
    struct array bins = iota(g, length);
    return where(g, apply(g, "less", bins, weak_int(g, (length + 1) / 2)), bins,
                 subtract(g, bins, weak_int(g, length)));
}

struct array is_own_mirror(struct lowering *g, struct array bins, int64_t length)
{
    return apply(g, "logical_or", apply(g, "equal", bins, weak_int(g, 0)),
                 apply(g, "equal", bins, weak_int(g, length % 2 ? 0 : length / 2)));
}

enum { SHORT_SUM = 16, SEARCH_DEPTH = 6 };

/* Whether the value is made, within `depth` steps, from a view that shows elements many times. */
static bool reads_overlaps(const struct value *value, int depth)
{
    if (value->primitive == PRIM_VIEW)
        for (int axis = 0; axis < value->operands[0]->shape.rank; axis++) {
            int moving = 0;
            for (int own = 0; own < value->shape.rank; own++)
                moving += value->view[axis].step[own] != 0;
            if (moving > 1)
                return shape_count(&value->shape) > shape_count(&value->operands[0]->shape);
        }
    bool passes = value->primitive == PRIM_POINTWISE || value->primitive == PRIM_CONVERT ||
                  value->primitive == PRIM_VIEW || value->primitive == PRIM_RESHAPE;
    for (int i = 0; passes && depth > 0 && i < value->operand_count; i++)
        if (reads_overlaps(value->operands[i], depth - 1))
            return true;
    return false;
}

/* A reduction ends its kernel. Spelled as additions, a short sum over overlapping frames, which is
 * a polyphase filter, joins the transform that follows it. */
static struct value *unroll_filters(struct lowering *g, struct value *value, int depth)
{
    if (depth > 0 && (value->primitive == PRIM_POINTWISE || value->primitive == PRIM_CONVERT)) {
        struct value draft = *value;
        draft.operands = arena_new(g->arena, struct value *, value->operand_count);
        for (int i = 0; i < value->operand_count; i++)
            draft.operands[i] = unroll_filters(g, value->operands[i], depth - 1);
        return build_value(g, draft);
    }
    if (value->primitive != PRIM_REDUCE || value->reduce.reducer != REDUCE_SUM ||
        __builtin_popcount(value->reduce.axes) != 1)
        return value;
    struct array terms = weak(value->operands[0]);
    int axis = __builtin_ctz(value->reduce.axes);
    bool unrolls = extent_of(terms, axis) <= SHORT_SUM && reads_overlaps(terms.value, SEARCH_DEPTH);
    return unrolls ? fold(g, REDUCE_SUM, terms, axis).value : value;
}

struct array transform(struct lowering *g, struct array x, int axis, bool inverse)
{
    x = to_kind(g, x, KIND_COMPLEX);
    x.value = unroll_filters(g, x.value, 3);
    if (extent_of(x, axis) > 1)
        x.value = build_value(g, (struct value){.primitive = PRIM_FFT,
                                                .type = x.value->type,
                                                .shape = *shape_of(x),
                                                OPERANDS(x.value),
                                                .fft = {axis, inverse}});
    x.rate.spectrum ^= x.rate.axis == axis;
    return x;
}

/* ---- Matrix products ---- */

struct array identity_matrix(struct lowering *g, int64_t rows, int64_t columns, int64_t diagonal)
{
    struct array offsets = subtract(g, iota(g, columns), along(g, iota(g, rows), 0, 2));
    return to_kind(g, apply(g, "equal", offsets, weak_int(g, diagonal)), KIND_REAL);
}

static struct array sum_of_products(struct lowering *g, struct array a, struct array b, int back)
{
    struct array products = multiply(g, a, b);
    struct array total = sum(g, products, 1U << (rank_of(products) - back));
    return to_kind(g, total, kind_of(a) > kind_of(b) ? kind_of(a) : kind_of(b));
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
    if (pair[0].rate.axis == batch->rank + 1)
        pair[0].rate = (struct rate){0};
    if (pair[1].rate.axis == batch->rank)
        pair[1].rate = (struct rate){0};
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
    if (rank_of(b) == 1)
        return sum_of_products(g, a, b, 1);
    if (rank_of(a) == 1)
        return sum_of_products(g, expand(g, a, 2), b, 2);
    return matrix_product(g, a, b, tf32);
}

/* ---- Routines ---- */

struct value **call_routine(struct lowering *g, const struct call *call,
                            const struct array *operands, int count)
{
    struct value **values = arena_new(g->arena, struct value *, count);
    struct array_type *types = arena_new(g->arena, struct array_type, count);
    enum dtype *operand_dtypes = arena_new(g->arena, enum dtype, count);
    for (int i = 0; i < count; i++) {
        values[i] = operands[i].value;
        operand_dtypes[i] =
            call->operand_dtypes ? call->operand_dtypes[i] : scalar_dtype(values[i]->type);
        types[i] = (struct array_type){.dtype = operand_dtypes[i], .shape = values[i]->shape};
    }
    struct call *kept = arena_copy(g->arena, call, sizeof *call);
    kept->operand_dtypes = operand_dtypes;
    struct routine_results typed = routine_result_types(g->arena, kept, types, count);

    struct value *called = build_value(
        g, (struct value){
               .primitive = PRIM_CALL, .operands = values, .operand_count = count, .call = kept});
    struct value **results = arena_new(g->arena, struct value *, typed.types.count);
    for (int i = 0; i < typed.types.count; i++)
        results[i] = build_value(g, (struct value){.primitive = PRIM_RESULT,
                                                   .type = dtype_scalar(typed.types.items[i].dtype),
                                                   .dtype = typed.types.items[i].dtype,
                                                   .shape = typed.types.items[i].shape,
                                                   OPERANDS(called),
                                                   .result = i});
    return results;
}

struct array along_lines(struct lowering *g, const struct call *call, struct array x, int axis)
{
    int64_t length = extent_of(x, axis);
    if (size_of(x) == 0 || length == 1)
        return x;
    struct array last = move_axis(g, x, axis, rank_of(x) - 1);
    struct array lines = reshape(g, last, SHAPE(size_of(x) / length, length));
    lines.value = call_routine(g, call, &lines, 1)[0];
    struct array result = move_axis(g, reshape(g, lines, shape_of(last)), rank_of(x) - 1, axis);
    result.rate = x.rate;
    return result;
}

struct array median(struct lowering *g, struct array x, uint32_t axes)
{
    int64_t count = count_along(x, axes);
    require_order(g, x);
    if (count == 0)
        return mean(g, x, axes);
    int axis = rank_of(x) - __builtin_popcount(axes);
    struct array lines = merge_axes(g, to_kind(g, x, KIND_REAL), axes, axis);
    struct array sorted = along_lines(g, CALL(sort), lines, axis);
    struct array middle = select_at(g, sorted, axis, count / 2);
    if (count % 2 == 0)
        middle = midpoint(g, select_at(g, sorted, axis, count / 2 - 1), middle);
    struct array last = select_at(g, sorted, axis, count - 1);
    return where(g, apply(g, "isnan", last), last, middle);
}
