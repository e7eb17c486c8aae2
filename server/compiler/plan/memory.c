/* Temporaries share one block: each takes the lowest gap that is free for as long as it lives. */
#include "server/compiler/plan/access.h"
#include "server/compiler/plan/planner.h"

/* Far beyond any device, and far from overflow. */
#define MAX_PLAN_BYTES (UINT64_C(1) << 62)

/* Listed by rising offset. */
struct tenant {
    size_t offset, end;
    int last_step;
    struct tenant *next;
};

static uint64_t add_bytes(struct arena *arena, uint64_t total, uint64_t more)
{
    if (total + more > MAX_PLAN_BYTES)
        arena_fail(arena, STATUS_NO_MEMORY, "the graph needs more than 2^62 bytes of memory");
    return total + more;
}

static void lodge(struct planner *planner, struct tenant **tenants, struct buffer *buffer, int step,
                  int last_step)
{
    size_t bytes = array_padded(buffer_bytes(buffer));
    buffer->offset = 0;
    while (*tenants) {
        if ((*tenants)->last_step < step) {
            *tenants = (*tenants)->next;
        } else if ((*tenants)->offset - buffer->offset < bytes) {
            buffer->offset = (*tenants)->end;
            tenants = &(*tenants)->next;
        } else {
            break;
        }
    }
    size_t end = add_bytes(planner->arena, buffer->offset, bytes);
    struct tenant tenant = {buffer->offset, end, last_step, *tenants};
    *tenants = arena_copy(planner->arena, &tenant, sizeof tenant);
    if (planner->plan->scratch_bytes < end)
        planner->plan->scratch_bytes = end;
}

/* `touched` is zero for every buffer, before and after. */
static void count_traffic(struct plan *plan, const struct accesses *accesses, int64_t *touched)
{
    for (int i = 0; i < accesses->all.count; i++) {
        const struct access *access = &accesses->all.items[i];
        const struct buffer *buffer = &plan->buffers.items[access->buffer];
        int64_t fresh = shape_count(&buffer->shape) - touched[access->buffer];
        fresh = access->elements < fresh ? access->elements : fresh;
        touched[access->buffer] += fresh;
        plan->bytes_moved += (uint64_t)fresh * dtypes[buffer->dtype].size;
    }
    for (int i = 0; i < accesses->all.count; i++)
        touched[accesses->all.items[i].buffer] = 0;
}

void memory_assign(struct planner *planner)
{
    struct arena *arena = planner->arena;
    struct plan *plan = planner->plan;
    struct accesses *accesses = arena_new(arena, struct accesses, plan->steps.count);
    int *last_step = arena_new(arena, int, plan->buffers.count);
    int64_t *touched = arena_new(arena, int64_t, plan->buffers.count);
    for (int step = 0; step < plan->steps.count; step++) {
        accesses[step] = step_accesses(arena, &plan->steps.items[step]);
        count_traffic(plan, &accesses[step], touched);
        for (int i = 0; i < accesses[step].all.count; i++)
            last_step[accesses[step].all.items[i].buffer] = step;
    }

    struct tenant *tenants = NULL;
    for (int step = 0; step < plan->steps.count; step++)
        for (int i = 0; i < accesses[step].all.count; i++) {
            const struct access *access = &accesses[step].all.items[i];
            struct buffer *buffer = &plan->buffers.items[access->buffer];
            if (access->writes && buffer->region == REGION_SCRATCH)
                lodge(planner, &tenants, buffer, step, last_step[access->buffer]);
        }

    plan->peak_bytes = plan->scratch_bytes + plan->table_bytes;
    for (int i = 0; i < plan->program->outputs.count; i++)
        plan->peak_bytes = add_bytes(arena, plan->peak_bytes,
                                     array_memory_bytes(&plan->program->outputs.items[i].type));
}
