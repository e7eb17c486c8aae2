/* Host memory that a local client shares with the daemon. NNG cannot pass a descriptor, so that
 * comes over a socket of its own. */
#pragma once

#include "server/service/state.h"

struct shared_memory {
    struct object object;
    char *bytes;
    size_t size;
    struct worker *worker; /* which pins it if it is a GPU's, and unmaps it */
    bool pinned;
    struct letter farewell;
};

extern const struct object_class shared_memory_class;

/* Sets service->memory_socket. The caller has made sure that the path is this daemon's to use. */
bool memory_socket_open(struct service *service, struct error *error);
/* Takes NULL too. */
void memory_socket_close(struct memory_socket *listener);
