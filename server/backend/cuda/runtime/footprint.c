#include "server/backend/cuda/runtime/footprint.h"

static void add(struct footprint *footprint, struct device_buffer buffer)
{
    if (!buffer.memory)
        return;
    footprint->addresses[footprint->count++] = buffer.memory->address;
    /* Imported pages may be mapped at a second address too. */
    footprint->known &= buffer.memory->kind != MEMORY_IMPORTED && buffer.memory->kind != MEMORY_IPC;
}

struct footprint footprint_of(const struct program *program, const struct run_arguments *run)
{
    struct footprint footprint = {.known = program->outputs.count + program->inputs.count <
                                           FOOTPRINT_ALLOCATIONS};
    if (!footprint.known)
        return footprint;
    add(&footprint, run->scratch);
    for (int i = 0; i < program->outputs.count; i++)
        add(&footprint, run->outputs[i]);
    footprint.written = footprint.count;
    for (int i = 0; i < program->inputs.count; i++)
        add(&footprint, run->inputs[i]);
    return footprint;
}

bool footprints_are_independent(const struct footprint *a, const struct footprint *b)
{
    for (int i = 0; i < a->count; i++)
        for (int j = 0; j < (i < a->written ? b->count : b->written); j++)
            if (a->addresses[i] == b->addresses[j])
                return false;
    return a->known && b->known;
}
