#include "server/backend/cuda/codegen/routines/linalg/factorisation.h"

#include "server/backend/cuda/codegen/linalg/writer.h"

enum {
    BLOCK_OF_GROUPS = 128, /* threads, in a block that holds several groups */
    THREAD_BYTES = 320,    /* of a matrix, at most, for each thread that eliminates in it */
    MAX_WARP_PANEL = 64,   /* rows. A taller panel is factored by the whole block. */
    MIN_SIDES = 16,        /* in a chunk of right-hand sides, so that its rows fill cache lines */
};

/* The shared memory that a block's groups may take. */
static int64_t shared_room(const struct target *target)
{
    return (int64_t)target->shared_bytes - PANEL_SHARED_BYTES;
}

bool group_fits(const struct target *target, const struct group_layout *layout)
{
    return layout->elements * (int64_t)layout->element_size <= shared_room(target);
}

void group_launch(struct routine_writer *routine, struct writer *writer,
                  const struct group_layout *layout, const char *call)
{
    const struct target *target = routine->target;
    int64_t bytes = layout->elements * (int64_t)layout->element_size;
    int threads = layout->threads > 32 ? layout->threads : BLOCK_OF_GROUPS;
    while (threads > most(32, layout->threads) &&
           threads / layout->threads * bytes > (int64_t)target->shared_bytes / 4)
        threads /= 2;
    int groups = threads / layout->threads;
    int64_t blocks = divide_up(layout->items, groups);
    bool shared = groups * bytes <= shared_room(target);
    if (shared) {
        writer->launch->shared_bytes = groups * bytes;
    } else {
        blocks = least(blocks, target->multiprocessors);
        field_pointer(writer, "char", "workspace",
                      routine_workspace(routine, blocks * groups, bytes));
    }
    field_index(writer, "items", layout->items);
    fused_constant(writer, "THREADS", threads);
    fused_constant(writer, "GROUP", layout->threads);
    fused_constant(writer, "GROUP_BYTES", bytes);
    fused_constant(writer, "IN_SHARED", shared);
    source_finish(writer, threads, MAX_GROUP / threads, call); /* up to 128 registers */
    launch_blocks(routine->arena, writer->launch, blocks);
}

/* The fewer threads share a matrix, the less they wait for each other. But shared memory holds only
 * so many matrices, and it takes many threads to hide its latency. */
static struct group_layout elimination_layout(const struct target *target, int64_t items,
                                              int64_t order, int64_t pitch, size_t element_size)
{
    struct group_layout layout = {items, 1, order * pitch, element_size};
    int64_t threads =
        power_of_two(divide_up(layout.elements * (int64_t)element_size, THREAD_BYTES));
    /* A small batch leaves multiprocessors idle, so each matrix may have more. */
    while (threads * items < 256 * target->multiprocessors && threads * 4 < layout.elements)
        threads *= 2;
    layout.threads = (int)least(threads, MAX_GROUP);
    /* Groups in one warp then start in different banks. */
    while (layout.threads < 32 && layout.elements % 32 % (2 * layout.threads) != layout.threads)
        layout.elements++;
    return layout;
}

static int64_t batch_of(const struct routine_writer *routine)
{
    return routine_extents(routine, 0)[0];
}

void elimination_launch(struct routine_writer *routine, const char *function, const char *call,
                        enum dtype dtype, const struct address *suspects)
{
    int64_t order = routine_extents(routine, 0)[1], size = (int64_t)dtypes[dtype].size;
    int64_t sides = routine->call->shapes.count > 1 ? routine_extents(routine, 1)[2] : 0;
    /* Each chunk of right-hand sides factors the matrix again, so they are as wide as will fit. */
    int64_t widest = most(order, MIN_SIDES),
            room = shared_room(routine->target) / size / order - order - 1;
    if (room >= 1 && (room >= sides || room >= MIN_SIDES))
        widest = least(widest, room);
    int64_t chunks = most(1, divide_up(sides, widest)), width = divide_up(sides, chunks);
    int64_t pitch = (order + width) | 1;

    struct writer writer = fused_start(routine, function, "kernels/linalg/solve.cuh");
    fused_constant(&writer, "ORDER", order);
    fused_constant(&writer, "SIDES", width);
    fused_constant(&writer, "PITCH", pitch);
    field_index(&writer, "sides", sides);
    field_divisors(&writer, "chunks", &chunks, 1);
    if (suspects)
        field_pointer(&writer, "bool", "suspects", *suspects);
    struct group_layout layout =
        elimination_layout(routine->target, batch_of(routine) * chunks, order, pitch, size);
    fused_constant(&writer, "TALL_PANELS", order > MAX_WARP_PANEL && layout.threads >= order);
    group_launch(routine, &writer, &layout, call);
}

/* ---- The libraries ---- */

struct linalg_matrix library_matrices(struct routine_writer *routine, int64_t rows, int64_t columns)
{
    return (struct linalg_matrix){.address =
                                      routine_workspace(routine, batch_of(routine) * rows * columns,
                                                        dtypes[routine->dtype].size),
                                  .leading = rows,
                                  .batch_stride = rows * columns};
}

struct linalg_matrix library_corner(const struct routine_writer *routine,
                                    struct linalg_matrix matrices, int64_t row, int64_t column)
{
    matrices.address.offset +=
        (size_t)(column * matrices.leading + row) * dtypes[routine->dtype].size;
    return matrices;
}

static struct writer start_transpose(struct routine_writer *routine, const char *function,
                                     struct linalg_matrix matrices, int64_t rows, int64_t columns)
{
    struct writer writer = fused_start(routine, function, "kernels/linalg/transpose.cuh");
    field_pointer(&writer, scalar_c_type(dtype_scalar(routine->dtype)), "matrices",
                  matrices.address);
    field_index(&writer, "leading", matrices.leading);
    field_index(&writer, "batch_stride", matrices.batch_stride);
    field_index(&writer, "rows", rows);
    field_index(&writer, "columns", columns);
    launch_blocks(routine->arena, writer.launch,
                  batch_of(routine) * divide_up(rows, TRANSPOSE_TILE) *
                      divide_up(columns, TRANSPOSE_TILE));
    return writer;
}

void fused_copy(struct routine_writer *routine, int operand, struct linalg_matrix to)
{
    const int64_t *extent = routine_extents(routine, operand);
    struct writer writer = start_transpose(routine, "matrix_to_columns", to, extent[1], extent[2]);
    source_finish(&writer, LINALG_THREADS, 1,
                  arena_format(routine->arena, "linalg::to_columns<&K::operand%d>(k)", operand));
}

struct linalg_matrix fused_column_major(struct routine_writer *routine, int operand)
{
    const int64_t *extent = routine_extents(routine, operand);
    struct linalg_matrix copy = library_matrices(routine, extent[1], extent[2]);
    fused_copy(routine, operand, copy);
    return copy;
}

struct linalg_call library_call(struct routine_writer *routine, enum linalg_routine which,
                                const char *description)
{
    return (struct linalg_call){.routine = which,
                                .description = description,
                                .dtype = routine->dtype,
                                .batch = batch_of(routine),
                                .reports = true,
                                .failures =
                                    routine_workspace(routine, batch_of(routine), sizeof(int32_t))};
}

void library_run(struct routine_writer *routine, struct linalg_call call)
{
    struct linalg_writer w = {routine->arena, routine->recipe, routine->target,
                              routine->workspace_bytes};
    if (call.listed)
        call.a = linalg_listed(&w, call.a, call.dtype, call.batch);
    if (call.listed && call.b.leading)
        call.b = linalg_listed(&w, call.b, call.dtype, call.batch);
    linalg_call(&w, &call);
    routine->workspace_bytes = w.workspace_bytes;
}

void library_inspect(struct routine_writer *routine, const struct linalg_call *call,
                     const char *kernel, int64_t blocks, int threads)
{
    struct writer writer = fused_start(routine, kernel, "kernels/linalg/inspect.cuh");
    field_pointer(&writer, scalar_c_type(dtype_scalar(routine->dtype)), "factors", call->a.address);
    field_pointer(&writer, "int", "failures", call->failures);
    if (call->routine == LINALG_LU)
        field_pointer(&writer, call->wide ? "c32_int" : "int", "exchanges", call->pivots);
    field_index(&writer, "order", call->m);
    field_index(&writer, "batch_stride", call->a.batch_stride);
    source_finish(&writer, threads, 1, arena_format(routine->arena, "linalg::%s(k)", kernel));
    launch_blocks(routine->arena, writer.launch, blocks);
}

void matrices_from_library(struct routine_writer *routine, const struct library_result *copy)
{
    struct writer writer =
        start_transpose(routine, "matrix_from_columns", copy->from, copy->rows, copy->columns);
    if (copy->failures)
        field_pointer(&writer, "int", "failures", *copy->failures);
    fused_constant(&writer, "LOWER", copy->part == LOWER_TRIANGLE);
    fused_constant(&writer, "UPPER", copy->part == UPPER_TRIANGLE);
    source_finish(&writer, LINALG_THREADS, 1,
                  arena_format(routine->arena, "linalg::from_columns(k, k.result%d, %s)",
                               copy->result, copy->failures ? "k.failures" : "nullptr"));
}
