/* sort_keys, as a sort with a row for each slab, whose radix passes take only the bytes that
 * matter. */
#include "server/backend/cuda/codegen/routines/sorting/sort.h"

static void write_slabs(struct routine_writer *writer, int64_t first, int64_t slabs, int64_t length)
{
    struct row_sort sort = {"Unsigned<c32_uint>",
                            sizeof(uint64_t),
                            slabs,
                            length,
                            routine_operand(writer, 0),
                            routine_result(writer, 0),
                            (int)writer->attributes->sort_keys.first_byte,
                            (int)writer->attributes->sort_keys.end_byte};
    sort.from.offset += (size_t)first * sizeof(uint64_t);
    sort.to.offset += (size_t)first * sizeof(uint64_t);
    sort_write_rows(writer, &sort);
}

void routine_write_sort_keys(struct routine_writer *writer)
{
    int64_t count = routine_extents(writer, 0)[0], slab = writer->attributes->sort_keys.slab;
    int64_t rest = slab ? count % slab : count;
    if (count > rest)
        write_slabs(writer, 0, count / slab, slab);
    if (rest)
        write_slabs(writer, count - rest, 1, rest);
}
