#include "server/compiler/arrays/dtypes/integer_math.h"

#include <inttypes.h>

int64_t least_integer(enum dtype dtype)
{
    return dtypes[dtype].kind == 'u' ? 0 : -greatest_integer(dtype) - 1;
}

int64_t greatest_integer(enum dtype dtype)
{
    int bits = 8 * (int)dtypes[dtype].size - (dtypes[dtype].kind == 'i');
    return bits >= 63 ? INT64_MAX : (INT64_C(1) << bits) - 1;
}

struct array with_integer_dtype(struct array x, enum dtype dtype)
{
    x.dtype = dtype;
    return x;
}

struct array as_index(struct array x)
{
    return kind_of(x) == KIND_INT ? with_integer_dtype(x, DTYPE_NONE) : x;
}

/* function(x, number), in plain int64. */
static struct array with_number(struct lowering *g, const char *function, struct array x,
                                int64_t number)
{
    return apply(g, function, as_index(x), weak_int(g, number));
}

void require_fit(struct lowering *g, struct array x, enum dtype dtype)
{
    if (!is_weak(x) || kind_of(x) != KIND_INT || !value_is_known(x.value) || !dtype ||
        dtype == DTYPE_INT64 || dtype_scalar(dtype) != SCALAR_INT || size_of(x) == 0)
        return;
    int64_t least = least_integer(dtype), greatest = greatest_integer(dtype);
    if (x.value->primitive == PRIM_CONSTANT && x.value->constant.i >= least &&
        x.value->constant.i <= greatest)
        return; /* without adding values, which a long list would multiply */
    if (known_true(g, apply(g, "logical_or", with_number(g, "less", x, least),
                            with_number(g, "greater", x, greatest))))
        refuse_as(g, ERROR_OVERFLOW, "the integer %" PRId64 " is out of bounds for %s",
                  build_pinned(g, x.value)->constant.i, dtypes[dtype].name);
}

static struct value *wrap(struct lowering *g, struct value *value, enum dtype dtype)
{
    if (dtypes[dtype].size == sizeof(int64_t) || value->dtype == dtype)
        return value;
    if (!value_is_known(value))
        return build_value(g, (struct value){.primitive = PRIM_ROUND,
                                             .type = SCALAR_INT,
                                             .dtype = dtype,
                                             .shape = value->shape,
                                             OPERANDS(value)});
    int64_t least = least_integer(dtype), mask = greatest_integer(dtype) - least;
    struct array above = with_number(g, "subtract", weak(value), least);
    return with_number(g, "add", with_number(g, "bitwise_and", above, mask), least).value;
}

/* ---- uint64 ---- */

static struct array top_bit(struct lowering *g, struct array x)
{
    return with_number(g, "less", x, 0);
}

static struct array flip_top_bit(struct lowering *g, struct array x)
{
    return with_number(g, "bitwise_xor", x, INT64_MIN);
}

struct array order_key(struct lowering *g, struct array x)
{
    return dtype_of(x) == DTYPE_UINT64 ? with_integer_dtype(flip_top_bit(g, x), DTYPE_UINT64) : x;
}

static struct array halved(struct lowering *g, struct array x)
{
    return with_number(g, "bitwise_and", with_number(g, "right_shift", x, 1), INT64_MAX);
}

struct value *uint64_to_float(struct lowering *g, struct value *x, enum scalar type)
{
    /* The bit that halving drops is kept in the last place, so that it still breaks a tie. */
    struct array bits = weak(x), large = top_bit(g, bits);
    struct array half =
        apply(g, "bitwise_or", halved(g, bits), with_number(g, "bitwise_and", bits, 1));
    enum scalar real = kind_scalar(KIND_REAL, scalar_is_single(type));
    struct array rounded = weak(build_convert(g, where(g, large, half, bits).value, real));
    return build_convert(g, where(g, large, add(g, rounded, rounded), rounded).value, type);
}

static struct array float_to_uint64(struct lowering *g, struct array x)
{
    struct array top = weak_real(g, 0x1p63);
    struct array excess = flip_top_bit(g, to_kind(g, subtract(g, x, top), KIND_INT));
    return where(g, apply(g, "greater_equal", x, top), excess,
                 with_number(g, "maximum", to_kind(g, x, KIND_INT), 0));
}

/* Unsigned division from signed (Warren, Hacker's Delight, section 9-3). The first estimate is
 * short by at most one. Division by zero gives 0. */
static struct array unsigned_quotient(struct lowering *g, struct array x, struct array y)
{
    struct array estimate =
        with_number(g, "multiply", apply(g, "floor_divide", halved(g, x), y), 2);
    estimate = where(g, top_bit(g, y), weak_int(g, 0), estimate);
    struct array rest = subtract(g, x, multiply(g, estimate, y));
    struct array short_by = apply(g, "greater_equal", flip_top_bit(g, rest), flip_top_bit(g, y));
    return where(g, y, add(g, estimate, short_by), y);
}

static bool is_among(const char *name, const char *const *names)
{
    while (*names && strcmp(name, *names) != 0)
        names++;
    return *names != NULL;
}

#define IS_AMONG(name, ...) is_among(name, (const char *const[]){__VA_ARGS__, NULL})

/* The function of uint64 operands. NULL if the signed one gives the same bits. */
static struct value *unsigned_function(struct lowering *g, const struct pointwise_form *form,
                                       struct value **operands)
{
    const char *name = form->name;
    struct array x = weak(operands[0]), y = weak(operands[form->arity > 1]);
    if (IS_AMONG(name, "minimum", "maximum", "fmin", "fmax", "clip", "less", "less_equal",
                 "greater", "greater_equal")) {
        struct value *keys[POINTWISE_MAX_OPERANDS];
        for (int i = 0; i < form->arity; i++)
            keys[i] = flip_top_bit(g, weak(operands[i])).value;
        struct value *result = build_pointwise(g, form, keys);
        return form->result == SCALAR_BOOL ? result : flip_top_bit(g, weak(result)).value;
    }
    if (IS_AMONG(name, "abs"))
        return x.value;
    if (IS_AMONG(name, "sign"))
        return to_kind(g, to_kind(g, x, KIND_BOOL), KIND_INT).value;
    if (IS_AMONG(name, "floor_divide"))
        return unsigned_quotient(g, x, y).value;
    if (IS_AMONG(name, "remainder", "fmod"))
        return where(g, y, subtract(g, x, multiply(g, unsigned_quotient(g, x, y), y)), y).value;
    if (IS_AMONG(name, "right_shift")) {
        struct array rest = with_number(g, "subtract", y, 1);
        return where(g, y, apply(g, name, halved(g, x), rest), x).value;
    }
    if (IS_AMONG(name, "power")) {
        /* Modulo 2^64, powers repeat every 2^62 once the exponent is that large. */
        struct array same = with_number(
            g, "bitwise_or", with_number(g, "bitwise_and", y, INT64_MAX), INT64_C(1) << 62);
        return apply(g, name, x, where(g, top_bit(g, y), same, y)).value;
    }
    return NULL;
}

static struct value *compare(struct lowering *g, const struct pointwise_form *form,
                             struct value **operands, const struct array *sources)
{
    bool left = dtype_of(sources[0]) == DTYPE_UINT64;
    bool right = form->arity == 2 && dtype_of(sources[1]) == DTYPE_UINT64;
    struct value *result = left && right ? unsigned_function(g, form, operands) : NULL;
    result = result ? result : build_pointwise(g, form, operands);
    if (left == right || form->arity != 2)
        return result;
    /* A uint64 from 2^63 on is greater than any value of another dtype. */
    struct array if_greater = apply(g, form->name, weak_int(g, left), weak_int(g, right));
    return where(g, top_bit(g, weak(operands[right])), if_greater, weak(result)).value;
}

/* ---- Any integer dtype ---- */

struct value *integer_function(struct lowering *g, const struct pointwise_form *form,
                               struct value **operands, const struct array *sources,
                               enum dtype dtype)
{
    if (form->result == SCALAR_BOOL)
        return compare(g, form, operands, sources);
    struct value *result = dtype == DTYPE_UINT64 ? unsigned_function(g, form, operands) : NULL;
    result = result ? result : build_pointwise(g, form, operands);
    bool stays_in_range = IS_AMONG(form->name, "where", "minimum", "maximum", "clip", "remainder",
                                   "bitwise_and", "bitwise_or", "bitwise_xor", "right_shift");
    return !dtype || stays_in_range ? result : wrap(g, result, dtype);
}

struct array to_integer(struct lowering *g, struct array x, enum dtype dtype)
{
    struct array whole = to_kind(g, x, KIND_INT);
    enum dtype from = dtype_of(x);
    /* NumPy converts through a wider integer, so -1.0 becomes 255 in uint8, with no warning. */
    bool wraps = g->graph->numpy_rules && dtype != DTYPE_INT32;
    bool from_float = kind_of(x) >= KIND_REAL;
    if (from_float && dtype == DTYPE_UINT64) {
        struct array positive = float_to_uint64(g, to_kind(g, x, KIND_REAL));
        whole = wraps ? where(g, top_bit(g, whole), as_index(whole), positive) : positive;
    } else if (from_float && !wraps && dtype != DTYPE_INT64) {
        whole = with_number(g, "minimum", with_number(g, "maximum", whole, least_integer(dtype)),
                            greatest_integer(dtype));
    } else if (from_float ||
               (kind_of(x) == KIND_INT && (least_integer(from) < least_integer(dtype) ||
                                           greatest_integer(from) > greatest_integer(dtype)))) {
        whole.value = wrap(g, whole.value, dtype);
    }
    return with_integer_dtype(whole, dtype);
}
