#include "server/base/memfd.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>

bool memfd_size(int fd, size_t *bytes, struct error *error)
{
    struct stat file;
    struct statfs system;
    int seals = fcntl(fd, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstatfs(fd, &system) != 0 ||
        system.f_type != TMPFS_MAGIC || fstat(fd, &file) != 0)
        return error_set(error, STATUS_INVALID,
                         "shared memory must be a memfd of ordinary pages, with F_SEAL_SHRINK");
    *bytes = (size_t)file.st_size;
    return true;
}

void *memfd_map(int fd, size_t bytes, bool writable, struct error *error)
{
    void *address = mmap(NULL, bytes, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, fd, 0);
    if (address != MAP_FAILED)
        return address;
    error_format(error, STATUS_INVALID, "cannot map %zu bytes of shared memory: %m", bytes);
    return NULL;
}
