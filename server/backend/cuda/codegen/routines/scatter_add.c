/* scatter_add, as a segmented sum of sorted entries: see kernels/routines/scatter.cuh. */
#include "server/backend/cuda/codegen/routines/routine.h"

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
    int64_t pieces = divide_up(rows * columns * (int64_t)dtypes[writer->dtype].size, 16);
    routine_launch(writer, &(struct kernel_call){"scatter", "copy_pieces", "uint4",
                                                 divide_up(pieces, ROUTINE_THREADS),
                                                 POINTERS({"uint4", routine_operand(writer, 0)},
                                                          {"uint4", routine_result(writer, 0)}),
                                                 INTEGERS(pieces)});
    write_additions(writer, (struct pointer_argument){"c32_uint", routine_operand(writer, 1)},
                    routine_extents(writer, 1)[0],
                    (int)writer->attributes->scatter_add.number_bits);
}
