#include "client/lib/connection/shared_memory.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "client/lib/connection/call.h"

struct region {
    void *memory;
    size_t size;
    uint64_t handle;
    struct region *next;
};

int shared_connect(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (!*path || strlen(path) >= sizeof address.sun_path)
        return -1;
    memcpy(address.sun_path, path, strlen(path) + 1);
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) == 0)
        return fd;
    close(fd);
    return -1;
}

c32_status shared_send_descriptor(c32_conn *conn, int fd, uint64_t *key)
{
    *key = ++conn->last_number;
    uint64_t wire_key = htole64(*key);
    struct iovec parts[] = {{conn->lease.data, conn->lease.len}, {&wire_key, sizeof wire_key}};
    union {
        char bytes[CMSG_SPACE(sizeof fd)];
        struct cmsghdr header;
    } control = {0};
    control.header.cmsg_len = CMSG_LEN(sizeof fd);
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(&control.header), &fd, sizeof fd);
    struct msghdr message = {.msg_iov = parts,
                             .msg_iovlen = 2,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    if (TEMP_FAILURE_RETRY(sendmsg(conn->memory_socket, &message, MSG_NOSIGNAL)) < 0)
        return fail(C32_UNAVAILABLE, "cannot pass memory to the server: %s", strerror(errno));
    return C32_OK;
}

c32_status shared_create(size_t size, void **memory, int *fd)
{
    /* The daemon requires the seal: if the file could shrink, its mapping could raise SIGBUS. */
    void *mapped = MAP_FAILED;
    *fd = memfd_create("c32", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (*fd >= 0 && ftruncate(*fd, (off_t)size) == 0 &&
        fcntl(*fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
        mapped = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, *fd, 0);
    if (mapped != MAP_FAILED) {
        *memory = mapped;
        return C32_OK;
    }
    c32_status status =
        fail(C32_NO_MEMORY, "cannot make %zu bytes of shared memory: %s", size, strerror(errno));
    if (*fd >= 0)
        close(*fd);
    return status;
}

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
