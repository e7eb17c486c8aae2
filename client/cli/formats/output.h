/* Atomic output files. Each is written under a temporary name in its folder, and then renamed.
 * Only devices, pipes and open descriptors ("-", /dev/stdout) are written directly.
 *
 * A command ends with outputs_sync, outputs_place and outputs_commit. Until the last of these,
 * outputs_discard restores the old files. This module owns the FILEs, and only the main thread
 * creates or renames outputs. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* Whether the path leads to the same file as an earlier output's does. */
bool output_is_taken(const char *path);

/* NULL, with errno set, on failure. *current_path is the temporary name, which this module owns. */
FILE *output_create(const char *path, const char **current_path);
/* Whether the file is written directly, and not under a temporary name. */
bool output_is_direct(const FILE *file);

/* ---- All outputs together. False after an error message. ---- */

/* Closes them, and waits until their data is on the disk. */
bool outputs_sync(void);
/* Renames each to its final name, and waits until the names are on the disk. */
bool outputs_place(void);
/* Deletes the files that were replaced. */
void outputs_commit(void);
/* Safe in a signal handler, unless it interrupts outputs_place or outputs_commit. */
void outputs_discard(void);

/* ---- One output, whose data cannot be made again. outputs_discard then leaves it alone. ---- */

/* Syncs, places and commits it. After an error message it stays under its temporary name. */
bool output_keep(FILE *file);
/* Leaves an unfinished one under its temporary name, and says so, unless it is empty. */
void output_abandon(FILE *file);
