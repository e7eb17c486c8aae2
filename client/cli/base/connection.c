#include "client/cli/base/connection.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/base/option.h"
#include "client/cli/base/session.h"

const struct option server_option = {"server", .value = "URL", .variable = "C32_SERVER",
                                     .help = "ipc://PATH, tcp://HOST:PORT or tls+tcp://HOST:PORT"};
const struct option token_file_option = {"token-file", .value = "FILE",
                                         .variable = "C32_TOKEN_FILE",
                                         .help = "send the first token in this file"};
const struct option tls_ca_option = {"tls-ca", .value = "FILE", .variable = "C32_TLS_CA",
                                     .help = "trust servers that this authority signed"};
const struct option tls_cert_option = {"tls-cert", .value = "FILE", .variable = "C32_TLS_CERT",
                                       .help = "our certificate, for mutual TLS"};
const struct option tls_key_option = {"tls-key", .value = "FILE", .variable = "C32_TLS_KEY",
                                      .help = "its private key"};
const struct option device_option = {"device", .value = "NAME", .variable = "C32_DEVICE",
                                     .help = "pin arrays and jobs, as to cuda:1"};
const struct option timeout_option = {"timeout", .value = "SECONDS", .variable = "C32_TIMEOUT",
                                      .help = "cancel a request that takes longer"};

int timeout_ms(void)
{
    const char *text = option_text(&timeout_option);
    if (!text)
        return 0;
    char *end;
    double milliseconds = ceil(strtod(text, &end) * 1000);
    if (*end || !(milliseconds > 0 && milliseconds <= INT_MAX))
        die(EXIT_USAGE, "--timeout must be a positive number of seconds, not '%s'", text);
    return (int)milliseconds;
}

static c32_status try_to_connect(void)
{
    c32_conn *conn = session_conn = c32_conn_new();
    const char *token_file = option_text(&token_file_option), *url = option_text(&server_option);
    if (token_file)
        check(c32_conn_set_token_file(conn, strcmp(token_file, "-") ? token_file : "/dev/stdin"));
    if (url)
        c32_conn_set_tls(conn, option_text(&tls_ca_option), option_text(&tls_cert_option),
                         option_text(&tls_key_option));
    c32_conn_set_device(conn, option_text(&device_option));
    c32_conn_set_timeout(conn, timeout_ms());
    c32_conn_set_interrupt(conn, session_interrupted, NULL);
    if (url && !*url)
        die(EXIT_USAGE, "--server is empty");
    c32_status status = c32_connect(conn, url);
    if (status == C32_INVALID)
        die(EXIT_USAGE, "%s", c32_error());
    return status;
}

c32_conn *connect_to_daemon(const char *reason)
{
    c32_status status = try_to_connect();
    if (status == C32_UNAVAILABLE && !option_text(&server_option))
        die(EXIT_NO_SERVER, "%s\n  %s%sStart a daemon with 'c32d &', or name one with --server.",
            c32_error(), reason ? reason : "", reason ? "\n  " : "");
    check(status);
    return session_conn;
}

c32_conn *connect_or_start(void)
{
    c32_status status = try_to_connect();
    if (status == C32_UNAVAILABLE && !option_text(&server_option))
        status = c32_connect_private(session_conn, NULL);
    check(status);
    return session_conn;
}
