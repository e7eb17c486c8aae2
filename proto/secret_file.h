/* Files that hold a token or a private key. The daemon and its clients apply the same rule. */
#pragma once

#include <stdio.h>

#include "proto/error.h"

/* Opens the file for reading, unless other users can read or write it (STATUS_DENIED). NULL on
 * failure, with an error that leaves it to the caller to say which file it is. */
FILE *secret_file_open(const char *path, struct error *error);
