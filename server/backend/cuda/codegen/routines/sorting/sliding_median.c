/* A median filter: a launch of kernels/routines/median.cuh, with a thread for each output. */
#include "server/backend/cuda/codegen/routines/routine.h"

void routine_write_sliding_median(struct routine_writer *writer)
{
    int64_t length = writer->attributes->sliding_median.length;
    int64_t count = routine_extents(writer, 1)[0] * length;
    const char *key = routine_unsigned_type(dtypes[writer->dtype].size);
    const char *keys = writer->dtype == DTYPE_FLOAT32   ? "Floats, unsigned, 0xff800000U"
                       : writer->dtype == DTYPE_FLOAT64 ? "Doubles, c32_uint, 0xfff0000000000000ULL"
                                                        : "Signed, c32_uint, ~0ULL";
    routine_launch(
        writer,
        &(struct kernel_call){
            "median", "sliding_median", keys, divide_up(count, ROUTINE_THREADS),
            POINTERS({key, routine_operand(writer, 0)}, {"c32_int", routine_operand(writer, 1)},
                     {"c32_int", routine_operand(writer, 2)}, {key, routine_result(writer, 0)}),
            INTEGERS(count, length, routine_extents(writer, 2)[0],
                     writer->attributes->sliding_median.width)});
}
