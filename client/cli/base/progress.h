/* One line of progress on standard error, if that is a terminal and the wait is long. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

double seconds_now(void);

/* Whether progress_show would draw now. */
bool progress_due(void);
/* `total` is negative if it is not known. Only on the main thread. */
void progress_show(const char *unit, int64_t done, int64_t total);
/* Takes the line away. The next wait starts afresh. */
void progress_clear(void);
