/* scatter_add: launches of kernels/routines/scatter.cuh. */
#include "server/backend/cuda/codegen/routines/routine.h"

enum { INTEGER_PIECE = 1 << 14 }; /* the most values for one block */

static void write_copy(struct routine_writer *writer, struct pointer_argument from,
                       struct pointer_argument to)
{
    int64_t count = routine_extents(writer, 0)[0] * routine_extents(writer, 0)[1];
    routine_launch(writer, &(struct kernel_call){"scatter", "copy_elements", to.type,
                                                 divide_up(count, SCATTER_COPY_TILE),
                                                 POINTERS(from, to), INTEGERS(count)});
}

static void write_integers(struct routine_writer *writer)
{
    int64_t rows = routine_extents(writer, 0)[0], columns = routine_extents(writer, 0)[1];
    int64_t count = routine_extents(writer, 1)[0] * columns;
    int64_t piece =
        least(INTEGER_PIECE, most(SCATTER_TILE, count / writer->target->multiprocessors / 4));
    piece = divide_up(piece, ROUTINE_THREADS) * ROUTINE_THREADS;
    routine_launch(writer,
                   &(struct kernel_call){"scatter", "add_integers", columns > 1 ? "true" : "false",
                                         divide_up(count, piece),
                                         POINTERS({"c32_uint", routine_operand(writer, 1)},
                                                  {"c32_uint", routine_operand(writer, 2)},
                                                  {"c32_uint", routine_result(writer, 0)}),
                                         INTEGERS(count, piece),
                                         LAYOUT("ScatterLayout", rows, columns,
                                                writer->attributes->scatter_add.number_bits)});
}

/* Adds the values of `count` sorted entries, from `first` on, to the sums. */
static void write_slab(struct routine_writer *writer, struct pointer_argument sums, int64_t first,
                       int64_t count)
{
    int64_t rows = routine_extents(writer, 0)[0], columns = routine_extents(writer, 0)[1];
    struct pointer_argument entries = {"c32_uint", routine_operand(writer, 1)};
    struct pointer_argument values = {routine_element_type(writer), routine_operand(writer, 2)};
    entries.address.offset += (size_t)first * sizeof(uint64_t);
    do {
        int64_t parts = divide_up(count, columns > 1 ? SCATTER_SPAN : SCATTER_TILE);
        struct pointer_argument next_entries = {entries.type,
                                                routine_workspace(writer, parts, sizeof(uint64_t))};
        struct pointer_argument next_values = {
            routine_sum_type(writer), routine_workspace(writer, parts * columns, SUM_BYTES)};
        routine_launch(
            writer, &(struct kernel_call){
                        "scatter", columns > 1 ? "add_spans" : "add_tiles", sums.type,
                        columns > 1 ? divide_up(parts * columns, ROUTINE_THREADS) : parts,
                        POINTERS(entries, values, sums, next_entries, next_values), INTEGERS(count),
                        LAYOUT("ScatterLayout", rows, columns,
                               writer->attributes->scatter_add.number_bits)});
        entries = next_entries;
        values = next_values;
        count = parts;
    } while (count > 1);
}

void routine_write_scatter_add(struct routine_writer *writer)
{
    const int64_t *extent = routine_extents(writer, 0);
    int64_t count = routine_extents(writer, 1)[0], slab = writer->attributes->scatter_add.slab;
    struct pointer_argument result = {routine_element_type(writer), routine_result(writer, 0)};
    /* Floats are not rounded between slabs. */
    bool widens = slab && dtype_of_parts(writer->dtype) == DTYPE_FLOAT32;
    struct pointer_argument sums = result;
    if (widens)
        sums = (struct pointer_argument){
            routine_sum_type(writer),
            routine_workspace(writer, extent[0] * extent[1], 2 * dtypes[writer->dtype].size)};
    write_copy(writer, (struct pointer_argument){result.type, routine_operand(writer, 0)}, sums);
    if (dtype_scalar(writer->dtype) == SCALAR_INT) {
        write_integers(writer);
        return;
    }
    for (int64_t first = 0, step = slab ? slab : count; first < count; first += step)
        write_slab(writer, sums, first, least(step, count - first));
    if (widens)
        write_copy(writer, sums, result);
}
