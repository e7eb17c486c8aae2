/* Finds the inputs whose memory an output could have, so that `x += y` needs no second array. The
 * steps are the same whether or not it does: a run decides that, from the inputs that it consumes.
 */
#include "server/compiler/plan/access.h"
#include "server/compiler/plan/planner/planner.h"

enum { LEAST_REUSED_BYTES = 1 << 12 };

static bool is_same_index(const struct index *a, const struct index *b, int rank)
{
    bool same = a->offset == b->offset && !a->term_count && !b->term_count;
    for (int loop = 0; loop < rank; loop++)
        same &= a->stride[loop] == b->stride[loop];
    return same;
}

static bool is_in(const struct plan *plan, int buffer, enum region region, int index)
{
    return plan->buffers.items[buffer].region == region &&
           plan->buffers.items[buffer].index == index;
}

static const struct kernel *last_sweep(const struct kernel *kernel)
{
    while (kernel->next_sweep)
        kernel = kernel->next_sweep;
    return kernel;
}

/* Whether it is element-wise, or else has complex transforms that keep each line's length. */
static bool keeps_places(const struct kernel *kernel)
{
    return !kernel->carries.count && !kernel->tiles.count && !kernel->filter &&
           !kernel->real_length && !(kernel->transform_count && kernel->reductions.count);
}

static bool stores_to(const struct plan *plan, const struct stage *stage, int output)
{
    bool stores = false;
    for (int i = 0; i < stage->stores.count; i++)
        stores |= is_in(plan, stage->stores.items[i].buffer, REGION_OUTPUT, output);
    return stores;
}

/* The one store by which a kernel's last stage writes each element of the output once, or NULL. */
static const struct store *only_store(const struct plan *plan, const struct step *step, int output)
{
    if (step->kind != STEP_KERNEL || !keeps_places(step->kernel))
        return NULL;
    const struct kernel *kernel = last_sweep(step->kernel);
    const struct stage *last = kernel_last_stage(kernel);
    for (const struct stage *stage = kernel->stages; stage < last; stage++)
        if (stores_to(plan, stage, output))
            return NULL;
    const struct store *found = NULL;
    for (int i = 0; i < last->stores.count; i++) {
        const struct store *store = &last->stores.items[i];
        if (!is_in(plan, store->buffer, REGION_OUTPUT, output))
            continue;
        int64_t count = shape_count(&plan->buffers.items[store->buffer].shape);
        if (found || store->guard != NONE || shape_count(&kernel->loops) != count ||
            index_footprint(&store->index, &kernel->loops) != count)
            return NULL;
        found = store;
    }
    return found;
}

/* Marks the instructions of stage 0 that must have run before the store: those that its value is
 * computed from, or that the transform of its line is. */
static bool *find_sources(struct arena *arena, const struct kernel *kernel,
                          const struct store *store)
{
    const struct stage *stage = kernel->stages;
    int value = kernel->transform_count ? stage->transform_input : store->value;
    bool *is_source = arena_new(arena, bool, stage->code.count);
    is_source[value] = true;
    for (int i = value; i >= 0; i--)
        for (int j = 0; is_source[i] && j < stage->code.items[i].operand_count; j++)
            is_source[stage->code.items[i].operands[j]] = true;
    return is_source;
}

/* Whether each element of the input is loaded only by the iteration that stores it, and is needed
 * for that store, so that no back end can load it afterwards. */
static bool reads_before_storing(const struct plan *plan, const struct kernel *kernel,
                                 const struct store *store, const bool *is_source, int input)
{
    for (int part = 0; part <= kernel->transform_count + 1; part++) {
        const struct stage *stage = kernel_part(kernel, part);
        for (int i = 0; i < stage->code.count; i++) {
            const struct instruction *load = &stage->code.items[i];
            if (load->opcode == OP_LOAD && is_in(plan, load->buffer, REGION_INPUT, input) &&
                (part > 0 || !is_source[i] ||
                 plan->buffers.items[load->buffer].dtype !=
                     plan->buffers.items[store->buffer].dtype ||
                 !is_same_index(load->index, &store->index, kernel->loops.rank)))
                return false;
        }
    }
    return true;
}

/* Whether the sweeps before the last store nothing to the output, and load each element of the
 * input only in the row that will overwrite it. */
static bool sweeps_keep_to_rows(const struct plan *plan, const struct kernel *sweep,
                                const struct store *store, int input)
{
    const struct buffer *output = &plan->buffers.items[store->buffer];
    bool keeps = true;
    for (const struct kernel *last = last_sweep(sweep); sweep != last; sweep = sweep->next_sweep)
        for (int part = 0; part < 2; part++) {
            const struct stage *stage = kernel_part(sweep, part);
            keeps &= !stores_to(plan, stage, output->index);
            for (int i = 0; i < stage->code.count; i++) {
                const struct instruction *load = &stage->code.items[i];
                if (load->opcode == OP_LOAD && is_in(plan, load->buffer, REGION_INPUT, input))
                    keeps &= part == 0 &&
                             plan->buffers.items[load->buffer].dtype == output->dtype &&
                             indices_share_rows(sweep, load->index, last, &store->index);
            }
        }
    return keeps;
}

/* Steps are counted from 1 here, so that 0 is none. */
static void find_lifetimes(struct planner *planner, int *last_read, int *first_written)
{
    const struct plan *plan = planner->plan;
    for (int step = 0; step < plan->steps.count; step++) {
        struct buffer_accesses accesses = step_accesses(planner->arena, &plan->steps.items[step]);
        for (int i = 0; i < accesses.all.count; i++) {
            const struct buffer *buffer = &plan->buffers.items[accesses.all.items[i].buffer];
            if (buffer->region == REGION_INPUT)
                last_read[buffer->index] = step + 1;
            if (buffer->region == REGION_OUTPUT && !first_written[buffer->index])
                first_written[buffer->index] = step + 1;
        }
    }
}

static bool has_same_size(const struct array_type *a, const struct array_type *b)
{
    return a->dtype != DTYPE_NONE && !a->scaled && !b->scaled &&
           array_data_bytes(a) == array_data_bytes(b);
}

void find_reusable_inputs(struct planner *planner)
{
    struct arena *arena = planner->arena;
    struct plan *plan = planner->plan;
    const struct program *program = plan->program;
    int *last_read = arena_new(arena, int, program->inputs.count);
    int *first_written = arena_new(arena, int, program->outputs.count);
    find_lifetimes(planner, last_read, first_written);
    for (int output = 0; output < program->outputs.count; output++)
        if (plan->output_base[output] != NONE) /* that input is the output's own */
            last_read[plan->output_base[output]] = plan->steps.count + 1;

    plan->reusable = arena_new(arena, struct reusable_inputs, program->outputs.count);
    for (int output = 0; output < program->outputs.count; output++) {
        const struct array_type *type = &program->outputs.items[output].type;
        int first = first_written[output];
        if (!first || plan->output_base[output] != NONE ||
            array_data_bytes(type) < LEAST_REUSED_BYTES)
            continue;
        const struct step *step = &plan->steps.items[first - 1];
        const struct store *store = only_store(plan, step, output);
        const struct kernel *kernel = store ? last_sweep(step->kernel) : NULL;
        const bool *is_source = store ? find_sources(arena, kernel, store) : NULL;
        /* Those that this step reads come first, since they are the likeliest to suit no other. */
        for (int pass = 0; pass < 2; pass++)
            for (int input = 0; input < program->inputs.count; input++) {
                if (!has_same_size(&program->inputs.items[input], type))
                    continue;
                if (pass ? last_read[input] < first
                         : last_read[input] == first && store &&
                               reads_before_storing(plan, kernel, store, is_source, input) &&
                               sweeps_keep_to_rows(plan, step->kernel, store, input))
                    list_push(arena, &plan->reusable[output].inputs, input);
            }
    }
}
