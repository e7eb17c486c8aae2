/* Loads the parts of c32ctl that depend on large libraries. Each is lib/c32/NAME.so, built from
 * client/cli/modules/NAME if its library is installed. A module is loaded when a file first
 * needs it, and is never unloaded. Any thread may call this. */
#pragma once

#include "client/cli/formats/core/codec.h"

/* What the module of a format defines. */
extern const struct codec module_codec;

/* NULL after an error message about the file that needed it. */
const void *module_symbol(const struct location *location, const char *module, const char *symbol);
