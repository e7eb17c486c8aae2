/* The constant table of the options that may follow a file's name, as in x.bin,format=cs16.
 * The parser, --help and the man page all read it. */
#pragma once

#include "client/cli/formats/core/location.h"

struct file_option {
    const char *name, *value, *help;
    bool (*set)(struct location *location, const char *text);
    const char *only; /* the formats that take it, such as "raw, wav"; NULL for all */
};

extern const struct file_option file_options[]; /* ends with a row of zeros */
