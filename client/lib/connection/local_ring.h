/* The client's side of the shared-memory rings (proto/ring.h), which carry all the calls of a local
 * connection in place of its socket. If they are lost, later calls use the socket again.
 *
 * A thread that waits for a reply reads the ring itself, so a small call involves no other thread.
 * A background thread sleeps on the doorbell. It moves frames when a ring is full, and notices that
 * the server has gone. The connection owns all this, and its mutex guards it. */
#pragma once

#include "client/lib/connection/remote_call.h"

/* Sets conn->ring, unless the server or the system refuses. Call it while no other thread uses the
 * connection. `request` sends the ring command through the socket, and waits for its reply. */
void local_ring_open(c32_conn *conn, c32_status (*request)(c32_conn *, C32__V1__Ring *));
/* Call it once no other thread uses the connection, and the socket is closed. */
void local_ring_close(c32_conn *conn);

/* A request's frame, which waits in a queue while the ring is full. */
struct queued_frame {
    STAILQ_ENTRY(queued_frame) link;
    uint64_t id;
    size_t size;
    uint8_t bytes[];
};

/* ---- With conn->mutex held ---- */

bool local_ring_is_open(const c32_conn *conn);
/* Takes over the frame, which is from malloc. The call becomes done when its reply has been read,
 * or the ring is lost. */
void local_ring_send(struct remote_call *call, struct queued_frame *frame);
/* Makes a call done without its reply, which will be dropped. */
void local_ring_forget(struct remote_call *call);
/* Reads the replies that have come. */
void local_ring_receive(c32_conn *conn);
/* Releases the mutex until a reply may have come, or until that time, and then reads replies. */
void local_ring_wait(c32_conn *conn, int64_t until_ms);
/* Gives up the ring, if there is one. Calls that have no reply in it yet will fail. */
void local_ring_hang_up(c32_conn *conn);
