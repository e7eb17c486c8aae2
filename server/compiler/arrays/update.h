/* Arrays with some elements replaced (PRIM_UPDATE), for assignments. As in array.h, all of this
 * runs on the thread that is lowering. */
#pragma once

#include "server/compiler/arrays/array.h"

/* Where a patch goes: its element i is at flat position offset + shift + the sum of
 * stride[a] * i[a]. */
struct placement {
    int64_t offset;
    int64_t stride[MAX_RANK];
    struct array shift; /* 0-d and known before the run; has no value if there is none */
};

/* The array that is updated. */
struct destination {
    struct array x;
    /* It holds x exactly, and the caller has rounded each patch to it. */
    enum dtype dtype;
};

/* x with the patch written to it. The patch's positions are in range, and all different. */
struct array put_patch(struct lowering *g, struct destination to, struct array patch,
                       struct placement placement);

/* As put_patch, but row j of the patch (along axis 0) is further moved by positions[j], which is
 * not negative. Of rows at the same position, the last is written. */
struct array put_rows(struct lowering *g, struct destination to, struct array rows,
                      struct array positions, struct placement placement);

/* x with row j of `rows` added to its row indices[j], at their common type, in an order that
 * depends only on the indices. Those are 1-D and plain int64, and any outside x is skipped. */
struct array add_rows(struct lowering *g, struct array x, struct array indices, struct array rows);

/* Rows in the stable order of their positions. */
struct row_order {
    struct array positions;
    struct array numbers; /* the original number of each */
    struct array is_last; /* of those at its position */
    struct array keys;    /* each position, above its number in the low number_bits */
    int number_bits;
};

/* The positions are 1-D, and in [0, limit). */
struct row_order order_rows(struct lowering *g, struct array positions, int64_t limit);
/* As put_rows, for rows that are in that order. */
struct array put_ordered_rows(struct lowering *g, struct destination to, struct array rows,
                              struct row_order order, struct placement placement);
