#include "server/compiler/stream/lengths.h"

/* Writes x.reshape(len(x) // 4, 4) as x.reshape(-1, 4), which a probe can follow. */
static void infer_rows(struct lowering *g, struct term *arguments, int count)
{
    struct term_tree shape = term_tree_copy(g, arguments + 1, count - 1);
    if (!arguments->flow || arguments->flow->kind != FLOW_SAMPLES || shape.leaves.count == 0)
        return;
    struct term *rows = shape.leaves.items[0];
    bool opens = rows->flow && rows->flow->kind == FLOW_SUMMARY && rows->flow->flags & FROM_LENGTH;
    for (int i = 1; opens && i < shape.leaves.count; i++) {
        const struct term *x = shape.leaves.items[i];
        opens = !x->flow && (number_type(*x) != SCALAR_INT || as_int(g, *x) > 0);
    }
    if (!opens)
        return;
    *rows = int_term(-1);
    memcpy(arguments + 1, shape.roots, (count - 1) * sizeof *arguments);
}

/* Writes the stop of y[8 : 8 + 2 * len(x)] from the end of y, which a probe can follow. It is for a
 * block with a carried tail, whose wrong ends such a slice removes. */
static void anchor_stop(struct lowering *g, struct term *arguments)
{
    const struct flow *block = arguments->flow;
    if (!block || block->kind != FLOW_BLOCK || !(block->flags & OWN_TAIL))
        return;
    struct term *index = term_tree_copy(g, &arguments[1], 1).roots;
    bool is_tuple = index->is == TERM_TUPLE;
    struct term *items = is_tuple ? (struct term *)index->items : index;
    for (int axis = 0; axis <= block->axis; axis++)
        if (axis >= (is_tuple ? index->count : 1) || items[axis].is != TERM_SLICE)
            return;
    struct term *stop = (struct term *)&items[block->axis].items[1];
    const struct term *step = &items[block->axis].items[2];
    if (!stop->flow || stop->flow->kind != FLOW_SUMMARY || !(stop->flow->flags & FROM_LENGTH) ||
        !resolve_number(g, stop) || as_int(g, *stop) < 0 ||
        (!is_none(*step) && as_int(g, *step) < 0))
        return;
    int64_t beyond = extent_of(arguments->array, block->axis) - as_int(g, *stop);
    *stop = beyond > 0 ? int_term(-beyond) : (struct term){.is = TERM_NONE};
    arguments[1] = *index;
}

void rewrite_lengths(struct lowering *g, const struct signature *signature, struct term *arguments)
{
    if (strcmp(signature->op.name, "reshape") == 0)
        infer_rows(g, arguments, signature->count);
    if (strcmp(signature->op.name, "getitem") == 0)
        anchor_stop(g, arguments);
}
