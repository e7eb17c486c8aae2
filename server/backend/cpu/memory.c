#include "server/backend/cpu/memory.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "server/base/memfd.h"

enum { HUGE_PAGE = 2 << 20 };

struct cpu_memory {
    struct device_memory base;
    int fd; /* of MEMORY_EXPORTABLE */
};

static struct device_memory *no_memory(size_t bytes, struct error *error)
{
    error_format(error, STATUS_NO_MEMORY, "the host cannot spare %zu bytes", bytes);
    return NULL;
}

struct device_memory *cpu_allocate(struct device *device, size_t bytes, struct error *error)
{
    void *address = NULL;
    size_t alignment = bytes >= HUGE_PAGE ? HUGE_PAGE : ARRAY_ALIGNMENT;
    struct cpu_memory *memory = malloc(sizeof *memory);
    if (!memory || bytes > device->capacity || posix_memalign(&address, alignment, bytes)) {
        free(memory);
        return no_memory(bytes, error);
    }
    /* Strided access would otherwise miss the TLB at every step. */
    if (alignment == HUGE_PAGE)
        madvise(address, bytes / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    *memory = (struct cpu_memory){{device, MEMORY_PRIVATE, bytes, address}, -1};
    return &memory->base;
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
    struct cpu_memory *memory = malloc(sizeof *memory);
    if (!memory) {
        error_format(error, STATUS_NO_MEMORY, "out of host memory");
        return NULL;
    }
    void *address = memfd_map(fd, bytes, writable, error);
    if (!address) {
        free(memory);
        return NULL;
    }
    *memory = (struct cpu_memory){{device, MEMORY_IMPORTED, bytes, address}, -1};
    return &memory->base;
}

struct device_memory *cpu_allocate_exportable(struct device *device, size_t bytes,
                                              struct error *error)
{
    if (bytes > device->capacity)
        return no_memory(bytes, error);
    int fd = memfd_new_sealed(bytes, error);
    if (fd < 0)
        return NULL;
    struct device_memory *memory = cpu_import_memory(device, fd, bytes, true, error);
    if (!memory) {
        close(fd);
        return NULL;
    }
    memory->kind = MEMORY_EXPORTABLE;
    ((struct cpu_memory *)memory)->fd = fd;
    return memory;
}

int cpu_export_memory(struct device *device, const struct device_memory *memory,
                      struct error *error)
{
    assert(memory->device == device && memory->kind == MEMORY_EXPORTABLE);
    int fd = fcntl(((const struct cpu_memory *)memory)->fd, F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        error_format(error, STATUS_IO, "cannot export memory: %m");
    return fd;
}

void cpu_release(struct device *device, struct device_memory *memory)
{
    assert(memory->device == device);
    if (memory->kind == MEMORY_PRIVATE)
        free(memory->address);
    else
        munmap(memory->address, memory->bytes);
    if (memory->kind == MEMORY_EXPORTABLE)
        close(((struct cpu_memory *)memory)->fd);
    free(memory);
}
