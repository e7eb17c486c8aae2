/* Output files, which appear whole or not at all. Each is written under a temporary name beside
 * its place. Only devices, pipes and open descriptors ("-", /dev/stdout) are written directly.
 *
 * A command ends with outputs_sync, outputs_place and outputs_commit. Until the last of these,
 * outputs_discard brings back the old files. Only the main thread changes the outputs. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* Whether the path leads to the same file as an earlier output's does. */
bool output_is_taken(const char *path);

/* NULL, with errno set, on failure. The file stays this module's, and so does the name that it has
 * for now. */
FILE *output_create(const char *path, const char **current_path);
/* Whether it is written in place, and not under a temporary name. */
bool output_is_direct(const FILE *file);

/* ---- All outputs together. False after a complaint. ---- */

/* Closes them, and waits until their data is on the disk. */
bool outputs_sync(void);
/* Gives each its name, and waits until the names are on the disk. */
bool outputs_place(void);
/* Deletes the files that were replaced. */
void outputs_commit(void);
/* Safe in a signal handler, unless it interrupts outputs_place or outputs_commit. */
void outputs_discard(void);

/* ---- One output, whose data cannot be made again. outputs_discard then leaves it alone. ---- */

/* Syncs, places and commits it. After a complaint it stays under its temporary name. */
bool output_keep(FILE *file);
/* Leaves an unfinished one under its temporary name, and says so, unless it is empty. */
void output_abandon(FILE *file);
