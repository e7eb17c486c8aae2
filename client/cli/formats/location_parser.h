/* Parses a file's name as the user types it, PATH[:ARRAY][,OPTION=VALUE]..., and finds its format.
 * The caller owns the location. Used on the main thread. */
#pragma once

#include "client/cli/formats/core/location.h"

/* The file need not exist. Call location_free even if this fails. */
bool location_parse(const char *text, struct location *location);
