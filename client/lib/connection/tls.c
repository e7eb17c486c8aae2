#include "client/lib/connection/tls.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/secret_file.h"

#include <nng/supplemental/tls/tls.h> /* after nng.h, which it needs */

/* The caller frees the text, whatever happens. */
static c32_status read_pem(const char *path, bool has_key, char **text)
{
    struct error error;
    FILE *file = has_key ? secret_file_open(path, &error) : fopen(path, "re");
    if (has_key && !file)
        return fail(error.status == STATUS_DENIED ? C32_DENIED : C32_INVALID, "key file %s: %s",
                    path, error.text);
    if (!file)
        return fail(C32_INVALID, "cannot read %s: %s", path, strerror(errno));
    bool read = getdelim(text, &(size_t){0}, '\0', file) > 0;
    fclose(file);
    return read ? C32_OK : fail(C32_INVALID, "there is no PEM text in %s", path);
}

static c32_status add_identity(const c32_conn *conn, nng_tls_config *config)
{
    const char *key_file = conn->key_file ? conn->key_file : conn->cert_file;
    char *certificate = NULL, *key = NULL;
    c32_status status =
        read_pem(conn->cert_file, false, &certificate) ?: read_pem(key_file, true, &key);
    int failure = status ? 0 : nng_tls_config_own_cert(config, certificate, key, NULL);
    free(certificate);
    free(key);
    return failure ? fail(C32_INVALID, "cannot use the certificate %s with the key %s: %s",
                          conn->cert_file, key_file, nng_strerror(failure))
                   : status;
}

static c32_status configure_dialer(const c32_conn *conn, nng_dialer dialer, const nng_url *url)
{
    nng_tls_config *config;
    int failure = nng_tls_config_alloc(&config, NNG_TLS_MODE_CLIENT);
    if (failure)
        return fail(C32_UNSUPPORTED, "cannot use TLS: %s", nng_strerror(failure));
    c32_status status = conn->cert_file ? add_identity(conn, config) : C32_OK;
    if (!status && (failure = nng_tls_config_ca_file(config, conn->ca_file)))
        status = fail(C32_INVALID, "cannot use the CA file %s: %s", conn->ca_file,
                      nng_strerror(failure));
    failure = nng_tls_config_auth_mode(config, NNG_TLS_AUTH_MODE_REQUIRED);
    failure = failure ?: nng_tls_config_server_name(config, url->u_hostname);
    failure = failure ?: nng_dialer_set_ptr(dialer, NNG_OPT_TLS_CONFIG, config);
    nng_tls_config_free(config);
    return status || !failure ? status
                              : fail(C32_INTERNAL, "cannot use TLS: %s", nng_strerror(failure));
}

c32_status tls_configure(const c32_conn *conn, nng_dialer dialer)
{
    if (strncasecmp(conn->url, "tls+", 4) != 0)
        return conn->ca_file || conn->cert_file
                   ? fail(C32_INVALID, "TLS is set up, but %s is no tls+tcp:// URL", conn->url)
                   : C32_OK;
    if (!conn->ca_file)
        return fail(C32_INVALID, "%s needs a CA file, to check who the server is", conn->url);
    nng_url *url;
    int failure = nng_url_parse(&url, conn->url);
    if (failure)
        return fail(C32_INVALID, "cannot use the address %s: %s", conn->url, nng_strerror(failure));
    c32_status status = configure_dialer(conn, dialer, url);
    nng_url_free(url);
    return status;
}
