/* GPU memory of a local client's, mapped by the daemon. The client allocates it and the daemon
 * exports nothing to clients, so none can reach another's arrays or what is left in the pool.
 *
 * A handle, the commands that use it and the arrays that borrow it hold references, on the loop's
 * thread. The worker's thread maps and unmaps it. The mapping keeps the pages alive, whatever the
 * client frees and even if it dies. The client can write to it at any time, so no kernel may rely
 * on what it finds there: see run.c. */
#pragma once

#include "server/base/refcount.h"
#include "server/runtime/worker.h"

struct gpu_mapping {
    struct refcounted base;
    struct worker *worker;
    struct device_memory *memory; /* NULL until it is mapped */
    struct message unload;
};

extern const struct refcount_class gpu_mapping_class;

/* A checked range of such memory. `owner` is NULL for a span of host memory. */
struct gpu_span {
    struct gpu_mapping *owner;
    struct device_buffer buffer;
};

/* Whether an array of that type can have the start of the span as its memory. It may reach `room`
 * bytes, which must cover its padding. */
bool gpu_span_can_hold(struct gpu_span span, size_t room, const struct array_type *type);
