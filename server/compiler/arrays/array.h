/* Arrays as ops see them: values that broadcast and promote as in NumPy, and that remember enough
 * of where they came from to give a result its dtype. */
#pragma once

#include "server/compiler/program/builder.h"

/* The floating arrays that a value depends on. It is weak if there are none. */
enum origin {
    ORIGIN_STRONG = 1 << 0, /* any at all. Real 0-d arrays set no other bit. */
    ORIGIN_HALF = 1 << 1,   /* complex32 or float16 */
    ORIGIN_BHALF = 1 << 2,  /* bcomplex32 */
    ORIGIN_WIDE = 1 << 3,   /* any other dtype */
    ORIGIN_SCALED = 1 << 4,
};

/* How time runs through an array that is made from a chunk of a stream. */
struct rate {
    int axis;
    int64_t samples; /* of the stream, for each step along that axis; 0 if there is no such axis */
    bool spectrum;   /* the axis holds frequencies, until another transform brings time back */
};

struct array {
    struct value *value;
    unsigned origin;
    const char *widener; /* an input of double precision that it depends on, or NULL */
    struct rate rate;
    const struct timing *timing; /* see timing.h; usually NULL */
};

/* Each can hold the ones before it. */
enum kind { KIND_BOOL, KIND_INT, KIND_REAL, KIND_COMPLEX };

static inline enum kind scalar_kind(enum scalar type)
{
    return (enum kind[]){
        KIND_BOOL, KIND_INT, KIND_REAL, KIND_REAL, KIND_COMPLEX, KIND_COMPLEX}[type];
}

static inline bool scalar_is_single(enum scalar type)
{
    return type == SCALAR_FLOAT || type == SCALAR_CFLOAT;
}

static inline enum scalar kind_scalar(enum kind kind, bool single)
{
    return (enum scalar[][2]){{SCALAR_BOOL, SCALAR_BOOL},
                              {SCALAR_INT, SCALAR_INT},
                              {SCALAR_DOUBLE, SCALAR_FLOAT},
                              {SCALAR_CDOUBLE, SCALAR_CFLOAT}}[kind][single];
}

static inline enum kind kind_of(struct array x)
{
    return scalar_kind(x.value->type);
}

static inline const struct shape *shape_of(struct array x)
{
    return &x.value->shape;
}

static inline int rank_of(struct array x)
{
    return x.value->shape.rank;
}

/* A negative axis counts from the end. */
static inline int64_t extent_of(struct array x, int axis)
{
    return x.value->shape.extent[axis < 0 ? axis + rank_of(x) : axis];
}

static inline int64_t size_of(struct array x)
{
    return shape_count(shape_of(x));
}

#define SHAPE_TEXT(x) shape_text(shape_of(x)).text
#define ARRAYS(...)                                                                                \
    (struct array[]){__VA_ARGS__}, sizeof((struct array[]){__VA_ARGS__}) / sizeof(struct array)

/* ---- Numbers (array.c) ---- */

struct array weak(struct value *value);
struct array weak_int(struct lowering *g, int64_t number);
struct array weak_real(struct lowering *g, double number);
struct array iota(struct lowering *g, int64_t count);
/* The same weak number everywhere. */
struct array filled(struct lowering *g, enum kind kind, double number, const struct shape *shape);

/* The value, as something that was computed from these arrays. */
struct array derive(struct value *value, const struct array *sources, int count);

/* To another kind, at its own precision. */
struct array to_kind(struct lowering *g, struct array x, enum kind kind);
/* Gives them all one type: the widest kind among them and `least`, at their common precision. */
void promote(struct lowering *g, enum kind least, struct array *arrays, int count);

/* A function of the pointwise table, by name. */
struct array apply_all(struct lowering *g, const char *function, const struct array *operands,
                       int count);
#define apply(g, function, ...) apply_all(g, function, ARRAYS(__VA_ARGS__))

/* Whether a boolean array is known before the run to be all true, or all false. If it depends on
 * scalar bindings, the answer is pinned (program/scalars.h). */
bool known_true(struct lowering *g, struct array condition);
bool known_false(struct lowering *g, struct array condition);

struct array add(struct lowering *g, struct array a, struct array b);
struct array subtract(struct lowering *g, struct array a, struct array b);
struct array multiply(struct lowering *g, struct array a, struct array b);
struct array divide(struct lowering *g, struct array a, struct array b);
struct array where(struct lowering *g, struct array condition, struct array a, struct array b);
struct array conjugate(struct lowering *g, struct array x);
struct array squared_magnitude(struct lowering *g, struct array x);
/* Nothing is done for a factor of 1. */
struct array scale(struct lowering *g, struct array x, double factor);

/* ---- Arrangements (views.c). Axes are in range and not negative. ---- */

struct axes {
    int count;
    int axis[MAX_RANK];
    uint32_t mask; /* a bit for each */
};

void axes_push(struct axes *axes, int axis);
/* Refuses to go past MAX_RANK. */
void shape_push(struct lowering *g, struct shape *shape, int64_t extent);
struct shape shape_without(const struct shape *shape, uint32_t axes);
struct shape broadcast_shapes(struct lowering *g, const struct shape *a, const struct shape *b);
/* Refuse a result that no array could have as an extent. */
int64_t extent_sum(struct lowering *g, int64_t a, int64_t b);
int64_t extent_product(struct lowering *g, int64_t a, int64_t b);

struct view whole_view(const struct shape *shape);
struct array take_view(struct lowering *g, struct array x, const struct view *view);

struct array broadcast(struct lowering *g, struct array x, const struct shape *shape);
struct array reshape(struct lowering *g, struct array x, const struct shape *shape);
struct array flatten(struct lowering *g, struct array x);
/* Adds axes of extent 1, at these places of the result. */
struct array expand(struct lowering *g, struct array x, uint32_t axes);
/* A 1-D array, shaped to broadcast along one axis of an array of that rank. */
struct array along(struct lowering *g, struct array line, int axis, int rank);
/* Axis i of the result is axis order[i] of x. */
struct array permute(struct lowering *g, struct array x, const int *order);
struct array move_axis(struct lowering *g, struct array x, int from, int to);
/* Makes these axes into one, in C order, at that place among the others. */
struct array merge_axes(struct lowering *g, struct array x, uint32_t axes, int place);
/* x[start + step * i] along the axis, for i below count. */
struct array stride(struct lowering *g, struct array x, int axis, int64_t start, int64_t step,
                    int64_t count, enum boundary boundary);
struct array slice(struct lowering *g, struct array x, int axis, int64_t start, int64_t count);
/* x at one place along the axis, which the result lacks. */
struct array select_at(struct lowering *g, struct array x, int axis, int64_t place);
struct array reverse(struct lowering *g, struct array x, int axis);
/* The axis counts the frames, and a new last axis runs through each. */
struct array frames(struct lowering *g, struct array x, int axis, int64_t length, int64_t hop);
/* `count` places from `start` on, which may lie before x begins or after it ends. */
struct array extend(struct lowering *g, struct array x, int axis, int64_t start, int64_t count,
                    struct array before, struct array after);
struct array zero_extend(struct lowering *g, struct array x, int axis, int64_t start,
                         int64_t count);
/* The parts have the same extents on all other axes, and are promoted in place. */
struct array concatenate(struct lowering *g, struct array *parts, int count, int axis);
struct array stack(struct lowering *g, struct array *parts, int count, int axis);
/* The axis is replaced by the axes of the places, which are clamped into range. */
struct array gather(struct lowering *g, struct array x, int axis, struct array places);

/* Places along an axis of that extent, with the negative ones wrapped. Those still out of range
 * fail the run. */
struct array checked_places(struct lowering *g, struct array places, int64_t extent);

/* ---- Streams (rate.c) ---- */

/* Time runs this many times slower than `samples`, so chunks must hold whole steps of that. */
struct rate reduce_rate(struct lowering *g, int axis, int64_t samples, int64_t step);
struct rate view_rate(struct lowering *g, struct rate rate, const struct view *view);
struct rate reshape_rate(struct lowering *g, struct array x, const struct shape *shape);
int64_t common_divisor(int64_t a, int64_t b);

/* ---- Across elements (combine.c) ---- */

struct array reduce(struct lowering *g, enum reducer reducer, struct array x, uint32_t axes);
struct array sum(struct lowering *g, struct array x, uint32_t axes);
/* How many are true, as a 0-d value. */
struct value *count_true(struct lowering *g, struct array x);
uint32_t all_axes(struct array x);
int64_t count_along(struct array x, uint32_t axes);

/* Refuses complex values. */
void require_order(struct lowering *g, struct array x);

/* The whole frequencies of a transform's bins, or of the first half of them. */
struct array fft_bins(struct lowering *g, int64_t length, bool half);
/* Whether each is the first or the Nyquist bin: a real signal has no mirror image of those. */
struct array is_own_mirror(struct lowering *g, struct array bins, int64_t length);
/* Not normalised. */
struct array transform(struct lowering *g, struct array x, int axis, bool inverse);

/* Ones on that diagonal. */
struct array identity_matrix(struct lowering *g, int64_t rows, int64_t columns, int64_t diagonal);
/* The leading axes of two stacks of matrices, broadcast. */
struct shape batch_shape(struct lowering *g, struct array a, struct array b);
struct array over_batch(struct lowering *g, struct array matrices, const struct shape *batch);
struct array matmul(struct lowering *g, struct array a, struct array b, bool tf32);

/* The routine of one operand, along each line of x that runs along the axis. */
struct array along_lines(struct lowering *g, const struct call *call, struct array x, int axis);
struct array median(struct lowering *g, struct array x, uint32_t axes);

/* Calls a routine of routines.def, and returns as many results as its type rule gives. The call is
 * copied. Unless it has operand_dtypes, each operand arrives in the dtype that it is computed in.
 */
struct value **call_routine(struct lowering *g, const struct call *call,
                            const struct array *operands, int count);

/* A call, from the routine's name and any attributes: CALL(top_k, .k = 5). */
#define CALL(name, ...)                                                                            \
    (&(struct call){.routine = &routine_##name, .attributes.name = {__VA_ARGS__}})

/* ---- Statistics without needless overflow or underflow (statistics.c) ---- */

/* x as real or complex doubles, and back. Neither changes which inputs it counts as made from. */
struct array in_double(struct lowering *g, struct array x);
struct array in_precision_of(struct lowering *g, struct array x, struct array model);

struct array mean(struct lowering *g, struct array x, uint32_t axes);
struct array midpoint(struct lowering *g, struct array a, struct array b);
/* With `root`, the standard deviation. */
struct array variance(struct lowering *g, struct array x, uint32_t axes, double ddof, bool root);
/* The p-norm, for a finite order other than 0. */
struct array power_norm(struct lowering *g, struct array x, uint32_t axes, double order);
struct array product_along(struct lowering *g, struct array x, uint32_t axes);

/* ---- Storage (storage.c) ---- */

struct array load_input(struct lowering *g, int index);
/* What an array is stored as if nobody says otherwise. */
struct array_type natural_type(struct array x);
/* Refuses a sample format. */
void require_storable(struct lowering *g, enum dtype dtype);
/* An output without its name. */
struct output store(struct lowering *g, struct array x, enum dtype dtype, bool scaled);
/* What reading that output back would give: a fresh array of its dtype. */
struct array reload(struct lowering *g, const struct output *stored);
/* The stored part of an array that is only a scaled one, moved about or conjugated. Adds its
 * exponent to *exponent. Any other array is returned as it is. */
struct array unscale(struct lowering *g, struct array x, struct array *exponent);
