/* Text files, in UTF-8 or any other superset of ASCII. */
#pragma once

#include "client/cli/formats/format.h"

/* Stands for a no-break space that may mark thousands, and so must not part two columns. */
#define DOUBTFUL_SPACE "\u00a0"

/* The whole file, where "-" is standard input, with no BOM and with "\n" after each line. Minus
 * signs and no-break spaces become their ASCII forms. The caller frees it. NULL after a complaint.
 */
char *lines_load(const char *path);

/* Where the line after this one starts. */
const char *line_after(const char *line);
