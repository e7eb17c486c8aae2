/* The CPU's device memory: the memory functions of `struct device_ops`, whose comments apply.
 * Private memory comes from the heap, and imported memory is a memfd that cannot be resized. */
#pragma once

#include "server/backend/device.h"

struct device_memory *cpu_allocate(struct device *, size_t bytes, struct error *);
struct device_memory *cpu_import_memory(struct device *, int fd, size_t bytes, bool writable,
                                        struct error *);
void cpu_release(struct device *, struct device_memory *);
