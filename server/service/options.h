/* The service's settings, from c32d's flags. The service keeps a copy, which never changes. The
 * strings must outlive it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "server/compiler/program/target.h"

struct service_options {
    size_t quota;       /* device memory for each token, or else lease; 0 for no limit */
    size_t host_memory; /* for requests, replies, handles and shared memory */
    uint64_t lease_ms, reconnect_ms;
    uint64_t job_timeout_ms; /* 0 for no limit */
    bool allow_kernels;
    bool insecure; /* --insecure: a data directory that all can write to is accepted */
    /* Each may be NULL. */
    const char *data_dir, *token_file, *memory_socket;
    struct target cpu_target; /* for `explain --target cpu`, which needs no CPU device */
};
