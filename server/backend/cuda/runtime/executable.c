/* Loads a plan on a GPU: writes its recipe, compiles its kernels and uploads its tables. Also
 * checks clients' kernels. Loading and checking run on any thread, several at once. */
#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

#include "server/backend/cuda/codegen/generator.h"
#include "server/backend/cuda/runtime/gpu.h"

enum { RECIPE_MEMORY = 1 << 30 };

static bool out_of_memory(struct error *error)
{
    return error_set(error, STATUS_NO_MEMORY, "out of host memory");
}

static struct function *acquire(struct gpu *gpu, const char *text, const char *function,
                                bool from_user, int *compiled, struct error *error)
{
    struct source source = {text, function, from_user, gpu->device.target.architecture};
    return function_acquire(&gpu->functions, &source, compiled, error);
}

/* The offset and size of a kernel's parameter. False if it has no such parameter. */
static bool find_parameter(const struct function *function, int index, size_t *offset, size_t *size)
{
    return cuFuncGetParamInfo(function->handle, index, offset, size) == CUDA_SUCCESS;
}

static int count_parameters(const struct function *function)
{
    size_t offset, size;
    int count = 0;
    while (find_parameter(function, count, &offset, &size))
        count++;
    return count;
}

/* Names the limit that a launch exceeds, where the driver would only say "invalid argument". */
static bool check_shape(const struct gpu *gpu, const struct launch *launch,
                        const struct function *function, struct error *error)
{
    int threads = 0, shared = 0;
    cuFuncGetAttribute(&threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function->handle);
    cuFuncGetAttribute(&shared, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, function->handle);
    uint64_t asked = (uint64_t)launch->block[0] * launch->block[1] * launch->block[2];
    if (asked > (uint64_t)threads)
        return error_set(error, STATUS_LIMIT,
                         "kernel %s: a block of %" PRIu64
                         " threads is too large; on %s it may have %d",
                         launch->function, asked, gpu->device.name, threads);
    if (launch->shared_bytes > (uint32_t)shared)
        return error_set(error, STATUS_LIMIT,
                         "kernel %s: %" PRIu32 " bytes of shared memory are too many; on %s it may "
                         "have %d",
                         launch->function, launch->shared_bytes, gpu->device.name, shared);
    return true;
}

/* The kernelParams of a launch: a pointer to each parameter in its bytes. The recipe aligns each
 * parameter of a client's kernel to its size, which may differ from the driver's offsets. */
static void **parameter_pointers(struct arena *arena, const struct launch *launch,
                                 const struct function *function)
{
    size_t offset, size, at = 0;
    void **parameters = arena_try(arena, count_parameters(function) * sizeof(void *));
    for (int i = 0; parameters && find_parameter(function, i, &offset, &size); i++, at += size) {
        at = launch->from_user ? (at + size - 1) / size * size : offset;
        assert(at + size <= (size_t)launch->parameters.count);
        parameters[i] = launch->parameters.items + at;
    }
    return parameters;
}

static bool prepare_launch(struct gpu *gpu, struct gpu_executable *loaded, int index,
                           struct error *error)
{
    const struct launch *launch = loaded->recipe->actions.items[index].launch;
    struct function *function = loaded->handles[index].function =
        acquire(gpu, launch->source, launch->function, launch->from_user,
                &loaded->executable.compiled, error);
    if (!function || !check_shape(gpu, launch, function, error))
        return false;
    /* The carveout is set on the shared function. It is a hint, and the same for all its launches.
     */
    if (launch->shared_percent)
        cuFuncSetAttribute(function->handle, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
                           launch->shared_percent);
    loaded->launches[index] = (CUDA_KERNEL_NODE_PARAMS){
        .func = function->handle,
        .gridDimX = launch->grid[0],
        .gridDimY = launch->grid[1],
        .gridDimZ = launch->grid[2],
        .blockDimX = launch->block[0],
        .blockDimY = launch->block[1],
        .blockDimZ = launch->block[2],
        .sharedMemBytes = launch->shared_bytes,
        .kernelParams = parameter_pointers(&loaded->arena, launch, function)};
    return loaded->launches[index].kernelParams || out_of_memory(error);
}

/* Compiles the recipe's kernels side by side. */
static void preload_kernels(struct gpu *gpu, struct gpu_executable *loaded)
{
    const struct recipe *recipe = loaded->recipe;
    struct source *sources = calloc(recipe->actions.count + 1, sizeof *sources);
    int count = 0;
    for (int i = 0; sources && i < recipe->actions.count; i++) {
        const struct action *action = &recipe->actions.items[i];
        if (action->kind == ACTION_LAUNCH)
            sources[count++] =
                (struct source){action->launch->source, action->launch->function,
                                action->launch->from_user, gpu->device.target.architecture};
    }
    function_cache_preload(&gpu->functions, sources, count, &loaded->executable.compiled);
    free(sources);
}

static bool prepare_actions(struct gpu *gpu, struct gpu_executable *loaded, struct error *error)
{
    const struct recipe *recipe = loaded->recipe;
    size_t workspace = recipe->workspace_bytes;
    loaded->handles = arena_try(&loaded->arena, recipe->actions.count * sizeof *loaded->handles);
    loaded->launches = arena_try(&loaded->arena, recipe->actions.count * sizeof *loaded->launches);
    if (!loaded->handles || !loaded->launches)
        return out_of_memory(error);
    preload_kernels(gpu, loaded);
    for (int i = 0; i < recipe->actions.count; i++) {
        const struct action *action = &recipe->actions.items[i];
        struct action_handles *handles = &loaded->handles[i];
        if (action->kind == ACTION_LAUNCH && !prepare_launch(gpu, loaded, i, error))
            return false;
        if (action->kind == ACTION_LINALG) {
            if (!cuda_linalg_measure(&gpu->linalg, action->linalg, &handles->needs, error))
                return driver_check_lost(CU_STREAM_PER_THREAD, error);
            if (workspace < recipe->workspace_bytes + handles->needs.device_bytes)
                workspace = recipe->workspace_bytes + handles->needs.device_bytes;
        }
        if (action->kind != ACTION_FFT)
            continue;
        enum dtype dtype = recipe->plan->buffers.items[action->fft.input].dtype;
        handles->transform = cufft_acquire(gpu->transforms, &action->fft, dtype, error);
        if (!handles->transform)
            return driver_check_lost(CU_STREAM_PER_THREAD, error);
        if (workspace < cufft_workspace_bytes(handles->transform))
            workspace = cufft_workspace_bytes(handles->transform);
    }
    loaded->executable.scratch_bytes = recipe->plan->scratch_bytes + workspace;
    return true;
}

/* It uses the stream-ordered allocator, because cuMemFree would wait for the whole device. */
static bool upload_constants(const struct gpu *gpu, struct gpu_executable *loaded,
                             struct error *error)
{
    const struct recipe *recipe = loaded->recipe;
    size_t bytes = recipe->plan->table_bytes;
    int count = recipe->constants.count;
    loaded->constant_offsets = arena_try(&loaded->arena, count * sizeof(size_t));
    if (!loaded->constant_offsets)
        return out_of_memory(error);
    for (int i = 0; i < count; i++) {
        loaded->constant_offsets[i] = bytes;
        bytes += array_padded(recipe->constants.items[i].bytes);
    }
    loaded->executable.held_bytes = bytes;
    if (bytes == 0)
        return true;

    CUstream stream = CU_STREAM_PER_THREAD;
    CUresult result = gpu->has_memory_pools ? cuMemAllocAsync(&loaded->constants, bytes, stream)
                                            : cuMemAlloc(&loaded->constants, bytes);
    if (result == CUDA_SUCCESS && recipe->plan->table_bytes)
        result = cuMemcpyHtoDAsync(loaded->constants, recipe->plan->tables,
                                   recipe->plan->table_bytes, stream);
    for (int i = 0; i < count && result == CUDA_SUCCESS; i++)
        result = cuMemcpyHtoDAsync(loaded->constants + loaded->constant_offsets[i],
                                   recipe->constants.items[i].data,
                                   recipe->constants.items[i].bytes, stream);
    if (result == CUDA_SUCCESS)
        result = cuStreamSynchronize(stream);
    return driver_check(result, "upload a graph's tables", error);
}

struct gpu_executable *gpu_new_executable(const struct device *device, struct error *error)
{
    static _Atomic uint64_t serials;
    struct gpu_executable *loaded = malloc(sizeof *loaded);
    if (loaded)
        *loaded = (struct gpu_executable){
            .serial = ++serials, .arena = {.limit = RECIPE_MEMORY, .budget = device->plan_memory}};
    else
        out_of_memory(error);
    return loaded;
}

bool gpu_load_recipe(struct device *device, struct gpu_executable *loaded, struct error *error)
{
    loaded->executable.plan = loaded->recipe->plan;
    struct gpu *gpu = gpu_enter(device);
    if (!prepare_actions(gpu, loaded, error) || !upload_constants(gpu, loaded, error))
        return false;
    loaded->executable.host_bytes = loaded->arena.held;
    return true;
}

struct executable *gpu_load(struct device *device, const struct plan *plan, struct error *error)
{
    struct gpu_executable *loaded = gpu_new_executable(device, error);
    if (!loaded)
        return NULL;
    loaded->recipe = recipe_write(&loaded->arena, plan, &device->target, error);
    if (loaded->recipe && gpu_load_recipe(device, loaded, error))
        return &loaded->executable;
    gpu_unload(device, &loaded->executable);
    return NULL;
}

void gpu_unload(struct device *device, struct executable *executable)
{
    struct gpu *gpu = gpu_enter(device);
    struct gpu_executable *loaded = (struct gpu_executable *)executable;
    int count = loaded->recipe && loaded->handles ? loaded->recipe->actions.count : 0;
    for (int i = 0; i < count; i++) {
        if (loaded->handles[i].function)
            function_release(&gpu->functions, loaded->handles[i].function);
        if (loaded->handles[i].transform)
            cufft_release(gpu->transforms, loaded->handles[i].transform);
    }
    cuda_graph_cache_close(&loaded->graphs);
    if (loaded->constants && gpu->has_memory_pools)
        cuMemFreeAsync(loaded->constants, CU_STREAM_PER_THREAD);
    else if (loaded->constants)
        cuMemFree(loaded->constants); /* which waits for the device */
    arena_free(&loaded->arena);
    free(loaded);
}

/* Compares the declared parameters with the compiled ones. After a mismatch the kernel could read a
 * number as a pointer, and fault. */
static bool check_parameters(const struct user_kernel *kernel, const struct function *function,
                             struct error *error)
{
    size_t offset, size;
    int count = count_parameters(function);
    if (count != kernel->parameter_count)
        return error_set(error, STATUS_INVALID, "kernel %s has %d parameters, but %d were declared",
                         kernel->function, count, kernel->parameter_count);
    for (int i = 0; find_parameter(function, i, &offset, &size); i++) {
        const struct user_parameter *parameter = &kernel->parameters[i];
        bool scalar = parameter->role == PARAMETER_SCALAR;
        size_t declared = scalar ? dtypes[parameter->dtype].size : sizeof(void *);
        if (size != declared)
            return error_set(error, STATUS_INVALID,
                             "kernel %s: parameter %d has %zu bytes, but was declared as %s of %s",
                             kernel->function, i + 1, size, scalar ? "a scalar" : "an array",
                             dtypes[parameter->dtype].name);
    }
    return true;
}

bool gpu_check_kernel(struct device *device, const struct user_kernel *kernel, struct error *error)
{
    struct gpu *gpu = gpu_enter(device);
    int compiled = 0;
    struct function *function =
        acquire(gpu, kernel->source, kernel->function, true, &compiled, error);
    if (!function)
        return false;
    bool matches = check_parameters(kernel, function, error);
    function_release(&gpu->functions, function);
    return matches;
}
