/* Window functions, for the ops that make them and those that take one by name. They are computed
 * in double, on the thread that is lowering. */
#pragma once

#include "server/compiler/graph/term.h"

/* Whether the term is one that named_window takes, rather than an array of a window's samples. */
bool names_window(struct term window);

/* A weak vector, from what SciPy's get_window takes: a name such as 'hann', a tuple of a name and
 * parameters, or a Kaiser window's beta alone. A periodic window is the symmetric one of count + 1
 * samples without its last, and suits spectra. A name that ends in _periodic or _symmetric decides
 * that itself. */
struct array named_window(struct lowering *g, struct term window, int64_t count, bool periodic);

/* Symmetric, and in the precision of beta. */
struct array kaiser_window(struct lowering *g, struct array beta, int64_t count);
