/* Integers that are known before the run behave as Python's do: they never wrap. They are exact
 * below 2^127. A larger one keeps a long double's digits, and an op that needs more of them is
 * refused. One that does not fit int64 is a TERM_WIDE_INT, which becomes a float in arithmetic with
 * floats, and is refused elsewhere. */
#pragma once

#include "server/compiler/graph/op.h"

/* Calls the op's lowering function, unless the op is arithmetic on such integers, which is done
 * here. It may change the arguments. */
struct term lower_with_integers(struct lowering *g, const struct signature *signature,
                                struct term *arguments);
