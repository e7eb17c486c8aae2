#include "server/backend/cpu/loops/vreg.h"

#include <string.h>

union number vreg_get(const struct vreg *reg, enum scalar type, int lane)
{
    union number value = {{0}};
    size_t at = reg->uniform ? 0 : (size_t)lane;
    if (type == SCALAR_BOOL) {
        value.b = ((const int32_t *)reg->part[0])[at] != 0;
        return value;
    }
    for (int p = 0; p < part_count(type); p++) {
        if (part_size(type) == sizeof(float))
            memcpy(&value.cf[p], reg->part[p] + at * sizeof(float), sizeof(float));
        else
            memcpy(&value.cd[p], reg->part[p] + at * sizeof(double), sizeof(double));
    }
    return value;
}

static inline void repeat(char *part, int first, int end, const void *element, size_t size)
{
    size_t at = (size_t)first;
    for (; at + VECTOR_LANES <= (size_t)end; at += VECTOR_LANES)
        for (size_t lane = 0; lane < VECTOR_LANES; lane++)
            memcpy(part + (at + lane) * size, element, size);
    for (; at < (size_t)end; at++)
        memcpy(part + at * size, element, size);
}

void vreg_fill(const struct vreg *reg, enum scalar type, int first, int end, union number value)
{
    if (type == SCALAR_BOOL) {
        repeat(reg->part[0], first, end, &(int32_t){value.b}, sizeof(int32_t));
        return;
    }
    for (int p = 0; p < part_count(type); p++) {
        if (part_size(type) == sizeof(float))
            repeat(reg->part[p], first, end, &value.cf[p], sizeof(float));
        else
            repeat(reg->part[p], first, end, &value.cd[p], sizeof(double));
    }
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
        for (int p = 0; p < part_count(type); p++)
            memcpy(to->part[p], from->part[p], (size_t)whole_vectors(count) * part_size(type));
    to->uniform = false;
}
