#include "tests/service/faults.h"

#include <arpa/inet.h>
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <nng/nng.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static struct control {
    _Atomic int64_t fault;
    _Atomic int64_t countdown; /* the chance that takes it to 0 fails */
} * control;

_Thread_local volatile bool faults_suspended;

__attribute__((constructor)) static void map_control(void)
{
    const char *path = getenv("C32_TEST_FAULTS");
    int fd = path ? open(path, O_RDWR) : -1;
    assert(fd >= 0);
    control = mmap(NULL, sizeof *control, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    assert(control != MAP_FAILED);
    close(fd);
}

bool fault_is_armed(enum fault fault)
{
    return control && !faults_suspended && control->fault == fault;
}

bool fault_strikes(enum fault fault)
{
    if (!fault_is_armed(fault))
        return false;
    int64_t left = --control->countdown;
    /* A device that refuses memory only once is asked again, and no request would ever fail. */
    return fault == FAULT_DEVICE_MEMORY ? left <= 0 : left == 0;
}

/* The linker sends the project's own calls here. Those of shared libraries are left alone. */
#define WRAP(type, name, parameters, arguments, fault, number, failure)                            \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters                                                                  \
    {                                                                                              \
        if (!fault_strikes(fault))                                                                 \
            return __real_##name arguments;                                                        \
        errno = number;                                                                            \
        return failure;                                                                            \
    }

WRAP(void *, malloc, (size_t size), (size), FAULT_HOST_MEMORY, ENOMEM, NULL)
WRAP(void *, calloc, (size_t count, size_t size), (count, size), FAULT_HOST_MEMORY, ENOMEM, NULL)
WRAP(void *, realloc, (void *old, size_t size), (old, size), FAULT_HOST_MEMORY, ENOMEM, NULL)
WRAP(int, posix_memalign, (void **memory, size_t alignment, size_t size), (memory, alignment, size),
     FAULT_HOST_MEMORY, ENOMEM, ENOMEM)
WRAP(int, fsync, (int fd), (fd), FAULT_DISK, ENOSPC, -1)
WRAP(ssize_t, pwrite, (int fd, const void *data, size_t size, off_t at), (fd, data, size, at),
     FAULT_DISK, ENOSPC, -1)
WRAP(int, renameat, (int from, const char *old, int to, const char *new), (from, old, to, new),
     FAULT_DISK, ENOSPC, -1)

/* NNG is spared when it is linked statically too: without memory it can only hang up. */
void *__wrap_nni_alloc(size_t size)
{
    return size ? __real_malloc(size) : NULL;
}

void *__wrap_nni_zalloc(size_t size)
{
    return size ? __real_calloc(1, size) : NULL;
}

/* A client that connects from 127.0.0.2 seems to be on another machine. */
int __real_nng_pipe_get_addr(nng_pipe pipe, const char *option, nng_sockaddr *address);
int __wrap_nng_pipe_get_addr(nng_pipe pipe, const char *option, nng_sockaddr *address)
{
    int failure = __real_nng_pipe_get_addr(pipe, option, address);
    if (!failure && address->s_family == NNG_AF_INET &&
        address->s_in.sa_addr == inet_addr("127.0.0.2"))
        address->s_in.sa_addr = inet_addr("192.0.2.2");
    return failure;
}
