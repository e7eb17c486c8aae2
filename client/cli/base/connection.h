/* Finding the server, or starting one. Each function exits on failure. */
#pragma once

#include <c32.h>

#include "client/cli/base/option.h"

extern const struct option server_option, token_file_option, tls_ca_option, tls_cert_option,
    tls_key_option, device_option, timeout_option;

/* Of --timeout, or 0. */
int timeout_ms(void);

/* To a daemon that is running. `reason`, or NULL, says why a private one would not do. */
c32_conn *connect_to_daemon(const char *reason);

/* The same, but if no server is named and none is at the default socket, it starts its own. */
c32_conn *connect_or_start(void);
