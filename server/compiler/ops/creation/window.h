/* Window functions, for the ops that make them and those that take one by name. */
#pragma once

#include "server/compiler/graph/term.h"

/* A name such as 'hann', ('kaiser', beta), or a beta alone, as in SciPy. A periodic window is one
 * sample short of a symmetric one, and suits spectra. */
struct array named_window(struct lowering *g, struct term name, int64_t count, bool periodic);

struct array kaiser_window(struct lowering *g, struct array beta, int64_t count, bool periodic);
