/* Keeps the range of the values that c32 itself rounds to complex32: outputs, and the results of
 * constructors. Those that do not *fit* (kernels/half_range.h) take an exponent.
 *
 * Finding an exponent costs a pass over the data, so a graph has two forms. The plain one rounds
 * with no exponent, and only reports a *misfit*: in the report words of an output, or in a check
 * for a value that the graph goes on to use. The service then runs the scaled form instead. There
 * each such value has an exponent, which is 0 if it fits, and a check that says whether it did.
 *
 * Used on the thread that is lowering, whose arena owns the results. */
#pragma once

#include "server/compiler/arrays/array.h"

/* As `store` with no exponent asked for, but a complex32 output keeps its range. */
struct output store_in_range(struct lowering *g, struct array x, enum dtype dtype);
/* As `reload`, for such an output. */
struct array reload_in_range(struct lowering *g, const struct output *stored);

/* The exponent that puts the largest finite part, once rounded, in [2^14, 2^15). */
struct array fitting_exponent(struct lowering *g, struct array x);

/* For an explicit rounding of x to a float16 format. Adds a warning, to runs that need `rounded`,
 * for when all of x is below the normal range. */
void watch_underflow(struct lowering *g, struct array x, const struct value *rounded);

/* For values that cannot take an exponent, such as the arguments of a user's kernel. Fails a run
 * that needs `subject` if rounding x to complex32 would make a part infinite, or leave all of it
 * below the normal range. */
void require_half_range(struct lowering *g, struct array x, const struct value *subject,
                        const char *what);
