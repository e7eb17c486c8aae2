#include "server/backend/cuda/codegen/routines/sort.h"

enum { SORT_TILE = SORT_MAX_KEYS * ROUTINE_THREADS };

void sort_write_rows(struct routine_writer *writer, const struct row_sort *sort)
{
    int64_t group = least(power_of_two(divide_up(sort->length, SORT_MAX_KEYS)), ROUTINE_THREADS);
    int64_t keys = least(divide_up(sort->length, group) | 1, SORT_MAX_KEYS);
    int64_t tiles = divide_up(sort->length, SORT_TILE);
    int merges = __builtin_ctzll((uint64_t)power_of_two(tiles));
    const char *key = routine_unsigned_type(sort->key_bytes);
    /* Merges alternate between two buffers. With `merges` left, the keys are in buffers[merges %
     * 2]. */
    struct pointer_argument buffers[] = {
        {key, sort->to},
        {key, routine_workspace(writer, merges ? sort->rows * sort->length : 0, sort->key_bytes)}};
    routine_launch(writer,
                   &(struct kernel_call){"sort", "sort_runs",
                                         arena_format(writer->arena, "%s, %d, %d", sort->order,
                                                      (int)keys, (int)group),
                                         divide_up(sort->rows, ROUTINE_THREADS / group) * tiles,
                                         POINTERS({key, sort->from}, buffers[merges % 2]),
                                         INTEGERS(sort->rows, sort->length, tiles)});
    for (int64_t run = SORT_TILE; merges > 0; run *= 2, merges--)
        routine_launch(
            writer, &(struct kernel_call){"sort", "merge_runs", sort->order, sort->rows * tiles,
                                          POINTERS(buffers[merges % 2], buffers[(merges - 1) % 2]),
                                          INTEGERS(sort->length, run, tiles)});
}

void routine_write_sort(struct routine_writer *writer)
{
    const char *orders[] = {[SCALAR_INT] = "Signed", "Floats", "Doubles"};
    sort_write_rows(
        writer, &(struct row_sort){orders[dtype_scalar(writer->dtype)], dtypes[writer->dtype].size,
                                   routine_extents(writer, 0)[0], routine_extents(writer, 0)[1],
                                   routine_operand(writer, 0), routine_result(writer, 0)});
}
