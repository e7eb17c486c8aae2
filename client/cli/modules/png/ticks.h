/* Chooses the ticks of an axis, at round values, and their labels. A pure function. */
#pragma once

#include "client/cli/plots/figure.h"

enum { MOST_TICKS = 16 };

struct ticks {
    char label[256]; /* of the axis, with its unit */
    int count;
    struct tick {
        double position; /* from 0 to 1 */
        char text[32];
    } tick[MOST_TICKS];
};

/* No more than `most` intervals. */
struct ticks ticks_choose(const struct axis *axis, int most);
