#include "server/backend/cpu/lanes.h"

#include <string.h>

union number lanes_get(const struct lanes *lanes, enum scalar type, int lane)
{
    union number value = {{0}};
    size_t at = lanes->uniform ? 0 : (size_t)lane;
    if (type == SCALAR_BOOL) {
        value.b = ((const int32_t *)lanes->part[0])[at] != 0;
        return value;
    }
    for (int p = 0; p < part_count(type); p++) {
        if (part_size(type) == sizeof(float))
            memcpy(&value.cf[p], lanes->part[p] + at * sizeof(float), sizeof(float));
        else
            memcpy(&value.cd[p], lanes->part[p] + at * sizeof(double), sizeof(double));
    }
    return value;
}

static inline void repeat(char *part, int first, int end, const void *element, size_t size)
{
    size_t at = (size_t)first;
    for (; at + GROUP <= (size_t)end; at += GROUP)
        for (size_t lane = 0; lane < GROUP; lane++)
            memcpy(part + (at + lane) * size, element, size);
    for (; at < (size_t)end; at++)
        memcpy(part + at * size, element, size);
}

void lanes_fill(const struct lanes *lanes, enum scalar type, int first, int end, union number value)
{
    if (type == SCALAR_BOOL) {
        repeat(lanes->part[0], first, end, &(int32_t){value.b}, sizeof(int32_t));
        return;
    }
    for (int p = 0; p < part_count(type); p++) {
        if (part_size(type) == sizeof(float))
            repeat(lanes->part[p], first, end, &value.cf[p], sizeof(float));
        else
            repeat(lanes->part[p], first, end, &value.cd[p], sizeof(double));
    }
}

void lanes_set_uniform(struct lanes *lanes, enum scalar type, union number value)
{
    lanes_fill(lanes, type, 0, GROUP, value);
    lanes->uniform = true;
}

void lanes_copy(struct lanes *to, const struct lanes *from, enum scalar type, int count)
{
    if (from->uniform)
        lanes_fill(to, type, 0, whole_groups(count), lanes_get(from, type, 0));
    else
        for (int p = 0; p < part_count(type); p++)
            memcpy(to->part[p], from->part[p], (size_t)whole_groups(count) * part_size(type));
    to->uniform = false;
}
