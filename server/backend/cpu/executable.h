/* A plan made ready for the CPU: its bytecode, tilings and FFTW plans, which it owns. It may be
 * loaded and run on any thread, by several at once, and is freed on the device's worker thread. */
#pragma once

#include "server/backend/cpu/step.h"
#include "server/backend/device.h"

/* The plan and the pool must outlive the executable. NULL on failure. */
struct executable *executable_load(const struct plan *, const struct isa *, struct thread_pool *,
                                   struct arena_budget *, struct error *);
void executable_free(struct executable *);

/* Returns when the run is over. The pool must have as many threads as the one that it was loaded
 * with, and be in no other run. */
bool executable_run(struct executable *, struct thread_pool *, const struct run_arguments *,
                    struct error *);
