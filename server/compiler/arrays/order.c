#include "server/compiler/arrays/order.h"

#include "kernels/routines/sizes.h"

/* ---- Sorting ---- */

/* Real values in a type that the routines take, with the same order. */
static struct array as_keys(struct lowering *g, struct array x)
{
    return kind_of(x) == KIND_BOOL ? to_kind(g, x, KIND_INT) : order_key(g, x);
}

/* The inverse of as_keys(model). */
static struct array from_keys(struct lowering *g, struct array keys, struct array model)
{
    model.value = build_convert(g, keys.value, model.value->type);
    model.timing = NULL;
    return order_key(g, model);
}

/* Makes the leading axes into one. */
static struct array as_rows(struct lowering *g, struct array x)
{
    return reshape(g, x, SHAPE(size_of(x) / extent_of(x, -1), extent_of(x, -1)));
}

/* Stable sorts from the least significant key to the most. NumPy puts values with a NaN last: first
 * those where only the imaginary part is NaN, then only the real part, and then both. */
static struct array argsort_complex(struct lowering *g, struct array x, int axis, bool descending)
{
    struct array real = apply(g, "real", x), imag = apply(g, "imag", x);
    struct array nans = add(g, where(g, apply(g, "isnan", real), weak_int(g, 2), weak_int(g, 0)),
                            apply(g, "isnan", imag));
    nans.value = build_convert(g, nans.value, SCALAR_FLOAT); /* the shortest key */
    struct array order = argsort(g, imag, axis, descending), keys[] = {real, nans};
    for (int i = 0; i < 2; i++)
        order = gather_along(g, order, axis,
                             argsort(g, gather_along(g, keys[i], axis, order), axis, descending));
    return order;
}

struct array argsort(struct lowering *g, struct array x, int axis, bool descending)
{
    if (size_of(x) == 0 || extent_of(x, axis) == 1)
        return filled(g, KIND_INT, 0, shape_of(x));
    if (kind_of(x) == KIND_COMPLEX)
        return argsort_complex(g, x, axis, descending);
    struct array last = move_axis(g, as_keys(g, x), axis, rank_of(x) - 1);
    struct value *order =
        call_routine(g, CALL(argsort, .descending = descending), ARRAYS(as_rows(g, last)))[0];
    return move_axis(g, reshape(g, weak(order), shape_of(last)), rank_of(x) - 1, axis);
}

struct array sort(struct lowering *g, struct array x, int axis)
{
    if (kind_of(x) != KIND_COMPLEX)
        return from_keys(g, along_lines(g, CALL(sort), as_keys(g, x), axis), x);
    return gather_along(g, x, axis, argsort(g, x, axis, false));
}

/* ---- Selecting ---- */

/* Sorting is faster for rows up to this length, or for more ranks than this. */
enum { MAX_SORTED_LENGTH = 1024, MAX_SELECTED_RANKS = 4 * SELECT_MAX_RANKS };

/* For rows of keys, and up to SELECT_MAX_RANKS ranks for each. Those out of range are clipped. */
static struct array select_keys(struct lowering *g, struct array rows, struct array ranks)
{
    ranks = apply(g, "clip", ranks, weak_int(g, 0), weak_int(g, extent_of(rows, 1) - 1));
    return weak(call_routine(g, CALL(select), ARRAYS(rows, ranks))[0]);
}

struct array order_statistics(struct lowering *g, struct array x, struct array ranks)
{
    int last = rank_of(x) - 1;
    int64_t length = extent_of(x, -1), count = extent_of(ranks, -1);
    struct array result;
    if (length <= MAX_SORTED_LENGTH || count > MAX_SELECTED_RANKS || count == 0 ||
        size_of(x) == 0 || kind_of(x) == KIND_COMPLEX) {
        result = gather_along(g, sort(g, x, last), last, ranks);
    } else {
        struct shape shape = *shape_of(x);
        shape.extent[last] = count;
        ranks = as_rows(g, broadcast(g, ranks, &shape));
        struct array rows = as_rows(g, as_keys(g, x));
        struct array parts[MAX_SELECTED_RANKS / SELECT_MAX_RANKS];
        int part_count = 0;
        for (int64_t first = 0; first < count; first += SELECT_MAX_RANKS) {
            int64_t left = count - first;
            parts[part_count++] = select_keys(
                g, rows,
                slice(g, ranks, 1, first, left < SELECT_MAX_RANKS ? left : SELECT_MAX_RANKS));
        }
        result = from_keys(g, reshape(g, concatenate(g, parts, part_count, 1), &shape), x);
    }
    return result;
}

struct array partition(struct lowering *g, struct array x, int axis, struct array ranks,
                       bool indices)
{
    enum { MAX_SORTED_PARTITION = 4096 }; /* one block of a GPU sorts such a row in one pass */
    int64_t count = size_of(ranks);
    if (extent_of(x, axis) <= MAX_SORTED_PARTITION || count > SELECT_MAX_RANKS || count == 0 ||
        size_of(x) == 0 || kind_of(x) == KIND_COMPLEX)
        return indices ? argsort(g, x, axis, false) : sort(g, x, axis);

    struct array last = move_axis(g, as_keys(g, x), axis, rank_of(x) - 1), rows = as_rows(g, last);
    struct array pivots =
        select_keys(g, rows, broadcast(g, ranks, SHAPE(extent_of(rows, 0), count)));
    struct value *parted =
        call_routine(g, CALL(partition, .indices = indices), ARRAYS(rows, pivots))[0];
    struct array result =
        move_axis(g, reshape(g, weak(parted), shape_of(last)), rank_of(x) - 1, axis);
    return indices ? result : from_keys(g, result, x);
}

/* If a row is cut into blocks, its k greatest values lie in the k blocks with the greatest maxima,
 * or in the remainder that fills no block. So one pass over the row leaves two short searches. */
struct array top_indices(struct lowering *g, struct array x, int64_t k)
{
    enum { MIN_BLOCK = 16 };
    int last = rank_of(x) - 1;
    int64_t length = extent_of(x, -1), block = 1;
    while (k > 0 && length / k / block / block >= 2)
        block *= 2;
    if (block < MIN_BLOCK || size_of(x) == 0 || kind_of(x) == KIND_COMPLEX)
        return slice(g, argsort(g, x, last, true), last, 0, k);

    struct array rows = as_rows(g, as_index(as_keys(g, x)));
    int64_t height = extent_of(rows, 0), covered = length / block * block;
    struct array maxima = reduce(g, REDUCE_MAX, frames(g, rows, 1, block, block), 1U << 2);
    struct array chosen = sort(g, top_indices(g, maxima, k), 1);
    struct array starts = multiply(g, expand(g, chosen, 1U << 2), weak_int(g, block));
    struct array parts[] = {reshape(g, add(g, starts, iota(g, block)), SHAPE(height, k * block)),
                            broadcast(g, add(g, iota(g, length - covered), weak_int(g, covered)),
                                      SHAPE(height, length - covered))};
    struct array candidates = concatenate(g, parts, 2, 1);
    struct array best = top_indices(g, gather_along(g, rows, 1, candidates), k);

    struct shape shape = *shape_of(x);
    shape.extent[last] = k;
    return reshape(g, gather_along(g, candidates, 1, best), &shape);
}

/* ---- Searching ---- */

/* Whether a sorts before b. */
static struct array precedes(struct lowering *g, struct array a, struct array b)
{
    if (kind_of(a) < KIND_REAL && kind_of(b) < KIND_REAL)
        return apply(g, "less", a, b);
    if (kind_of(a) < KIND_COMPLEX && kind_of(b) < KIND_COMPLEX)
        return apply(g, "logical_or", apply(g, "less", a, b),
                     apply(g, "logical_and", apply(g, "isnan", b), apply(g, "equal", a, a)));
    struct array keys[2][4];
    for (int i = 0; i < 2; i++) {
        struct array real = apply(g, "real", i ? b : a), imag = apply(g, "imag", i ? b : a);
        keys[i][0] = imag;
        keys[i][1] = real;
        keys[i][2] = apply(g, "isnan", imag);
        keys[i][3] = apply(g, "isnan", real);
    }
    struct array before = precedes(g, keys[0][0], keys[1][0]);
    for (int key = 1; key < 4; key++) {
        struct array after = precedes(g, keys[1][key], keys[0][key]);
        before = apply(g, "logical_or", precedes(g, keys[0][key], keys[1][key]),
                       apply(g, "logical_and", before, apply(g, "logical_not", after)));
    }
    return before;
}

/* A binary search, unrolled: the answer is built from its highest bit down. */
struct array search_sorted(struct lowering *g, struct array sorted, struct array values, bool right)
{
    int64_t length = size_of(sorted);
    struct array line = flatten(g, values), found = filled(g, KIND_INT, 0, shape_of(line));
    for (int bit = length ? 63 - __builtin_clzll(length) : -1; bit >= 0; bit--) {
        struct array next = add(g, found, weak_int(g, INT64_C(1) << bit));
        next = apply(g, "minimum", next, weak_int(g, length));
        struct array element = gather(g, sorted, 0, subtract(g, next, weak_int(g, 1)));
        found = right ? where(g, precedes(g, line, element), found, next)
                      : where(g, precedes(g, element, line), next, found);
    }
    return reshape(g, found, shape_of(values));
}
