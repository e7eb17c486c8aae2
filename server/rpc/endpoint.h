/* One URL that the daemon listens on: the checks that it is safe, the lock on a Unix socket's
 * path, and TLS. main.c owns the endpoints, and uses them on the loop's thread. */
#pragma once

#include <nng/nng.h>

#include "proto/error.h"

enum { URL_SIZE = 320, SOCKET_PATH_SIZE = 108 };

struct security {
    const char *tls_cert, *tls_key; /* PEM files. The key may be in the certificate's. */
    const char *tls_ca;             /* if set, clients need a certificate from this authority */
    bool has_tokens;
    bool insecure;
};

struct endpoint {
    char url[URL_SIZE]; /* a port of 0 is replaced by the real one on listening */
    int lock;           /* the descriptor of a Unix socket's lock file, or -1 */
    char lock_path[URL_SIZE];
};

/* The path of an ipc:// URL, or NULL. */
const char *endpoint_path(const char *url);
/* Whether the text is a number from 0 to 65535. NNG would take a missing port for 0. */
bool endpoint_is_port(const char *text);
/* Whether a TCP listener serves users other than the daemon's own. It does with tokens, client
 * certificates or --insecure. */
bool endpoint_admits_others(const char *url, const struct security *security);

/* Checks the URL, and locks a Unix socket's path. Call endpoint_release even on failure. */
bool endpoint_claim(struct endpoint *endpoint, const char *url, const struct security *security,
                    struct error *error);
bool endpoint_listen(struct endpoint *endpoint, nng_socket socket, const struct security *security,
                     struct error *error);
/* Call it after the NNG socket is closed. */
void endpoint_release(struct endpoint *endpoint);
