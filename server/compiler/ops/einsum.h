/* Einstein summation, as a row of the linear algebra family. */
#pragma once

#include "server/compiler/graph/op.h"

struct object lower_einsum(struct lowering *g, const struct object *arguments);
