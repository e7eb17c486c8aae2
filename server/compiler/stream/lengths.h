/* A probe (probe.h) can follow a chunk's length plus a constant, but no other arithmetic on it.
 * This rewrites the usual uses of such numbers into forms that suit any length. On the thread that
 * is lowering, whose arena owns the new terms. */
#pragma once

#include "server/compiler/stream/flow.h"

/* Changes the op's arguments in place. For this chunk their meaning stays the same. */
void rewrite_lengths(struct lowering *g, const struct signature *signature, struct term *arguments);
