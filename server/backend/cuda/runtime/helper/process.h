/* A helper process, as the daemon sees it: `c32d helper DEVICE [CACHE_DIR]`, with a socket to it.
 * Its owner uses it on one thread at a time. */
#pragma once

#include <sys/types.h>

#include "proto/error.h"

struct helper_process {
    pid_t id; /* 0 when there is none */
    int socket;
};

/* Returns at once. The helper then takes some tenths of a second to open the GPU. */
bool helper_process_start(struct helper_process *process, const char *device, const char *cache_dir,
                          struct error *error);

/* Returns once it has gone, and its work on the GPU with it. Does nothing if there is none. */
void helper_process_kill(struct helper_process *process);
