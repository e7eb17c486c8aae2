/* From the program's values to the planner's nodes: only those that an output or a check needs,
 * with a buffer for each that has to be in memory whatever is fused. */
#include <string.h>

#include "server/compiler/plan/planner.h"
#include "server/compiler/program/arithmetic.h"

static struct node *add_node(struct planner *planner, struct value value)
{
    struct node *node = arena_new(planner->arena, struct node, 1);
    *node = (struct node){.value = value, .buffer = NONE};
    node->value.id = planner->nodes.count;
    node->value.operands = arena_new(planner->arena, struct value *, value.operand_count);
    list_push(planner->arena, &planner->nodes, node);
    return node;
}

static struct node *add_unary(struct planner *planner, enum primitive primitive, struct node *x)
{
    struct node *node = add_node(planner, (struct value){.primitive = primitive,
                                                         .type = x->value.type,
                                                         .dtype = scalar_dtype(x->value.type),
                                                         .shape = x->value.shape,
                                                         .operand_count = 1});
    node->value.operands[0] = &x->value;
    return node;
}

static void give_buffer(struct planner *planner, struct node *node, struct buffer buffer)
{
    buffer.shape = node->value.shape;
    if (is_stored(node)) {
        planner->plan->buffers.items[node->buffer] = buffer;
        return;
    }
    node->buffer = planner->plan->buffers.count;
    list_push(planner->arena, &planner->plan->buffers, buffer);
}

static struct buffer buffer_in(enum region region, int index, size_t offset, enum dtype dtype)
{
    return (struct buffer){
        .region = region, .index = index, .offset = offset, .dtype = dtype, .report = NONE};
}

void node_store(struct planner *planner, struct node *node)
{
    if (!is_stored(node))
        give_buffer(planner, node, buffer_in(REGION_SCRATCH, 0, 0, node->value.dtype));
}

/* Whether a view only adds or drops axes of extent 1. */
static bool view_keeps_order(const struct value *view)
{
    const struct shape *source = &view->operands[0]->shape;
    for (int from = 0, axis = 0; from < source->rank; from++) {
        if (source->extent[from] == 1)
            continue;
        while (axis < view->shape.rank && view->shape.extent[axis] == 1)
            axis++;
        if (axis == view->shape.rank || view->shape.extent[axis] != source->extent[from] ||
            view->view[from].start != 0)
            return false;
        for (int own = 0; own < view->shape.rank; own++)
            if (view->shape.extent[own] > 1 && view->view[from].step[own] != (own == axis))
                return false;
        axis++;
    }
    return shape_count(&view->shape) == shape_count(source);
}

/* Whether the node can share its operand's buffer. */
static bool only_reshapes(const struct node *node)
{
    const struct value *value = &node->value;
    return !is_stored(node) && (value->primitive == PRIM_RESHAPE ||
                                (value->primitive == PRIM_VIEW && view_keeps_order(value)));
}

static struct node *without_reshapes(struct node *node)
{
    while (only_reshapes(node))
        node = operand_of(node, 0);
    return node;
}

struct node *node_in_memory(struct planner *planner, struct node *node, enum dtype dtype)
{
    node = without_reshapes(node);
    if (node->value.dtype != dtype) {
        node = add_unary(planner, PRIM_CONVERT, node);
        node->value.dtype = dtype;
    }
    node_store(planner, node);
    return node;
}

static struct node *swap_with_last(struct planner *planner, struct node *x, int axis)
{
    int rank = x->value.shape.rank;
    struct node *node = add_unary(planner, PRIM_VIEW, x);
    struct view_axis *view = arena_new(planner->arena, struct view_axis, rank);
    for (int from = 0; from < rank; from++) {
        int to = from == axis ? rank - 1 : from == rank - 1 ? axis : from;
        view[from].step[to] = 1;
        node->value.shape.extent[to] = x->value.shape.extent[from];
    }
    node->value.view = view;
    return node;
}

/* Whether the program transforms this axis again and no other, as a filter does, and so may be a
 * single kernel. */
static bool is_one_of_a_pair(const struct program *program, const struct value *fft)
{
    int count = 0;
    for (int id = 0; id < program->values.count; id++) {
        const struct value *other = program->values.items[id];
        if (other->primitive != PRIM_FFT || shape_count(&other->shape) != shape_count(&fft->shape))
            continue;
        if (other->fft.axis != fft->fft.axis)
            return false;
        count++;
    }
    return count > 1;
}

/* If not, a kernel stores each column as a row, and whatever reads that turns it back. */
static bool stays_in_columns(const struct planner *planner, const struct value *fft,
                             struct library_fft split)
{
    const struct target *target = planner->target;
    int sector = (int)least(split.inner, SECTOR_BYTES / dtypes[scalar_dtype(fft->type)].size);
    return target->fuses_fft(target, fft->type, split.length, sector) ||
           (target->fuses_fft(target, fft->type, split.length, FEWEST_COLUMNS) &&
            is_one_of_a_pair(planner->plan->program, fft));
}

static struct node *adapt_fft(struct planner *planner, const struct value *fft, struct node *x)
{
    int axis = fft->fft.axis;
    struct library_fft split = fft_split(&fft->shape, axis);
    if (split.length == 1)
        return x;
    const struct target *target = planner->target;
    bool fused = target->fuses_fft(target, fft->type, split.length, 1);
    bool swapped =
        fused ? !stays_in_columns(planner, fft, split) : split.outer > 1 && split.inner > 1;
    if (swapped)
        x = swap_with_last(planner, x, axis);

    struct shape shape = x->value.shape;
    struct node *node =
        add_unary(planner, PRIM_FFT, fused ? x : node_in_memory(planner, x, fft->dtype));
    node->value.shape = shape;
    node->value.fft.axis = swapped ? shape.rank - 1 : axis;
    node->value.fft.inverse = fft->fft.inverse;
    node->in_library = !fused;
    node_store(planner, node);
    return swapped ? swap_with_last(planner, node, axis) : node;
}

/* Whether the value is a view whose rows are not those of its source. */
static bool is_transposed(const struct value *value)
{
    if (value->primitive != PRIM_VIEW)
        return false;
    const struct shape *source = &value->operands[0]->shape;
    return source->rank > 1 && source->extent[source->rank - 1] > 1 &&
           value->view[source->rank - 1].step[value->shape.rank - 1] == 0;
}

static struct node *adapt_filter_operand(struct planner *planner, const struct node *filter,
                                         int which, struct node *operand)
{
    if (which != FILTER_SAMPLES || filter->in_library)
        return node_in_memory(planner, operand, scalar_dtype(operand->value.type));
    /* A block of overlap-save takes one line, so it would read a sector for each sample. */
    if (filter->value.filter.method == FILTER_OVERLAP_SAVE && is_transposed(&operand->value))
        node_store(planner, operand);
    return operand;
}

static void adapt_input(struct planner *planner, struct node *node)
{
    int index = node->value.input.index;
    const struct array_type *type = &planner->plan->program->inputs.items[index];
    size_t offset = node->value.input.exponent ? array_exponent_offset(type) : 0;
    give_buffer(planner, node, buffer_in(REGION_INPUT, index, offset, node->value.dtype));
}

static void adapt_table(struct planner *planner, struct node *node)
{
    size_t offset = planner->plan->table_bytes;
    give_buffer(planner, node, buffer_in(REGION_TABLES, 0, offset, node->value.dtype));
    planner->plan->table_bytes +=
        array_padded(buffer_bytes(&planner->plan->buffers.items[node->buffer]));
}

/* Moves a node behind those that were added for its operands. */
static void move_to_end(struct planner *planner, struct node *node)
{
    struct node **nodes = planner->nodes.items;
    for (int id = node->value.id; id < planner->nodes.count; id++) {
        nodes[id] = id + 1 < planner->nodes.count ? nodes[id + 1] : node;
        nodes[id]->value.id = id;
    }
}

static struct node *adapt_value(struct planner *planner, const struct value *value,
                                struct node *const *adapted)
{
    if (value->primitive == PRIM_FFT)
        return adapt_fft(planner, value, adapted[value->operands[0]->id]);

    struct node *node = add_node(planner, *value);
    node->origin = value;
    node->in_library = value->primitive == PRIM_FILTER && !planner->target->filter_block_bytes;
    for (int i = 0; i < value->operand_count; i++) {
        struct node *operand = adapted[value->operands[i]->id];
        if (value->primitive == PRIM_CALL)
            operand = node_in_memory(planner, operand, value->call->operand_dtypes[i]);
        if (value->primitive == PRIM_FILTER)
            operand = adapt_filter_operand(planner, node, i, operand);
        node->value.operands[i] = &operand->value;
    }
    if (value->primitive == PRIM_INPUT)
        adapt_input(planner, node);
    if (value->primitive == PRIM_TABLE)
        adapt_table(planner, node);
    if (value->primitive == PRIM_MATMUL)
        product_adapt(planner, node);
    if (value->primitive == PRIM_MATMUL || value->primitive == PRIM_REDUCE ||
        value->primitive == PRIM_FILTER || value->primitive == PRIM_RESULT)
        node_store(planner, node);
    move_to_end(planner, node);
    return node;
}

/* Whether the step that makes the node can write it straight to a buffer of this dtype. */
static bool writes_directly(const struct planner *planner, const struct node *node, bool sole_use,
                            enum dtype dtype)
{
    const struct buffer *buffers = planner->plan->buffers.items;
    if (is_stored(node) && buffers[node->buffer].region != REGION_SCRATCH)
        return false;
    if (node->product && sole_use && planner->target->narrow_products &&
        node->value.type == SCALAR_CFLOAT &&
        (dtype == DTYPE_COMPLEX32 || dtype == DTYPE_BCOMPLEX32))
        return true;
    return node->value.dtype == dtype && dtype == scalar_dtype(node->value.type);
}

static void deliver(struct planner *planner, struct node *node, struct buffer buffer)
{
    if (shape_count(&node->value.shape) == 0)
        return;
    bool sole_use = node->uses == 1;
    while (only_reshapes(node)) {
        node = operand_of(node, 0);
        sole_use &= node->uses == 1;
    }
    /* Libraries may rely on alignment and padding, which the report lacks. */
    if (buffer.region == REGION_REPORT || !writes_directly(planner, node, sole_use, buffer.dtype))
        node = add_unary(planner, PRIM_CONVERT, node);
    give_buffer(planner, node, buffer);
}

static bool is_narrowed(const struct output *output)
{
    const struct dtype_info *stored = &dtypes[output->type.dtype];
    return strchr("fc", stored->kind) &&
           stored->size < dtypes[scalar_dtype(output->value->type)].size;
}

static void deliver_results(struct planner *planner, struct node *const *adapted)
{
    struct plan *plan = planner->plan;
    const struct program *program = plan->program;
    for (int i = 0; i < program->checks.count; i++)
        deliver(planner, adapted[program->checks.items[i].count->id],
                buffer_in(REGION_REPORT, 0, plan->report_words++ * sizeof(int64_t), DTYPE_INT64));

    int *reports = arena_new(planner->arena, int, program->outputs.count);
    plan->output_report = reports;
    for (int i = 0; i < program->outputs.count; i++) {
        const struct output *output = &program->outputs.items[i];
        struct buffer data = buffer_in(REGION_OUTPUT, i, 0, output->type.dtype);
        if (is_narrowed(output)) {
            data.report = plan->report_words;
            plan->report_words += REPORT_WORDS;
        }
        reports[i] = data.report;
        deliver(planner, adapted[output->value->id], data);
        if (output->type.scaled)
            deliver(planner, adapted[output->exponent->id],
                    buffer_in(REGION_OUTPUT, i, array_exponent_offset(&output->type), DTYPE_INT32));
    }
}

static int *count_uses(struct arena *arena, const struct program *program)
{
    int *uses = arena_new(arena, int, program->values.count);
    for (int i = 0; i < program->checks.count; i++)
        uses[program->checks.items[i].count->id]++;
    for (int i = 0; i < program->outputs.count; i++) {
        const struct output *output = &program->outputs.items[i];
        uses[output->value->id]++;
        if (output->type.scaled)
            uses[output->exponent->id]++;
    }
    for (int id = program->values.count - 1; id >= 0; id--) {
        const struct value *value = program->values.items[id];
        for (int i = 0; uses[id] && i < value->operand_count; i++)
            uses[value->operands[i]->id]++;
    }
    return uses;
}

static void copy_tables(struct planner *planner)
{
    char *tables = arena_new(planner->arena, char, planner->plan->table_bytes);
    planner->plan->tables = tables;
    for (int id = 0; id < planner->nodes.count; id++) {
        const struct node *node = planner->nodes.items[id];
        if (node->value.primitive != PRIM_TABLE)
            continue;
        const struct buffer *buffer = &planner->plan->buffers.items[node->buffer];
        memcpy(tables + buffer->offset, node->value.table, buffer_bytes(buffer));
    }
}

void adapt_program(struct planner *planner)
{
    const struct program *program = planner->plan->program;
    const int *uses = count_uses(planner->arena, program);
    struct node **adapted = arena_new(planner->arena, struct node *, program->values.count);
    for (int id = 0; id < program->values.count; id++) {
        const struct value *value = program->values.items[id];
        /* A routine writes all of its results, so each needs a buffer. */
        if (uses[id] || (value->primitive == PRIM_RESULT && uses[value->operands[0]->id])) {
            adapted[id] = adapt_value(planner, value, adapted);
            adapted[id]->uses += uses[id];
        }
    }
    deliver_results(planner, adapted);
    copy_tables(planner);
}
