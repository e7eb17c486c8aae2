/* Running sums, products, minima and maxima: the scan of kernels/scan/accumulate.cuh. */
#include "server/backend/cuda/codegen/routines/scan/scan.h"

enum { THREAD_REGISTERS = 48 };

/* `element` is a device type, whose Sum is `words` of 64 bits. */
static void write_scan(struct routine_writer *routine, const char *element, int words)
{
    struct scan_shape shape = scan_choose_shape(
        routine, (struct scan_needs){1, words * (int)sizeof(uint64_t), THREAD_REGISTERS});
    struct writer writer = scan_start(routine, &shape, "c32_scan", "kernels/scan/accumulate.cuh");
    scan_finish(&writer, routine->target, &shape,
                arena_format(routine->arena, "scan::Accumulate<%s>", element));
}

static int parts_of(const struct routine_writer *routine)
{
    return dtype_scalar(routine->dtype) >= SCALAR_CFLOAT ? 2 : 1;
}

void routine_write_cumsum(struct routine_writer *writer)
{
    write_scan(writer, routine_element_type(writer), parts_of(writer));
}

void routine_write_accumulate(struct routine_writer *writer)
{
    const char *part = scalar_c_type(dtype_scalar(dtype_of_parts(writer->dtype)));
    int64_t reducer = writer->attributes->accumulate.reducer;
    int parts = parts_of(writer);
    if (reducer != REDUCE_PROD)
        write_scan(
            writer,
            arena_format(writer->arena, "scan::Extreme<%s, %d>", part, reducer == REDUCE_MAX), 1);
    else if (dtype_scalar(writer->dtype) == SCALAR_INT)
        write_scan(writer, "scan::IntegerFactor", 1);
    else
        write_scan(writer, arena_format(writer->arena, "scan::Factor<%s, %d>", part, parts),
                   parts + 1);
}
