#include "proto/array_type.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

bool shape_check(const struct shape *shape, struct error *error)
{
    int64_t count = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t extent = shape->extent[axis];
        if (extent < 0)
            return error_set(error, STATUS_INVALID, "shape %s has a negative extent",
                             shape_text(shape).text);
        if (extent && (__builtin_mul_overflow(count, extent, &count) || count > MAX_ELEMENTS))
            return error_set(error, STATUS_LIMIT, "shape %s is too large: over 2^56 elements",
                             shape_text(shape).text);
    }
    return true;
}

int64_t shape_count(const struct shape *shape)
{
    int64_t count = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        count *= shape->extent[axis];
    return count;
}

bool shape_equal(const struct shape *a, const struct shape *b)
{
    return a->rank == b->rank && memcmp(a->extent, b->extent, a->rank * sizeof *a->extent) == 0;
}

struct shape_text shape_text(const struct shape *shape)
{
    struct shape_text out = {"("};
    char *end = out.text + 1;
    for (int axis = 0; axis < shape->rank; axis++)
        end += sprintf(end, "%s%" PRId64, axis ? ", " : "", shape->extent[axis]);
    sprintf(end, "%s)", shape->rank == 1 ? "," : "");
    return out;
}

size_t array_padded(size_t bytes)
{
    return bytes ? (bytes + ARRAY_ALIGNMENT - 1) / ARRAY_ALIGNMENT * ARRAY_ALIGNMENT
                 : ARRAY_ALIGNMENT;
}

size_t array_data_bytes(const struct array_type *type)
{
    return (size_t)shape_count(&type->shape) * dtypes[type->dtype].size;
}

size_t array_exponent_offset(const struct array_type *type)
{
    return array_padded(array_data_bytes(type));
}

size_t array_memory_bytes(const struct array_type *type)
{
    return array_exponent_offset(type) + (type->scaled ? ARRAY_ALIGNMENT : 0);
}
