/* The shape= option, for readers and writers alike. */
#pragma once

#include "client/cli/formats/format.h"

/* Gives the type the location's shape, if it has one. Axis 0 may be unknown before and after. */
bool reshape_apply(const struct location *location, c32_type *type);

/* Of a checked type. UNKNOWN_EXTENT if axis 0 is. */
int64_t total_samples(const c32_type *type);
