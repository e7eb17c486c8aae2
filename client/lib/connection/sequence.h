/* Numbers a connection's ordered requests (Request.sequence in c32.proto), which the server starts
 * in that order however they arrive. Any thread may call these. */
#pragma once

#include "client/lib/connection/call.h"

/* As call_start, for an ordered request. On success outgoing->sequence is its number, and
 * sequence_close must follow. On failure it is 0. */
c32_status sequence_send(c32_conn *conn, struct outgoing *outgoing, struct remote_call **call);
/* The request has been answered or given up. One that has `failed` may not have reached the lease,
 * so an empty one is sent in its place if others wait for it. Leaves c32_error() unchanged. */
void sequence_close(c32_conn *conn, uint64_t sequence, bool failed);

/* For the keepalive thread: sends the releases (releases.h) in a request of their own. */
void sequence_flush_releases(c32_conn *conn);
