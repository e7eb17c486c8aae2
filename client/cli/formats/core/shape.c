#include "client/cli/formats/core/shape.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool shape_parse(const char *text, c32_type *shape)
{
    shape->rank = 0;
    for (int unknown = 0; shape->rank < C32_MAX_RANK; text++) {
        char *end;
        errno = 0;
        int64_t extent = shape->shape[shape->rank++] = strtoll(text, &end, 10);
        unknown += extent == UNKNOWN_EXTENT;
        if (end == text || errno || extent < UNKNOWN_EXTENT || unknown > 1)
            return false;
        if (*(text = end) != 'x')
            return !*text;
    }
    return false;
}

int64_t row_samples(const c32_type *type)
{
    int64_t count = 1;
    for (int axis = 1; axis < type->rank; axis++)
        count *= type->shape[axis];
    return count;
}

int64_t total_samples(const c32_type *type)
{
    if (type->rank == 0)
        return 1;
    return type->shape[0] == UNKNOWN_EXTENT ? UNKNOWN_EXTENT : type->shape[0] * row_samples(type);
}

bool shape_is_row(const c32_type *type)
{
    return type->rank == 2 && type->shape[0] == 1 && type->shape[1] > 1;
}

struct shape_string shape_string(const c32_type *type)
{
    struct shape_string out = {"("};
    size_t used = 1;
    for (int axis = 0; axis < type->rank; axis++)
        used += sprintf(out.text + used, axis ? ", %" PRId64 : "%" PRId64, type->shape[axis]);
    memcpy(out.text + used, type->rank == 1 ? ",)" : ")", 2);
    return out;
}
