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

/* The narrowest dtype that the target reads, and that holds the operand exactly. An input-only
 * sample format cannot be written, so it is used only if no copy is needed. */
static enum dtype operand_dtype(struct planner *planner, struct planned_value *operand)
{
    const struct planned_value *origin = operand;
    while (value_rearranges(&origin->value))
        origin = operand_of(origin, 0);
    enum dtype dtype = origin->value.dtype;
    bool usable =
        planner->target->narrow_operands &&
        (!dtypes[dtype].input_only || find_source(planner, operand, dtype).source == origin);
    return usable ? dtype : scalar_dtype(operand->value.type);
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

    for (int i = 0; i < 2; i++) {
        enum dtype dtype = operand_dtype(planner, operand_of(planned, i));
        struct matrix_source found = find_source(planner, operand_of(planned, i), dtype);
        struct planned_value *stored = materialize_as(planner, found.source, dtype);
        found.matrix.buffer = stored->buffer;
        *(i ? &product->b : &product->a) = found.matrix;
        planned->value.operands[i] = &stored->value;
    }
}
