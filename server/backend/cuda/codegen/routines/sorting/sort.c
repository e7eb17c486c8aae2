/* Sorts of rows: launches of kernels/routines/sort.cuh and radix_sort.cuh. */
#include "server/backend/cuda/codegen/routines/sorting/sort.h"

enum { SORT_TILE = SORT_MAX_KEYS * ROUTINE_THREADS };

/* As many as keep several blocks on each multiprocessor. `index_bytes` is 0 without indices. */
static int radix_keys_per_thread(int key_bytes, int index_bytes)
{
    return index_bytes ? 144 / (key_bytes + index_bytes) : key_bytes == 4 ? 24 : 16;
}

static int end_pass(const struct row_sort *sort)
{
    return sort->end_byte ? sort->end_byte : (int)sort->key_bytes;
}

const char *sort_order(const struct routine_writer *writer)
{
    return (const char *[]){
        [SCALAR_INT] = "Signed", "Floats", "Doubles"}[dtype_scalar(writer->dtype)];
}

static bool has_any_length(const struct routine_writer *writer, const struct row_sort *sort)
{
    return writer->recipe->plan->program->extents_vary && sort->rows == 1;
}

void sort_write_runs(struct routine_writer *writer, const struct row_sort *sort, int max_keys,
                     const char *result_type)
{
    /* A single short row is one block in any layout, so it may share that of a long one. */
    int64_t length =
        has_any_length(writer, sort) ? (int64_t)max_keys * ROUTINE_THREADS : sort->length;
    int64_t group = least(power_of_two(divide_up(length, max_keys)), ROUTINE_THREADS);
    int64_t keys = least(divide_up(length, group) | 1, max_keys);
    int64_t tiles = divide_up(sort->length, (int64_t)max_keys * ROUTINE_THREADS);
    routine_launch(
        writer,
        &(struct kernel_call){
            "sort", "sort_runs",
            arena_format(writer->arena, "%s, %d, %d", sort->order, (int)keys, (int)group),
            divide_up(sort->rows, ROUTINE_THREADS / group) * tiles,
            POINTERS({routine_unsigned_type(sort->key_bytes), sort->from}, {result_type, sort->to}),
            INTEGERS(sort->rows, sort->length, tiles)});
}

struct radix_layout sort_start_radix(struct routine_writer *writer, int64_t rows, int64_t length,
                                     size_t key_bytes, bool indices)
{
    struct radix_layout layout = {.index_bytes =
                                      length <= UINT32_MAX ? sizeof(uint32_t) : sizeof(uint64_t),
                                  .pieces = routine_pieces(writer, rows, length)};
    layout.keys = radix_keys_per_thread((int)key_bytes, indices ? (int)layout.index_bytes : 0);
    layout.tiles = divide_up(length, (int64_t)layout.keys * ROUTINE_THREADS);
    int64_t words = RADIX_MAX_PASSES + rows * ((int64_t)key_bytes + layout.tiles) * RADIX_DIGITS;
    layout.state =
        (struct pointer_argument){"c32_uint", routine_workspace(writer, words, sizeof(uint64_t))};
    routine_clear(writer, layout.state.address, words);
    return layout;
}

void sort_write_radix(struct routine_writer *writer, const struct row_sort *sort, bool indices)
{
    struct arena *arena = writer->arena;
    struct radix_layout layout =
        sort_start_radix(writer, sort->rows, sort->length, sort->key_bytes, indices);
    int end = end_pass(sort);
    int64_t count = sort->rows * sort->length;
    const char *key = routine_unsigned_type(sort->key_bytes);
    const char *index = routine_unsigned_type(layout.index_bytes);
    routine_launch(
        writer,
        &(struct kernel_call){"radix_sort", "count_all_digits",
                              arena_format(arena, "%s, %d, %d", sort->order, sort->first_byte, end),
                              sort->rows * layout.pieces, POINTERS({key, sort->from}, layout.state),
                              INTEGERS(sort->length, layout.pieces)});

    /* Passes alternate between each pair of buffers. The last writes the second, so the result can
     * be that buffer of the keys or of the indices. */
    struct address key_buffers[] = {routine_workspace(writer, count, sort->key_bytes),
                                    indices ? routine_workspace(writer, count, sort->key_bytes)
                                            : sort->to};
    struct address index_buffers[] = {
        indices ? routine_workspace(writer, count, layout.index_bytes) : sort->to, sort->to};
    for (int pass = sort->first_byte; pass < end; pass++) {
        bool first = pass == sort->first_byte, last = pass == end - 1;
        int to = (end - pass) % 2;
        routine_launch(writer,
                       &(struct kernel_call){
                           "radix_sort", "radix_pass",
                           arena_format(arena, "%s, %d, %d, %d, %d", sort->order, layout.keys,
                                        indices, first, last),
                           sort->rows * layout.tiles,
                           POINTERS({key, first ? sort->from : key_buffers[1 - to]},
                                    {key, key_buffers[to]}, {index, index_buffers[1 - to]},
                                    {last ? "c32_uint" : index, index_buffers[to]}, layout.state),
                           INTEGERS(sort->rows, sort->length, layout.tiles, pass)});
    }
}

void sort_write_rows(struct routine_writer *writer, const struct row_sort *sort)
{
    int64_t tiles = divide_up(sort->length, SORT_TILE);
    int merges = __builtin_ctzll((uint64_t)power_of_two(tiles));
    /* A round of merges costs about as much as a radix pass, and sorting the tiles as two. But the
     * radix sort's kernels serve every length, so a row whose length depends on data takes those.
     */
    if (has_any_length(writer, sort) ||
        (merges > 0 && merges + 2 > end_pass(sort) - sort->first_byte)) {
        sort_write_radix(writer, sort, false);
        return;
    }
    const char *key = routine_unsigned_type(sort->key_bytes);
    /* Merges alternate between two buffers. With `merges` left, the keys are in buffers[merges %
     * 2]. */
    struct pointer_argument buffers[] = {
        {key, sort->to},
        {key, routine_workspace(writer, merges ? sort->rows * sort->length : 0, sort->key_bytes)}};
    struct row_sort runs = *sort;
    runs.to = buffers[merges % 2].address;
    sort_write_runs(writer, &runs, SORT_MAX_KEYS, key);
    for (int64_t run = SORT_TILE; merges > 0; run *= 2, merges--)
        routine_launch(
            writer, &(struct kernel_call){"sort", "merge_runs", sort->order, sort->rows * tiles,
                                          POINTERS(buffers[merges % 2], buffers[(merges - 1) % 2]),
                                          INTEGERS(sort->length, run, tiles)});
}

void routine_write_sort(struct routine_writer *writer)
{
    sort_write_rows(writer,
                    &(struct row_sort){sort_order(writer), dtypes[writer->dtype].size,
                                       routine_extents(writer, 0)[0], routine_extents(writer, 0)[1],
                                       routine_operand(writer, 0), routine_result(writer, 0),
                                       .first_byte = 0});
}
