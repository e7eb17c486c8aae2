/* The registers of the interpreter: one value for each point of a block. */
#pragma once

#include "kernels/pointwise.h"
#include "server/backend/cpu/box.h"

/* Loops run over whole groups of lanes. Those past a block's last point hold anything. */
enum { GROUP = 16 };

/* Real and imaginary parts lie apart, so that vectors need no shuffles. A bool is an int32_t. */
struct lanes {
    char *part[2];
    /* The same at every point: only the first group is there, with all its lanes filled. A whole
     * word, since copying the struct just after storing a byte of it would stall. */
    size_t uniform;
};

static inline int whole_groups(int count)
{
    return (count + GROUP - 1) & -GROUP;
}

static inline int part_count(enum scalar type)
{
    return type == SCALAR_CFLOAT || type == SCALAR_CDOUBLE ? 2 : 1;
}

static inline size_t part_size(enum scalar type)
{
    return type == SCALAR_BOOL || type == SCALAR_FLOAT || type == SCALAR_CFLOAT ? 4 : 8;
}

/* The memory for a register of any type. */
static inline size_t register_bytes(int count)
{
    return 2 * ((size_t)whole_groups(count) * sizeof(double));
}

static inline struct lanes register_at(char *registers, size_t bytes, int64_t number)
{
    char *start = registers + (size_t)number * bytes;
    return (struct lanes){.part = {start, start + bytes / 2}};
}

/* The lanes from `first` on. */
static inline struct lanes lanes_from(const struct lanes *lanes, enum scalar type, int first)
{
    size_t skipped = lanes->uniform ? 0 : (size_t)first * part_size(type);
    return (struct lanes){{lanes->part[0] + skipped, lanes->part[1] + skipped}, lanes->uniform};
}

union number lanes_get(const struct lanes *lanes, enum scalar type, int lane);
/* Lanes `first` to `end`, less one. */
void lanes_fill(const struct lanes *lanes, enum scalar type, int first, int end, union number);
void lanes_set_uniform(struct lanes *lanes, enum scalar type, union number value);
/* The copy is never uniform. */
void lanes_copy(struct lanes *to, const struct lanes *from, enum scalar type, int count);
