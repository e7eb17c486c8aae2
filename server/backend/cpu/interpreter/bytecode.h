/* Bytecode: one stage of a kernel as a list of operations for the interpreter. Registers are
 * assigned, loop invariants are hoisted, and strides are in the order of the tiling's axes.
 *
 * It is compiled when a plan is loaded, lives in the executable's arena, and is then read-only. */
#pragma once

#include "server/backend/cpu/interpreter/tiling.h"

/* A thread's own tiles (vm.tiles) are written by stores and read by loads. Tile n has the buffer
 * number FIRST_TILE_BUFFER - n. A fused FFT has two, and a stencil any number. */
enum { FIRST_TILE_BUFFER = -2 };
enum { FFT_INPUT_TILE, FFT_OUTPUT_TILE };

/* What a load or a store touches. */
struct memory_operand {
    int buffer;
    enum dtype dtype;
    int report;
    /* The distance from a block's elements to those of the later block that loads prefetch. */
    ptrdiff_t prefetch_bytes;
    bool nontemporal; /* stores bypass the caches, as the buffer is too large for them */
    bool as_lanes;    /* the elements have the bytes that the lanes have */
};

/* How a load's elements may lie, for a reader to take them where they are. */
enum memory_form {
    AS_REGISTER, /* contiguous, in whole vectors */
    AS_ROWS, /* in long, evenly spaced rows, each of which is contiguous or one value repeated */
    AS_STRIDED,
};

/* An instruction or a store. */
struct vm_operation {
    const struct instruction *instruction; /* NULL for a store */
    int value;                             /* the value that it computes or stores */
    enum scalar type, operand_type;        /* of that value, and of the first operand */
    int guard;
    struct index index;
    struct memory_operand access;
    int destination;     /* its result's register; unused if it is hoisted */
    bool selects;        /* it is `where`, whose result may alias an operand's register */
    bool needs_register; /* something other than an index reads the value */
    /* A load whose elements stay unchanged while its value is live, so that they need no copy. */
    bool is_stable;
    enum memory_form may_stay; /* in memory: the least that one of its readers can take */
    bool is_stored_next;       /* the next operation stores all of its result, unchanged */
    bool is_only_stored;       /* and nothing else reads that */
};

struct bytecode {
    LIST(struct vm_operation) hoisted; /* loop invariants, run once for each chunk */
    LIST(struct vm_operation) body;
    int value_count, register_count;
    size_t lane_bytes; /* enough for any of its values, stored elements and indices */
};

struct bytecode_source {
    const struct plan *plan;
    const struct kernel *kernel;
    const struct loop_tiling *tiling;
    const int64_t *tile_stride;
    int filled_tile; /* the tile that takes the stage's transform_input, or NONE */
};

/* Call it inside arena_guard. In the last stage, the operands of the kernel's reductions keep
 * their registers to the end, where the accumulators read them. So do a scan's carries. */
struct bytecode bytecode_compile(struct arena *, const struct bytecode_source *,
                                 const struct stage *);
