/* The part of CUDA's driver API that sharing GPU memory needs. libc32 is built without CUDA, so
 * this declares it, and the driver is loaded when a program first asks for it. It is never
 * unloaded. Any thread may call these. */
#pragma once

#include <c32.h>

typedef unsigned long long cu_address; /* CUdeviceptr */
typedef unsigned long long cu_memory;  /* CUmemGenericAllocationHandle */

/* Values of cuda.h's enumerations. */
enum {
    CU_OUT_OF_MEMORY = 2,
    CU_MEMORY_OF_DEVICE = 2,
    CU_ALLOCATION_PINNED = 1,
    CU_HANDLE_FILE_DESCRIPTOR = 1,
    CU_LOCATION_DEVICE = 1,
    CU_ACCESS_READ_WRITE = 3,
    CU_POINTER_MEMORY_TYPE = 2,
    CU_POINTER_BUFFER_ID = 7,
    CU_POINTER_DEVICE_ORDINAL = 9,
    CU_POINTER_HAS_IPC_HANDLE = 10,
    CU_POINTER_RANGE_START = 11,
    CU_POINTER_RANGE_SIZE = 12,
};

struct cu_uuid {
    uint8_t bytes[16];
};

struct cu_ipc_handle {
    uint8_t bytes[64];
};

/* CUmemAllocationProp */
struct cu_allocation {
    int type, handle_types, location_type, device;
    void *windows_only;
    uint8_t flags[8];
};

/* CUmemAccessDesc */
struct cu_access {
    int location_type, device, flags;
};

/* X(the driver's symbol, its parameters). Each returns a CUresult. */
#define CUDA_FUNCTIONS(X)                                                                          \
    X(cuInit, unsigned)                                                                            \
    X(cuGetErrorString, int, const char **)                                                        \
    X(cuDeviceGetCount, int *)                                                                     \
    X(cuDeviceGet, int *, int)                                                                     \
    X(cuDeviceGetUuid_v2, struct cu_uuid *, int)                                                   \
    X(cuDevicePrimaryCtxRetain, void **, int)                                                      \
    X(cuCtxGetCurrent, void **)                                                                    \
    X(cuCtxGetDevice, int *)                                                                       \
    X(cuCtxPushCurrent_v2, void *)                                                                 \
    X(cuCtxPopCurrent_v2, void **)                                                                 \
    X(cuCtxSynchronize, void)                                                                      \
    X(cuStreamSynchronize, void *)                                                                 \
    X(cuPointerGetAttributes, unsigned, int *, void **, cu_address)                                \
    X(cuIpcGetMemHandle, struct cu_ipc_handle *, cu_address)                                       \
    X(cuMemcpyAsync, cu_address, cu_address, size_t, void *)                                       \
    X(cuMemGetAllocationGranularity, size_t *, const struct cu_allocation *, int)                  \
    X(cuMemCreate, cu_memory *, size_t, const struct cu_allocation *, unsigned long long)          \
    X(cuMemExportToShareableHandle, void *, cu_memory, int, unsigned long long)                    \
    X(cuMemRelease, cu_memory)                                                                     \
    X(cuMemAddressReserve, cu_address *, size_t, size_t, cu_address, unsigned long long)           \
    X(cuMemAddressFree, cu_address, size_t)                                                        \
    X(cuMemMap, cu_address, size_t, size_t, cu_memory, unsigned long long)                         \
    X(cuMemSetAccess, cu_address, size_t, const struct cu_access *, size_t)                        \
    X(cuMemUnmap, cu_address, size_t)

/* Valid once cuda_load has succeeded. */
extern struct cuda {
#define X(name, ...) int (*name)(__VA_ARGS__);
    CUDA_FUNCTIONS(X)
#undef X
    int gpu_count;
    struct cuda_gpu {
        int device; /* CUdevice */
        struct cu_uuid uuid;
        void *_Atomic context; /* the primary one, from when it is first needed */
    } * gpus;                  /* by ordinal */
} cuda;

/* C32_UNSUPPORTED if this process has no driver or sees no GPU. */
c32_status cuda_load(void);
/* Turns a CUresult into a status. `what` ends the sentence "cannot". */
c32_status cuda_check(int result, const char *what);

/* Makes a context of that GPU current: the thread's own if it has one, or else the primary one.
 * After a success, cuda_leave restores what was current. */
c32_status cuda_enter(int ordinal);
void cuda_leave(void);

/* Waits for the work that is queued on a stream of that GPU. */
c32_status cuda_wait(int ordinal, void *stream);
/* Copies after that work, and waits. Either side may be host memory. */
c32_status cuda_copy(int ordinal, void *to, const void *from, size_t size, void *stream);

/* What the driver knows of an address in GPU memory. */
struct cuda_pointer {
    int ordinal;
    bool has_ipc_handle; /* it is from cudaMalloc, and not from a memory pool or cuMemCreate */
    unsigned long long buffer_id; /* of its allocation, and unique in the life of the process */
    cu_address start;             /* of that allocation */
    size_t size;
};

/* Loads the driver if need be. Fails unless the `size` bytes are in GPU memory. */
c32_status cuda_describe(const void *data, size_t size, struct cuda_pointer *pointer);
