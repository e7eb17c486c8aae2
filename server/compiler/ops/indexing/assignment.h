/* What the ops that assign share: casting and shaping a value into a *patch*, the elements that are
 * written. They run on the thread that is lowering, whose arena owns the results. */
#pragma once

#include "server/compiler/arrays/update.h"
#include "server/compiler/ops/indexing/selection.h"

struct destination as_destination(struct lowering *g, struct term x);
/* Refuses a value that NumPy's casting rule 'same_kind' would not let into x. */
void require_same_kind(struct lowering *g, struct term x, struct term value);
/* The value, cast to x's dtype. */
struct array as_patch(struct lowering *g, struct term x, struct term value);
/* As `broadcast`, but leading axes of extent 1 may be dropped too. */
struct array fit_patch(struct lowering *g, struct array patch, const struct shape *shape);
/* Values for x[index], as one row for each index. */
struct array patch_rows(struct lowering *g, const struct subscript *selection, struct array values);
/* For each element of a mask, how many are true up to and including it. */
struct array running_count(struct lowering *g, struct array mask);
