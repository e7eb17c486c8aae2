/* The daemon's modules: lib/c32/NAME.so, beside the folder that holds the program. Each links a
 * library that c32d should run without. Any thread may load one, and none is ever unloaded. */
#pragma once

#include "proto/error.h"

/* NULL on failure. The status is then STATUS_NOT_FOUND if the module is not installed. */
void *module_symbol(const char *module, const char *symbol, struct error *error);
