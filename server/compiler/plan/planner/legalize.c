/* Legalization: copies the values that an output or a check needs, and rewrites each into a
 * form that the target can run. Values that must be in memory whatever is fused get their
 * buffers here: inputs, tables, outputs, and what unfused steps read and write. */
#include <string.h>

#include "server/compiler/plan/planner/planner.h"
#include "server/compiler/plan/transforms/transforms.h"
#include "server/compiler/program/arithmetic.h"

struct planned_value *add_planned_value(struct planner *planner, struct value value)
{
    struct planned_value *planned = arena_new(planner->arena, struct planned_value, 1);
    *planned = (struct planned_value){.value = value, .buffer = NONE};
    planned->value.id = planner->values.count;
    planned->value.operands = arena_new(planner->arena, struct value *, value.operand_count);
    list_push(planner->arena, &planner->values, planned);
    return planned;
}

static struct planned_value *add_unary(struct planner *planner, enum primitive primitive,
                                       struct planned_value *x)
{
    struct planned_value *planned =
        add_planned_value(planner, (struct value){.primitive = primitive,
                                                  .type = x->value.type,
                                                  .dtype = scalar_dtype(x->value.type),
                                                  .shape = x->value.shape,
                                                  .operand_count = 1});
    planned->value.operands[0] = &x->value;
    return planned;
}

static void give_buffer(struct planner *planner, struct planned_value *planned,
                        struct buffer buffer)
{
    buffer.shape = planned->value.shape;
    if (is_stored(planned)) {
        planner->plan->buffers.items[planned->buffer] = buffer;
        return;
    }
    planned->buffer = planner->plan->buffers.count;
    list_push(planner->arena, &planner->plan->buffers, buffer);
}

static struct buffer buffer_in(enum region region, int index, size_t offset, enum dtype dtype)
{
    return (struct buffer){
        .region = region, .index = index, .offset = offset, .dtype = dtype, .report = NONE};
}

void materialize(struct planner *planner, struct planned_value *planned)
{
    if (!is_stored(planned))
        give_buffer(planner, planned, buffer_in(REGION_SCRATCH, 0, 0, planned->value.dtype));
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

/* Whether the value can share its operand's buffer. */
static bool only_reshapes(const struct planned_value *planned)
{
    const struct value *value = &planned->value;
    return !is_stored(planned) && (value->primitive == PRIM_RESHAPE ||
                                   (value->primitive == PRIM_VIEW && view_keeps_order(value)));
}

static struct planned_value *without_reshapes(struct planned_value *planned)
{
    while (only_reshapes(planned))
        planned = operand_of(planned, 0);
    return planned;
}

struct planned_value *materialize_as(struct planner *planner, struct planned_value *planned,
                                     enum dtype dtype)
{
    planned = without_reshapes(planned);
    if (planned->value.dtype != dtype) {
        planned = add_unary(planner, PRIM_CONVERT, planned);
        planned->value.dtype = dtype;
    }
    materialize(planner, planned);
    return planned;
}

struct planned_value *materialize_outside_tables(struct planner *planner,
                                                 struct planned_value *planned, enum dtype dtype)
{
    planned = without_reshapes(planned);
    if (planned->value.primitive == PRIM_TABLE)
        planned = add_unary(planner, PRIM_CONVERT, planned);
    return materialize_as(planner, planned, dtype);
}

static struct planned_value *swap_with_last(struct planner *planner, struct planned_value *x,
                                            int axis)
{
    int rank = x->value.shape.rank;
    struct planned_value *planned = add_unary(planner, PRIM_VIEW, x);
    struct view_axis *view = arena_new(planner->arena, struct view_axis, rank);
    for (int from = 0; from < rank; from++) {
        int to = from == axis ? rank - 1 : from == rank - 1 ? axis : from;
        view[from].step[to] = 1;
        planned->value.shape.extent[to] = x->value.shape.extent[from];
    }
    planned->value.view = view;
    return planned;
}

/* Whether the program has another FFT of this size along this axis and none along another axis,
 * as in fast convolution. The two may then share a kernel. */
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

/* Whether a fused FFT can run along its own axis, over adjacent columns. If not, the kernel
 * stores each column as a row, and its consumers read that transposed. */
static bool stays_in_columns(const struct planner *planner, const struct value *fft,
                             struct library_fft split)
{
    const struct target *target = planner->target;
    int sector = (int)least(split.inner, SECTOR_BYTES / dtypes[scalar_dtype(fft->type)].size);
    return target->fuses_fft(target, fft->type, split.length, sector) ||
           (target->fuses_fft(target, fft->type, split.length, FEWEST_COLUMNS) &&
            is_one_of_a_pair(planner->plan->program, fft));
}

static struct planned_value *legalize_fft(struct planner *planner, const struct value *fft,
                                          struct planned_value *x)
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
    struct planned_value *planned =
        add_unary(planner, PRIM_FFT, fused ? x : materialize_as(planner, x, fft->dtype));
    planned->value.shape = shape;
    planned->value.fft.axis = swapped ? shape.rank - 1 : axis;
    planned->value.fft.inverse = fft->fft.inverse;
    planned->unfused = !fused;
    materialize(planner, planned);
    return swapped ? swap_with_last(planner, planned, axis) : planned;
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

static struct planned_value *legalize_filter_operand(struct planner *planner,
                                                     const struct planned_value *filter, int which,
                                                     struct planned_value *operand)
{
    if (which != FILTER_SAMPLES || filter->unfused)
        return materialize_as(planner, operand, scalar_dtype(operand->value.type));
    /* A thread block of overlap-save reads one line. From a transposed source that would fetch a
     * whole sector for each sample, so the transpose is stored first. */
    if (filter->value.filter.method == FILTER_OVERLAP_SAVE && is_transposed(&operand->value))
        materialize(planner, operand);
    return operand;
}

static void legalize_input(struct planner *planner, struct planned_value *planned)
{
    int index = planned->value.input.index;
    const struct array_type *type = &planner->plan->program->inputs.items[index];
    size_t offset = planned->value.input.exponent ? array_exponent_offset(type) : 0;
    give_buffer(planner, planned, buffer_in(REGION_INPUT, index, offset, planned->value.dtype));
}

static void legalize_table(struct planner *planner, struct planned_value *planned)
{
    size_t offset = planner->plan->table_bytes;
    give_buffer(planner, planned, buffer_in(REGION_TABLES, 0, offset, planned->value.dtype));
    planner->plan->table_bytes +=
        array_padded(buffer_bytes(&planner->plan->buffers.items[planned->buffer]));
}

/* Restores topological order: moves a value after those that were added as its operands. */
static void move_to_end(struct planner *planner, struct planned_value *planned)
{
    struct planned_value **values = planner->values.items;
    for (int id = planned->value.id; id < planner->values.count; id++) {
        values[id] = id + 1 < planner->values.count ? values[id + 1] : planned;
        values[id]->value.id = id;
    }
}

/* By result, whether anything uses it. */
static const bool *find_used_results(const struct planner *planner, const struct value *loop,
                                     const int *uses)
{
    const struct program *program = planner->plan->program;
    bool *is_used = arena_new(planner->arena, bool, loop->loop->body->outputs.count);
    for (int id = loop->id + 1; id < program->values.count; id++) {
        const struct value *value = program->values.items[id];
        if (value->primitive == PRIM_RESULT && value->operands[0] == loop)
            is_used[value->result] = uses[id] > 0;
    }
    return is_used;
}

static bool is_check(const struct program *program, const struct value *value)
{
    for (int i = 0; i < program->checks.count; i++)
        if (program->checks.items[i].count == value)
            return true;
    return false;
}

/* A check that counts the bad indices of a gather can share the kernel of the sum that takes its
 * values, if it first counts along that sum's axes. Returns those, or 0. */
static uint32_t axes_of_nearby_sum(const struct program *program, const struct value *count,
                                   const int *uses)
{
    enum { NEARBY = 256, LONG_SUM = 16 };
    if (count->primitive != PRIM_REDUCE || count->reduce.reducer != REDUCE_SUM ||
        count->shape.rank > 0 || !is_check(program, count))
        return 0;
    const struct shape *terms = &count->operands[0]->shape;
    for (int id = count->id + 1; id < least(count->id + NEARBY, program->values.count); id++) {
        const struct value *sum = program->values.items[id];
        if (uses[id] && sum->primitive == PRIM_REDUCE && shape_count(&sum->shape) > 1 &&
            shape_equal(&sum->operands[0]->shape, terms) &&
            shape_count(&sum->shape) <= shape_count(terms) / LONG_SUM)
            return sum->reduce.axes;
    }
    return 0;
}

static struct planned_value *add_sum(struct planner *planner, struct planned_value *x,
                                     uint32_t axes)
{
    struct planned_value *sum = add_unary(planner, PRIM_REDUCE, x);
    sum->value.shape = (struct shape){0};
    for (int axis = 0; axis < x->value.shape.rank; axis++)
        if (!(axes >> axis & 1))
            sum->value.shape.extent[sum->value.shape.rank++] = x->value.shape.extent[axis];
    sum->value.reduce.reducer = REDUCE_SUM;
    sum->value.reduce.axes = axes;
    materialize(planner, sum);
    return sum;
}

/* Whether it is a filter or a real FFT that the target's kernels do not hold. */
static bool is_unfused(const struct target *target, const struct value *value)
{
    if (value->primitive == PRIM_FFT)
        return value->fft.real && !target->builds_transforms &&
               !target->fuses_fft(target, fft_type(value), fft_points(value), 1);
    return value->primitive == PRIM_FILTER && !target->filter_block_bytes;
}

static struct planned_value *legalize_value(struct planner *planner, const struct value *value,
                                            struct planned_value *const *legalized, const int *uses)
{
    if (value->primitive == PRIM_MARK)
        return legalized[value->operands[0]->id];
    if (value->primitive == PRIM_FFT && !value->fft.real && !value->fft.outer_axes)
        return legalize_fft(planner, value, legalized[value->operands[0]->id]);
    struct planned_value *windows =
        value->primitive == PRIM_REDUCE ? legalize_windows(planner, value, legalized) : NULL;
    if (windows)
        return windows;
    uint32_t axes = axes_of_nearby_sum(planner->plan->program, value, uses);
    if (axes) {
        struct planned_value *counts = add_sum(planner, legalized[value->operands[0]->id], axes);
        return add_sum(planner, counts, (1U << counts->value.shape.rank) - 1);
    }

    struct planned_value *planned = add_planned_value(planner, *value);
    planned->origin = value;
    planned->unfused = is_unfused(planner->target, value);
    for (int i = 0; i < value->operand_count; i++) {
        struct planned_value *operand = legalized[value->operands[i]->id];
        if (value->primitive == PRIM_CALL && !has_loaders(planner, planned))
            operand = materialize_as(planner, operand, value->call->operand_dtypes[i]);
        if (value->primitive == PRIM_UPDATE && i == UPDATE_BASE)
            operand = materialize_as(planner, operand, value->dtype);
        if (value->primitive == PRIM_FFT && planned->unfused)
            operand = materialize_as(planner, operand, scalar_dtype(operand->value.type));
        if (value->primitive == PRIM_FILTER)
            operand = legalize_filter_operand(planner, planned, i, operand);
        planned->value.operands[i] = &operand->value;
    }
    if (value->primitive == PRIM_INPUT)
        legalize_input(planner, planned);
    if (value->primitive == PRIM_TABLE)
        legalize_table(planner, planned);
    if (value->primitive == PRIM_MATMUL)
        legalize_matmul(planner, planned);
    if (value->primitive == PRIM_LOOP && !loop_is_one_launch(value->loop))
        legalize_loop(planner, planned, find_used_results(planner, value, uses));
    if (value->primitive == PRIM_MATMUL || value->primitive == PRIM_REDUCE ||
        value->primitive == PRIM_FILTER || value->primitive == PRIM_RESULT ||
        value->primitive == PRIM_UPDATE || value->primitive == PRIM_FFT || value->must_store)
        materialize(planner, planned);
    move_to_end(planner, planned);
    return planned;
}

/* Whether the step that computes the value can write it straight to a buffer of this dtype. */
static bool writes_directly(const struct planner *planner, const struct planned_value *planned,
                            bool sole_use, enum dtype dtype)
{
    const struct buffer *buffers = planner->plan->buffers.items;
    if (is_stored(planned) && buffers[planned->buffer].region != REGION_SCRATCH)
        return false;
    if (planned->product && sole_use && planner->target->narrow_products &&
        planned->value.type == SCALAR_CFLOAT &&
        (dtype == DTYPE_COMPLEX32 || dtype == DTYPE_BCOMPLEX32))
        return true;
    bool stores_exactly =
        planned->value.primitive == PRIM_UPDATE ||
        (planned->value.primitive == PRIM_RESULT && operand_of(planned, 0)->steps);
    return planned->value.dtype == dtype &&
           (dtype == scalar_dtype(planned->value.type) || stores_exactly);
}

/* Has the value written to an output or report buffer, through a copy if need be. */
static void bind_result(struct planner *planner, struct planned_value *planned,
                        struct buffer buffer)
{
    if (shape_count(&planned->value.shape) == 0)
        return;
    bool sole_use = planned->uses == 1;
    while (only_reshapes(planned)) {
        planned = operand_of(planned, 0);
        sole_use &= planned->uses == 1;
    }
    /* Libraries may rely on alignment and padding, which the report lacks. */
    if (buffer.region == REGION_REPORT ||
        !writes_directly(planner, planned, sole_use, buffer.dtype))
        planned = add_unary(planner, PRIM_CONVERT, planned);
    if (planned->value.primitive == PRIM_UPDATE)
        buffer.report = NONE; /* it stores exact values */
    give_buffer(planner, planned, buffer);
}

static bool is_narrowed(const struct output *output)
{
    const struct dtype_info *stored = &dtypes[output->type.dtype];
    return strchr("fc", stored->kind) &&
           stored->size < dtypes[scalar_dtype(output->value->type)].size;
}

static void bind_results(struct planner *planner, struct planned_value *const *legalized)
{
    struct plan *plan = planner->plan;
    const struct program *program = plan->program;
    for (int i = 0; i < program->checks.count; i++)
        bind_result(
            planner, legalized[program->checks.items[i].count->id],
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
        bind_result(planner, legalized[output->value->id], data);
        if (output->type.scaled)
            bind_result(
                planner, legalized[output->exponent->id],
                buffer_in(REGION_OUTPUT, i, array_exponent_offset(&output->type), DTYPE_INT32));
    }
}

static void copy_tables(struct planner *planner)
{
    char *tables = arena_new(planner->arena, char, planner->plan->table_bytes);
    planner->plan->tables = tables;
    for (int id = 0; id < planner->values.count; id++) {
        const struct planned_value *planned = planner->values.items[id];
        if (planned->value.primitive != PRIM_TABLE)
            continue;
        const struct buffer *buffer = &planner->plan->buffers.items[planned->buffer];
        memcpy(tables + buffer->offset, planned->value.table, buffer_bytes(buffer));
    }
}

void legalize_program(struct planner *planner)
{
    const struct program *program = planner->plan->program;
    const int *uses = program_count_uses(planner->arena, program);
    struct planned_value **legalized =
        arena_new(planner->arena, struct planned_value *, program->values.count);
    for (int id = 0; id < program->values.count; id++) {
        const struct value *value = program->values.items[id];
        /* A routine writes all of its results, so each needs a buffer. */
        if (uses[id] || (value->primitive == PRIM_RESULT && uses[value->operands[0]->id])) {
            legalized[id] = legalize_value(planner, value, legalized, uses);
            legalized[id]->uses += uses[id];
        }
    }
    bind_results(planner, legalized);
    copy_tables(planner);
}
