/* The parts of c32ctl that stand on heavy libraries. Each is lib/c32/NAME.so, built from
 * client/cli/modules/NAME if its library is there, and loaded only when a file needs it. */
#pragma once

#include "client/cli/formats/core/codec.h"

/* What the module of a format defines. */
extern const struct codec module_codec;

/* NULL after a complaint about the file that needed it. */
const void *module_symbol(const struct location *location, const char *module, const char *symbol);
