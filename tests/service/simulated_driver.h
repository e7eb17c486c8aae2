/* What the simulated GPU (simulated_gpu.c) and the simulated driver of its clients
 * (simulated_driver.c) agree on. A GPU's UUID is its name, such as "cuda:0". */
#pragma once

#include <stddef.h>

/* Every allocation is a memfd, which the daemon opens through /proc. */
struct simulated_ipc_handle {
    int process, fd;
    size_t bytes;
};
