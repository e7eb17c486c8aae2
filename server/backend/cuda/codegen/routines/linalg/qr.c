/* Householder QR: in registers by kernels/linalg/householder.cuh, or else by cuSOLVER. */
#include <inttypes.h>

#include "server/backend/cuda/codegen/routines/linalg/factorisation.h"

/* False if the matrices do not fit. */
static bool write_in_registers(struct routine_writer *routine, int64_t q_columns)
{
    const int64_t *extent = routine_extents(routine, 0);
    int64_t rows = extent[1], width = most(extent[2], q_columns),
            size = (int64_t)dtypes[routine->dtype].size;
    /* Few parts need few shuffles, but a small batch wants threads to spare. */
    int64_t parts = power_of_two(divide_up(rows, least(QR_MAX_SLOTS, QR_THREAD_BYTES / size)));
    if (parts > QR_MAX_PARTS || parts * width > MAX_GROUP)
        return false;
    while (parts < QR_MAX_PARTS && 2 * parts * width <= MAX_GROUP && rows > 4 * parts &&
           extent[0] * parts * width < 256 * routine->target->multiprocessors)
        parts *= 2;
    /* An odd number of 16-byte vectors, which avoids bank conflicts among the parts. */
    int64_t vector = 16 / size,
            pitch = (divide_up(divide_up(rows, parts) + 1, vector) | 1) * vector;
    int64_t threads = parts * width;
    struct group_layout layout = {
        .items = extent[0],
        .threads = (int)(threads <= 32 ? power_of_two(threads) : divide_up(threads, 32) * 32),
        .elements = (q_columns ? least(rows, extent[2]) : 2) * parts * pitch,
        .element_size = size};
    if (!group_fits(routine->target, &layout))
        return false;

    struct writer writer = fused_start(routine, "matrix_qr", "kernels/linalg/householder.cuh");
    fused_constant(&writer, "ROWS", rows);
    fused_constant(&writer, "COLUMNS", extent[2]);
    fused_constant(&writer, "Q_COLUMNS", q_columns);
    fused_constant(&writer, "PARTS", parts);
    fused_constant(&writer, "PITCH", pitch);
    group_launch(routine, &writer, &layout, "linalg::qr(k)");
    return true;
}

static struct linalg_call write_geqrf(struct routine_writer *routine, struct linalg_matrix a,
                                      struct linalg_matrix tau)
{
    const int64_t *extent = routine_extents(routine, 0);
    struct linalg_call call =
        library_call(routine, LINALG_QR,
                     arena_format(routine->arena, "cuSOLVER QR of (%" PRId64 ", %" PRId64 ")",
                                  extent[1], extent[2]));
    call.m = extent[1];
    call.n = extent[2];
    call.k = least(call.m, call.n);
    call.a = a;
    call.b = tau;
    fused_copy(routine, 0, a);
    library_run(routine, call);
    return call;
}

void routine_write_qr(struct routine_writer *routine)
{
    int64_t q_columns = routine->attributes->qr.q_columns;
    if (write_in_registers(routine, q_columns))
        return;
    int64_t m = routine_extents(routine, 0)[1], n = routine_extents(routine, 0)[2];
    struct linalg_matrix a = library_matrices(routine, m, most(n, q_columns));
    struct linalg_call call = write_geqrf(routine, a, library_matrices(routine, least(m, n), 1));
    matrices_from_library(routine, &(struct library_result){a, 0, call.k, n, UPPER_TRIANGLE, NULL});
    if (!q_columns)
        return;
    call.routine = LINALG_FORM_Q;
    call.description =
        arena_format(routine->arena, "cuSOLVER Q of (%" PRId64 ", %" PRId64 ")", m, q_columns);
    call.n = q_columns;
    library_run(routine, call);
    matrices_from_library(routine,
                          &(struct library_result){a, 1, m, q_columns, WHOLE_MATRIX, NULL});
}

void routine_write_reflectors(struct routine_writer *routine)
{
    int64_t m = routine_extents(routine, 0)[1], n = routine_extents(routine, 0)[2], k = least(m, n);
    write_geqrf(routine, (struct linalg_matrix){routine_result(routine, 0), m, m * n, LINALG_PLAIN},
                (struct linalg_matrix){routine_result(routine, 1), k, k, LINALG_PLAIN});
}
