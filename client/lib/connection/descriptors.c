#include "client/lib/connection/descriptors.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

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
