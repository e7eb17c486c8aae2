/* Passes file descriptors to a local daemon, which NNG cannot do, and makes the sealed memory that
 * most of them stand for. The connection owns the socket. Any thread may call these. */
#pragma once

#include "client/lib/connection/conn.h"

/* Connects to the socket that carries descriptors to the daemon. -1 on failure. */
int shared_connect(const char *path);

/* Makes zeroed memory that the daemon can map. The caller unmaps it, and closes *fd. */
c32_status shared_create(size_t size, void **memory, int *fd);
/* Sends a descriptor to the daemon, and gives the key by which a command names it. */
c32_status shared_send_descriptor(c32_conn *conn, int fd, uint64_t *key);
