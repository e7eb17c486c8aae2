/* What one worker needs to run operations on one block. */
#pragma once

#include "server/backend/cpu/interpreter/bytecode.h"
#include "server/backend/cpu/loops/isa.h"

/* base + the sum of stride[a] * the place along axis a, counted from the block's first point */
struct affine {
    int64_t base;
    int64_t stride[MAX_RANK];
};

/* A value, on the current block. */
struct vm_value {
    struct vreg reg;
    /* Integers that are only used as indices stay in this form for as long as they can. */
    bool is_affine;
    struct affine affine;
};

struct vm {
    const struct isa *isa;
    char *const *buffers;
    const union number *scalars;
    int64_t *report;

    struct index_range block;
    int count; /* of its points */

    char *fft_input, *fft_output;
    int64_t tile_start;         /* the index that the panel's first point has in those two */
    const struct vreg *reduced; /* in the tail */

    char *registers;
    size_t register_bytes;
    /* These hold nothing from one operation to the next. */
    struct vreg spare;
    char *staging; /* a block's elements as they are stored */
    int64_t *offsets;
    int32_t *flags;
};

static inline void vm_enter_block(struct vm *vm)
{
    vm->count = (int)extents_points(&vm->block.extents);
}
