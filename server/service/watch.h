/* The timer that ends silent leases and enforces deadlines. It also shows that the loop runs. */
#pragma once

#include "server/service/state.h"

/* Starts service->watch, whose data is the service. */
void watch_start(struct service *service);
/* Has it run by then, in the loop's milliseconds. */
void watch_by(struct service *service, uint64_t time);
