#include "server/backend/cuda/codegen/routines/linalg/spectral.h"

#include <inttypes.h>

#include "kernels/linalg/arguments.h"
#include "kernels/linalg/spectral/sizes.h"

/* One warp of a block runs the sweeps while the others wait, so a multiprocessor needs several
 * blocks. These bound a block that has more than one matrix. */
enum { BLOCK_THREADS = 128, BLOCKS_PER_MULTIPROCESSOR = 6 };

/* The most threads that share a column, and about as many as a multiprocessor has registers for. */
enum { MAX_PARTS = 4, RESIDENT_THREADS = 768 };

static const char *c_type(enum dtype dtype)
{
    return scalar_c_type(dtype_scalar(dtype));
}

static int64_t working_elements(const struct routine_writer *routine, int copies, int parts)
{
    int64_t rows = routine_extents(routine, 0)[2], columns = routine_extents(routine, 0)[1];
    return columns *
           (SPECTRAL_LEADING(rows, parts) + (copies == 2 ? SPECTRAL_LEADING(columns, parts) : 0));
}

/* For one matrix. `copies` is 0 if its elements are in the workspace. */
static int64_t shared_bytes(const struct routine_writer *routine, int copies, int parts)
{
    int64_t size = (int64_t)dtypes[routine->dtype].size;
    int64_t real_size = (int64_t)dtypes[dtype_of_parts(routine->dtype)].size;
    return SPECTRAL_STATE_BYTES(routine_extents(routine, 0)[1], real_size) +
           (copies ? working_elements(routine, copies, parts) * size : 0);
}

bool spectral_fits(const struct routine_writer *routine, int copies)
{
    return shared_bytes(routine, copies, 1) <= (int64_t)routine->target->shared_bytes;
}

/* Threads share a column if a multiprocessor would otherwise have few, because the batch is small
 * or few matrices fit its shared memory. */
static int choose_parts(const struct routine_writer *routine, int copies, int64_t items)
{
    const struct target *target = routine->target;
    for (int parts = MAX_PARTS; parts > 1; parts /= 2) {
        int64_t threads = SPECTRAL_THREADS(routine_extents(routine, 0)[1], parts);
        int64_t resident =
            least(divide_up(items, target->multiprocessors),
                  (int64_t)target->shared_bytes / shared_bytes(routine, copies, parts));
        if (threads <= MAX_GROUP && resident > 0 && resident * threads <= RESIDENT_THREADS)
            return parts;
    }
    return 1;
}

void spectral_launch(struct routine_writer *routine, bool split)
{
    const struct target *target = routine->target;
    const int64_t *extent = routine_extents(routine, 0);
    int copies = routine->call->results.count > 3 && !split ? 2 : 1;
    bool in_shared = spectral_fits(routine, copies);
    int parts = choose_parts(routine, in_shared ? copies : 0, extent[0] << split);
    int64_t threads = SPECTRAL_THREADS(extent[1], parts);
    int64_t elements = working_elements(routine, copies, parts);
    int64_t bytes = shared_bytes(routine, in_shared ? copies : 0, parts);
    int64_t room = least(BLOCK_THREADS / threads,
                         (int64_t)target->shared_bytes / BLOCKS_PER_MULTIPROCESSOR / bytes);
    int64_t most_matrices = parts > 1 ? 1 : most(1, room);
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
    fused_constant(&writer, "PARTS", parts);
    fused_constant(&writer, "VECTORS", spectral_has_vectors(routine));
    fused_constant(&writer, "SPLIT", split);
    fused_constant(&writer, "ELEMENTS", elements);
    fused_constant(&writer, "IN_SHARED", in_shared);
    /* The compiler must not spill to make room for a second block, if none will come. */
    int resident = !in_shared && blocks <= target->multiprocessors;
    source_finish(&writer, (int)(most_matrices * threads), resident,
                  arena_format(routine->arena, "linalg::spectral::%s(k)", name));
    writer.launch->block[0] = (uint32_t)(per_block * threads);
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

static struct linalg_call make_call(struct routine_writer *routine, enum linalg_routine which,
                                    enum dtype dtype)
{
    const int64_t *extent = routine_extents(routine, 0);
    size_t value_size = dtypes[which == LINALG_EIG ? DTYPE_COMPLEX128 : dtype_of_parts(dtype)].size;
    struct linalg_call call = {
        .routine = which,
        .description = arena_format(routine->arena, "cuSOLVER %s of %" PRId64 " by %" PRId64,
                                    routine->call->call->routine->name, extent[1], extent[2]),
        .dtype = dtype,
        .batch = extent[0],
        .m = extent[2],
        .n = extent[1],
        .vectors = spectral_has_vectors(routine),
        .values_bytes = (size_t)extent[1] * value_size,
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

/* Starts a kernel of library.cuh, for the call's matrices if they had that many rows. */
static struct writer start_kernel(struct routine_writer *routine, const struct linalg_call *call,
                                  const char *function, int64_t rows, int64_t threads_per_matrix)
{
    struct writer writer = fused_start(routine, function, "kernels/linalg/spectral/library.cuh");
    field_index(&writer, "batch", call->batch);
    field_index(&writer, "rows", rows);
    field_index(&writer, "columns", call->n);
    launch_blocks(routine->arena, writer.launch,
                  divide_up(call->batch * threads_per_matrix, LINALG_THREADS));
    return writer;
}

/* Elements under 2 to this power become zero (library.cuh), which is far below the rounding error.
 * gesvd underflows later than syevd, so it keeps more, which lets `cond` see smaller values. */
static int least_exponent(const struct linalg_call *call)
{
    if (dtype_of_parts(call->dtype) == DTYPE_FLOAT32)
        return -44;
    return call->routine == LINALG_SVD ? -200 : -100;
}

static struct writer start_copy(struct routine_writer *routine, const struct linalg_call *call,
                                const char *function)
{
    struct writer writer = start_kernel(routine, call, function, call->m, call->m * call->n);
    fused_constant(&writer, "FLOOR", least_exponent(call));
    fused_constant(&writer, "RESCALED", call->routine != LINALG_EIG);
    fused_constant(&writer, "ASCENDING", call->routine == LINALG_EIGH);
    fused_constant(&writer, "RETRY", call->retries);
    field_pointer(&writer, "int", "redo", call->retries ? call->redo : call->failures);
    return writer;
}

static struct linalg_matrix left_vectors(const struct linalg_call *call)
{
    return call->routine == LINALG_EIGH ? call->a : call->b;
}

static void copy_and_run(struct routine_writer *routine, const struct linalg_call *call)
{
    struct writer writer = start_copy(routine, call, "copy_to_library");
    field_pointer(&writer, c_type(call->dtype), "copy", call->a.address);
    source_finish(&writer, LINALG_THREADS, 1, "linalg::spectral::copy_to_library(k)");
    library_run(routine, *call);
}

static void write_call(struct routine_writer *routine, const struct linalg_call *call)
{
    const char *type = c_type(call->dtype);
    copy_and_run(routine, call);
    struct writer writer = start_copy(routine, call, "copy_from_library");
    field_pointer(
        &writer,
        c_type(call->routine == LINALG_EIG ? DTYPE_COMPLEX128 : dtype_of_parts(call->dtype)),
        "values", call->values);
    if (call->vectors)
        field_pointer(&writer, type, "vectors", left_vectors(call).address);
    if (call->c.leading)
        field_pointer(&writer, type, "right_vectors", call->c.address);
    fused_constant(&writer, "MATRICES", routine->call->results.count - 2);
    source_finish(&writer, LINALG_THREADS, 1, "linalg::spectral::copy_from_library(k)");
}

/* Adds to the call's failures the matrices whose vectors are not orthonormal. */
static void write_check(struct routine_writer *routine, const struct linalg_call *call,
                        struct linalg_matrix vectors)
{
    int64_t rows = vectors.leading;
    struct address image =
        routine_workspace(routine, call->batch * rows, dtypes[DTYPE_COMPLEX128].size);
    for (int step = 0; step < 2; step++) {
        const char *function = step ? "check_probe" : "multiply_probe";
        struct writer writer =
            start_kernel(routine, call, function, rows, 32 * (step ? call->n : rows));
        field_pointer(&writer, c_type(call->dtype), "vectors", vectors.address);
        field_pointer(&writer, c_type(DTYPE_COMPLEX128), "image", image);
        field_pointer(&writer, "int", "redo", call->failures);
        source_finish(&writer, LINALG_THREADS, 1,
                      arena_format(routine->arena, "linalg::spectral::%s(k)", function));
    }
}

/* The eigenvalues of a Hermitian matrix. syevd would leave nothing to check them by. */
static void write_bisection(struct routine_writer *routine, struct linalg_call call)
{
    call.routine = LINALG_TRIDIAGONAL;
    call.description =
        arena_format(routine->arena, "cuSOLVER tridiagonal form of order %" PRId64, call.n);
    call.values_bytes *= 2;
    call.values = routine_workspace(routine, call.batch, call.values_bytes);
    call.b = library_matrices(routine, call.n, 1);
    copy_and_run(routine, &call);

    struct writer writer = fused_start(routine, "bisect", "kernels/linalg/spectral/bisection.cuh");
    field_index(&writer, "batch", call.batch);
    field_index(&writer, "columns", call.n);
    launch_blocks(routine->arena, writer.launch,
                  divide_up(call.batch * call.n * 32, LINALG_THREADS));
    field_pointer(&writer, c_type(dtype_of_parts(call.dtype)), "values", call.values);
    field_pointer(&writer, "int", "redo", call.failures);
    source_finish(&writer, LINALG_THREADS, 1, "linalg::spectral::bisect(k)");
}

/* Gives an int32 for each matrix, which is not 0 where the attempt failed. */
static struct address write_attempt(struct routine_writer *routine, enum linalg_routine which)
{
    struct address failures =
        routine_workspace(routine, routine_extents(routine, 0)[0], sizeof(int32_t));
    size_t kept_bytes = routine->workspace_bytes;
    bool unchecked = which == LINALG_SVD && !spectral_has_vectors(routine);
    struct linalg_call call =
        make_call(routine, which, unchecked ? double_dtype(routine) : routine->dtype);
    call.failures = failures;
    if (which == LINALG_EIGH && !call.vectors)
        write_bisection(routine, call);
    else
        write_call(routine, &call);
    if (call.vectors)
        write_check(routine, &call, left_vectors(&call));
    if (call.c.leading)
        write_check(routine, &call, call.c);
    routine->workspace_bytes = kept_bytes;
    return failures;
}

void spectral_write_library(struct routine_writer *routine, enum linalg_routine which)
{
    bool retries = which != LINALG_EIG;
    struct address redo = {0};
    if (retries)
        redo = write_attempt(routine, which);
    struct linalg_call call = make_call(routine, which, double_dtype(routine));
    call.retries = retries;
    call.redo = redo;
    if (retries)
        call.description = arena_format(routine->arena, "%s, where that failed", call.description);
    write_call(routine, &call);
}
