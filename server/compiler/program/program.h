/* A program: a graph that has been checked, typed and lowered to the few primitives that the
 * planner knows, in static single assignment form. Promotion and rounding are explicit by then.
 *
 * A program lives in the arena that it was lowered into and never changes afterwards, so any thread
 * may read it. */
#pragma once

#include <string.h>

#include "kernels/pointwise.h"
#include "proto/arena.h"
#include "proto/array_type.h"
#include "server/compiler/program/routine.h"

enum primitive {
    /* Leaves. */
    PRIM_INPUT,    /* an array that the run is given, or its exponent */
    PRIM_TABLE,    /* data that the program holds */
    PRIM_CONSTANT, /* one number everywhere */
    PRIM_SCALAR,   /* one number everywhere, which is a parameter of the run */
    PRIM_IOTA,     /* 0, 1, 2...: rank 1, SCALAR_INT */
    /* Element by element. Each operand has the result's shape. */
    PRIM_POINTWISE,
    PRIM_CONVERT, /* to the value's type, as number_convert does */
    PRIM_ROUND, /* rounds once (or wraps) to `dtype`, from any type of its kind, and widens again */
    PRIM_MARK,  /* its operand, as a gradient's variable or as its end (gradient/reverse.h) */
    /* Data movement. */
    PRIM_VIEW,
    PRIM_RESHAPE,
    PRIM_GATHER, /* operand 1 has the result's shape, and gives the index along `axis` of operand
                    0, whose other extents are the result's. It is clamped into range. */
    PRIM_SLICE,  /* part of operand 0 along `axis`, from a start that is known only at each run:
                    operand 1, a 0-d PRIM_SCALAR. Pins keep the part in range. */
    PRIM_UPDATE, /* an array with some of its elements replaced: see UPDATE_BASE */
    PRIM_PIECES, /* the planner's form of a concatenation: see planner/concatenations.c */
    /* Across elements. */
    PRIM_REDUCE, /* the result lacks the reduced axes */
    PRIM_FFT,    /* a discrete Fourier transform, as struct fft describes */
    PRIM_FILTER, /* a FIR filter along one axis, as struct filter describes */
    PRIM_MATMUL, /* (..., m, k) by (..., k, n): one floating type, the same leading extents */
    PRIM_CALL,   /* a routine on dense arrays. Only its results are values with elements. */
    PRIM_RESULT, /* one result of the call or loop that is operand 0 */
    /* Loops. */
    PRIM_LOOP,      /* runs a sub-program many times: see loop.h. It has results, as a call does. */
    PRIM_PARAMETER, /* an input of a body that is still being built, and so in no program */
};

/* The first slots of every run's scalars. The seed is 64 random bits, for random values that the
 * user did not seed. The step is that of the innermost loop, or of the run's repeat. */
enum { RUN_SEED, RUN_STEP, RUN_SCALARS };

/* What a view does with an index that is outside its source. BOUNDARY_NEVER: none is. */
enum boundary { BOUNDARY_NEVER, BOUNDARY_WRAP, BOUNDARY_CLAMP };

/* The index along one axis of a view's source: start + the sum of step[a] * i[a] over the view's
 * own axes. Slices, transposes, broadcasts, frames, rolls, tiles and edge padding are all such
 * views. */
struct view_axis {
    int64_t start;
    int64_t step[MAX_RANK];
    enum boundary boundary;
    bool masked; /* what it clamps is never used, as in padding, so any element would do */
};

/* The operands of a PRIM_UPDATE. Each element of the patch replaces one of the base, whose flat
 * position is given by the one view_axis of the update, plus the element's shift. Positions that a
 * shift takes outside the base are skipped, and equal ones must have equal values. The update's
 * dtype holds both the base and the patch exactly. */
enum {
    UPDATE_BASE,
    UPDATE_PATCH,
    UPDATE_SHIFT, /* optional: SCALAR_INT, of the patch's shape. A known one is pinned in range. */
};

/* Sums and products take SCALAR_INT or a floating type. The others take no complex type, propagate
 * NaN, and need at least one element. Among ties, argmin and argmax give the first index, in C
 * order over the reduced axes. */
enum reducer { REDUCE_SUM, REDUCE_PROD, REDUCE_MIN, REDUCE_MAX, REDUCE_ARGMIN, REDUCE_ARGMAX };

/* A Fourier transform along an axis, which is not normalised. A real one goes from n samples to
 * bins 0 to n / 2 of their spectrum. Its inverse gives half of the samples' values, and ignores the
 * imaginary parts of DC and Nyquist, the two bins that have no conjugate twin. */
struct fft {
    int axis;
    bool inverse, real;
    uint32_t outer_axes; /* only the planner makes these: it also runs along them, before `axis` */
};

/* A FIR filter with resampling, as in SciPy's upfirdn:
 *
 *     y[m] = the sum of h[k] * x[n], over all k and n with k + up * n = first + down * m
 *
 * x and h have one floating precision, and each may be real or complex. An output is summed from
 * its own window alone, or is as exact as if it had been. */
struct filter {
    int axis;
    int64_t first;
    int64_t up, down; /* they have no common divisor */
    enum filter_method {
        FILTER_DIRECT,
        FILTER_MASKED,       /* direct, along the last axis. Outputs off the mask are arbitrary. */
        FILTER_OVERLAP_SAVE, /* by FFTs, along the last axis, with up = down = 1 */
    } method;
};

/* The operands of a PRIM_FILTER. arrays/filter.c explains those of overlap-save. */
enum {
    FILTER_SAMPLES,
    FILTER_TAPS,
    FILTER_MASK, /* FILTER_MASKED: booleans, of the result's shape */
    FILTER_SPECTRA = FILTER_MASK,
    FILTER_TAP_SUMS,
    FILTER_THRESHOLD,
    MAX_FILTER_OPERANDS
};

enum {
    FILTER_SEGMENT = 32,   /* the taps in each of FILTER_TAP_SUMS */
    MAX_FILTER_RATE = 512, /* of `up`, and of `down` unless `up` is 1 */
    MAX_FILTER_DECIMATION = 1 << 14,
};

/* Overlap-save's blocks overlap by whole segments, which keeps a GPU's accesses aligned. */
static inline int64_t filter_overlap(int64_t taps)
{
    return (taps - 1 + FILTER_SEGMENT - 1) / FILTER_SEGMENT * FILTER_SEGMENT;
}

/* CUDA source from a client. It outlives every program that calls it. */
struct user_kernel {
    const char *source;
    const char *function;
    int parameter_count;
    const struct user_parameter {
        enum { PARAMETER_INPUT, PARAMETER_OUTPUT, PARAMETER_SCALAR } role;
        enum dtype dtype;
    } * parameters;
};

enum { STOPS_GRADIENT = 0 };

struct value {
    int id; /* its index in program.values */
    enum primitive primitive;
    enum scalar type;
    /* The narrowest dtype known to hold it exactly: the stored one for an input, table or result,
     * the target for PRIM_ROUND, and otherwise scalar_dtype(type). */
    enum dtype dtype;
    struct shape shape;
    int operand_count;
    struct value **operands;
    const char *op;  /* the first that built it, for messages */
    bool must_store; /* only the planner sets this: it goes through memory, in its own shape */
    union {
        struct {
            int index;
            bool exponent; /* the 0-d int32 of a scaled array, rather than its data */
        } input;
        const void *table;
        union number constant;
        int scalar; /* its slot among the run's scalars (scalars.h) */
        const struct pointwise_form *form;
        const struct view_axis *view; /* PRIM_VIEW: one for each axis of the operand */
        int axis;                     /* PRIM_GATHER and PRIM_SLICE */
        struct {
            enum reducer reducer;
            uint32_t axes; /* a bit for each axis of the operand */
            /* A sum of floats that were converted to double only so that it cannot overflow. A back
             * end may add a few dozen of them at a time in single precision. */
            bool for_range;
        } reduce;
        struct fft fft;
        struct filter filter;
        bool tf32; /* PRIM_MATMUL: the user allows that precision */
        const struct call *call;
        const struct loop *loop;
        int64_t mark;  /* STOPS_GRADIENT, or the number of a variable */
        int parameter; /* tells it from the others */
        int result;    /* which of the call's. Each has one PRIM_RESULT, even if nothing uses it. */
    };
};

struct output {
    const char *name;
    struct array_type type;
    /* Of the same kind as type.dtype, and maybe wider: storing it is the one rounding. */
    struct value *value;
    struct value *exponent; /* 0-d SCALAR_INT if type.scaled; `value` has been divided already */
    bool keeps_range;       /* complex32 that takes an exponent only if it must: see range.h */
};

/* A test of the data, such as for an index out of range, whose result comes back after the run. */
struct check {
    struct value *count;  /* 0-d SCALAR_INT: how many times it happened */
    bool fatal;           /* fails the run; otherwise it is a warning */
    const char *text;     /* to follow the count: "indices are out of range at node 3 (take)" */
    bool misfit;          /* not shown to the client: it asks for the scaled form (range.h) */
    enum error_kind kind; /* of the error, if it is fatal */
};

/* A value with no elements is always a PRIM_CONSTANT, so nothing else has an empty operand. */
struct program {
    LIST(struct value *) values;    /* operands come first. Some may be unused. */
    LIST(struct array_type) inputs; /* by input.index; DTYPE_NONE where it is not an array */
    LIST(struct output) outputs;
    LIST(struct check) checks;
    /* It follows a cut, so the next run may have other extents. Kernels that serve any extent are
     * then better than those tuned to a small one, which would have to be compiled. */
    bool extents_vary;
};

/* By id, how often each value is an output, a check or an operand of one that is needed. */
int *program_count_uses(struct arena *arena, const struct program *program);

/* For a draft of a value, in its designated initialiser. */
#define OPERANDS(...)                                                                              \
    .operands = (struct value *[]){__VA_ARGS__},                                                   \
    .operand_count = sizeof((struct value *[]){__VA_ARGS__}) / sizeof(struct value *)

#define SHAPE(...) (&(struct shape){sizeof((int64_t[]){__VA_ARGS__}) / 8, {__VA_ARGS__}})
#define NO_AXES (&(struct shape){0})

/* Whether a run may find that it has the wrong form for its complex32 values (range.h). The bodies
 * of its loops are not considered. */
static inline bool program_may_misfit(const struct program *program)
{
    bool may = false;
    for (int i = 0; i < program->checks.count; i++)
        may |= program->checks.items[i].misfit;
    for (int i = 0; i < program->outputs.count; i++)
        may |= program->outputs.items[i].keeps_range;
    return may;
}

/* The planner stores the parts of a concatenation one by one only if each gives this many
 * neighbouring bytes, so that their stores fill the memory's sectors. */
enum { LEAST_PIECE_RUN_BYTES = 64 };

/* Work for each element, in instructions. Up to CHEAP_WORK, recomputing a value costs less than
 * reading it back from memory. */
enum { CHEAP_WORK = 16, EXPENSIVE_WORK = 1000 };

/* Without the work of its operands. */
static inline int value_work(const struct value *value)
{
    switch (value->primitive) {
    case PRIM_POINTWISE:
        return value->form->cost;
    case PRIM_REDUCE:
    case PRIM_FFT:
    case PRIM_FILTER:
    case PRIM_MATMUL:
    case PRIM_CALL:
    case PRIM_LOOP:
        return EXPENSIVE_WORK;
    default:
        return 0;
    }
}

/* Whether it has no elements itself, but results that do. */
static inline bool value_has_results(const struct value *value)
{
    return value->primitive == PRIM_CALL || value->primitive == PRIM_LOOP;
}

/* Whether it is one number everywhere, which the host knows before the run. */
static inline bool value_is_known(const struct value *value)
{
    return value->primitive == PRIM_CONSTANT ||
           (value->primitive == PRIM_SCALAR && value->scalar >= RUN_SCALARS);
}

static inline bool value_is_variable(const struct value *value)
{
    return value->primitive == PRIM_MARK && value->mark != STOPS_GRADIENT;
}

static inline bool value_conjugates(const struct value *value)
{
    return value->primitive == PRIM_POINTWISE && strcmp(value->form->name, "conj") == 0;
}

/* Whether it is its operand with other strides or signs, which a matrix product can fold in. */
static inline bool value_rearranges(const struct value *value)
{
    return value->primitive == PRIM_VIEW || value->primitive == PRIM_RESHAPE ||
           value_conjugates(value);
}

/* Whether each element is computed from those at the same place in its operands. */
static inline bool value_is_elementwise(const struct value *value)
{
    return value->primitive == PRIM_POINTWISE || value->primitive == PRIM_CONVERT ||
           value->primitive == PRIM_ROUND || value->primitive == PRIM_MARK;
}

/* Whether each of its elements is one of operand 0's. */
static inline bool value_moves_elements(const struct value *value)
{
    return value->primitive == PRIM_VIEW || value->primitive == PRIM_RESHAPE ||
           value->primitive == PRIM_GATHER || value->primitive == PRIM_SLICE;
}

/* The length of a PRIM_FFT along its `axis`. */
static inline int64_t value_fft_length(const struct value *value)
{
    return (value->fft.inverse ? value : value->operands[0])->shape.extent[value->fft.axis];
}

static inline bool scalar_is_single(enum scalar type)
{
    return type == SCALAR_FLOAT || type == SCALAR_CFLOAT;
}

static inline enum dtype scalar_dtype(enum scalar type)
{
    return (enum dtype[]){DTYPE_BOOL,    DTYPE_INT64,     DTYPE_FLOAT32,
                          DTYPE_FLOAT64, DTYPE_COMPLEX64, DTYPE_COMPLEX128}[type];
}

/* The type that a dtype is computed in. */
static inline enum scalar dtype_scalar(enum dtype dtype)
{
    enum scalar type = SCALAR_BOOL;
    while (type < SCALAR_CDOUBLE && scalar_dtype(type) != dtypes[dtype].computed)
        type++;
    return type;
}

/* The number with the bytes that its type does not use set to zero. */
static inline union number number_zero_padded(union number number, enum scalar type)
{
    union number padded = {0};
    memcpy(&padded, &number, dtypes[scalar_dtype(type)].size);
    return padded;
}

/* For zero-padded numbers. Unlike ==, it tells 0 from -0, and a NaN equals itself. */
static inline bool number_same_bits(const union number *a, const union number *b)
{
    return memcmp((const char *)a, (const char *)b, sizeof *a) == 0;
}
