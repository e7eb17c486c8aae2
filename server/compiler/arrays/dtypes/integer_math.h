/* The eight integer dtypes, on top of the one integer type that kernels compute in.
 *
 * Every integer is a SCALAR_INT that lies in its dtype's range, except that uint64 is held as its
 * bit pattern, so that values from 2^63 on look negative. */
#pragma once

#include "server/compiler/arrays/array.h"

/* A pointwise function, of operands of these dtypes, whose form takes SCALAR_INT. The result is
 * wrapped into `dtype`, which is the operands' common one, unless the function is a comparison. */
struct value *integer_function(struct lowering *g, const struct pointwise_form *form,
                               struct value **operands, const struct array *sources,
                               enum dtype dtype);

/* Other integers wrap. Floats are truncated and saturate, and NaN gives 0. With numpy_rules, floats
 * that int64 can hold wrap too, except into int32. */
struct array to_integer(struct lowering *g, struct array x, enum dtype dtype);
struct value *uint64_to_float(struct lowering *g, struct value *x, enum scalar type);
