/* The CUDA back end's device and executable, shared by the files that implement `struct device_ops`
 * (server/backend/device.h), whose rules of ownership and threads apply. The back end uses the
 * driver API. jit/ compiles and caches kernels, libraries/ calls cuFFT, cuBLAS and cuSOLVER, and
 * helper/ runs long work and clients' kernels in another process. */
#pragma once

#include "server/backend/cuda/runtime/cuda_graph.h"
#include "server/backend/cuda/runtime/footprint.h"
#include "server/backend/cuda/runtime/jit/functions.h"
#include "server/backend/cuda/runtime/libraries/cufft.h"
#include "server/backend/cuda/runtime/libraries/linalg.h"
#include "server/backend/cuda/runtime/reports.h"

struct gpu {
    struct device device;
    CUdevice handle;
    CUcontext context; /* the primary one, which two workers on one GPU share */
    bool has_memory_pools, can_pin;
    struct cuda_stream streams[STREAM_COUNT];
    struct reports reports;
    struct footprint latest; /* of the work queued last on the compute stream */
    /* For all grid reductions: GRID_REDUCTION_BYTES of partial results, and then the counters. */
    CUdeviceptr grid_reduction;
    struct function_cache functions;
    struct cufft_cache *transforms;
    struct cuda_linalg linalg;
};

/* Makes the device's context current on this thread. */
static inline struct gpu *gpu_enter(struct device *device)
{
    struct gpu *gpu = (struct gpu *)device;
    cuCtxSetCurrent(gpu->context);
    return gpu;
}

static inline CUdeviceptr gpu_address(struct device_buffer buffer)
{
    return (CUdeviceptr)buffer_address(buffer);
}

#define EXPORTED __attribute__((visibility("default")))

/* module.c */
EXPORTED struct device *c32_cuda_open(int ordinal, const struct device_options *options,
                                      struct error *error);

/* executable.c. gpu_load is the first two, with the writing of a recipe between them. */
struct gpu_executable *gpu_new_executable(const struct device *device, struct error *error);
bool gpu_load_recipe(struct device *device, struct gpu_executable *loaded, struct error *error);
struct executable *gpu_load(struct device *device, const struct plan *plan, struct error *error);
void gpu_unload(struct device *device, struct executable *executable);
bool gpu_check_kernel(struct device *device, const struct user_kernel *kernel, struct error *error);

/* memory.c */
struct device_memory *gpu_allocate(struct device *device, size_t bytes, struct error *error);
struct device_memory *gpu_import_memory(struct device *device, int fd, size_t bytes, bool writable,
                                        struct error *error);
struct device_memory *gpu_open_ipc_memory(struct device *device,
                                          const uint8_t handle[IPC_HANDLE_BYTES],
                                          struct error *error);
void gpu_release(struct device *device, struct device_memory *memory);
/* Memory that another process can import by a descriptor, which the memory owns. */
struct device_memory *gpu_allocate_shareable(struct device *device, size_t bytes,
                                             struct error *error);
int gpu_memory_descriptor(const struct device_memory *memory);

/* helper/side_device.c */
struct device *gpu_open_side(struct device *device, struct error *error);

/* run.c */
bool gpu_run(struct device *device, struct executable *executable, const struct run_arguments *run,
             struct error *error);

/* The cached objects that one action of the recipe holds: its kernel, or its cuFFT plan. */
struct action_handles {
    struct function *function;
    struct cufft_plan *transform;
    struct linalg_needs needs;
};

struct gpu_executable {
    struct executable executable;
    uint64_t serial;    /* unique in this process, and never 0 */
    struct arena arena; /* holds the recipe and the arrays below */
    const struct recipe *recipe;
    struct action_handles *handles;
    /* One for each action. The parameters are in the recipe, where each run fills in its own. */
    CUDA_KERNEL_NODE_PARAMS *launches;
    struct cuda_graph_cache graphs;
    CUdeviceptr constants;    /* the plan's tables, and then the recipe's constants */
    size_t *constant_offsets; /* of each of the recipe's, in `constants` */
};
