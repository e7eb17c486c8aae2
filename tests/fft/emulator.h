/* Runs a grid on the host, one thread at a time, each as far as its next barrier. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { EMULATED_SHARED_BYTES = 227 << 10 };

struct grid_index {
    unsigned x, y;
};

extern struct grid_index threadIdx, blockIdx, gridDim;
extern void (*const case_kernels[])(const void *parameters);

/* __syncthreads_or: waits for the whole block, and returns whether any thread's `vote` was true. */
bool emulator_barrier(bool vote);

/* `backwards` reverses the order of threads and of blocks, which shows up a race. */
struct launch;
void emulator_run(void (*kernel)(const void *), const struct launch *launch, const void *parameters,
                  bool backwards);
/* The same, for a kernel that has no launch. */
void emulator_run_blocks(void (*kernel)(const void *), const void *parameters, unsigned blocks,
                         unsigned threads, unsigned shared_bytes, bool backwards);

#ifdef __cplusplus
}
#endif
