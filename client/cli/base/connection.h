/* Connects to the server that the options name, or starts a private one. The session owns the
 * connection. Used on the main thread, and each function exits on failure. */
#pragma once

#include <c32.h>

#include "client/cli/base/option.h"

extern const struct option server_option, token_file_option, tls_ca_option, tls_cert_option,
    tls_key_option, device_option, timeout_option;

/* The value of --timeout, or 0 if it is not given. */
int timeout_ms(void);

/* Connects to a running daemon. `reason`, which may be NULL, tells the user why a private daemon
 * would not do. */
c32_conn *connect_to_daemon(const char *reason);

/* As connect_to_daemon, but starts a private daemon if no server is named and none is at the
 * default socket. */
c32_conn *connect_or_start(void);
