/* The bits that real numbers are stored as. Bits are a weak int64, with zeros above the number's.
 */
#pragma once

#include "server/compiler/arrays/array.h"

/* The bits of x, whose values are exactly those of the dtype. For a complex dtype, x is one part.
 */
struct array to_bits(struct lowering *g, struct array x, enum dtype dtype);
/* The numbers with those bits, in the type that the dtype's parts are computed in. */
struct array from_bits(struct lowering *g, struct array bits, enum dtype dtype);

/* The size of a real number, or of one part of a complex one, in bits. */
static inline int part_bits(enum dtype dtype)
{
    return (int)dtypes[dtype].size * (dtypes[dtype].kind == 'c' ? 4 : 8);
}
