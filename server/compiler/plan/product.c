/* Lets a matrix product read its operands where they lie, through transposes, slices, broadcasts
 * and conj. */
#include <stdlib.h>
#include <string.h>

#include "server/compiler/plan/emit.h"

/* A way to read an operand from `source`, which has yet to be stored. */
struct reading {
    struct node *source;
    struct matrix matrix;
};

/* Back ends follow any strides. But if neither axis runs along memory, a copy is faster. */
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

/* The deepest source that needs no copy to be read in this dtype, or else the smallest. */
static struct reading find_reading(struct planner *planner, struct node *operand, enum dtype dtype)
{
    const struct shape *shape = &operand->value.shape;
    struct emitter *emitter = emitter_new(planner, shape);
    const struct index *place = place_of_loops(emitter);
    struct reading best = {.source = operand}, next = best;
    for (;;) {
        const struct value *source = &next.source->value;
        struct index index = place_flatten(emitter, &source->shape, place, ALL_AXES);
        bool ready = is_stored(next.source) && source->dtype == dtype;
        if (as_matrix(&index, shape, &next.matrix) &&
            (ready || shape_count(&source->shape) <= shape_count(&best.source->value.shape)))
            best = next;
        if (!value_rearranges(&next.source->value))
            return best;
        if (value_conjugates(&next.source->value))
            next.matrix.conjugate = !next.matrix.conjugate;
        else
            place = place_under(emitter, source, place);
        next.source = operand_of(next.source, 0);
    }
}

/* The narrowest dtype that the target reads, and that holds the operand exactly. A sample format
 * can only be read where it lies. */
static enum dtype operand_dtype(struct planner *planner, struct node *operand)
{
    const struct node *origin = operand;
    while (value_rearranges(&origin->value))
        origin = operand_of(origin, 0);
    enum dtype dtype = origin->value.dtype;
    bool usable =
        planner->target->narrow_operands &&
        (!dtypes[dtype].input_only || find_reading(planner, operand, dtype).source == origin);
    return usable ? dtype : scalar_dtype(operand->value.type);
}

void product_adapt(struct planner *planner, struct node *node)
{
    const struct shape *shape = &node->value.shape;
    struct product *product = node->product = arena_new(planner->arena, struct product, 1);
    product->batch = *shape;
    product->batch.rank -= 2;
    product->m = shape->extent[shape->rank - 2];
    product->n = shape->extent[shape->rank - 1];
    product->k = operand_of(node, 0)->value.shape.extent[shape->rank - 1];
    product->tf32 = node->value.tf32;

    for (int i = 0; i < 2; i++) {
        enum dtype dtype = operand_dtype(planner, operand_of(node, i));
        struct reading reading = find_reading(planner, operand_of(node, i), dtype);
        struct node *stored = node_in_memory(planner, reading.source, dtype);
        reading.matrix.buffer = stored->buffer;
        *(i ? &product->b : &product->a) = reading.matrix;
        node->value.operands[i] = &stored->value;
    }
}
