/* sort_keys, as the sort of one row whose radix passes take only the bytes that matter. */
#include "server/backend/cuda/codegen/routines/sorting/sort.h"

void routine_write_sort_keys(struct routine_writer *writer)
{
    sort_write_rows(writer,
                    &(struct row_sort){"Unsigned<c32_uint>", sizeof(uint64_t), 1,
                                       routine_extents(writer, 0)[0], routine_operand(writer, 0),
                                       routine_result(writer, 0),
                                       (int)writer->attributes->sort_keys.first_byte,
                                       (int)writer->attributes->sort_keys.end_byte});
}
