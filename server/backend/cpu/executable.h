/* A plan with each of its steps prepared. */
#pragma once

#include "server/backend/cpu/step.h"
#include "server/backend/device.h"

/* The instruction set and the crew must outlive it. NULL on failure. */
struct executable *executable_load(const struct plan *, const struct isa *, struct thread_pool *,
                                   struct error *);
void executable_free(struct executable *);

/* One run of an executable at a time, and one on a crew. */
bool executable_run(struct executable *, const struct run *, struct error *);
