/* The interpreter's vector registers. A register has one lane for each point of a block, and so
 * spans many SIMD vectors. struct vreg only points to its lanes, which are in the calling
 * thread's own memory or, to save a copy, in an array. */
#pragma once

#include "kernels/pointwise.h"
#include "server/backend/cpu/extents.h"
#include "server/compiler/program/program.h"

/* Loops process whole vectors of this many lanes. Lanes past a block's last point hold garbage. */
enum { VECTOR_LANES = 16 };

/* Lanes are laid out as in an array, with real and imaginary parts interleaved. But a bool is held
 * as an int32_t. */
struct vreg {
    char *lanes;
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

static inline size_t lane_size(enum scalar type)
{
    return (size_t)part_count(type) * part_size(type);
}

/* Whether elements of this dtype have the bytes that lanes of this type have. */
static inline bool lanes_match(enum dtype dtype, enum scalar type)
{
    return dtype_scalar(dtype) == type && dtypes[dtype].size == lane_size(type);
}

/* The memory for a register of any type. */
static inline size_t register_bytes(int count)
{
    return 2 * ((size_t)whole_vectors(count) * sizeof(double));
}

static inline struct vreg register_at(char *registers, size_t bytes, int64_t number)
{
    return (struct vreg){.lanes = registers + (size_t)number * bytes};
}

/* The lanes from `first` on. */
static inline struct vreg vreg_from(const struct vreg *reg, enum scalar type, int64_t first)
{
    int64_t skipped = reg->uniform ? 0 : first * (int64_t)lane_size(type);
    return (struct vreg){reg->lanes + skipped, reg->uniform};
}

union number vreg_get(const struct vreg *reg, enum scalar type, int lane);
/* Sets the lanes in [first, end). */
void vreg_fill(const struct vreg *reg, enum scalar type, int first, int end, union number);
void vreg_set_uniform(struct vreg *reg, enum scalar type, union number value);
/* A uniform source is broadcast, so the copy is never uniform. */
void vreg_copy(struct vreg *to, const struct vreg *from, enum scalar type, int count);
