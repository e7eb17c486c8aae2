/* Host memory that a local daemon maps too. */
#pragma once

#include "client/lib/conn.h"

/* The socket that carries descriptors to the daemon, or -1. */
int shared_connect(const char *path);

/* True, with the span filled, if all of the data lies in shared memory. */
bool shared_find(c32_conn *conn, const void *data, size_t size, C32__V1__Span *span);

void shared_unmap_all(c32_conn *conn);
