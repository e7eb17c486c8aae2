/* The interpreter's vector registers. A register has one lane for each point of a block, and so
 * spans many SIMD vectors. struct vreg only points into memory that the calling thread owns. */
#pragma once

#include "kernels/pointwise.h"
#include "server/backend/cpu/extents.h"

/* Loops process whole vectors of this many lanes. Lanes past a block's last point hold garbage. */
enum { VECTOR_LANES = 16 };

/* Real and imaginary parts are in separate arrays, so that SIMD code needs no shuffles. A bool
 * is held as an int32_t. */
struct vreg {
    char *part[2];
    /* 1 if every lane has the same value: only the first vector is then filled. It is a whole
     * word because copying the struct just after a one-byte store would defeat store forwarding. */
    size_t uniform;
};

static inline int whole_vectors(int count)
{
    return (count + VECTOR_LANES - 1) & -VECTOR_LANES;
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
    return 2 * ((size_t)whole_vectors(count) * sizeof(double));
}

static inline struct vreg register_at(char *registers, size_t bytes, int64_t number)
{
    char *start = registers + (size_t)number * bytes;
    return (struct vreg){.part = {start, start + bytes / 2}};
}

/* The lanes from `first` on. */
static inline struct vreg vreg_from(const struct vreg *reg, enum scalar type, int first)
{
    size_t skipped = reg->uniform ? 0 : (size_t)first * part_size(type);
    return (struct vreg){{reg->part[0] + skipped, reg->part[1] + skipped}, reg->uniform};
}

union number vreg_get(const struct vreg *reg, enum scalar type, int lane);
/* Sets the lanes in [first, end). */
void vreg_fill(const struct vreg *reg, enum scalar type, int first, int end, union number);
void vreg_set_uniform(struct vreg *reg, enum scalar type, union number value);
/* A uniform source is broadcast, so the copy is never uniform. */
void vreg_copy(struct vreg *to, const struct vreg *from, enum scalar type, int count);
