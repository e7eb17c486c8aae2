/* One URL that the daemon listens on, and what it takes to do so safely. */
#pragma once

#include <nng/nng.h>

#include "proto/error.h"

enum { URL_SIZE = 320, SOCKET_PATH_SIZE = 108 };

struct security {
    const char *tls_cert, *tls_key; /* PEM files. The key may be in the certificate's. */
    const char *tls_ca;             /* clients must have a certificate from it */
    bool has_tokens;
    bool insecure;
};

struct endpoint {
    char url[URL_SIZE]; /* once it listens, with the port that it got */
    int lock;           /* of a local socket's path, or -1 */
    char lock_path[URL_SIZE];
};

/* The path of an ipc:// URL, or NULL. */
const char *endpoint_path(const char *url);
/* Whether the text is a number from 0 to 65535. NNG would take a missing port for 0. */
bool endpoint_is_port(const char *text);
/* Whether a TCP listener is for more than the daemon's own user: it asks clients for a token or a
 * certificate, or has been told that it need not. */
bool endpoint_admits_others(const char *url, const struct security *security);

/* Checks the URL, and takes a local socket's path for this daemon. Release it even on failure. */
bool endpoint_claim(struct endpoint *endpoint, const char *url, const struct security *security,
                    struct error *error);
bool endpoint_listen(struct endpoint *endpoint, nng_socket socket, const struct security *security,
                     struct error *error);
/* Once the socket is closed. */
void endpoint_release(struct endpoint *endpoint);
