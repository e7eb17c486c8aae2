/* One line of progress on standard error, shown only on a terminal and after a delay. Only the
 * main thread draws it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* CLOCK_MONOTONIC, from any thread. */
double seconds_now(void);

/* Whether progress_show would draw now. */
bool progress_due(void);
/* `total` is negative if it is not known. Only on the main thread. */
void progress_show(const char *unit, int64_t done, int64_t total);
/* Erases the line, and restarts the delay. */
void progress_clear(void);
