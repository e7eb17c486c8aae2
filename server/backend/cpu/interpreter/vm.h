/* The state of the interpreter's virtual machine: the current block, the registers, and where
 * the run's buffers are. Each thread has its own. It owns nothing: registers and temporaries
 * point into the thread's part of the workspace, which steps/fused_kernel.c lays out. */
#pragma once

#include "server/backend/cpu/interpreter/bytecode.h"
#include "server/backend/cpu/loops/isa.h"

/* An affine index: base + the sum of stride[a] * (coordinate a, relative to the block's origin). */
struct affine {
    int64_t base;
    int64_t stride[MAX_RANK];
};

/* The result of one instruction on the current block. */
struct vm_value {
    struct vreg reg;
    /* An integer that is only used in indices stays affine if it can, and `reg` is then not
     * filled. */
    bool is_affine;
    struct affine affine;
};

struct vm {
    const struct isa *isa;
    char *const *buffers;
    const union number *scalars;
    int64_t *report;

    struct loop_range block;
    int count; /* the number of points in the block */

    char *fft_input, *fft_output;
    int64_t tile_start;         /* subtracted from an index into those two tiles */
    const struct vreg *reduced; /* the reductions' results, for the kernel's tail */

    char *registers;
    size_t register_bytes;
    /* Temporaries, which are not kept from one operation to the next. */
    struct vreg spare;
    char *staging; /* a block's elements, contiguous and in the buffer's dtype */
    int64_t *offsets;
    int32_t *flags;
};

/* Call it after changing vm->block. */
static inline void vm_enter_block(struct vm *vm)
{
    vm->count = (int)extents_points(&vm->block.extents);
}
