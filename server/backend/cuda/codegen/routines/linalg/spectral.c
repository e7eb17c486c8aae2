#include "server/backend/cuda/codegen/routines/linalg/spectral.h"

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

static struct linalg_matrix workspace_matrices(struct routine_writer *routine,
                                               const struct linalg_call *call, int64_t rows)
{
    return (struct linalg_matrix){
        .address =
            routine_workspace(routine, call->batch * rows * call->n, dtypes[call->dtype].size),
        .leading = rows,
        .batch_stride = rows * call->n};
}

static struct linalg_call call_in_double(struct routine_writer *routine, enum linalg_routine which)
{
    const int64_t *extent = routine_extents(routine, 0);
    struct linalg_call call = {
        .routine = which,
        .description = arena_format(routine->arena, "cuSOLVER %s of %" PRId64 " by %" PRId64,
                                    routine->call->call->routine->name, extent[1], extent[2]),
        .dtype = dtypes[routine->dtype].kind == 'c' ? DTYPE_COMPLEX128 : DTYPE_FLOAT64,
        .batch = extent[0],
        .m = extent[2],
        .n = extent[1],
        .vectors = spectral_has_vectors(routine),
        .values_bytes = (size_t)extent[1] * sizeof(double) * (which == LINALG_EIG ? 2 : 1),
        .reports = true,
        .failures = routine_result(routine, 1),
    };
    call.values = routine_workspace(routine, call.batch, call.values_bytes);
    call.a = workspace_matrices(routine, &call, call.m);
    if (call.vectors && which != LINALG_EIGH)
        call.b = workspace_matrices(routine, &call, call.m);
    if (call.vectors && which == LINALG_SVD)
        call.c = workspace_matrices(routine, &call, call.n);
    return call;
}

/* Starts a kernel with a thread for each element of the call's `a`. */
static struct writer start_copy(struct routine_writer *routine, const struct linalg_call *call,
                                const char *function)
{
    struct writer writer = fused_start(routine, function, "kernels/linalg/spectral/library.cuh");
    field_index(&writer, "batch", call->batch);
    field_index(&writer, "rows", call->m);
    field_index(&writer, "columns", call->n);
    fused_constant(&writer, "RESCALED", call->routine != LINALG_EIG);
    launch_blocks(routine->arena, writer.launch,
                  divide_up(call->batch * call->m * call->n, LINALG_THREADS));
    return writer;
}

void spectral_write_library(struct routine_writer *routine, enum linalg_routine which)
{
    struct linalg_call call = call_in_double(routine, which);
    const char *type = c_type(call.dtype);
    struct writer writer = start_copy(routine, &call, "copy_to_library");
    field_pointer(&writer, type, "copy", call.a.address);
    source_finish(&writer, LINALG_THREADS, 1, "linalg::spectral::copy_to_library(k)");

    library_run(routine, call);

    writer = start_copy(routine, &call, "copy_from_library");
    field_pointer(&writer, c_type(which == LINALG_EIG ? DTYPE_COMPLEX128 : DTYPE_FLOAT64), "values",
                  call.values);
    if (call.vectors)
        field_pointer(&writer, type, "vectors",
                      which == LINALG_EIGH ? call.a.address : call.b.address);
    if (call.c.leading)
        field_pointer(&writer, type, "right_vectors", call.c.address);
    fused_constant(&writer, "MATRICES", routine->call->results.count - 2);
    source_finish(&writer, LINALG_THREADS, 1, "linalg::spectral::copy_from_library(k)");
}
