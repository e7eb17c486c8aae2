#include "server/backend/cuda/codegen/routines/spectral.h"

#include <inttypes.h>

#include "kernels/linalg/arguments.h"
#include "kernels/linalg/spectral/sizes.h"

/* One warp of a block runs the sweeps while the others wait, so a multiprocessor needs several
 * blocks. These bound a block that has more than one matrix. */
enum { BLOCK_THREADS = 128, BLOCKS_PER_MULTIPROCESSOR = 6 };

static const char *c_type(enum dtype dtype)
{
    return scalar_c_type(dtype_scalar(dtype));
}

static int64_t working_elements(const struct routine_writer *routine, int copies)
{
    const int64_t *extent = routine_extents(routine, 0);
    return SPECTRAL_ELEMENTS(extent[2], extent[1]) +
           (copies == 2 ? SPECTRAL_ELEMENTS(extent[1], extent[1]) : 0);
}

static int64_t shared_bytes_per_matrix(const struct routine_writer *routine, int64_t elements)
{
    int64_t size = (int64_t)dtypes[routine->dtype].size;
    int64_t real_size = (int64_t)dtypes[dtype_of_parts(routine->dtype)].size;
    return SPECTRAL_STATE_BYTES(routine_extents(routine, 0)[1], size, real_size) + elements * size;
}

bool spectral_fits(const struct routine_writer *routine, int copies)
{
    return shared_bytes_per_matrix(routine, working_elements(routine, copies)) <=
           (int64_t)routine->target->shared_bytes;
}

void spectral_launch(struct routine_writer *routine, bool split)
{
    const struct target *target = routine->target;
    const int64_t *extent = routine_extents(routine, 0);
    int copies = routine->call->results.count > 3 && !split ? 2 : 1;
    bool in_shared = spectral_fits(routine, copies);
    int64_t elements = working_elements(routine, copies);
    int64_t bytes = shared_bytes_per_matrix(routine, in_shared ? elements : 0);
    int64_t most_matrices =
        most(1, least(BLOCK_THREADS / extent[1],
                      (int64_t)target->shared_bytes / BLOCKS_PER_MULTIPROCESSOR / bytes));
    int64_t per_block = least(most_matrices, divide_up(extent[0], target->multiprocessors));
    int64_t blocks = divide_up(extent[0], per_block) << split;

    const char *name = routine->call->call->routine->name;
    struct writer writer = fused_start(routine, arena_format(routine->arena, "small_%s", name),
                                       "kernels/linalg/spectral/decompose.cuh");
    field_index(&writer, "batch", extent[0]);
    field_index(&writer, "per_block", per_block);
    if (!in_shared)
        field_pointer(
            &writer, c_type(routine->dtype), "workspace",
            routine_workspace(routine, blocks * per_block * elements, dtypes[routine->dtype].size));
    fused_constant(&writer, "ROWS", extent[2]);
    fused_constant(&writer, "COLUMNS", extent[1]);
    fused_constant(&writer, "VECTORS", spectral_has_vectors(routine));
    fused_constant(&writer, "SPLIT", split);
    fused_constant(&writer, "ELEMENTS", elements);
    fused_constant(&writer, "IN_SHARED", in_shared);
    source_finish(&writer, (int)(most_matrices * extent[1]), 0,
                  arena_format(routine->arena, "linalg::spectral::%s(k)", name));
    writer.launch->block[0] = (uint32_t)(per_block * extent[1]);
    writer.launch->shared_bytes = (uint32_t)(per_block * bytes);
    launch_blocks(routine->arena, writer.launch, blocks);
}

/* ---- cuSOLVER ---- */

struct linalg_call spectral_library_call(struct routine_writer *routine, enum linalg_routine which)
{
    const int64_t *extent = routine_extents(routine, 0);
    const struct buffer *values =
        &routine->recipe->plan->buffers.items[routine->call->results.items[0]];
    return (struct linalg_call){
        .routine = which,
        .description = arena_format(routine->arena, "cuSOLVER %s of %" PRId64 " by %" PRId64,
                                    routine->call->call->routine->name, extent[1], extent[2]),
        .dtype = routine->dtype,
        .batch = extent[0],
        .m = extent[2],
        .n = extent[1],
        .vectors = spectral_has_vectors(routine),
        .values = routine_result(routine, 0),
        .values_bytes = (size_t)extent[1] * dtypes[values->dtype].size,
        .reports = true,
        .failures = routine_result(routine, 1),
    };
}

struct linalg_matrix spectral_workspace(struct routine_writer *routine,
                                        const struct linalg_call *call, int64_t rows)
{
    return (struct linalg_matrix){
        .address =
            routine_workspace(routine, call->batch * rows * call->n, dtypes[call->dtype].size),
        .leading = rows,
        .batch_stride = rows * call->n};
}

struct linalg_matrix spectral_result(const struct routine_writer *routine,
                                     const struct linalg_call *call, int which)
{
    if (which >= routine->call->results.count)
        return (struct linalg_matrix){0};
    int64_t rows = which == 2 ? call->m : call->n;
    return (struct linalg_matrix){
        .address = routine_result(routine, which), .leading = rows, .batch_stride = rows * call->n};
}

/* Starts a kernel with a thread for each element of the call's `a`. */
static struct writer start_copy(struct routine_writer *routine, const struct linalg_call *call,
                                const char *function)
{
    struct writer writer = fused_start(routine, function, "kernels/linalg/spectral/library.cuh");
    field_index(&writer, "batch", call->batch);
    field_index(&writer, "rows", call->m);
    field_index(&writer, "columns", call->n);
    launch_blocks(routine->arena, writer.launch,
                  divide_up(call->batch * call->m * call->n, LINALG_THREADS));
    return writer;
}

void spectral_library_run(struct routine_writer *routine, const struct linalg_call *call)
{
    struct writer writer = start_copy(routine, call, "matrix_copy");
    field_pointer(&writer, c_type(call->dtype), "copy", call->a.address);
    source_finish(&writer, LINALG_THREADS, 1, "linalg::spectral::copy_operand(k)");
    library_run(routine, *call);
}

void spectral_copy_singular_system(struct routine_writer *routine, const struct linalg_call *call)
{
    struct writer writer = start_copy(routine, call, "svd_copy");
    field_pointer(&writer, c_type(dtype_of_parts(call->dtype)), "values", call->values);
    field_pointer(&writer, c_type(call->dtype), "u", call->b.address);
    field_pointer(&writer, c_type(call->dtype), "v", call->c.address);
    source_finish(&writer, LINALG_THREADS, 1, "linalg::spectral::copy_singular_system(k)");
}
