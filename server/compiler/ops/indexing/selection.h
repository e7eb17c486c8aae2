/* The index of x[index], resolved by NumPy's rules, for reading and for assignment. It is used on
 * the thread that is lowering, and points into its arena. */
#pragma once

#include "server/compiler/graph/term.h"

struct subscript {
    struct array x;
    /* What integers, slices and None select. Axes that arrays index stay whole. */
    struct view view;
    /* For each axis of x whose start depends on scalar bindings: the view counts from `start`, and
     * stays within `span` elements of it. Otherwise `start` has no value. */
    struct moving_start {
        struct array start;
        int64_t span;
    } moving[MAX_RANK];

    uint32_t gathered; /* the axes of the view that arrays index */
    int axis;          /* where the indices' own axes go in the result */
    /* The index arrays as one, into the gathered axes taken as one; and into the flattened x. */
    struct array indices, positions;
    struct array mask; /* instead of those, if a mask is the only array and has been kept */
};

/* With `keeps_mask`, a lone mask is not turned into indices, whose number would depend on data. */
struct subscript select_index(struct lowering *g, struct array x, struct term index,
                              bool keeps_mask);
/* The elements of its view. */
struct array selection_view(struct lowering *g, const struct subscript *selection);
/* x[index]. It must have no mask. */
struct array selection_read(struct lowering *g, const struct subscript *selection);

/* The index that takes `item` along one axis, and the earlier axes whole. */
struct term index_along(struct lowering *g, struct term item, int axis);

struct range {
    int64_t start, step, count;
};

/* A slice or an integer, along an axis of that extent. Both pin what they read. */
struct range as_range(struct lowering *g, struct term slice, int64_t extent);
int64_t as_position(struct lowering *g, struct term x, int64_t extent);

/* For take_along_axis and put_along_axis: refuses all but integers with as many axes as x. */
void require_indices_along(struct lowering *g, struct array indices, struct array x);
/* Brings indices into [0, extent) by NumPy's `mode`. Here a negative one does not count from the
 * end, and the error is a ValueError. */
struct array within_range(struct lowering *g, struct term given, int64_t extent, struct term mode);

/* Whether it is an integer that depends on scalar bindings. */
bool is_variable(struct term x);
/* Whether a start along x may stay a scalar of the run. A time axis needs its value, and so does an
 * element of a literal, which may go on to serve as a size. */
bool may_move(struct lowering *g, struct array x);
