#include "server/backend/cuda/codegen/launch.h"

#include <inttypes.h>

struct launch *launch_add(struct arena *arena, struct recipe *recipe, const char *function)
{
    struct launch *launch = arena_new(arena, struct launch, 1);
    *launch = (struct launch){.function = function, .grid = {1, 1, 1}, .block = {1, 1, 1}};
    list_push(arena, &recipe->actions, (struct action){.kind = ACTION_LAUNCH, .launch = launch});
    return launch;
}

void launch_value(struct arena *arena, struct launch *launch, const void *value, size_t size,
                  size_t alignment)
{
    while (launch->parameters.count % alignment)
        list_push(arena, &launch->parameters, 0);
    for (size_t i = 0; i < size; i++)
        list_push(arena, &launch->parameters, ((const char *)value)[i]);
}

void launch_pointer(struct arena *arena, struct launch *launch, struct address address)
{
    uint64_t blank = 0;
    launch_value(arena, launch, &blank, sizeof blank, sizeof blank);
    list_push(arena, &launch->pointers,
              (struct pointer){launch->parameters.count - sizeof blank, address});
}

void launch_blocks(struct arena *arena, struct launch *launch, int64_t blocks)
{
    if (blocks > INT32_MAX)
        arena_fail(arena, STATUS_NO_MEMORY,
                   "a result is too large for a GPU: its kernel would need %" PRId64 " blocks",
                   blocks);
    launch->grid[0] = (uint32_t)blocks;
}

struct address recipe_constant(struct arena *arena, struct recipe *recipe, const void *data,
                               size_t bytes)
{
    list_push(arena, &recipe->constants, (struct constant){data, bytes});
    return (struct address){.space = ADDRESS_CONSTANTS, .index = recipe->constants.count - 1};
}

struct address recipe_workspace(struct recipe *recipe, size_t *taken, size_t bytes)
{
    struct address address = {.space = ADDRESS_WORKSPACE, .offset = *taken};
    *taken += array_padded(bytes);
    if (recipe->workspace_bytes < *taken)
        recipe->workspace_bytes = *taken;
    return address;
}
