/* Direct FIR filters along the rows of a contiguous array. They need no preparation and keep no
 * state. Called on the device's worker thread. */
#pragma once

#include "server/backend/cpu/step.h"

/* Runs on the thread pool, and returns when every output is written. */
void filter_run(const struct planned_filter *planned, const struct execution *execution);
