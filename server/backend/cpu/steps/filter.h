/* Direct FIR filters along the rows of a dense array. */
#pragma once

#include "server/backend/cpu/step.h"

/* The filter and the execution outlive the call, which returns when every output is written. */
void filter_run(const struct planned_filter *planned, const struct execution *execution);
