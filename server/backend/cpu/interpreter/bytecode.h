/* A script: one stage of a kernel, with its registers assigned and its indices in axes. */
#pragma once

#include "server/backend/cpu/interpreter/tiling.h"

/* Transforms are fed by a store, and read by a load, in these buffers of the worker's own. */
enum { BUFFER_FFT_INPUT = -2, BUFFER_FFT_OUTPUT = -3 };

/* What a load or a store touches. */
struct buffer_access {
    int buffer;
    enum dtype dtype;
    int report;
    /* In bytes, from a block's elements to those of a later one that loads should prefetch. */
    ptrdiff_t prefetch_bytes;
    bool nontemporal; /* too large to be read back from any cache */
};

/* An instruction or a store. */
struct vm_operation {
    const struct instruction *instruction; /* NULL for a store */
    int value;                             /* that it makes or stores */
    enum scalar type, operand_type;        /* of that value, and of the first operand */
    int guard;
    struct index index;
    struct buffer_access access;
    int destination;     /* its register, unless it is invariant */
    bool selects;        /* it is `where`, and so its operands' registers last as long as its own */
    bool needs_register; /* something other than an index reads the value */
};

struct bytecode {
    LIST(struct vm_operation) hoisted; /* invariants, which are the same at every point */
    LIST(struct vm_operation) body;
    int value_count, register_count;
};

struct bytecode_source {
    const struct plan *plan;
    const struct kernel *kernel;
    const struct tiling *tiling;
    const int64_t *tile_stride;
};

/* Inside arena_guard. The operands of the kernel's reductions outlive its last stage. */
struct bytecode bytecode_compile(struct arena *, const struct bytecode_source *,
                                 const struct stage *);
