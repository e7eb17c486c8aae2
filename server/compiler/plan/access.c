#include "server/compiler/plan/access.h"

int64_t index_footprint(const struct index *index, const struct shape *loops)
{
    int64_t count = 1;
    for (int loop = 0; loop < loops->rank; loop++)
        if (index->stride[loop] || index->term_count)
            count *= loops->extent[loop];
    return count;
}

/* If the index keeps row r between r * span and (r + 1) * span, returns that span. Otherwise 0. */
static int64_t row_span(const struct kernel *kernel, const struct index *index)
{
    int64_t span = MAX_ELEMENTS, rows = 1, low = index->offset, high = low;
    for (int loop = kernel->loops.rank - 1; loop >= 0; loop--) {
        int64_t stride = index->stride[loop], extent = kernel->loops.extent[loop];
        if (kernel->reduced >> loop & 1) {
            *(stride < 0 ? &low : &high) += stride * (extent - 1);
            continue;
        }
        span = rows == 1 ? stride : span;
        if (stride % rows || stride / rows != span)
            return 0;
        rows *= extent;
    }
    return low >= 0 && high < span ? span : 0;
}

bool indices_share_rows(const struct kernel *a, const struct index *in_a, const struct kernel *b,
                        const struct index *in_b)
{
    if (in_a->term_count || in_b->term_count)
        return false;
    bool are_equal = shape_equal(&a->loops, &b->loops) && a->reduced == b->reduced &&
                     in_a->offset == in_b->offset;
    for (int loop = 0; are_equal && loop < a->loops.rank; loop++)
        are_equal = in_a->stride[loop] == in_b->stride[loop];
    return are_equal || (row_span(a, in_a) && row_span(a, in_a) == row_span(b, in_b));
}

static int64_t matrix_footprint(const struct product *product, const struct matrix *matrix)
{
    int64_t count = product->k * (matrix == &product->a ? product->m : product->n);
    for (int axis = 0; axis < product->batch.rank; axis++)
        if (matrix->batch_stride[axis])
            count *= product->batch.extent[axis];
    return count;
}

static void add_read(struct arena *arena, struct buffer_accesses *list, int buffer,
                     int64_t elements)
{
    list_push(arena, &list->all, (struct buffer_access){buffer, false, elements});
}

static void add_write(struct arena *arena, struct buffer_accesses *list, int buffer)
{
    list_push(arena, &list->all, (struct buffer_access){buffer, true, MAX_ELEMENTS});
}

static void add_stage(struct arena *arena, struct buffer_accesses *list,
                      const struct kernel *kernel, const struct stage *stage)
{
    struct shape loops = kernel_stage_loops(kernel, stage);
    for (int i = 0; i < stage->code.count; i++) {
        const struct instruction *load = &stage->code.items[i];
        if (load->opcode == OP_LOAD)
            add_read(arena, list, load->buffer, index_footprint(load->index, &loops));
        if (load->opcode == OP_WINDOW && load->window->weights != NONE)
            add_read(arena, list, load->window->weights, MAX_ELEMENTS);
    }
    for (int i = 0; stage == kernel->stages && i < kernel->tiles.count; i++)
        add_stage(arena, list, kernel->tiles.items[i], kernel->tiles.items[i]->stages);
    for (int i = 0; i < stage->stores.count; i++) {
        const struct store *store = &stage->stores.items[i];
        list_push(
            arena, &list->all,
            (struct buffer_access){store->buffer, true, index_footprint(&store->index, &loops)});
    }
}

static void add_filter_reads(struct arena *arena, struct buffer_accesses *list,
                             const struct planned_filter *filter, int first)
{
    for (int i = first; i < filter->operand_count; i++)
        add_read(arena, list, filter->operands[i], MAX_ELEMENTS);
}

static void add_loop(struct arena *arena, struct buffer_accesses *list,
                     const struct planned_loop *loop)
{
    for (int i = 0; i < loop->operands.count; i++)
        if (loop->operands.items[i] != NONE)
            add_read(arena, list, loop->operands.items[i], MAX_ELEMENTS);
    for (int i = 0; i < loop->results.count; i++)
        if (loop->results.items[i] != NONE)
            add_write(arena, list, loop->results.items[i]);
    for (int i = 0; i < loop->alternates.count; i++)
        if (loop->alternates.items[i] != NONE)
            add_write(arena, list, loop->alternates.items[i]);
}

struct buffer_accesses step_accesses(struct arena *arena, const struct step *step)
{
    struct buffer_accesses list = {0};
    const struct product *product = &step->product;
    switch (step->kind) {
    case STEP_KERNEL:
        assert(step->kernel);
        for (const struct kernel *sweep = step->kernel; sweep; sweep = sweep->next_sweep)
            for (int part = 0; part <= sweep->transform_count + 1; part++)
                add_stage(arena, &list, sweep, kernel_part(sweep, part));
        if (step->kernel->filter)
            add_filter_reads(arena, &list, step->kernel->filter, FILTER_TAPS);
        break;
    case STEP_FILTER:
        add_filter_reads(arena, &list, step->filter, FILTER_SAMPLES);
        add_write(arena, &list, step->filter->result);
        break;
    case STEP_FFT:
        add_read(arena, &list, step->fft.input, MAX_ELEMENTS);
        add_write(arena, &list, step->fft.output);
        break;
    case STEP_PRODUCT:
        add_read(arena, &list, product->a.buffer, matrix_footprint(product, &product->a));
        add_read(arena, &list, product->b.buffer, matrix_footprint(product, &product->b));
        if (product->epilogue)
            add_stage(arena, &list, product->epilogue, product->epilogue->stages);
        else
            add_write(arena, &list, product->output);
        break;
    case STEP_LOOP:
        add_loop(arena, &list, step->loop);
        break;
    case STEP_CALL:
        for (int i = 0; i < step->call.operands.count; i++)
            add_read(arena, &list, step->call.operands.items[i], MAX_ELEMENTS);
        for (int i = 0; i < step->call.loaders.count; i++)
            add_stage(arena, &list, step->call.loaders.items[i],
                      step->call.loaders.items[i]->stages);
        if (step->call.epilogue)
            add_stage(arena, &list, step->call.epilogue, step->call.epilogue->stages);
        for (int i = step->call.epilogue ? 1 : 0; i < step->call.results.count; i++)
            add_write(arena, &list, step->call.results.items[i]);
        break;
    }
    return list;
}
