/* The client's side of TLS. It keeps no state, and runs on the thread that is connecting. */
#pragma once

#include "client/lib/connection/conn.h"

/* Gives the dialer the connection's certificates, before it is started. Fails if certificates are
 * set and the URL is not tls+tcp://, or the other way round. */
c32_status tls_configure(const c32_conn *conn, nng_dialer dialer);
