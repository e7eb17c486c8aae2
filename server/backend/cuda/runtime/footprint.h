/* The allocations that a run reads and writes. A run whose footprint is independent of the previous
 * run's may start before that one ends, by programmatic dependent launch. A footprint is a plain
 * value, used on the worker's thread. */
#pragma once

#include "server/backend/device.h"

enum { FOOTPRINT_ALLOCATIONS = 32 };

/* A zeroed one stands for unknown work, which nothing may overlap. */
struct footprint {
    bool known;
    int written, count; /* the allocations that it writes come first */
    const void *addresses[FOOTPRINT_ALLOCATIONS];
};

struct footprint footprint_of(const struct program *program, const struct run_arguments *run);
/* Whether neither writes an allocation that the other uses. */
bool footprints_are_independent(const struct footprint *a, const struct footprint *b);
