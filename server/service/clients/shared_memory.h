/* Host memory that a local client shares with the daemon. NNG cannot pass a file descriptor, so the
 * client sends its memfd over a separate Unix socket, and then a map command. The service owns the
 * socket, and a handle owns each mapping. All of it runs on the loop's thread, except unmapping. */
#pragma once

#include "server/service/clients/lease.h"

struct shared_memory {
    struct refcounted base;
    char *bytes;
    size_t size;
    struct worker *worker; /* whose thread pins it, if it drives a GPU, and unmaps it */
    bool pinned;
    struct message unload;
};

extern const struct refcount_class shared_memory_class;

/* Maps all of a memfd, and sets `bytes` and `size`. The caller closes the descriptor. */
bool shared_memory_map(const struct service *service, struct shared_memory *memory, int fd,
                       struct error *error);

/* Sets service->memory_socket. The caller has made sure that no other daemon uses the path. */
bool memory_socket_open(struct service *service, struct error *error);
/* Accepts NULL. */
void memory_socket_close(struct memory_socket *listener);
/* The descriptor that the client sent with that key, which the caller closes. -1 if none came. */
int memory_socket_take(struct lease *lease, uint64_t key);
