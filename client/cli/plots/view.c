#include "client/cli/plots/view.h"

const struct view views[] = {
    {"values", "a line for one axis, and an image for two", 2, false, view_values},
    {"spectrum", "power against frequency, averaged over time", 1, true, view_spectrum},
    {"waterfall", "power against frequency and time", 1, true, view_waterfall},
    {"constellation", "how often each point of the complex plane occurs", C32_MAX_RANK, false,
     view_constellation},
    {"phase", "phase as hue, and magnitude as brightness or height", 2, false, view_phase},
    {0},
};
