/* The launch of kernels/loops/map.cuh. */
#include "server/backend/cuda/codegen/loops.h"

void map_write(struct arena *arena, struct recipe *recipe, const struct kernel *kernel)
{
    struct bundling bundling = bundling_choose(arena, recipe->plan, kernel);
    int depth = bundling_depth(&bundling, 32, 4);
    int64_t count = shape_count(&bundling.extents);

    struct writer writer = writer_start(arena, recipe, kernel, "c32_map", "kernels/loops/map.cuh");
    write_bundles(&writer, &bundling);
    field_index(&writer, "count", count);
    writer_finish(&writer, BLOCK_THREADS, bundling_resident(&bundling, depth, 0),
                  arena_format(arena, "map<%d, %d>(k)", BLOCK_THREADS, depth));
    launch_blocks(arena, writer.launch, divide_up(count, BLOCK_THREADS * depth));
}
