/* The symbolic arrays that ops are written with. They broadcast and promote as in NumPy, and each
 * function here adds primitives to the program being built, on the thread that is lowering. A
 * `struct array` is passed by value, and points into the lowering's arena.
 *
 * An array has the dtype that NumPy would give it, and its value may be computed in a wider type.
 * Its part in promotion is one of three:
 *
 * - *Weak*: it has no dtype, and takes that of the other operand, as a Python scalar does in NumPy.
 *   Literals and scalar bindings are weak. So are the indices and constants that an op makes for
 *   itself (weak, iota, filled), until the op returns them.
 * - *Generated*: a constructor without `dtype=`, an array of bool, int32 or int64, or what is made
 *   from those alone. Arithmetic with it is as wide as NumPy's, but it does not widen the dtype of
 *   a complex result, nor a transform, product or filter of narrower data. In a graph with
 *   numpy_rules it is data like any other.
 * - *Data*: any other array. */
#pragma once

#include "server/compiler/program/builder.h"

/* The dtypes of the data that a floating value depends on, as bits. They decide the dtype of a
 * complex result. A weak or generated value has none. Clients keep them as an opaque number. */
enum origin {
    ORIGIN_DATA = 1 << 0,    /* set with any other */
    ORIGIN_HALF = 1 << 1,    /* complex32 */
    ORIGIN_BHALF = 1 << 2,   /* bcomplex32 */
    ORIGIN_FLOAT16 = 1 << 3, /* unless it is 0-d */
    ORIGIN_SINGLE = 1 << 4,  /* any other dtype that is computed in float, unless real and 0-d */
    ORIGIN_DOUBLE = 1 << 5,
    ORIGIN_SCALED = 1 << 6,
    ORIGIN_WIDTHS = ORIGIN_HALF | ORIGIN_BHALF | ORIGIN_FLOAT16 | ORIGIN_SINGLE,
};

/* Whether there is data, and none of it has double precision. */
static inline bool has_single_data(unsigned origin)
{
    return (origin & (ORIGIN_DATA | ORIGIN_DOUBLE)) == ORIGIN_DATA;
}

struct array {
    struct value *value;
    enum dtype dtype; /* DTYPE_NONE if it is weak. Read it with dtype_of. */
    unsigned origin;
    const char *widener;         /* for a warning: a double-precision input that it depends on */
    const struct timing *timing; /* see timing.h; usually NULL */
};

/* NumPy's kinds of dtype, in the order of promotion. */
enum kind { KIND_BOOL, KIND_INT, KIND_REAL, KIND_COMPLEX };

static inline enum kind scalar_kind(enum scalar type)
{
    if (type >= SCALAR_CFLOAT)
        return KIND_COMPLEX;
    return type >= SCALAR_FLOAT ? KIND_REAL : type == SCALAR_INT ? KIND_INT : KIND_BOOL;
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

static inline bool is_weak(struct array x)
{
    return x.dtype == DTYPE_NONE;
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

/* ---- Dtypes (dtypes/promotion.c) ---- */

/* NumPy's dtype for x, or for an array of it if it is weak. complex32 counts as complex64 here:
 * see natural_type. */
enum dtype dtype_of(struct array x);
/* A value of single precision cannot be weak, and counts as data. */
struct array weak(struct value *value);
/* x as an array with a dtype, if it was weak. */
struct array generated(struct array x);

/* Wraps a value that was computed from `sources`. A floating value
 * has the precision and origin of the floating sources. An integer one has the dtype of the first
 * source if that is an integer too, and must be in its range. */
struct array derive(struct value *value, const struct array *sources, int count);

/* Converts to another kind. Floats keep their precision, and integers become float64. */
struct array to_kind(struct lowering *g, struct array x, enum kind kind);
/* As astype, but nothing is rounded to 16 bits. */
struct array to_dtype(struct lowering *g, struct array x, enum dtype dtype);
/* to_dtype, with complex128 if x is complex and otherwise float64. */
struct array to_doubles(struct lowering *g, struct array x);
/* x converted to the dtype of `model`, as when it is assigned to an element of that. */
struct array in_dtype_of(struct lowering *g, struct array x, struct array model);
/* Converts the arrays, in place, to their common dtype, which is at least of the kind `least`. */
void promote(struct lowering *g, enum kind least, struct array *arrays, int count);

/* To work in double precision, and to come back to the precision of `model`. They keep track of
 * 16-bit origins, so the result is stored as x would be. */
struct array in_double(struct lowering *g, struct array x);
struct array in_precision_of(struct lowering *g, struct array x, struct array model);

/* ---- Narrowing (dtypes/narrowing.c) ---- */

/* x in the type that its dtype is computed in, if generated operands have made it wider.
 * Reductions, transforms, products and filters get their arguments so. */
struct array in_own_precision(struct lowering *g, struct array x);
/* For the operands of a transform, product or filter. Narrows generated ones, in place, to the
 * precision of the data. Warns if some data makes the rest double. */
void match_precision(struct lowering *g, struct array *arrays, int count);

/* ---- Integers (dtypes/integer_math.c) ---- */

/* An integer dtype's range, as far as int64 reaches. */
int64_t least_integer(enum dtype dtype);
int64_t greatest_integer(enum dtype dtype);
/* Refuses x if it is a weak, known integer that an integer dtype cannot hold. */
void require_fit(struct lowering *g, struct array x, enum dtype dtype);
/* Relabels integers that are in the dtype's range already. */
struct array with_integer_dtype(struct array x, enum dtype dtype);
/* Integers as weak int64, for arithmetic on indices that neither wraps early nor widens floats. */
struct array as_index(struct array x);
/* For primitives and routines that order values. uint64 gets the bits that sort alike as int64,
 * and a second call undoes that. Any other x is returned as it is. */
struct array order_key(struct lowering *g, struct array x);

/* ---- Numbers (array.c) ---- */

struct array weak_int(struct lowering *g, int64_t number);
struct array weak_real(struct lowering *g, double number);
struct array iota(struct lowering *g, int64_t count);
/* A weak array with that number in every element. */
struct array filled(struct lowering *g, enum kind kind, double number, const struct shape *shape);

/* Applies a function of kernels/pointwise.def, by name, with promotion and broadcasting. */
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
/* x * factor. A factor of 1 adds nothing to the program. */
struct array scale(struct lowering *g, struct array x, double factor);

/* ---- Views, joins and gathers (views.c). Axes are in range and not negative. ---- */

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
/* Checked arithmetic on extents: these fail past MAX_ELEMENTS. */
int64_t extent_sum(struct lowering *g, int64_t a, int64_t b);
int64_t extent_product(struct lowering *g, int64_t a, int64_t b);

struct view whole_view(const struct shape *shape);
struct array take_view(struct lowering *g, struct array x, const struct view *view);

struct array broadcast(struct lowering *g, struct array x, const struct shape *shape);
struct array reshape(struct lowering *g, struct array x, const struct shape *shape);
struct array flatten(struct lowering *g, struct array x);
/* Adds axes of extent 1, at these indices of the result. */
struct array expand(struct lowering *g, struct array x, uint32_t axes);
/* A 1-D array, shaped to broadcast along one axis of an array of that rank. */
struct array along(struct lowering *g, struct array line, int axis, int rank);
/* Axis i of the result is axis order[i] of x. */
struct array permute(struct lowering *g, struct array x, const int *order);
struct array move_axis(struct lowering *g, struct array x, int from, int to);
/* All axes in the opposite order. */
struct array reverse_axes(struct lowering *g, struct array x);
/* With axes of extent 1 in front, if it has fewer than `rank`. */
struct array at_least_rank(struct lowering *g, struct array x, int rank);
/* Makes these axes into one, in C order, at that position among the others. */
struct array merge_axes(struct lowering *g, struct array x, uint32_t axes, int position);
/* x[start + step * i] along the axis, for i below count. */
struct array stride(struct lowering *g, struct array x, int axis, int64_t start, int64_t step,
                    int64_t count, enum boundary boundary);
struct array slice(struct lowering *g, struct array x, int axis, int64_t start, int64_t count);
/* x at one position along the axis, which the result lacks. */
struct array select_at(struct lowering *g, struct array x, int axis, int64_t position);
struct array reverse(struct lowering *g, struct array x, int axis);
/* function(x[1:], x[:-1]) along the axis, for a function that `apply` knows. */
struct array of_neighbours(struct lowering *g, const char *function, struct array x, int axis);
/* Sliding windows, `hop` apart. The axis then indexes the frames, and a new last axis their
 * samples. */
struct array frames(struct lowering *g, struct array x, int axis, int64_t length, int64_t hop);
/* `count` elements along the axis from `start` on, padded with `before` and `after` outside x. */
struct array extend(struct lowering *g, struct array x, int axis, int64_t start, int64_t count,
                    struct array before, struct array after);
struct array zero_extend(struct lowering *g, struct array x, int axis, int64_t start,
                         int64_t count);
/* The parts have the same extents on all other axes, and are promoted in place. */
struct array concatenate(struct lowering *g, struct array *parts, int count, int axis);
struct array stack(struct lowering *g, struct array *parts, int count, int axis);
/* As NumPy's take, but the indices are clamped into range. */
struct array gather(struct lowering *g, struct array x, int axis, struct array indices);
/* As NumPy's take_along_axis, but the indices are clamped into range. They have x's rank, and the
 * two broadcast on the other axes. */
struct array gather_along(struct lowering *g, struct array x, int axis, struct array indices);

/* Indices into an axis of that extent, with the negative ones wrapped. Any that is still out of
 * range fails the run. */
struct array checked_indices(struct lowering *g, struct array indices, int64_t extent);

/* ---- Reductions (reductions.c) ---- */

struct array reduce(struct lowering *g, enum reducer reducer, struct array x, uint32_t axes);
/* Integers are summed as int64 or uint64, as in NumPy. */
struct array sum(struct lowering *g, struct array x, uint32_t axes);
/* A sum that keeps x's dtype, as a matrix product's does. */
struct array sum_in_dtype(struct lowering *g, struct array x, uint32_t axes);
/* Booleans and integers in the 64-bit dtype that NumPy sums them in. Floats are unchanged. */
struct array as_summand(struct lowering *g, struct array x);
/* A sum, product, minimum or maximum along a short axis, as one pointwise op for each element. */
struct array unrolled_reduce(struct lowering *g, enum reducer reducer, struct array x, int axis);
/* How many are true, as a 0-d value. */
struct value *count_true(struct lowering *g, struct array x);
/* Refuses if any of `faults` is known to be true, and otherwise fails a run in which one is and
 * that needs `subject`. The message is "some" or a count, and then `what`. */
void require_none(struct lowering *g, struct array faults, struct array subject, const char *what);
uint32_t all_axes(struct array x);
int64_t count_along(struct array x, uint32_t axes);

/* Refuses complex values. */
void require_order(struct lowering *g, struct array x);

/* ---- Fourier transforms (transform.c) ---- */

/* The integer frequency of each bin, as fftfreq(n) * n, or with `half` as rfftfreq(n) * n. */
struct array fft_bins(struct lowering *g, int64_t length, bool half);
/* Whether each bin is DC or Nyquist, which have no conjugate twin in the spectrum of a real
 * signal. */
struct array is_own_mirror(struct lowering *g, struct array bins, int64_t length);
/* A complex FFT along one axis, not normalised. */
struct array transform(struct lowering *g, struct array x, int axis, bool inverse);
/* Bins 0 to n / 2 of that, for n real values. */
struct array real_transform(struct lowering *g, struct array x, int axis);
/* Half of the real signal of that length whose spectrum starts with x, not normalised. x has
 * length / 2 + 1 bins. */
struct array half_real_inverse(struct lowering *g, struct array x, int axis, int64_t length);

/* ---- Matrix products (linalg/matmul.c) ---- */

/* As NumPy's eye. */
struct array identity_matrix(struct lowering *g, int64_t rows, int64_t columns, int64_t diagonal);
/* The leading axes of two stacks of matrices, broadcast. */
struct shape batch_shape(struct lowering *g, struct array a, struct array b);
struct array over_batch(struct lowering *g, struct array matrices, const struct shape *batch);
struct array matmul(struct lowering *g, struct array a, struct array b, bool tf32);

/* ---- Routines (routines.c) ---- */

/* x with the shape that scans take: (outer, length, inner), where `length` is that of the axis. */
struct array around_axis(struct lowering *g, struct array x, int axis);
/* The routine of one operand, along each line of x that runs along the axis. */
struct array along_lines(struct lowering *g, const struct call *call, struct array x, int axis);

/* Calls a routine of routines.def, and returns as many results as its type rule gives. The call is
 * copied. Unless it has operand_dtypes, each operand arrives in the dtype that it is computed in.
 */
struct value **call_routine(struct lowering *g, const struct call *call,
                            const struct array *operands, int count);

/* A call, from the routine's name and any attributes: CALL(top_k, .k = 5). */
#define CALL(name, ...)                                                                            \
    (&(struct call){.routine = &routine_##name, .attributes.name = {__VA_ARGS__}})

/* ---- Statistics without needless overflow or underflow (statistics.c) ---- */

struct array mean(struct lowering *g, struct array x, uint32_t axes);
struct array midpoint(struct lowering *g, struct array a, struct array b);
/* The mean of the elements where the mask is true. It has x's shape, or is NULL for all. */
struct array masked_mean(struct lowering *g, struct array x, uint32_t axes,
                         const struct array *mask);

struct spread {
    uint32_t axes;
    const struct array *mask;   /* as for masked_mean */
    const struct array *centre; /* doubles, if the mean is known already */
    double ddof;
    bool root;      /* gives the standard deviation */
    bool skips_nan; /* as in NumPy's nanvar, too few values then give NaN and never infinity */
};

struct array variance(struct lowering *g, struct array x, const struct spread *options);
/* The p-norm, for a finite order other than 0. */
struct array power_norm(struct lowering *g, struct array x, uint32_t axes, double order);
struct array product_along(struct lowering *g, struct array x, uint32_t axes);

/* ---- Storage (dtypes/storage.c) ---- */

struct array load_input(struct lowering *g, int index);
/* The type that an array is stored as by default. */
struct array_type natural_type(struct array x);
/* What a later graph must be told of x, if it is stored as that type, to promote it as x would be.
 * 0 if the type says it all. */
unsigned stored_origin(struct array x, const struct array_type *type);
/* Refuses a sample format. */
void require_storable(struct lowering *g, enum dtype dtype);
/* Describes how x is stored as an output. The caller sets the name. */
struct output store(struct lowering *g, struct array x, enum dtype dtype, bool scaled);
/* The array that loading that output would give: rounded to its dtype, and with that origin. */
struct array reload(struct lowering *g, const struct output *stored);
/* If x is a scaled complex32 array, or a view or conjugate of one, returns it without its exponent
 * and adds that to *exponent. Any other array is returned as it is. */
struct array unscale(struct lowering *g, struct array x, struct array *exponent);
