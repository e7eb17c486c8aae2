/* The transforms that are left to cuFFT. Each device has one cache of plans, and every call needs
 * that device's primary context to be current. */
#pragma once

#include <cuda.h>

#include "server/compiler/plan/plan.h"

struct cufft_cache;
struct cufft_plan;

/* NULL on failure. */
struct cufft_cache *cufft_cache_open(struct error *error);
/* Once every plan has been released. Takes NULL too. */
void cufft_cache_close(struct cufft_cache *cache);

/* From any thread, and slow unless the plan is cached. `dtype` is that of the transform's buffers.
 * NULL on failure. */
struct cufft_plan *cufft_acquire(struct cufft_cache *cache, const struct library_fft *fft,
                                 enum dtype dtype, struct error *error);
/* From any thread, once the plan's last run has finished. */
void cufft_release(struct cufft_cache *cache, struct cufft_plan *plan);

/* What a run needs, aligned as any array is. It holds nothing from run to run. */
size_t cufft_workspace_bytes(const struct cufft_plan *plan);

/* Queues the transform. Only from the device's worker thread, since plans are shared. */
bool cufft_run(struct cufft_plan *plan, bool inverse, CUdeviceptr input, CUdeviceptr output,
               CUdeviceptr workspace, CUstream stream, struct error *error);
