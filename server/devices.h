/* Opens the devices that --devices names, and starts the scheduler with a worker thread for
 * each. The scheduler then owns the devices. */
#pragma once

#include "server/options.h"

/* Call scheduler_stop even on failure. */
bool devices_start(struct scheduler *scheduler, const struct options *options,
                   struct mailbox *mailbox, struct error *error);
