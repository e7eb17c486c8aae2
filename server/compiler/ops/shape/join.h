/* Joining, for ops whose timing rule is time_as_lowered. It runs on the thread that is lowering,
 * whose arena owns the result. */
#pragma once

#include "server/compiler/arrays/array.h"

/* As `concatenate`, but it leaves the parts alone, and also follows their timings. */
struct array join_parts(struct lowering *g, struct array *parts, int count, int axis);
