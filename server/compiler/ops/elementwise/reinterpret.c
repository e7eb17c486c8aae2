/* NumPy's x.view(dtype): the same bytes, read as another dtype. Values in a graph have no bytes,
 * so this works out the bits that they would be stored as, little-endian. */
#include <inttypes.h>

#include "server/compiler/arrays/dtypes/bits.h"
#include "server/compiler/arrays/range.h"
#include "server/compiler/timing/timing_rules.h"

/* Every nth element of the last axis, from `first` on. */
static struct array every_nth(struct lowering *g, struct array x, int first, int n)
{
    return stride(g, x, rank_of(x) - 1, first, n, extent_of(x, -1) / n, BOUNDARY_NEVER);
}

static struct array merge_last_two(struct lowering *g, struct array x)
{
    return merge_axes(g, x, 3U << (rank_of(x) - 2), rank_of(x) - 2);
}

/* Splits or joins words along the last axis. */
static struct array regroup(struct lowering *g, struct array words, int from, int to)
{
    if (from > to) {
        struct array shifts = multiply(g, iota(g, from / to), weak_int(g, to));
        words = apply(g, "right_shift", expand(g, words, 1U << rank_of(words)), shifts);
        return merge_last_two(g,
                              apply(g, "bitwise_and", words, weak_int(g, (INT64_C(1) << to) - 1)));
    }
    struct array joined = every_nth(g, words, 0, to / from);
    for (int i = 1; i < to / from; i++) {
        struct array shift = weak_int(g, (int64_t)i * from);
        joined = apply(g, "bitwise_or", joined,
                       apply(g, "left_shift", every_nth(g, words, i, to / from), shift));
    }
    return joined;
}

/* Whether the real numbers, or parts, of both are in the same floating format. */
static bool share_parts(enum dtype a, enum dtype b)
{
    return dtype_scalar(a) > SCALAR_INT && dtype_scalar(b) > SCALAR_INT &&
           part_bits(a) == part_bits(b) && a != DTYPE_BCOMPLEX32 && b != DTYPE_BCOMPLEX32;
}

static struct term lower_view(struct lowering *g, const struct term *arg)
{
    struct array given = as_array(g, arg[0]);
    enum dtype from = stored_type(g, arg[0]).dtype;
    enum dtype to = is_none(arg[1]) ? from : as_dtype(g, arg[1]);
    if (from == to)
        return arg[0].is == TERM_ARRAY ? arg[0] : array_term(given);
    int64_t from_size = (int64_t)dtypes[from].size, to_size = (int64_t)dtypes[to].size;
    if (rank_of(given) == 0 && from_size != to_size)
        refuse(g, "a 0-d array can only be viewed as a dtype of the same size");
    struct array x = at_least_rank(g, cast(g, given, from, false).array, 1);
    int64_t bytes = extent_product(g, extent_of(x, -1), from_size);
    if (bytes % to_size)
        refuse(g, "the last axis has %" PRId64 " bytes, which is no whole number of %s", bytes,
               dtypes[to].name);

    if (kind_of(x) == KIND_COMPLEX)
        x = merge_last_two(g,
                           stack(g, ARRAYS(apply(g, "real", x), apply(g, "imag", x)), rank_of(x)));
    if (!share_parts(from, to))
        x = from_bits(g, regroup(g, to_bits(g, x, from), part_bits(from), part_bits(to)), to);
    if (dtypes[to].kind == 'c')
        x = apply(g, "complex", every_nth(g, x, 0, 2), every_nth(g, x, 1, 2));
    /* The bytes of a complex32 array do not include its exponent. */
    if (from == DTYPE_COMPLEX32 && given.value->dtype != from)
        require_half_range(g, given, x.value,
                           "complex32 array needs an exponent, so it has no view as another dtype");
    return cast(g, rank_of(given) ? x : reshape(g, x, NO_AXES), to, false);
}

static const struct op ops[] = {
    ROW("view", "x, dtype=None", lower_view,
        "The same bytes as another dtype. The last axis grows or shrinks if their sizes differ."),
    {0},
};

const struct family reinterpret_family = {"Shapes and views", ops, NULL};
