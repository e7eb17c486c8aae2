/* Einstein summation, as a row of the linear algebra family. */
#pragma once

#include "server/compiler/graph/op.h"

struct term lower_einsum(struct lowering *g, const struct term *arguments);
