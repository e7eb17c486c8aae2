/* From --devices to running workers. */
#pragma once

#include "server/options.h"

/* Stop the scheduler even on failure. */
bool devices_start(struct sched *sched, const struct options *options, struct mailbox *mailbox,
                   struct error *error);
