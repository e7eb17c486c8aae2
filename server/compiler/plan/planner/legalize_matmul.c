/* Folds transposes, slices, broadcasts and conj into the strides and flags of a matrix
 * product's operands, so that they are read without a copy. */
#include <stdlib.h>
#include <string.h>

#include "server/compiler/plan/planner/expression.h"

/* An operand as a strided matrix over `source`, which may not be stored yet. */
struct matrix_source {
    struct planned_value *source;
    struct matrix matrix;
};

/* Fills in the strides, and says whether to use them. Back ends accept any strides, but if
 * neither axis is contiguous, a copy is faster. */
static bool as_matrix(const struct index *index, const struct shape *shape, struct matrix *matrix)
{
    int batch = shape->rank - 2;
    int64_t rows = shape->extent[batch], columns = shape->extent[batch + 1];
    int64_t down = index->stride[batch], across = index->stride[batch + 1];
    if (columns == 1)
        across = rows > 1 && down == 1 ? rows : 1;
    if (rows == 1)
        down = across == 1 ? columns : 1;
    matrix->offset = index->offset;
    matrix->row_stride = down;
    matrix->column_stride = across;
    memcpy(matrix->batch_stride, index->stride, batch * sizeof *index->stride);
    return index->term_count == 0 && (llabs(across) == 1 || llabs(down) == 1);
}

/* An operand as the value at the end of its chain of views and conjugations. */
struct unwrapped {
    const struct planned_value *source;
    struct index index;
    bool conjugate;
};

static struct unwrapped unwrap(struct emitter *emitter, const struct planned_value *operand,
                               const struct index *indices)
{
    bool conjugate = false;
    for (; value_rearranges(&operand->value); operand = operand_of(operand, 0))
        if (value_conjugates(&operand->value))
            conjugate = !conjugate;
        else
            indices = indices_through_view(emitter, &operand->value, indices);
    return (struct unwrapped){
        operand, indices_flatten(emitter, &operand->value.shape, indices, ALL_AXES), conjugate};
}

/* If b is the transpose or the adjoint of a, as in a covariance, describes it as that. One copy
 * then serves both, if they need any. */
static bool share_transposed(struct planner *planner, struct product *product,
                             struct planned_value *a, struct planned_value *b)
{
    if (product->m != product->n)
        return false;
    int rows = product->batch.rank;
    struct emitter *emitter = emitter_new(planner, &a->value.shape);
    const struct index *indices = indices_of_loops(emitter);
    struct index *swapped = arena_copy(planner->arena, indices, (rows + 2) * sizeof *indices);
    swapped[rows] = indices[rows + 1];
    swapped[rows + 1] = indices[rows];
    struct unwrapped first = unwrap(emitter, a, indices), second = unwrap(emitter, b, swapped);
    if (first.source != second.source || !index_equal(&first.index, &second.index))
        return false;
    product->b = product->a;
    product->b.row_stride = product->a.column_stride;
    product->b.column_stride = product->a.row_stride;
    product->b.conjugate ^= first.conjugate != second.conjugate;
    return true;
}

/* Walks down the operand's chain of views. Returns the deepest source that is already stored in
 * this dtype, or else the smallest one. */
static struct matrix_source find_source(struct planner *planner, struct planned_value *operand,
                                        enum dtype dtype)
{
    const struct shape *shape = &operand->value.shape;
    struct emitter *emitter = emitter_new(planner, shape);
    const struct index *indices = indices_of_loops(emitter);
    struct matrix_source best = {.source = operand}, next = best;
    for (;;) {
        const struct value *source = &next.source->value;
        struct index index = indices_flatten(emitter, &source->shape, indices, ALL_AXES);
        bool ready = is_stored(next.source) && source->dtype == dtype;
        if (as_matrix(&index, shape, &next.matrix) &&
            (ready || shape_count(&source->shape) <= shape_count(&best.source->value.shape)))
            best = next;
        if (!value_rearranges(&next.source->value))
            return best;
        if (value_conjugates(&next.source->value))
            next.matrix.conjugate = !next.matrix.conjugate;
        else
            indices = indices_through_view(emitter, source, indices);
        next.source = operand_of(next.source, 0);
    }
}

/* The narrowest dtype that holds the operand exactly. An input-only sample format cannot be
 * written, so it is used only if no copy is needed. */
static enum dtype operand_dtype(struct planner *planner, struct planned_value *operand)
{
    const struct planned_value *origin = operand;
    while (value_rearranges(&origin->value))
        origin = operand_of(origin, 0);
    enum dtype dtype = origin->value.dtype;
    bool usable =
        !dtypes[dtype].input_only || find_source(planner, operand, dtype).source == origin;
    return usable ? dtype : scalar_dtype(operand->value.type);
}

static struct value *store_operand(struct planner *planner, struct planned_value *operand,
                                   enum dtype dtype, struct matrix *matrix)
{
    struct matrix_source found = find_source(planner, operand, dtype);
    struct planned_value *stored = materialize_as(planner, found.source, dtype);
    *matrix = found.matrix;
    matrix->buffer = stored->buffer;
    return &stored->value;
}

void legalize_matmul(struct planner *planner, struct planned_value *planned)
{
    const struct shape *shape = &planned->value.shape;
    struct product *product = planned->product = arena_new(planner->arena, struct product, 1);
    product->batch = *shape;
    product->batch.rank -= 2;
    product->m = shape->extent[shape->rank - 2];
    product->n = shape->extent[shape->rank - 1];
    product->k = operand_of(planned, 0)->value.shape.extent[shape->rank - 1];
    product->tf32 = planned->value.tf32;

    struct planned_value *a = operand_of(planned, 0), *b = operand_of(planned, 1);
    const struct target *target = planner->target;
    enum dtype of_a = operand_dtype(planner, a), of_b = operand_dtype(planner, b);
    if (!target->reads_narrow || !target->reads_narrow(target, product, of_a, of_b))
        of_a = of_b = scalar_dtype(planned->value.type);
    struct value **stored = planned->value.operands;
    stored[0] = store_operand(planner, a, of_a, &product->a);
    stored[1] = share_transposed(planner, product, a, b)
                    ? stored[0]
                    : store_operand(planner, b, of_b, &product->b);
}
