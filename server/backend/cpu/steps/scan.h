/* Runs a scan (plan/kernel.h). Each thread takes a block of channels through all the steps, with
 * their carries in the interpreter's registers. Ownership and threads are as in step.h. */
#pragma once

#include "server/backend/cpu/step.h"

const struct prepared_scan *scan_prepare(struct preparation *, const struct kernel *);
void scan_run(const struct prepared_scan *, const struct execution *);
