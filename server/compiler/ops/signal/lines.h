/* Small steps along one axis that several of the signal ops take. They run on the thread that is
 * lowering, and their axes are in range and not negative. */
#pragma once

#include "server/compiler/graph/op.h"

/* x times a vector that runs along the axis. The vector is rounded to the precision of x. */
struct array weigh(struct lowering *g, struct array x, struct array weights, int axis);

/* x with `width` more samples at each end, by one of the modes of SciPy's upfirdn. The axis must
 * not be empty. `constant` is the value for EXTEND_CONSTANT. */
#define EXTENSIONS "constant wrap edge symmetric reflect antireflect antisymmetric smooth line"
enum extension {
    EXTEND_CONSTANT,
    EXTEND_WRAP,
    EXTEND_EDGE,
    EXTEND_SYMMETRIC,
    EXTEND_REFLECT,
    EXTEND_ANTIREFLECT,
    EXTEND_ANTISYMMETRIC,
    EXTEND_SMOOTH,
    EXTEND_LINE,
};
struct array extend_ends(struct lowering *g, struct array x, int axis, int64_t width,
                         enum extension mode, struct array constant);

/* x less its mean along the axis, or less its least-squares line. */
struct array without_trend(struct lowering *g, struct array x, int axis, bool linear);
/* Whether SciPy's name for a trend is that of a line. */
bool as_trend(struct lowering *g, struct term type);

/* The least length from this one on whose prime factors are 2, 3, 5 and 7. */
int64_t fast_length(int64_t least);

/* A row that is also in the module `signal`. */
#define SIGNAL_ROW(...) ROW(__VA_ARGS__, .namespaces = "signal")

static inline struct term text_term(const char *text)
{
    return (struct term){.is = TERM_TEXT, .text = text};
}
