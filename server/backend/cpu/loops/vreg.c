#include "server/backend/cpu/loops/vreg.h"

#include <string.h>

union number vreg_get(const struct vreg *reg, enum scalar type, int lane)
{
    union number value = {{0}};
    const char *at = vreg_from(reg, type, lane).lanes;
    if (type == SCALAR_BOOL)
        value.b = *(const int32_t *)at != 0;
    else if (lane_size(type) == 4)
        memcpy(&value, at, 4);
    else if (lane_size(type) == 8)
        memcpy(&value, at, 8);
    else
        memcpy(&value, at, 16);
    return value;
}

static inline void repeat(char *lanes, int first, int end, const void *element, size_t size)
{
    size_t at = (size_t)first;
    for (; at + VECTOR_LANES <= (size_t)end; at += VECTOR_LANES)
        for (size_t lane = 0; lane < VECTOR_LANES; lane++)
            memcpy(lanes + (at + lane) * size, element, size);
    for (; at < (size_t)end; at++)
        memcpy(lanes + at * size, element, size);
}

void vreg_fill(const struct vreg *reg, enum scalar type, int first, int end, union number value)
{
    if (type == SCALAR_BOOL)
        repeat(reg->lanes, first, end, &(int32_t){value.b}, sizeof(int32_t));
    else if (lane_size(type) == 4)
        repeat(reg->lanes, first, end, &value, 4);
    else if (lane_size(type) == 8)
        repeat(reg->lanes, first, end, &value, 8);
    else
        repeat(reg->lanes, first, end, &value, 16);
}

void vreg_set_uniform(struct vreg *reg, enum scalar type, union number value)
{
    vreg_fill(reg, type, 0, VECTOR_LANES, value);
    reg->uniform = true;
}

void vreg_copy(struct vreg *to, const struct vreg *from, enum scalar type, int count)
{
    if (from->uniform)
        vreg_fill(to, type, 0, whole_vectors(count), vreg_get(from, type, 0));
    else
        memcpy(to->lanes, from->lanes, (size_t)whole_vectors(count) * lane_size(type));
    to->uniform = false;
}
