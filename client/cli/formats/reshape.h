/* The shape= option, for readers and writers alike. */
#pragma once

#include "client/cli/formats/format.h"

/* Gives the type the location's shape, if it has one. Axis 0 may be unknown before and after. */
bool reshape_apply(const struct location *location, c32_type *type);
