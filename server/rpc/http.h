/* /healthz, /readyz and /metrics. They are answered on NNG's threads, even if the loop is stuck. */
#pragma once

#include "server/rpc/endpoint.h"
#include "server/service/service.h"

/* Start it zeroed. */
struct http {
    struct nng_http_server *server;
    char url[URL_SIZE]; /* with the port that it got */
};

/* `address` is HOST:PORT. Close it even on failure. */
bool http_open(struct http *http, const char *address, struct service *service,
               struct error *error);
void http_close(struct http *http);
