/* Recognises reductions over sliding windows, which image filters are lowered to and which users
 * write with sliding_window_view. With v a view whose reduced axes each step as one of its kept
 * axes does, and w an array that varies along the reduced axes alone, they are:
 *
 *     sum(v)    sum(v * w)    sum(where(w != 0, v * w, 0))
 *     max(v)    max(where(w, v, the least value))            and the same for min
 *
 * Pure: any thread may call it. */
#pragma once

#include "server/compiler/program/program.h"

struct sliding_windows {
    struct value *view, *weights; /* the weights may be NULL */
    bool skips_zeros;
    /* For each axis of the result, the reduced axis of the view that slides along it, or -1. */
    int slides[MAX_RANK];
};

/* Whether a PRIM_REDUCE has one of those forms. */
bool match_windows(const struct value *reduce, struct sliding_windows *windows);
