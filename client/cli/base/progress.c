#include "client/cli/base/progress.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { BAR_WIDTH = 30 };
static const double FIRST_DELAY = 0.5, PERIOD = 0.1; /* seconds */

static atomic_bool waiting, shown;
static double next_time;

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

bool progress_due(void)
{
    if (!atomic_exchange(&waiting, true))
        next_time = seconds_now() + FIRST_DELAY;
    return seconds_now() >= next_time && isatty(STDERR_FILENO);
}

void progress_show(const char *unit, int64_t done, int64_t total)
{
    if (!progress_due())
        return;
    next_time = seconds_now() + PERIOD;
    shown = true;
    if (total <= 0) {
        fprintf(stderr, "\r%" PRId64 " %s\033[K", done, unit);
        return;
    }
    char bar[BAR_WIDTH + 1] = "";
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = (double)i / BAR_WIDTH < (double)done / (double)total ? '#' : '.';
    fprintf(stderr, "\r[%s] %" PRId64 " of %" PRId64 " %s\033[K", bar, done, total, unit);
}

void progress_clear(void)
{
    waiting = false;
    if (atomic_exchange(&shown, false))
        fputs("\r\033[K", stderr);
}
