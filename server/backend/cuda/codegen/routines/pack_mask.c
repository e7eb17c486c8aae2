/* Packs a mask into bits: a launch of kernels/routines/compact.cuh, with a block for each tile. */
#include "server/backend/cuda/codegen/routines/routine.h"

void routine_write_pack_mask(struct routine_writer *writer)
{
    int64_t length = routine_extents(writer, 0)[0];
    routine_launch(writer,
                   &(struct kernel_call){"compact", "pack_mask", "", divide_up(length, MASK_TILE),
                                         POINTERS({"unsigned char", routine_operand(writer, 0)},
                                                  {"unsigned short", routine_result(writer, 0)},
                                                  {"c32_int", routine_result(writer, 1)}),
                                         INTEGERS(length)});
}
