#include "server/backend/cpu/memory.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "server/base/machine.h"
#include "server/base/memfd.h"

enum { HUGE_PAGE = 2 << 20 };

struct device_memory *cpu_allocate(struct device *device, size_t bytes, struct error *error)
{
    void *address = NULL;
    size_t alignment = bytes >= HUGE_PAGE ? HUGE_PAGE : ARRAY_ALIGNMENT;
    struct device_memory *memory = malloc(sizeof *memory);
    if (!memory || bytes > machine_memory() || posix_memalign(&address, alignment, bytes)) {
        free(memory);
        error_format(error, STATUS_NO_MEMORY, "the host cannot spare %zu bytes", bytes);
        return NULL;
    }
    /* Strided access would otherwise miss the TLB at every step. */
    if (alignment == HUGE_PAGE)
        madvise(address, bytes / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    *memory = (struct device_memory){device, MEMORY_PRIVATE, bytes, address};
    return memory;
}

struct device_memory *cpu_import_memory(struct device *device, int fd, size_t bytes, bool writable,
                                        struct error *error)
{
    size_t size;
    if (!memfd_size(fd, &size, error))
        return NULL;
    if (bytes > size) {
        error_format(error, STATUS_INVALID, "cannot import %zu bytes of memory that has %zu", bytes,
                     size);
        return NULL;
    }
    struct device_memory *memory = malloc(sizeof *memory);
    if (!memory) {
        error_format(error, STATUS_NO_MEMORY, "out of host memory");
        return NULL;
    }
    void *address = memfd_map(fd, bytes, writable, error);
    if (!address) {
        free(memory);
        return NULL;
    }
    *memory = (struct device_memory){device, MEMORY_IMPORTED, bytes, address};
    return memory;
}

void cpu_release(struct device *device, struct device_memory *memory)
{
    assert(memory->device == device);
    if (memory->kind == MEMORY_PRIVATE)
        free(memory->address);
    else
        munmap(memory->address, memory->bytes);
    free(memory);
}
