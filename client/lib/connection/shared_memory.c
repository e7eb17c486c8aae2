#include "client/lib/connection/shared_memory.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "client/lib/connection/call.h"
#include "client/lib/connection/descriptors.h"

struct region {
    void *memory;
    size_t size;
    uint64_t handle;
    struct region *next;
};

static c32_status map_region(c32_conn *conn, struct region *region)
{
    int fd;
    c32_status status = shared_create(region->size, &region->memory, &fd);
    if (status)
        return status;
    C32__V1__Map map = MESSAGE(Map, map);
    status = shared_send_descriptor(conn, fd, &map.key)
                 ?: call_for_handle(conn, &COMMAND(MAP, .map = &map), &region->handle);
    if (status)
        munmap(region->memory, region->size);
    close(fd);
    return status;
}

c32_status c32_shared_alloc(c32_conn *conn, size_t size, void **memory)
{
    *memory = NULL;
    c32_status status = conn_check(conn);
    if (status || conn->memory_socket < 0)
        return status ?: fail(C32_UNSUPPORTED, "%s offers no shared memory", conn->url);
    struct region *region = malloc(sizeof *region);
    if (!region)
        return fail_no_memory();
    region->size = size ? size : 1;
    pthread_mutex_lock(&conn->mapping_mutex);
    status = map_region(conn, region);
    pthread_mutex_unlock(&conn->mapping_mutex);
    if (status) {
        free(region);
        return status;
    }
    *memory = region->memory;
    pthread_mutex_lock(&conn->mutex);
    region->next = conn->shared;
    conn->shared = region;
    pthread_mutex_unlock(&conn->mutex);
    return C32_OK;
}

static void unmap(struct region *region)
{
    munmap(region->memory, region->size);
    free(region);
}

c32_status c32_shared_free(c32_conn *conn, void *memory)
{
    c32_status status = conn_check(conn);
    if (status || !memory)
        return status;
    pthread_mutex_lock(&conn->mutex);
    struct region **link = &conn->shared;
    while (*link && (*link)->memory != memory)
        link = &(*link)->next;
    struct region *region = *link;
    if (region)
        *link = region->next;
    pthread_mutex_unlock(&conn->mutex);
    if (!region)
        return fail(C32_INVALID, "%p is not from c32_shared_alloc on this connection", memory);
    call_drop_handle(conn, region->handle);
    unmap(region);
    return C32_OK;
}

bool shared_find(c32_conn *conn, const void *data, size_t size, C32__V1__Span *span)
{
    pthread_mutex_lock(&conn->mutex);
    const struct region *region = conn->shared;
    for (; region; region = region->next) {
        size_t offset = (uintptr_t)data - (uintptr_t)region->memory;
        if (offset < region->size && size <= region->size - offset) {
            *span = MESSAGE(Span, span, .offset = offset, .length = size, .memory = region->handle);
            break;
        }
    }
    pthread_mutex_unlock(&conn->mutex);
    return region;
}

void shared_unmap_all(c32_conn *conn)
{
    while (conn->shared) {
        struct region *region = conn->shared;
        conn->shared = region->next;
        unmap(region);
    }
}
