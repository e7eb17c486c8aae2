/* A rough estimate of a plan's time, for deciding where it runs before it has been timed. It may be
 * off by a factor of several. Pure, so any thread may call it. */
#pragma once

#include "server/compiler/plan/plan.h"

/* An operation is about one arithmetic instruction on one element. Rates are per microsecond. */
struct device_speed {
    double operations;        /* of the whole device, in single precision */
    double double_operations; /* the same in double precision */
    double serial_operations; /* where each depends on the one before */
    double copied_bytes;      /* from its memory to its memory */
    int row_threads; /* if not 0, a row of a routine or of an FFT gets only one of this many */
};

/* Of the plan's steps, of which none may be a STEP_LOOP. A client's own kernel counts as nothing.
 */
double plan_microseconds(const struct plan *plan, const struct device_speed *speed);
