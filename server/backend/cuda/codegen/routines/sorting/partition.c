/* Partitions of rows: launches of kernels/routines/partition.cuh. */
#include "server/backend/cuda/codegen/routines/sorting/sort.h"

void routine_write_partition(struct routine_writer *writer)
{
    int64_t rows = routine_extents(writer, 0)[0], length = routine_extents(writer, 0)[1];
    bool indices = writer->attributes->partition.indices;
    size_t size = dtypes[writer->dtype].size;
    const char *key = routine_unsigned_type(size);
    const char *types = arena_format(writer->arena, "%s, %d", sort_order(writer),
                                     (int)routine_extents(writer, 1)[1]);
    struct pointer_argument from = {key, routine_operand(writer, 0)};
    struct pointer_argument pivots = {key, routine_operand(writer, 1)};
    struct address to = routine_result(writer, 0);
    struct radix_layout layout = sort_start_radix(writer, rows, length, size, indices);

    routine_launch(writer,
                   &(struct kernel_call){"partition", "count_places", types, rows * layout.pieces,
                                         POINTERS(from, pivots, layout.state),
                                         INTEGERS(length, layout.pieces)});
    types = arena_format(writer->arena, "%s, %d, %d, %s", types, layout.keys, indices,
                         routine_unsigned_type(layout.index_bytes));
    routine_launch(writer, &(struct kernel_call){
                               "partition", "partition_tile", types, rows * layout.tiles,
                               POINTERS(from, pivots, {key, to}, {"c32_uint", to}, layout.state),
                               INTEGERS(rows, length, layout.tiles)});
}
