/* Runs with cuFFT the transforms that are not fused into generated kernels. Each GPU has one cache,
 * which owns the cuFFT plans and counts their users. Every call needs that GPU's context current.
 */
#pragma once

#include <cuda.h>

#include "server/compiler/plan/plan.h"

struct cufft_cache;
struct cufft_plan;

/* NULL on failure. */
struct cufft_cache *cufft_cache_open(struct error *error);
/* Once every plan has been released. Accepts NULL. */
void cufft_cache_close(struct cufft_cache *cache);

/* From any thread, and slow unless the plan is cached. `dtype` is that of the transform's buffers.
 * NULL on failure. */
struct cufft_plan *cufft_acquire(struct cufft_cache *cache, const struct library_fft *fft,
                                 enum dtype dtype, struct error *error);
/* From any thread, once the plan's last run has finished. */
void cufft_release(struct cufft_cache *cache, struct cufft_plan *plan);

/* The work area that a run needs, at a multiple of ARRAY_ALIGNMENT. Nothing persists in it. */
size_t cufft_workspace_bytes(const struct cufft_plan *plan);

/* Queues the transform. Only from the device's worker thread, since plans are shared. */
bool cufft_run(struct cufft_plan *plan, bool inverse, CUdeviceptr input, CUdeviceptr output,
               CUdeviceptr workspace, CUstream stream, struct error *error);
