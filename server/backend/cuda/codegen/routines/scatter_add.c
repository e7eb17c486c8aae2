/* scatter_add, as a sort by target row and a segmented sum: see kernels/routines/scatter.cuh. */
#include "server/backend/cuda/codegen/routines/sort.h"

static int bit_count(int64_t n)
{
    return 64 - __builtin_clzll((uint64_t)n);
}

static void write_additions(struct routine_writer *writer, struct pointer_argument entries,
                            int64_t count, int number_bits)
{
    int64_t rows = routine_extents(writer, 0)[0], columns = routine_extents(writer, 0)[1];
    const char *element = routine_element_type(writer);
    struct pointer_argument values = {element, routine_operand(writer, 2)};
    do {
        int64_t spans = divide_up(count, SCATTER_SPAN);
        struct pointer_argument next_entries = {entries.type,
                                                routine_workspace(writer, spans, sizeof(uint64_t))};
        struct pointer_argument next_values = {
            routine_sum_type(writer), routine_workspace(writer, spans * columns, SUM_BYTES)};
        routine_launch(writer,
                       &(struct kernel_call){
                           "scatter", "add_spans", element,
                           divide_up(spans * columns, ROUTINE_THREADS),
                           POINTERS(entries, values, {element, routine_result(writer, 0)},
                                    next_entries, next_values),
                           INTEGERS(count), LAYOUT("ScatterLayout", rows, columns, number_bits)});
        entries = next_entries;
        values = next_values;
        count = spans;
    } while (count > 1);
}

void routine_write_scatter_add(struct routine_writer *writer)
{
    int64_t rows = routine_extents(writer, 0)[0], columns = routine_extents(writer, 0)[1];
    int64_t count = routine_extents(writer, 1)[0];
    int number_bits = bit_count(count), bits = number_bits + bit_count(rows);
    if (bits > 64)
        arena_fail(writer->arena, STATUS_LIMIT,
                   "scatter_add on a GPU needs the number of indices times the length of the axis "
                   "to be under 2**63");
    size_t size = bits <= 32 ? sizeof(uint32_t) : sizeof(uint64_t);
    struct pointer_argument entries = {routine_unsigned_type(size),
                                       routine_workspace(writer, count, size)};
    int64_t pieces = divide_up(rows * columns * (int64_t)dtypes[writer->dtype].size, 16);
    routine_launch(writer,
                   &(struct kernel_call){"scatter", "list_entries", entries.type,
                                         divide_up(most(pieces, count), ROUTINE_THREADS),
                                         POINTERS({"uint4", routine_operand(writer, 0)},
                                                  {"uint4", routine_result(writer, 0)},
                                                  {"c32_int", routine_operand(writer, 1)}, entries),
                                         INTEGERS(pieces, count),
                                         LAYOUT("ScatterLayout", rows, columns, number_bits)});
    sort_write_rows(writer,
                    &(struct row_sort){arena_format(writer->arena, "Unsigned<%s>", entries.type),
                                       size, 1, count, entries.address, entries.address});
    write_additions(writer, entries, count, number_bits);
}
