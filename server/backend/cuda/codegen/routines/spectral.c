#include "server/backend/cuda/codegen/routines/spectral.h"

#include <inttypes.h>

#include "kernels/linalg/arguments.h"
#include "kernels/linalg/spectral/sizes.h"

#define HEADER "kernels/linalg/spectral/decompose.cuh"

/* One warp of a block runs the sweeps while the others wait, so a multiprocessor needs several
 * blocks. These bound a block that has more than one matrix. */
enum { BLOCK_THREADS = 128, BLOCKS_PER_MULTIPROCESSOR = 6 };

static bool has_vectors(const struct routine_writer *routine)
{
    return routine->call->results.count > 2;
}

static int64_t working_elements(const struct routine_writer *routine)
{
    const int64_t *extent = routine_extents(routine, 0);
    bool second = routine->call->results.count > 3;
    return SPECTRAL_ELEMENTS(extent[2], extent[1]) +
           second * SPECTRAL_ELEMENTS(extent[1], extent[1]);
}

static int64_t shared_bytes_per_matrix(const struct routine_writer *routine, bool with_elements)
{
    int64_t size = (int64_t)dtypes[routine->dtype].size;
    int64_t real_size = (int64_t)dtypes[dtype_of_parts(routine->dtype)].size;
    return SPECTRAL_STATE_BYTES(routine_extents(routine, 0)[1], size, real_size) +
           with_elements * working_elements(routine) * size;
}

bool spectral_fits(const struct routine_writer *routine)
{
    return shared_bytes_per_matrix(routine, true) <= (int64_t)routine->target->shared_bytes;
}

void spectral_launch(struct routine_writer *routine)
{
    const struct target *target = routine->target;
    const int64_t *extent = routine_extents(routine, 0);
    bool in_shared = spectral_fits(routine);
    int64_t bytes = shared_bytes_per_matrix(routine, in_shared);
    int64_t most_matrices =
        most(1, least(BLOCK_THREADS / extent[1],
                      (int64_t)target->shared_bytes / BLOCKS_PER_MULTIPROCESSOR / bytes));
    int64_t per_block = least(most_matrices, divide_up(extent[0], target->multiprocessors));
    int64_t blocks = divide_up(extent[0], per_block);

    const char *name = routine->call->call->routine->name;
    struct writer writer =
        fused_start(routine, arena_format(routine->arena, "small_%s", name), HEADER);
    field_index(&writer, "batch", extent[0]);
    field_index(&writer, "per_block", per_block);
    if (!in_shared)
        field_pointer(&writer, scalar_c_type(dtype_scalar(routine->dtype)), "workspace",
                      routine_workspace(routine, blocks * per_block * working_elements(routine),
                                        dtypes[routine->dtype].size));
    fused_constant(&writer, "ROWS", extent[2]);
    fused_constant(&writer, "COLUMNS", extent[1]);
    fused_constant(&writer, "VECTORS", has_vectors(routine));
    fused_constant(&writer, "ELEMENTS", working_elements(routine));
    fused_constant(&writer, "IN_SHARED", in_shared);
    source_finish(&writer, (int)(most_matrices * extent[1]), 0,
                  arena_format(routine->arena, "linalg::spectral::%s(k)", name));
    writer.launch->block[0] = (uint32_t)(per_block * extent[1]);
    writer.launch->shared_bytes = (uint32_t)(per_block * bytes);
    launch_blocks(routine->arena, writer.launch, blocks);
}

static void copy_operand(struct routine_writer *routine, struct address copy)
{
    const int64_t *extent = routine_extents(routine, 0);
    struct writer writer = fused_start(routine, "matrix_copy", HEADER);
    field_pointer(&writer, scalar_c_type(dtype_scalar(routine->dtype)), "copy", copy);
    field_index(&writer, "batch", extent[0]);
    field_index(&writer, "columns", extent[1]);
    field_index(&writer, "rows", extent[2]);
    source_finish(&writer, LINALG_THREADS, 1, "linalg::spectral::copy_operand(k)");
    launch_blocks(routine->arena, writer.launch,
                  divide_up(extent[0] * extent[1] * extent[2], LINALG_THREADS));
}

static struct linalg_matrix result_matrices(const struct routine_writer *routine, int which,
                                            int64_t rows, int64_t columns)
{
    if (which >= routine->call->results.count)
        return (struct linalg_matrix){0};
    return (struct linalg_matrix){
        .address = routine_result(routine, which), .leading = rows, .batch_stride = rows * columns};
}

struct linalg_call spectral_library_call(struct routine_writer *routine, enum linalg_routine which,
                                         bool in_place)
{
    const int64_t *extent = routine_extents(routine, 0);
    int64_t m = extent[2], n = extent[1];
    const struct buffer *values =
        &routine->recipe->plan->buffers.items[routine->call->results.items[0]];
    struct linalg_call call = {
        .routine = which,
        .description = arena_format(routine->arena, "cuSOLVER %s of %" PRId64 " by %" PRId64,
                                    routine->call->call->routine->name, n, m),
        .dtype = routine->dtype,
        .batch = extent[0],
        .m = m,
        .n = n,
        .vectors = has_vectors(routine),
        .values = routine_result(routine, 0),
        .values_bytes = (size_t)n * dtypes[values->dtype].size,
        .reports = true,
        .failures = routine_result(routine, 1),
    };
    call.a = in_place && call.vectors ? result_matrices(routine, 2, m, n)
                                      : library_matrices(routine, m, n);
    if (!in_place) {
        call.b = result_matrices(routine, 2, m, n);
        call.c = result_matrices(routine, 3, n, n);
    }
    copy_operand(routine, call.a.address);
    return call;
}
