/* The blocks of memory that a run uses, to tell whether the next may overlap it. */
#pragma once

#include "server/backend/device.h"

enum { FOOTPRINT_BLOCKS = 32 };

/* A zeroed one stands for unknown work, which nothing may overlap. */
struct footprint {
    bool known;
    int written, count; /* the blocks that it writes come first */
    const void *blocks[FOOTPRINT_BLOCKS];
};

struct footprint footprint_of(const struct program *program, const struct run *run);
bool footprints_are_independent(const struct footprint *a, const struct footprint *b);
