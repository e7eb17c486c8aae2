/* The routines behind find_peaks: launches of kernels/routines/peaks.cuh, with a thread for each
 * peak. */
#include "server/backend/cuda/codegen/routines/routine.h"

void routine_write_walk_band(struct routine_writer *writer)
{
    int64_t count = routine_extents(writer, 3)[0];
    const char *real = writer->dtype == DTYPE_FLOAT32 ? "float" : "double";
    const char *variant = arena_format(writer->arena, "%s, %s", real,
                                       writer->attributes->walk_band.open ? "true" : "false");
    routine_launch(
        writer,
        &(struct kernel_call){
            "peaks", "walk_band", variant, divide_up(count, ROUTINE_THREADS),
            POINTERS({real, routine_operand(writer, 0)}, {real, routine_operand(writer, 1)},
                     {real, routine_operand(writer, 2)}, {"c32_int", routine_operand(writer, 3)},
                     {"c32_int", routine_operand(writer, 4)},
                     {"double", routine_operand(writer, 5)}, {"double", routine_operand(writer, 6)},
                     {"c32_int", routine_result(writer, 0)}, {"double", routine_result(writer, 1)}),
            INTEGERS(routine_extents(writer, 0)[0], count)});
}

void routine_write_space_peaks(struct routine_writer *writer)
{
    int64_t count = routine_extents(writer, 0)[0];
    routine_launch(writer, &(struct kernel_call){
                               "peaks", "space_peaks", "", divide_up(count + 1, ROUTINE_THREADS),
                               POINTERS({"c32_int", routine_operand(writer, 0)},
                                        {"double", routine_operand(writer, 1)},
                                        {"bool", routine_result(writer, 0)}),
                               INTEGERS(count, writer->attributes->space_peaks.distance)});
}
