/* Opens files that hold a token or a private key. The daemon and its clients apply the same
 * rule. Any thread may call it. */
#pragma once

#include <stdio.h>

#include "proto/error.h"

/* Opens the file for reading, unless other users can read or write it (STATUS_DENIED). The caller
 * closes it. NULL on failure; the error does not name the file, so that the caller can. */
FILE *secret_file_open(const char *path, struct error *error);
