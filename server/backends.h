/* Finds the back end for a device's name. The CPU's is built in. CUDA's is a module, so that one
 * c32d runs with or without it. Used on the loop's thread, at startup. */
#pragma once

#include "server/backend/device.h"

/* Opens "cpu" or "cuda:N", which the caller then owns. NULL on failure. */
struct device *device_open(const char *name, const struct device_options *, struct error *);

/* How many GPUs there are. If none, the error says why. */
int device_count_gpus(struct error *why);

/* The work of a GPU's helper process (server/backend/cuda/runtime/helper/). It returns only after
 * a failure, which the daemon learns of by itself. */
void device_serve_as_helper(const char *name, const struct device_options *options);
