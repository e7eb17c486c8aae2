/* The service's periodic timer, on the loop's thread. It ends expired leases, cancels jobs that
 * are past their deadline, and lets /healthz see that the loop is running. */
#pragma once

#include "server/service/state.h"

/* Starts service->timer, whose `data` is the service. */
void expiry_timer_start(struct service *service);
/* Makes the timer fire no later than `time`, which is in uv_now's milliseconds. */
void expiry_timer_run_by(struct service *service, uint64_t time);
