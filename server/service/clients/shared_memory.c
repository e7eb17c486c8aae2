#include "server/service/clients/shared_memory.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "server/base/memfd.h"
#include "server/service/clients/budget.h"

/* More than the kernel queues on a datagram socket, and few enough not to hold up the loop. */
enum { DATAGRAMS_AT_ONCE = 1024 };

/* ---- The socket ---- */

struct memory_socket {
    uv_poll_t poll;
    int fd;
    struct service *service;
    struct sockaddr_un address;
};

struct datagram {
    struct lease_id lease;
    uint64_t key;
};

static void remove_pending_fd(struct lease *lease, int at)
{
    memmove(&lease->pending_fds[at], &lease->pending_fds[at + 1],
            (--lease->pending_fd_count - at) * sizeof *lease->pending_fds);
}

static void add_pending_fd(struct lease *lease, struct pending_fd pending)
{
    if (lease->pending_fd_count == MAX_PENDING_FDS) {
        close(lease->pending_fds[0].fd);
        remove_pending_fd(lease, 0);
    }
    lease->pending_fds[lease->pending_fd_count++] = pending;
}

/* Reads one datagram. False if there was none. */
static bool receive_fd(struct memory_socket *listener)
{
    struct datagram datagram;
    /* With room for exactly one descriptor, the kernel closes any others. */
    _Alignas(struct cmsghdr) char control[CMSG_LEN(sizeof(int))];
    struct msghdr message = {.msg_iov = &(struct iovec){&datagram, sizeof datagram},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    ssize_t size = recvmsg(listener->fd, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    const struct cmsghdr *header = size < 0 ? NULL : CMSG_FIRSTHDR(&message);
    if (!header || header->cmsg_type != SCM_RIGHTS || header->cmsg_len != sizeof control)
        return size >= 0;
    int fd;
    memcpy(&fd, CMSG_DATA(header), sizeof fd);

    struct error ignored;
    struct lease *lease = size != sizeof datagram ? NULL
                                                  : lease_find(listener->service, &datagram.lease,
                                                               sizeof datagram.lease, &ignored);
    if (lease)
        add_pending_fd(lease, (struct pending_fd){le64toh(datagram.key), fd});
    else
        close(fd);
    return true;
}

static void receive_fds(struct memory_socket *listener)
{
    for (int i = 0; i < DATAGRAMS_AT_ONCE && receive_fd(listener); i++)
        continue;
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)status;
    (void)events;
    receive_fds((struct memory_socket *)poll);
}

static bool bind_socket(struct memory_socket *listener, const char *path)
{
    struct stat found;
    if (lstat(path, &found) == 0 && S_ISSOCK(found.st_mode))
        unlink(path);
    listener->address.sun_family = AF_UNIX;
    snprintf(listener->address.sun_path, sizeof listener->address.sun_path, "%s", path);
    return bind(listener->fd, (struct sockaddr *)&listener->address, sizeof listener->address) ==
               0 &&
           uv_poll_init(listener->service->loop, &listener->poll, listener->fd) == 0;
}

bool memory_socket_open(struct service *service, struct error *error)
{
    const char *path = service->options.memory_socket;
    struct memory_socket *listener = calloc(1, sizeof *listener);
    if (!listener)
        return error_set(error, STATUS_NO_MEMORY, "out of host memory");
    listener->service = service;
    listener->fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (listener->fd < 0 || !bind_socket(listener, path)) {
        error_format(error, STATUS_IO, "cannot listen on %s: %s", path, strerror(errno));
        close(listener->fd);
        free(listener);
        return false;
    }
    uv_poll_start(&listener->poll, UV_READABLE, on_readable);
    service->memory_socket = listener;
    return true;
}

static void on_closed(uv_handle_t *poll)
{
    struct memory_socket *listener = (struct memory_socket *)poll;
    close(listener->fd);
    free(listener);
}

void memory_socket_close(struct memory_socket *listener)
{
    if (!listener)
        return;
    unlink(listener->address.sun_path);
    uv_close((uv_handle_t *)&listener->poll, on_closed);
}

/* ---- The memory ---- */

static void on_unload(struct message *message)
{
    struct shared_memory *memory = CONTAINER_OF(message, struct shared_memory, unload);
    struct device *device = memory->worker->device;
    if (memory->pinned)
        device->ops->unpin(device, memory->bytes);
    if (memory->bytes)
        munmap(memory->bytes, memory->size);
    free(memory);
}

static void destroy(struct refcounted *object)
{
    struct shared_memory *memory = (struct shared_memory *)object;
    memory->unload.deliver = on_unload;
    worker_post(memory->worker, &memory->unload);
}

const struct refcount_class shared_memory_class = {"shared memory", destroy};

bool shared_memory_map(const struct service *service, struct shared_memory *memory, int fd,
                       struct error *error)
{
    return memfd_size(fd, &memory->size, error) && budget_allows(service, memory->size, error) &&
           (memory->bytes = memfd_map(fd, memory->size, true, error)) != NULL;
}

int memory_socket_take(struct lease *lease, uint64_t key)
{
    if (lease->service->memory_socket)
        receive_fds(lease->service->memory_socket);
    for (int i = 0; i < lease->pending_fd_count; i++) {
        struct pending_fd pending = lease->pending_fds[i];
        if (pending.key == key) {
            remove_pending_fd(lease, i);
            return pending.fd;
        }
    }
    return -1;
}
