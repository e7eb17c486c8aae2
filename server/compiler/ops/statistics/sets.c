/* The distinct values of an array, and ops on arrays as sets. All of them work by sorting. */
#include "server/compiler/arrays/order.h"
#include "server/compiler/ops/indexing/masks.h"

/* ---- Runs of equal values ---- */

/* Whether each row of a sorted array differs from the one before it, element by element. The first
 * row does. */
static struct array changes(struct lowering *g, struct array sorted, bool equal_nan)
{
    int64_t length = extent_of(sorted, 0);
    if (size_of(sorted) == 0)
        return filled(g, KIND_BOOL, 0, shape_of(sorted));
    struct array before = stride(g, sorted, 0, -1, 1, length, BOUNDARY_CLAMP);
    struct array differs = apply(g, "not_equal", sorted, before);
    if (equal_nan && kind_of(sorted) >= KIND_REAL) /* only NaNs follow a NaN */
        differs = apply(g, "logical_and", differs, apply(g, "equal", before, before));
    struct array index = along(g, iota(g, length), 0, rank_of(sorted));
    return apply(g, "logical_or", differs, apply(g, "equal", index, weak_int(g, 0)));
}

/* For each element, the number of the run that it belongs to, from 0. `order` sorts the elements
 * along axis 0, and `starts` marks where runs start in that order. */
static struct array run_numbers(struct lowering *g, struct array order, struct array starts)
{
    struct array ones = where(g, starts, weak_int(g, 1), weak_int(g, 0));
    struct array numbers = subtract(g, along_lines(g, CALL(cumsum), ones, 0), weak_int(g, 1));
    struct array zeros = filled(g, KIND_INT, 0, shape_of(order));
    struct term placed = call_op(g, "put_along_axis", array_term(zeros), array_term(order),
                                 array_term(numbers), int_term(0));
    return placed.array;
}

/* A key for each row of a matrix, which orders the rows as a dictionary does. Each round replaces
 * the elements by their ranks in their columns, and joins the columns in pairs. */
static struct array row_keys(struct lowering *g, struct array rows)
{
    int64_t height = extent_of(rows, 0);
    if (size_of(rows) == 0)
        return filled(g, KIND_INT, 0, SHAPE(height));
    if (height > INT32_MAX && extent_of(rows, 1) > 1)
        arena_fail(g->arena, STATUS_LIMIT, "at most 2^31 - 1 slices can be compared");
    while (extent_of(rows, 1) > 1) {
        int64_t pairs = (extent_of(rows, 1) + 1) / 2;
        struct array order = argsort(g, rows, 0, false);
        struct array ranks =
            run_numbers(g, order, changes(g, gather_along(g, rows, 0, order), true));
        struct array high = stride(g, ranks, 1, 0, 2, pairs, BOUNDARY_NEVER);
        struct array low = stride(g, ranks, 1, 1, 2, pairs, BOUNDARY_CLAMP);
        rows = add(g, multiply(g, high, weak_int(g, height)), low);
    }
    return flatten(g, rows);
}

/* ---- unique ---- */

/* The results besides the values, as bits in their order. */
enum { INDEX = 1, INVERSE = 2, COUNTS = 4 };

/* The distinct slices along an axis, alone or in a tuple with the `wanted` results. */
static struct term distinct(struct lowering *g, struct array x, int axis, int wanted,
                            bool equal_nan, const struct shape *inverse_shape)
{
    int64_t length = extent_of(x, axis);
    struct array rows = merge_axes(g, x, all_axes(x) & ~(1U << axis), 1);
    bool is_vector = rank_of(x) == 1, needs_order = !is_vector || wanted & (INDEX | INVERSE);
    struct array order = {0}, sorted, starts;
    if (needs_order)
        order = argsort(g, is_vector ? x : row_keys(g, rows), 0, false);
    if (is_vector) {
        sorted = needs_order ? gather(g, x, 0, order) : sort(g, x, 0);
        starts = changes(g, sorted, equal_nan);
    } else {
        sorted = gather(g, x, axis, order);
        struct array differing = sum(g, changes(g, gather(g, rows, 0, order), false), 1U << 1);
        starts = apply(g, "logical_or", to_kind(g, differing, KIND_BOOL),
                       apply(g, "equal", iota(g, length), weak_int(g, 0)));
    }
    struct array firsts = true_positions(g, starts);

    struct term results[4] = {array_term(gather(g, sorted, axis, firsts))};
    int count = 1;
    if (wanted & INDEX)
        results[count++] = array_term(gather(g, order, 0, firsts));
    if (wanted & INVERSE)
        results[count++] = array_term(reshape(g, run_numbers(g, order, starts), inverse_shape));
    if (wanted & COUNTS) {
        struct array end = weak_int(g, length);
        results[count++] =
            array_term(subtract(g, extend(g, firsts, 0, 1, size_of(firsts), end, end), firsts));
    }
    return wanted ? tuple_term(g, results, count) : results[0];
}

static struct term distinct_elements(struct lowering *g, struct array x, int wanted, bool equal_nan)
{
    return distinct(g, flatten(g, x), 0, wanted, equal_nan, shape_of(x));
}

static struct term lower_unique(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]);
    int wanted = 0;
    for (int i = 0; i < 3; i++)
        wanted |= as_bool(g, arg[1 + i]) << i;
    bool equal_nan = as_bool(g, arg[5]);
    if (is_none(arg[4]))
        return distinct_elements(g, x, wanted, equal_nan);
    int axis = as_axis(g, arg[4], rank_of(x));
    return distinct(g, x, axis, wanted, equal_nan, SHAPE(extent_of(x, axis)));
}

/* The array API's forms, in which each NaN is distinct. */
static struct term lower_unique_form(struct lowering *g, const struct term *arg)
{
    return distinct_elements(g, as_array(g, arg[0]), g->op->variant, false);
}

/* ---- Two sets ---- */

/* Whether each element of x is in the set, which is a vector. */
static struct array is_member(struct lowering *g, struct array x, struct array set)
{
    if (size_of(set) == 0)
        return filled(g, KIND_BOOL, 0, shape_of(x));
    struct array sorted = sort(g, set, 0);
    return apply(g, "equal", x, gather(g, sorted, 0, search_sorted(g, sorted, x, false)));
}

static struct term lower_isin(struct lowering *g, const struct term *arg)
{
    struct array found =
        is_member(g, as_typed_array(g, arg[0]), flatten(g, as_typed_array(g, arg[1])));
    return array_term(as_bool(g, arg[3]) ? apply(g, "logical_not", found) : found);
}

static struct array unique_of(struct lowering *g, struct array x)
{
    return distinct_elements(g, x, 0, true).array;
}

/* Two arrays, flattened and joined, and so in their common dtype. */
static struct array joined(struct lowering *g, struct array first, struct array second)
{
    return concatenate(g, ARRAYS(flatten(g, first), flatten(g, second)), 0);
}

static struct term lower_union1d(struct lowering *g, const struct term *arg)
{
    return array_term(unique_of(g, joined(g, as_array(g, arg[0]), as_array(g, arg[1]))));
}

static struct term lower_intersect1d(struct lowering *g, const struct term *arg)
{
    struct array first = as_typed_array(g, arg[0]), second = flatten(g, as_typed_array(g, arg[1]));
    first = slice(g, joined(g, first, second), 0, 0, size_of(first));
    struct array order = argsort(g, first, 0, false), sorted = gather(g, first, 0, order);
    struct array common = true_positions(
        g, apply(g, "logical_and", changes(g, sorted, true), is_member(g, sorted, second)));
    struct array values = gather(g, sorted, 0, common);
    if (!as_bool(g, arg[3]))
        return array_term(values);
    struct array other = argsort(g, second, 0, false);
    struct array places = search_sorted(g, gather(g, second, 0, other), values, false);
    struct term results[] = {array_term(values), array_term(gather(g, order, 0, common)),
                             array_term(gather(g, other, 0, places))};
    return tuple_term(g, results, 3);
}

/* The elements of a vector that are not in the set. */
static struct array without(struct lowering *g, struct array x, struct array set)
{
    return gather(g, x, 0, true_positions(g, apply(g, "logical_not", is_member(g, x, set))));
}

static struct term lower_setdiff1d(struct lowering *g, const struct term *arg)
{
    struct array x = flatten(g, as_typed_array(g, arg[0]));
    x = as_bool(g, arg[2]) ? x : unique_of(g, x);
    return array_term(without(g, x, flatten(g, as_typed_array(g, arg[1]))));
}

static const struct op ops[] = {
    ROW("unique",
        "ar, return_index=False, return_inverse=False, return_counts=False, axis=None, "
        "equal_nan=True, sorted=True",
        lower_unique, "The distinct values in rising order, or the distinct slices along an axis."),
    ROW("unique_values", "x", lower_unique_form, "The distinct values. No two NaNs are equal."),
    ROW("unique_counts", "x", lower_unique_form, "unique_values, and how often each occurs.",
        .variant = COUNTS),
    ROW("unique_inverse", "x", lower_unique_form,
        "unique_values, and the index in them of each element.", .variant = INVERSE),
    ROW("unique_all", "x", lower_unique_form,
        "unique_values, where each first occurs, the inverse indices and the counts.",
        .variant = INDEX | INVERSE | COUNTS),
    ROW("isin", "element, test_elements, assume_unique=False, invert=False", lower_isin,
        "Whether each element is among the test elements."),
    ROW("intersect1d", "ar1, ar2, assume_unique=False, return_indices=False", lower_intersect1d,
        "The distinct values that are in both arrays."),
    ROW("union1d", "ar1, ar2", lower_union1d, "The distinct values that are in either array."),
    ROW("setdiff1d", "ar1, ar2, assume_unique=False", lower_setdiff1d,
        "The distinct values of ar1 that are not in ar2."),
    {0},
};

const struct family set_family = {"Sets", ops, NULL};
