/* The CPU's device memory: the memory functions of `struct device_ops`, whose comments apply.
 * Private memory comes from the heap, and exportable memory is a memfd that cannot be resized. */
#pragma once

#include "server/backend/device.h"

struct device_memory *cpu_allocate(struct device *, size_t bytes, struct error *);
struct device_memory *cpu_allocate_exportable(struct device *, size_t bytes, struct error *);
int cpu_export_memory(struct device *, const struct device_memory *, struct error *);
struct device_memory *cpu_import_memory(struct device *, int fd, size_t bytes, bool writable,
                                        struct error *);
void cpu_release(struct device *, struct device_memory *);
