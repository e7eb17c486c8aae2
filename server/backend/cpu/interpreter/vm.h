/* The state of the interpreter's virtual machine: the current block, the registers, and where
 * the run's buffers are. Each thread has its own. It owns nothing: registers and temporaries
 * point into the thread's part of the workspace, which the step lays out. */
#pragma once

#include "server/backend/cpu/interpreter/bytecode.h"
#include "server/backend/cpu/step.h"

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
    /* A load whose readers can all do without a register is put off: its elements
     * are then at reg.lanes, in the buffer's dtype, and have the strides of `affine`. */
    bool in_memory;
    int64_t pitch; /* from each row along axis 0 to the next, if they are evenly spaced */
    struct affine affine;
};

struct vm {
    const struct isa *isa;
    char *const *buffers;
    const union number *scalars;
    int64_t *report;

    struct loop_range block;
    int count; /* the number of points in the block */

    char *tiles;
    size_t tile_bytes;
    int64_t tile_start;         /* subtracted from an index into a tile */
    const struct vreg *reduced; /* the reductions' results, for the kernel's tail */
    const struct vreg *carries; /* what OP_CARRIED reads */

    char *registers;
    size_t register_bytes;
    /* Temporaries, which are not kept from one operation to the next. */
    struct vreg spare;
    char *staging; /* a block's elements, contiguous and in the buffer's dtype */
    int64_t *offsets;
    int32_t *flags;
};

/* Registers for vm.spare, vm.staging, vm.offsets and vm.flags. */
enum { VM_SPARES = 4 };

/* For blocks of that many axes. Each register and each spare has `register_bytes`. */
static inline struct vm vm_new(const struct execution *execution, int rank, char *registers,
                               char *spares, size_t register_bytes)
{
    return (struct vm){.isa = execution->isa,
                       .buffers = execution->buffers,
                       .scalars = execution->scalars,
                       .report = execution->report,
                       .block.extents.rank = rank,
                       .registers = registers,
                       .register_bytes = register_bytes,
                       .spare = register_at(spares, register_bytes, 0),
                       .staging = spares + register_bytes,
                       .offsets = (int64_t *)(spares + 2 * register_bytes),
                       .flags = (int32_t *)(spares + 3 * register_bytes)};
}

static inline char *vm_tile(const struct vm *vm, int number)
{
    return vm->tiles + (size_t)number * vm->tile_bytes;
}

/* Whether a register has a lane for each point. With loop_tiling.folds_in_place it need not. */
static inline bool vm_holds_block(const struct vm *vm, enum scalar type)
{
    return (size_t)vm->count * lane_size(type) <= vm->register_bytes;
}

/* Call it after changing vm->block. */
static inline void vm_enter_block(struct vm *vm)
{
    vm->count = (int)extents_points(&vm->block.extents);
}
