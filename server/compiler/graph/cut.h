/* Numbers that lowering needs but that depend on data, such as how many elements a mask selects.
 *
 * Shapes are static inside a plan. So when an op *asks* for such a number, the graph is *cut*:
 * lowering stops, and gives a *stage*, a program that computes the number and keeps the expensive
 * values that the rest of the graph still needs. The caller runs it, and lowers the graph again
 * from the start with that *answer*. Lowering is deterministic, so it asks the same questions in
 * the same order. At each answered cut, the kept values become inputs.
 *
 * These run on the thread that is lowering, inside its arena's guard. */
#pragma once

#include "server/compiler/arrays/array.h"

enum { MAX_CUTS = 256 };

/* The value of a 0-d array, as its own type. Asking twice for one value cuts once, and one that is
 * known before the run needs no cut. `guess` is the answer that `explain` assumes. */
union number ask_number(struct lowering *g, struct array x, int64_t guess);
/* The same, for integers and booleans. */
int64_t ask_int(struct lowering *g, struct array x, int64_t guess);
