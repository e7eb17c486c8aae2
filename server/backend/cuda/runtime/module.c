/* The entry points of cuda.so. It opens a GPU as a `struct device`, and has the small operations:
 * transfers and events. */
#include <stdio.h>
#include <stdlib.h>

#include "server/backend/cuda/codegen/generator.h"
#include "server/backend/cuda/runtime/gpu.h"
#include "server/backend/cuda/runtime/libraries/loader.h"

enum { OLDEST_ARCHITECTURE = 75, LONG_MICROSECONDS = 40 * 1000 };

/* A copy on the compute stream comes between two runs, so the later one may not start early. */
static struct cuda_stream *stream_for_copy(struct device *device, enum stream stream)
{
    struct gpu *gpu = gpu_enter(device);
    if (stream == STREAM_COMPUTE)
        gpu->latest = (struct footprint){0};
    return &gpu->streams[stream];
}

static bool pin(struct device *device, void *host, size_t bytes, struct error *error)
{
    if (!gpu_enter(device)->can_pin)
        return true; /* copies from it still work, only more slowly */
    /* It is pinned for every GPU at once, so a second device finds it already registered. */
    CUresult result = cuMemHostRegister(host, bytes, CU_MEMHOSTREGISTER_PORTABLE);
    return result == CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED ||
           driver_check(result, "pin host memory", error);
}

static void unpin(struct device *device, void *host)
{
    if (gpu_enter(device)->can_pin)
        cuMemHostUnregister(host);
}

static bool upload(struct device *device, enum stream stream, struct device_buffer to,
                   const void *host, struct error *error)
{
    return driver_check(
        cuMemcpyHtoDAsync(gpu_address(to), host, to.bytes, stream_for_copy(device, stream)->handle),
        "copy to the GPU", error);
}

static bool download(struct device *device, enum stream stream, void *host,
                     struct device_buffer from, struct error *error)
{
    return stream_download(stream_for_copy(device, stream), host, gpu_address(from), from.bytes,
                           error);
}

static bool copy(struct device *device, enum stream stream, struct device_buffer to,
                 struct device_buffer from, struct error *error)
{
    assert(to.bytes == from.bytes && from.memory->device->ops == device->ops);
    struct gpu *gpu = gpu_enter(device);
    CUcontext source = ((const struct gpu *)from.memory->device)->context;
    /* If this fails because the GPUs cannot be peers, the driver copies through the host. */
    if (source != gpu->context)
        cuCtxEnablePeerAccess(source, 0);
    return driver_check(cuMemcpyAsync(gpu_address(to), gpu_address(from), to.bytes,
                                      stream_for_copy(device, stream)->handle),
                        "copy between GPU buffers", error);
}

static bool record_event(struct device *device, enum stream stream, struct event *event,
                         struct error *error)
{
    struct cuda_stream *target = &gpu_enter(device)->streams[stream];
    *event = (struct event){stream, target->recorded + 1};
    return stream_record(target, error);
}

static bool query_event(struct device *device, struct event event, bool *complete,
                        struct error *error)
{
    struct gpu *gpu = gpu_enter(device);
    struct cuda_stream *stream = &gpu->streams[event.stream];
    bool healthy =
        stream_query(stream, event.serial, error) && reports_collect(&gpu->reports, error);
    *complete = stream->completed >= event.serial;
    return healthy;
}

static bool wait_event(struct device *device, struct event event, struct error *error)
{
    struct gpu *gpu = gpu_enter(device);
    return stream_wait(&gpu->streams[event.stream], event.serial, error) &&
           reports_collect(&gpu->reports, error);
}

static void close_gpu(struct device *device)
{
    struct gpu *gpu = gpu_enter(device);
    function_cache_close(&gpu->functions);
    if (gpu->context) {
        cuda_linalg_close(&gpu->linalg);
        cufft_cache_close(gpu->transforms);
        reports_close(&gpu->reports);
        for (int stream = 0; stream < STREAM_COUNT; stream++)
            stream_close(&gpu->streams[stream]);
        if (gpu->grid_reduction)
            cuMemFree(gpu->grid_reduction);
        cuDevicePrimaryCtxRelease(gpu->handle);
    }
    free(gpu);
}

static const struct device_ops ops = {
    .load = gpu_load,
    .check_kernel = gpu_check_kernel,
    .unload = gpu_unload,
    .allocate = gpu_allocate,
    .import_memory = gpu_import_memory,
    .open_ipc_memory = gpu_open_ipc_memory,
    .release = gpu_release,
    .pin = pin,
    .unpin = unpin,
    .run = gpu_run,
    .upload = upload,
    .download = download,
    .copy = copy,
    .record_event = record_event,
    .query_event = query_event,
    .wait_event = wait_event,
    .open_side = gpu_open_side,
    .close = close_gpu,
};

static int attribute(const struct gpu *gpu, CUdevice_attribute which)
{
    int value = 0;
    cuDeviceGetAttribute(&value, which, gpu->handle);
    return value;
}

/* Each multiprocessor sustains about half of its 128 lanes at 1.5 GHz, and has a share of the
 * memory system that grows with their number. */
static void describe_speed(struct device *device)
{
    const struct target *target = &device->target;
    double operations = 96e3 * target->multiprocessors;
    bool has_doubles = target->architecture % 10 == 0 && target->architecture <= 100;
    device->speed = (struct device_speed){.operations = operations,
                                          .double_operations = operations / (has_doubles ? 2 : 32),
                                          .serial_operations = 500,
                                          .copied_bytes = 1e4 * target->multiprocessors};
    device->long_microseconds = LONG_MICROSECONDS;
}

/* Virtual GPUs, WSL and Jetsons each lack some of these. */
static void note_capabilities(struct gpu *gpu)
{
    gpu->device.shares_host_memory = attribute(gpu, CU_DEVICE_ATTRIBUTE_INTEGRATED);
    gpu->has_memory_pools = attribute(gpu, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED);
    gpu->can_pin = attribute(gpu, CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED);
    bool shares_memory =
        attribute(gpu, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED) &&
        attribute(gpu, CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED);
    bool is_exclusive = attribute(gpu, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE) != CU_COMPUTEMODE_DEFAULT;
    if (!shares_memory || is_exclusive)
        gpu->device.limitation =
            "cannot be shared with another process, so it runs no clients' kernels, a long run "
            "holds up the others, and GPU tensors go through the host";
}

static bool identify(struct gpu *gpu, int ordinal, struct error *error)
{
    struct device *device = &gpu->device;
    if (!driver_check(cuDeviceGet(&gpu->handle, ordinal), "find the GPU", error))
        return false;
    snprintf(device->name, sizeof device->name, "cuda:%d", ordinal);
    cuDeviceGetName(device->model, sizeof device->model, gpu->handle);
    cuDeviceGetUuid_v2((CUuuid *)device->gpu_id, gpu->handle);
    int architecture = 10 * attribute(gpu, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                       attribute(gpu, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    device->target =
        recipe_target(architecture, attribute(gpu, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
                      attribute(gpu, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN));
    /* Only the name tells an H100 or H200 from an H800 or H20, whose float64 rate is low. */
    device->target.fast_doubles = strstr(device->model, "H100") || strstr(device->model, "H200");
    describe_speed(device);
    note_capabilities(gpu);
    if (architecture < OLDEST_ARCHITECTURE)
        return error_set(error, STATUS_UNSUPPORTED, "%s is sm_%d, and c32 needs sm_%d or later",
                         device->model, architecture, OLDEST_ARCHITECTURE);
    return compiler_check_architecture(architecture, error);
}

struct context_request {
    struct gpu *gpu;
    CUresult result;
};

static void *retain_context(void *argument)
{
    struct context_request *request = argument;
    request->result = cuDevicePrimaryCtxRetain(&request->gpu->context, request->gpu->handle);
    return NULL;
}

/* Makes the context, and meanwhile compiles the copy kernel. That also gets NVRTC's slow start out
 * of the first run's way. Without that kernel, the copy engines do its work. */
static bool open_context(struct gpu *gpu, struct error *error)
{
    struct context_request request = {gpu, CUDA_SUCCESS};
    pthread_t thread;
    bool in_thread = pthread_create(&thread, NULL, retain_context, &request) == 0;
    struct source source = stream_copy_kernel(gpu->device.target.architecture);
    struct binary binary;
    struct error ignored;
    bool found = function_find_binary(&gpu->functions, &source, &binary, &(int){0}, &ignored);
    if (in_thread)
        pthread_join(thread, NULL);
    else
        retain_context(&request);

    bool opened = driver_check(request.result, "open the GPU", error);
    if (opened)
        gpu_enter(&gpu->device);
    struct function *kernel =
        opened && found ? function_load(&gpu->functions, &source, &binary, &ignored) : NULL;
    gpu->streams[STREAM_COMPUTE].copy_words = kernel ? kernel->handle : NULL;
    if (found)
        free(binary.bytes);
    return opened;
}

static bool open_resources(struct gpu *gpu, const struct device_options *options,
                           struct error *error)
{
    if (!function_cache_open(&gpu->functions, options->cache_dir,
                             (int)gpu->device.target.shared_bytes, error) ||
        !open_context(gpu, error))
        return false;
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        if (!stream_open(&gpu->streams[stream], error))
            return false;
    struct cuda_stream *compute = &gpu->streams[STREAM_COMPUTE];
    gpu->linalg =
        (struct cuda_linalg){.stream = compute->handle, .sizer_lock = PTHREAD_MUTEX_INITIALIZER};
    size_t reduction_bytes = GRID_REDUCTION_BYTES + GRID_REDUCTION_COUNTERS * sizeof(uint32_t),
           total;
    return reports_open(&gpu->reports, compute, error) &&
           (gpu->transforms = cufft_cache_open(error)) &&
           driver_check(cuMemAlloc(&gpu->grid_reduction, reduction_bytes), "allocate GPU memory",
                        error) &&
           driver_check(cuMemsetD8Async(gpu->grid_reduction, 0, reduction_bytes, compute->handle),
                        "clear GPU memory", error) &&
           driver_check(cuMemGetInfo(&gpu->device.capacity, &total), "measure GPU memory", error);
}

EXPORTED int c32_cuda_count(struct error *why)
{
    int count = 0, version = 0;
    if (!driver_check(cuInit(0), "start the CUDA driver", why) ||
        !driver_check(cuDeviceGetCount(&count), "count GPUs", why) ||
        !driver_check(cuDriverGetVersion(&version), "ask for the driver's version", why))
        return 0;
    if (count == 0)
        error_format(why, STATUS_UNAVAILABLE, "the CUDA driver sees no GPU");
    return count && nvrtc_load(version / 1000, why) ? count : 0;
}

EXPORTED struct device *c32_cuda_open(int ordinal, const struct device_options *options,
                                      struct error *error)
{
    int count = c32_cuda_count(error);
    if (ordinal >= count) {
        if (count)
            error_format(error, STATUS_NOT_FOUND, "the last GPU is cuda:%d", count - 1);
        return NULL;
    }
    struct gpu *gpu = calloc(1, sizeof *gpu);
    if (!gpu) {
        error_format(error, STATUS_NO_MEMORY, "out of host memory");
        return NULL;
    }
    gpu->device.ops = &ops;
    if (identify(gpu, ordinal, error) && open_resources(gpu, options, error))
        return &gpu->device;
    close_gpu(&gpu->device);
    return NULL;
}
