/* Running products, minima and maxima: the scan with an element of accumulate.cuh. */
#include "server/backend/cuda/codegen/routines/scan.h"

void routine_write_accumulate(struct routine_writer *writer)
{
    enum scalar type = dtype_scalar(writer->dtype);
    int64_t reducer = writer->attributes->accumulate.reducer;
    const char *parts[] = {[SCALAR_INT] = "c32_int", "float", "double", "float", "double"};
    const char *element =
        reducer != REDUCE_PROD
            ? arena_format(writer->arena, "Extreme<%s, %d>", parts[type], reducer == REDUCE_MAX)
        : type == SCALAR_INT ? "IntegerFactor"
                             : arena_format(writer->arena, "Factor<%s, %d>", parts[type],
                                            type >= SCALAR_CFLOAT ? 2 : 1);
    scan_write_rows(writer, "accumulate", element, 3 * sizeof(double));
}
