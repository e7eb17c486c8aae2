/* Stands in for libcuda.so.1 in the clients of a simulated GPU. Device memory is a memfd, so tests
 * can read and write it from the host. As on a GPU, a queued copy happens only when it is waited
 * for. The two GPUs are the daemon's "cuda:1" and "cuda:0", in that order. For one thread at a
 * time, apart from libc32's unmapping. */
#include "tests/service/simulated_driver.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "client/lib/gpu/driver.h"

// NOLINTBEGIN(misc-unused-parameters)
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC visibility push(default)

#define X(name, ...) int name(__VA_ARGS__);
CUDA_FUNCTIONS(X)
#undef X
/* The tests' own allocations. Without `ipc`, it is like memory from a pool. */
void *simulated_malloc(size_t size, int ordinal, bool ipc);
void simulated_free(void *memory);

enum { PAGE = 2 << 20, MOST = 256, INVALID_VALUE = 1, NOT_SUPPORTED = 801 };

static struct allocation {
    _Atomic cu_address start; /* 0 for an unused entry */
    size_t size;
    int fd, ordinal;
    bool ipc;
    unsigned long long id;
} allocations[MOST];

static struct copy {
    void *to, *stream;
    const void *from;
    size_t size;
} queued[MOST];
static int queued_count, created_on;

static void *pointer_to(cu_address address)
{
    return (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
}

static struct allocation *find(cu_address address)
{
    for (struct allocation *each = allocations; each < allocations + MOST; each++)
        if (each->start && address - each->start < each->size)
            return each;
    return NULL;
}

static int new_memfd(size_t size)
{
    int fd = memfd_create("simulated GPU", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    return ftruncate(fd, (off_t)size) == 0 && fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) == 0 ? fd : -1;
}

static void *add(void *at, size_t size, int fd, int ordinal, bool ipc)
{
    static unsigned long long ids;
    struct allocation *entry = allocations;
    while (entry->start)
        entry++;
    at = mmap(at, size, PROT_READ | PROT_WRITE, MAP_SHARED | (at ? MAP_FIXED : 0), fd, 0);
    *entry = (struct allocation){(uintptr_t)at, size, fd, ordinal, ipc, ++ids};
    return at;
}

void *simulated_malloc(size_t size, int ordinal, bool ipc)
{
    size = (size / 512 + 1) * 512;
    return add(NULL, size, new_memfd(size), ordinal, ipc);
}

void simulated_free(void *memory)
{
    struct allocation *entry = find((uintptr_t)memory);
    munmap(memory, entry->size);
    close(entry->fd);
    entry->start = 0;
}

static int finish_copies(void *stream, bool all)
{
    int left = 0;
    for (int i = 0; i < queued_count; i++)
        if (all || queued[i].stream == stream)
            memcpy(queued[i].to, queued[i].from, queued[i].size);
        else
            queued[left++] = queued[i];
    queued_count = left;
    return 0;
}

int cuInit(unsigned flags)
{
    return 0;
}
int cuGetErrorString(int result, const char **text)
{
    *text = "simulated failure";
    return 0;
}
int cuDeviceGetCount(int *count)
{
    *count = 2;
    return 0;
}
int cuDeviceGet(int *device, int ordinal)
{
    *device = ordinal;
    return 0;
}

int cuDeviceGetUuid_v2(struct cu_uuid *uuid, int device)
{
    *uuid = (struct cu_uuid){0};
    snprintf((char *)uuid->bytes, sizeof uuid->bytes, "cuda:%d", !device);
    return 0;
}

int cuDevicePrimaryCtxRetain(void **context, int device)
{
    *context = allocations;
    return 0;
}
int cuCtxGetCurrent(void **context)
{
    *context = NULL;
    return 0;
}
int cuCtxGetDevice(int *device)
{
    *device = 0;
    return 0;
}
int cuCtxPushCurrent_v2(void *context)
{
    return 0;
}
int cuCtxPopCurrent_v2(void **context)
{
    return 0;
}
int cuCtxSynchronize(void)
{
    return finish_copies(NULL, true);
}
int cuStreamSynchronize(void *stream)
{
    return finish_copies(stream, false);
}

int cuMemcpyAsync(cu_address to, cu_address from, size_t size, void *stream)
{
    queued[queued_count++] = (struct copy){pointer_to(to), stream, pointer_to(from), size};
    return 0;
}

/* It answers the questions of cuda_describe, in their order. */
int cuPointerGetAttributes(unsigned count, int *questions, void **answers, cu_address address)
{
    const struct allocation *entry = find(address);
    if (!entry)
        return 0;
    *(unsigned *)answers[0] = CU_MEMORY_OF_DEVICE;
    *(int *)answers[1] = entry->ordinal;
    *(unsigned *)answers[2] = entry->ipc;
    *(unsigned long long *)answers[3] = entry->id;
    *(cu_address *)answers[4] = entry->start;
    *(size_t *)answers[5] = entry->size;
    return 0;
}

/* With SIMULATED_CONTAINER set, the daemon cannot open the handle. */
int cuIpcGetMemHandle(struct cu_ipc_handle *handle, cu_address address)
{
    const struct allocation *entry = find(address);
    struct simulated_ipc_handle ipc = {getpid(), getenv("SIMULATED_CONTAINER") ? -1 : entry->fd,
                                       entry->size};
    *handle = (struct cu_ipc_handle){0};
    memcpy(handle, &ipc, sizeof ipc);
    return 0;
}

int cuMemGetAllocationGranularity(size_t *page, const struct cu_allocation *properties, int option)
{
    *page = PAGE;
    return 0;
}

int cuMemCreate(cu_memory *memory, size_t size, const struct cu_allocation *properties,
                unsigned long long flags)
{
    if (size % PAGE || size > 1 << 30)
        return size % PAGE ? INVALID_VALUE : CU_OUT_OF_MEMORY;
    if (getenv("SIMULATED_NO_SHARING"))
        return NOT_SUPPORTED;
    created_on = properties->device;
    *memory = (cu_memory)new_memfd(size);
    return 0;
}

int cuMemExportToShareableHandle(void *fd, cu_memory memory, int type, unsigned long long flags)
{
    *(int *)fd = dup((int)memory);
    return 0;
}
int cuMemRelease(cu_memory memory)
{
    return close((int)memory);
}

int cuMemAddressReserve(cu_address *address, size_t size, size_t alignment, cu_address hint,
                        unsigned long long flags)
{
    *address = (uintptr_t)mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return 0;
}

int cuMemMap(cu_address address, size_t size, size_t offset, cu_memory memory,
             unsigned long long flags)
{
    add(pointer_to(address), size, dup((int)memory), created_on, false);
    return 0;
}

int cuMemSetAccess(cu_address address, size_t size, const struct cu_access *access, size_t count)
{
    return 0;
}
int cuMemUnmap(cu_address address, size_t size)
{
    simulated_free(pointer_to(address));
    return 0;
}
int cuMemAddressFree(cu_address address, size_t size)
{
    return 0;
}
// NOLINTEND(misc-unused-parameters)
