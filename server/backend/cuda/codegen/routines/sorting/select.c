/* Order statistics: launches of kernels/routines/select.cuh. */
#include "server/backend/cuda/codegen/routines/sorting/sort.h"

void routine_write_select(struct routine_writer *writer)
{
    int64_t rows = routine_extents(writer, 0)[0], length = routine_extents(writer, 0)[1];
    int64_t ranks = routine_extents(writer, 1)[1], pieces = routine_pieces(writer, rows, length);
    size_t size = dtypes[writer->dtype].size;
    const char *key = routine_unsigned_type(size);
    const char *types = arena_format(writer->arena, "%s, %d", sort_order(writer), (int)ranks);
    struct pointer_argument from = {key, routine_operand(writer, 0)};
    struct pointer_argument wanted = {"c32_uint", routine_operand(writer, 1)};
    struct pointer_argument to = {key, routine_result(writer, 0)};
    if (pieces == 1) {
        routine_launch(writer, &(struct kernel_call){"select", "select_in_row", types, rows,
                                                     POINTERS(from, wanted, to), INTEGERS(length)});
        return;
    }

    int64_t words = rows * ranks * (SELECT_DIGITS + SELECT_SEARCH_WORDS);
    struct pointer_argument state = {"c32_uint",
                                     routine_workspace(writer, words, sizeof(uint64_t))};
    routine_clear(writer, state.address, words);
    for (int64_t known = 0; known < 8 * (int64_t)size; known += SELECT_DIGIT_BITS) {
        routine_launch(writer, &(struct kernel_call){"select", "count_piece", types, rows * pieces,
                                                     POINTERS(from, state),
                                                     INTEGERS(length, pieces, known)});
        routine_launch(writer, &(struct kernel_call){"select", "narrow_row", types, rows,
                                                     POINTERS(wanted, state, to), INTEGERS(known)});
    }
}
