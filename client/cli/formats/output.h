/* Output files, which appear whole or not at all. Each is written under a temporary name beside
 * its place. Only devices, pipes and standard output ("-") are written directly. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* NULL, with errno set, on failure. The file stays this module's, and so does the name that it has
 * for now. */
FILE *output_create(const char *path, const char **current_path);

/* Closes every output, and only then puts each in its place. False after a complaint. */
bool outputs_commit(void);

/* Removes the outputs that are not in place yet. Safe in a signal handler. */
void outputs_discard(void);
