/* The HTTP server for /healthz, /readyz and /metrics. main.c owns it. Its handlers run on NNG's
 * threads, so they answer even if the loop is stuck. They show counts, and never a client's
 * names or data. */
#pragma once

#include "server/rpc/endpoint.h"
#include "server/service/service.h"

/* Initialize it to zero. It must last until the process exits, as NNG's threads do. */
struct http {
    struct nng_http_server *server;
    const struct service *service; /* NULL after http_close */
    char url[URL_SIZE];            /* a port of 0 is replaced by the real one */
};

/* `address` is HOST:PORT. Call http_close even on failure. */
bool http_open(struct http *http, const char *address, struct service *service,
               struct error *error);
/* After this, no handler reads the service. */
void http_close(struct http *http);
