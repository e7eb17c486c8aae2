#include "server/rpc/endpoint.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netdb.h>
#include <nng/supplemental/tls/tls.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/secret_file.h"

enum { MAX_PEM_BYTES = 1 << 20 };

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

const char *endpoint_path(const char *url)
{
    return starts_with(url, "ipc://") ? url + strlen("ipc://") : NULL;
}

static bool is_tls(const char *url)
{
    return starts_with(url, "tls+tcp");
}

/* ---- Local sockets ---- */

/* A daemon that exits unlinks its lock file, so the file that was just locked may no longer be at
 * the path. In that case it tries again. */
static bool lock_path(struct endpoint *endpoint, struct error *error)
{
    for (;;) {
        struct stat locked;
        int fd = open(endpoint->lock_path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
        if (fd < 0)
            return error_set(error, STATUS_IO, "cannot make %s: %m", endpoint->lock_path);
        if (flock(fd, LOCK_EX | LOCK_NB) != 0 || fstat(fd, &locked) != 0) {
            close(fd);
            return error_set(error, STATUS_UNAVAILABLE, "another c32d is listening there");
        }
        if (locked.st_nlink) {
            endpoint->lock = fd;
            return true;
        }
        close(fd);
    }
}

/* NNG would replace whatever is at the path, be it a user's file or another daemon's socket. */
static bool claim_path(struct endpoint *endpoint, const char *path, struct error *error)
{
    if (!*path || strlen(path) >= SOCKET_PATH_SIZE)
        return error_set(error, STATUS_INVALID, "a socket's path has 1 to %d characters",
                         SOCKET_PATH_SIZE - 1);
    snprintf(endpoint->lock_path, sizeof endpoint->lock_path, "%s.lock", path);
    struct stat found;
    if (lstat(path, &found) == 0 && !S_ISSOCK(found.st_mode))
        return error_set(error, STATUS_IO, "something that is not a socket is there");
    return lock_path(endpoint, error);
}

/* ---- Networks ---- */

bool endpoint_is_port(const char *text)
{
    return *text && !text[strspn(text, "0123456789")] && strtoul(text, NULL, 10) <= UINT16_MAX;
}

static bool is_loopback_address(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return address->sa_family == AF_INET &&
           ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

static bool is_loopback(const char *host)
{
    struct addrinfo *addresses;
    if (!*host || strcmp(host, "*") == 0 || getaddrinfo(host, NULL, NULL, &addresses) != 0)
        return false;
    bool all = true;
    for (const struct addrinfo *each = addresses; each; each = each->ai_next)
        all &= is_loopback_address(each->ai_addr);
    freeaddrinfo(addresses);
    return all;
}

bool endpoint_admits_others(const char *url, const struct security *security)
{
    return security->has_tokens || (is_tls(url) && security->tls_ca) || security->insecure;
}

static bool check_network(const char *text, const struct security *security, struct error *error)
{
    nng_url *url;
    if ((!starts_with(text, "tcp") && !is_tls(text)) || nng_url_parse(&url, text) != 0)
        return error_set(error, STATUS_INVALID,
                         "use ipc://PATH, tcp://HOST:PORT or tls+tcp://HOST:PORT");
    bool safe = endpoint_admits_others(text, security) || is_loopback(url->u_hostname);
    bool has_port = endpoint_is_port(url->u_port);
    nng_url_free(url);
    if (!has_port)
        return error_set(error, STATUS_INVALID, "it must end in a port, from 0 to 65535");
    if (is_tls(text) && !security->tls_cert)
        return error_set(error, STATUS_INVALID, "TLS needs --tls-cert");
    return safe || error_set(error, STATUS_DENIED,
                             "anyone on the network could use this daemon: give --token-file, or "
                             "listen on tls+tcp:// with --tls-ca, or accept that with --insecure");
}

bool endpoint_claim(struct endpoint *endpoint, const char *url, const struct security *security,
                    struct error *error)
{
    endpoint->lock = -1;
    snprintf(endpoint->url, sizeof endpoint->url, "%s", url);
    const char *path = endpoint_path(url);
    bool ok = path ? claim_path(endpoint, path, error) : check_network(url, security, error);
    if (!ok)
        error_prefix(error, "cannot listen on %s", url);
    return ok;
}

/* ---- Listening ---- */

/* Returns the file's text, which the caller frees. NULL on failure. */
static char *read_pem(const char *path, bool has_key, struct error *error)
{
    FILE *file = has_key ? secret_file_open(path, error) : fopen(path, "re");
    if (has_key && !file) {
        error_prefix(error, "key file %s", path);
        return NULL;
    }
    char *text = file ? calloc(1, MAX_PEM_BYTES + 1) : NULL;
    if (!text || (!fread(text, 1, MAX_PEM_BYTES, file) && ferror(file))) {
        error_format(error, STATUS_IO, "cannot read %s: %m", path);
        free(text);
        text = NULL;
    }
    if (file)
        fclose(file);
    return text;
}

static bool succeeded(int status, const char *what, struct error *error)
{
    return status == 0 || error_set(error, STATUS_IO, "%s%s", what, nng_strerror(status));
}

static bool set_identity(nng_tls_config *config, const struct security *security,
                         struct error *error)
{
    char *cert = read_pem(security->tls_cert, !security->tls_key, error);
    char *key = cert && security->tls_key ? read_pem(security->tls_key, true, error) : NULL;
    bool ok = cert && (key || !security->tls_key) &&
              succeeded(nng_tls_config_own_cert(config, cert, key ? key : cert, NULL),
                        "the TLS certificate or its key is not usable PEM: ", error);
    free(cert);
    free(key);
    return ok;
}

static bool set_tls(nng_listener listener, const struct security *security, struct error *error)
{
    nng_tls_config *config;
    if (!succeeded(nng_tls_config_alloc(&config, NNG_TLS_MODE_SERVER), "TLS: ", error))
        return false;
    bool ok = set_identity(config, security, error);
    /* NNG ignores a client's certificate unless the mode is REQUIRED. */
    if (ok && security->tls_ca)
        ok = succeeded(nng_tls_config_ca_file(config, security->tls_ca), "--tls-ca: ", error) &&
             succeeded(nng_tls_config_auth_mode(config, NNG_TLS_AUTH_MODE_REQUIRED), "", error);
    ok = ok && succeeded(nng_listener_set_ptr(listener, NNG_OPT_TLS_CONFIG, config), "", error);
    nng_tls_config_free(config);
    return ok;
}

static void note_port(struct endpoint *endpoint, nng_listener listener)
{
    int port;
    char *colon = strrchr(endpoint->url, ':');
    if (nng_listener_get_int(listener, NNG_OPT_TCP_BOUND_PORT, &port) == 0)
        snprintf(colon, sizeof endpoint->url - (size_t)(colon - endpoint->url), ":%d", port);
}

bool endpoint_listen(struct endpoint *endpoint, nng_socket socket, const struct security *security,
                     struct error *error)
{
    const char *url = endpoint->url;
    bool local = endpoint_path(url) != NULL;
    nng_listener listener;
    if (!succeeded(nng_listener_create(&listener, socket, url), "", error) ||
        (is_tls(url) && !set_tls(listener, security, error)) ||
        (!local &&
         !succeeded(nng_listener_set_bool(listener, NNG_OPT_TCP_KEEPALIVE, true), "", error)) ||
        !succeeded(nng_listener_start(listener, 0), "", error)) {
        error_prefix(error, "cannot listen on %s", url);
        return false;
    }
    if (!local)
        note_port(endpoint, listener);
    return true;
}

void endpoint_release(struct endpoint *endpoint)
{
    if (endpoint->lock < 0)
        return;
    unlink(endpoint->lock_path);
    close(endpoint->lock);
}
