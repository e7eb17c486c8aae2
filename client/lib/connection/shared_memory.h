/* Host memory that a local daemon maps too, so that transfers need not pass through the socket.
 * The connection owns its regions, and its mutex guards their list. See Map in c32.proto. */
#pragma once

#include "client/lib/connection/conn.h"

/* True, with the span filled, if all of the data lies in one shared region. From any thread. */
bool shared_find(c32_conn *conn, const void *data, size_t size, C32__V1__Span *span);

/* Call it once no other thread uses the connection. */
void shared_unmap_all(c32_conn *conn);
