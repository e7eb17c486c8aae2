/* Sorting, selecting and searching, in NumPy's order: NaN comes last, and complex values go by
 * their real parts and then their imaginary parts. As array.h, on the thread that is lowering. */
#pragma once

#include "server/compiler/arrays/array.h"

struct array sort(struct lowering *g, struct array x, int axis);
/* Stable in both directions: equal values keep their order. */
struct array argsort(struct lowering *g, struct array x, int axis, bool descending);

/* The same as gather_along(sort(x), ranks), along the last axis, which must not be empty. */
struct array order_statistics(struct lowering *g, struct array x, struct array ranks);
/* x with the values that a sort would put at `ranks` in their places, and no greater value before
 * any of them and no smaller one after; or the `indices` that order it so. */
struct array partition(struct lowering *g, struct array x, int axis, struct array ranks,
                       bool indices);
/* The first k indices of a descending argsort along the last axis. */
struct array top_indices(struct lowering *g, struct array x, int64_t k);

/* As NumPy's searchsorted. */
struct array search_sorted(struct lowering *g, struct array sorted, struct array values,
                           bool right);
