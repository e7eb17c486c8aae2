#include "server/backend/cuda/codegen/routines/scan.h"

enum { SCAN_BLOCKS = 8 }; /* for each multiprocessor */

void scan_write_rows(struct routine_writer *writer, const char *header, const char *element,
                     size_t sum_bytes)
{
    int64_t rows = routine_extents(writer, 0)[0], length = routine_extents(writer, 0)[1];
    int64_t tile = SCAN_THREAD_BYTES / (int64_t)dtypes[writer->dtype].size * ROUTINE_THREADS;
    /* Splitting rows among blocks reads them twice, so only do it if they cannot fill the GPU. */
    int64_t pieces = 1, span = most(tile / length, 1) * length;
    if (rows < 2 * writer->target->multiprocessors && length > 2 * tile) {
        int64_t wanted = SCAN_BLOCKS * writer->target->multiprocessors / rows;
        span = divide_up(length, wanted * tile) * tile;
        pieces = divide_up(length, span);
    }
    struct pointer_argument from = {element, routine_operand(writer, 0)};
    struct pointer_argument totals = {
        arena_format(writer->arena, "%s::Sum", element),
        routine_workspace(writer, pieces > 1 ? rows * pieces : 1, sum_bytes)};
    struct kernel_call call = {header,
                               "total_pieces",
                               element,
                               pieces > 1 ? rows * pieces : divide_up(rows * length, span),
                               POINTERS(from, totals, {element, routine_result(writer, 0)}),
                               LAYOUT("ScanLayout", rows * length, length, span, pieces)};
    if (pieces > 1) {
        struct kernel_call first = call;
        first.pointer_count--;
        routine_launch(writer, &first);
    }
    call.name = "scan_spans";
    routine_launch(writer, &call);
}
