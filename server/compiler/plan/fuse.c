/* Which stored nodes share a kernel.
 *
 * Each is first drafted alone, to see what it reads. It then joins the kernel that makes one of
 * those reads, taking the value from a register; or else a kernel that loads the same data; or
 * else it starts its own. */
#include "server/compiler/plan/link.h"
#include "server/compiler/program/arithmetic.h"

/* How far back to look for a kernel that loads the same data. */
enum { SIBLING_WINDOW = 32 };

struct candidate {
    struct planner *planner;
    struct node *node;
    const struct shape *space; /* what its loops range over */
    struct emitter *draft;
};

static bool is(const struct node *node, enum primitive primitive)
{
    return node->value.primitive == primitive;
}

static struct stage *last_stage(struct kernel *kernel)
{
    return &kernel->stages[kernel->transform_count];
}

/* What is computed at each point of the loops. */
static int emit_body(struct emitter *emitter, struct node *node, const struct index *place)
{
    return is(node, PRIM_REDUCE) || is(node, PRIM_FFT)
               ? emit_node(emitter, operand_of(node, 0), place)
               : emit_expression(emitter, node, place);
}

static uint32_t reduced_loops(const struct candidate *candidate, const struct link *links)
{
    uint32_t loops = 0;
    for (int axis = 0; axis < candidate->space->rank; axis++)
        if (candidate->node->value.reduce.axes >> axis & 1 && links[axis].loop != NONE)
            loops |=
                1u << links[axis].loop | (links[axis].block ? 1u << links[axis].block_loop : 0);
    return loops;
}

/* ---- Placing a node in a kernel ---- */

static void add_store(struct emitter *emitter, struct node *node, const struct link *links,
                      int value)
{
    struct site site = links_locate(emitter, &node->value.shape, links);
    struct index index = place_flatten(emitter, &node->value.shape, site.place, ALL_AXES);
    list_push(emitter->planner->arena, &emitter->stage->stores,
              (struct store){value, site.guard, node->buffer, index});
    node->stage = emitter->stage;
    node->instruction = value;
    node->links = links;
}

static void add_transform(struct emitter *emitter, struct node *node, const struct link *links,
                          int feed)
{
    struct kernel *kernel = emitter->kernel;
    emitter->stage->transform_input = feed;
    kernel->transform_loop = links[node->value.fft.axis].loop;
    kernel->transform_type = node->value.type;
    kernel->inverse[kernel->transform_count++] = node->value.fft.inverse;

    struct emitter *after = emitter_on(emitter->planner, kernel, last_stage(kernel));
    struct instruction spectrum = {.opcode = OP_TRANSFORMED, .type = node->value.type};
    add_store(after, node, links, emit_instruction(after, spectrum));
}

static void add_reduction(struct emitter *emitter, const struct candidate *candidate,
                          const struct link *links, struct site site, int value)
{
    struct arena *arena = emitter->planner->arena;
    struct kernel *kernel = emitter->kernel;
    struct node *node = candidate->node;
    uint32_t axes = node->value.reduce.axes;
    struct reduction reduction = {node->value.reduce.reducer, value, NONE, site.guard};
    if (reduction.reducer == REDUCE_ARGMIN || reduction.reducer == REDUCE_ARGMAX)
        reduction.position = emit_indexed(
            emitter, OP_INDEX, place_flatten(emitter, candidate->space, site.place, axes), 0);
    kernel->reduced = reduced_loops(candidate, links);
    list_push(arena, &kernel->reductions, reduction);

    struct link *kept = arena_new(arena, struct link, node->value.shape.rank);
    for (int axis = 0, count = 0; axis < candidate->space->rank; axis++)
        if (!(axes >> axis & 1))
            kept[count++] = links[axis];
    struct emitter *tail = emitter_on(emitter->planner, kernel, &kernel->tail);
    struct instruction result = {
        .opcode = OP_REDUCED, .type = node->value.type, .reduction = kernel->reductions.count - 1};
    add_store(tail, node, kept, emit_instruction(tail, result));
}

static void add_reads(struct planner *planner, struct task *task, const struct emitter *emitter)
{
    for (int i = 0; i < emitter->reads.count; i++) {
        list_push(planner->arena, &task->reads, emitter->reads.items[i].node);
        task_need(planner, task, emitter->reads.items[i].node->task);
    }
}

static void join(const struct candidate *candidate, struct task *task, struct stage *stage,
                 const struct link *links)
{
    struct planner *planner = candidate->planner;
    struct node *node = candidate->node;
    struct emitter *emitter = emitter_on(planner, task->step.kernel, stage);
    struct site site = links_locate(emitter, candidate->space, links);
    int value = emit_body(emitter, node, site.place);
    if (is(node, PRIM_FFT))
        add_transform(emitter, node, links, value);
    else if (is(node, PRIM_REDUCE))
        add_reduction(emitter, candidate, links, site, value);
    else
        add_store(emitter, node, links, value);

    node->task = task;
    task->weight += node->weight;
    add_reads(planner, task, emitter);
}

/* ---- Whether it may go there ---- */

static bool all_whole(const struct candidate *candidate, const struct kernel *kernel,
                      const struct link *links)
{
    for (int axis = 0; axis < candidate->space->rank; axis++)
        if (!link_is_whole(&links[axis], candidate->space->extent[axis], &kernel->loops))
            return false;
    return true;
}

/* Whether neighbours in the node are neighbours in the kernel, so that its stores coalesce. */
static bool keeps_last_axis(const struct candidate *candidate, const struct link *links)
{
    int last = NONE, innermost = NONE;
    for (int axis = 0; axis < candidate->space->rank; axis++) {
        last = links[axis].loop == NONE ? last : links[axis].loop;
        innermost = last > innermost ? last : innermost;
    }
    return last == innermost;
}

/* A transform's sums meet in the memory that held its line. That always has room for a few, and
 * for the rest if it could have held four lines. */
static int most_reductions(const struct target *target, const struct kernel *kernel)
{
    if (!kernel->transform_count)
        return MAX_REDUCTIONS;
    int64_t length = kernel->loops.extent[kernel->transform_loop];
    bool roomy = target->fuses_fft(target, kernel->transform_type, 4 * length, 1);
    return roomy ? MAX_REDUCTIONS : FEW_REDUCTIONS;
}

static bool fits_stage(const struct candidate *candidate, struct kernel *kernel,
                       const struct stage *stage, const struct link *links)
{
    const struct node *node = candidate->node;
    const struct target *target = candidate->planner->target;
    if (stage == &kernel->tail)
        return !is(node, PRIM_REDUCE) && !is(node, PRIM_FFT);
    if (stage != last_stage(kernel) ||
        (kernel->filter && (is(node, PRIM_REDUCE) || is(node, PRIM_FFT))))
        return false;
    bool whole = all_whole(candidate, kernel, links);
    /* Only after a transform is a round trip dearer than guarded, scattered stores. */
    if (!whole && kernel->transform_count == 0)
        return false;
    if (is(node, PRIM_REDUCE))
        return kernel->reductions.count == 0 ||
               (kernel->reductions.count < most_reductions(target, kernel) &&
                kernel->reduced == reduced_loops(candidate, links));
    if (!keeps_last_axis(candidate, links))
        return false;
    if (!is(node, PRIM_FFT))
        return true;

    int loop = links[node->value.fft.axis].loop;
    if (!whole || kernel->reductions.count || kernel->transform_count == MAX_TRANSFORMS)
        return false;
    if (kernel->transform_count)
        return kernel->transform_loop == loop && kernel->transform_type == node->value.type;
    struct library_fft split = fft_split(&kernel->loops, loop);
    return target->fuses_fft(target, node->value.type, split.length,
                             (int)least(split.inner, FEWEST_COLUMNS));
}

static bool has_room(const struct candidate *candidate, struct task *task)
{
    if (task->step.kind != STEP_KERNEL ||
        task->weight + candidate->node->weight > 2 * MAX_KERNEL_WEIGHT)
        return false;
    for (int i = 0; i < candidate->draft->reads.count; i++) {
        const struct task *needed = candidate->draft->reads.items[i].node->task;
        if (needed && needed != task && task_follows(candidate->planner, needed, task))
            return false;
    }
    return true;
}

static bool join_maker(const struct candidate *candidate, const struct read *read)
{
    struct task *task = read->node->task;
    if (!task || task->step.kind != STEP_KERNEL)
        return false;
    struct stage *stage = read->node->stage;
    const struct link *links = links_through(candidate->draft, read);
    if (!links || !fits_stage(candidate, task->step.kernel, stage, links))
        return false;
    for (int i = 0; i < candidate->draft->reads.count; i++) {
        const struct read *other = &candidate->draft->reads.items[i];
        if (other == read || other->node->task != task)
            continue;
        const struct link *others = links_through(candidate->draft, other);
        if (other->node->stage != stage || !others ||
            !links_equal(links, others, candidate->space->rank))
            return false;
    }
    if (!has_room(candidate, task))
        return false;
    join(candidate, task, stage, links);
    return true;
}

static bool join_sibling(const struct candidate *candidate, struct task *task,
                         const struct link *links)
{
    struct kernel *kernel = task->step.kernel;
    if (task->step.kind != STEP_KERNEL || kernel->transform_count ||
        is(candidate->node, PRIM_FFT) || !shape_equal(&kernel->loops, candidate->space) ||
        !fits_stage(candidate, kernel, last_stage(kernel), links))
        return false;
    bool shares = false;
    for (int i = 0; i < candidate->draft->reads.count; i++) {
        const struct node *read = candidate->draft->reads.items[i].node;
        if (read->task == task)
            return false;
        for (int j = 0; j < task->reads.count; j++)
            shares |= task->reads.items[j] == read;
    }
    if (!shares || !has_room(candidate, task))
        return false;
    join(candidate, task, last_stage(kernel), links);
    return true;
}

/* ---- Tasks ---- */

static struct task *add_task(struct planner *planner, struct step step)
{
    struct task *task = arena_new(planner->arena, struct task, 1);
    task->step = step;
    list_push(planner->arena, &planner->tasks, task);
    return task;
}

static void schedule_in_kernel(struct planner *planner, struct node *node)
{
    struct candidate candidate = {planner, node, &node->value.shape, NULL};
    if (is(node, PRIM_REDUCE))
        candidate.space = &operand_of(node, 0)->value.shape;
    candidate.draft = emitter_new(planner, candidate.space);
    emit_body(candidate.draft, node, place_of_loops(candidate.draft));

    for (int i = 0; i < candidate.draft->reads.count; i++)
        if (join_maker(&candidate, &candidate.draft->reads.items[i]))
            return;
    const struct link *links = links_straight(planner->arena, candidate.space);
    int count = planner->tasks.count;
    for (int i = count - 1; i >= 0 && i >= count - SIBLING_WINDOW; i--)
        if (join_sibling(&candidate, planner->tasks.items[i], links))
            return;
    struct kernel *kernel = emitter_new(planner, candidate.space)->kernel;
    join(&candidate, add_task(planner, (struct step){.kind = STEP_KERNEL, .kernel = kernel}),
         last_stage(kernel), links);
}

static const struct planned_filter *plan_filter(struct planner *planner, const struct node *node)
{
    const struct value *x = node->origin->operands[FILTER_SAMPLES];
    const struct value *h = node->origin->operands[FILTER_TAPS];
    int axis = node->value.filter.axis;
    struct planned_filter planned = {.filter = node->value.filter,
                                     .samples = x->shape.extent[axis],
                                     .taps = h->shape.extent[0],
                                     .outputs = node->value.shape.extent[axis],
                                     .lines = shape_count(&x->shape) / x->shape.extent[axis],
                                     .sample_type = x->type,
                                     .tap_type = h->type,
                                     .result_type = node->value.type,
                                     .operand_count = node->value.operand_count,
                                     .result = node->buffer};
    for (int i = 0; i < planned.operand_count; i++)
        planned.operands[i] = operand_of(node, i)->buffer;
    return arena_copy(planner->arena, &planned, sizeof planned);
}

/* A filter reads each sample many times, so it always starts a kernel of its own. */
static void schedule_filter(struct planner *planner, struct node *node)
{
    struct node *samples = operand_of(node, FILTER_SAMPLES);
    struct emitter *before = emitter_new(planner, &samples->value.shape);
    struct kernel *kernel = before->kernel;
    before->stage->transform_input = emit_node(before, samples, place_of_loops(before));

    kernel->loops = node->value.shape;
    kernel->filter = plan_filter(planner, node);
    kernel->max_index = most(most(kernel->max_index, shape_count(&kernel->loops)),
                             kernel->filter->samples + 2 * kernel->filter->taps);
    kernel->transform_count = 1;
    kernel->transform_loop = node->value.filter.axis;
    struct emitter *after = emitter_on(planner, kernel, last_stage(kernel));
    struct instruction result = {.opcode = OP_TRANSFORMED, .type = node->value.type};
    add_store(after, node, links_straight(planner->arena, &kernel->loops),
              emit_instruction(after, result));

    node->task = add_task(planner, (struct step){.kind = STEP_KERNEL, .kernel = kernel});
    node->task->weight = node->weight;
    add_reads(planner, node->task, before);
    for (int i = FILTER_TAPS; i < node->value.operand_count; i++)
        task_need(planner, node->task, operand_of(node, i)->task);
}

static struct step library_step(struct planner *planner, const struct node *node)
{
    struct step step = {.kind = STEP_CALL};
    if (is(node, PRIM_FILTER)) {
        step = (struct step){STEP_FILTER, .filter = plan_filter(planner, node)};
    } else if (is(node, PRIM_FFT)) {
        step = (struct step){STEP_FFT, .fft = fft_split(&node->value.shape, node->value.fft.axis)};
        step.fft.input = operand_of(node, 0)->buffer;
        step.fft.output = node->buffer;
        step.fft.inverse = node->value.fft.inverse;
    } else if (is(node, PRIM_MATMUL)) {
        step = (struct step){STEP_PRODUCT, .product = *node->product};
        step.product.output = node->buffer;
    } else {
        step.call = (struct routine_call){.call = node->value.call};
        for (int i = 0; i < node->value.operand_count; i++) {
            list_push(planner->arena, &step.call.operands, operand_of(node, i)->buffer);
            list_push(planner->arena, &step.call.shapes, &node->origin->operands[i]->shape);
        }
    }
    return step;
}

static void schedule_result(struct planner *planner, struct node *node)
{
    node->task = operand_of(node, 0)->task;
    struct routine_call *call = &node->task->step.call;
    while (call->results.count <= node->value.result)
        list_push(planner->arena, &call->results, NONE);
    call->results.items[node->value.result] = node->buffer;
}

void fuse_nodes(struct planner *planner)
{
    for (int id = 0; id < planner->nodes.count; id++) {
        struct node *node = planner->nodes.items[id];
        if (node->in_library || is(node, PRIM_MATMUL) || is(node, PRIM_CALL)) {
            node->task = add_task(planner, library_step(planner, node));
            for (int i = 0; i < node->value.operand_count; i++)
                task_need(planner, node->task, operand_of(node, i)->task);
        } else if (is(node, PRIM_FILTER)) {
            schedule_filter(planner, node);
        } else if (is(node, PRIM_RESULT)) {
            schedule_result(planner, node);
        } else if (is_stored(node) && !is(node, PRIM_INPUT) && !is(node, PRIM_TABLE)) {
            schedule_in_kernel(planner, node);
        }
    }
}
