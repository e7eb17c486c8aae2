#include "client/lib/gpu/driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#include "client/lib/base/failure.h"

struct cuda cuda;

static struct error load_error;

c32_status cuda_check(int result, const char *what)
{
    if (!result)
        return C32_OK;
    const char *text = NULL;
    cuda.cuGetErrorString(result, &text);
    return fail(result == CU_OUT_OF_MEMORY ? C32_NO_MEMORY : C32_UNSUPPORTED,
                "cannot %s: %s (CUDA error %d)", what, text ? text : "unknown error", result);
}

static c32_status find_functions(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return fail(C32_UNSUPPORTED, "cannot load the CUDA driver: %s", dlerror());
#define X(name, ...)                                                                               \
    if (!(*(void **)&cuda.name = dlsym(library, #name)))                                           \
        return fail(C32_UNSUPPORTED, "the CUDA driver is too old: it lacks " #name);
    CUDA_FUNCTIONS(X)
#undef X
    return C32_OK;
}

static c32_status find_gpus(void)
{
    int count = 0;
    c32_status status =
        cuda_check(cuda.cuInit(0) ?: cuda.cuDeviceGetCount(&count), "start the CUDA driver");
    if (status || !count)
        return status ?: fail(C32_UNSUPPORTED, "the CUDA driver sees no GPU");
    if (!(cuda.gpus = calloc((size_t)count, sizeof *cuda.gpus)))
        return fail_no_memory();
    for (; cuda.gpu_count < count && !status; cuda.gpu_count++) {
        struct cuda_gpu *gpu = &cuda.gpus[cuda.gpu_count];
        status = cuda_check(cuda.cuDeviceGet(&gpu->device, cuda.gpu_count)
                                ?: cuda.cuDeviceGetUuid_v2(&gpu->uuid, gpu->device),
                            "identify a GPU");
    }
    return status;
}

static void load(void)
{
    if (find_functions() != C32_OK || find_gpus() != C32_OK)
        load_error = *failure_last();
}

c32_status cuda_load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return fail_with(&load_error);
}

c32_status cuda_enter(int ordinal)
{
    struct cuda_gpu *gpu = &cuda.gpus[ordinal];
    void *context = NULL;
    int device, result = cuda.cuCtxGetCurrent(&context);
    if (!context || cuda.cuCtxGetDevice(&device) != 0 || device != gpu->device)
        context = gpu->context;
    if (!context && !(result = cuda.cuDevicePrimaryCtxRetain(&context, gpu->device)))
        gpu->context = context;
    return cuda_check(result ?: cuda.cuCtxPushCurrent_v2(context), "open the GPU");
}

void cuda_leave(void)
{
    cuda.cuCtxPopCurrent_v2(&(void *){NULL});
}

c32_status cuda_wait(int ordinal, void *stream)
{
    return cuda_copy(ordinal, NULL, NULL, 0, stream);
}

c32_status cuda_copy(int ordinal, void *to, const void *from, size_t size, void *stream)
{
    c32_status status = cuda_enter(ordinal);
    if (status)
        return status;
    if (size)
        status = cuda_check(cuda.cuMemcpyAsync((uintptr_t)to, (uintptr_t)from, size, stream),
                            "copy GPU memory");
    status = status ?: cuda_check(cuda.cuStreamSynchronize(stream), "wait for the stream");
    cuda_leave();
    return status;
}

c32_status cuda_describe(const void *data, size_t size, struct cuda_pointer *pointer)
{
    *pointer = (struct cuda_pointer){0};
    unsigned type = 0, has_ipc_handle = 0;
    int questions[] = {CU_POINTER_MEMORY_TYPE, CU_POINTER_DEVICE_ORDINAL, CU_POINTER_HAS_IPC_HANDLE,
                       CU_POINTER_BUFFER_ID,   CU_POINTER_RANGE_START,    CU_POINTER_RANGE_SIZE};
    void *answers[] = {&type,           &pointer->ordinal, &has_ipc_handle, &pointer->buffer_id,
                       &pointer->start, &pointer->size};
    c32_status status =
        cuda_load()
            ?: cuda_check(cuda.cuPointerGetAttributes(sizeof questions / sizeof *questions,
                                                      questions, answers, (uintptr_t)data),
                          "look up a device pointer");
    if (status || type != CU_MEMORY_OF_DEVICE)
        return status ?: fail(C32_INVALID, "%p is not in GPU memory", data);
    pointer->has_ipc_handle = has_ipc_handle;
    /* Other kinds of memory may run on into the next allocation. */
    size_t left = pointer->size - ((uintptr_t)data - pointer->start);
    if (has_ipc_handle && size > left)
        return fail(C32_INVALID,
                    "%zu bytes at %p pass the end of their allocation, which has %zu from there",
                    size, data, left);
    return C32_OK;
}
