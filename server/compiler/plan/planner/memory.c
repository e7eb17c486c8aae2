/* Memory planning by liveness. Temporaries share one scratch allocation, and each takes the
 * lowest gap that fits (first fit) from the step that writes it to the last that reads it. */
#include "server/compiler/plan/access.h"
#include "server/compiler/plan/planner/planner.h"

/* Far beyond any device, and far from overflow. */
#define MAX_PLAN_BYTES (UINT64_C(1) << 62)

/* The bytes that a temporary occupies, in a list sorted by offset. */
struct live_block {
    size_t offset, end;
    int last_step;
    struct live_block *next;
};

static uint64_t add_bytes(struct arena *arena, uint64_t total, uint64_t more)
{
    if (total + more > MAX_PLAN_BYTES)
        arena_fail(arena, STATUS_NO_MEMORY, "the graph needs more than 2^62 bytes of memory");
    return total + more;
}

static void allocate_first_fit(struct planner *planner, struct live_block **live,
                               struct buffer *buffer, int step, int last_step)
{
    size_t bytes = array_padded(buffer_bytes(buffer));
    buffer->offset = 0;
    while (*live) {
        if ((*live)->last_step < step) {
            *live = (*live)->next;
        } else if ((*live)->offset - buffer->offset < bytes) {
            buffer->offset = (*live)->end;
            live = &(*live)->next;
        } else {
            break;
        }
    }
    size_t end = add_bytes(planner->arena, buffer->offset, bytes);
    struct live_block block = {buffer->offset, end, last_step, *live};
    *live = arena_copy(planner->arena, &block, sizeof block);
    if (planner->plan->scratch_bytes < end)
        planner->plan->scratch_bytes = end;
}

/* `touched` is zero for every buffer, before and after. */
static void count_traffic(struct plan *plan, const struct buffer_accesses *accesses,
                          int64_t *touched)
{
    for (int i = 0; i < accesses->all.count; i++) {
        const struct buffer_access *access = &accesses->all.items[i];
        const struct buffer *buffer = &plan->buffers.items[access->buffer];
        int64_t fresh = shape_count(&buffer->shape) - touched[access->buffer];
        fresh = access->elements < fresh ? access->elements : fresh;
        touched[access->buffer] += fresh;
        plan->bytes_moved += (uint64_t)fresh * dtypes[buffer->dtype].size;
    }
    for (int i = 0; i < accesses->all.count; i++)
        touched[accesses->all.items[i].buffer] = 0;
}

/* The memory of a plan beyond its outputs. Its loops' bodies share what follows its own scratch. */
static uint64_t working_bytes(struct arena *arena, const struct plan *plan)
{
    uint64_t largest = 0;
    for (int i = 0; i < plan->steps.count; i++) {
        const struct step *step = &plan->steps.items[i];
        uint64_t bytes = step->kind == STEP_LOOP ? working_bytes(arena, step->loop->step) : 0;
        largest = bytes > largest ? bytes : largest;
    }
    return add_bytes(arena, plan->scratch_bytes + plan->table_bytes, largest);
}

void memory_assign(struct planner *planner)
{
    struct arena *arena = planner->arena;
    struct plan *plan = planner->plan;
    struct buffer_accesses *accesses = arena_new(arena, struct buffer_accesses, plan->steps.count);
    int *last_step = arena_new(arena, int, plan->buffers.count);
    int64_t *touched = arena_new(arena, int64_t, plan->buffers.count);
    for (int step = 0; step < plan->steps.count; step++) {
        accesses[step] = step_accesses(arena, &plan->steps.items[step]);
        if (plan->steps.items[step].kind == STEP_LOOP)
            plan->bytes_moved += plan->steps.items[step].loop->step->bytes_moved;
        else
            count_traffic(plan, &accesses[step], touched);
        for (int i = 0; i < accesses[step].all.count; i++)
            last_step[planner->homes[accesses[step].all.items[i].buffer]] = step;
    }

    struct live_block *live = NULL;
    bool *placed = arena_new(arena, bool, plan->buffers.count);
    for (int step = 0; step < plan->steps.count; step++)
        for (int i = 0; i < accesses[step].all.count; i++) {
            const struct buffer_access *access = &accesses[step].all.items[i];
            int home = planner->homes[access->buffer];
            struct buffer *buffer = &plan->buffers.items[home];
            if (access->writes && buffer->region == REGION_SCRATCH && !placed[home])
                allocate_first_fit(planner, &live, buffer, step, last_step[home]);
            placed[home] |= access->writes;
        }
    for (int i = 0; i < plan->buffers.count; i++) {
        struct buffer *buffer = &plan->buffers.items[i];
        const struct buffer *home = &plan->buffers.items[planner->homes[i]];
        buffer->region = home->region;
        buffer->index = home->index;
        buffer->offset = home->offset;
    }

    plan->peak_bytes = working_bytes(arena, plan);
    for (int i = 0; i < plan->program->outputs.count; i++)
        plan->peak_bytes = add_bytes(arena, plan->peak_bytes,
                                     array_memory_bytes(&plan->program->outputs.items[i].type));
}
