/* Integers that are known before the run behave as Python's do: they never wrap. They are exact
 * below 2^127. A larger one keeps a long double's digits, and what needs more of them is refused.
 * One that does not fit int64 is an TERM_WIDE_INT, which becomes a float where it meets one, and
 * is refused by everything else. */
#pragma once

#include "server/compiler/graph/op.h"

/* Lowers an op as its row does, but for those integers. It may change the arguments. */
struct term lower_with_integers(struct lowering *g, const struct signature *signature,
                                struct term *arguments);
