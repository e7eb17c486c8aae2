/* LU of matrices too large for shared memory: launches of kernels/linalg/blocked_lu.cuh, between
 * products by cuBLAS.
 *
 * cuSOLVER's getrf takes one matrix at a time, and waits several times as long for each pivot.
 * cuBLAS's batched getrf gives NaN for tiny complex pivots, such as 1e-25 in floats (CUDA 13.0). */
#include <inttypes.h>

#include "server/backend/cuda/codegen/routines/linalg/factorisation.h"

enum {
    MAX_CLUSTER = 8, /* blocks, on any GPU that has clusters */
    MAX_PANEL = 32,  /* columns, each of which has a lane in finish_rows */
    ROW_BYTES = 256, /* of a panel, in one thread's registers */
};

/* Each row of a panel needs a thread. */
bool blocked_lu_suits(const struct routine_writer *routine)
{
    int blocks = routine->target->architecture >= 90 ? MAX_CLUSTER : 1;
    return routine_extents(routine, 0)[1] <= (int64_t)blocks * MAX_GROUP;
}

struct blocked_lu {
    struct routine_writer *routine;
    const struct linalg_call *call;
    int64_t width; /* of a whole panel */
    struct address moves;
};

static struct writer start_step(const struct blocked_lu *lu, const char *function, int64_t panel)
{
    struct writer writer = fused_start(lu->routine, function, "kernels/linalg/blocked_lu.cuh");
    field_pointer(&writer, scalar_c_type(dtype_scalar(lu->call->dtype)), "factors",
                  lu->call->a.address);
    field_pointer(&writer, "int", "moves", lu->moves);
    field_index(&writer, "order", lu->call->m);
    field_index(&writer, "columns", lu->call->m + lu->call->n);
    field_index(&writer, "panel", panel);
    fused_constant(&writer, "PANEL", lu->width);
    return writer;
}

static void write_panel(const struct blocked_lu *lu, int64_t panel)
{
    int64_t rows = lu->call->m - panel, blocks = power_of_two(divide_up(rows, MAX_GROUP));
    struct writer writer = start_step(lu, "factor_panel", panel);
    field_pointer(&writer, "int", "exchanges", lu->call->pivots);
    field_pointer(&writer, "int", "failures", lu->call->failures);
    fused_constant(&writer, "BLOCKS", blocks);
    writer.launch->cluster = (int)blocks;
    source_finish(&writer, MAX_GROUP, 1, "linalg::factor_panel(k)");
    /* Threads without a row still help to move the rows, where the GPU has them to spare. */
    bool spare = lu->call->batch <= lu->routine->target->multiprocessors;
    writer.launch->block[0] =
        (uint32_t)most(32 * divide_up(rows, 32 * blocks), spare ? MAX_GROUP / 2 : 0);
    launch_blocks(writer.arena, writer.launch, lu->call->batch * blocks);
}

static void write_rows(const struct blocked_lu *lu, int64_t panel)
{
    struct writer writer = start_step(lu, "finish_rows", panel);
    source_finish(&writer, MAX_GROUP, 0, "linalg::finish_rows(k)");
    launch_blocks(writer.arena, writer.launch,
                  lu->call->batch * divide_up(lu->call->m + lu->call->n, MAX_GROUP / lu->width));
}

static void write_update(const struct blocked_lu *lu, int64_t panel)
{
    const struct linalg_call *call = lu->call;
    int64_t next = panel + lu->width;
    library_run(lu->routine, (struct linalg_call){
                                 .routine = LINALG_MULTIPLY,
                                 .description = arena_format(
                                     lu->routine->arena, "cuBLAS update from row %" PRId64, next),
                                 .dtype = call->dtype,
                                 .batch = call->batch,
                                 .m = call->m - next,
                                 .n = call->m + call->n - next,
                                 .k = lu->width,
                                 .a = library_corner(lu->routine, call->a, next, panel),
                                 .b = library_corner(lu->routine, call->a, panel, next),
                                 .c = library_corner(lu->routine, call->a, next, next),
                                 .subtracts = true,
                             });
}

void blocked_lu_write(struct routine_writer *routine, const struct linalg_call *call)
{
    int64_t width = least(MAX_PANEL, ROW_BYTES / (int64_t)dtypes[call->dtype].size);
    struct blocked_lu lu = {routine, call, width,
                            routine_workspace(routine, call->batch * width, 2 * sizeof(int32_t))};
    for (int64_t panel = 0; panel < call->m; panel += width) {
        write_panel(&lu, panel);
        write_rows(&lu, panel);
        if (panel + width < call->m)
            write_update(&lu, panel);
    }
}
