/* Device memory, as everything above the back ends sees it: allocations, and buffers that are
 * ranges of them. Only a back end turns a buffer into an address.
 *
 * An allocation belongs to the device that made it, and lives until that device's `release`
 * (device.h). A buffer is a plain value that owns nothing. Neither changes once it is made, so any
 * thread may read them. */
#pragma once

#include <assert.h>
#include <stddef.h>

enum memory_kind {
    MEMORY_PRIVATE,   /* from `allocate`: it cannot leave the process */
    MEMORY_IMPORTED,  /* from `import_memory`: a mapping of somebody else's allocation */
    MEMORY_IPC,       /* from `open_ipc_memory`: the same, by an IPC handle */
    MEMORY_SHAREABLE, /* a side device's own, which another process may import */
};

/* One allocation. Back ends extend it. */
struct device_memory {
    struct device *device; /* the owner */
    enum memory_kind kind;
    size_t bytes;  /* at least what was asked for */
    void *address; /* aligned to ARRAY_ALIGNMENT. For back ends alone. */
};

/* A range of an allocation, in bytes. A zeroed one stands for no memory. */
struct device_buffer {
    struct device_memory *memory;
    size_t offset, bytes;
};

static inline struct device_buffer buffer_whole(struct device_memory *memory)
{
    return (struct device_buffer){memory, 0, memory->bytes};
}

/* A part of a buffer, which must lie inside it. */
static inline struct device_buffer buffer_slice(struct device_buffer buffer, size_t offset,
                                                size_t bytes)
{
    assert(offset <= buffer.bytes && bytes <= buffer.bytes - offset);
    return (struct device_buffer){buffer.memory, buffer.offset + offset, bytes};
}

/* For back ends: where it starts in its device's address space, or NULL for no memory. */
static inline void *buffer_address(struct device_buffer buffer)
{
    return buffer.memory ? (char *)buffer.memory->address + buffer.offset : NULL;
}
