/* Writes an element-wise kernel, which runs kernels/loops/map.cuh. */
#include "server/backend/cuda/codegen/loops/loops.h"

void map_write(struct arena *arena, struct recipe *recipe, const struct kernel *kernel)
{
    struct vectorization vec = vectorization_choose(arena, recipe->plan, kernel);
    /* A thread holds all its results before it stores any. */
    int unroll = choose_unroll(&vec, 32, kernel->stages[0].stores.count > 2 ? 1 : 4);
    int64_t count = shape_count(&vec.extents);

    struct writer writer = source_start(arena, recipe, kernel, "c32_map", "kernels/loops/map.cuh");
    write_vectors(&writer, &vec);
    field_index(&writer, "count", count);
    source_finish(&writer, BLOCK_THREADS, choose_resident(&vec, unroll, 0),
                  arena_format(arena, "map<%d, %d>(k)", BLOCK_THREADS, unroll));
    launch_blocks(arena, writer.launch, divide_up(count, BLOCK_THREADS * unroll));
}
