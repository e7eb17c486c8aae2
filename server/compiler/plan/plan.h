/* A plan: the steps that compute a program, and the memory that they use. Planning is pure, so
 * any thread may do it. The caller's arena owns the plan, which never changes afterwards. */
#pragma once

#include "server/compiler/plan/kernel.h"
#include "server/compiler/program/loop.h"
#include "server/compiler/program/target.h"

/* The blocks of memory that a run is given. */
enum region {
    REGION_INPUT,   /* one for each input of the program */
    REGION_OUTPUT,  /* one for each output */
    REGION_SCRATCH, /* plan.scratch_bytes, for temporaries */
    REGION_TABLES,  /* a copy of plan.tables */
    REGION_REPORT,  /* plan.report_words int64 that start at zero and go back to the host */
};

/* The report words of a buffer whose dtype is narrower than the values stored to it. They tell
 * the host whether the values overflowed or underflowed. Both parts of a complex value count as
 * one value. The last three are flags, about the finite parts before rounding. A flag may stay
 * 0 if an earlier one is set. */
enum {
    REPORT_OVERFLOWS,    /* how many values had a finite part that became infinite */
    REPORT_LARGE_ENOUGH, /* a part reaches C32_HALF_LEAST_PEAK or, in other formats, is normal */
    REPORT_NORMAL,       /* a part reaches the dtype's normal range */
    REPORT_NONZERO,      /* a part is not zero */
    REPORT_WORDS
};

/* A dense array in a region. Outside REGION_REPORT it is aligned and padded as any array is. */
struct buffer {
    enum region region;
    int index;     /* which input or output */
    size_t offset; /* in bytes */
    enum dtype dtype;
    struct shape shape;
    int report; /* the first of its report words, or NONE */
};

/* An FFT that is left to the FFT library, along the middle axis of (outer, length, inner).
 * For a complex one, either outer or inner is 1. It does not modify its input. */
struct library_fft {
    int input, output; /* both in single or both in double precision */
    int64_t outer, length, inner;
    bool inverse, real; /* as in struct fft */
};

/* Strides are in elements, and may be 0 or negative. Rows may overlap. */
struct matrix {
    int buffer;
    int64_t offset;
    int64_t batch_stride[MAX_RANK];
    int64_t row_stride, column_stride;
    bool conjugate;
};

/* output (batch..., m, n) = a (m, k) b (k, n). All have the computed dtype, except that with
 * reads_narrow each operand may have any dtype that is computed as that, and with
 * narrow_products the output may be complex32 or bcomplex32. */
struct product {
    struct shape batch;
    int64_t m, n, k;
    struct matrix a, b;
    int output;
    bool tf32;
    /* If not NULL, this kernel takes each result as its OP_TRANSFORMED, and `output` has no memory.
     * It has one loop, over the results in C order, and loads nothing. */
    const struct kernel *epilogue;
};

struct routine_call {
    const struct call *call;
    LIST(int) operands; /* buffers, which the routine must not modify */
    /* With fused operands, these replace them. A loader has a loop for each axis of its operand and
     * one stage, which stores nothing and has the element as its transform_input. */
    LIST(struct kernel *) loaders;
    LIST(int) results;
    /* If not NULL, this kernel takes elements of the first result as its OP_TRANSFORMED, and that
     * result has no memory. `epilogue_slice` gives the element at each point of its loops. Each
     * stride there is longer than all that the later loops span. */
    const struct kernel *epilogue;
    struct index epilogue_slice;
    /* The operands' shapes. Their buffers may have other shapes with as many elements. */
    LIST(const struct shape *) shapes;
};

/* A loop that is not one launch of a kernel. No back end sees it: the runtime runs the steps around
 * it, and `step` over and over (runtime/scheduling/cursor.h). All the buffers are the outer plan's.
 */
struct planned_loop {
    const struct loop *loop;
    /* The body, with whole xs and ys. Its inputs are the loop's operands and then the ys, which it
     * updates in place. Its scratch memory follows the outer plan's. */
    const struct plan *step;
    LIST(int) operands; /* NONE for one that is never read */
    LIST(int) results;  /* NONE for one that is empty or not used */
    /* For each carry. Steps write it to its result and to this buffer in turn. NONE if it needs
     * only the result, being updated in place or never read. */
    LIST(int) alternates;
    bool tests_first; /* the condition may be false before the first step */
    /* A step may start before the condition that allows it is known, since the carries that it
     * reads stay intact. */
    bool runs_ahead;
};

struct step {
    enum { STEP_KERNEL, STEP_FFT, STEP_FILTER, STEP_PRODUCT, STEP_CALL, STEP_LOOP } kind;
    union {
        struct kernel *kernel;
        struct library_fft fft;
        const struct planned_filter *filter;
        struct product product;
        struct routine_call call;
        struct planned_loop *loop;
    };
};

/* A GPU accesses memory in 32-byte sectors, and writes part of one three times as slowly as a
 * whole one. So a kernel that transforms columns takes a sector's width of adjacent columns, or
 * at least two. */
enum { SECTOR_BYTES = 32, FEWEST_COLUMNS = 2 };

struct plan {
    const struct program *program;
    LIST(struct buffer) buffers;
    LIST(struct step) steps; /* in the order that they run */
    size_t scratch_bytes;
    const void *tables;
    size_t table_bytes;
    int report_words;         /* word c is the count of the program's check c */
    const int *output_report; /* for each output, the first of its report words, or NONE */
    /* For each output, NONE or an input that it is an update of. The steps then write only the
     * patches, so the output must start as a copy of that input, or be the very same memory. */
    int *output_base;
    /* For each other output, the inputs whose memory it may have, if nothing else needs them. */
    struct reusable_inputs {
        LIST(int) inputs;
    } * reusable;
    uint64_t bytes_moved; /* a lower bound on what the steps read and write; of a loop, one step */
    uint64_t peak_bytes;  /* outputs, scratch and tables, with those of its loops' bodies */
};

/* The plan lives in the arena, and points into the program. NULL on failure. */
const struct plan *plan_build(struct arena *arena, const struct program *program,
                              const struct target *target, struct error *error);

/* The steps as text, for `explain`. NULL on failure. */
const char *plan_print(struct arena *arena, const struct plan *plan, struct error *error);

/* The plan with only its steps from `first` up to the next STEP_LOOP, which is what a back end
 * gets.
 */
static inline struct plan plan_section(const struct plan *plan, int first)
{
    struct plan section = *plan;
    section.steps.items = first ? plan->steps.items + first : plan->steps.items;
    section.steps.count = 0;
    while (first + section.steps.count < plan->steps.count &&
           section.steps.items[section.steps.count].kind != STEP_LOOP)
        section.steps.count++;
    return section;
}

static inline size_t buffer_bytes(const struct buffer *buffer)
{
    return (size_t)shape_count(&buffer->shape) * dtypes[buffer->dtype].size;
}

/* The outer, length and inner extents of a shape around one axis. */
static inline struct library_fft fft_split(const struct shape *shape, int axis)
{
    struct library_fft fft = {.outer = 1, .length = shape->extent[axis], .inner = 1};
    for (int other = 0; other < shape->rank; other++)
        if (other != axis)
            *(other < axis ? &fft.outer : &fft.inner) *= shape->extent[other];
    return fft;
}
