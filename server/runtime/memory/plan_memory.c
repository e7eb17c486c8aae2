#include "server/runtime/memory/plan_memory.h"

#include <stdint.h>

enum { LEAST_BYTES = 16 << 20 }; /* enough for ordinary programs */

struct arena_budget plan_memory = {.limit = SIZE_MAX,
                                   .purpose = "graphs and plans, which --host-memory sets"};

void plan_memory_limit(size_t host_memory)
{
    plan_memory.limit = host_memory > LEAST_BYTES ? host_memory : LEAST_BYTES;
}

struct arena plan_memory_arena(size_t limit)
{
    return (struct arena){.limit = limit, .budget = &plan_memory};
}

size_t plan_memory_share(size_t parts, size_t most)
{
    size_t share = plan_memory.limit / parts;
    return share < most ? share : most;
}
