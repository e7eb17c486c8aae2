#include "server/rpc/http.h"

#include <arpa/inet.h>
#include <nng/supplemental/http/http.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Held while a handler reads the service, so that http_close can wait for it to finish. */
static pthread_mutex_t service_mutex = PTHREAD_MUTEX_INITIALIZER;

static void respond(nng_aio *aio, bool ok, const char *text)
{
    nng_http_res *response = NULL;
    int status = text ? nng_http_res_alloc(&response) : NNG_ENOMEM;
    if (status == 0 &&
        !(status = nng_http_res_set_status(response, ok ? NNG_HTTP_STATUS_OK
                                                        : NNG_HTTP_STATUS_SERVICE_UNAVAILABLE)) &&
        !(status = nng_http_res_set_header(response, "Content-Type",
                                           "text/plain; version=0.0.4; charset=utf-8")) &&
        !(status = nng_http_res_copy_data(response, text, strlen(text))))
        nng_aio_set_output(aio, 0, response);
    else if (response)
        nng_http_res_free(response);
    nng_aio_finish(aio, status);
}

/* NULL once the server is closed. Call unlock_service in either case. */
static const struct service *lock_service(nng_aio *aio)
{
    const struct http *http = nng_http_handler_get_data(nng_aio_get_input(aio, 1));
    pthread_mutex_lock(&service_mutex);
    return http->service;
}

static void unlock_service(void)
{
    pthread_mutex_unlock(&service_mutex);
}

static void on_health(nng_aio *aio)
{
    const struct service *service = lock_service(aio);
    bool alive = !service || service_is_alive(service);
    unlock_service();
    respond(aio, alive, alive ? "ok\n" : "stuck\n");
}

static void on_ready(nng_aio *aio)
{
    const struct service *service = lock_service(aio);
    const char *why_not = service ? service_why_not_ready(service) : "stopping\n";
    unlock_service();
    respond(aio, !why_not, why_not ? why_not : "ok\n");
}

static void on_metrics(nng_aio *aio)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    const struct service *service = lock_service(aio);
    if (out && service)
        service_write_metrics(service, out);
    unlock_service();
    respond(aio, service != NULL, out && fclose(out) == 0 ? text : NULL);
    free(text);
}

static int add_handler(struct http *http, const char *path, void (*function)(nng_aio *))
{
    nng_http_handler *handler;
    int status = nng_http_handler_alloc(&handler, path, function);
    if (status != 0)
        return status;
    if ((status = nng_http_handler_set_data(handler, http, NULL)) ||
        (status = nng_http_handler_collect_body(handler, true, 0)) ||
        (status = nng_http_server_add_handler(http->server, handler)))
        nng_http_handler_free(handler);
    return status;
}

static int start(struct http *http)
{
    nng_url *url;
    int status = nng_url_parse(&url, http->url);
    if (status != 0)
        return status;
    status = nng_http_server_hold(&http->server, url);
    nng_url_free(url);
    nng_sockaddr bound;
    if (status || (status = add_handler(http, "/healthz", on_health)) ||
        (status = add_handler(http, "/readyz", on_ready)) ||
        (status = add_handler(http, "/metrics", on_metrics)) ||
        (status = nng_http_server_start(http->server)) ||
        (status = nng_http_server_get_addr(http->server, &bound)))
        return status;
    char *colon = strrchr(http->url, ':');
    uint16_t port = bound.s_family == NNG_AF_INET6 ? bound.s_in6.sa_port : bound.s_in.sa_port;
    snprintf(colon, sizeof http->url - (size_t)(colon - http->url), ":%d", ntohs(port));
    return 0;
}

bool http_open(struct http *http, const char *address, struct service *service, struct error *error)
{
    snprintf(http->url, sizeof http->url, "http://%s", address);
    const char *colon = strrchr(address, ':');
    if (!colon || !endpoint_is_port(colon + 1) || strchr(address, '/'))
        return error_set(error, STATUS_INVALID, "cannot serve HTTP on %s: write HOST:PORT",
                         address);
    http->service = service;
    int status = start(http);
    return status == 0 || error_set(error, STATUS_IO, "cannot serve HTTP on %s: %s", address,
                                    nng_strerror(status));
}

void http_close(struct http *http)
{
    if (!http->server)
        return;
    pthread_mutex_lock(&service_mutex);
    http->service = NULL;
    pthread_mutex_unlock(&service_mutex);
    nng_http_server_stop(http->server);
    nng_http_server_release(http->server);
}
