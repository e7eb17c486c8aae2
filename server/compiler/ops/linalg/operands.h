/* The check of an argument that must hold matrices, which the ops of numpy.linalg share. As op.h,
 * on the thread that is lowering. */
#pragma once

#include "server/compiler/arrays/linalg/factorisation.h"
#include "server/compiler/graph/op.h"

/* Refuses an array with fewer than two axes, or with `square` one whose last two differ. */
static inline struct array as_stack(struct lowering *g, struct term x, bool square)
{
    struct array a = as_array(g, x);
    if (rank_of(a) < 2 || (square && extent_of(a, -1) != extent_of(a, -2)))
        refuse_as(g, ERROR_LINALG, "%s must hold %smatrices, but has shape %s", x.name,
                  square ? "square " : "", SHAPE_TEXT(a));
    return a;
}

/* The same, in the type that they are factored in. */
static inline struct array as_floating_stack(struct lowering *g, struct term x, bool square)
{
    struct array a = as_stack(g, x, square);
    promote_matrices(g, &a, 1);
    return a;
}
