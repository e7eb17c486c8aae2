/* A GPU's device memory: the memory functions of `struct device_ops`. Private memory comes from
 * cuMemAlloc. Shareable and imported memory use the driver's virtual memory management, where a
 * physical allocation has a handle that can pass between processes as a file descriptor. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "server/backend/cuda/runtime/gpu.h"

struct gpu_memory {
    struct device_memory base;
    CUmemGenericAllocationHandle handle; /* of MEMORY_IMPORTED and MEMORY_SHAREABLE */
    int fd;                              /* of MEMORY_SHAREABLE */
};

static struct gpu_memory *new_memory(struct device *device, enum memory_kind kind, size_t bytes,
                                     struct error *error)
{
    struct gpu_memory *memory = malloc(sizeof *memory);
    if (memory)
        *memory = (struct gpu_memory){.base = {device, kind, bytes, NULL}};
    else
        error_format(error, STATUS_NO_MEMORY, "out of host memory");
    return memory;
}

struct device_memory *gpu_allocate(struct device *device, size_t bytes, struct error *error)
{
    CUdeviceptr address;
    gpu_enter(device);
    struct gpu_memory *memory = new_memory(device, MEMORY_PRIVATE, bytes, error);
    if (!memory || !driver_check(cuMemAlloc(&address, bytes), "allocate GPU memory", error)) {
        free(memory);
        return NULL;
    }
    memory->base.address = driver_pointer(address);
    return &memory->base;
}

/* Gives memory->handle an address. On failure it releases the handle. */
static CUresult map(const struct gpu *gpu, struct gpu_memory *memory, bool writable)
{
    size_t bytes = memory->base.bytes;
    CUmemAccessDesc access = {{.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = gpu->handle},
                              writable ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE
                                       : CU_MEM_ACCESS_FLAGS_PROT_READ};
    CUdeviceptr address;
    CUresult result = cuMemAddressReserve(&address, bytes, 0, 0, 0);
    if (result != CUDA_SUCCESS)
        goto release_handle;
    if ((result = cuMemMap(address, bytes, 0, memory->handle, 0)) != CUDA_SUCCESS)
        goto free_address;
    if ((result = cuMemSetAccess(address, bytes, &access, 1)) == CUDA_SUCCESS) {
        memory->base.address = driver_pointer(address);
        return result;
    }
    cuMemUnmap(address, bytes);
free_address:
    cuMemAddressFree(address, bytes);
release_handle:
    cuMemRelease(memory->handle);
    return result;
}

struct device_memory *gpu_allocate_shareable(struct device *device, size_t bytes,
                                             struct error *error)
{
    struct gpu *gpu = gpu_enter(device);
    struct gpu_memory *memory = new_memory(device, MEMORY_SHAREABLE, 0, error);
    if (!memory)
        return NULL;
    CUmemAllocationProp properties = {
        .type = CU_MEM_ALLOCATION_TYPE_PINNED,
        .requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
        .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = gpu->handle}};
    size_t unit = 1;
    CUresult result =
        cuMemGetAllocationGranularity(&unit, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
    memory->base.bytes = (bytes / unit + 1) * unit;
    memory->fd = -1;
    if (result == CUDA_SUCCESS)
        result = cuMemCreate(&memory->handle, memory->base.bytes, &properties, 0);
    if (result == CUDA_SUCCESS)
        result = map(gpu, memory, true);
    if (!driver_check(result, "allocate GPU memory for a helper process", error)) {
        free(memory);
        return NULL;
    }
    if (driver_check(cuMemExportToShareableHandle(&memory->fd, memory->handle,
                                                  CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0),
                     "share GPU memory with a helper process", error))
        return &memory->base;
    gpu_release(device, &memory->base);
    return NULL;
}

int gpu_memory_descriptor(const struct device_memory *memory)
{
    assert(memory->kind == MEMORY_SHAREABLE);
    return ((const struct gpu_memory *)memory)->fd;
}

static struct device_memory *finish_import(struct gpu *gpu, struct gpu_memory *memory,
                                           CUresult result, struct error *error)
{
    if (driver_check(result, "import GPU memory", error))
        return &memory->base;
    /* Whatever code the driver gives for a bad handle or size, it must not count as the loss
     * of the device, unless the device's own stream confirms that. */
    if (error->status != STATUS_NO_MEMORY)
        error->status = STATUS_INVALID;
    driver_check_lost(gpu->streams[STREAM_COMPUTE].handle, error);
    free(memory);
    return NULL;
}

struct device_memory *gpu_import_memory(struct device *device, int fd, size_t bytes, bool writable,
                                        struct error *error)
{
    struct gpu *gpu = gpu_enter(device);
    struct gpu_memory *memory = new_memory(device, MEMORY_IMPORTED, bytes, error);
    if (!memory)
        return NULL;
    /* The driver takes the descriptor's number in place of a pointer. */
    CUresult result = cuMemImportFromShareableHandle(
        &memory->handle, driver_pointer((CUdeviceptr)fd), CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
    if (result == CUDA_SUCCESS)
        result = map(gpu, memory, writable);
    return finish_import(gpu, memory, result, error);
}

struct device_memory *gpu_open_ipc_memory(struct device *device,
                                          const uint8_t handle[IPC_HANDLE_BYTES],
                                          struct error *error)
{
    struct gpu *gpu = gpu_enter(device);
    struct gpu_memory *memory = new_memory(device, MEMORY_IPC, 0, error);
    if (!memory)
        return NULL;
    CUipcMemHandle ipc;
    _Static_assert(sizeof ipc == IPC_HANDLE_BYTES, "the protocol carries the whole handle");
    memcpy(&ipc, handle, sizeof ipc);
    CUdeviceptr address = 0, start = 0;
    CUresult result = cuIpcOpenMemHandle(&address, ipc, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
    if (result == CUDA_SUCCESS) {
        /* The size is the driver's word, and not the client's. */
        result = cuMemGetAddressRange(&start, &memory->base.bytes, address);
        if (result != CUDA_SUCCESS)
            cuIpcCloseMemHandle(address);
        memory->base.address = driver_pointer(address);
        memory->base.bytes -= address - start;
    }
    return finish_import(gpu, memory, result, error);
}

void gpu_release(struct device *device, struct device_memory *memory)
{
    assert(memory->device == device);
    gpu_enter(device);
    CUdeviceptr address = (CUdeviceptr)memory->address;
    if (memory->kind == MEMORY_PRIVATE) {
        cuMemFree(address);
    } else if (memory->kind == MEMORY_IPC) {
        cuIpcCloseMemHandle(address);
    } else {
        cuMemUnmap(address, memory->bytes);
        cuMemAddressFree(address, memory->bytes);
        cuMemRelease(((struct gpu_memory *)memory)->handle);
    }
    if (memory->kind == MEMORY_SHAREABLE)
        close(gpu_memory_descriptor(memory));
    free(memory);
}
