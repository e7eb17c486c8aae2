/* Host memory that a local daemon maps too, so that transfers need not pass through the socket.
 * The connection owns its regions, and its mutex guards their list. See Map in c32.proto. */
#pragma once

#include "client/lib/connection/conn.h"

/* Connects to the socket that carries descriptors to the daemon. -1 on failure. */
int shared_connect(const char *path);

/* Makes zeroed memory that the daemon can map. The caller unmaps it, and closes *fd. */
c32_status shared_create(size_t size, void **memory, int *fd);
/* Sends a descriptor to the daemon, and gives the key by which a command names it. */
c32_status shared_send_descriptor(c32_conn *conn, int fd, uint64_t *key);

/* True, with the span filled, if all of the data lies in one shared region. From any thread. */
bool shared_find(c32_conn *conn, const void *data, size_t size, C32__V1__Span *span);

/* Call it once no other thread uses the connection. */
void shared_unmap_all(c32_conn *conn);
