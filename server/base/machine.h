/* What this process may use of the machine, within its CPU affinity and its cgroup's limits. libuv
 * knows these only from version 1.45 on. Any thread may call them. */
#pragma once

#include <stddef.h>

/* At least 1. */
int machine_cores(void);
size_t machine_memory(void);

/* The tightest limit that a file such as "memory.max" or "cpu.max" sets, in a cgroup v2 folder and
 * those above it, up to `root`. It is the file's first number, divided by its second if it has one.
 * INFINITY if there is none. */
double cgroup_limit(const char *root, const char *group, const char *file);
