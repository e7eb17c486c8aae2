/* The positions of a packed mask's set bits: a launch of kernels/routines/compact.cuh, with a block
 * for each tile. */
#include "server/backend/cuda/codegen/routines/routine.h"

void routine_write_find_bits(struct routine_writer *writer)
{
    int64_t tiles = routine_extents(writer, 0)[0], count = writer->attributes->find_bits.count;
    int64_t blocks = most(tiles, divide_up(count, MASK_TILE));
    routine_launch(writer, &(struct kernel_call){"compact", "find_bits", "", blocks,
                                                 POINTERS({"c32_uint", routine_operand(writer, 0)},
                                                          {"c32_int", routine_operand(writer, 1)},
                                                          {"c32_int", routine_result(writer, 0)}),
                                                 INTEGERS(tiles, count)});
}
