/* What one worker needs to run operations on one block. */
#pragma once

#include "server/backend/cpu/isa.h"
#include "server/backend/cpu/script.h"

/* base + the sum of stride[a] * the place along axis a, counted from the block's first point */
struct affine {
    int64_t base;
    int64_t stride[MAX_RANK];
};

/* A value, on the current block. */
struct slot {
    struct lanes lanes;
    /* Integers that are only used as indices stay in this form for as long as they can. */
    bool is_affine;
    struct affine affine;
};

struct frame {
    const struct isa *isa;
    char *const *buffers;
    const union number *scalars;
    int64_t *report;

    struct tile block;
    int count; /* of its points */

    char *feed, *spectrum;
    int64_t panel_start;         /* the index that the panel's first point has in those two */
    const struct lanes *reduced; /* in the tail */

    char *registers;
    size_t register_bytes;
    /* These hold nothing from one operation to the next. */
    struct lanes spare;
    char *staging; /* a block's elements as they are stored */
    int64_t *places;
    int32_t *flags;
};

static inline void frame_enter(struct frame *frame)
{
    frame->count = (int)box_points(&frame->block.box);
}
