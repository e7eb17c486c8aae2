/* Eviction: dropping a device's cached plans and replicas, and unloading saved arrays, to free its
 * memory. The loop owns all those, so the worker's thread has to ask for it with a message. */
#pragma once

#include "server/runtime/worker.h"

/* On the worker's thread. It drops the plans that are known to hold device memory or, with
 * `all_plans`, every one. It also unloads saved arrays that hold about `bytes`. It does nothing
 * while an earlier request is pending. */
void eviction_request(struct worker *worker, bool all_plans, size_t bytes);

/* On the loop's thread: drops everything now, and frees the cache's own table. */
void eviction_drop_all(struct worker *worker);
