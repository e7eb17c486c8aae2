/* Runs a scan (plan/kernel.h). Each thread takes a block of channels through all the steps, a tile
 * of steps at a time. Only the recurrence goes step by step (interpreter/chain.h). What comes
 * before and after it is interpreted for a whole tile, so it is vectorised even for one channel.
 *
 * Ownership and threads are as in step.h. */
#pragma once

#include "server/backend/cpu/step.h"

const struct prepared_scan *scan_prepare(struct preparation *, const struct kernel *);
void scan_run(const struct prepared_scan *, const struct execution *);
