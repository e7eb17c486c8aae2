#include "server/compiler/arrays/dtypes/bits.h"

/* float16's exponent field is that of a float less 112, and its fraction is 13 bits shorter.
 * Scaling by 2^-112 lines up their subnormals too. */
enum {
    HALF_EXPONENT_GAP = 112,
    HALF_FRACTION_GAP = 13,
    HALF_SIGN = 0x8000,
    HALF_INFINITY = 0x7c00,
    FLOAT_INFINITY = 0x7f800000
};

static struct array with_number(struct lowering *g, const char *function, struct array x,
                                int64_t number)
{
    return as_index(apply(g, function, x, weak_int(g, number)));
}

static struct array float_to_bits(struct lowering *g, struct array x, bool single)
{
    struct value *value = build_convert(g, x.value, kind_scalar(KIND_REAL, single));
    return as_index(
        derive(build_pointwise(g, &pointwise_find("bits")->forms[!single], &value), &x, 1));
}

static struct array float_from_bits(struct lowering *g, struct array bits, bool single)
{
    const struct pointwise_form *form = &pointwise_find("from_bits")->forms[!single];
    return derive(build_pointwise(g, form, &bits.value), &bits, 1);
}

static struct array half_to_bits(struct lowering *g, struct array x)
{
    /* Infinity and NaN keep an exponent field of all ones through the scaling. */
    struct array bits =
        float_to_bits(g, apply(g, "ldexp", x, weak_int(g, -HALF_EXPONENT_GAP)), true);
    struct array size = with_number(g, "right_shift", bits, HALF_FRACTION_GAP);
    struct array sign = with_number(g, "right_shift", bits, 16);
    return apply(g, "bitwise_or", with_number(g, "bitwise_and", size, HALF_SIGN - 1),
                 with_number(g, "bitwise_and", sign, HALF_SIGN));
}

static struct array half_from_bits(struct lowering *g, struct array bits)
{
    struct array size = with_number(g, "bitwise_and", bits, HALF_SIGN - 1);
    struct array sign = with_number(g, "left_shift", subtract(g, bits, size), 16);
    struct array wide = add(g, sign, with_number(g, "left_shift", size, HALF_FRACTION_GAP));
    wide = where(g, apply(g, "less", size, weak_int(g, HALF_INFINITY)), wide,
                 with_number(g, "bitwise_or", wide, FLOAT_INFINITY));
    return apply(g, "ldexp", float_from_bits(g, as_index(wide), true),
                 weak_int(g, HALF_EXPONENT_GAP));
}

struct array to_bits(struct lowering *g, struct array x, enum dtype dtype)
{
    int width = part_bits(dtype);
    if (kind_of(x) < KIND_REAL) {
        x = as_index(to_kind(g, x, KIND_INT));
        return width == 64 ? x : with_number(g, "bitwise_and", x, (INT64_C(1) << width) - 1);
    }
    if (dtype == DTYPE_BCOMPLEX32)
        return with_number(g, "right_shift", float_to_bits(g, x, true), 16);
    return width == 16 ? as_index(half_to_bits(g, x)) : float_to_bits(g, x, width == 32);
}

struct array from_bits(struct lowering *g, struct array bits, enum dtype dtype)
{
    int width = part_bits(dtype);
    if (scalar_kind(dtype_scalar(dtype)) < KIND_REAL)
        return to_dtype(g, generated(bits), dtype);
    if (dtype == DTYPE_BCOMPLEX32)
        return float_from_bits(g, with_number(g, "left_shift", bits, 16), true);
    return width == 16 ? half_from_bits(g, bits) : float_from_bits(g, bits, width == 32);
}
