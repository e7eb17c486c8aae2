/* The part of `pad` that other ops use, on the thread that is lowering. */
#pragma once

#include "server/compiler/arrays/array.h"

/* `count` elements along the axis, from `before` ahead of x on, with x reflected at both ends. */
struct array mirror_pad(struct lowering *g, struct array x, int axis, int64_t before, int64_t count,
                        bool repeats_edge);
